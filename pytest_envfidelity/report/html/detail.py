"""What the page shows of a step that differs, beyond the JSON report."""

from __future__ import annotations

from pytest_envfidelity.compare.results import StepResult
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import cut
from pytest_envfidelity.redaction.redactor import Redactor
from pytest_envfidelity.report.html.sides import body_lines, side_by_side
from pytest_envfidelity.report.records import id_pairs

_LONGEST_TARGET = 2000
_MOST_REQUEST_LINES = 60
_MOST_ID_PAIRS = 40


def step_detail(result: StepResult, redactor: Redactor) -> Json:
    """The request as translated, the two answers in aligned rows, and the ids mapped. All redacted, and bounded."""
    recorded = result.step.exchange.call
    sent = result.call or recorded
    pairs = id_pairs(result, redactor)
    return {
        "recorded": cut(redactor.text(recorded.target), _LONGEST_TARGET) if recorded else "",
        "sent": cut(redactor.text(sent.target), _LONGEST_TARGET) if sent else "",
        "body": body_lines(redactor.body(sent.body), _MOST_REQUEST_LINES) if sent else [],
        "ids": pairs[:_MOST_ID_PAIRS],
        "ids_total": len(pairs),
        "rows": side_by_side(result, redactor),
    }
