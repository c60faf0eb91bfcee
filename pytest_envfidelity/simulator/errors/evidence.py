"""What the capture shows about refusals: the errors with their causes, and the faults that were let through."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from pytest_envfidelity.simulator.contained import contained
from pytest_envfidelity.simulator.dialect.messages import Event, Recollection, Request, Route
from pytest_envfidelity.simulator.discovery.history import History
from pytest_envfidelity.simulator.errors import parameters
from pytest_envfidelity.simulator.errors.diagnosis import diagnose, is_about_absence
from pytest_envfidelity.simulator.errors.lessons import Case, Lesson, draw_lesson, reaches
from pytest_envfidelity.simulator.errors.precedents import Precedent
from pytest_envfidelity.simulator.errors.revisions import draw_revision, revisions_in
from pytest_envfidelity.simulator.errors.vocabulary import Vocabulary
from pytest_envfidelity.simulator.errors.wording import Wording
from pytest_envfidelity.simulator.operations.base import Operation
from pytest_envfidelity.simulator.operations.writes import Write
from pytest_envfidelity.simulator.state.schema import EntityType
from pytest_envfidelity.simulator.state.turn import NO_TIME, Concern, Fault, Turn, any_fault
from pytest_envfidelity.simulator.values import spread, text

_ERRORS_PER_ROUTE = 30
_SUCCESSES_PER_ROUTE = 12
_LESSONS_PER_ROUTE = 8
_BY_VALUE = ("range", "length", "choice", *parameters.CAUSES)


def suspects_of(operation: Operation, turn: Turn, matters: Concern = any_fault) -> Iterator[Fault]:
    yield from operation.suspects(turn, matters)
    if (operation.effect in ("list", "item") or turn.request.method == "GET") and turn.request.arguments:
        yield from parameters.in_parameters(operation, turn, matters)


def _is_quickly_found(cause: str, kind: EntityType, name: str) -> bool:
    """Finding a page beyond the end takes a run of the list, which a success is not worth."""
    return cause != "bad-page"


@dataclass
class Evidence:
    precedents: list[Precedent] = field(default_factory=list)
    lessons: dict[Route, list[Lesson]] = field(default_factory=dict)
    unexplained: list[Event] = field(default_factory=list)
    tolerated: dict[object, list[tuple[Fault, Request]]] = field(default_factory=dict)

    def tolerations(self, fault: Fault) -> list[tuple[Fault, Request]]:
        """The successful calls that had such a fault."""
        return self.tolerated.get((fault.cause, fault.kind, fault.name), [])

    def tolerates(self, fault: Fault, request: Request) -> bool:
        """Whether a call to the same collection got away with it."""
        alike = (
            other
            for each, other in self.tolerations(fault)
            if each.shared >= fault.shared and (fault.cause not in _BY_VALUE or each.value == fault.value)
        )
        return any(same_collection(other, request) for other in alike)


class _Inquiry:
    def __init__(
        self, events: Mapping[Route, list[Event]], operations: Mapping[Route, Operation], history: History
    ) -> None:
        self.evidence = Evidence()
        self._events, self._operations, self._history = events, operations, history
        self._vocabulary = Vocabulary([event for same in events.values() for event in same])
        self._revisions: list[tuple[str, str]] | None = None

    def _turn(self, event: Event) -> Turn:
        return Turn(event.request, self._history.at(event.epoch), NO_TIME)

    def _successes(self, route: Route) -> list[Event]:
        return list(spread([each for each in self._events[route] if not each.reply.failed], _SUCCESSES_PER_ROUTE))

    def read_successes(self, route: Route) -> None:
        operation = self._operations[route]
        for event in (each for each in self._successes(route) if operation.writes or each.request.arguments):
            try:
                for fault in suspects_of(operation, self._turn(event), _is_quickly_found):
                    same = self.evidence.tolerated.setdefault((fault.cause, fault.kind, fault.name), [])
                    same.append((fault, event.request))
            except Fault as fault:
                deleted = self._history.deletes.get(fault.kind) if fault.kind and fault.cause == "missing" else None
                if any(each.key == text(fault.value) for act in deleted or () for each in act.entities):
                    self.evidence.precedents.append(Precedent(fault.kept(), event))  # a success with nothing to act on

    def read_errors(self, route: Route) -> None:
        failed = [each for each in self._events[route] if each.reply.failed]
        succeeded = Recollection(each for each in self._events[route] if failed and not each.reply.failed)
        for event in spread(failed, _ERRORS_PER_ROUTE):
            faults = self._causes(event) or self._taught(event)
            for cause in faults:
                cause.was_deleted = text(cause.value) in (self._history.lives[cause.kind] if cause.kind else ())
                self.evidence.precedents.append(Precedent(cause, event, others=len(faults) > 1))
            if not faults and not succeeded.find(event.request):
                self.evidence.unexplained.append(event)

    def _causes(self, event: Event) -> list[Fault]:
        operation, turn = self._operations[event.route], self._turn(event)
        births = operation.writer.births if isinstance(operation, Write) else []
        usual = set.intersection(*births) if births else set()
        try:
            suspects = list(suspects_of(operation, turn))
            faults = diagnose(event, suspects, usual, lambda each: self.evidence.tolerates(each, event.request))
            if not faults and not operation.writes:
                operation.run(turn)
        except Fault as fault:
            return [fault.kept()] if is_about_absence(event, fault) else []
        return faults

    def _taught(self, event: Event) -> list[Fault]:
        successes = list(map(self._turn, self._successes(event.route)))
        operation, status = self._operations[event.route], event.reply.status
        case = Case(operation, self._turn(event), Wording(event), status, successes, self._vocabulary)
        drawn: tuple[Lesson, Fault] | None
        if operation.writes and (drawn := draw_revision(case, self._known_revisions(), self._history.at(0))):
            routes = [route for route, other in self._operations.items() if other.writes]
        elif drawn := draw_lesson(case):
            routes = [route for route, other in self._operations.items() if reaches(drawn[0], operation, other)]
        else:
            return []
        for route in routes:
            known = self.evidence.lessons.setdefault(route, [])
            if len(known) < _LESSONS_PER_ROUTE and drawn[0] not in known and self._bears(drawn[0], route):
                known.append(drawn[0])
        return [drawn[1]]

    def _bears(self, lesson: Lesson, route: Route) -> bool:
        """Whether a route's successes, if it has any, keep to a rule."""
        operation, successes = self._operations[route], self._successes(route) if route in self._events else []
        return not any(lesson(operation, self._turn(each)) for each in successes)

    def _known_revisions(self) -> list[tuple[str, str]]:
        if self._revisions is None:
            writes = [self._operations[route] for route in self._events if self._operations[route].writes]
            found = (revisions_in(each, list(map(self._turn, self._successes(each.route)))) for each in writes)
            self._revisions = list(dict.fromkeys(pair for pairs in found for pair in pairs))
        return self._revisions


def gather_evidence(
    events: Mapping[Route, list[Event]], operations: Mapping[Route, Operation], history: History
) -> Evidence:
    inquiry = _Inquiry(events, operations, history)
    for read in (inquiry.read_successes, inquiry.read_errors):
        for route in events:
            with contained(route):
                read(route)
    return inquiry.evidence


def same_collection(left: Request, right: Request) -> bool:
    """Whether two requests go to one collection, or to its items."""
    length = min(len(left.segments), len(right.segments))
    length -= len(left.segments) == len(right.segments) and left.method != "POST"
    return left.segments[:length] == right.segments[:length]
