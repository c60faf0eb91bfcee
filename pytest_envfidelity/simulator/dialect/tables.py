"""Path segments that name tables: `/collections/{name}/records` holds another type under each name.

Such a segment stays in the route like a literal, so that each table gets its own fields, defaults and rules.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import combinations

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.conventions import ID_NAMES, NEVER_GROUPS, READ_VERBS
from pytest_envfidelity.simulator.dialect.messages import Event
from pytest_envfidelity.simulator.values import grouped, leaves, spread
from pytest_envfidelity.simulator.words import squash

_Fields = set[tuple[str, ...]]
_MOST_TABLES = 12
_LEAST_OWN_FIELDS = 2


def in_tables(branches: Mapping[str, list[Event]], depth: int, above: Sequence[Event]) -> set[Event]:
    """The calls whose segment at `depth` names a table. `above` are the calls to the path that holds the tables."""
    shown: dict[tuple[str, ...], dict[str, list[_Fields]]] = {}
    for name in list(branches)[:_MOST_TABLES]:
        for event in filter(lambda event: _lists(event, depth), spread(branches[name], 60)):
            rows = shown.setdefault(_below(event, depth), {}).setdefault(name, [])
            if not event.request.variant:
                rows += map(_fields, spread(_rows(event.reply.body), 10))
    places = {below for below, rows in shown.items() if _differ(list(rows.values()), always=not below)}
    if places and () not in places:
        places |= {below for below in shown if below and squash(below[0]) in READ_VERBS}
    if not places:
        return set()
    if () in places:
        return {event for branch in branches.values() for event in branch if _ever_succeeds(branch)}
    made = {value: event.index for event in reversed(above) for _, value in leaves(event.request.body)}
    found: set[Event] = set()
    for name, branch in branches.items():
        first = branch[0]
        has_rows = any(shown.get(place, {}).get(name) for place in places)
        if (
            has_rows
            and first.index <= made.get(name, first.index)
            and first.request.method == "GET"
            and _ever_succeeds(branch)
        ):
            by_place = grouped(branch, lambda event: _below(event, depth))
            found.update(event for place in places for event in by_place.get(place, ()))
    return found


def _ever_succeeds(branch: list[Event]) -> bool:
    return any(not event.reply.failed for event in branch)


def _below(event: Event, depth: int) -> tuple[str, ...]:
    return event.request.segments[depth + 1 : depth + 2]


def _lists(event: Event, depth: int) -> bool:
    rest = event.request.segments[depth + 1 :]
    searches = bool(rest) and squash(rest[-1]) in READ_VERBS
    return not event.reply.failed and len(rest) <= 1 + searches and (event.request.method == "GET" or searches)


def _rows(body: Json, depth: int = 3) -> list[Json]:
    """The objects of a list's answer. An answer with an id of its own is no list."""
    if isinstance(body, list):
        return [item for item in body if isinstance(item, dict)]
    if not isinstance(body, dict) or not depth or any(squash(name) in ("id", "uuid", "name") for name in body):
        return []
    inner = (_rows(member, depth - 1) for name, member in body.items() if name not in NEVER_GROUPS)
    return max(inner, key=len, default=[])


def _fields(row: dict[str, Json]) -> _Fields:
    inner = {(name, key) for name, member in row.items() if isinstance(member, dict) for key in member}
    return {(name,) for name in row} | inner


def _differ(tables: list[list[_Fields]], *, always: bool) -> bool:
    """Whether two tables each have fields that the other never has.

    Tables that take any field are better learned together, unless their keys differ or `always` is set.
    """
    summaries = [(set.intersection(*rows), set.union(*rows)) for rows in tables if len(rows) > 1]
    has_schema = all(len(name) > 1 for usual, ever in summaries for name in ever - usual)
    keys = {frozenset(name for name in usual if squash(name[0]) in ID_NAMES) for usual, _ in summaries}
    least = _LEAST_OWN_FIELDS if has_schema or always else 1 if len(keys) > 1 else None
    return least is not None and any(
        min(len(usual - other_ever), len(other_usual - ever)) >= least
        for (usual, ever), (other_usual, other_ever) in combinations(summaries, 2)
    )
