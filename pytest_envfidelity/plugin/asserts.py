"""How a failed `==` on our results reads. Steps and users' own tests share it."""

from __future__ import annotations

from dataclasses import dataclass

from pytest_envfidelity.compare.results import Difference
from pytest_envfidelity.core.text import counted
from pytest_envfidelity.report.failure import difference_lines
from pytest_envfidelity.run.outcome import Tested


@dataclass(frozen=True, eq=False)
class Side:
    """One side of a step. The two are equal when the step passes."""

    name: str
    tested: Tested

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Side) and self.tested.outcome["status"] == "passed"

    def __repr__(self) -> str:
        return self.name


def explain(left: object, right: object) -> list[str] | None:
    if isinstance(left, Side):
        return [f"{left!r} == {right!r}", *left.tested.lines]
    if not (isinstance(left, tuple | list) and isinstance(right, tuple | list)):
        return None
    if not all(isinstance(item, Difference) for item in (*left, *right)):
        return None
    summary = f"{counted(len(left), 'difference')} == {counted(len(right), 'difference')}"
    only_here = [item for ours, theirs in ((left, right), (right, left)) for item in ours if item not in theirs]
    return [summary, *difference_lines(only_here)] if only_here else None
