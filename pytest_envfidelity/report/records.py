"""A result as plain, redacted JSON: what travels between workers, and what every report is built from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict

from pytest_envfidelity.compare.differences import short
from pytest_envfidelity.compare.results import SEVERITIES, DatabaseResult, Difference, StepResult
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import cut
from pytest_envfidelity.redaction.redactor import Redactor
from pytest_envfidelity.report.causes import step_causes
from pytest_envfidelity.report.history import NO_HISTORY, History
from pytest_envfidelity.report.inputs import classes_of, seems_to_change
from pytest_envfidelity.report.redacted import (
    redacted_difference,
    redacted_finding,
    redacted_pointer,
    redacted_value,
    redactor_of,
)

MAX_DIFFERENCES = 20
MAX_FINDINGS = 200
TRANSPORT_MEMBERS = ("kind", "probe", "node_id", "detail")
"""The members of a record that are not part of the JSON report."""

_LONGEST_NOTE = 600

Record = dict[str, Json]
"""Its `kind` is `step`, `unobserved`, `error` or `database`."""


def step_record(
    result: StepResult,
    probe: int,
    *,
    detail: bool = False,
    node_id: str | None = None,
    history: History = NO_HISTORY,
) -> Record:
    """`probe` is the probe's index. `detail` also keeps what the HTML page shows of a step that differs."""
    step = result.step
    call, live = step.exchange.call, step.exchange.answer
    record: Record = {"kind": "step", "probe": probe, "node_id": node_id, "ordinal": step.ordinal}
    redactor = redactor_of(result)
    if step.unobserved or not call:
        return record | {
            "kind": "unobserved",
            "reason": redactor.remark(step.unobserved or step.exchange.unusable or ""),
        }
    path = redactor.path(call.path)
    record |= {"method": call.method, "path": path, "name": step.name, "position": result.position}
    if result.error is not None:
        return record | {
            "kind": "error",
            "tool": step.tool,
            "error": cut(redactor.excerpt(result.error), _LONGEST_NOTE),
        }
    differences = result.differences
    record |= {
        "live_status": live.status if live else None,
        "tool": result.tool,
        "env_status": result.answer.status if result.answer else None,
        "equal": not differences,
        "equal_ignoring_order": result.equal_ignoring_order,
        "equal_with_rules": not result.remaining,
        "field_agreement": result.field_agreement,
        "categories": list(dict.fromkeys([difference.category for difference in differences])),
        "differences": difference_records(differences, result),
        "differences_total": len(differences),
        "differences_omitted": max(0, len(differences) - MAX_DIFFERENCES),
        "differences_truncated": len(differences) > MAX_DIFFERENCES,
        "ignored_query": list(map(redactor.text, result.ignored_query)),
        "source": result.answer.facts.source if result.answer else None,
        "write": seems_to_change(call),
        "input_classes": classes_of(live, history.after_write) if live else [],
        "normalised": {name: count for name, count in result.normalised.items() if count},
        "ids_mapped": result.ids_mapped,
        "id_conflicts": result.id_conflicts,
    }
    _add_particulars(record, result, history, redactor)
    if detail and (differences or result.remaining):
        from pytest_envfidelity.report.html.detail import step_detail

        record["detail"] = step_detail(result, redactor)
    return record


def _add_particulars(record: Record, result: StepResult, history: History, redactor: Redactor) -> None:
    """The members that most steps lack."""
    if result.answer and (reason := result.answer.facts.reason):
        record["source_reason"] = redactor.remark(reason)
    if result.remaining is not result.differences and result.remaining != result.differences:
        record["remaining"] = difference_records(result.remaining, result)
    if result.remaining:
        record["remaining_total"] = len(result.remaining)
        record["severity"] = max({difference.severity for difference in result.remaining}, key=SEVERITIES.index)
        record["causes"] = [
            cause | {"pointer": redacted_pointer(cause["pointer"], redactor)} for cause in step_causes(result)
        ]
    if history.follows is not None:
        record["follows"] = history.follows
    if result.rules_used:
        record["rules_used"] = list(result.rules_used)
    if result.accepted_used:
        record["accepted_used"] = list(result.accepted_used)
    if result.clock_gap is not None:
        record["clock_gap"] = result.clock_gap


def difference_records(differences: Sequence[Difference], result: StepResult) -> list[Json]:
    """The first MAX_DIFFERENCES of them."""
    records, redactor = [], redactor_of(result)
    for difference in (redacted_difference(each, result) for each in differences[:MAX_DIFFERENCES]):
        record = {"category": difference.category, "pointer": redacted_pointer(difference.pointer, redactor)}
        for side, text in (("live", difference.live), ("env", difference.env)):
            if text is not None:
                record[side] = text
        record["severity"] = difference.severity
        if difference.header:
            record["header"] = difference.header
        if note := difference.note or _items_note(difference, redactor):
            record["note"] = cut(note, _LONGEST_NOTE)
        records.append(record)
    return records


def _items_note(difference: Difference, redactor: Redactor) -> str:
    """The first place where two lists part, which their sizes do not show."""
    if difference.category == "order":
        ranked = zip(difference.pairs, sorted(theirs for _, theirs in difference.pairs), strict=True)
        return next((f"item {one} is the environment's item {other}" for (one, other), at in ranked if other != at), "")
    if difference.category != "length" or not difference.values:
        return ""
    return "; ".join(
        f"only the {side} has item {alone[0]}: {short(redacted_value(items[alone[0]], difference, redactor))}"
        for side, items, alone in zip(
            ("application", "environment"), difference.values, difference.unpaired, strict=True
        )
        if alone
    )


def id_pairs(result: StepResult, redactor: Redactor) -> list[list[str]]:
    """The ids that the step mapped, as `[application's, environment's]`. A session id is also a credential."""
    return [[cut(redactor.whole(side), 120) for side in pair] for pair in dict.fromkeys(result.id_pairs)]


def database_record(result: DatabaseResult, probe: int, redactor: Redactor) -> Record:
    """The findings are listed worst first, up to MAX_FINDINGS. The counts are complete."""
    worst_first = sorted(result.findings, key=lambda finding: -SEVERITIES.index(finding.severity))
    findings = [
        {name: value for name, value in asdict(redacted_finding(finding, redactor)).items() if value is not None}
        for finding in worst_first[:MAX_FINDINGS]
    ]
    return {
        "kind": "database",
        "probe": probe,
        "equal": not result.findings and result.error is None,
        "findings": findings,
        "findings_total": len(result.findings),
        "severities": {name: sum(finding.severity == name for finding in result.findings) for name in SEVERITIES},
        "tables_compared": list(result.tables_compared),
        "not_compared": [{"table": table, "reason": reason} for table, reason in result.not_compared],
        "rules_used": list(result.rules_used),
        "clock_gap": result.clock_gap,
        "error": result.error and redactor.excerpt(result.error),
    }
