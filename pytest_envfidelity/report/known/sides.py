"""What one side of a step makes anew in each run: its ids and its clock."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from pytest_envfidelity.compare.results import StepResult
from pytest_envfidelity.core.jsonvalue import Json, texts_in
from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.core.messages import Answer, Call, Span
from pytest_envfidelity.core.patterns import UUID
from pytest_envfidelity.report.known.anchors import ID_NAME
from pytest_envfidelity.trees.formats import tree_of

MADE_UP = re.compile(r"(?=.*[0-9]|.+[A-Z].*[a-z]|.*[a-z].*[A-Z])[A-Za-z0-9_-]+|[a-f]{4,}")
"""Under an id's name, a word such as `admin` or `ADMIN` is still a word."""

_SURE_ID_DIGITS = 3
"""A shorter number that is an id somewhere is as likely a count elsewhere, unless the comparer mapped it."""
_SHORT_FORMS = range(4, 9)
"""Slugs and labels end in the start of their entity's UUID."""


class Side(NamedTuple):
    ids: frozenset[str]
    clocks: Sequence[Span]


def no_side() -> Side:
    return Side(frozenset(), [_now()])


class Sides:
    """Those of one probe's steps."""

    def __init__(self, results: Sequence[StepResult]) -> None:
        self._results = results

    def of(self, result: StepResult) -> tuple[Side, Side]:
        """The application's and the environment's."""
        recorded = result.step.exchange.call
        started = [(recorded.started, recorded.started)] if recorded and recorded.started else []
        facts = result.answer.facts if result.answer else None
        if facts and facts.answered:
            clocks = [facts.answered, *filter(None, [facts.clock_span])]
        else:
            clocks = [*started, (facts and facts.clock_span) or _now()]
        live = Side(self._ids[0] | _in_call(recorded), started or [_now()])
        return live, Side(self._ids[1] | _in_call(result.call), clocks)

    @cached_property
    def _ids(self) -> tuple[frozenset[str], frozenset[str]]:
        live: set[str] = set()
        env: set[str] = set()
        for result in self._results:
            live.update(_in_answer(result.step.exchange.answer), (pair[0] for pair in result.id_pairs))
            env.update(_in_answer(result.answer), (pair[1] for pair in result.id_pairs))
        return frozenset(live), frozenset(env | live)  # an environment may repeat an id that was not translated


def _now() -> Span:
    now = datetime.now(UTC)
    return now, now


def _in_call(call: Call | None) -> set[str]:
    """A number that is sent as text names something, and an error message may repeat it."""
    texts = (*call.segments, *texts_in(tree_of(call.body))) if call else ()
    return set(filter(str.isdecimal, texts))


def _in_answer(answer: Answer | None) -> Iterator[str]:
    pending: list[tuple[Json, bool]] = [(tree_of(answer.body), False)] if answer else []
    for value, named in pending:
        if isinstance(value, dict):
            pending += [(member, bool(ID_NAME.search(key))) for key, member in value.items()]
        elif isinstance(value, list):
            pending += [(item, named) for item in value]
        elif named and type(value) in (int, str) and _is_surely_an_id(str(value)):
            yield str(value)
            if UUID.fullmatch(str(value)):
                yield from (value[:length] for length in _SHORT_FORMS)


def _is_surely_an_id(text: str) -> bool:
    return len(text) >= _SURE_ID_DIGITS if text.isdecimal() else bool(MADE_UP.fullmatch(text))
