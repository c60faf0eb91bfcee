"""What to record next so that more is served from the state."""

from __future__ import annotations

from pytest_envfidelity.simulator.model import Model, Verdict
from pytest_envfidelity.simulator.operations.base import Operation
from pytest_envfidelity.simulator.operations.reads import ListRead

_ERRORS = {
    "missing": "a read of an id that does not exist",
    "required": "a create without a required member",
    "duplicate": "a create that repeats a unique name",
    "type": "a write with a member of the wrong type",
}


def advice_for(operation: Operation | None, verdict: Verdict, is_read: bool) -> str | None:
    if verdict.confirmed:
        if isinstance(operation, ListRead) and operation.view and not operation.query.checked:
            return "this list with a filter, a sort and a second page, if it takes any"
        return None
    if verdict == Verdict.untried():
        return "a call that succeeds"
    if is_read:
        return "the whole list of these entities, and this read of two of them, before any write"
    if operation and verdict.ordinal is not None:
        return "two more calls with different values, each followed at once by a read of the entity"
    return "a read of the entity and of its list, both before and straight after this call"


def general_advice(model: Model) -> list[str]:
    writes = any(operation.writes for operation in model.operations.values())
    wanted = _ERRORS if writes else {"missing": _ERRORS["missing"]} if model.kinds else {}
    return [advice for cause, advice in wanted.items() if not model.book.knows(cause)]
