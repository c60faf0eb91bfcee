"""Making a probe's polls: as many as the environment needs."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from http import HTTPStatus
from typing import NamedTuple, TypeAlias

from pytest_envfidelity.compare.polling.patience import Patience, not_before
from pytest_envfidelity.compare.polling.waits import Wait
from pytest_envfidelity.core.messages import Answer, Span

_NEVER = "The environment never reached this outcome: it was still pending "


class Heard(NamedTuple):
    answer: Answer
    span: Span


Ask: TypeAlias = Callable[[bool], Heard | None]
"""Makes the step's call. The argument says whether it has made it before."""


@dataclass
class _Progress:
    latest: Heard | None = None
    is_over: bool = False
    not_before: float = 0.0


class Poller:
    """With `is_recorded`, no time passes for the environment, so nothing is gained by a pause."""

    def __init__(self, timeout: float, *, is_recorded: bool) -> None:
        self._timeout, self._is_recorded = timeout, is_recorded
        self._waits: dict[int, Wait] = {}
        self._progress: dict[Wait, _Progress] = {}
        self._refused: set[int] = set()
        self._ends: dict[int | None, datetime] = {}
        self._timed_out: set[int] = set()
        """The writes that have had their time."""
        self.notes: dict[int, str] = {}
        """For each outcome that was not reached, what to tell the user."""

    def expect(self, waits: Iterable[Wait]) -> None:
        for wait in waits:
            self._waits |= dict.fromkeys((*wait.polls, wait.outcome, *wait.afterwards), wait)
            self._progress[wait] = _Progress()

    def folding(self, ordinal: int) -> Wait | None:
        """The wait into whose outcome this step folds."""
        wait = self._waits.get(ordinal)
        return wait if wait and ordinal in wait.polls else None

    def lasted(self, ordinal: int, span: Span | None) -> Span | None:
        """An outcome may have come about at any time since its write, so its step counts as lasting that long."""
        wait = self._waits.get(ordinal)
        since = self._ends.get(wait.write) if wait and ordinal == wait.outcome else None
        return (min(since, span[0]), span[1]) if since and span else span

    def hear(self, ordinal: int, live: Answer | None, ask: Ask) -> Heard | None:
        """The answer to judge the step by. Only the outcome of a wait is ever asked for twice.

        `live` is the recorded answer, or a running baseline's.
        """
        wait = self._waits.get(ordinal)
        if wait is None:
            heard = ask(False)
            if heard is None or heard.answer.status >= HTTPStatus.BAD_REQUEST:
                self._refused.add(ordinal)
            elif self._waits:
                self._ends[ordinal] = (heard.answer.facts.answered or heard.span)[1]
            return heard
        progress = self._progress[wait]
        if ordinal in wait.afterwards:
            return ask(False) or (progress.latest if self._is_recorded else None)
        if self._is_recorded:  # it keeps its place by the calls that it gets, and may hold fewer polls
            heard = ask(False)
            heard = progress.latest if progress.is_over or heard is None else self._note(wait, heard)
        elif progress.is_over or (progress.latest and time.monotonic() < progress.not_before):
            heard = progress.latest  # an outcome may be given out only once
        else:
            heard = self._note(wait, ask(False))
        return self._await(wait, heard, live, ask) if ordinal == wait.outcome else heard

    def _await(self, wait: Wait, heard: Heard | None, live: Answer | None, ask: Ask) -> Heard | None:
        goal, patience = wait.goal, None
        stopped_at = goal.state(live) if live and goal.is_pending(live) else None  # a baseline that got no further
        while heard and goal.is_pending(heard.answer) and goal.state(heard.answer) != stopped_at:
            if wait.write in self._refused:
                break
            if self._is_recorded or heard.answer.facts.source:
                if not (self._is_recorded and (later := ask(True))):
                    self.notes[wait.outcome] = _NEVER + "in its last answer."
                    break
                heard = self._note(wait, later)
                continue
            patience = patience or Patience(0 if wait.write in self._timed_out else self._timeout)
            if not patience.pause(self._progress[wait].not_before):
                self.notes[wait.outcome] = f"{_NEVER}after {self._timeout:g} s. Raise --env-timeout if it is just slow."
                self._timed_out.update(() if wait.write is None else (wait.write,))
                break
            heard = self._note(wait, ask(True))
        return heard

    def _note(self, wait: Wait, heard: Heard | None) -> Heard | None:
        if heard and wait.goal.admits(heard.answer.status):
            progress = self._progress[wait]
            progress.latest, progress.is_over = heard, not wait.goal.is_pending(heard.answer)
            if not self._is_recorded:
                progress.not_before = not_before(heard.answer)
        return heard
