"""Entities that a request names in its query or body."""

from __future__ import annotations

from collections.abc import Iterator

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.dialect.messages import Request
from pytest_envfidelity.simulator.state.schema import EntityType, Record
from pytest_envfidelity.simulator.state.turn import Fault, Turn
from pytest_envfidelity.simulator.structs import struct
from pytest_envfidelity.simulator.values import ABSENT, Place, as_list, dig, is_key, name_at, text


@struct
class Address:
    """Arguments and the fields that they give. A call may use any of them; an array names several entities."""

    kind: EntityType
    arguments: tuple[tuple[Place, str], ...]

    def find(self, turn: Turn) -> list[Record]:
        sent = [(place, name, named_at(turn.request, place)) for place, name in self.arguments]
        sent = [(place, name, value) for place, name, value in sent if value is not None and value is not ABSENT]
        if not sent:
            place, _ = self.arguments[0]
            raise Fault("required", self.kind, name_at(place), member=place)
        (place, name, first), others = sent[0], sent[1:]
        found = []
        for value in as_list(first):
            value = value.get(name) if isinstance(value, dict) else value
            matches = turn.store.find(self.kind, name, value)
            record = next((r for r in matches if all(text(r.get(n)) == text(v) for _, n, v in others)), None)
            if record:
                found.append(record)
            elif not isinstance(first, list):
                raise Fault("missing", self.kind, name, value, place)
        return found


def named_at(request: Request, place: Place) -> Json:
    """An argument. Where it stands in the first item of a longer array, that of each item."""
    if place[:1] == ("0",) and isinstance(request.body, list) and len(request.body) > 1:
        return [dig(item, place[1:]) for item in request.body]
    if 0 in place and len(items := as_list(dig(request.arguments, place[: place.index(0)]))) > 1:
        found = [dig(item, place[place.index(0) + 1 :]) for item in items]
        if all(map(is_key, found)):
            return found
    return dig(request.arguments, place)


def key_arguments(value: Json, place: Place = ()) -> Iterator[tuple[Place, list[Json]]]:
    """Each argument that could name entities, with its one or several values."""
    if isinstance(value, dict):
        for name, member in value.items():
            yield from key_arguments(member, (*place, name))
    elif isinstance(value, list):
        if value and all(map(is_key, value)):
            yield place, value
        elif value:
            yield from key_arguments(value[0], (*place, 0))
    elif is_key(value):
        yield place, [value]
