"""Updates that give an entity another key, so that the capture shows it as two."""

from __future__ import annotations

from collections.abc import Iterable

from pytest_envfidelity.simulator.discovery.acts import Act
from pytest_envfidelity.simulator.discovery.catalog import Catalog
from pytest_envfidelity.simulator.values import leaves


def find_renames(catalog: Catalog, acts: Iterable[Act]) -> None:
    """Sets `successor` where an update sends or is told the key of an entity that nothing else brought about."""
    listed = list(acts)
    made = {entity for act in listed if act.effect == "create" for entity in act.entities}
    for act in listed:
        if act.effect != "update" or len(act.entities) != 1 or not act.kind.key:
            continue
        (old,), name = act.entities, act.kind.key[-1]
        if any(row.event.epoch == act.event.epoch + 1 for bag, row in old.sightings[-20:] if not bag.holder):
            continue
        sent = (value for _, value in leaves(act.event.request.arguments) if isinstance(value, str))
        named = (entity for value in sent for entity in catalog.named(act.kind, name, value))
        for new in (*catalog.replied(act.event), *named):
            is_new = new.first_seen.index >= act.event.index and new not in made
            if is_new and new is not old and new.kind is act.kind:
                act.successor = new
                made.add(new)
                break
