"""What the steps before it mean for a step: a write that it reads back, or a failed write that it follows from."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from pytest_envfidelity.compare.results import StepResult
from pytest_envfidelity.core.messages import Call
from pytest_envfidelity.report.blame import DifferingStep, FailedWrite, resources_of, root_of
from pytest_envfidelity.report.inputs import rejects, seems_to_change

_REMEMBERED_WRITES = 30
"""How far back a step looks, which keeps a long probe linear."""


@dataclass(frozen=True, slots=True)
class History:
    follows: int | None = None
    """The ordinal of the failed write that explains every difference of this step."""
    after_write: bool = False
    """Whether this step reads a resource that the probe wrote to before."""


NO_HISTORY = History()
_AFTER_WRITE = History(after_write=True)


def histories(results: Sequence[StepResult]) -> list[History]:
    """One for each result of a whole probe, in run order."""
    written: set[str] = set()
    failed: deque[FailedWrite] = deque(maxlen=_REMEMBERED_WRITES)
    found = []
    for result in results:
        call, live = result.step.exchange.call, result.step.exchange.answer
        if not (call and live and result.compared):
            found.append(NO_HISTORY)
            continue
        writes = seems_to_change(call)
        history = _AFTER_WRITE if not writes and _reads_from(call, written) else NO_HISTORY
        if writes and not rejects(live):
            written.update(resources_of(call)[-2:])
        if result.remaining:
            step = DifferingStep(result, call, live)
            root = root_of(step, failed)
            if root is not None:
                history = History(root, history.after_write)
            if writes and not (rejects(live) and step.env_declined):
                failed.appendleft(FailedWrite(step, result.step.ordinal if root is None else root))
        found.append(history)
    return found


def _reads_from(call: Call, written: set[str]) -> bool:
    return bool(written) and not written.isdisjoint(resources_of(call)[-2:])
