"""Lists whose entities are not whole objects: arrays of values under column names, or objects with their ids apart."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.dialect.habits.base import Habit
from pytest_envfidelity.simulator.dialect.messages import Event, Reply, Request
from pytest_envfidelity.simulator.structs import struct
from pytest_envfidelity.simulator.values import Place, as_list, dig, is_key, planted, spread

_COLUMNS = ("columns", "cols", "fields", "headers", "header", "column_names", "columnNames")


class Grid(NamedTuple):
    """Where an answer holds its rows, and the member beside them that holds the column names or the ids."""

    at: Place
    rows: str
    beside: str


@struct
class Columns(Habit):
    grids: Mapping[Grid, frozenset[tuple[str, ...]]]
    """Each grid, with the paths at which the rows were whole objects after all."""

    def neutral(self, request: Request, reply: Reply) -> Reply:
        for grid, rows, beside in self._found(request, reply):
            if grid.beside in _COLUMNS:
                rows = [dict(zip(_names(beside), row, strict=False)) if isinstance(row, list) else row for row in rows]
            elif len(rows) == len(beside) and all(isinstance(row, dict) for row in rows):
                rows = [{"id": key, **row} for key, row in zip(beside, rows, strict=True)]
            return reply.with_body(planted(reply.body, (*grid.at, grid.rows), rows))
        return reply

    def spoken(self, request: Request, reply: Reply) -> Reply:
        for grid, rows, beside in self._found(request, reply):
            if not all(isinstance(row, dict) for row in rows):
                continue
            if grid.beside in _COLUMNS:
                if rows and set(_names(beside)) != rows[0].keys() and all(isinstance(each, str) for each in beside):
                    beside = list(rows[0])
                rows = [[row.get(name) for name in _names(beside)] for row in rows]
            else:
                beside = [row.get("id") for row in rows]
                rows = [{name: value for name, value in row.items() if name != "id"} for row in rows]
            body = planted(reply.body, (*grid.at, grid.beside), beside)
            return reply.with_body(planted(body, (*grid.at, grid.rows), rows))
        return reply

    def _found(self, request: Request, reply: Reply) -> Iterator[tuple[Grid, list[Json], list[Json]]]:
        for grid, exceptions in self.grids.items():
            rows, beside = (dig(reply.body, (*grid.at, name)) for name in (grid.rows, grid.beside))
            if isinstance(rows, list) and isinstance(beside, list) and request.segments not in exceptions:
                yield grid, rows, beside


def learn_columns(events: Sequence[Event]) -> Columns | None:
    grids = dict.fromkeys(grid for event in spread(events, 60) for grid in _grids(event.reply.body, ()))
    exceptions = {
        grid: frozenset(e.request.segments for e in events if _is_whole(grid, e.reply.body)) for grid in grids
    }
    return Columns(exceptions) if grids else None


def _is_whole(grid: Grid, body: Json) -> bool:
    first = dig(body, (*grid.at, grid.rows, 0))
    return isinstance(first, dict) and (grid.beside in _COLUMNS or "id" in first)


def _names(columns: list[Json]) -> list[str]:
    return [str(column.get("name")) if isinstance(column, dict) else str(column) for column in columns]


def _grids(body: Json, at: Place) -> Iterator[Grid]:
    if isinstance(body, list) and len(body) == 1 and len(at) < 4:
        yield from _grids(body[0], (*at, 0))
    if not isinstance(body, dict) or "id" in body:
        return
    columns, ids = next((name for name in _COLUMNS if isinstance(body.get(name), list)), None), as_list(body.get("ids"))
    for name, member in body.items():
        first = dig(member, (0,))
        if columns and isinstance(first, list) and len(first) == len(body[columns]):
            yield Grid(at, name, columns)
        elif isinstance(first, dict) and "id" not in first and len(ids) == len(member) and all(map(is_key, ids)):
            if sum(isinstance(each, list) and len(each) == len(ids) for each in body.values()) == 2:
                yield Grid(at, name, "ids")
        elif len(at) < 4:
            yield from _grids(member, (*at, name))
