"""Values in a box that names their type: `{"$oid": "..."}`, `{"stringValue": "a"}`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.dialect.habits.base import Habit
from pytest_envfidelity.simulator.dialect.messages import Event, Reply, Request
from pytest_envfidelity.simulator.structs import struct
from pytest_envfidelity.simulator.values import is_scalar, spread

_BOX = re.compile(r"\$(?:oid|date|uuid|number[A-Z]\w+)|(?:string|integer|double|boolean|timestamp)Value|S|N|BOOL")


@struct
class Boxes(Habit):
    boxes: Mapping[str, str]
    """The box that each member's value always comes in."""

    def request(self, request: Request) -> Request:
        return replace(request, body=self._opened(request.body))

    def neutral(self, request: Request, reply: Reply) -> Reply:
        return reply if reply.failed else reply.with_body(self._opened(reply.body))

    def spoken(self, request: Request, reply: Reply) -> Reply:
        return reply if reply.failed else reply.with_body(self._boxed(reply.body))

    def _opened(self, value: Json, name: str = "") -> Json:
        if isinstance(value, list):
            return [self._opened(item, name) for item in value]
        if not isinstance(value, dict):
            return value
        if name in self.boxes and _box_of(value):
            return next(iter(value.values()))
        return {key: self._opened(member, key) for key, member in value.items()}

    def _boxed(self, value: Json, name: str = "") -> Json:
        if isinstance(value, list):
            return [self._boxed(item, name) for item in value]
        if isinstance(value, dict):
            return {key: self._boxed(member, key) for key, member in value.items()}
        return {self.boxes[name]: value} if name in self.boxes and value is not None else value


def learn_boxes(events: Sequence[Event]) -> Boxes | None:
    found: dict[str, set[str]] = {}
    for event in spread([event for event in events if not event.reply.failed], 30):
        for name, box in _members(event.reply.body, ""):
            found.setdefault(name, set()).add(box)
    boxes = {name: min(seen) for name, seen in found.items() if len(seen) == 1 and "" not in seen}
    return Boxes(boxes) if boxes else None


def _box_of(value: dict[str, Json]) -> str:
    box = next(iter(value)) if len(value) == 1 else ""
    return box if box and _BOX.fullmatch(box) and is_scalar(value[box]) else ""


def _members(value: Json, name: str) -> Iterator[tuple[str, str]]:
    """The name of each value, and its box or nothing."""
    if isinstance(value, list):
        for item in value[:1]:
            yield from _members(item, name)
    elif isinstance(value, dict) and not _box_of(value):
        for key, member in value.items():
            yield from _members(member, key)
    elif value is not None:
        yield name, _box_of(value) if isinstance(value, dict) else ""
