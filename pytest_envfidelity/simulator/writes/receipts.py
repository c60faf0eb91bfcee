"""The answer to a write that is not the whole entity: an id, a count, the changed members, a fixed word."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeAlias

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.clocks import is_now, spell
from pytest_envfidelity.simulator.dialect.messages import Reply
from pytest_envfidelity.simulator.state.schema import KEY, EntityType, Record
from pytest_envfidelity.simulator.state.turn import Turn
from pytest_envfidelity.simulator.structs import struct
from pytest_envfidelity.simulator.values import (
    ABSENT,
    Place,
    commonest,
    constant,
    dig,
    is_key,
    is_token,
    leaves,
    name_at,
    substitute,
    text,
    whole,
)
from pytest_envfidelity.simulator.words import slug
from pytest_envfidelity.simulator.writes.generators import Token, has_token
from pytest_envfidelity.simulator.writes.members import Member


@struct
class Outcome:
    """A write that has been carried out."""

    turn: Turn
    kind: EntityType
    members: list[Member]
    before: Record
    records: list[Record]

    @property
    def record(self) -> Record:
        return self.records[0] if self.records else {}

    @property
    def each(self) -> list[Outcome]:
        """The write as it went for each of its entities."""
        return [replace(self, records=[record]) for record in self.records] or [self]

    @property
    def names(self) -> dict[object, str]:
        """The values that may turn up inside text."""
        own = {name: self.record.get(name) for name in (*self.kind.labels[:4], *self.kind.key)}
        path = dict(enumerate(self.turn.request.segments))
        slugs = {(name, "slug"): slug(text(own[name])) for name in self.kind.labels[:2] if isinstance(own[name], str)}
        return {role: text(value) for role, value in (*slugs.items(), *path.items(), *own.items()) if is_key(value)}


Node: TypeAlias = Callable[[Outcome], Json]
_Case: TypeAlias = tuple[Outcome, Json]

_ECHOES: tuple[Callable[[Outcome], list[str]], ...] = (
    lambda outcome: [],
    lambda outcome: [member.field for member in outcome.members if member.field],
    lambda outcome: [name for name in _ECHOES[1](outcome) if outcome.before.get(name) != outcome.record.get(name)],
    lambda outcome: [m.field for m in outcome.members if m.field and isinstance(m.value, dict) and "__op" in m.value],
)


@struct
class Receipt:
    recorded: Reply
    body: Node
    locations: Mapping[str, Node]
    """The headers that name the entity."""
    identity_at: Place | None

    def __call__(self, outcome: Outcome) -> Reply:
        outcome.turn.identity_at = self.identity_at
        reply = self.recorded.with_body(self.body(outcome))
        if not self.locations:
            return reply
        headers = [
            (name, self.locations[name](outcome) if name in self.locations else value) for name, value in reply.headers
        ]
        return replace(reply, headers=tuple(headers))


def learn_receipt(cases: Sequence[tuple[Outcome, Reply]], *, with_body: bool = True) -> Receipt:
    status = commonest(reply.status for _, reply in cases)
    cases = [case for case in cases if case[1].status == status]
    outcome, reply = cases[0]
    locations = {
        name: partial(_in_text, value, outcome.names)
        for name, value in reply.headers
        if name.lower().endswith("location")
    }
    if not with_body:
        return Receipt(reply, partial(constant, ABSENT), locations, None)
    key = outcome.record.get(KEY) if not outcome.before else None
    identity_at = next((place for place, value in leaves(reply.body) if text(value) == key), None)
    return Receipt(reply, _induce([(outcome, reply.body) for outcome, reply in cases], ()), locations, identity_at)


def _induce(cases: Sequence[_Case], place: Place) -> Node:
    values = [value for _, value in cases]
    for node in _simple(cases, place):
        if all(node(outcome) == value for outcome, value in cases):
            return node
    if all(isinstance(value, dict) for value in values):
        return _object(cases, place)
    if all(isinstance(value, list) and len(value) == len(outcome.each) for outcome, value in cases):
        item = _induce(
            [pair for outcome, value in cases for pair in zip(outcome.each, value, strict=True)], (*place, 0)
        )
        return lambda outcome: [item(each) for each in outcome.each]
    if all(isinstance(value, list) and len(value) == 1 for value in values):
        only = _induce([(outcome, value[0]) for outcome, value in cases], (*place, 0))
        return lambda outcome: [only(outcome)]
    outcome, value = cases[0]
    if is_now(value, outcome.turn.now):
        return lambda each: spell(each.turn.now, value)
    if has_token(value) and (len(set(map(text, values))) > 1 or (len(values) == 1 and is_token(value))):
        return lambda each: Token(each.kind, name_at(place), value)(each.turn, {})
    return partial(constant, commonest(values))


def _simple(cases: Sequence[_Case], place: Place) -> Iterator[Node]:
    outcome, value = cases[0]
    name = outcome.kind.field_named(name_at(place))
    if isinstance(value, dict):
        if value and place:
            yield from (partial(_field, each, value) for each, held in outcome.record.items() if held == value)
        if value and value == outcome.turn.request.body and not all(map(outcome.kind.field_named, value)):
            yield lambda each: each.turn.request.body
        return
    is_telling = is_key(value) and (len(text(value)) > 2 or len({text(each) for _, each in cases}) > 1)
    if name and (name in outcome.kind.key or not isinstance(value, str) or not is_now(value, outcome.turn.now)):
        yield partial(_field, name, value)
    if is_telling:
        names = (
            each for each in (*outcome.kind.key, name, *outcome.record) if each and outcome.record.get(each) == value
        )
        yield from (
            partial(_field, each, value)
            for each in names
            if not is_now(value, outcome.turn.now)
            or not outcome.before
            or (each == name and outcome.before.get(each) != value)
        )
        yield from (partial(_field_as_text, each, value) for each in outcome.kind.key if isinstance(value, str))
        yield partial(_key, isinstance(value, int))
    if is_telling or isinstance(value, list):
        sent = outcome.turn.request.arguments
        yield from (partial(_argument, at[: len(at) - isinstance(value, list)]) for at, _ in leaves(sent))
        yield lambda each: [each.kind.reference(record) for record in each.records]
    if type(value) is int and 0 < value == len(outcome.records) and place:
        yield lambda each: len(each.records)
    if isinstance(value, str) and not is_now(value, outcome.turn.now):
        yield partial(_in_text, value, outcome.names)


def _object(cases: Sequence[_Case], place: Place) -> Node:
    """Members that are always there, and those that repeat what the call set."""
    kind = cases[0][0].kind

    def misfit(echo: Callable[[Outcome], list[str]]) -> int:
        rests = [frozenset(value.keys() - set(echo(outcome))) for outcome, value in cases]
        lacking = sum(name not in value for outcome, value in cases for name in echo(outcome) if name in outcome.record)
        return 2 * lacking + sum(len(rest - kind_own) for rest in rests)

    kind_own = frozenset(kind.key)
    echo = min((_ECHOES[3], *_ECHOES), key=misfit) if not place else min(_ECHOES, key=misfit)
    members: dict[str, Node] = {}
    for name in dict.fromkeys(
        name for outcome, value in cases for name in value if name not in echo(outcome) or name in kind_own
    ):
        having = [(outcome, value[name]) for outcome, value in cases if name in value]
        node = _induce(having, (*place, name))
        lacking = [outcome for outcome, value in cases if name not in value]
        if not lacking:
            members[name] = node
        elif all(name in _ECHOES[1](outcome) for outcome in lacking):
            members[name] = partial(_unless_sent, name, node)

    def build(outcome: Outcome) -> Json:
        shown = {name: outcome.record.get(name, ABSENT) for name in echo(outcome)}
        shown |= {name: node(outcome) for name, node in members.items()}
        return {name: value for name, value in shown.items() if value is not ABSENT}

    return build


def _unless_sent(name: str, node: Node, outcome: Outcome) -> Json:
    return ABSENT if name in _ECHOES[1](outcome) else node(outcome)


def _field(name: str, otherwise: Json, outcome: Outcome) -> Json:
    return outcome.record.get(name, otherwise)


def _field_as_text(name: str, otherwise: Json, outcome: Outcome) -> Json:
    return text(outcome.record.get(name, otherwise))


def _key(as_number: bool, outcome: Outcome) -> Json:
    key = outcome.record.get(KEY)
    return whole(key) if as_number else key


def _argument(place: Place, outcome: Outcome) -> Json:
    return dig(outcome.turn.request.arguments, place)


def _in_text(sentence: str, recorded: dict[object, str], outcome: Outcome) -> str:
    names = outcome.names
    origin = "/".join(sentence.split("/")[:3]) if "://" in sentence[:8] else ""
    return origin + substitute(sentence[len(origin) :], {old: names.get(role, old) for role, old in recorded.items()})


NO_CONTENT = tuple(Receipt(Reply(status), partial(constant, ABSENT), {}, None) for status in (204, 201))
"""The bodiless answers to a change and to a create."""
