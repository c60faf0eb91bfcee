"""Reads of one field of an entity at a path of its own, such as `/images/7/tags`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.dialect.messages import Event, Reply, Route
from pytest_envfidelity.simulator.discovery.history import History
from pytest_envfidelity.simulator.operations.base import Operation
from pytest_envfidelity.simulator.state.paths import Step, walk
from pytest_envfidelity.simulator.state.schema import EntityType, Record
from pytest_envfidelity.simulator.state.turn import NO_TIME, Fault, Turn
from pytest_envfidelity.simulator.structs import keyword_struct
from pytest_envfidelity.simulator.values import Place, dig, is_blank, name_at, planted, spread


@keyword_struct
class PartRead(Operation):
    kind: EntityType
    recorded: Reply
    fields: tuple[tuple[Place, str], ...]

    effect = "item"

    def run(self, turn: Turn) -> Reply:
        return self.recorded.with_body(self.body(walk(turn, self.steps, to_parent=True)[self.kind.name]))

    def body(self, record: Record) -> Json:
        body = self.recorded.body
        for place, name in self.fields:
            body = planted(body, place, record.get(name, type(dig(body, place))()))
        return body


def learn_part(route: Route, events: Sequence[Event], steps: tuple[Step, ...], history: History) -> PartRead | None:
    """If every answer is the field that the route is named after, and what surrounds it is fixed or a field too."""
    kind = steps[-1].kind if steps and route.tail else None
    own = kind.field_named(route.tail[-1]) if kind else None
    if not kind or not own or (own in kind.links and kind.links[own].embedded):
        return None
    try:
        turns = (Turn(event.request, history.at(event.epoch), NO_TIME) for event in spread(events, 12))
        cases = [(walk(turn, steps)[kind.name], e.reply) for turn, e in zip(turns, spread(events, 12), strict=True)]
    except Fault:
        return None
    record, reply = max(cases, key=lambda case: not is_blank(case[0].get(own)))
    fields = tuple(_fields_in(reply.body, (), kind, own, record))
    read = PartRead(route=route, steps=steps, kind=kind, recorded=reply, fields=fields)
    fits = any(name == own for _, name in fields) and all(read.body(each) == shown.body for each, shown in cases)
    return read if fits else None


def _fields_in(node: Json, at: Place, kind: EntityType, own: str, record: Record) -> Iterator[tuple[Place, str]]:
    name = next(
        (each for each in (kind.field_named(name_at(at)), own) if each in record and record[each] == node), None
    )
    if name:
        yield at, name
    elif isinstance(node, dict) and len(at) < 2:
        for member, value in node.items():
            yield from _fields_in(value, (*at, member), kind, own, record)
