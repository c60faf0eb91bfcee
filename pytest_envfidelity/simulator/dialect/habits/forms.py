"""Parameters of no familiar name that change the form of an answer, not what it is about."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.conventions import NEVER_GROUPS
from pytest_envfidelity.simulator.dialect.habits.base import Habit
from pytest_envfidelity.simulator.dialect.messages import Event, Request
from pytest_envfidelity.simulator.dialect.parameters import ROLE_MARK, names_in, role_of
from pytest_envfidelity.simulator.structs import struct
from pytest_envfidelity.simulator.values import Place, dig, grouped, is_blank, spread, text

_SHAPING = ("fields", "expand", "detail")
_KEPT_APART = "?"
"""Starts the segment that gives a form of answer a route of its own."""


@struct
class Forms(Habit):
    roles: Mapping[str, str]
    """For a parameter: `fields`, `expand` or `detail`."""
    apart: frozenset[tuple[tuple[str, ...], str, str]]
    """The paths and parameters that are answered with another kind of thing than the plain path is."""

    def request(self, request: Request) -> Request:
        for name, value in request.query:
            if (request.segments, name, value) in self.apart:
                query = tuple(pair for pair in request.query if pair != (name, value))
                return replace(request, segments=(*request.segments, f"{_KEPT_APART}{name}={value}"), query=query)
        renamed = tuple(
            (name, f"{name}{ROLE_MARK}{self.roles[name]}") for name in request.options if name in self.roles
        )
        return replace(request, renamed=renamed) if renamed else request


def learn_forms(events: Sequence[Event]) -> Forms | None:
    """Compares each read with the plain reads of the same path."""
    reads = (e for e in events if e.request.call.method == "GET" and not e.reply.failed and not e.request.selection)
    roles: dict[str, str] = {}
    apart: set[tuple[tuple[str, ...], str, str]] = set()
    for segments, same in grouped(reads, lambda event: event.request.segments).items():
        plain = [event.reply.body for event in spread([each for each in same if not each.request.query], 3)]
        for event in spread([each for each in same if each.request.query], 30) if plain else ():
            sent = event.request.options
            unknown = [name for name in sent if role_of((name,)) is None and not isinstance(sent[name], dict)]
            if _is_other_thing(event.reply.body, plain[0]):
                strange = [pair for pair in event.request.query if role_of((pair[0],)) in (None, "detail")]
                apart.update((segments, *pair) for pair in strange[-1:])
            elif unknown and not any(role_of((name,)) in _SHAPING for name in sent):
                roles.update(_roles(sent, unknown, event.reply.body, plain))
    return Forms(roles, frozenset(apart)) if roles or apart else None


def _is_other_thing(body: Json, plain: Json) -> bool:
    if is_blank(body) or is_blank(plain):
        return False
    if isinstance(body, list) and isinstance(plain, list):
        return isinstance(body[0], dict) != isinstance(plain[0], dict)
    return isinstance(body, dict) != isinstance(plain, dict) or isinstance(body, list) != isinstance(plain, list)


def _roles(sent: dict[str, Json], unknown: list[str], body: Json, plain: list[Json]) -> Iterator[tuple[str, str]]:
    at = rows_at(plain[0])
    usual, shown = [row for each in plain for row in _rows(each, at)], _rows(body, at)
    if not usual or not shown:
        return
    ever = {name for row in usual for name in row}
    lost = {name for name in ever if all(name in row for row in usual) and not any(name in row for row in shown)}
    gained = {name for name in shown[0] if all(name in row for row in shown)} - ever
    opened = {name for name in ever if _is_opened(name, usual, shown)}
    for name in unknown if lost or gained or opened else ():
        named = set(names_in(sent[name]))
        if name in ever - opened or (name in gained and text(shown[0][name]) == text(sent[name])):
            continue  # a filter, which may well find entities that the plain list hides
        if lost and named and named <= shown[0].keys():
            yield name, "fields"
        elif named & (gained | opened):
            yield name, "expand"
        elif len(sent) == 1 and len(shown) < min(len(_rows(each, at)) for each in plain):
            continue  # a filter too, whose few entities happen to be alike
        elif len(unknown) == 1 and _share_an_entity(usual, shown):
            yield name, "detail"


def rows_at(body: Json, depth: int = 2) -> Place | None:
    """Where the longest array of objects is, unless the answer is one entity."""
    if isinstance(body, list):
        return ()
    if not isinstance(body, dict) or not depth or "id" in body:
        return None
    inner = ((name, rows_at(member, depth - 1)) for name, member in body.items() if name not in NEVER_GROUPS)
    places = [(name, *at) for name, at in inner if at is not None]
    return max(places, key=lambda at: len(_rows(body, at)), default=None)


def _rows(body: Json, at: Place | None) -> list[dict[str, Json]]:
    found = [body] if at is None else dig(body, at)
    return [row for row in spread(found, 12) if isinstance(row, dict)] if isinstance(found, list) else []


def _is_opened(name: str, usual: list[dict[str, Json]], shown: list[dict[str, Json]]) -> bool:
    """Whether a field that holds plain values has come to hold objects."""

    def kinds(rows: list[dict[str, Json]]) -> set[bool]:
        held = (row[name] for row in rows if not is_blank(row.get(name)))
        return {isinstance(value[0] if isinstance(value, list) else value, dict) for value in held}

    return kinds(shown) == {True} and kinds(usual) == {False}


def _share_an_entity(usual: list[dict[str, Json]], shown: list[dict[str, Json]]) -> bool:
    def alike(one: dict[str, Json], other: dict[str, Json]) -> bool:
        shared = [name for name in one if name in other and type(one[name]) is type(other[name]) in (str, int)]
        return bool(shared) and all(one[name] == other[name] for name in shared)

    return any(alike(row, other) for row in shown[:3] for other in usual)
