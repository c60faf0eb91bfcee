"""Reading every table's structure and rows in one transaction."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

import sqlalchemy
from sqlalchemy.exc import DBAPIError

from pytest_envfidelity.live.database.address import Address
from pytest_envfidelity.live.database.catalog import Catalog, Unreadable, query
from pytest_envfidelity.live.database.model import Snapshot, Table
from pytest_envfidelity.live.database.postgresql import PostgresqlCatalog
from pytest_envfidelity.live.database.sqlite import SqliteCatalog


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
    with address.reading() as connection:
        catalog: Catalog = (
            SqliteCatalog(connection)
            if address.dialect == "sqlite"
            else PostgresqlCatalog(connection, has_own_path=address.has_own_path)
        )
        tables, left_out = {}, dict.fromkeys(catalog.out_of_reach, f"not on the search path of {address.option}")
        for name in catalog.tables:
            if reason := selection.why_left_out(name):
                left_out[name] = reason
            else:
                tables[name] = _table(name, catalog, connection, address, selection.max_rows)
        return Snapshot(address.dialect, tables, left_out, catalog.definitions(), catalog.homes)


def _table(name: str, catalog: Catalog, connection: sqlalchemy.Connection, address: Address, max_rows: int) -> Table:
    table = Table({})
    try:
        with catalog.attempt():
            table = catalog.structure(name)
            # Counting a huge table would take long, so it stops at a million past the limit.
            most = min(max_rows + 1_000_000, 2**62)
            counted = f"SELECT count(*) FROM (SELECT 1 FROM {catalog.source(name)} LIMIT {most}) AS counted"
            [(count,)] = query(connection, counted)
            if count <= max_rows:
                return replace(table, rows=tuple(catalog.rows(name, table)))
    except DBAPIError as error:
        return replace(table, unread=f"{address.option} cannot read it ({address.cause_of(error)})")
    except Unreadable as error:
        return replace(table, unread=str(error))
    except RecursionError:
        return replace(table, unread="it holds JSON that is nested too deeply")
    size = f"at least {count}" if count == most else count
    return replace(table, unread=f"{size} rows, above the limit of {max_rows} (--env-db-max-rows)", is_too_large=True)
