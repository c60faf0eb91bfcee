"""What every operation offers."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from pytest_envfidelity.simulator.dialect.messages import Reply, Route
from pytest_envfidelity.simulator.state.paths import Step
from pytest_envfidelity.simulator.state.schema import EntityType
from pytest_envfidelity.simulator.state.turn import Fault, Turn


@dataclass(frozen=True, kw_only=True)
class Operation:
    """Both methods raise a `Fault` where an entity that the call names is missing."""

    route: Route
    steps: tuple[Step, ...]
    kind: EntityType | None = None
    borrowed: bool = False
    """Whether the capture lacks the route, so that it is modelled on another."""

    effect: ClassVar[str]
    writes: ClassVar[bool] = False

    def suspects(self, turn: Turn) -> Iterator[Fault]:
        """What the application might object to. Changes nothing."""
        yield from ()

    def run(self, turn: Turn) -> Reply:
        raise NotImplementedError
