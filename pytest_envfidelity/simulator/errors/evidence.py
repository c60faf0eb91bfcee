"""What the capture shows about refusals: the errors with their causes, and the faults that were let through."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from pytest_envfidelity.simulator.contained import contained
from pytest_envfidelity.simulator.dialect.messages import Event, Request, Route
from pytest_envfidelity.simulator.discovery.history import History
from pytest_envfidelity.simulator.errors.precedents import Precedent, diagnose
from pytest_envfidelity.simulator.operations.base import Operation
from pytest_envfidelity.simulator.operations.writes import Write
from pytest_envfidelity.simulator.state.turn import NO_TIME, Fault, Turn
from pytest_envfidelity.simulator.values import spread, text

_ERRORS_PER_ROUTE = 30
_SUCCESSES_PER_ROUTE = 12


@dataclass
class Evidence:
    precedents: list[Precedent] = field(default_factory=list)
    unexplained: list[Event] = field(default_factory=list)
    _tolerated: dict[object, list[tuple[Fault, Request]]] = field(default_factory=dict)

    def tolerations(self, fault: Fault) -> list[tuple[Fault, Request]]:
        """The successful calls that had such a fault."""
        return self._tolerated.get((fault.cause, fault.kind, fault.name), [])

    def tolerates(self, fault: Fault, request: Request) -> bool:
        """Whether a call to the same collection got away with it."""
        return any(
            same_collection(other, request) and each.shared >= fault.shared for each, other in self.tolerations(fault)
        )

    def read(self, operation: Operation, events: list[Event], history: History) -> None:
        for event in spread(
            [each for each in events if not each.reply.failed], _SUCCESSES_PER_ROUTE if operation.writes else 0
        ):
            try:
                for fault in operation.suspects(Turn(event.request, history.at(event.epoch), NO_TIME)):
                    self._tolerated.setdefault((fault.cause, fault.kind, fault.name), []).append((fault, event.request))
            except Fault as fault:
                deleted = history.deletes.get(fault.kind) if fault.kind and fault.cause == "missing" else None
                if any(each.key == text(fault.value) for act in deleted or () for each in act.entities):
                    self.precedents.append(Precedent(fault, event))  # a success, though there was nothing to act on
        succeeded = {event.request.signature for event in events if not event.reply.failed}
        for event in spread([each for each in events if each.reply.failed], _ERRORS_PER_ROUTE):
            faults = self._causes(operation, event, Turn(event.request, history.at(event.epoch), NO_TIME))
            for cause in faults:
                cause.was_deleted = text(cause.value) in (history.lives[cause.kind] if cause.kind else ())
                self.precedents.append(Precedent(cause, event, others=len(faults) > 1))
            if not faults and event.request.signature not in succeeded:
                self.unexplained.append(event)

    def _causes(self, operation: Operation, event: Event, turn: Turn) -> list[Fault]:
        births = operation.writer.births if isinstance(operation, Write) else []
        usual = set.intersection(*births) if births else set()
        try:
            faults = diagnose(
                event, list(operation.suspects(turn)), usual, lambda each: self.tolerates(each, event.request)
            )
            if not faults and not operation.writes:
                operation.run(turn)
        except Fault as fault:
            return [fault]
        return faults


def gather_evidence(
    events: Mapping[Route, list[Event]], operations: Mapping[Route, Operation], history: History
) -> Evidence:
    evidence = Evidence()
    for route, same in events.items():
        with contained(route):
            evidence.read(operations[route], same, history)
    return evidence


def same_collection(left: Request, right: Request) -> bool:
    """Whether two requests go to one collection, or to its items."""
    length = min(len(left.segments), len(right.segments))
    length -= len(left.segments) == len(right.segments) and left.method != "POST"
    return left.segments[:length] == right.segments[:length]
