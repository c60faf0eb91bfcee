"""Finding the polls of a recording."""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from http import HTTPStatus
from itertools import chain

from pytest_envfidelity.compare.polling.goal import Goal, goal_of_one, goal_of_series, is_under_way
from pytest_envfidelity.compare.polling.reads import is_read, question
from pytest_envfidelity.compare.polling.states import tells_state
from pytest_envfidelity.compare.polling.writes import Write
from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.credentials.callers import callers_of
from pytest_envfidelity.credentials.logins import mark_logins
from pytest_envfidelity.credentials.uses import turns_of
from pytest_envfidelity.recording.model import Exchange, Recording

_REMEMBERED = 32
"""How many writes back a read may reach. It keeps the work linear."""


@dataclass(frozen=True, eq=False)
class Wait:
    """One caller's identical reads, by their ordinals, and what they waited for."""

    goal: Goal
    write: int | None
    polls: tuple[int, ...]
    """The reads that found it pending."""
    outcome: int
    afterwards: tuple[int, ...] = ()


@dataclass(eq=False)
class _Series:
    """Identical reads with no write between them."""

    call: Call
    writes: Sequence[Write]
    """Those before it, the latest first."""
    reads: list[tuple[int, Answer]] = field(default_factory=list)


def waits_in(exchanges: Sequence[Exchange]) -> list[Wait]:
    """`exchanges` are the calls to the application, in their order."""
    waits: list[Wait] = []
    finished: set[int] = set()
    callers = _Callers(exchanges)
    for series in _series_in(exchanges):
        if _varies([answer for _, answer in series.reads]) or _wait_of(series, series.reads, finished):
            found = [wait for reads in callers.apart(series.reads) if (wait := _wait_of(series, reads, finished))]
            waits += found
            for wait in found:
                if wait.write is not None and _shows_the_end(wait.goal):
                    finished.add(wait.write)
    return waits


def wait_ending(exchanges: Sequence[Exchange]) -> list[Wait]:
    """For a recording that is still growing: the wait, if any, whose outcome is its last call."""
    last = exchanges[-1]
    if not (last.call and is_read(last.call)):
        return []
    return [replace(wait, polls=()) for wait in waits_in(exchanges) if wait.outcome == last.ordinal]


def settled(recording: Recording) -> Recording:
    """The recording without the reads that found something pending."""
    own = recording.own
    callers = _Callers(own)
    varying = (series for series in _series_in(own) if _varies([answer for _, answer in series.reads]))
    waits = [wait for each in varying for reads in callers.apart(each.reads) if (wait := _wait_of(each, reads, set()))]
    kept = without_polls(recording.exchanges, waits)
    return recording if len(kept) == len(recording.exchanges) else replace(recording, exchanges=kept)


def without_polls(exchanges: Sequence[Exchange], waits: Iterable[Wait]) -> tuple[Exchange, ...]:
    polls = {ordinal for wait in waits for ordinal in wait.polls}
    return tuple(exchange for exchange in exchanges if exchange.ordinal not in polls)


def repeats_in(exchanges: Sequence[Exchange]) -> list[list[int]]:
    """The ordinals of each caller's identical reads with no write between, be they polls or not."""
    callers = _Callers(exchanges)
    groups = (
        reads for series in _series_in(exchanges) if len(series.reads) > 1 for reads in callers.apart(series.reads)
    )
    return [[ordinal for ordinal, _ in reads] for reads in groups if len(reads) > 1]


def _series_in(exchanges: Iterable[Exchange]) -> list[_Series]:
    found: list[_Series] = []
    current: dict[Hashable, _Series] = {}
    writes: deque[Write] = deque(maxlen=_REMEMBERED)
    before: tuple[Write, ...] = ()
    for exchange in exchanges:
        call, answer = exchange.call, exchange.answer
        if call and not is_read(call):
            write = Write(exchange.ordinal, call, answer or Answer(HTTPStatus.OK))
            current = {key: series for key, series in current.items() if _outlasts(series, write)}
            writes.appendleft(write)
            before = ()
        elif call and answer and answer.body.kind != "unknown":
            if (key := (exchange.origin, question(call))) not in current:
                before = before or tuple(writes)
                current[key] = _Series(call, before)
                found.append(current[key])
            current[key].reads.append((exchange.ordinal, answer))
    return found


def _outlasts(series: _Series, write: Write) -> bool:
    """A job that was accepted runs on while its caller writes to other things."""
    origin = next((each for each in series.writes if each.is_accepted and each.is_named_by(series.call)), None)
    return origin is not None and not write.touches(series.call, origin) and is_under_way(series.reads[-1][1])


def _wait_of(series: _Series, reads: Sequence[tuple[int, Answer]], finished: set[int]) -> Wait | None:
    ordinals, answers = [ordinal for ordinal, _ in reads], [answer for _, answer in reads]
    while len(answers) > 1 and answers[-1].status == HTTPStatus.NOT_MODIFIED:
        answers.pop()
    if _varies(answers):
        write = _cause(series)
        if goal := goal_of_series(series.call, answers, write):
            at, wanted = len(answers) - 1, goal.state(goal.outcome)
            while goal.state(answers[at - 1]) == wanted:
                at -= 1
            return Wait(
                goal, write.ordinal if write else None, tuple(ordinals[:at]), ordinals[at], (*ordinals[at + 1 :],)
            )
    for write in _unfinished(series, finished):
        if goal := goal_of_one(series.call, answers[0], write):
            return Wait(goal, write.ordinal, (), ordinals[0], tuple(ordinals[1:]))
    return None


def _varies(answers: Sequence[Answer]) -> bool:
    return any(each.status != answers[0].status or each.body != answers[0].body for each in answers[1:])


def _cause(series: _Series) -> Write | None:
    """The write that the read names, or else one beside it, or else the latest."""
    writes = [write for write in series.writes if write.answer.status < HTTPStatus.BAD_REQUEST]
    named = (write for write in writes if write.is_named_by(series.call))
    beside = (write for write in writes if write.is_beside(series.call))
    return next(chain(named, beside, writes), None)


def _unfinished(series: _Series, finished: set[int]) -> list[Write]:
    """The writes that may still be under way, unless a later one has touched what is read.

    One that the read does not name counts only if it is the latest that was accepted.
    """
    read, writes = series.call, series.writes
    open_ = [write for write in writes if write.is_accepted or (write.answer.status < 300 and write.left)]
    named = [write for write in open_ if write.is_named_by(read)]
    return [
        write
        for write in named or [write for write in open_ if write.is_accepted][:1]
        if write.ordinal not in finished
        if not any(later.touches(read, write) for later in writes[: writes.index(write)])
    ]


def _shows_the_end(goal: Goal) -> bool:
    """After it, the write is finished, and a stale read is a fault."""
    is_told = any(tells_state(place, (True,)) for place in goal.watched)
    has_turned = any(each.status != goal.outcome.status for each in goal.earlier)
    return (is_told or has_turned) and not is_under_way(goal.outcome)


class _Callers:
    """Worked out only for a recording that may hold polls."""

    def __init__(self, exchanges: Sequence[Exchange]) -> None:
        self._exchanges = exchanges
        self._labels: dict[int, str | None] = {}

    def apart(self, reads: Sequence[tuple[int, Answer]]) -> Iterable[Sequence[tuple[int, Answer]]]:
        if len(reads) > 1 and not self._labels:
            turns = turns_of(self._exchanges)
            mark_logins(turns)
            self._labels = {turn.ordinal: each.label for turn, each in zip(turns, callers_of(turns), strict=True)}
        groups: dict[str | None, list[tuple[int, Answer]]] = {}
        for read in reads:
            groups.setdefault(self._labels.get(read[0]), []).append(read)
        return groups.values()
