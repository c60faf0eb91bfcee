"""A database at one instant."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from pytest_envfidelity.core.jsonvalue import Json

Row: TypeAlias = dict[str, Json]


@dataclass(frozen=True)
class Column:
    type: str
    """With its collation, and the expression of a generated column."""
    nullable: bool
    default: str | None
    refers_to: str | None = None
    """The table whose one-column key this column holds."""

    def __str__(self) -> str:
        return self.type + ("" if self.nullable else " NOT NULL") + (f" DEFAULT {self.default}" if self.default else "")


@dataclass(frozen=True)
class Table:
    columns: Mapping[str, Column]
    key: tuple[str, ...] = ()
    is_numbered: bool = False
    """Whether the key is one integer that the database counts up."""
    constraints: frozenset[str] = frozenset()
    """All that refuses or alters a write, spelled without its name, which is often generated."""
    indexes: frozenset[str] = frozenset()
    rows: tuple[Row, ...] = ()
    unread: str | None = None
    """Why `rows` was not read."""
    is_too_large: bool = False


@dataclass(frozen=True)
class Snapshot:
    dialect: str
    tables: Mapping[str, Table]
    left_out: Mapping[str, str]
    """The tables that the user's options and URLs leave out, and why."""
    definitions: Mapping[str, str] = field(default_factory=dict)
    """The text of each view and trigger."""
    homes: Mapping[str, str] = field(default_factory=dict)
    """The server, database and schema of each table, where two URLs could lead to the same."""
