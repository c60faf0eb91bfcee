"""Where a probe and its twin agreed. A rule that was learned next to such a place must not reach it.

A running job's `took` differs and a finished job's does not, so the rule for `took` excepts the finished job's value.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from pytest_envfidelity.compare.options import Judged
from pytest_envfidelity.compare.rules.allowances import values_at
from pytest_envfidelity.compare.rules.kinds import fingerprint
from pytest_envfidelity.compare.rules.paths import parse_path
from pytest_envfidelity.core.jsonvalue import Json

_BEYOND_CHANCE = 3
"""Equal values are steady if there are this many times more of them than luck would give."""
_LONGEST_SHUFFLE = 20


class _Found(NamedTuple):
    step: Judged
    value: Json
    """The application's."""
    is_in_twin: bool


class Neighbours:
    """All values at one path, in the steps that both sides answered alike."""

    def __init__(self, path: str, steps: Sequence[Judged]) -> None:
        self._found = list(_find(path, steps))

    @property
    def tools(self) -> set[str | None]:
        return {each.step.tool for each in self._found}

    def steady(self, tools: Collection[str], chance: float, *, or_forgiven: bool) -> list[Json]:
        """The scalars that never differed. `chance` is how often noise of this kind comes out equal.

        With `or_forgiven`, also those that the comparer lets through by itself, and can tell from wrong ones.
        """
        found = [each for each in self._of(tools) if not isinstance(each.value, dict | list)]
        noisy = _noisy(found)
        steady = [
            each.value
            for each in found
            if (each.is_in_twin or (or_forgiven and not each.step.differences)) and fingerprint(each.value) not in noisy
        ]
        return steady if len(steady) > _BEYOND_CHANCE * chance * len(found) else []

    def ordered(self, tools: Collection[str]) -> list[Json]:
        """The lists that kept their order, if they are too long for luck or answer another query, such as a sort."""
        found = [each for each in self._of(tools) if isinstance(each.value, list) and len(each.value) > 1]
        shuffled = [each for each in found if any(one.category == "order" for one in each.step.differences)]
        queries, noisy = {_query(each.step) for each in shuffled}, {fingerprint(each.value) for each in shuffled}
        return [
            each.value
            for each in found
            if fingerprint(each.value) not in noisy
            if _query(each.step) not in queries
            or math.factorial(min(len(each.value), _LONGEST_SHUFFLE)) > _BEYOND_CHANCE * len(found)
        ]

    def _of(self, tools: Collection[str]) -> list[_Found]:
        return [each for each in self._found if not tools or each.step.tool in tools]


def _find(path: str, steps: Sequence[Judged]) -> Iterator[_Found]:
    parsed = parse_path(path)
    for step in steps:
        if step.env and (ours := values_at(parsed, step.live)):
            theirs = set(map(fingerprint, values_at(parsed, step.env)))
            yield from (_Found(step, value, fingerprint(value) in theirs) for value in ours)


def _noisy(found: Sequence[_Found]) -> set[str]:
    """The values that differed at this path. One that is also in the twin may stand in another item there."""
    steps = {id(each.step): each.step for each in found}.values()
    pairs = {
        (id(step), fingerprint(difference.values[0]))
        for step in steps
        for difference in step.differences
        if difference.values and difference.category in ("value", "clock-format")
    }
    return {mark for _, mark in pairs & {(id(each.step), fingerprint(each.value)) for each in found}}


def _query(step: Judged) -> str:
    return step.call.query_string if step.call else ""
