"""What a new entity has in the fields that its create does not send."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.simulator import conventions
from pytest_envfidelity.simulator.clocks import instant, is_now
from pytest_envfidelity.simulator.dialect.layout import HIDDEN, LINKED_ID
from pytest_envfidelity.simulator.discovery.acts import Act
from pytest_envfidelity.simulator.discovery.history import History
from pytest_envfidelity.simulator.state.schema import KEY, EntityType, Record
from pytest_envfidelity.simulator.state.turn import Turn
from pytest_envfidelity.simulator.values import (
    ABSENT,
    Place,
    as_list,
    commonest,
    dig,
    frozen,
    grouped,
    is_blank,
    is_token,
    leaves,
    name_at,
    text,
)
from pytest_envfidelity.simulator.words import words
from pytest_envfidelity.simulator.writes.defaults import Ballot, Default
from pytest_envfidelity.simulator.writes.generators import Clock, Generator, SpelledKey, Token, clock_of, has_token
from pytest_envfidelity.simulator.writes.inclusions import Inclusion
from pytest_envfidelity.simulator.writes.serials import fitted, key_serial, plain_serial
from pytest_envfidelity.simulator.writes.templates import SPELLINGS, Source
from pytest_envfidelity.simulator.writes.tracing import Tracer

Birth = tuple[Act, set[str]]
"""A recorded create, and the fields that it sent."""


@dataclass
class Blueprint:
    kind: EntityType
    generators: dict[str, Generator] = field(default_factory=dict)
    defaults: dict[str, list[Default]] = field(default_factory=dict)
    """For each field, what the recorded creates that left it out got."""
    guesses: dict[str, Json] = field(default_factory=dict)
    """Defaults of the fields that every recorded create sent."""
    shared_by: dict[str, str] = field(default_factory=dict)
    """Fields that are the same in all entities with the same value in some link, such as their parent."""
    unspelled: set[str] = field(default_factory=set)
    """Fields whose formula gets some recorded create wrong, while its defaults explain them all."""
    schemaless: bool = False
    """Whether entities have just the members that they were sent."""
    writable: set[str] = field(default_factory=set)
    left_out: list[Json] = field(default_factory=list)
    """What creates got for the members that they left out and others sent."""
    _ballots: dict[tuple[str, tuple[int, ...]], Ballot] = field(default_factory=dict)
    """For a field and some of its cases."""

    def forget(self, inclusion: Inclusion) -> None:
        """An element that follows from another field is no part of the array's default."""
        cases = self.defaults.get(inclusion.array, [])
        for index, case in enumerate(cases):
            rest = [each for each in as_list(case.value) if each != inclusion.element(case.record)]
            cases[index] = Default(case.record, case.sent, rest)

    def varies(self, name: str) -> bool:
        """Whether recorded creates got different defaults."""
        cases = self.defaults.get(name, [])
        return any(case.value != cases[0].value for case in cases)

    @cached_property
    def constants(self) -> Record:
        """The defaults that are the same whatever a create sends, and wherever."""
        return {
            name: cases[0].value
            for name, cases in self.defaults.items()
            if name not in self.shared_by and all(case.is_just(cases[0].value) for case in cases)
        }

    def default(self, name: str, record: Record, turn: Turn, sent: Collection[str] = ()) -> Json:
        """`sent` names the call's members, which need not be fields."""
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
        near = _with_same(parents, cases, record) if parents else ()
        if parents and not near and not self.schemaless and any(case.value is ABSENT for case in cases):
            # One route for collections with different fields: this collection's entities tell which it has.
            table = islice(turn.store.table(self.kind).values(), 500)
            peers = [peer for peer in table if all(peer.get(each) == record.get(each) for each in parents)]
            return _guess(self.kind, name, peers, self.left_out) if any(name in peer for peer in peers) else ABSENT
        if (name, near) not in self._ballots:
            self._ballots[name, near] = Ballot(self.kind, name, [cases[index] for index in near] or cases)
        return self._ballots[name, near].value_for(record, turn, sent)


def _with_same(parents: Collection[str], cases: Sequence[Default], record: Record) -> tuple[int, ...]:
    """The positions of the cases that have the record's parents."""
    own = list(map(record.get, parents))
    return tuple([index for index, case in enumerate(cases) if [*map(case.record.get, parents)] == own])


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
    names = [name for name in kind.examples if not name.startswith(HIDDEN) or name == LINKED_ID]
    for name in names:
        unsent = [act for act, sent in births if name not in sent]
        if generator := _generator(kind, name, unsent, history, guessing=not births):
            if isinstance(generator, Token) and name in kind.key:
                source = _spelled_from(kind, name, [birth for birth in births if name not in birth[1]], history)
                generator = SpelledKey(source, generator) if source else generator
            blueprint.generators[name] = generator
    tracers = {
        act: Tracer(kind, (act.after[0], history.at(act.event.epoch + 1)), {*sent, *kind.key, *blueprint.generators})
        for act, sent in births
    }
    for name in (name for name in names if name not in blueprint.generators):
        if cases := [
            _default(name, act, sent, tracers[act], peers, history) for act, sent in births if name not in sent
        ]:
            blueprint.defaults[name] = cases
            formula = kind.formulas.get(name)
            if formula and all(case.template or not case.value for case in cases):
                stores = (history.at(act.event.epoch + 1) for act, sent in births if name not in sent)
                if any(
                    formula(case.record, store) not in (case.value, ABSENT)
                    for case, store in zip(cases, stores, strict=True)
                ):
                    blueprint.unspelled.add(name)
            if name not in ever_sent and (link := _shared_by(kind, name, peers)):
                blueprint.shared_by[name] = link
        else:
            blueprint.guesses[name] = _guess(kind, name, peers, left_out)
    return blueprint


def _default(name: str, act: Act, sent: set[str], tracer: Tracer, peers: list[Record], history: History) -> Default:
    kind, record = act.kind, act.after[0]
    value = record.get(name, ABSENT)
    if not value:
        return Default(record, sent, value)
    others = [peer for peer in peers[:30] if peer[KEY] != record[KEY]]
    template, store = tracer.trace(name, (name,)), history.at(act.event.epoch + 1)
    if template and value != record[KEY] and any(peer.get(name) == value != template(peer, store) for peer in others):
        template = None  # others have the value too, with no such reason
    fresh: list[tuple[Place, Generator]] = []
    for place, leaf in leaves(value) if name not in kind.links else ():
        is_own = (instant(leaf) or has_token(leaf)) and all(dig(peer.get(name), place) != leaf for peer in others)
        if is_now(leaf, act.event.request.call.started) and (is_own or place):
            fresh.append((place, Clock(name, leaf)))
        elif is_own and has_token(leaf) and place and others and not (template and template.fills(place)):
            fresh.append((place, Token(kind, f"{name}.{name_at(place)}", leaf)))
    return Default(record, sent, value, template, tuple(fresh))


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
    draws = [(act.event.epoch, act.after[0]) for act in sorted(acts, key=lambda act: act.event.index)]
    if name == kind.key[-1] if kind.key else False:
        shown = [value for value in values if value] or kind.examples[name]
        if (serial := plain_serial(kind, name, shown)) and (not serial.prefix or len(shown) > 1):
            return key_serial(replace(serial, within=kind.key[0] if len(kind.key) > 1 else kind.scope), draws, history)
        return Token(kind, name, text(next((each for each in shown if has_token(each)), shown[-1])))
    if guessing and instant(example) and (conventions.CREATED | conventions.UPDATED).intersection(words(name)):
        return clock_of(kind, name, [example])
    distinct = len({frozen(each) for each in kind.examples[name]}) == len(kind.examples[name]) > 1
    if guessing and distinct and name not in (*kind.links, *kind.formulas) and all(map(is_token, kind.examples[name])):
        return Token(kind, name, example)
    if not acts or ABSENT in values or name in kind.formulas:
        return None
    stamped = (is_now(act.after[0][name], act.event.request.call.started) for act in acts)
    if all(stamped) and not _is_shared(kind, name, values[0], acts[0], history):
        return clock_of(kind, name, values)
    if distinct and all(map(has_token, values)) and not (name in kind.links and kind.links[name].embedded):
        return Token(kind, name, text(values[0]))
    serial = plain_serial(kind, name, values) if name not in kind.links else None
    return fitted(serial, draws, history) if serial else None


def _spelled_from(kind: EntityType, name: str, births: Sequence[Birth], history: History) -> Source | None:
    """The sent field, and the spelling of it, that each of these creates got as its key."""
    always_sent = sorted(set.intersection(*(sent for _, sent in births))) if births else ()
    for source in (Source((each,), spelling) for spelling in SPELLINGS for each in always_sent):
        if all(source.value(kind, act.after[0], history.at(0)) == act.after[0].get(name) for act, _ in births):
            return source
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
