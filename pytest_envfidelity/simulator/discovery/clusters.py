"""The bags that are taken to hold one type, and how well another fits them."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.conventions import TYPE_MEMBERS
from pytest_envfidelity.simulator.dialect.messages import Route, Template
from pytest_envfidelity.simulator.discovery.bags import Bag, Row
from pytest_envfidelity.simulator.state.schema import EntityType
from pytest_envfidelity.simulator.values import grouped, is_date, is_key, is_token, spread, text
from pytest_envfidelity.simulator.words import squash

SAMPLED_ROWS = 24


@dataclass(eq=False)
class Cluster:
    kind: EntityType
    fields: set[str] = field(default_factory=set)
    collections: set[Template] = field(default_factory=set)
    known: dict[str, dict[str, tuple[str] | set[str]]] = field(default_factory=dict)
    """The texts that each field of each entity has shown. Most show one, for which a set takes four times the room."""
    keys: dict[str, Json] = field(default_factory=dict)
    holders: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """For each field, how many entities have shown each text."""
    has_numbers: bool = False
    """Whether its keys are JSON numbers."""

    def absorb(self, bag: Bag) -> None:
        self.has_numbers |= any(
            type(row.flat.fields.get(name)) is int for row in bag.rows[:1] for name in self.kind.key
        )
        bag.kind = self.kind
        self.fields |= bag.own_fields
        if not bag.holder:
            self.kind.noun = self.kind.noun or bag.noun
            self.collections.add(collection_of(bag.route))
        for row in bag.rows:
            key = self._key(row)
            known = self.known.setdefault(key, {})
            self.keys[key] = row.flat.fields.get(self.kind.key[0]) if self.kind.key else None
            for name, value in row.flat.fields.items():
                if type(value) is str and value and value not in (texts := known.get(name, ())):
                    if isinstance(texts, set):
                        texts.add(value)
                    else:
                        known[name] = {*texts, value} if texts else (value,)
                    self.holders[name][value] += 1

    def _key(self, row: Row) -> str:
        names, fields = self.kind.key, row.flat.fields
        return text(fields.get(names[0])) if len(names) == 1 else "/".join(map(text, map(fields.get, names)))

    def affinity(self, bag: Bag, has_own_id: bool) -> float:
        """Above zero if the bag is of this type."""
        if not self.kind.key or not any(
            all(is_key(row.flat.fields.get(name)) for name in self.kind.key) for row in bag.rows[:2]
        ):
            return 0
        shared = len(bag.own_fields & self.fields) / min(len(bag.own_fields), len(self.fields))
        if not bag.holder and collection_of(bag.route) in self.collections and shared >= 0.5:
            return 1000
        if shared < (0.75 if not has_own_id else 0 if bag.holder else 0.5):
            return 0
        met, agree, differ = self._compare(bag)
        named_alike = bag.noun == self.kind.noun or (
            bag.name == "parent" and bag.holder and bag.holder.kind is self.kind
        )
        if named_alike and (met or (shared >= 0.8 and not self._is_beside(bag))) and agree >= differ:
            return agree + 1
        if bag.holder and not met and not self.collections and len(self.fields) > 3 and bag.own_fields == self.fields:
            return 0.5
        return agree if agree >= 2 * differ else 0

    def _is_beside(self, bag: Bag) -> bool:
        """`/a/records` and `/b/records` are two tables, however alike their rows."""
        own = collection_of(bag.route)
        if bag.holder or None in own:
            return False
        return any(len(each) == len(own) and each[-1:] == own[-1:] and None not in each for each in self.collections)

    def is_contradicted_by(self, bag: Bag, key: str) -> bool:
        pairs = ((row.flat.fields, self.known.get(text(row.flat.fields.get(key)), {})) for row in bag.rows[:4])
        return any(
            isinstance(value, str) and value not in known.get(name, {value})
            for fields, known in pairs
            for name, value in fields.items()
        )

    def is_borne_out_by(self, bag: Bag) -> bool:
        _, agree, differ = self._compare(bag)
        return agree > 2 * differ

    def _compare(self, bag: Bag) -> tuple[int, float, float]:
        met, agree, differ = 0, 0.0, 0.0
        is_part = len(bag.own_fields - self.fields) < 2 or len(self.fields - bag.own_fields) < 2
        for key, rows in grouped(spread(bag.rows, SAMPLED_ROWS), self._key).items():
            known = self.known.get(key)
            if known is None:
                continue
            met += 1
            agree += 3 * is_token(key)
            for name, last in rows[-1].flat.fields.items():
                if last and type(last) is str and name in known and name not in self.kind.key:
                    first = rows[0].flat.fields.get(name)  # the last may have been written since
                    value = first if type(first) is str and first in known[name] else last
                    weight = 0.2 if is_date(value) else 1
                    if value not in known[name]:
                        differ += weight
                    elif self.holders[name][value] == 1 or (squash(name) in TYPE_MEMBERS and is_part):
                        agree += weight
        return met, agree if agree >= 1 else 0, differ


def collection_of(route: Route) -> Template:
    return route.template[:-1] if route.ends_in_value else route.template
