"""The data that the page's script has of each step, within a size that a browser opens easily."""

from __future__ import annotations

import heapq
import json
from collections.abc import Iterable, Sequence
from operator import itemgetter

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.report.advice import command_line
from pytest_envfidelity.report.assemble import verdict
from pytest_envfidelity.report.html.sides import without_folded_rows
from pytest_envfidelity.report.records import Record

STATE_LABELS = {
    "agrees": "agrees",
    "excused": "excused by rules",
    "tolerated": "tolerated",
    "known": "known",
    "follows": "follows from a write",
    "fails": "fails",
    "error": "no verdict",
    "unobserved": "unobserved",
}
DETAIL_BYTES = 7_000_000
"""For the requests and answers of all steps together."""

_SHOWN = (
    *("ordinal", "method", "path", "name", "tool", "live_status", "env_status", "source", "source_reason"),
    *("categories", "differences", "differences_omitted", "remaining", "severity", "follows", "known"),
    *("normalised", "ignored_query", "rules_used", "accepted_used", "error", "reason"),
)


def step_anchor(probe: int, ordinal: int) -> str:
    return f"step-{probe}-{ordinal}"


def page_steps(report: Json, records: Iterable[Record]) -> list[list[Json]]:
    """For each probe, all its steps in run order."""
    extras = {(record["probe"], record.get("ordinal")): record for record in records}
    fail_on = report["settings"].get("fail_on") or "minor"
    probes = []
    for index, probe in enumerate(report["probes"]):
        sent = heapq.merge(probe["results"], probe["errors"], key=itemgetter("position"))
        entries = heapq.merge(sent, probe["unobserved"], key=itemgetter("ordinal"))
        probes.append([_step(entry, index, extras.get((index, entry["ordinal"]), {}), fail_on) for entry in entries])
    _fit([step for steps in probes for step in steps if "detail" in step])
    return probes


def _step(entry: Json, probe: int, record: Record, fail_on: str) -> Json:
    step = {name: entry[name] for name in _SHOWN if entry.get(name) not in (None, [], {})}
    step |= {"probe": probe, "state": _state(entry, fail_on)}
    if "remaining" in entry:
        step["remaining"] = entry["remaining"]
    if hints := [cause["hint"] for cause in entry.get("causes", ()) if "hint" in cause]:
        step["hints"] = list(dict.fromkeys(hints))
    if record.get("node_id"):
        step["test"] = command_line([record["node_id"]])
    if "detail" in record:
        step["detail"] = record["detail"]
    return step


def _state(entry: Json, fail_on: str) -> str:
    if "equal" not in entry:
        return "error" if "error" in entry else "unobserved"
    state = verdict(entry, fail_on)
    return "follows" if state == "fails" and "follows" in entry else state


def _fit(steps: Sequence[Json]) -> None:
    """Past the budget, the equal parts can no longer be unfolded; then the largest answers are left out."""
    if sum(len(json.dumps(step["detail"])) for step in steps) <= DETAIL_BYTES:
        return
    for step in steps:
        step["detail"] = {**step["detail"], "rows": without_folded_rows(step["detail"]["rows"])}
    room = DETAIL_BYTES
    for size, index in sorted((len(json.dumps(step["detail"])), index) for index, step in enumerate(steps)):
        room -= size
        if room < 0:
            steps[index]["detail"] |= {"rows": None, "body": []}
