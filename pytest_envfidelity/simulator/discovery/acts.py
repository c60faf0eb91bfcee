"""What each recorded write did, and to which entities."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.core.words import singular
from pytest_envfidelity.simulator import conventions
from pytest_envfidelity.simulator.contained import contained
from pytest_envfidelity.simulator.dialect.messages import Event, Route
from pytest_envfidelity.simulator.discovery.absences import find_absences
from pytest_envfidelity.simulator.discovery.bags import Bag, route_noun
from pytest_envfidelity.simulator.discovery.births import Births
from pytest_envfidelity.simulator.discovery.catalog import Catalog, Entity
from pytest_envfidelity.simulator.discovery.events import removes, verb_of
from pytest_envfidelity.simulator.discovery.links import Relation
from pytest_envfidelity.simulator.discovery.saves import saved_over
from pytest_envfidelity.simulator.state.address import Address, key_arguments, named_at
from pytest_envfidelity.simulator.state.schema import EntityType, Record
from pytest_envfidelity.simulator.values import Place, as_list, grouped, is_key, is_token, leaves, name_at, spread, text
from pytest_envfidelity.simulator.words import last_word, squash, stem, words

_MOST_TYPES = 100


@dataclass(eq=False, slots=True)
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
    takes_away: bool = False
    """For `relink`: whether it removes what it is sent."""
    by_query: bool = False
    successor: Entity | None = None
    """What the entity is known as afterwards, if its key changes."""
    before: tuple[Record, ...] = ()
    after: tuple[Record, ...] = ()


def find_acts(catalog: Catalog, relations: dict[Route, Relation]) -> dict[Route, list[Act]]:
    finder = _Finder(catalog, relations)
    routes = grouped(catalog.timeline.writes, lambda event: event.route)
    acts: dict[Route, list[Act]] = {route: [] for route in routes}
    for route in sorted(routes, key=lambda route: (not removes(route), route.ends_in_value)):
        with contained(route):
            acts[route] = finder.acts_of(route, routes[route])
    return acts


def _sends_field(act: Act) -> bool:
    """Whether a call adds to or takes from an array field, or its whole body is the field's value."""
    event, body = act.event, act.event.request.body
    example = act.kind.example(act.link)
    if isinstance(example, list) and not any(isinstance(item, dict) for item in example):
        return not isinstance(body, dict) or (event.route.method in ("POST", "DELETE") and len(body) == 1)
    later = (record for each in act.entities for record in each.around(event, 6)[1])
    return not event.route.ends_in_value and any(record.get(act.link) == body for record in later)


class _Finder:
    def __init__(self, catalog: Catalog, relations: dict[Route, Relation]) -> None:
        self._catalog = catalog
        self._related = {route.template: each for route, each in relations.items() if each.on_parent}
        self._read_at = catalog.read_at
        self._births = Births(catalog)
        self._creatable: set[EntityType] = set()

    def acts_of(self, route: Route, events: list[Event]) -> list[Act]:
        """Ask about deletes first, and about writes on an item last: each depends on what the earlier ones did."""
        readings = (self._relinks, self._on_item, self._creates, self._by_arguments, self._on_shown, self._on_path)
        acts = next(filter(None, (reading(route, events) for reading in readings)), [])
        if self._make_vanish(route, acts):
            for act in acts:
                act.effect = "delete"
        for act in acts:
            if act.effect == "delete":
                self._births.note_delete(act.event, act.entities)
            elif act.effect == "create" and not route.ends_in_value:
                self._creatable.add(act.kind)
        return acts

    def _make_vanish(self, route: Route, acts: list[Act]) -> bool:
        """Whatever its verb, a route deletes if reads lack what it names and none shows that again."""
        if route.method == "PATCH" or route.ends_in_value or any(act.effect != "update" for act in acts):
            return False
        named = [(act.event, entity) for act in acts for entity in act.entities]
        if any(row.event.index > event.index for event, each in named for _, row in each.sightings[-1:]):
            return False
        return any(entity in self._gone and self._gone[entity].epoch == event.epoch + 1 for event, entity in named)

    @cached_property
    def _gone(self) -> dict[Entity, Event]:
        return find_absences(self._catalog).after

    def _replied(self, event: Event) -> Entity | None:
        return next(iter(self._catalog.replied(event)), None)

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
        spelled = below.tail[-2:-1] if verb_of(below) and len(below.last_words) == 1 else ()  # `/tags/remove`
        name = relation.name if relation else next(filter(None, map(kind.field_named, (below.tail[-1], *spelled))), "")
        takes_away = (
            removes(route) or verb_of(route) in conventions.DETACH_VERBS or bool(relation and relation.takes_away)
        )
        link = kind.links.get(name)
        if name and not link:
            acts = [
                Act(event, "relink", kind, self._owners(event, depth), link=name, takes_away=takes_away)
                for event in events
            ]
            return acts if all(map(_sends_field, acts)) else []
        if not link or not link.many or (not relation and steps[-1].slot in link.target.parents and depth):
            return []
        sent = events[0].request.body
        changes_target = depth and isinstance(sent, dict) and any(map(link.target.field_named, sent))
        if (changes_target and route.method != "DELETE") or (not depth and self._births.made_by(events[0])):
            return []
        return [
            Act(event, "relink", kind, self._owners(event, depth), link=name, takes_away=takes_away) for event in events
        ]

    def _on_item(self, route: Route, events: list[Event]) -> list[Act]:
        kind = self._catalog.steps.of(route)[-1].kind if route.ends_in_value else None
        if kind is None:
            return []
        acts = []
        for event in events:
            entities = self._owners(event)
            arrival = self._births.unseen(event, entities[0]) if entities else None
            if arrival and arrival.since >= 0 and arrival.entity.key.isdigit() and event.reply.status != 201:
                arrival = None  # callers do not choose numbers, so this restores it
            if arrival and not removes(route) and self._may_create(event, kind):
                acts.append(Act(event, "create", kind, self._births.claim([arrival])))
            else:
                acts.append(Act(event, "delete" if removes(route) else "update", kind, entities))
        return acts

    def _may_create(self, event: Event, kind: EntityType) -> bool:
        """Whether a write on an entity that no answer has shown yet is likelier to make it than to change it."""
        if event.route.method == "PATCH" and event.reply.status != 201:
            return False
        lists = (bag for bag in self._catalog.bags_of.get(kind, ()) if bag.subject.many and bag.is_read)
        was_listed = any(bag.events[0].index < event.index for bag in lists)
        return event.reply.status == 201 or was_listed or kind not in self._creatable

    def _creates(self, route: Route, events: list[Event]) -> list[Act]:
        if route.method == "PATCH" or removes(route) or verb_of(route) in conventions.UPDATE_VERBS:
            return []
        born = {event: self._births.made_by(event) for event in events}
        kinds = Counter(found[0].entity.kind for found in born.values() if found)
        if not kinds:
            return []
        kind, acts = kinds.most_common(1)[0][0], []
        for event, found in born.items():
            if not all(self._births.unseen(event, arrival.entity) for arrival in found):
                found = self._births.made_by(event)
            replied = self._replied(event)
            if found and found[0].entity.kind is kind:
                acts.append(Act(event, "create", kind, self._births.claim(found)))
            elif saved := saved_over(self._catalog, event, kind):
                acts.append(Act(event, "update", kind, [saved[0]], saved[1]))
            elif replied and replied.kind is kind:
                acts.append(Act(event, "existing", kind, [replied]))
        return acts

    def _by_arguments(self, route: Route, events: list[Event]) -> list[Act]:
        steps = self._catalog.steps.of(route)
        beside = self._read_at.get(route.template[:-1]) if route.tail[1:] else None
        votes: Counter[tuple[EntityType, Place, str]] = Counter()
        for event in spread(events, 8):
            for kind in self._catalog.kinds[:_MOST_TYPES]:
                if not (steps and steps[-1].kind) or kind.noun == route_noun(route) or (beside and beside.kind is kind):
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
        spoken.update(route_noun(event.route))
        replied, listed = self._replied(event), self._read_at.get(event.route.template)
        if listed is None and event.route.tail[1:]:
            listed = self._read_at.get(event.route.template[:-1])  # `/tasks/bulk-delete`
        about = 4 * (bool(kind.noun) and spoken.issuperset(kind.noun)) + len(spoken.intersection(kind.noun))
        about += 6 * bool(replied and replied.kind is kind) + 4 * bool(listed and listed.kind is kind)
        arguments = dict(key_arguments(event.request.arguments))
        for place, values in list(arguments.items())[:40]:
            sent = name_at(place)
            is_id = singular(last_word(sent)) in ("id", "uuid", "pk", "key") or sent.isdigit()
            for name in dict.fromkeys((*kind.key[:1], *kind.aliases)):
                if not self._catalog.named(kind, name, text(values[0])):
                    continue
                if name in kind.key and any((*place[:-1], part) not in arguments for part in kind.key[1:]):
                    continue
                exact = singular(squash(sent)) == squash(name) or (is_id and stem(sent) in ("id", "pk", "key", "0"))
                typed = stem(sent) in ("".join(kind.noun), *kind.noun[-1:])
                score = about + 3 * exact + 3 * typed + 3 * is_token(values[0]) + len(kind.key)
                if (exact or typed or is_token(values[0])) and score >= 5:
                    votes[kind, place, name] += score

    def _addressed(self, event: Event, address: Address) -> list[Entity]:
        arguments = dict(key_arguments(event.request.arguments))
        (place, name), *others = address.arguments
        return [
            entity
            for value in as_list(named_at(event.request, place))
            for entity in self._catalog.named(address.kind, name, text(value))
            if all(text(entity.merged.get(part)) in map(text, arguments.get(at, ())) for at, part in others)
        ]

    def _on_shown(self, route: Route, events: list[Event]) -> list[Act]:
        """A write on the one entity that a read of the same path shows, as `/account` or `/users/2/badge`."""
        read = self._read_at.get(route.template)
        if (
            not (read and read.kind and read.kind.key)
            or read.subject.many
            or (route.template in self._related and not self._is_part(read))
        ):
            return []
        table = self._catalog.entities[read.kind]
        shown = {row.event.request.segments: [table[row.key]] for row in read.rows if row.key in table}
        effect = "delete" if removes(route) else "update"
        acts = [Act(event, effect, read.kind, shown.get(event.request.segments, [])) for event in events]
        return acts if any(act.entities for act in acts) else []

    def _is_part(self, read: Bag) -> bool:
        """Whether an entity that its owner links to is found nowhere else, so that a write there changes it."""
        return all(bag.route.template == read.route.template for bag in self._catalog.bags_of[read.kind])

    def _on_path(self, route: Route, events: Sequence[Event]) -> list[Act]:
        """A write on a document, on a filtered list, or an action on the entity above it."""
        steps, read = self._catalog.steps.of(route), self._read_at.get(route.template)
        is_field = bool(steps and steps[-1].kind and route.tail and steps[-1].kind.field_named(route.tail[-1]))
        if read and read.kind and not read.subject.many and not read.kind.key and not is_field:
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
        if replied := self._catalog.replied(event):
            return [entity for entity in replied if entity.kind is kind]
        conditions = ((place, value) for place, value in leaves(event.request.arguments) if is_key(value))
        return [
            entity
            for place, value in conditions
            for name in (*kind.key, "name", "slug")
            if name in place and (place[0] in event.request.options or place[0] == "where")
            for entity in self._catalog.named(kind, name, text(value).removeprefix("eq."))
        ]
