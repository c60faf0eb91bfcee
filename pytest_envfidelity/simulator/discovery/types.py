"""Joins bags into types. Two bags hold one type if the same keys come with the same values in both."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from pytest_envfidelity.core.jsonvalue import texts_in
from pytest_envfidelity.simulator.contained import contained
from pytest_envfidelity.simulator.dialect.layout import LINKED_ID, Layout
from pytest_envfidelity.simulator.dialect.messages import Route, Template
from pytest_envfidelity.simulator.discovery.bags import Bag
from pytest_envfidelity.simulator.discovery.clues import Candidates
from pytest_envfidelity.simulator.discovery.clusters import Cluster, collection_of
from pytest_envfidelity.simulator.discovery.events import Timeline
from pytest_envfidelity.simulator.discovery.keys import choose_key, own_id, values_below
from pytest_envfidelity.simulator.discovery.respelling import copy_field, key_by_label, rename_field
from pytest_envfidelity.simulator.state.schema import EntityType, Link
from pytest_envfidelity.simulator.values import grouped, is_key, text
from pytest_envfidelity.simulator.words import last_word, stem

_MOST_ITEMS = 200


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
        if not bag.rows and (cluster := joiner.by_route.get(bag.route) or joiner.at(collection_of(bag.route))):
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
        self._layout, self._items = layout, items[:_MOST_ITEMS]
        self.clusters: dict[str, Cluster] = {}
        self.by_route: dict[Route, Cluster] = {}
        self._keyed = Candidates()

    def at(self, collection: Template) -> Cluster | None:
        return self._keyed.at(collection)

    def child_named(self, bag: Bag) -> EntityType | None:
        """For a nested list that was always empty: the one listed type that it is named after."""
        same = [each for each in self._keyed.named(bag.noun) if each.collections]
        return same[0].kind if len(same) == 1 else None

    def place(self, bag: Bag) -> None:
        self._name_by_path(bag)
        cluster = self.by_route.get(bag.route) or self._nearest(bag) or self._respelled(bag)
        home = self.at(collection_of(bag.route)) if cluster is None and bag.route.ends_in_value else None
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
            cluster = self._found(str(Route("", collection_of(bag.route))).strip(), bag, key)
        elif not bag.is_read and _is_receipt(bag, cluster):
            return
        self.by_route[bag.route] = cluster
        self._absorb(cluster, bag)

    def _absorb(self, cluster: Cluster, bag: Bag) -> None:
        cluster.absorb(bag)
        self._keyed.note(cluster, bag)

    def _name_by_path(self, bag: Bag) -> None:
        """An answer may leave out the id that its path gives, though the list above it shows ids."""
        home = self.at(collection_of(bag.route)) if bag.route.ends_in_value and not bag.subject.many else None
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
        same = (each for each in self._keyed.near(bag) if identity in each.known)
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
            cluster = next((each for each in self._keyed.named(bag.noun) if self._gains_key(bag, each)), None)
        if cluster is None and (key := own_id(bag, self._layout)):
            cluster = self._found(f"{holder.name}#{bag.name}", bag, key)
        if cluster and all(name in bag.fields for name in cluster.kind.key):
            many = any(isinstance(row.flat.fields.get(bag.name), list) for row in bag.holder.rows)
            holder.links.setdefault(bag.name, Link(cluster.kind, many, embedded=True))
            self._absorb(cluster, bag)

    def _nearest(self, bag: Bag) -> Cluster | None:
        has_own_id = own_id(bag, self._layout) is not None
        scored = [(cluster.affinity(bag, has_own_id), cluster) for cluster in self._keyed.near(bag)]
        score, best = max(scored, key=lambda pair: pair[0], default=(0, None))
        return best if score > 0 else None

    def _respelled(self, bag: Bag) -> Cluster | None:
        """The type that a bag holds if its id goes by another name here, as `id` for `task_id`."""
        first = bag.rows[0].flat.fields
        ids = [name for name in first if is_key(first[name]) and (stem(name) in ("id", "".join(bag.noun)))]
        for cluster in self._keyed.near(bag) if bag.is_read else ():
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

    def _gains_key(self, bag: Bag, cluster: Cluster) -> bool:
        key = cluster.kind.key
        return self._respelled(bag) is cluster or (
            len(key) == 1 and key_by_label(bag, key[0], cluster.known, cluster.keys)
        )

    def _found(self, name: str, bag: Bag, key: tuple[str, ...]) -> Cluster:
        if name in self.clusters:
            name = f"{name}#{len(self.clusters)}"
        cluster = self.clusters[name] = Cluster(EntityType(name, bag.noun, key))
        return cluster


def _is_receipt(bag: Bag, cluster: Cluster) -> bool:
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
