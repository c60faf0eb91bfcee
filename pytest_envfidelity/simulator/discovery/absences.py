"""The reads that show that an entity is not there: before its first sighting, or after its last."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from pytest_envfidelity.simulator.dialect.messages import Event
from pytest_envfidelity.simulator.dialect.parameters import role_of
from pytest_envfidelity.simulator.discovery.bags import Bag
from pytest_envfidelity.simulator.discovery.catalog import Catalog, Entity
from pytest_envfidelity.simulator.state.schema import EntityType
from pytest_envfidelity.simulator.values import grouped, whole

_SMALLEST_PAGE = 10
_KEEP_ALL = {"sort", "direction", "fields", "expand", "detail", "limit"}


class Absences(NamedTuple):
    before: dict[Entity, Event]
    """A read that lacks the entity, though no write had named it yet."""
    after: dict[Entity, Event]
    """The first read that lacks it for good."""


def find_absences(catalog: Catalog) -> Absences:
    absences = Absences({}, {})
    lacking = [*_not_found(catalog), *(pair for bag in catalog.bags for pair in _not_listed(catalog, bag))]
    lacking += (pair for kind in catalog.kinds for pair in _numbered_later(catalog, kind))
    for entity, event in sorted(lacking, key=lambda pair: pair[1].index):
        if event.epoch < entity.first_seen.epoch:
            absences.before[entity] = event
        elif event.index > entity.sightings[-1][1].event.index:
            absences.after.setdefault(entity, event)
    return absences


def _numbered_later(catalog: Catalog, kind: EntityType) -> Iterator[tuple[Entity, Event]]:
    """Entities first seen after a write, whose numbers are past all that a short, plain list had before any."""
    table = catalog.entities[kind]
    lists = (
        bag
        for bag in catalog.bags_of.get(kind, ())
        if bag.is_read and bag.subject.many and None not in bag.route.template
    )
    early = next(
        (event for bag in lists for event in bag.events[:5] if not (event.epoch or event.request.arguments)), None
    )
    old = [whole(key) for key, entity in table.items() if not entity.is_late]
    if early and len(old) < _SMALLEST_PAGE and None not in old:
        last = max(filter(None, old), default=0)
        yield from ((entity, early) for key, entity in table.items() if (whole(key) or 0) > last)


def _not_found(catalog: Catalog) -> Iterator[tuple[Entity, Event]]:
    for event in catalog.timeline.events:
        is_item = event.route.method == "GET" and event.route.ends_in_value and event.route in catalog.bags_at
        if is_item and event.reply.status in (404, 410):
            *above, last = catalog.steps.of(event.route)
            if last.kind and (entity := catalog.entity_at(event, last, catalog.parents_in(event, above))):
                yield entity, event


def _not_listed(catalog: Catalog, bag: Bag) -> Iterator[tuple[Entity, Event]]:
    """What one answer lacks and the next to the same request has, or, without a filter, the other way round."""
    if not (bag.kind and bag.is_read and bag.subject.many) or catalog.is_borrowed(bag):
        return
    rows = grouped(bag.rows, lambda row: row.event)
    for same in grouped(bag.events, lambda event: event.request.signature).values():
        if len(same) == 1:
            continue
        roles = {role_of(name) for name in same[0].request.parameters}
        if roles & {"offset", "page", "cursor"}:
            continue
        is_plain = roles <= _KEEP_ALL or len(same) == len(bag.events)
        shown = [(event, dict.fromkeys(row.key for row in rows.get(event, ()))) for event in same]
        for one, other in pairwise(shown):
            for (event, keys), (_, others) in ((one, other), (other, one))[: 1 + is_plain]:
                is_whole = "limit" not in roles or keys.keys() <= others.keys()
                if is_whole and len(keys) < max(len(others), _SMALLEST_PAGE):
                    yield from ((catalog.entities[bag.kind][key], event) for key in others if key and key not in keys)
