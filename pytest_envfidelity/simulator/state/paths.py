"""The entities that a path's values name."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.state.schema import KEY, EntityType, Record
from pytest_envfidelity.simulator.state.store import Store
from pytest_envfidelity.simulator.state.turn import Fault, Turn
from pytest_envfidelity.simulator.structs import struct
from pytest_envfidelity.simulator.values import as_list, text


@struct
class Step:
    """One value in a path. Without a kind it is only a label for what lies below it."""

    position: int
    slot: str
    """The same for every step that names the same kind of thing."""
    kind: EntityType | None = None
    fields: tuple[str, ...] = ()


Ancestors = dict[str, Record]
"""The entities above another in a path, by slot, the nearest last."""


def walk(turn: Turn, steps: Sequence[Step], *, to_parent: bool = False) -> Ancestors:
    """Each step's entity. Raises the fault of the first that is missing."""
    found: Ancestors = {}
    for step in steps:
        value = turn.request.segments[step.position]
        record = look_up(turn.store, step, value, found) if step.kind else {KEY: value}
        if record is None:
            is_parent = to_parent or step is not steps[-1]
            raise Fault("no-parent" if is_parent else "missing", step.kind, step.fields[0], value)
        found.pop(step.slot, None)
        found[step.slot] = record
    return found


def look_up(store: Store, step: Step, value: str, above: Ancestors) -> Record | None:
    kind = step.kind
    assert kind is not None
    wanted = parent_fields(kind, above) if above else {}
    for name in step.fields:
        if kind.scope in wanted and kind.key == (name,):
            found: Iterable[Record] = as_list(store.table(kind).get(kind.key_of(wanted | {name: value}) or ""))
        else:
            found = store.find(kind, name, value)
        for record in found:
            if not wanted or all(text(record.get(field, parent)) == text(parent) for field, parent in wanted.items()):
                return record
    return None


def parent_fields(kind: EntityType, above: Ancestors) -> dict[str, Json]:
    """The fields that an entity has because of where it is."""
    fields = {}
    for slot, parent in above.items():
        if name := kind.parents.get(slot):
            link = kind.links.get(name)
            fields[name] = (
                parent[KEY] if not link else parent.get(link.via) if link.via else link.target.reference(parent)
            )
    return fields
