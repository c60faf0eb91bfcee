"""GraphQL objects whose id the caller did not select. Their other fields, or the arguments, often tell it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.dialect.habits.base import Habit
from pytest_envfidelity.simulator.dialect.messages import Event, Reply, Request
from pytest_envfidelity.simulator.structs import struct
from pytest_envfidelity.simulator.values import dig, is_key, is_scalar

_MOST_NAMESAKES = 20


@struct
class Anonymous(Habit):
    """Adds the ids to recorded replies. No answer shows them, since it holds only what its caller selects."""

    holders: Mapping[tuple[str, str], Sequence[dict[str, Json]]]
    """The objects with an id that have a certain text in a certain field."""
    by_id: frozenset[tuple[str, ...]]
    """The operations that give the object whose id they are sent."""

    def neutral(self, request: Request, reply: Reply) -> Reply:
        if not request.selection or reply.failed:
            return reply
        body = self._named(reply.body)
        if request.segments in self.by_id and isinstance(body, dict) and "id" not in body and is_key(_asked(request)):
            body = {"id": _asked(request), **body}
        return reply.with_body(body)

    def _named(self, value: Json) -> Json:
        if isinstance(value, list):
            return [self._named(item) for item in value]
        if not isinstance(value, dict):
            return value
        members = {name: self._named(member) for name, member in value.items()}
        texts = [] if "id" in value else list(_texts(value))
        ids = {
            other["id"]
            for other in (self.holders.get(texts[0], ()) if texts else ())
            if all(other.get(name, member) == member for name, member in value.items() if is_scalar(member))
        }
        return {"id": ids.pop(), **members} if len(ids) == 1 else members


def learn_anonymous(events: Sequence[Event]) -> Anonymous | None:
    found = [each for event in events if event.request.selection for each in _objects(event.reply.body)]
    wanted = {pair for each in found if "id" not in each for pair in _texts(each)}
    holders: dict[tuple[str, str], list[dict[str, Json]]] = {}
    for each in found if wanted else ():
        for pair in wanted.intersection(_texts(each)) if is_key(each.get("id")) else ():
            same = holders.setdefault(pair, [])
            if len(same) < _MOST_NAMESAKES and each not in same:
                same.append(each)
    asking = (event for event in events if event.request.selection and is_key(_asked(event.request)))
    by_id = frozenset(e.request.segments for e in asking if dig(e.reply.body, ("id",)) == _asked(e.request))
    return Anonymous(holders, by_id) if holders or by_id else None


def _asked(request: Request) -> Json:
    return dig(request.body, ("id",)) or dig(request.body, ("where", "id"))


def _texts(members: dict[str, Json]) -> Iterator[tuple[str, str]]:
    return ((name, value) for name, value in members.items() if isinstance(value, str) and name[:2] != "__" and value)


def _objects(value: Json) -> Iterator[dict[str, Json]]:
    if isinstance(value, dict):
        yield value
    for member in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        if not is_scalar(member):
            yield from _objects(member)
