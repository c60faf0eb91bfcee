"""A database at one instant."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

from pytest_envfidelity.core.jsonvalue import Json

Row: TypeAlias = dict[str, Json]


@dataclass(frozen=True)
class Column:
    type: str
    nullable: bool
    default: str | None
    refers_to: str | None = None
    """The table whose one-column key this column holds."""

    def __str__(self) -> str:
        return self.type + ("" if self.nullable else " NOT NULL") + (f" DEFAULT {self.default}" if self.default else "")


@dataclass(frozen=True)
class Table:
    columns: Mapping[str, Column]
    key: tuple[str, ...]
    is_numbered: bool
    """Whether the key is one integer that the database counts up."""
    constraints: frozenset[str]
    """Foreign keys, checks and unique column sets, spelled without their names, which are often generated."""
    indexes: frozenset[str]
    rows: tuple[Row, ...] = ()
    unread: str | None = None
    """Why `rows` was not read."""


@dataclass(frozen=True)
class Snapshot:
    dialect: str
    tables: Mapping[str, Table]
    left_out: Mapping[str, str]
    """The tables that the user's options leave out, and which option does."""
