"""Keys that a path does not show as one segment."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from pytest_envfidelity.core.urls import decode_segment
from pytest_envfidelity.simulator.conventions import VERBS
from pytest_envfidelity.simulator.dialect.habits.base import Habit
from pytest_envfidelity.simulator.dialect.habits.forms import rows_at
from pytest_envfidelity.simulator.dialect.http import segments_of
from pytest_envfidelity.simulator.dialect.messages import Event, Request
from pytest_envfidelity.simulator.structs import struct
from pytest_envfidelity.simulator.values import grouped, leaves, spread, text
from pytest_envfidelity.simulator.words import last_word


@struct
class KeysInQueries(Habit):
    """`/notes.php` is a list and `/notes.php?id=1` one entity, which we then treat like `/notes.php/1`."""

    names: Mapping[tuple[str, ...], str]

    def request(self, request: Request) -> Request:
        name = self.names.get(request.segments)
        key = next((value for each, value in request.query if each == name), None)
        if not key:
            return request
        query = tuple(pair for pair in request.query if pair[0] != name)
        return replace(request, segments=(*request.segments, key), query=query)


def learn_keys_in_queries(events: Sequence[Event]) -> KeysInQueries | None:
    names: dict[tuple[str, ...], str] = {}
    reads = (event for event in events if event.request.method == "GET" and not event.reply.failed)
    for segments, same in grouped(reads, lambda event: event.request.segments).items():
        for name in {name for event in same for name, _ in event.request.query if last_word(name) in ("id", "uuid")}:
            keyed = [_shows_one(event, name) for event in spread(same, 40) if name in event.request.options]
            others = [rows_at(e.reply.body) is not None for e in spread(same, 40) if name not in e.request.options]
            if keyed and others and all(keyed) and all(others):
                names[segments] = min(name, names.get(segments, name))
    return KeysInQueries(names) if names else None


def _shows_one(event: Event, name: str) -> bool:
    key, body = event.request.options[name], event.reply.body
    return rows_at(body) is None and any(len(place) <= 2 and text(value) == key for place, value in leaves(body))


class KeysWithColons(Habit):
    """`/users/user:ann` is one key here, where elsewhere `/orders/1:cancel` is a key and a verb."""

    def request(self, request: Request) -> Request:
        if request.segments != segments_of(request.call) or (request.segments[-1:] and request.segments[-1] in VERBS):
            return request
        return replace(request, segments=segments_of(request.call, colons=False))


def learn_keys_with_colons(events: Sequence[Event]) -> KeysWithColons | None:
    for event in spread([each for each in events if ":" in decode_segment(each.request.call.path)], 20):
        joined = set(segments_of(event.request.call, colons=False)) - set(event.request.segments)
        if joined and any(value in joined for _, value in leaves(event.reply.body)):
            return KeysWithColons()
    return None
