"""What each recorded write did, and to which entities."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from pytest_envfidelity.core.messages import find_header
from pytest_envfidelity.simulator import conventions
from pytest_envfidelity.simulator.dialect.messages import Event, Route
from pytest_envfidelity.simulator.discovery.bags import route_noun
from pytest_envfidelity.simulator.discovery.catalog import Catalog, Entity
from pytest_envfidelity.simulator.discovery.events import verb_of
from pytest_envfidelity.simulator.discovery.links import Relation
from pytest_envfidelity.simulator.state.address import Address, key_arguments
from pytest_envfidelity.simulator.state.schema import EntityType, Record
from pytest_envfidelity.simulator.values import Place, grouped, is_key, is_token, leaves, name_at, spread, text
from pytest_envfidelity.simulator.words import last_word, singular, squash, stem, words

_WINDOW = 3
"""How many writes may pass before a new entity is first seen."""
_MOST_TYPES = 100


@dataclass(eq=False)
class Act:
    """One recorded write. `existing` is a create that was answered with an entity that was already there."""

    event: Event
    effect: str
    """create, existing, update, delete or relink; or on the side of another call, spawn or mark."""
    kind: EntityType
    entities: list[Entity]
    address: Address | None = None
    link: str = ""
    """For `relink`: the field of the entity that changes."""
    by_query: bool = False
    before: list[Record] = field(default_factory=list)
    after: list[Record] = field(default_factory=list)


def find_acts(catalog: Catalog, relations: dict[Route, Relation]) -> dict[Route, list[Act]]:
    finder = _Finder(catalog, relations)
    routes = grouped(catalog.timeline.writes, lambda event: event.route)
    return {route: finder.acts_of(route, events) for route, events in routes.items()}


def removes(route: Route) -> bool:
    return route.method == "DELETE" or verb_of(route) in conventions.DELETE_VERBS


class _Finder:
    def __init__(self, catalog: Catalog, relations: dict[Route, Relation]) -> None:
        self._catalog = catalog
        self._related = {route.template: each for route, each in relations.items() if each.on_parent}
        keyed = (entity for kind, table in catalog.entities.items() if kind.key for entity in table.values())
        self._new_in = grouped(keyed, lambda entity: entity.first_seen.epoch)
        self._replied = {
            row.event: catalog.entities[bag.kind][row.key]
            for bag in catalog.bags
            for row in bag.rows
            if bag.kind and row.key is not None and not bag.is_read
        }
        self._read_at = {bag.route.template: bag for bag in catalog.bags if bag.kind and bag.is_read}
        self._claimed: set[Entity] = set()
        self._deleted = {
            (catalog.steps.of(event.route)[-1].kind, event.request.segments[-1]): event.index
            for event in reversed(catalog.timeline.writes)
            if removes(event.route) and event.route.ends_in_value
        }

    def acts_of(self, route: Route, events: list[Event]) -> list[Act]:
        for reading in (self._relinks, self._on_item, self._creates, self._by_arguments, self._on_path):
            if acts := reading(route, events):
                return acts
        return []

    def _owners(self, event: Event, depth: int = 0) -> list[Entity]:
        steps = self._catalog.steps.of(event.route)
        steps = steps[: len(steps) - depth]
        entity = self._catalog.entity_at(event, steps[-1], self._catalog.parents_in(event, steps[:-1]))
        return [entity] if entity else []

    def _relinks(self, route: Route, events: list[Event]) -> list[Act]:
        """A write below an entity, at the name of one of its links."""
        depth = int(route.ends_in_value)
        below = Route(route.method, route.template[: len(route.template) - depth])
        steps = self._catalog.steps.of(below)
        kind = steps[-1].kind if steps else None
        if not kind or not below.tail:
            return []
        relation = self._related.get(below.template)
        name = relation.name if relation else kind.field_named(below.tail[-1]) or ""
        link = kind.links.get(name)
        if not link or not link.many or (not relation and steps[-1].slot in link.target.parents and depth):
            return []
        if (depth and route.method != "DELETE" and events[0].request.body) or (not depth and self._born(events[0])):
            return []
        return [Act(event, "relink", kind, self._owners(event, depth), link=name) for event in events]

    def _on_item(self, route: Route, events: list[Event]) -> list[Act]:
        kind = self._catalog.steps.of(route)[-1].kind if route.ends_in_value else None
        if kind is None:
            return []
        acts = []
        for event in events:
            entities = self._owners(event)
            is_new = route.method != "PATCH" and all(self._first_made_by(event, entity) for entity in entities)
            effect = "delete" if removes(route) else "create" if entities and is_new else "update"
            self._claimed.update(entities if effect == "create" else ())
            acts.append(Act(event, effect, kind, entities))
        return acts

    def _first_made_by(self, event: Event, entity: Entity) -> bool:
        if entity.first_seen.index < event.index or entity in self._claimed:
            return False
        lists = (bag for bag in self._catalog.bags_of.get(entity.kind, ()) if bag.subject.many and bag.is_read)
        return event.reply.status == 201 or any(bag.events[0].index < event.index for bag in lists)

    def _creates(self, route: Route, events: list[Event]) -> list[Act]:
        if route.method == "PATCH" or removes(route) or verb_of(route) in conventions.UPDATE_VERBS:
            return []
        born = {event: self._born(event) for event in events}
        kinds = Counter(found[0].kind for found in born.values() if found)
        if not kinds:
            return []
        kind, acts = kinds.most_common(1)[0][0], []
        for event, found in born.items():
            replied = self._replied.get(event)
            if found and found[0].kind is kind:
                self._claimed.update(found)
                acts.append(Act(event, "create", kind, found))
            elif replied and replied.kind is kind:
                acts.append(Act(event, "existing", kind, [replied]))
        return acts

    def _born(self, event: Event) -> list[Entity]:
        """The entity, unseen before this call, that best shows what the call sent and was told."""
        if reborn := self._reborn(event):
            return [reborn]
        sent = {text(value) for _, value in leaves(event.request.body) if isinstance(value, str) and len(value) > 1}
        location = (find_header(event.reply.headers, "location") or "").rstrip("/").rpartition("/")[2]
        told = {location} | {text(value) for _, value in leaves(event.reply.body) if is_key(value)}
        listed, about = self._read_at.get(event.route.template), route_noun(event.route)
        scored = []
        for epoch in range(event.epoch, event.epoch + _WINDOW + 1):
            for entity in self._new_in.get(epoch, [])[-200:]:
                if entity.first_seen.index >= event.index and entity not in self._claimed:
                    shown = {value for _, value in leaves(entity.merged) if isinstance(value, str)}
                    at_home = bool(listed and listed.kind is entity.kind) or entity.kind.noun == about
                    is_told = text(entity.merged.get(entity.kind.key[-1])) in told
                    shared = min(len(sent & shown), 3)
                    score = shared + 2 * at_home + 2 * is_told + 3 * (self._replied.get(event) is entity)
                    if score >= 3 and (shared or is_told):
                        scored.append((score - (epoch > event.epoch + 1), entity))
        scored.sort(key=lambda pair: -pair[0])
        count = len(event.request.body) if isinstance(event.request.body, list) else 1
        return [entity for _, entity in scored[:count] if entity.kind is scored[0][1].kind]

    def _reborn(self, event: Event) -> Entity | None:
        """The answer's entity, if it has the key of one that was deleted and not seen since."""
        entity = self._replied.get(event)
        deleted = self._deleted.get((entity.kind, entity.key), event.index) if entity else event.index
        if entity and deleted < event.index:
            return None if any(deleted < row.event.index < event.index for _, row in entity.sightings) else entity
        return None

    def _by_arguments(self, route: Route, events: list[Event]) -> list[Act]:
        steps = self._catalog.steps.of(route)
        votes: Counter[tuple[EntityType, Place, str]] = Counter()
        for event in spread(events, 8):
            for kind in self._catalog.kinds[:_MOST_TYPES]:
                if not (steps and steps[-1].kind and kind.noun != route_noun(route)):
                    self._vote(event, kind, votes)
        if not votes:
            return []
        kind, place, name = votes.most_common(1)[0][0]
        rest = [((*place[:-1], part), part) for part in kind.key if name in kind.key and part != name]
        address = Address(kind, ((place, name), *rest))
        verb, about = verb_of(route), route_noun(route)
        whole = removes(route) and (about == kind.noun or not about or not verb or about[-1:] == kind.noun[-1:])
        effect = "delete" if whole and not {"from", "of"} & set(route.last_words) else "update"
        return [Act(event, effect, kind, self._addressed(event, address), address) for event in events]

    def _vote(self, event: Event, kind: EntityType, votes: Counter[tuple[EntityType, Place, str]]) -> None:
        spoken = {singular(word) for segment in event.route.template[-2:] for word in words(segment or "")}
        replied, listed = self._replied.get(event), self._read_at.get(event.route.template)
        about = 4 * (bool(kind.noun) and spoken.issuperset(kind.noun)) + len(spoken.intersection(kind.noun))
        about += 6 * bool(replied and replied.kind is kind) + 4 * bool(listed and listed.kind is kind)
        arguments = dict(key_arguments(event.request.arguments))
        for place, values in list(arguments.items())[:40]:
            sent = name_at(place)
            is_id = singular(last_word(sent)) in ("id", "uuid", "pk") or sent.isdigit()
            for name in dict.fromkeys((*kind.key[:1], *kind.aliases)):
                if not self._catalog.named(kind, name, text(values[0])):
                    continue
                if name in kind.key and any((*place[:-1], part) not in arguments for part in kind.key[1:]):
                    continue
                exact = singular(squash(sent)) == squash(name) or (is_id and stem(sent) in ("id", "pk", "0"))
                typed = stem(sent) in ("".join(kind.noun), *kind.noun[-1:])
                score = about + 3 * exact + 3 * typed + 3 * is_token(values[0]) + len(kind.key)
                if (exact or typed or is_token(values[0])) and score >= 5:
                    votes[kind, place, name] += score

    def _addressed(self, event: Event, address: Address) -> list[Entity]:
        arguments = dict(key_arguments(event.request.arguments))
        (place, name), *others = address.arguments
        return [
            entity
            for value in arguments.get(place, ())
            for entity in self._catalog.named(address.kind, name, text(value))
            if all(text(entity.merged.get(part)) in map(text, arguments.get(at, ())) for at, part in others)
        ]

    def _on_path(self, route: Route, events: Sequence[Event]) -> list[Act]:
        """A write on a document, on a filtered list, or an action on the entity above it."""
        steps, read = self._catalog.steps.of(route), self._read_at.get(route.template)
        if read and read.kind and not read.subject.many and not read.kind.key:
            table = self._catalog.entities[read.kind]
            keys = [next(reversed(self._catalog.parents_in(event, steps).values()), "") for event in events]
            found = [[table[key]] if key in table else [] for key in keys]
            return [Act(event, "update", read.kind, each) for event, each in zip(events, found, strict=True)]
        if not read and not steps and verb_of(route) and "where" in events[0].request.arguments:
            lists = (bag for bag in self._read_at.values() if bag.subject.many)
            read = next((bag for bag in lists if bag.noun == route_noun(route)), None)
        if read and read.kind and read.subject.many and (route.method != "POST" or verb_of(route)):
            effect = "delete" if removes(route) else "update"
            return [Act(event, effect, read.kind, self._filtered(event, read.kind), by_query=True) for event in events]
        if steps and steps[-1].kind:
            effect = "delete" if len(route.tail) == 1 and route.tail[0] in conventions.DELETE_VERBS else "update"
            return [Act(event, effect, steps[-1].kind, self._owners(event)) for event in events]
        return []

    def _filtered(self, event: Event, kind: EntityType) -> list[Entity]:
        """The entities of a write by filter, as far as its answer or a condition on their key tells."""
        if event in self._replied:
            return [self._replied[event]]
        conditions = ((place, value) for place, value in leaves(event.request.arguments) if is_key(value))
        return [
            entity
            for place, value in conditions
            for name in (*kind.key, "name", "slug")
            if name in place and (place[0] in event.request.options or place[0] == "where")
            for entity in self._catalog.named(kind, name, text(value).removeprefix("eq."))
        ]
