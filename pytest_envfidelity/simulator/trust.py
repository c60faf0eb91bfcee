"""Why an answer that comes from the state may still not be called confirmed. None of this stops it being served."""

from __future__ import annotations

from pytest_envfidelity.simulator.dialect.messages import Reply, Route
from pytest_envfidelity.simulator.operations.base import Operation
from pytest_envfidelity.simulator.state.schema import EntityType
from pytest_envfidelity.simulator.state.turn import Turn
from pytest_envfidelity.simulator.structs import struct


@struct
class Trust:
    missed: frozenset[Route] = frozenset()
    """The routes of which the model gets a recorded answer wrong."""
    mysterious: frozenset[Route] = frozenset()
    """The routes with a recorded error that has no known cause."""
    misread: frozenset[EntityType] = frozenset()
    """The types of which it gets a recorded read wrong."""
    miswritten: frozenset[EntityType] = frozenset()

    def reservation(self, operation: Operation, turn: Turn, reply: Reply) -> str:
        """The weightiest, if there is any."""
        if operation.route in self.missed:
            return "the model misses a recorded answer of this route"
        if operation.route in self.mysterious:
            return "the capture shows this route failing for no reason that we found"
        if not reply.failed and operation.kind in self.misread:
            return "the model misses a recorded read of this type"
        if not reply.failed and operation.kind in self.miswritten and operation.kind in turn.store.written:
            return "the model misses a recorded write to this type"
        return ""
