"""What a change to one entity does to others. Each kind of consequence is one class."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.simulator.state.schema import KEY, EntityType, Formula, Link, Paths, Record
from pytest_envfidelity.simulator.state.store import Store
from pytest_envfidelity.simulator.structs import struct
from pytest_envfidelity.simulator.values import ABSENT, Place, as_list, dig, is_key, number, planted, text, whole

_MOST_ROUNDS = 6


class Edit(NamedTuple):
    """An empty `before` is a create, and an empty `after` a delete."""

    kind: EntityType
    before: Record
    after: Record


Consequence: TypeAlias = Callable[[Edit, Store, Store], Iterator[tuple[EntityType, str, Record | None]]]
"""Given an edit and the store before and after it: the fields to set on other entities, or None to delete one."""


@dataclass
class Ripples:
    on: dict[EntityType, list[Consequence]] = field(default_factory=dict)
    referrers: dict[EntityType, list[tuple[EntityType, str]]] = field(default_factory=dict)
    """For each type, the types and fields that link to it."""

    def add(self, kind: EntityType, consequence: Consequence) -> None:
        self.on.setdefault(kind, []).append(consequence)

    def commit(self, store: Store, edit: Edit, depth: int = 0) -> None:
        """Store the edit, and then all that follows from it."""
        kind, before, after = edit
        if not after:
            store.remove(kind, before[KEY])
        elif before and before[KEY] != after[KEY]:
            store.rekey(kind, before[KEY], after)
        else:
            store.put(kind, after)
        if kind not in self.on or depth >= _MOST_ROUNDS:
            return
        earlier = _Earlier(store, edit)
        for consequence in self.on[kind]:
            for other, key, fields in list(consequence(edit, earlier, store)):
                held = store.table(other).get(key)
                changed = {} if held is None or fields is None else recomputed(other, held, held | fields, store, store)
                if held is not None and changed != held:
                    self.commit(store, Edit(other, held, changed), depth + 1)


class _Earlier(Store):
    """The store as it was before one edit. Its table is only made if it is asked for."""

    def __init__(self, store: Store, edit: Edit) -> None:
        super().__init__({})
        self._store, self._edit = store, edit

    def table(self, kind: EntityType) -> dict[str, Record]:
        if kind is not self._edit.kind or not self._edit.before:
            return self._store.table(kind)
        return self._edited

    @cached_property
    def _edited(self) -> dict[str, Record]:
        return self._store.table(self._edit.kind) | {self._edit.before[KEY]: self._edit.before}

    def target(self, link: Link, value: Json) -> Record | None:
        """Following a link by key, which is all that most formulas do, needs no table."""
        if link.via or not is_key(value):
            return super().target(link, value)
        is_edited = link.target is self._edit.kind and text(value) == self._edit.before.get(KEY)
        return self._edit.before if is_edited else self._store.target(link, value)


@struct
class Once(Formula):
    """A formula that gives a field its first value and is not applied again."""

    formula: Formula

    @cached_property
    def paths(self) -> Paths:
        return self.formula.paths

    def __call__(self, record: Record, store: Store) -> Json:
        return self.formula(record, store)


def recomputed(kind: EntityType, before: Record, after: Record, earlier: Store, store: Store) -> Record:
    """`after`, with each computed field whose sources have changed. A field that was set outright stays."""
    fresh = dict(after)
    changed = _changed(before, after) if kind.formulas else set()
    for name, formula in kind.reckoning:
        is_stale = earlier is not store or not changed.isdisjoint(formula.sources)
        if is_stale and name in before and after.get(name) == before[name] and not isinstance(formula, Once):
            value = formula(fresh, store)
            if value is not ABSENT and value != (old := formula(before, earlier)):
                fresh[name] = _carried_over(before[name], old, value)
                changed.add(name)
    return fresh


def _changed(before: Record, after: Record) -> set[str]:
    return {name for name in before | after if before.get(name) != after.get(name)}


def _carried_over(held: Json, old: Json, new: Json) -> Json:
    """`held`, changed in those members in which `new` differs from `old`."""
    if not (isinstance(held, dict) and isinstance(old, dict) and isinstance(new, dict)):
        return held if old == new else new
    changed = {
        name: _carried_over(held.get(name, ABSENT), old.get(name, ABSENT), new.get(name, ABSENT)) for name in old | new
    }
    return {name: value for name, value in (held | changed).items() if value is not ABSENT}


def _value_for(link: Link, record: Record) -> Json:
    return record.get(link.via) if link.via else link.target.reference(record)


def referrers(store: Store, kind: EntityType, name: str, target: Record) -> list[Record]:
    return list(store.holding(kind, name, text(_value_for(kind.links[name], target))))


@struct
class Referrers:
    """Keeps a link true when its target is deleted or renamed, and with it the fields computed through the link."""

    kind: EntityType
    name: str
    on_delete: str
    """cascade, clear or keep."""

    @cached_property
    def _read(self) -> set[str]:
        """The fields of other entities that the holder's formulas read, if any goes through this link."""
        paths = [path for formula in self.kind.formulas.values() for path in formula.paths]
        return {name for path in paths for name in path[1:]} if any(path[0] == self.name for path in paths) else set()

    def __call__(self, edit: Edit, earlier: Store, store: Store) -> Iterator[tuple[EntityType, str, Record | None]]:
        link = self.kind.links[self.name]
        if not edit.before:
            return
        old, new = _value_for(link, edit.before), _value_for(link, edit.after) if edit.after else None
        if old == new and all(edit.before.get(name, ABSENT) == edit.after.get(name, ABSENT) for name in self._read):
            return
        for record in referrers(store, self.kind, self.name, edit.before):
            if old == new:
                yield self.kind, record[KEY], recomputed(self.kind, record, record, earlier, store)
            elif link.many:
                values = (new if text(each) == text(old) else each for each in as_list(record[self.name]))
                yield self.kind, record[KEY], {self.name: [each for each in values if each is not None]}
            elif edit.after or self.on_delete != "keep":
                yield self.kind, record[KEY], {self.name: new} if edit.after or self.on_delete == "clear" else None


@struct
class Inverse:
    """The edited entity's link `name` is mirrored by its target's link `back`."""

    name: str
    back: str

    def __call__(self, edit: Edit, earlier: Store, store: Store) -> Iterator[tuple[EntityType, str, Record | None]]:
        link = edit.kind.links[self.name]
        if not edit.after or edit.before.get(self.name) == edit.after.get(self.name):
            return
        own, many = edit.kind.reference(edit.after), link.target.links[self.back].many
        old, new = (store.follow(link, side.get(self.name)) for side in (edit.before, edit.after))
        for target in (*old, *new):
            others = [each for each in as_list(target.get(self.back)) if text(each) != text(own)]
            if target in new and target not in old and own not in as_list(target.get(self.back)):
                yield link.target, target[KEY], {self.back: _with(others, own, link) if many else own}
            elif target not in new:
                yield link.target, target[KEY], {self.back: others if many else next(iter(others), None)}


def _with(others: list[Json], own: Json, link: Link) -> list[Json]:
    """A parent lists its children as their table has them, so one that moves in need not come last."""
    numbers = [whole(each) or 0 for each in others]
    is_sorted = not link.many and all(numbers) and whole(own) and numbers == sorted(numbers)
    return sorted([*others, own], key=lambda each: whole(each) or 0) if is_sorted else [*others, own]


@struct
class Tally:
    """The target of the link `name` counts, or adds up, the entities that link to it."""

    name: str
    total: Place
    only: tuple[str, Json] | None = None
    amount: str | None = None

    def share(self, record: Record) -> float:
        if not record or (self.only and record.get(self.only[0]) != self.only[1]):
            return 0
        return number(record.get(self.amount)) or 0 if self.amount else 1

    def __call__(self, edit: Edit, earlier: Store, store: Store) -> Iterator[tuple[EntityType, str, Record | None]]:
        link = edit.kind.links[self.name]
        deltas: dict[str, float] = {}
        for sign, side in ((-1, edit.before), (1, edit.after)):
            for target in store.follow(link, side.get(self.name)):
                deltas[target[KEY]] = deltas.get(target[KEY], 0) + sign * self.share(side)
        for key, delta in deltas.items():
            target = store.table(link.target)[key]
            held, name = number(dig(target, self.total)), str(self.total[0])
            if delta and held is not None:
                yield link.target, key, {name: planted(target[name], self.total[1:], round(held + delta, 6))}
