"""The state: one table of records for each type."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.dialect.messages import Request
from pytest_envfidelity.simulator.state.schema import KEY, EntityType, Link, Record
from pytest_envfidelity.simulator.values import ABSENT, as_list, is_key, text, whole

Table = dict[str, Record]
_Index = dict[str, set[str]]
"""For each value of a field, as text: the keys that have had it. Forks share it, so it may name too many."""

_INDEXED_FROM = 50


class Store:
    """Tables are shared with the store that this one was forked from, until it writes to them."""

    def __init__(self, tables: Mapping[EntityType, Table], *, loaded: bool = False) -> None:
        self._tables = tables
        self.loaded = loaded
        """Whether the tables are a user's, and not the capture's."""
        self.written: dict[EntityType, Table] = {}
        self._owned: set[EntityType] = set()
        self._indexes: dict[EntityType, dict[str, _Index]] = {}
        self.highest: dict[tuple[EntityType, str, str], int] = {}
        """The last number of each sequence, so that none is given twice."""
        self.last_removed: tuple[tuple[EntityType, str], ...] = ()
        self.last_asked: tuple[Request, ...] = ()
        """The latest writes that succeeded, modelled or not."""
        self.writes = 0
        self.doubted: frozenset[EntityType] = frozenset()
        """The types that a guessed write has touched."""

    def fork(self) -> Store:
        fork = object.__new__(Store)
        fork._tables, fork.loaded, fork._owned = self._tables, self.loaded, set()
        fork.written, fork.highest, fork._indexes = self.written.copy(), self.highest.copy(), self._indexes.copy()
        fork.writes, fork.doubted = self.writes, self.doubted
        fork.last_removed, fork.last_asked = self.last_removed, self.last_asked
        return fork

    def table(self, kind: EntityType) -> Table:
        return self.written[kind] if kind in self.written else self._tables.get(kind) or {}

    def initial(self, kind: EntityType) -> Table:
        """The table before any write."""
        return self._tables.get(kind) or {}

    @property
    def is_initial(self) -> bool:
        return not self.written and not self.loaded

    @property
    def touched(self) -> frozenset[EntityType]:
        """The types written since the fork."""
        return frozenset(self._owned)

    def put(self, kind: EntityType, record: Record) -> None:
        self._own(kind)[record[KEY]] = record
        for name, index in self._indexes.get(kind, {}).items():
            _enter(index, name, record)

    def remove(self, kind: EntityType, key: str) -> None:
        self._own(kind).pop(key, None)
        self.last_removed = (*self.last_removed[-50:], (kind, key))

    def rekey(self, kind: EntityType, old: str, record: Record) -> None:
        """Give an entity another key and keep its place."""
        records = (record if key == old else other for key, other in self._own(kind).items())
        self.written[kind] = {each[KEY]: each for each in records}
        self.put(kind, record)

    def _own(self, kind: EntityType) -> Table:
        if kind not in self._owned:
            self._owned.add(kind)
            self.written[kind] = dict(self.table(kind))
        return self.written[kind]

    def find(self, kind: EntityType, name: str, value: Json) -> Iterator[Record]:
        """The entities whose field spells this value."""
        wanted = text(value)
        if kind.key == (name,) and not kind.scope:
            record = self.table(kind).get(wanted)
            return iter((record,) if record else ())
        return (each for each in self.holding(kind, name, wanted) if is_key(each[name]))

    def holding(self, kind: EntityType, name: str, wanted: str) -> Iterator[Record]:
        """The entities whose field is this text, or is an array with it, in the table's order."""
        table = self.table(kind)
        records: Iterable[Record] = table.values()
        known: set[str] = set()
        if len(table) >= _INDEXED_FROM:
            known = self._index(kind, name).get(wanted, known)
            keys = filter(known.__contains__, table) if len(known) > 1 else filter(table.__contains__, known)
            records = map(table.__getitem__, keys)
        amount = whole(wanted)
        spellings = (wanted,) if amount is None else (wanted, amount)
        found = set()
        for record in records:
            held = record.get(name)
            if wanted in map(text, held) if type(held) is list else held in spellings and text(held) == wanted:
                found.add(record[KEY])
                yield record
        if len(known) > len(found) + _INDEXED_FROM:  # mostly stale, so this store and its forks part from the others
            self._indexes[kind] = self._indexes[kind] | {name: self._indexes[kind][name] | {wanted: found}}

    def _index(self, kind: EntityType, name: str) -> _Index:
        indexes = self._indexes.get(kind, {})
        if name not in indexes:
            indexes = self._indexes[kind] = indexes | {name: {}}
            for record in self.table(kind).values():
                _enter(indexes[name], name, record)
        return indexes[name]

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


def _enter(index: _Index, name: str, record: Record) -> None:
    for value in filter(is_key, as_list(record.get(name))):
        index.setdefault(text(value), set()).add(record[KEY])
