"""Which values in a write's answer were made up, or spelled from others. The comparer is told."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from pytest_envfidelity.core import pointer
from pytest_envfidelity.core.messages import Generated
from pytest_envfidelity.simulator.state.schema import EntityType
from pytest_envfidelity.simulator.state.turn import Turn
from pytest_envfidelity.simulator.values import Place
from pytest_envfidelity.simulator.writes.templates import Template


def generated_values(kind: EntityType, turn: Turn, in_answer: Callable[[Place], Place]) -> Iterator[Generated]:
    pointers = {name: pointer.join(in_answer(place)) for name, place in turn.field_places.items()}
    for name, at in pointers.items():
        formula = kind.formulas.get(name)
        if name in turn.generated:
            yield Generated(at, "uuid" if turn.generated[name] == "uuid" else "token")
        elif isinstance(formula, Template) and (parts := formula.spelled_from(pointers)):
            yield Generated(at, "composed", parts)
