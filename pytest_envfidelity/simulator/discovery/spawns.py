"""Entities that a write makes on the side: those nested in what it sends, and children that come with a parent."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import islice

from pytest_envfidelity.simulator.dialect.messages import Route
from pytest_envfidelity.simulator.discovery.acts import Act
from pytest_envfidelity.simulator.discovery.catalog import Catalog, Entity
from pytest_envfidelity.simulator.values import as_list, text, texts_in


def find_spawns(catalog: Catalog, acts: Mapping[Route, list[Act]]) -> list[Act]:
    """For a child, the act's `link` is the child's field that names its parent."""
    ordered = sorted((act for each in acts.values() for act in each), key=lambda act: act.event.index)
    made = {entity: act for act in ordered if act.effect == "create" for entity in act.entities}
    renamed = {act.successor for act in ordered}
    spawns: dict[Entity, Act] = {}
    for act in (act for act in ordered if act.effect in ("create", "update")):
        for nested in (each for entity in act.entities for each in _nested(catalog, act, entity)):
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


def _nested(catalog: Catalog, act: Act, entity: Entity) -> list[Entity]:
    """The linked entities that were unknown before the call, and that show a text which it sent."""
    sent = texts_in(act.event.request.body) - {""}
    later = map(entity.sightings.__getitem__, range(entity.sighted_before(act.event), len(entity.sightings)))
    found = []
    for row in islice((row for bag, row in later if not bag.holder), 2):
        for name, link in entity.kind.links.items():
            for target in (catalog.entities[link.target].get(text(key)) for key in as_list(row.record.get(name))):
                is_new = target and target.first_seen.index >= act.event.index and target.key not in sent
                if (
                    target
                    and is_new
                    and any(value in sent for value in target.merged.values() if isinstance(value, str))
                ):
                    found.append(target)
    return found
