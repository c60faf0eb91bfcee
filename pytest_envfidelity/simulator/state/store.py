"""The state: one table of records for each type."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from typing import cast

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.dialect.messages import Request
from pytest_envfidelity.simulator.state.schema import KEY, EntityType, Link, Record
from pytest_envfidelity.simulator.state.versions import Version
from pytest_envfidelity.simulator.values import ABSENT, is_key, is_scalar, leaves, number, text, whole

Table = dict[str, Record]
Numbering = tuple[EntityType, str, str]
"""A type, its numbered field, and the parent under which the numbers run, if they start anew under each."""
_Index = dict[Hashable, set[str]]
"""For each `gist` of a field's values: the keys that have had it. Forks share it, so it may name too many."""

_INDEXED_FROM = 50
_SPARSE = 8
"""Where fewer than one key in so many is wanted, sorting those is quicker than a pass over the table."""


class Store:
    """A fork and its origin do not see each other's writes. Only the first write to a type copies its table."""

    def __init__(self, tables: Mapping[EntityType, Table], *, loaded: bool = False) -> None:
        self._tables = tables
        self.loaded = loaded
        """Whether the tables are a user's, and not the capture's."""
        self.written: dict[EntityType, Version[str, Record]] = {}
        self._touched: set[EntityType] = set()
        self._held = _HeldIds(tables)
        self._indexes: dict[EntityType, dict[str, _Index]] = {}
        self._ranks: dict[EntityType, dict[str, int]] = {}
        """Numbers that rise in the order of an initial table."""
        self._highest: Version[Numbering, int] | None = None
        self.last_removed: tuple[tuple[EntityType, str], ...] = ()
        self.last_asked: tuple[Request, ...] = ()
        """The latest writes that succeeded, modelled or not."""
        self.writes = 0
        self.doubted: frozenset[EntityType] = frozenset()
        """The types that a guessed write has touched."""

    def fork(self) -> Store:
        fork = object.__new__(Store)
        fork._tables, fork.loaded, fork._touched, fork._held = self._tables, self.loaded, set(), self._held
        fork.written, fork._highest, fork._indexes = self.written.copy(), self._highest, self._indexes.copy()
        fork.writes, fork.doubted, fork._ranks = self.writes, self.doubted, self._ranks
        fork.last_removed, fork.last_asked = self.last_removed, self.last_asked
        return fork

    def table(self, kind: EntityType) -> Table:
        """Valid until this store or a related one is written to, or a related one is read."""
        return self.written[kind].entries() if kind in self.written else self._tables.get(kind) or {}

    def initial(self, kind: EntityType) -> Table:
        """The table before any write."""
        return self._tables.get(kind) or {}

    @property
    def is_initial(self) -> bool:
        return not self.written and not self.loaded

    @property
    def touched(self) -> frozenset[EntityType]:
        """The types written since the fork."""
        return frozenset(self._touched)

    def held_ids(self) -> Collection[str]:
        """A view of every key, until a fork is asked for it. One view each would keep all versions of the tables."""
        self._held.show(self.written)
        return self._held

    def put(self, kind: EntityType, record: Record) -> None:
        self._write(kind, record[KEY], record)
        for name, index in self._indexes[kind].items() if kind in self._indexes else ():
            _enter(index, name, record)

    def remove(self, kind: EntityType, key: str) -> None:
        self._write(kind, key, None)
        self.last_removed = (*self.last_removed[-50:], (kind, key))

    def rekey(self, kind: EntityType, old: str, record: Record) -> None:
        """Give an entity another key and keep its place."""
        records = (record if key == old else other for key, other in self.table(kind).items())
        self.written[kind] = Version.of({each[KEY]: each for each in records})
        self.put(kind, record)

    def _write(self, kind: EntityType, key: str, record: Record | None) -> None:
        self._touched.add(kind)
        self.written[kind] = (self.written.get(kind) or Version.of(self.table(kind))).changed(key, record)

    def highest(self, numbering: Numbering) -> int | None:
        """The last number that was given, so that none is given twice."""
        return self._highest.entries().get(numbering) if self._highest else None

    def set_highest(self, numbering: Numbering, number: int) -> None:
        self._highest = (self._highest or Version.of({})).changed(numbering, number)

    def find(self, kind: EntityType, name: str, value: Json) -> Iterator[Record]:
        """The entities whose field spells this value."""
        wanted = text(value)
        if kind.key == (name,) and not kind.scope:
            record = self.table(kind).get(wanted)
            return iter((record,) if record else ())
        return (each for each in self.holding(kind, name, wanted) if is_key(each[name]))

    def holding(self, kind: EntityType, name: str, wanted: str) -> Iterator[Record]:
        """The entities whose field is this text, or is an array with it, in the table's order."""
        table, keys = self.table(kind), self.likely(kind, name, wanted)
        amount = whole(wanted)
        spellings = (wanted,) if amount is None else (wanted, amount)
        for record in table.values() if keys is None else map(table.__getitem__, self._in_order(kind, keys)):
            held = record.get(name)
            if wanted in map(text, held) if type(held) is list else held in spellings and text(held) == wanted:
                yield record

    def likely(self, kind: EntityType, name: str, wanted: Json) -> set[str] | None:
        """Keys that include all whose field has a value with this one's `gist`. None if the table is soon scanned."""
        table = self.table(kind)
        if len(table) < _INDEXED_FROM:
            return None
        indexes = self._indexes.get(kind, {})
        if name not in indexes or len(indexes[name].get(gist(wanted), ())) > 2 * len(table):  # or mostly stale
            indexes = self._indexes[kind] = indexes | {name: {}}
            for record in table.values():
                _enter(indexes[name], name, record)
        return indexes[name].get(gist(wanted), set())

    def _in_order(self, kind: EntityType, keys: set[str]) -> Iterable[str]:
        table = self.table(kind)
        if len(keys) * _SPARSE > len(table):
            return filter(keys.__contains__, table)
        held = [key for key in keys if key in table]
        return sorted(held, key=self._ranks_in(kind).__getitem__) if len(held) > 1 else held

    def _ranks_in(self, kind: EntityType) -> dict[str, int]:
        if kind in self.written:
            return self.written[kind].ranks()
        if kind not in self._ranks:
            self._ranks[kind] = {key: rank for rank, key in enumerate(self.table(kind))}
        return self._ranks[kind]

    def follow(self, link: Link, value: Json) -> list[Record]:
        """The entities that a link's value names, without those that are gone."""
        if isinstance(value, list):
            return [record for each in value if (record := self.target(link, each))]
        record = self.target(link, value)
        return [record] if record else []

    def target(self, link: Link, value: Json) -> Record | None:
        """The first of them."""
        if isinstance(value, list):
            return next(iter(self.follow(link, value)), None)
        if value is None or value is ABSENT:
            return None
        if link.via:
            return next(self.find(link.target, link.via, value), None)
        return self.table(link.target).get(text(value))


class _HeldIds(Collection[str]):
    def __init__(self, initial: Mapping[EntityType, Table]) -> None:
        self._initial = initial
        self.show({})

    def show(self, written: Mapping[EntityType, Version[str, Record]]) -> None:
        self._written = written
        self._found: list[Table | Version[str, Record]] | None = None

    def _tables(self) -> list[Table]:
        if self._found is None:
            tables: dict[EntityType, Table | Version[str, Record]] = {**self._initial, **self._written}
            self._found = [table for kind, table in tables.items() if kind.key]
        return [each.entries() if isinstance(each, Version) else each for each in self._found]

    def __contains__(self, value: object) -> bool:
        return any(value in table for table in self._tables())

    def __iter__(self) -> Iterator[str]:
        return (key for table in self._tables() for key in table)

    def __len__(self) -> int:
        return sum(map(len, self._tables()))


def gist(value: Json) -> Hashable:
    """The same for all scalars that may name one thing: `7`, `"7"`, `"7.0"` and `"/books/7/"`."""
    if not isinstance(value, str):
        return cast(Hashable, value)
    last = value.rstrip("/").rpartition("/")[2]
    amount = number(last)
    return last if amount is None else amount


def _enter(index: _Index, name: str, record: Record) -> None:
    held = record.get(name)
    for value in (held,) if is_scalar(held) else [each for _, each in leaves(held)]:
        if value is not None:
            index.setdefault(gist(value), set()).add(record[KEY])
