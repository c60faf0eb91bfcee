"""Which values in a write's answer were made up, or spelled from others. The comparer is told."""

from __future__ import annotations

from functools import lru_cache
from typing import Literal, get_args

from pytest_envfidelity.core import pointer
from pytest_envfidelity.core.messages import Generated
from pytest_envfidelity.simulator.state.schema import EntityType
from pytest_envfidelity.simulator.state.turn import Turn
from pytest_envfidelity.simulator.values import Place
from pytest_envfidelity.simulator.writes.templates import Template

_Kind = Literal["uuid", "token", "integer", "trimmed-clock"]
_KINDS: dict[str, _Kind] = {kind: kind for kind in get_args(_Kind)}


pointer_to = lru_cache(maxsize=4096)(pointer.join)
"""The places are those of shapes, so they are few."""


def generated_values(kind: EntityType, turn: Turn, root: Place) -> tuple[Generated, ...]:
    """`root` is where the reply lies in the whole answer."""
    found, places = [], turn.field_places
    for name, place in places.items():
        if name in turn.generated:
            found.append(Generated(pointer_to(root + place), _KINDS[turn.generated[name]]))
        elif name in kind.formulas and isinstance(formula := kind.formulas[name], Template):
            parts = list(formula.spelled_from)
            if parts and all(source in places for source in parts[1::2]):
                parts[1::2] = [pointer_to(root + places[source]) for source in parts[1::2]]
                found.append(Generated(pointer_to(root + place), "composed", tuple(parts)))
    return tuple(found)
