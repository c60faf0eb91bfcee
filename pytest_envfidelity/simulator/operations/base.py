"""What every operation offers."""

from __future__ import annotations

from collections.abc import Iterator
from typing import ClassVar

from pytest_envfidelity.simulator.dialect.messages import Reply, Route
from pytest_envfidelity.simulator.state.paths import Step
from pytest_envfidelity.simulator.state.schema import EntityType
from pytest_envfidelity.simulator.state.turn import Concern, Fault, Turn
from pytest_envfidelity.simulator.structs import keyword_struct


@keyword_struct
class Operation:
    """Both methods raise a `Fault` where an entity that the call names is missing."""

    route: Route
    steps: tuple[Step, ...]
    kind: EntityType | None = None
    borrowed: bool = False
    """Whether the capture lacks the route, so that it is modelled on another."""

    effect: ClassVar[str]
    writes: ClassVar[bool] = False

    def suspects(self, turn: Turn, matters: Concern) -> Iterator[Fault]:
        """What the application might object to, leaving out at will what does not matter. Changes nothing."""
        return iter(())

    def run(self, turn: Turn) -> Reply:
        raise NotImplementedError
