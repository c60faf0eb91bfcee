"""How a failed assert on our results reads. Steps and users' own tests share it."""

from __future__ import annotations

import re

import pytest

from pytest_envfidelity.compare.results import Difference, StepResult
from pytest_envfidelity.core.text import counted
from pytest_envfidelity.report.failure import difference_lines, failure_lines
from pytest_envfidelity.run.outcome import Ruling

_MOST_STEPS = 5
_NAME = re.compile(r"(?<![\w.])\w+")
_EXPLAINED = re.compile(r"\d differences? == \d")


class Side:
    """One side of a step. The two are equal when the step passes. pytest would take a dataclass apart in vain."""

    def __init__(self, name: str, tested: Ruling) -> None:
        self.name, self.tested = name, tested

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


def annotate(failure: pytest.ExceptionInfo[BaseException]) -> None:
    """Add the differences to a failed `assert step.equal` or the like, for which pytest has no hook."""
    from pytest_envfidelity.run.api import Comparison

    if failure.type is not AssertionError or _EXPLAINED.search(str(failure.value)):
        return
    operands = _operands(failure)
    steps = [value for value in operands if isinstance(value, StepResult)] or [
        step for value in operands if isinstance(value, Comparison) for step in value.steps if not step.step.unobserved
    ]
    unequal = list({id(step): step for step in steps if not step.equal}.values())
    for step in unequal[:_MOST_STEPS]:
        failure.value.add_note("\n".join(failure_lines(step)))
    if len(unequal) > _MOST_STEPS:
        failure.value.add_note(f"and {counted(len(unequal) - _MOST_STEPS, 'more step')}")


def _operands(failure: pytest.ExceptionInfo[BaseException]) -> list[object]:
    """The variables that the statement names, and those in which a rewritten assert keeps what it worked out."""
    entry = failure.traceback[-1]
    names = {*_NAME.findall(str(entry.getsource() and entry.statement))}
    variables = {**entry.frame.f_globals, **entry.frame.f_locals}
    return [value for name, value in variables.items() if name in names or str(name).startswith("@py_assert")]
