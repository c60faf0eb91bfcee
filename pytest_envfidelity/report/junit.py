"""What a step adds to its test case in JUnit XML, and a run to its suite."""

from __future__ import annotations

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import printable
from pytest_envfidelity.report.records import Record

_MEMBERS = {
    "step": (
        "tool",
        "method",
        "path",
        "live_status",
        "env_status",
        "equal",
        "equal_ignoring_order",
        "field_agreement",
        "categories",
        "severity",
        "differences_total",
        "follows",
        "source",
    ),
    "unobserved": ("reason",),
    "error": ("tool", "method", "path", "error"),
    "database": ("equal", "findings_total", "error"),
}


def properties(record: Record) -> list[tuple[str, str]]:
    """The report's members of that step as `envfidelity.<member>`, in text that XML can hold."""
    found = [(name, record.get(name)) for name in _MEMBERS[record["kind"]]]
    found += [(f"known_{name}", value) for name, value in record.get("known", {}).items()]
    return _named(found)


def suite_properties(report: Json) -> list[tuple[str, str]]:
    return _named([(name, report["summary"][name]) for name in ("agreement", "status_agreement", "field_agreement")])


def _named(found: list[tuple[str, Json]]) -> list[tuple[str, str]]:
    return [(f"envfidelity.{name}", _text(value)) for name, value in found if value is not None and value != []]


def _text(value: Json) -> str:
    if isinstance(value, str):
        return printable(value)
    return ",".join(value) if isinstance(value, list) else str(value).lower()
