"""A result, reduced to what an entry records of it: the statuses, and a mark for each difference."""

from __future__ import annotations

from typing import TypedDict

from pytest_envfidelity.compare.results import DatabaseResult, Difference, Severity, StepResult
from pytest_envfidelity.core import pointer
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.redaction.placeholders import PLACEHOLDER
from pytest_envfidelity.redaction.redactor import Redactor
from pytest_envfidelity.report.known.anchors import masked
from pytest_envfidelity.report.known.details import details_of, details_of_finding
from pytest_envfidelity.report.known.marks import Mark
from pytest_envfidelity.report.known.sides import Sides
from pytest_envfidelity.report.redacted import redacted_pointer


class Observed(TypedDict):
    """Plain JSON, since it travels between xdist workers."""

    live_status: int | None
    env_status: int | None
    differences: list[Mark]
    failing: list[bool]
    """Whether each difference is severe enough to fail the step."""


def observe(result: StepResult | DatabaseResult, fail_on: Severity, sides: Sides, redactor: Redactor) -> Observed:
    failing = set(map(id, result.failing(fail_on)))
    if isinstance(result, DatabaseResult):
        return Observed(
            live_status=None,
            env_status=None,
            differences=[
                {"category": finding.kind, "pointer": pointer.join(filter(None, (finding.table, finding.column)))}
                | details_of_finding(finding, redactor)
                for finding in result.findings
            ],
            failing=[id(finding) in failing for finding in result.findings],
        )
    live = result.step.exchange.answer
    both = sides.of(result) if result.remaining else None
    value = result.trees.live if result.trees else live and live.body.value
    marks = [
        _place(difference, value, redactor)
        | _format(difference, result)
        | details_of(difference, result, both, redactor)
        for difference in result.remaining
        if both
    ]
    return Observed(
        live_status=live.status if live else None,
        env_status=result.answer.status if result.answer else None,
        differences=marks,
        failing=[id(difference) in failing for difference in result.remaining],
    )


def _place(difference: Difference, live: Json, redactor: Redactor) -> Mark:
    if difference.header:
        return {"category": difference.category, "pointer": "", "header": difference.header}
    place = redacted_pointer(_without_ids(difference.pointer, live), redactor)
    return {"category": difference.category, "pointer": PLACEHOLDER.sub("*", place) if "REDACTED-" in place else place}


def _format(difference: Difference, result: StepResult) -> Mark:
    is_in_body = not difference.header and difference.category not in ("status", "unmapped-id")
    return {"in": result.trees.format} if result.trees and is_in_body else {}


def _without_ids(place: str, value: Json) -> str:
    """The pointer with a star for each object key that is an id, since the next recording has other ids."""
    keys = []
    for key in pointer.split(place):
        is_id = isinstance(value, dict) and not masked(key).strip("*") and not _is_a_field_name(key, value)
        keys.append("*" if is_id else key)
        value = pointer.resolve(value, pointer.child("", key))
    return pointer.join(keys)


def _is_a_field_name(key: str, members: dict[str, Json]) -> bool:
    """`sha256` looks like an id, but it stands among ordinary names."""
    return not key.isdigit() and any(masked(name) == name for name in members)
