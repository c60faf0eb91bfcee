"""What a caller waited for, and how to tell whether an answer has got there."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from itertools import groupby

from pytest_envfidelity.compare.polling import states
from pytest_envfidelity.compare.polling.states import LENGTH, MADE_UP, Mark, Place, State, name_of, state_of
from pytest_envfidelity.compare.polling.writes import Write
from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.core.messages import Answer, Call

_ASK_LATER = frozenset({202, 425, 429})
"""Statuses that mean nothing else."""
_NOT_THERE_YET = frozenset({204, 404, 409, 423})
_MAY_PRECEDE = _ASK_LATER | _NOT_THERE_YET | {304, 400, 503}
"""What the application may have answered before an outcome of another status."""


@dataclass(frozen=True)
class Goal:
    outcome: Answer
    earlier: Sequence[Answer]
    """The recorded answers on the way there."""
    watched: Collection[Place]
    """Where the state shows. With none, the status alone tells."""
    statuses: frozenset[int]
    """Other than the outcome's, those that mean: not yet."""
    sent: Collection[Mark] = ()

    def state(self, answer: Answer) -> tuple[int, State]:
        shown = state_of(answer.body, self.sent) if self.watched else {}
        return answer.status, {place: shown[place] for place in self.watched if place in shown}

    @cached_property
    def _has_no_state(self) -> bool:
        """As when the result takes the place of the job."""
        return not (states.own_states(self.outcome.body) or is_under_way(self.outcome))

    @cached_property
    def _wanted(self) -> tuple[int, State]:
        return self.state(self.outcome)

    @cached_property
    def _passed(self) -> list[tuple[int, State]]:
        return [state for state, _ in groupby(map(self.state, self.earlier))]

    @cached_property
    def moving(self) -> dict[Place, bool]:
        """The places whose values changed on the way, and whether every earlier answer had them."""
        outcome, *earlier = map(_values, (self.outcome, *self.earlier))
        places = {place for each in earlier for place in {*each, *outcome} if each.get(place) != outcome.get(place)}
        return {place: all(place in each for each in earlier) for place in places}

    def admits(self, status: int) -> bool:
        return status == self.outcome.status or status in self.statuses

    def is_pending(self, answer: Answer) -> bool:
        """False for the outcome, and also for an answer that waiting will not mend: a 500, or a job that failed."""
        if not self.admits(answer.status):
            return False
        if self._has_no_state and is_under_way(answer):
            return True
        (status, state), (wanted_status, wanted), passed = self.state(answer), self._wanted, self._passed
        if (status, state) == (wanted_status, wanted):
            return False
        if (status, state) in passed:
            return True
        known = [wanted, *(each for _, each in passed)]
        new = [(at, mark) for at in state for mark in state[at] if all(mark not in each.get(at, ()) for each in known)]
        if any(states.is_over(*each) for each in new):
            return False
        # A member that the stand-in lacks is a difference, and no state.
        return status != wanted_status or any(marks != wanted.get(place) for place, marks in state.items())


def goal_of_series(read: Call, answers: Sequence[Answer], write: Write | None) -> Goal | None:
    """For identical reads whose answers changed by themselves. None for a counter, a clock or a queue."""
    first, last = answers[0], answers[-1]
    statuses = frozenset(each.status for each in answers) - {last.status}
    may_vanish = write is not None and (write.is_accepted or write.call.method == "DELETE")
    may_precede = _MAY_PRECEDE | ({200} if may_vanish or last.status in (201, 302, 303) else set())
    if not statuses <= may_precede or last.status in _ASK_LATER or last.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return None
    if write is None:  # a read can start work too, but only a 202 shows that
        return Goal(last, answers[:-1], (), statuses | _ASK_LATER) if first.status == HTTPStatus.ACCEPTED else None
    alike = [each for each in answers if each.status == last.status]
    before, after = state_of(alike[0].body, write.sent), state_of(last.body, write.sent)
    changed = states.changes(before, after)
    watched = _state_members(changed, before, after)
    if not watched and changed and _is_about(write, read, last):
        watched = _other_signs(changed, before, after, write, read, alike)
    if not watched and first.status != last.status:
        watched = _state_members(after, after, after)
    if not watched and first.status == last.status:
        return None
    return Goal(last, answers[:-1], watched, statuses | _ASK_LATER, write.sent)


def goal_of_one(read: Call, answer: Answer, write: Write) -> Goal | None:
    """For a read that found the outcome at once, of a write that was not finished when it was answered."""
    if answer.status >= HTTPStatus.BAD_REQUEST and not (write.is_accepted and write.call.method == "DELETE"):
        return None
    if not write.is_accepted:
        moved = write.moved_in(answer) if write.left and write.is_named_by(read) else ()
        return Goal(answer, (), moved, _ASK_LATER, write.sent) if moved else None
    if not (_is_about(write, read, answer) or (write.names_nothing and _reports_an_end(answer))):
        return None
    shown, moved = state_of(answer.body, write.sent), write.moved_in(answer)
    told = [place for place, marks in shown.items() if states.tells_state(place, marks)]
    later = _ASK_LATER | {200}
    if answer.status >= HTTPStatus.MULTIPLE_CHOICES:
        return Goal(answer, (), (), later, write.sent)
    watched = moved or states.outermost([place for place in told if _is_over(place, shown[place])] or told)
    if watched and write.is_named_by(read):  # a job that has a state is there from the start
        return Goal(answer, (), watched, later if write.left else later | _NOT_THERE_YET, write.sent)
    echoes = [place for place, marks in shown.items() if name_of(place) != LENGTH and not write.sent.isdisjoint(marks)]
    lengths = states.outermost([place for place in shown if name_of(place) == LENGTH])
    return Goal(answer, (), [*watched, *echoes, *lengths], later | _NOT_THERE_YET, write.sent)


def is_under_way(answer: Answer) -> bool:
    """Whether the answer says so itself."""
    state = state_of(answer.body)
    told = states.outermost([place for place in state if not place or states.tells_state(place, state[place])])
    return answer.status in _ASK_LATER or any(states.is_under_way(at, mark) for at in told for mark in state[at])


def _values(answer: Answer) -> dict[Place, list[object]]:
    values: dict[Place, list[object]] = {}
    for place, value in states.leaves(answer.body):
        values.setdefault(place, []).append(value)
    return values


def _is_about(write: Write, read: Call, answer: Answer) -> bool:
    return write.is_beside(read) or write.is_named_by(read) or write.is_echoed_in(answer)


def _reports_an_end(answer: Answer) -> bool:
    """Many an answer starts with `"status": "ok"`."""
    return any(states.is_over(at, mark) and mark not in ("ok", "OK") for at, mark, _ in states.own_states(answer.body))


def _is_over(place: Place, marks: Collection[Mark]) -> bool:
    return any(states.is_over(place, mark) for mark in marks)


def _state_members(places: Collection[Place], before: State, after: State) -> list[Place]:
    """Those that are named as a state is, or whose first value was a word such as `running`."""
    return states.outermost(
        [
            place
            for place in places
            if states.tells_state(place, [*before.get(place, ()), *after.get(place, ())])
            or (before is not after and any(states.is_under_way(place, mark) for mark in before.get(place, ())))
        ]
    )


def _other_signs(
    changed: Collection[Place], before: State, after: State, write: Write, read: Call, answers: Sequence[Answer]
) -> list[Place]:
    """Where nothing is called a state: a list that grew, a result that appeared, a new name that came through."""
    stood_still = len(answers) > 2 and state_of(answers[1].body, write.sent) == before
    is_awaited = write.is_accepted or stood_still
    is_its_own = write.call.method != "POST" or write.is_named_by(read)
    signs, numbers = [], []
    for place in states.outermost(changed):
        old, new = (next(iter(state.get(place, ())), None) for state in (before, after))
        if name_of(place) == LENGTH:
            is_drained = isinstance(old, int) and isinstance(new, int) and new < old and write.call.method == "POST"
            signs += [place] * (is_awaited or not is_drained)
        elif type(old) in (int, float) and type(new) in (int, float):
            has_run_through = states.tells_progress(place) and (is_awaited or new in (0, 1, 100))
            numbers += [place] * (stood_still or has_run_through or (write.call.method != "POST" and new in write.sent))
        elif old in (None, "") or isinstance(old, bool) or (new != MADE_UP and (is_awaited or is_its_own)):
            signs.append(place)
    return signs or numbers
