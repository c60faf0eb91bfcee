"""Joins bags into types. Two bags hold one type if the same keys come with the same values in both."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.contained import contained
from pytest_envfidelity.simulator.conventions import TYPE_MEMBERS
from pytest_envfidelity.simulator.dialect.layout import LINKED_ID, Layout
from pytest_envfidelity.simulator.dialect.messages import Route, Template
from pytest_envfidelity.simulator.discovery.bags import Bag, Row
from pytest_envfidelity.simulator.discovery.events import Timeline
from pytest_envfidelity.simulator.discovery.keys import choose_key, own_id, values_below
from pytest_envfidelity.simulator.discovery.respelling import copy_field, key_by_label, rename_field
from pytest_envfidelity.simulator.state.schema import EntityType, Link
from pytest_envfidelity.simulator.values import grouped, is_date, is_key, is_token, spread, text, texts_in
from pytest_envfidelity.simulator.words import last_word, squash, stem

_RECENT_TYPES = 200


@dataclass(eq=False)
class _Cluster:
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
            self.collections.add(_collection(bag.route))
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
        return "/".join(map(text, map(row.flat.fields.get, self.kind.key)))

    def affinity(self, bag: Bag, has_own_id: bool) -> float:
        """Above zero if the bag is of this type."""
        if not self.kind.key or not any(
            all(is_key(row.flat.fields.get(name)) for name in self.kind.key) for row in bag.rows[:2]
        ):
            return 0
        shared = len(bag.own_fields & self.fields) / min(len(bag.own_fields), len(self.fields))
        if not bag.holder and _collection(bag.route) in self.collections and shared >= 0.5:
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
        own = _collection(bag.route)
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
        for key, rows in grouped(spread(bag.rows, 24), self._key).items():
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


def _collection(route: Route) -> Template:
    return route.template[:-1] if route.ends_in_value else route.template


def assign_types(bags: Sequence[Bag], timeline: Timeline) -> list[EntityType]:
    """Give each bag its type, where it has one, and each type its links to the entities that it embeds."""
    items = [bag for bag in bags if bag.is_read and bag.rows and not bag.subject.many]
    joiner = _Joiner(timeline.layout, items, values_below(timeline))
    filled = [bag for bag in bags if bag.rows]
    routes = sorted(
        grouped(filled, lambda bag: bag.route).values(),
        key=lambda same: (
            not same[0].is_read,
            not same[0].subject.many,
            len(same[0].route.template),
            all(bag.variant for bag in same),
        ),
    )
    level = [bag for same in routes for bag in sorted(same, key=lambda bag: bool(bag.variant))]
    for bag in level:
        with contained(bag.route):
            joiner.place(bag)
    for bag in bags:
        if not bag.rows and (cluster := joiner.by_route.get(bag.route) or joiner.at(_collection(bag.route))):
            bag.kind = cluster.kind
        elif not bag.rows and bag.is_read and bag.subject.many and None in bag.route.template:
            bag.kind = joiner.child_named(bag)
    while level := [child for bag in level if bag.kind for child in bag.children.values()]:
        for bag in sorted(level, key=lambda bag: -len(bag.fields)):
            with contained(bag.route):
                joiner.place_embedded(bag)
    return [cluster.kind for cluster in joiner.clusters.values()]


class _Joiner:
    def __init__(self, layout: Layout, items: list[Bag], asked: Mapping[Template, Collection[str]]) -> None:
        self._asked = asked
        self._layout, self._items = layout, items[:_RECENT_TYPES]
        self.clusters: dict[str, _Cluster] = {}
        self.by_route: dict[Route, _Cluster] = {}
        self._keyed: list[_Cluster] = []

    def at(self, collection: Template) -> _Cluster | None:
        return next((each for each in self._keyed[-_RECENT_TYPES:] if collection in each.collections), None)

    def child_named(self, bag: Bag) -> EntityType | None:
        """For a nested list that was always empty: the one listed type that it is named after."""
        same = [each for each in self._keyed[-_RECENT_TYPES:] if each.kind.noun == bag.noun and each.collections]
        return same[0].kind if len(same) == 1 else None

    def place(self, bag: Bag) -> None:
        self._name_by_path(bag)
        cluster = self.by_route.get(bag.route) or self._nearest(bag) or self._respelled(bag)
        home = self.at(_collection(bag.route)) if cluster is None and bag.route.ends_in_value else None
        if home and home.kind.key == (LINKED_ID,) and bag.is_read and not bag.subject.many and _key_from_path(bag):
            cluster = home
        if cluster is None:
            key = choose_key(
                bag, self._layout, self._items if bag.subject.many else [bag], self._asked.get(bag.route.template, ())
            )
            if key is None and bag.is_read and not bag.subject.many:
                key = _key_from_path(bag)
            if key is None or not (bag.is_read or self._is_unread_entity(bag)):
                return
            cluster = self._found(str(Route("", _collection(bag.route))).strip(), bag, key)
        elif not bag.is_read and _is_receipt(bag, cluster):
            return
        self.by_route[bag.route] = cluster
        cluster.absorb(bag)

    def _name_by_path(self, bag: Bag) -> None:
        """An answer may leave out the id that its path gives, though the list above it shows ids."""
        home = self.at(_collection(bag.route)) if bag.route.ends_in_value and not bag.subject.many else None
        if not home or len(home.kind.key) != 1 or home.kind.key[0] in (LINKED_ID, *bag.fields):
            return
        asked = [row.event.request.segments[-1] for row in bag.rows]
        is_alike = len(bag.own_fields & home.fields) >= 0.7 * (len(home.fields) - 1)
        if is_alike and 2 * sum(key in home.known for key in asked) >= len(asked):
            for row, key in zip(bag.rows, asked, strict=True):
                row.flat.set(home.kind.key[0], int(key) if home.has_numbers and key.isdecimal() else key)
            bag.fields[home.kind.key[0]] = None

    def _is_unread_entity(self, bag: Bag) -> bool:
        """Whether a write answers with an entity of a type that no read shows, and not with a receipt."""
        key = own_id(bag, self._layout)
        if not key or len(bag.own_fields) <= 2:
            return False
        identity = text(bag.rows[0].flat.fields[key[0]])
        same = (each for each in self._keyed[-_RECENT_TYPES:] if identity in each.known)
        sent = texts_in(bag.rows[0].event.request.body)
        return not any(
            not identity.isdigit()
            or each.kind.noun == bag.noun
            or any(map(sent.intersection, each.known[identity].values()))
            for each in same
        )

    def place_embedded(self, bag: Bag) -> None:
        assert bag.holder is not None
        assert bag.holder.kind is not None
        holder = bag.holder.kind
        link = holder.links.get(bag.name)
        cluster = self.clusters[link.target.name] if link else self._nearest(bag) or self._respelled(bag)
        if cluster and cluster.kind.key[0] not in bag.fields and not self._gains_key(bag, cluster):
            return
        if cluster is None and not own_id(bag, self._layout):
            named = (each for each in self._keyed[-_RECENT_TYPES:] if each.kind.noun == bag.noun)
            cluster = next((each for each in named if self._gains_key(bag, each)), None)
        if cluster is None and (key := own_id(bag, self._layout)):
            cluster = self._found(f"{holder.name}#{bag.name}", bag, key)
        if cluster and all(name in bag.fields for name in cluster.kind.key):
            many = any(isinstance(row.flat.fields.get(bag.name), list) for row in bag.holder.rows)
            holder.links.setdefault(bag.name, Link(cluster.kind, many, embedded=True))
            cluster.absorb(bag)

    def _nearest(self, bag: Bag) -> _Cluster | None:
        has_own_id = own_id(bag, self._layout) is not None
        scored = [(cluster.affinity(bag, has_own_id), cluster) for cluster in self._keyed[-_RECENT_TYPES:]]
        score, best = max(scored, key=lambda pair: pair[0], default=(0, None))
        return best if score > 0 else None

    def _respelled(self, bag: Bag) -> _Cluster | None:
        """The type that a bag holds if its id goes by another name here, as `id` for `task_id`."""
        first = bag.rows[0].flat.fields
        ids = [name for name in first if is_key(first[name]) and (stem(name) in ("id", "".join(bag.noun)))]
        for cluster in self._keyed[-_RECENT_TYPES:] if bag.is_read else ():
            key = cluster.kind.key[0]
            for name in ids if len(cluster.kind.key) == 1 and key not in bag.fields and key != LINKED_ID else ():
                identity = text(first[name])
                if last_word(name) != "id" or identity not in cluster.known:
                    continue
                if (
                    set(cluster.known[identity].get(name, ())) == {identity}
                    and not identity.isdigit()
                    and not cluster.is_contradicted_by(bag, name)
                ):
                    copy_field(bag, name, key)
                    return cluster
                if name not in cluster.fields:
                    rename_field(bag, name, key)
                    if cluster.is_borne_out_by(bag):
                        return cluster
                    rename_field(bag, key, name)
        return None

    def _gains_key(self, bag: Bag, cluster: _Cluster) -> bool:
        key = cluster.kind.key
        return self._respelled(bag) is cluster or (
            len(key) == 1 and key_by_label(bag, key[0], cluster.known, cluster.keys)
        )

    def _found(self, name: str, bag: Bag, key: tuple[str, ...]) -> _Cluster:
        if name in self.clusters:
            name = f"{name}#{len(self.clusters)}"
        cluster = self.clusters[name] = _Cluster(EntityType(name, bag.noun, key))
        if key:
            self._keyed.append(cluster)
        return cluster


def _is_receipt(bag: Bag, cluster: _Cluster) -> bool:
    """Whether a write's answer shows too little to be the entity."""
    shared = len(bag.own_fields & cluster.fields)
    return shared < 0.6 * len(cluster.fields) and not (bag.events[0].request.selection and shared >= 3)


def _key_from_path(bag: Bag) -> tuple[str, ...] | None:
    """An answer that does not name itself is known by its path. Without a value there, it is a document."""
    if not bag.route.ends_in_value:
        return () if len({repr(event.request.arguments) for event in bag.events}) == 1 else None
    for row in bag.rows:
        row.flat.set(LINKED_ID, row.event.request.segments[-1])
    return (LINKED_ID,)
