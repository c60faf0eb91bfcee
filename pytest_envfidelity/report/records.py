"""A result as plain, masked JSON: what travels between workers, and what every report is built from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import lru_cache

from pytest_envfidelity.compare.differences import SHORT_UNITS, short
from pytest_envfidelity.compare.results import SEVERITIES, DatabaseResult, Difference, Finding, StepResult
from pytest_envfidelity.core import pointer
from pytest_envfidelity.core.excerpts import excerpts, value_excerpts
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.secrets import REDACTED, is_secret_name
from pytest_envfidelity.core.text import cut
from pytest_envfidelity.report.causes import step_causes
from pytest_envfidelity.report.history import NO_HISTORY, History
from pytest_envfidelity.report.inputs import classes_of, is_write
from pytest_envfidelity.report.masking import Masker, mask_text

MAX_DIFFERENCES = 20
MAX_FINDINGS = 200
TRANSPORT_MEMBERS = ("kind", "probe", "node_id", "detail")
"""The members of a record that are not part of the JSON report."""

_LONGEST_NOTE = 600
_LONGEST_CELL = 200
_masked_reason = lru_cache(maxsize=256)(mask_text)  # an environment has few, and gives one with each answer

IdPairs = Sequence[tuple[str, str]]
Record = dict[str, Json]
"""Its `kind` is `step`, `unobserved`, `error` or `database`."""


def step_record(
    result: StepResult,
    probe: int,
    *,
    detail: bool = False,
    node_id: str | None = None,
    history: History = NO_HISTORY,
    masker: Masker | None = None,
) -> Record:
    """`probe` is the probe's index. `detail` also keeps what the HTML page shows of a step that differs."""
    step = result.step
    call, live = step.exchange.call, step.exchange.answer
    record: Record = {"kind": "step", "probe": probe, "node_id": node_id, "ordinal": step.ordinal}
    if step.unobserved or not call:
        return record | {
            "kind": "unobserved",
            "reason": _masked_reason(step.unobserved or step.exchange.unusable or ""),
        }
    masker = masker or Masker(result)
    # Searching the bodies for credentials that the path might repeat is worth its time only if more will be shown.
    path = masker.text(call.path) if result.differences else mask_text(call.path)
    record |= {"method": call.method, "path": path, "name": step.name, "position": result.position}
    if result.error is not None:
        return record | {"kind": "error", "tool": step.tool, "error": _note(result.error, masker)}
    differences = result.differences
    record |= {
        "live_status": live.status if live else None,
        "tool": result.tool,
        "env_status": result.answer.status if result.answer else None,
        "equal": not differences,
        "equal_ignoring_order": result.equal_ignoring_order,
        "equal_with_rules": not result.remaining,
        "categories": list(dict.fromkeys([difference.category for difference in differences])),
        "differences": difference_records(differences, masker, result.id_pairs),
        "differences_total": len(differences),
        "differences_omitted": max(0, len(differences) - MAX_DIFFERENCES),
        "differences_truncated": len(differences) > MAX_DIFFERENCES,
        "ignored_query": list(result.ignored_query),
        "source": result.answer.facts.source if result.answer else None,
        "write": is_write(call),
        "input_classes": classes_of(live, history.after_write) if live else [],
        "normalised": {name: count for name, count in result.normalised.items() if count},
        "ids_mapped": result.ids_mapped,
        "id_conflicts": result.id_conflicts,
    }
    _add_particulars(record, result, history, masker)
    if detail and (differences or result.remaining):
        from pytest_envfidelity.report.html.detail import step_detail

        record["detail"] = step_detail(result, masker)
    return record


def _add_particulars(record: Record, result: StepResult, history: History, masker: Masker) -> None:
    """The members that most steps lack."""
    if result.answer and (reason := result.answer.facts.reason):
        record["source_reason"] = _note(reason, masker) if result.differences else _masked_reason(reason)
    if result.remaining is not result.differences and result.remaining != result.differences:
        record["remaining"] = difference_records(result.remaining, masker, result.id_pairs)
    if result.remaining:
        record["remaining_total"] = len(result.remaining)
        record["severity"] = max({difference.severity for difference in result.remaining}, key=SEVERITIES.index)
        record["causes"] = step_causes(result)
    if history.follows is not None:
        record["follows"] = history.follows
    if result.rules_used:
        record["rules_used"] = list(result.rules_used)
    if result.accepted_used:
        record["accepted_used"] = list(result.accepted_used)
    if result.clock_gap is not None:
        record["clock_gap"] = result.clock_gap


def difference_records(differences: Sequence[Difference], masker: Masker, ids: IdPairs = ()) -> list[Json]:
    """The first MAX_DIFFERENCES of them."""
    records = []
    for difference in differences[:MAX_DIFFERENCES]:
        record = {"category": difference.category, "pointer": difference.pointer}
        for side, text in zip(("live", "env"), _sides(difference, masker, ids), strict=True):
            if text is not None:
                record[side] = text
        record["severity"] = difference.severity
        if difference.header:
            record["header"] = difference.header
        if note := difference.note or _items_note(difference, masker):
            record["note"] = _note(note, masker)
        records.append(record)
    return records


def _sides(difference: Difference, masker: Masker, ids: IdPairs) -> Sequence[str | None]:
    texts = difference.live, difference.env
    if difference.pointer.endswith("/value") and any(masker.is_secret(str(side)) for side in difference.values or ()):
        return [text and f'"{REDACTED}"' for text in texts]
    if difference.whole:
        return excerpts(*difference.whole, SHORT_UNITS, mask=masker.text, id_pairs=set(ids))
    return texts if difference.category in ("status", "length") else [text and masker.text(text) for text in texts]


def _items_note(difference: Difference, masker: Masker) -> str:
    """The first place where two lists part, which their sizes do not show."""
    if difference.category == "order":
        ranked = zip(difference.pairs, sorted(theirs for _, theirs in difference.pairs), strict=True)
        return next((f"item {one} is the environment's item {other}" for (one, other), at in ranked if other != at), "")
    if difference.category != "length" or not difference.values:
        return ""
    secret = any(map(is_secret_name, pointer.split(difference.pointer)))
    return "; ".join(
        f"only the {side} has item {alone[0]}: {short(masker.value(items[alone[0]], secret))}"
        for side, items, alone in zip(
            ("application", "environment"), difference.values, difference.unpaired, strict=True
        )
        if alone
    )


def _note(text: str, masker: Masker) -> str:
    return cut(masker.text(text), _LONGEST_NOTE)


def id_pairs(result: StepResult, masker: Masker) -> list[list[str]]:
    """The ids that the step mapped, as `[application's, environment's]`. A session id is also a credential."""
    return [
        [REDACTED, REDACTED] if any(map(masker.is_secret, pair)) else [cut(masker.text(side), 120) for side in pair]
        for pair in dict.fromkeys(result.id_pairs)
    ]


def _finding_record(finding: Finding) -> Json:
    record = {
        name: mask_text(value) if name in ("key", "live", "env") else value
        for name, value in asdict(replace(finding, values=None)).items()
        if value is not None
    }
    if finding.values and finding.column:
        live, env = (Masker().value(cell, is_secret_name(finding.column)) for cell in finding.values)
        record["live"], record["env"] = value_excerpts(live, env, _LONGEST_CELL)
    return record


def database_record(result: DatabaseResult, probe: int) -> Record:
    """The findings are listed worst first, up to MAX_FINDINGS. The counts are complete."""
    worst_first = sorted(result.findings, key=lambda finding: -SEVERITIES.index(finding.severity))
    findings = [*map(_finding_record, worst_first[:MAX_FINDINGS])]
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
        "error": result.error and mask_text(result.error),
    }
