"""Links that requests state and no answer shows: `?team_id=2` on a list whose entities say nothing of teams."""

from __future__ import annotations

from pytest_envfidelity.simulator.dialect.layout import HIDDEN
from pytest_envfidelity.simulator.discovery.bags import Row
from pytest_envfidelity.simulator.discovery.catalog import Catalog
from pytest_envfidelity.simulator.state.schema import EntityType, Link
from pytest_envfidelity.simulator.values import grouped, text
from pytest_envfidelity.simulator.words import stem


def link_by_arguments(catalog: Catalog, kind: EntityType) -> None:
    """Gives the type a hidden link, unless one entity is listed for two different values."""
    linked = {kind, *(link.target for link in kind.links.values())}
    stated: dict[EntityType, list[tuple[Row, str]]] = {}
    for bag in (bag for bag in catalog.bags_of.get(kind, ()) if bag.subject.many and bag.is_read):
        for event, rows in grouped(bag.rows, lambda row: row.event).items():
            for name, value in event.request.parameters.items():
                target = catalog.by_noun.get(stem(name[-1]))
                is_known = target and text(value) in catalog.entities[target]
                if target and is_known and target not in linked and not kind.field_named(name[-1]):
                    stated.setdefault(target, []).extend((row, text(value)) for row in rows if row.key is not None)
    for target, pairs in stated.items():
        if pairs and len({(row.key, key) for row, key in pairs}) == len({row.key for row, _ in pairs}):
            field = HIDDEN + "_".join(target.noun)
            kind.links[field] = Link(target)
            for row, key in pairs:
                row.record = row.record | {field: target.reference(catalog.entities[target][key].merged)}
                catalog.entities[kind][row.key or ""].fill(field, row.record[field])
            kind.examples[field] = [row.record[field] for row, _ in pairs[:40]]
