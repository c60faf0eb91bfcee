"""Entities whose name is their path: `GET /v1/shelves/1/books/2` gives `"name": "shelves/1/books/2"`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from pytest_envfidelity.simulator.dialect.habits.base import Habit
from pytest_envfidelity.simulator.dialect.messages import Event, Request
from pytest_envfidelity.simulator.structs import struct
from pytest_envfidelity.simulator.values import dig, spread


@struct
class ResourceNames(Habit):
    """Puts the whole name where the path has its last part."""

    start: int
    collections: frozenset[str]

    def request(self, request: Request) -> Request:
        sent, segments = request.segments, list(request.segments)
        for position in range(self.start + 1, len(sent), 2):
            if sent[position - 1] in self.collections and sent[position] != "-":
                segments[position] = "/".join(sent[self.start : position + 1])
        return replace(request, segments=tuple(segments))


def learn_resource_names(events: Sequence[Event]) -> ResourceNames | None:
    starts, collections = set(), set[str]()
    for event in spread(events, 200):
        name, segments = dig(event.reply.body, ("name",)), event.request.segments
        parts = tuple(name.split("/")) if isinstance(name, str) else ()
        if parts and len(parts) % 2 == 0 and segments[-len(parts) :] == parts and "path" not in event.reply.body:
            starts.add(len(segments) - len(parts))
            collections.update(parts[::2])
    return ResourceNames(min(starts), frozenset(collections)) if starts else None
