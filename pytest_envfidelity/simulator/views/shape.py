"""One way of showing an entity: which fields, where, and how spelled."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import field, replace
from itertools import groupby, islice
from typing import TypeAlias

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.simulator.clocks import instant, respell
from pytest_envfidelity.simulator.conventions import TYPE_MEMBERS
from pytest_envfidelity.simulator.dialect.layout import HIDDEN
from pytest_envfidelity.simulator.dialect.messages import Selection
from pytest_envfidelity.simulator.discovery.bags import Bag
from pytest_envfidelity.simulator.discovery.history import History, Life
from pytest_envfidelity.simulator.state.schema import KEY, EntityType, Link, Record
from pytest_envfidelity.simulator.state.store import Store
from pytest_envfidelity.simulator.state.turn import Turn
from pytest_envfidelity.simulator.structs import struct
from pytest_envfidelity.simulator.values import (
    ABSENT,
    Place,
    commonest,
    dig,
    frozen,
    is_blank,
    is_date,
    planted,
    spread,
    text,
)
from pytest_envfidelity.simulator.views.analogy import Analogy, Example
from pytest_envfidelity.simulator.views.members import Members, selected, unshared
from pytest_envfidelity.simulator.words import squash


@struct
class Slot:
    name: str
    place: Place
    filler: Json = None
    """What is shown for an entity whose value is unknown."""
    required: bool = True
    varies: bool = True
    inner: Shape | None = None
    """The shape of the entities that the field links to, if they are embedded."""
    spelling: dict[Hashable, Json] = field(default_factory=dict)
    """Stored values that this view always shows otherwise."""
    fixed: bool = False
    """Whether the view shows the filler whatever is stored."""
    omitted: tuple[Json, ...] = ()
    """Blank values for which the member is left out."""
    clock: bool = False
    """Whether the view spells a clock as its filler does, unlike the store."""
    backlink: str | None = None
    """Set if this is no field but the inner entities that link to this one, by that field."""
    examples: tuple[Example, ...] = field(default=(), compare=False)
    """A few entities, each with what this view showed for it."""
    analogy: Analogy | None = None
    """Makes the value for an entity whose own is unknown."""
    unsteady: tuple[Place, ...] = ()
    """The members of a plain object that this view and the store disagree on."""
    members: Members | None = None
    only: Selection = ()
    """The members of a plain object that the caller has selected."""

    @cached_property
    def is_respelled(self) -> bool:
        return bool(self.backlink or self.spelling or self.fixed or self.omitted or self.clock)

    @cached_property
    def is_plain(self) -> bool:
        """Whether a stored value is shown as it is."""
        return not (self.is_respelled or self.members or self.only or self.inner)


_Embedded: TypeAlias = dict[tuple[int, str], Json]
"""The entities that one answer has embedded so far, by shape and key."""


@struct
class Shape:
    kind: EntityType
    slots: tuple[Slot, ...]
    shown: dict[str, dict[str, tuple[Json, Json]]] = field(default_factory=dict)
    """For an entity and field: a stored value, and what this view showed while it was stored."""
    open: bool = False
    """Whether fields that the capture never had are shown too."""

    @cached_property
    def home(self) -> Place:
        """The object that holds most of the fields."""
        holders = Counter(slot.place[:-1] for slot in self.slots if slot.name not in self.kind.key)
        return holders.most_common(1)[0][0] if holders else self.root

    @cached_property
    def root(self) -> Place:
        """The object that holds the key."""
        return next((slot.place[:-1] for slot in self.slots if slot.name in self.kind.key), ())

    @cached_property
    def by_name(self) -> dict[str, Slot]:
        return {slot.name: slot for slot in self.slots}

    @cached_property
    def plain_places(self) -> dict[str, Place]:
        """Where each field is that embeds nothing."""
        return {slot.name: slot.place for slot in self.slots if not slot.inner}

    @cached_property
    def _objects(self) -> list[tuple[Place | None, list[tuple[str, Json, bool, Slot]]]]:
        """The slots, each with its field, its member and whether it is plain, by the object that holds them."""
        runs = groupby(self.slots, lambda slot: slot.place[:-1] if slot.place else None)
        return [
            (holder, [(slot.name, slot.place[-1] if slot.place else "", slot.is_plain, slot) for slot in slots])
            for holder, slots in runs
        ]

    def render_all(self, records: Iterable[Record], turn: Turn) -> list[Json]:
        embedded: _Embedded = {}
        return [self._render(record, turn, embedded) for record in records]

    def render(self, record: Record, turn: Turn) -> Json:
        return self._render(record, turn, {})

    def _render(self, record: Record, turn: Turn, embedded: _Embedded) -> Json:
        shown: Json = {}
        recorded = self.shown.get(record[KEY], ())
        for holder, slots in self._objects:
            members = shown if holder == () else {}
            for name, member, is_plain, slot in slots:
                if is_plain and name in record and name not in recorded:
                    members[member] = record[name]
                elif (value := self._value(slot, record, turn, embedded)) is not ABSENT:
                    members[member] = value
            if holder is None:  # the entity is a bare name
                shown = members.get("", shown)
            elif holder and members:
                held = dig(shown, holder)
                shown = planted(shown, holder, held | members if isinstance(held, dict) else members)
        if self.open and not record.keys() <= self.kind.examples.keys():
            for name, value in record.items():
                if name not in self.kind.examples and not name.startswith(HIDDEN):
                    shown = planted(shown, (*self.home, name), value)
        return shown

    def _value(self, slot: Slot, record: Record, turn: Turn, embedded: _Embedded) -> Json:
        value, recorded = record.get(slot.name, ABSENT), self.shown.get(record[KEY])
        if recorded and slot.name in recorded and recorded[slot.name][0] == value:
            value = recorded[slot.name][1]
        elif value is ABSENT or slot.is_respelled:
            value = self._spelled(slot, value, record, turn)
        if value is ABSENT:
            return ABSENT
        if slot.members:
            value = slot.members(value, record)
        if slot.only:
            value = selected(value, slot.only)
        if not slot.inner or value is None:
            return value
        inner, link = slot.inner, self.kind.links.get(slot.name) or Link(slot.inner.kind)
        if isinstance(value, list):
            return [inner._embed(target, turn, embedded) for target in turn.store.follow(link, value)]
        target = turn.store.target(link, value)
        return inner._embed(target, turn, embedded) if target else ABSENT if None in slot.omitted else None

    def _embed(self, record: Record, turn: Turn, embedded: _Embedded) -> Json:
        key = id(self), record[KEY]
        if key not in embedded:
            embedded[key] = self._render(record, turn, embedded)
        return embedded[key]

    def _spelled(self, slot: Slot, value: Json, record: Record, turn: Turn) -> Json:
        if slot.backlink and slot.inner:
            return _holders(turn.store, slot.inner.kind, slot.backlink, self.kind.reference(record))
        if slot.fixed:
            return slot.filler
        if value is ABSENT and slot.required and slot.name not in self.kind.optional:
            formula = self.kind.formulas.get(slot.name) or self.kind.likenesses.get(slot.name)
            value = formula(record, turn.store) if formula else ABSENT
            if value is ABSENT:
                if slot.varies or slot.name in self.kind.links:
                    turn.doubt(f"the capture never shows `{slot.name}` of this entity, so it comes from its peers")
                return slot.analogy(record) if slot.analogy else slot.filler
        if value in slot.omitted:
            return ABSENT
        if slot.clock:
            return respell(value, slot.filler)
        return slot.spelling.get(frozen(value), value) if slot.spelling else value


def _holders(store: Store, kind: EntityType, name: str, reference: Json) -> list[str]:
    is_many = name in kind.links and kind.links[name].many
    holders = store.holding(kind, name, text(reference)) if is_many else store.find(kind, name, reference)
    return [each[KEY] for each in holders]


def learn_shape(bag: Bag, history: History) -> Shape:
    kind = bag.kind
    assert kind is not None
    lives = history.lives[kind]
    rows = [row for row in bag.rows if row.key is not None]
    stored = [lives[row.key or ""].at(row.event.epoch + (not bag.is_read)) or row.record for row in rows]
    places: dict[str, Place] = {}
    for row in reversed(rows):
        places |= row.flat.places
    shown: dict[str, dict[str, tuple[Json, Json]]] = {}
    for row, record in zip(rows, stored, strict=True):
        if not row.record.items() <= record.items() or len(row.flat.places) < len(places):
            for name in places:
                held, seen = record.get(name, ABSENT), row.record.get(name, ABSENT)
                if held != seen and (seen is not ABSENT or name not in row.flat.fields):
                    shown.setdefault(record[KEY], {})[name] = (held, seen)
    given, records = [row.flat.fields | row.record for row in spread(rows, 60)], spread(stored, 60)
    slots = []
    for name in (name for name in bag.fields if name in places):
        seen = [each.get(name, ABSENT) for each in given]
        child = bag.children.get(name)
        inner = learn_shape(child, history) if child and child.kind and name in kind.links else None
        slot = _slot(name, places[name], seen, [record.get(name, ABSENT) for record in records], inner)
        if slot.varies and not slot.clock and instant(slot.filler):
            slot = replace(slot, filler=_earliest(name, lives.values()) or slot.filler)
        if not inner and name not in kind.links and (slot.varies or len(rows) < 3 or isinstance(slot.filler, dict)):
            slot = _with_examples(kind, slot, zip(records, seen, strict=True))
        slots.append(slot)
    if len({row.key for row in rows}) == 1:
        slots = [slot if squash(slot.name) in TYPE_MEMBERS else _from_one_entity(slot) for slot in slots]
    return Shape(kind, tuple(slots), shown)


def _earliest(name: str, lives: Iterable[Life]) -> Json:
    """For an entity whose stamps were never shown: one that is the same in every view, and precedes any write."""
    stamps = (record.get(name) for life in islice(lives, 60) for record in life.records[:1] if record)
    return min(filter(instant, stamps), key=str, default=None)


def _with_examples(kind: EntityType, slot: Slot, shown: Iterable[Example]) -> Slot:
    examples = tuple({record[KEY]: (record, value) for record, value in shown if value is not ABSENT}.values())[:6]
    unsteady = dict.fromkeys(place for record, value in examples for place in unshared(record.get(slot.name), value))
    return replace(slot, examples=examples, analogy=Analogy(kind, examples, slot.filler), unsteady=tuple(unsteady))


def _from_one_entity(slot: Slot) -> Slot:
    """What one entity shows is no evidence that all show it."""
    filler = slot.filler if not slot.inner else [] if isinstance(slot.filler, list) else None
    return replace(slot, fixed=False, varies=not is_blank(slot.filler), filler=filler)


def _slot(name: str, place: Place, seen: list[Json], held: list[Json], inner: Shape | None) -> Slot:
    present = [value for value in seen if value is not ABSENT]
    varies = bool(present) and present.count(present[0]) < len(present)
    filler = (
        commonest(spread(present, 12 if isinstance(present[0], dict) else 60)) if varies else next(iter(present), None)
    )
    if varies and inner and present.count(filler) * 2 <= len(present):
        filler = [] if isinstance(filler, list) else None
    required = len(present) == len(seen)
    blanks: tuple[Json, ...] = (None, [])
    omitted = () if required else tuple(blank for blank in blanks if blank not in present)
    pairs = zip(held, seen, strict=True) if held != seen else ()
    unlike = [(stored, value) for stored, value in pairs if stored not in (value, ABSENT)]
    if not unlike:
        return Slot(name, place, filler, required, varies, inner, omitted=omitted)
    alike = {frozen(stored) for stored, value in zip(held, seen, strict=True) if stored == value}
    spelling = {frozen(stored): value for stored, value in unlike if frozen(stored) not in alike}
    clock = is_date(filler) and all(_same_second(stored, value) for stored, value in unlike)
    fixed = not varies and required and not inner and not is_blank(filler) and not clock and not alike
    return Slot(
        name, place, filler, required, varies, inner, spelling, fixed and len(text(filler)) < 20, omitted, clock
    )


def _same_second(left: Json, right: Json) -> bool:
    first, second = instant(left), instant(right)
    return bool(first and second and abs((first - second).total_seconds()) < 1)
