"""Reads that leave a mark, as opening a message marks it read."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from pytest_envfidelity.simulator.dialect.layout import Flat
from pytest_envfidelity.simulator.dialect.messages import Route
from pytest_envfidelity.simulator.discovery.acts import Act
from pytest_envfidelity.simulator.discovery.bags import Bag, Row
from pytest_envfidelity.simulator.discovery.catalog import Catalog, Entity
from pytest_envfidelity.simulator.state.schema import Record
from pytest_envfidelity.simulator.values import grouped


def find_marks(catalog: Catalog) -> dict[Route, Record]:
    """For each such route, the flags that it sets. Only a change that no write can explain counts."""
    flips = grouped(
        (flip for table in catalog.entities.values() for each in table.values() for flip in _flips(each)),
        lambda flip: flip[0],
    )
    marks: dict[Route, Record] = {}
    for (route, name), same in flips.items():
        if len(same) > 1 and len({value for _, value in same}) == 1:
            marks.setdefault(route, {})[name] = same[0][1]
    return marks


def _flips(entity: Entity) -> Iterator[tuple[tuple[Route, str], bool]]:
    opened: Route | None = None
    listed: list[tuple[Row, Route | None]] = []
    for bag, row in entity.sightings:
        if not bag.holder and bag.is_read and bag.subject.many:
            listed.append((row, opened))
            opened = None
        elif not bag.holder and bag.is_read:
            opened = bag.route
    for (earlier, _), (later, route) in pairwise(listed):
        if route and earlier.event.epoch == later.event.epoch:
            flags = ((name, value) for name, value in later.record.items() if isinstance(value, bool))
            yield from (((route, name), value) for name, value in flags if earlier.record.get(name) is (not value))


def count_as_writes(catalog: Catalog, marks: dict[Route, Record]) -> dict[Route, list[Act]]:
    """Lets each marking read end an epoch, after which its entity is known to have the marks."""
    timeline = catalog.timeline
    acts: dict[Route, list[Act]] = {}
    for route, fields in marks.items():
        for bag in catalog.bags_at[route]:
            effect = Bag(route, (), bag.subject, False, [], [])
            for row in bag.rows:
                if bag.kind and row.key is not None:
                    entity = catalog.entities[bag.kind][row.key]
                    entity.sightings.append((effect, Row(row.event, Flat(), record=fields, key=row.key)))
                    entity.sightings.sort(key=lambda sighting: sighting[1].event.index)
                    acts.setdefault(route, []).append(Act(row.event, "mark", bag.kind, [entity]))
    timeline.set_epochs({*timeline.writes, *(act.event for each in acts.values() for act in each)})
    return acts
