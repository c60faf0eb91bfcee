"""Every entity that the capture shows, with each sighting of it."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.contained import contained
from pytest_envfidelity.simulator.dialect.layout import HIDDEN, OUTER
from pytest_envfidelity.simulator.dialect.messages import Event
from pytest_envfidelity.simulator.discovery.bags import Bag, Row
from pytest_envfidelity.simulator.discovery.events import Timeline
from pytest_envfidelity.simulator.discovery.scopes import find_scope
from pytest_envfidelity.simulator.discovery.sharing import are_twins
from pytest_envfidelity.simulator.discovery.steps import Steps
from pytest_envfidelity.simulator.discovery.types import assign_types
from pytest_envfidelity.simulator.state.paths import Step
from pytest_envfidelity.simulator.state.schema import KEY, EntityType, Record
from pytest_envfidelity.simulator.values import grouped, is_blank, is_key, is_scalar, is_url, nothing, text
from pytest_envfidelity.simulator.words import last_word, stem

_EXAMPLES = 40
_MANY = 20
_event_index = attrgetter("event.index")


@dataclass(eq=False, slots=True)
class Entity:
    kind: EntityType
    key: str
    sightings: list[tuple[Bag, Row]] = field(default_factory=list)
    merged: Record = field(default_factory=dict)
    """The first value seen of each field. It may be a row's record, so it is replaced and not changed."""
    parents: Mapping[str, str] = field(default_factory=nothing)

    @property
    def first_seen(self) -> Event:
        return self.sightings[0][1].event

    def fill(self, name: str, value: Json) -> None:
        """Give it a field that no answer shows, unless it has one."""
        if name not in self.merged:
            self.merged = self.merged | {name: value}

    def sighted_before(self, event: Event) -> int:
        """How many sightings come before a call."""
        return bisect_left(self.sightings, event.index, key=lambda sighting: sighting[1].event.index)

    def around(self, event: Event, count: int) -> tuple[list[Record], list[Record]]:
        """What the last few sightings before a call show, and the first few from its answer on."""
        at = self.sighted_before(event)
        before, after = self.sightings[max(at - count, 0) : at], self.sightings[at : at + count]
        return [row.record for _, row in before], [row.record for _, row in after]

    @property
    def is_late(self) -> bool:
        """Whether it is first seen in the answer to a write, or after one."""
        return bool(self.first_seen.epoch) or not self.sightings[0][0].is_read


class Catalog:
    def __init__(self, timeline: Timeline, bags: list[Bag]) -> None:
        self.timeline, self.bags = timeline, bags
        self.kinds = assign_types(self.bags, timeline)
        self.steps = Steps(timeline, self.bags)
        self.entities: dict[EntityType, dict[str, Entity]] = {kind: {} for kind in self.kinds}
        self._named: defaultdict[tuple[EntityType, str], dict[str, list[Entity]]] = defaultdict(dict)
        self._by_parent: dict[object, tuple[int, dict[str | None, list[int]]]] = {}
        typed = [bag for bag in self.bags if bag.kind]
        self.bags_of = grouped(typed, lambda bag: bag.kind)
        self.bags_at = grouped(typed, lambda bag: bag.route)
        self.read_at = {bag.route.template: bag for bag in typed if bag.is_read}
        self.by_noun = {"".join(kind.noun): kind for kind in reversed(self.kinds) if kind.key and kind.noun}
        self.writes_at = grouped(timeline.writes, lambda event: event.route.template)
        actions = dict.fromkeys(event.route for event in timeline.writes if event.route.tail)
        self.writes_below = grouped(actions, lambda route: route.template[: -len(route.tail)])
        for kind in (kind for kind in self.kinds if kind in self.bags_of):
            with contained(kind):
                find_scope(kind, self.bags_of[kind], self.steps, joins=self.is_keyed_by_link(kind))
        for kind in self.kinds:
            kind.links = {name: link for name, link in kind.links.items() if not (link.embedded and link.target.scope)}
        for bag in sorted(typed, key=lambda bag: len(self.steps.above(bag))):
            above = self.steps.above(bag)
            with contained(bag.route):
                for event, rows in groupby(bag.rows, lambda row: row.event):
                    parents = self.parents_in(event, above) or nothing()
                    for row in rows:
                        row.parents = parents
                        self._enter(bag, row)
        for kind, table in self.entities.items():
            with contained(kind):
                for entity in table.values():
                    _merge(entity)
        self._written = {(bag.route, bag.variant): bag for bag in typed if not bag.is_read}

    def replied(self, event: Event) -> list[Entity]:
        """The entities in a write's answer."""
        bag = self._written.get((event.route, event.request.variant))
        if not (bag and bag.kind):
            return []
        start, end = (side(bag.rows, event.index, key=_event_index) for side in (bisect_left, bisect_right))
        return [self.entities[bag.kind][row.key] for row in bag.rows[start:end] if row.key is not None]

    def is_borrowed(self, bag: Bag) -> bool:
        """Whether a bag's entities have a home elsewhere, and not under the parent in its path."""
        above = self.steps.above(bag)
        homes = (self.steps.above(other) for other in self.bags_of[bag.kind][:20])
        return bool(above) and any(all(step.slot != above[-1].slot for step in home) for home in homes)

    def named(self, kind: EntityType, name: str, value: str) -> list[Entity]:
        """The entities that ever had this value in a key, alias or label field."""
        if _is_whole_key(kind, name):
            return [self.entities[kind][value]] if value in self.entities[kind] else []
        return list(dict.fromkeys(self._named[kind, name].get(value, ())))

    def _named_below(self, kind: EntityType, name: str, value: str, above: dict[str, str]) -> list[Entity]:
        """Leaves out most that have another parent. Every parent may have an entity with the number 1."""
        same = self._named[kind, name].get(value, [])
        if not above or len(same) < _MANY:
            return self.named(kind, name, value)
        slot, key = next(reversed(above.items()))
        case = kind, name, value, slot
        if case not in self._by_parent or self._by_parent[case][0] < len(same):
            self._by_parent[case] = len(same), grouped(range(len(same)), lambda at: same[at].parents.get(slot))
        _, positions = self._by_parent[case]
        return list(dict.fromkeys(same[at] for at in sorted((*positions.get(key, ()), *positions.get(None, ())))))

    def entity_at(self, event: Event, step: Step, above: dict[str, str]) -> Entity | None:
        assert step.kind is not None
        value = event.request.segments[step.position]
        found = [
            entity
            for name in step.fields
            for entity in self._named_below(step.kind, name, value, above)
            if all(entity.parents.get(slot, key) == key for slot, key in above.items())
        ]
        earlier = [entity for entity in found if min(row.event.index for _, row in entity.sightings[:3]) <= event.index]
        return earlier[-1] if len(found) > 1 and earlier else found[0] if found else None

    def parents_in(self, event: Event, steps: Sequence[Step]) -> dict[str, str]:
        above: dict[str, str] = {}
        for step in steps:
            entity = self.entity_at(event, step, above) if step.kind else None
            above[step.slot] = entity.key if entity else event.request.segments[step.position]
        return above

    def is_keyed_by_link(self, kind: EntityType) -> bool:
        """Whether the key is the id of another type, as in a row that joins two entities."""
        name = kind.key[0] if len(kind.key) == 1 else ""
        return last_word(name) == "id" and self.by_noun.get(stem(name), kind).noun != kind.noun

    def _enter(self, bag: Bag, row: Row) -> None:
        kind = bag.kind
        assert kind is not None
        record = row.record = dict(row.flat.fields)
        if not bag.is_read:  # the words around a write's answer describe the write, not the entity
            for name, value in row.flat.fields.items():
                if name.startswith(OUTER) and is_scalar(value) and not is_url(value):
                    del record[name]
        for name, children in row.children.items():
            inner, link = bag.children.get(name), kind.links.get(name)
            if inner and inner.kind and link:
                for child in children:
                    self._enter(inner, child)
                references = [link.target.reference(child.record) for child in children if child.key is not None]
                record[name] = references if isinstance(record[name], list) else next(iter(references), None)
        row.children = nothing()  # the record names them now
        if kind.scope and kind.scope.startswith(HIDDEN):
            record[kind.scope] = row.parents.get(kind.scope.removeprefix(HIDDEN))
        row.key = kind.key_of(record)
        if row.key is None:
            return
        entity = self.entities[kind].get(row.key) or self.entities[kind].setdefault(row.key, Entity(kind, row.key))
        record[KEY] = row.key = entity.key
        last = entity.sightings[-1][1].record if entity.sightings else {}
        if are_twins(record, last):
            row.record = last
        entity.sightings.append((bag, row))
        entity.parents = {**row.parents, **entity.parents} if row.parents else entity.parents
        for name in (*kind.key, *kind.aliases, "name", "slug"):
            is_new = is_key(value := record.get(name)) and (value != last.get(name) or not is_key(last[name]))
            if is_new and not _is_whole_key(kind, name):
                spelled, named = text(value), self._named[kind, name]
                if spelled in named:
                    named[spelled].append(entity)
                else:  # an append would reserve room for four
                    named[entity.key if spelled == entity.key else spelled] = [entity]


def _is_whole_key(kind: EntityType, name: str) -> bool:
    """The table of entities is the index of such a field."""
    return kind.key == (name,) and not kind.scope


def _merge(entity: Entity) -> None:
    entity.sightings.sort(key=lambda sighting: sighting[1].event.index)
    examples = entity.kind.examples
    for _, row in reversed(entity.sightings):
        entity.merged.update(row.record)
    if are_twins(entity.merged, first := entity.sightings[0][1].record):
        entity.merged = first
    for _, row in (entity.sightings[0], entity.sightings[-1]):
        for name in row.record:
            examples.setdefault(name, [])
    for name, value in entity.merged.items():
        seen = examples.setdefault(name, [])
        if len(seen) < _EXAMPLES or (not is_blank(value) and is_blank(seen[-1])):
            seen.append(value)
        last = entity.sightings[-1][1].record.get(name)
        if is_blank(value) and not is_blank(last) and len(seen) < _EXAMPLES:
            seen.append(last)
