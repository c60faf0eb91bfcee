"""Routes that create an entity, or change the one whose key they are sent."""

from __future__ import annotations

from pytest_envfidelity.simulator.dialect.messages import Event
from pytest_envfidelity.simulator.discovery.catalog import Catalog, Entity
from pytest_envfidelity.simulator.state.address import Address, key_arguments
from pytest_envfidelity.simulator.state.schema import EntityType
from pytest_envfidelity.simulator.values import is_scalar, leaves, name_at, text
from pytest_envfidelity.simulator.words import squash


def saved_over(catalog: Catalog, event: Event, kind: EntityType) -> tuple[Entity, Address] | None:
    """The known entity that a call names, if it takes on a value that the call sent."""
    for place, values in key_arguments(event.request.arguments):
        sent = name_at(place)
        name = kind.key[-1] if squash(sent) in ("id", "".join((*kind.noun, "id"))) else kind.field_named(sent)
        if name and name in (*kind.key, *kind.aliases) and len(values) == 1:
            for entity in catalog.named(kind, name, text(values[0])):
                if _takes_on(entity, event):
                    return entity, Address(kind, ((place, name),))
    return None


def _takes_on(entity: Entity, event: Event) -> bool:
    before, after = entity.around(event, 4)
    for place, value in leaves(event.request.body) if before else ():
        name = entity.kind.field_named(name_at(place)) or ""
        old = next((record[name] for record in reversed(before) if name in record), None)
        if is_scalar(old) and old != value and any(name in record and record[name] == value for record in after):
            return True
    return False
