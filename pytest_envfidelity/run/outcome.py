"""What a result means for the run: passed, failed, tolerated, skipped or an error."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias, TypedDict

from pytest_envfidelity.compare.results import DatabaseResult, Severity, StepResult
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.core.text import printable
from pytest_envfidelity.redaction.redactor import Redactor
from pytest_envfidelity.report.failure import database_lines, failure_lines
from pytest_envfidelity.report.history import History
from pytest_envfidelity.report.known.ledger import Verdict
from pytest_envfidelity.report.known.observed import Observed

Result: TypeAlias = StepResult | DatabaseResult
Status: TypeAlias = Literal["passed", "failed", "xfailed", "skipped", "error"]

_MOST_CHANGES = 20


class Outcome(TypedDict):
    """All that the end of a run needs of one test. Plain JSON, since it travels between xdist workers."""

    probe: int
    position: int
    status: Status
    record: Json
    observed: Observed | None
    """Only in a run with known disagreements."""
    answered_by: str
    baseline: dict[str, str]


class Ruling(NamedTuple):
    """What pytest needs of a judged test."""

    outcome: Outcome
    verdict: Verdict | None
    lines: Sequence[str]
    """Why it failed."""


@dataclass
class Tested:
    """One test, judged."""

    result: Result
    history: History
    redactor: Redactor
    verdict: Verdict | None
    outcome: Outcome

    def ruling(self) -> Ruling:
        return Ruling(self.outcome, self.verdict, () if self.outcome["status"] in ("passed", "skipped") else self.lines)

    @cached_property
    def lines(self) -> list[str]:
        """Why it failed."""
        result, verdict = self.result, self.verdict
        if verdict and verdict.state == "fixed":
            return [
                f"Agrees now, but is listed as a {known_reason(verdict)}",
                "Drop its entry with --env-update-known.",
            ]
        if isinstance(result, StepResult):
            lines = failure_lines(result, self.history)
        else:
            lines = database_lines(result, self.redactor)
        if verdict and verdict.state == "expired":
            lines += [f"Expired: {known_reason(verdict)}", "Fix the difference, or move `expires` in the known file."]
        elif verdict and verdict.state == "changed":
            lines += [
                f"Changed since it was listed as a {known_reason(verdict)}",
                *(f"  {printable(change)}" for change in verdict.changes[:_MOST_CHANGES]),
                "Fix it, or accept the change with --env-update-known.",
            ]
        return lines


def status_of(result: Result, fail_on: Severity, verdict: Verdict | None) -> Status:
    if result.error is not None:
        return "error"
    if isinstance(result, StepResult) and result.step.unobserved:
        return "skipped"
    if verdict:
        return "xfailed" if verdict.state == "known" else "failed"
    return "failed" if result.failing(fail_on) else "passed"


def known_reason(verdict: Verdict) -> str:
    notes = verdict.notes
    parts = [notes.get("reason"), notes.get("link"), f"until {notes['expires']}" if "expires" in notes else None]
    return printable(": ".join(filter(None, ["known disagreement", ", ".join(filter(None, parts))])))
