"""What a snapshot asks of one kind of database, and what the kinds share."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from decimal import Decimal
from typing import Protocol

import sqlalchemy

from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.live.database.model import Row, Table


class Unreadable(Exception):
    """Why a table's rows cannot be had."""


class Catalog(Protocol):
    """One database within one transaction. Tables go by the names that findings show."""

    @property
    def tables(self) -> Iterable[str]: ...

    @property
    def out_of_reach(self) -> Iterable[str]:
        """The tables that the URL leaves out."""

    @property
    def homes(self) -> Mapping[str, str]: ...

    def definitions(self) -> dict[str, str]: ...

    def attempt(self) -> AbstractContextManager[object]:
        """An error inside leaves the transaction usable for the other tables."""

    def structure(self, name: str) -> Table: ...

    def source(self, name: str) -> str:
        """What follows FROM to select the table's rows."""

    def rows(self, name: str, table: Table) -> Iterable[Row]: ...


def query(connection: sqlalchemy.Connection, sql: str) -> Sequence[Json]:
    """Sent as written, since a name may hold what a driver would take for a parameter."""
    return connection.exec_driver_sql(sql, execution_options={"no_parameters": True}).all()


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def unique(parts: Iterable[str]) -> str:
    """The order of its columns does not change what is unique."""
    return f"UNIQUE ({', '.join(sorted(parts))})"


def exact_json(text: str) -> Json:
    value = json.loads(text, parse_float=_exact_number, parse_int=_exact_number)
    if jsonvalue.too_deep(value):
        raise RecursionError
    return value


def structured(value: Json) -> Json:
    """JSON objects and arrays that are stored as text compare as structures."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return exact_json(value)
    return value


def _exact_number(text: str) -> Json:
    """A number, or its digits as text where Python's numbers would lose some."""
    with suppress(ValueError):
        return int(text)
    with suppress(ArithmeticError):
        if Decimal(repr(float(text))) == Decimal(text):
            return float(text)
    return text.rstrip("0") if "." in text and "e" not in text.lower() else text
