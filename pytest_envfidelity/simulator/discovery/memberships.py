"""Many-to-many relations that only nested lists show: `/groups/1/users`, and perhaps `/users/7/groups`.

Each side gets a hidden link to the other, whose sightings are worked out from the lists and the edits between them.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.simulator.dialect.layout import HIDDEN, Flat
from pytest_envfidelity.simulator.dialect.messages import Event, Route
from pytest_envfidelity.simulator.discovery.bags import Bag, Row
from pytest_envfidelity.simulator.discovery.catalog import Catalog, Entity
from pytest_envfidelity.simulator.discovery.events import removes
from pytest_envfidelity.simulator.state.schema import EntityType, Link
from pytest_envfidelity.simulator.values import as_list, grouped, has_array, is_key, leaves, name_at, spread, text
from pytest_envfidelity.simulator.words import stem


class Fact(NamedTuple):
    """What one call tells about an entity's members."""

    event: Event
    owner: Entity
    members: list[Entity]
    verb: str
    """are, add or remove."""


@dataclass(eq=False)
class Side:
    """One nested list."""

    catalog: Catalog
    bag: Bag
    owners: EntityType
    members: EntityType

    @property
    def name(self) -> str:
        return HIDDEN + "/".join(self.bag.route.tail)

    def _owner(self, event: Event) -> Entity | None:
        steps = self.catalog.steps.of(self.bag.route)
        return self.catalog.entity_at(event, steps[-1], self.catalog.parents_in(event, steps[:-1]))

    @cached_property
    def listings(self) -> list[Fact]:
        rows, table = grouped(self.bag.rows, lambda row: row.event), self.catalog.entities[self.members]
        return [
            Fact(event, owner, [table[row.key] for row in rows.get(event, ()) if row.key in table], "are")
            for event in self.bag.events
            if not event.request.query and (owner := self._owner(event))
        ]

    @cached_property
    def edits(self) -> list[Fact]:
        """The writes at or below the list that name members which were known before."""
        template, edits = self.bag.route.template, []
        for event in (*self.catalog.writes_at.get(template, ()), *self.catalog.writes_at.get((*template, None), ())):
            named = [each for each in self._mentioned(event) if each.first_seen.index < event.index]
            if named and (owner := self._owner(event)):
                replaces = event.route.method == "PUT" and has_array(event.request.body)
                edits.append(
                    Fact(event, owner, named, "remove" if removes(event.route) else "are" if replaces else "add")
                )
        for route, verb in self.actions.items():
            for event in self.catalog.timeline.successes[route]:
                if owner := self._owner(event):
                    edits.append(Fact(event, owner, list(self._mentioned(event)), verb))
        return edits

    @cached_property
    def actions(self) -> dict[Route, str]:
        """Other routes below the owner, if the next listing always has what they were sent, or never."""
        template = self.bag.route.template
        base = template[: len(template) - len(self.bag.route.tail)]
        listed = grouped(self.listings, lambda fact: (fact.owner, fact.event.epoch))
        actions = {}
        for route in self.catalog.writes_below.get(base, ()):
            verbs: set[bool] = set()
            for event in (
                self.catalog.timeline.successes[route][:8] if route.template not in self.catalog.read_at else ()
            ):
                owner = self._owner(event)
                for fact in listed.get((owner, event.epoch + 1), [])[:1] if owner else ():
                    known = (each for each in self._mentioned(event) if each.first_seen.index < event.index)
                    verbs.update(each in fact.members for each in known)
            if len(verbs) == 1:
                actions[route] = "add" if verbs.pop() else "remove"
        return actions

    def _mentioned(self, event: Event) -> Iterator[Entity]:
        kind, request = self.members, event.request
        if event.route.ends_in_value:
            sent = [("", request.segments[-1])]
        else:
            sent = [(stem(name_at(at)), text(v)) for at, v in leaves(request.body or request.options) if is_key(v)]
        spoken = {"", "member", "add", "remove", "".join(kind.noun), *map(stem, self.bag.route.tail)}
        for member, value in sent:
            names = (name for name in (*kind.key[:1], *kind.labels) if member in spoken or member == stem(name))
            if found := next(filter(None, (self.catalog.named(kind, name, value) for name in names)), None):
                yield found[-1]

    @property
    def is_joined(self) -> bool:
        """Whether a call adds an entity that exists already."""
        added = (edit.event for edit in self.edits if edit.verb != "remove")
        return any(not (event.route.ends_in_value and self._changes_member(event)) for event in added)

    def _changes_member(self, event: Event) -> bool:
        body = event.request.body
        return isinstance(body, dict) and any(map(self.members.field_named, body))

    @property
    def is_shared(self) -> bool:
        """Whether an entity is under two parents, and not just a key that was used again."""
        pairs = dict.fromkeys((member, fact.owner) for fact in self.listings for member in fact.members)
        removed = {member for edit in self.edits if edit.verb == "remove" for member in edit.members}
        return any(len(same) > 1 and each not in removed for each, same in grouped(pairs, lambda p: p[0]).items())


def find_memberships(catalog: Catalog, sides: list[Side]) -> list[Side]:
    """Of the nested lists that no field explains, those that show a membership. Gives the types their links."""
    found: list[Side] = []
    between = grouped(sides, lambda side: (side.owners, side.members))
    for side in sides:
        if side in found:
            continue
        opposite = between.get((side.members, side.owners), []) if side.owners is not side.members else []
        back = next((each for each in opposite if each not in found and _agree(side.listings, each.listings)), None)
        field, shown = (None, []) if back else _visible_back(catalog, side)
        if not (back or field or side.is_shared or (side.is_joined and catalog.is_borrowed(side.bag))):
            continue
        both = [side, back] if back else [side]
        link = Link(side.members, many=True, back=back.name if back else field)
        side.owners.links[side.name] = link
        if link.back:
            other = side.members.links.get(link.back) or Link(side.owners, many=True)
            side.members.links[link.back] = replace(other, back=side.name)
        facts = [(each is side, fact) for each in both for fact in (*each.listings, *each.edits)]
        _enter(both, sorted((*facts, *((False, fact) for fact in shown)), key=lambda pair: pair[1].event.index))
        found += both
    return found


def _agree(facts: list[Fact], opposite: list[Fact]) -> bool:
    """Whether the two sides never contradict each other within one epoch."""
    in_epoch = grouped(opposite, lambda fact: fact.event.epoch)
    return all(
        (other.owner in fact.members) == (fact.owner in other.members)
        for fact in spread(facts, 40)
        for other in in_epoch.get(fact.event.epoch, [])[:40]
    )


def _visible_back(catalog: Catalog, side: Side) -> tuple[str | None, list[Fact]]:
    """The members' own array field that names their owners, with what it shows."""
    owners = catalog.entities[side.owners]
    for name, link in side.members.links.items():
        if link.target is side.owners and link.many and not link.via and not link.back and name[0] != HIDDEN:
            facts = [
                Fact(
                    row.event,
                    entity,
                    [owners[key] for key in map(text, as_list(row.record[name])) if key in owners],
                    "are",
                )
                for entity in catalog.entities[side.members].values()
                for bag, row in entity.sightings
                if name in row.record
            ]
            if _agree(side.listings, [fact for fact in facts if fact.event.route in catalog.timeline.reads]):
                return name, facts
    return None, []


_Held = dict[tuple[bool, Entity], dict[Entity, None]]
"""For each side and owner, the members in their order."""


def _at_start(facts: list[tuple[bool, Fact]]) -> _Held:
    """Of each pair, the first call that tells anything tells how it began."""
    held: _Held = {}
    settled: set[tuple[bool, Entity]] = set()
    edited: set[tuple[Entity, Entity]] = set()
    for forward, (event, owner, members, verb) in facts:
        is_edit = verb != "are" or event.route.method != "GET"
        for member in members:
            is_old = not event.epoch or not (owner.is_late or member.is_late)
            is_open = (forward, owner) not in settled and (not forward, member) not in settled
            if is_old and is_open and (owner, member) not in edited and (verb == "remove" or not is_edit):
                held.setdefault((not forward, member), {})[owner] = None
                held.setdefault((forward, owner), {})[member] = None
            if is_edit:
                edited |= {(owner, member), (member, owner)}
        if verb == "are" and (forward, owner) not in settled:
            settled.add((forward, owner))
            known = held.get((forward, owner), {})
            held[forward, owner] = dict.fromkeys(each for each in members if each in known) | known
    return held


def _enter(sides: list[Side], facts: list[tuple[bool, Fact]]) -> None:
    held = _at_start(facts)
    by_direction = dict(zip((True, False), sides, strict=False))
    noted: dict[Entity, None] = {}

    def note(forward: bool, owner: Entity, event: Event, is_read: bool) -> None:
        if side := by_direction.get(forward):
            members = [side.members.reference(each.merged) for each in held.get((forward, owner), ())]
            bag = Bag(side.bag.route, (), side.bag.subject, is_read, [], [], side.bag, side.name)
            owner.sightings.append((bag, Row(event, Flat(), record={side.name: members}, key=owner.key)))
            noted[owner] = None

    catalog = sides[0].catalog
    for forward, side in by_direction.items():
        for owner in catalog.entities[side.owners].values():
            if (forward, owner) in held or owner.is_late:
                note(forward, owner, owner.first_seen, owner.sightings[0][0].is_read)
    for forward, (event, owner, members, verb) in facts:
        old = held.get((forward, owner), {})
        named = dict.fromkeys(members)
        new = named if verb == "are" else old | named if verb == "add" else {m: None for m in old if m not in named}
        held[forward, owner] = new
        for member in (each for each in old | new if (each in old) != (each in new)):
            theirs = held.setdefault((not forward, member), {})
            theirs.update({owner: None}) if member in new else theirs.pop(owner, None)
            note(not forward, member, event, event.route in catalog.timeline.reads)
        if list(new) != list(old):
            note(forward, owner, event, event.route in catalog.timeline.reads)
    for entity in noted:
        entity.sightings.sort(key=lambda sighting: sighting[1].event.index)
