"""Which values in a write's answer were made up, or spelled from others. The comparer is told."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Literal, get_args

from pytest_envfidelity.core import pointer
from pytest_envfidelity.core.messages import Generated
from pytest_envfidelity.simulator.state.schema import EntityType
from pytest_envfidelity.simulator.state.turn import Turn
from pytest_envfidelity.simulator.values import Place
from pytest_envfidelity.simulator.writes.templates import Template

_Kind = Literal["uuid", "token", "integer", "trimmed-clock"]
_KINDS: dict[str, _Kind] = {kind: kind for kind in get_args(_Kind)}


def generated_values(kind: EntityType, turn: Turn, in_answer: Callable[[Place], Place]) -> Iterator[Generated]:
    pointers = {name: pointer.join(in_answer(place)) for name, place in turn.field_places.items()}
    for name, at in pointers.items():
        formula = kind.formulas.get(name)
        if name in turn.generated:
            yield Generated(at, _KINDS[turn.generated[name]])
        elif isinstance(formula, Template) and (parts := formula.spelled_from(pointers)):
            yield Generated(at, "composed", parts)
