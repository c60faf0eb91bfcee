"""Rules drawn from one recorded error and the same route's successes. They need little or nothing of the state."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.dialect.messages import Request, Selection
from pytest_envfidelity.simulator.errors.diagnosis import CHOICE, REQUIRED, TAKEN, UNKNOWN
from pytest_envfidelity.simulator.errors.vocabulary import Vocabulary, spoken
from pytest_envfidelity.simulator.errors.wording import Wording
from pytest_envfidelity.simulator.operations.base import Operation
from pytest_envfidelity.simulator.operations.writes import Create, Write
from pytest_envfidelity.simulator.state.schema import Record
from pytest_envfidelity.simulator.state.turn import Fault, Turn
from pytest_envfidelity.simulator.structs import struct
from pytest_envfidelity.simulator.values import ABSENT, Place, dig, leaves, name_at
from pytest_envfidelity.simulator.words import last_word, words
from pytest_envfidelity.simulator.writes.members import payload

Lesson: TypeAlias = Callable[[Operation, Turn], Fault | None]
"""Finds in a call the fault that a recorded call had."""

_WORD = re.compile(r"[\w:.,/-]{1,80}")
_STATES = frozenset({"state", "status", "stage", "phase"})
_FIXED = "read.?only immutable (cannot|can.t|may.not).be.(changed|modified|updated|set) not.allowed.to.(modify|change)"


class Case(NamedTuple):
    """A recorded error that no suspect explains."""

    operation: Operation
    turn: Turn
    wording: Wording
    status: int
    successes: Sequence[Turn]
    vocabulary: Vocabulary


def target_of(operation: Operation, turn: Turn) -> Record | None:
    """The entity that a write changes, if it exists."""
    if not isinstance(operation, Write) or isinstance(operation, Create):
        return None
    try:
        return next(iter(operation.targets(turn)), None)
    except Fault:
        return None


def _members(value: Json, at: Place = ()) -> Iterator[Place]:
    if isinstance(value, list) and value:
        yield from _members(value[0], (*at, 0))
    for name, member in value.items() if isinstance(value, dict) else ():
        yield (*at, name)
        yield from _members(member, (*at, name))


@struct
class Omission:
    """The call lacks a member or parameter that every success had."""

    places: tuple[Place, ...]

    def __call__(self, operation: Operation, turn: Turn) -> Fault | None:
        lacking = next((place for place in self.places if dig(turn.request.arguments, place) is ABSENT), None)
        return Fault("omitted", operation.kind, name_at(lacking), member=lacking) if lacking else None

    @classmethod
    def propose(cls, case: Case) -> Iterator[Lesson]:
        forms = [list(_members(each.request.arguments)) for each in case.successes]
        always = [place for place in (forms[0] if forms else ()) if all(place in form for form in forms)]
        sent = case.turn.request.arguments
        for place in (place for place in always if dig(sent, place) is ABSENT):
            if case.wording.names(name_at(place)) or (not sent and case.wording.says(REQUIRED)):
                is_rigid = len(forms) > 1 and all(len(form) == len(always) for form in forms)
                beside = [each for each in always if is_rigid and len(each) == len(place) and dig(sent, each)]
                yield cls((place, *beside))


@struct
class StrangeWord:
    """A member or parameter takes only words that the application knows, and this one was never met."""

    name: tuple[str, ...]
    wording: Wording
    refused: str
    vocabulary: Vocabulary

    def __call__(self, operation: Operation, turn: Turn) -> Fault | None:
        for place, value in _words(turn.request):
            is_offered = value != self.refused and self.wording.lists(value)
            if _unindexed(place) == self.name and not is_offered and not self.vocabulary.has(value, turn):
                return Fault("strange-word", operation.kind, name_at(place), value, place)
        return None

    @classmethod
    def propose(cls, case: Case) -> Iterator[Lesson]:
        wording = case.wording
        for place, value in _words(case.turn.request):
            lists_others = wording.names(name_at(place)) and wording.says(CHOICE)
            is_blamed = lists_others or (wording.shows(value) and wording.says(f"{CHOICE} {UNKNOWN} recogni"))
            if is_blamed and (case.operation.route.method == "GET" or _is_closed(case, _unindexed(place))):
                yield cls(_unindexed(place), wording, value, case.vocabulary)


def _is_closed(case: Case, name: tuple[str, ...]) -> bool:
    """Whether the valid words are listed in the error or name entities. Else a new word may well be valid."""
    valid = {value for turn in case.successes for place, value in _words(turn.request) if _unindexed(place) == name}
    return any(case.wording.lists(value) or value in case.vocabulary.addresses for value in valid)


@struct
class Nowhere:
    """A path value that names no known type of entity was never met, or was last met in its own delete."""

    position: int
    vocabulary: Vocabulary

    def __call__(self, operation: Operation, turn: Turn) -> Fault | None:
        path = turn.request.segments[: self.position + 1]
        is_last = path == turn.request.segments
        if is_last and turn.request.method in ("PUT", "POST"):
            return None
        latest = next((each for each in reversed(turn.store.last_asked) if path[-1] in spoken(each)), None)
        is_gone = latest is not None and latest.method == "DELETE" and latest.segments == path
        if is_gone or not self.vocabulary.has(path[-1], turn):
            return Fault("nowhere", None, str(self.position), path[-1], was_deleted=is_gone)
        return None

    @classmethod
    def propose(cls, case: Case) -> Iterator[Lesson]:
        if case.status == 404:
            yield from (cls(step.position, case.vocabulary) for step in case.operation.steps if step.kind is None)


def _words(request: Request) -> Iterator[tuple[Place, str]]:
    return (
        (place, value)
        for place, value in leaves(request.arguments)
        if isinstance(value, str) and _WORD.fullmatch(value)
    )


def _unindexed(place: Place) -> tuple[str, ...]:
    return tuple(step for step in place if isinstance(step, str))


@struct
class StrangeSelection:
    """A GraphQL document asks for a field that no answer had."""

    vocabulary: Vocabulary

    def __call__(self, operation: Operation, turn: Turn) -> Fault | None:
        asked = _selected(turn.request.selection)
        strange = next((name for name in asked if name[0] != "_" and not self.vocabulary.has(name, turn)), None)
        return Fault("strange-selection", operation.kind, strange) if strange else None

    @classmethod
    def propose(cls, case: Case) -> Iterator[Lesson]:
        lesson = cls(case.vocabulary)
        if (fault := lesson(case.operation, case.turn)) and case.wording.shows(fault.name):
            yield lesson


def _selected(selection: Selection) -> Iterator[str]:
    """The innermost names only: an object that is always empty shows no member."""
    for name, below in selection:
        yield from _selected(below) if below else [name]


@struct
class ReadOnly:
    name: str

    def __call__(self, operation: Operation, turn: Turn) -> Fault | None:
        sent = payload(turn.request)
        place = next((place for place in _members(sent) if place[-1] == self.name), None)
        return Fault("read-only", operation.kind, self.name, dig(sent, place), place) if place else None

    @classmethod
    def propose(cls, case: Case) -> Iterator[Lesson]:
        if case.wording.says(_FIXED):
            names = map(name_at, _members(payload(case.turn.request)))
            yield from map(cls, filter(case.wording.names, names))


@struct
class WrongState:
    """The entity is in a state in which no success found one."""

    name: str
    value: Json

    def __call__(self, operation: Operation, turn: Turn) -> Fault | None:
        target = target_of(operation, turn)
        if target is None or target.get(self.name) != self.value:
            return None
        return Fault("state", operation.kind, self.name, self.value, other=target, other_kind=operation.kind)

    @classmethod
    def propose(cls, case: Case) -> Iterator[Lesson]:
        said = case.wording.gist.lower()
        for name, value in (target_of(case.operation, case.turn) or {}).items():
            if value is True:
                if len(word := last_word(name)) > 3 and word[:6] in said:
                    yield cls(name, value)
            elif isinstance(value, str) and len(value) > 3 and _STATES.intersection(words(name)):
                is_told = value.lower()[:6] in said or case.wording.says(r"\bonly\b \bstat(e|us)\b.(is|must) in.*state")
                yield from [cls(name, value)] if is_told else ()


def exists(operation: Operation, turn: Turn) -> Fault | None:
    """The route only makes entities, though its path names them."""
    target = target_of(operation, turn)
    if target is None:
        return None
    return Fault("exists", operation.kind, "", turn.request.segments[-1], other=target, other_kind=operation.kind)


def _propose_exists(case: Case) -> Iterator[Lesson]:
    route = case.operation.route
    if route.method in ("PUT", "POST") and route.ends_in_value and case.wording.says(TAKEN):
        yield exists


_PROPOSERS = (
    Nowhere.propose,
    StrangeSelection.propose,
    Omission.propose,
    ReadOnly.propose,
    _propose_exists,
    WrongState.propose,
    StrangeWord.propose,
)


def reaches(lesson: Lesson, origin: Operation, other: Operation) -> bool:
    """Whether a lesson may hold on another route, if that route's successes agree."""
    if isinstance(lesson, Nowhere):
        prefix = origin.route.template[: lesson.position + 1]
        may_be_idempotent = other.route.method == "DELETE" and other.route.template == prefix and other is not origin
        return other.route.template[: lesson.position + 1] == prefix and not may_be_idempotent
    if isinstance(lesson, StrangeSelection):
        return not other.writes
    return other is origin or (isinstance(lesson, ReadOnly) and other.writes and other.kind is origin.kind)


def draw_lesson(case: Case) -> tuple[Lesson, Fault] | None:
    """The first rule that refuses the failed call and none of the successes."""
    for lesson in (lesson for propose in _PROPOSERS for lesson in propose(case)):
        fault = lesson(case.operation, case.turn)
        if fault and not any(lesson(case.operation, each) for each in case.successes):
            return lesson, fault
    return None
