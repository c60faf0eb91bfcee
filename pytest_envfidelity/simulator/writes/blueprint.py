"""What a new entity has in the fields that its create does not send."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator import conventions
from pytest_envfidelity.simulator.clocks import instant, is_now
from pytest_envfidelity.simulator.dialect.layout import HIDDEN, LINKED_ID
from pytest_envfidelity.simulator.discovery.acts import Act
from pytest_envfidelity.simulator.discovery.history import History
from pytest_envfidelity.simulator.state.schema import KEY, EntityType, Record
from pytest_envfidelity.simulator.state.turn import Turn
from pytest_envfidelity.simulator.values import (
    ABSENT,
    as_list,
    commonest,
    frozen,
    grouped,
    is_blank,
    leaves,
    text,
    whole,
)
from pytest_envfidelity.simulator.words import words
from pytest_envfidelity.simulator.writes.generators import Clock, Generator, Serial, Token, has_token, key_generator
from pytest_envfidelity.simulator.writes.inclusions import Inclusion

Birth = tuple[Act, set[str]]
"""A recorded create, and the fields that it sent."""


@dataclass
class Blueprint:
    kind: EntityType
    generators: dict[str, Generator] = field(default_factory=dict)
    defaults: dict[str, list[tuple[Record, Json]]] = field(default_factory=dict)
    """For each field, what recorded creates that left it out got: each new record and the value."""
    guesses: dict[str, Json] = field(default_factory=dict)
    """Defaults of the fields that every recorded create sent."""
    shared_by: dict[str, str] = field(default_factory=dict)
    """Fields that are the same in all entities with the same value in some link, such as their parent."""
    schemaless: bool = False
    """Whether entities have just the members that they were sent."""
    writable: set[str] = field(default_factory=set)
    left_out: list[Json] = field(default_factory=list)
    """What creates got for the members that they left out and others sent."""

    def forget(self, inclusion: Inclusion) -> None:
        """An element that follows from another field is no part of the array's default."""
        cases = self.defaults.get(inclusion.array, [])
        cases[:] = [
            (record, [each for each in as_list(value) if each != inclusion.element(record)]) for record, value in cases
        ]

    def default(self, name: str, record: Record, turn: Turn) -> Json:
        if link := self.shared_by.get(name):
            siblings = turn.store.find(self.kind, link, record.get(link))
            if sibling := next((each for each in siblings if name in each), None):
                return sibling[name]
        cases = self.defaults.get(name)
        if not cases:
            if self.guesses.get(name, ABSENT) is not ABSENT:
                turn.doubt(f"the capture does not show the default of `{name}`")
            return self.guesses.get(name, ABSENT)
        parents = self.kind.parents.values()
        near = [value for other, value in cases if all(other.get(each) == record.get(each) for each in parents)]
        if not near and not self.schemaless and any(value is ABSENT for _, value in cases):
            # One route for collections with different fields: this collection's entities tell which it has.
            table = islice(turn.store.table(self.kind).values(), 500)
            peers = [peer for peer in table if all(peer.get(each) == record.get(each) for each in parents)]
            return _guess(self.kind, name, peers, self.left_out) if any(name in peer for peer in peers) else ABSENT
        return commonest(near or [value for _, value in cases]) if len(cases) > 1 else cases[0][1]


def learn_blueprint(kind: EntityType, births: Sequence[Birth], history: History) -> Blueprint:
    blueprint = Blueprint(kind)
    ever_sent = {name for _, sent in births for name in sent}
    optional = [name for name in kind.examples if name in ever_sent and name not in kind.key]
    left_out = [
        act.after[0].get(name, ABSENT)
        for same in grouped(births, lambda birth: birth[0].event.request.segments[:-1]).values()
        for act, sent in same
        for name in optional
        if name not in sent and any(name in other for _, other in same)
    ]
    blueprint.left_out, blueprint.writable = left_out, ever_sent
    peers = [record for _, record in history.versions(kind)[:200]]
    for name in kind.examples:
        if name.startswith(HIDDEN) and name != LINKED_ID:
            continue
        unsent = [act for act, sent in births if name not in sent]
        values = [act.after[0].get(name, ABSENT) for act in unsent]
        if generator := _generator(kind, name, unsent, history, guessing=not births):
            blueprint.generators[name] = generator
        elif unsent:
            blueprint.defaults[name] = [(act.after[0], value) for act, value in zip(unsent, values, strict=True)]
            if name not in ever_sent and (link := _shared_by(kind, name, peers)):
                blueprint.shared_by[name] = link
        else:
            blueprint.guesses[name] = _guess(kind, name, peers, left_out)
    return blueprint


def share_habits(blueprints: Sequence[Blueprint]) -> None:
    """Settles which types are schemaless. One that shows nothing either way goes with the application's others."""
    pooled = [value for blueprint in blueprints for value in blueprint.left_out]
    for blueprint in blueprints:
        shown = blueprint.left_out or pooled
        blueprint.schemaless = bool(shown) and shown.count(ABSENT) > 0.6 * len(shown)
        if blueprint.schemaless:
            blueprint.kind.optional = frozenset(blueprint.writable - {*blueprint.generators, *blueprint.kind.formulas})
            blueprint.guesses = {
                name: value for name, value in blueprint.guesses.items() if name not in blueprint.writable
            }


def _shared_by(kind: EntityType, name: str, peers: list[Record]) -> str | None:
    having = list({peer[KEY]: peer for peer in peers if name in peer}.values())
    kinds = len({frozen(peer[name]) for peer in having})
    for link in (each for each, link in kind.links.items() if each != name and not link.many) if kinds > 1 else ():
        groups = grouped(having, lambda peer: frozen(peer.get(link))).values()  # noqa: B023
        if all(each[name] == same[0][name] for same in groups for each in same) and len(having) >= len(groups) + 3:
            return link if kinds > 2 or name in kind.links else None
    return None


def _generator(kind: EntityType, name: str, acts: list[Act], history: History, guessing: bool) -> Generator | None:
    values = [act.after[0].get(name, ABSENT) for act in acts]
    example = kind.example(name)
    if name == kind.key[-1] if kind.key else False:
        within = kind.key[0] if len(kind.key) > 1 else kind.scope
        return key_generator(kind, name, [value for value in values if value] or kind.examples[name], within)
    if guessing and instant(example) and (conventions.CREATED | conventions.UPDATED).intersection(words(name)):
        return Clock(name, example)
    if not acts or ABSENT in values or name in kind.formulas:
        return None
    stamped = (
        any(is_now(leaf, act.event.request.call.started) for _, leaf in leaves(act.after[0][name])) for act in acts
    )
    if all(stamped) and not isinstance(values[0], list) and not _is_shared(kind, name, values[0], acts[0], history):
        return Clock(name, max(values, key=lambda value: len(text(value))))
    distinct = len({frozen(each) for each in kind.examples[name]}) == len(kind.examples[name]) > 1
    if distinct and all(map(has_token, values)) and not (name in kind.links and kind.links[name].embedded):
        return Token(kind, name, text(values[0]))
    if name not in kind.links and all(whole(value) for value in values):
        for within in (*kind.parents.values(), None, *(each for each, link in kind.links.items() if not link.many)):
            numbers = [history.at(act.event.epoch).next_number(kind, name, within, act.after[0]) for act in acts]
            if numbers == [whole(value) for value in values] and max(numbers) > 1:
                return Serial(kind, name, isinstance(values[0], str), within)
    return None


def _is_shared(kind: EntityType, name: str, value: Json, act: Act, history: History) -> bool:
    """A recent instant that older entities have too was not stamped by this call."""
    older = history.at(0).table(kind).values()
    return (
        len(text(value)) > 10
        and any(record.get(name) == value for record in list(older)[:200])
        and act.event.epoch > 0
        and not (conventions.CREATED | conventions.UPDATED).intersection(words(name))
    )


def _guess(kind: EntityType, name: str, peers: list[Record], left_out: list[Json]) -> Json:
    values = [peer.get(name, ABSENT) for peer in peers]
    blanks = [value for value in values if is_blank(value) and value is not ABSENT]
    example = kind.example(name)
    if blanks or isinstance(example, list | dict):
        return commonest(blanks, [] if isinstance(example, list) else {})
    if ABSENT in values and ABSENT in left_out:
        return ABSENT
    if isinstance(example, str) and name not in kind.links and len(set(map(text, values))) * 2 > len(values):
        return "" if "" in left_out else None
    return 0 if 0 in values and not isinstance(example, bool) else commonest(v for v in values if v is not ABSENT)
