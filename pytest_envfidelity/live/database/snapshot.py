"""Reading every table's structure and rows in one transaction."""

from __future__ import annotations

import json
import warnings
from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from fnmatch import fnmatchcase

import sqlalchemy
from sqlalchemy.engine.interfaces import ReflectedColumn, ReflectedIndex
from sqlalchemy.exc import CompileError, DBAPIError, SAWarning

from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.live.database.address import Address
from pytest_envfidelity.live.database.model import Column, Row, Snapshot, Table

_AS_WRITTEN = {"no_parameters": True}


@dataclass(frozen=True)
class Selection:
    include: Sequence[str]
    exclude: Sequence[str]
    max_rows: int

    def why_left_out(self, table: str) -> str | None:
        if any(names(pattern, table) for pattern in self.exclude):
            return "left out by --env-db-exclude"
        if self.include and not any(names(pattern, table) for pattern in self.include):
            return "not named by --env-db-include"
        return None


def names(pattern: str, table: str) -> bool:
    return pattern == table or fnmatchcase(table.lower(), pattern.lower())


def take_snapshot(address: Address, selection: Selection) -> Snapshot:
    tables, left_out = {}, {}
    with address.reading() as connection, warnings.catch_warnings():
        warnings.simplefilter("ignore", SAWarning)  # about types and indexes that it cannot describe
        reader = _Reader(connection, address, selection.max_rows)
        for schema, name in reader.table_names():
            label = reader.label(schema, name)
            if reason := selection.why_left_out(label):
                left_out[label] = reason
            else:
                tables[label] = reader.table(schema, name)
    return Snapshot(address.dialect, tables, left_out)


class _Reader:
    def __init__(self, connection: sqlalchemy.Connection, address: Address, max_rows: int) -> None:
        self._connection, self._address, self._max_rows = connection, address, max_rows
        self._inspector = sqlalchemy.inspect(connection)
        self._is_sqlite = address.dialect == "sqlite"

    def table_names(self) -> Iterator[tuple[str, str]]:
        alone = self._is_sqlite or self._address.has_own_schema
        for schema in [self._inspector.default_schema_name] if alone else self._inspector.get_schema_names():
            if schema and schema != "information_schema":
                yield from ((schema, name) for name in self._inspector.get_table_names(schema))

    def label(self, schema: str | None, name: str) -> str:
        return name if schema in (None, self._inspector.default_schema_name) else f"{schema}.{name}"

    def table(self, schema: str, name: str) -> Table:
        table = Table({}, (), False, frozenset(), frozenset())
        try:
            # One table that may not be read must not end PostgreSQL's transaction for the others.
            with nullcontext() if self._is_sqlite else self._connection.begin_nested():
                table = self._structure(schema, name)
                return self._with_rows(table, schema, name)
        except DBAPIError as error:
            return replace(table, unread=f"{self._address.option} cannot read it ({self._address.cause_of(error)})")
        except RecursionError:
            return replace(table, unread="it holds JSON that is nested too deeply")

    def _structure(self, schema: str, name: str) -> Table:
        inspector = self._inspector
        found = inspector.get_columns(name, schema)
        key = tuple(inspector.get_pk_constraint(name, schema)["constrained_columns"])
        constraints, references = set(), {}
        for foreign in inspector.get_foreign_keys(name, schema):
            own, target = (
                foreign["constrained_columns"],
                self.label(foreign["referred_schema"], foreign["referred_table"]),
            )
            deletion = foreign.get("options", {}).get("ondelete")
            constraints.add(
                f"FOREIGN KEY ({', '.join(own)}) REFERENCES {target}" + f" ON DELETE {deletion}" * bool(deletion)
            )
            if len(own) == 1:
                references[own[0]] = target
        constraints |= {
            f"CHECK ({' '.join(each['sqltext'].split())})" for each in inspector.get_check_constraints(name, schema)
        }
        indexes = inspector.get_indexes(name, schema, include_auto_indexes=True)
        constraints |= {_spelled(index) for index in indexes if index["unique"] and tuple(index["column_names"]) != key}
        return Table(
            {column["name"]: self._column(column, references.get(column["name"])) for column in found},
            key,
            any(key == (column["name"],) and self._counts_up(column) for column in found) and key[0] not in references,
            frozenset(constraints),
            frozenset(_spelled(index) for index in indexes if not index["unique"]),
        )

    def _column(self, column: ReflectedColumn, refers_to: str | None) -> Column:
        try:
            kind = column["type"].compile(self._connection.dialect)
        except CompileError:
            kind = "no known type"
        if labels := getattr(column["type"], "enums", None):
            kind = f"ENUM({', '.join(labels)})"
        # A sequence's name holds the table's, and perhaps the schema's.
        default = "the next number" if (column["default"] or "").startswith("nextval(") else column["default"]
        return Column(kind, column["nullable"], default, refers_to)

    def _counts_up(self, column: ReflectedColumn) -> bool:
        return isinstance(column["type"], sqlalchemy.Integer) and (self._is_sqlite or bool(column.get("autoincrement")))

    def _with_rows(self, table: Table, schema: str, name: str) -> Table:
        quote = self._connection.dialect.identifier_preparer.quote_identifier
        # The preparer doubles % for a driver that will look for parameters, and this one is told not to.
        source = f"{quote(schema)}.{quote(name)}".replace("%%", "%%" if self._is_sqlite else "%")
        source = source if self._is_sqlite else f"ONLY {source}"  # a partition is a table of its own
        if self._query(f"SELECT 1 FROM {source} LIMIT 1 OFFSET {min(self._max_rows, 2**62)}").first():
            size = self._size(source)
            return replace(table, unread=f"{size} rows, above the limit of {self._max_rows} (--env-db-max-rows)")
        if self._is_sqlite:
            found = self._query(f"SELECT {', '.join(map(quote, table.columns))} FROM {source}")
            return replace(table, rows=tuple(_sqlite_row(table, values) for values in found))
        # PostgreSQL spells every type as JSON, even those that the driver cannot load, such as infinite dates.
        texts = self._query(f"SELECT row_to_json(whole_row.*)::text FROM {source} AS whole_row").scalars()
        return replace(table, rows=tuple(map(_postgresql_row, texts)))

    def _size(self, source: str) -> str:
        """Counting a huge table would take long, so it stops at a million past the limit."""
        most = self._max_rows + 1_000_000
        count = self._query(f"SELECT count(*) FROM (SELECT 1 FROM {source} LIMIT {most}) AS counted").scalar_one()
        return f"at least {count}" if count == most else str(count)

    def _query(self, sql: str) -> sqlalchemy.CursorResult[Json]:
        return self._connection.exec_driver_sql(sql, execution_options=_AS_WRITTEN)


def _spelled(index: ReflectedIndex) -> str:
    columns = ", ".join(map(str, index.get("expressions") or index["column_names"]))
    options = index.get("dialect_options", {})
    condition = next((f" WHERE {value}" for name, value in options.items() if name.endswith("_where")), "")
    return f"{'UNIQUE' if index['unique'] else 'INDEX'} ({columns}){condition}"


def _sqlite_row(table: Table, values: Sequence[object]) -> Row:
    row: Row = {}
    for (name, column), value in zip(table.columns.items(), values, strict=True):
        if isinstance(value, bytes):
            row[name] = f"\\x{value.hex()}"
        elif column.type == "BOOLEAN" and value in (0, 1):
            row[name] = bool(value)
        else:
            row[name] = _structured(value)
    return row


def _postgresql_row(text: str) -> Row:
    row = json.loads(text, parse_float=_exact_number, parse_int=_exact_number)
    if jsonvalue.too_deep(row):
        raise RecursionError
    return {name: _structured(value) for name, value in row.items()}


def _exact_number(text: str) -> Json:
    """A number, or its digits as text where Python's numbers would lose some."""
    with suppress(ValueError):
        return int(text)
    return float(text) if Decimal(repr(float(text))) == Decimal(text) else text.rstrip("0") if "." in text else text


def _structured(value: Json) -> Json:
    """JSON that is stored as text compares as a structure."""
    if isinstance(value, str) and value.startswith(("{", "[")) and (body := Body(value)).kind == "json":
        return body.value
    return value
