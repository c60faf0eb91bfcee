"""Answers one operation from a model and a store."""

from __future__ import annotations

from pytest_envfidelity.core.errors import Refused
from pytest_envfidelity.simulator.contained import log_defect
from pytest_envfidelity.simulator.dialect.messages import Reply
from pytest_envfidelity.simulator.model import Model
from pytest_envfidelity.simulator.operations.base import Operation
from pytest_envfidelity.simulator.state.turn import Fault, Turn
from pytest_envfidelity.simulator.values import text

_REMEMBERED = 50
_BARE_STATUS = {"missing": 404, "no-parent": 404, "duplicate": 409, "in-use": 409, "precondition": 412}


def perform(model: Model, operation: Operation, turn: Turn) -> Reply:
    """The operation's reply or error. After an error, or `Refused`, the turn's store is not to be kept."""
    try:
        return _perform(model, operation, turn)
    except Exception:
        log_defect(f"a call of {operation.route}")
    raise Refused("the simulator has no way to answer this call")


def _perform(model: Model, operation: Operation, turn: Turn) -> Reply:
    if operation.borrowed:
        turn.doubt("the capture lacks this route, so it is modelled on a similar one")
    if event := model.unexplained.find(turn.request):
        turn.doubt("the capture shows this very call failing, for no reason that we found")
        return event.reply
    try:
        faults = model.book.upheld(operation, turn)
        if not faults:
            reply = operation.run(turn)
            turn.store.writes += operation.writes
            if operation.route not in model.reads and not reply.failed:
                turn.store.last_asked = (*turn.store.last_asked[-_REMEMBERED:], turn.request)
            return reply
    except Fault as fault:
        fault.was_deleted = (fault.kind, text(fault.value)) in turn.store.last_removed
        faults = [fault.kept()]
    turn.subject_at, turn.identity_at, turn.field_places = (), None, {}
    if error := model.book.voice.reply(faults, turn, operation.route):
        return error
    return Reply(_BARE_STATUS.get(faults[0].cause, 400), failed=True)
