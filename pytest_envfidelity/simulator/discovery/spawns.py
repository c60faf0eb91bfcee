"""Entities that a write makes on the side: those nested in what it sends, and children that come with a parent."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import islice, product

from pytest_envfidelity.core.jsonvalue import texts_in
from pytest_envfidelity.simulator.dialect.messages import Route
from pytest_envfidelity.simulator.discovery.acts import Act
from pytest_envfidelity.simulator.discovery.catalog import Catalog, Entity
from pytest_envfidelity.simulator.values import as_list, text


def find_spawns(catalog: Catalog, acts: Mapping[Route, list[Act]]) -> list[Act]:
    """For a child, the act's `link` is the child's field that names its parent."""
    ordered = sorted((act for each in acts.values() for act in each), key=lambda act: act.event.index)
    made = {entity: act for act in ordered if act.effect == "create" for entity in act.entities}
    renamed = {act.successor for act in ordered}
    spawns: dict[Entity, Act] = {}
    for act in (act for act in ordered if act.effect in ("create", "update")):
        for nested in _nested(catalog, act):
            if nested not in made and nested not in renamed:
                spawns.setdefault(nested, Act(act.event, "spawn", nested.kind, [nested]))
    late = (
        each
        for table in catalog.entities.values()
        for each in table.values()
        if each.first_seen.epoch and each not in renamed
    )
    for entity in (each for each in late if each.kind.key and each not in made and each not in spawns):
        for name, link in entity.kind.links.items():
            parent = catalog.entities[link.target].get(text(entity.merged.get(name))) if not link.many else None
            if parent in made and parent and made[parent].event.index <= entity.first_seen.index:
                spawns.setdefault(entity, Act(made[parent].event, "spawn", entity.kind, [entity], link=name))
    return list(spawns.values())


def _nested(catalog: Catalog, act: Act) -> Iterator[Entity]:
    """The linked entities that were unknown before the call, and that show a text which it sent."""
    sent = texts_in(act.event.request.body) - {""}
    for entity in act.entities:
        later = map(entity.sightings.__getitem__, range(entity.sighted_before(act.event), len(entity.sightings)))
        rows = islice((row for bag, row in later if not bag.holder), 2)
        for row, (name, link) in product(rows, entity.kind.links.items()):
            named = (catalog.entities[link.target].get(text(key)) for key in as_list(row.record.get(name)))
            for target in filter(None, named):
                is_new = target.first_seen.index >= act.event.index and target.key not in sent
                if is_new and any(value in sent for value in target.merged.values() if isinstance(value, str)):
                    yield target
