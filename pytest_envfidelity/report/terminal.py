"""The summary that closes a run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import counted, printable
from pytest_envfidelity.report import wording
from pytest_envfidelity.report.advice import next_step

_MOST_PROBES = 12
_MOST_TOOLS = 8
_MOST_CAUSES = 5
_MOST_NAMES = 4
_WIDEST_NAME = 60
_WIDEST_VALUE = 44


def summary_lines(report: Json, arguments: Sequence[str] = (), *, with_pytest: bool = True) -> list[str]:
    """Short at any size of run. `arguments` repeat the run, so that the last line is a whole command."""
    sections = (_overview, _tables, _causes, _databases, _limits)
    lines = [line for section in sections for line in section(report)]
    advice = next_step(report)
    lines.append(f"next: {advice.reason}" + (":" if advice.options else ""))
    if advice.options:
        lines.append(f"  {advice.command(arguments, with_pytest=with_pytest)}")
    return [printable(line) for line in lines]


def _overview(report: Json) -> Iterator[str]:
    yield f"agreement: {wording.headline(report)}"
    yield from (f"{heading}: {text}" for heading, text in wording.loose_figures(report["summary"]))
    if baseline := wording.baseline(report):
        yield f"baseline: {baseline}"
    yield from wording.warnings(report, _MOST_NAMES)


def _tables(report: Json) -> Iterator[str]:
    summary = report["summary"]
    probes = zip(wording.probe_names(report), report["probes"], strict=True)
    yield from _table("probe", [(name, probe) for name, probe in probes if probe["steps"]], _MOST_PROBES)
    yield from _table("tool", [(tool["tool"], tool) for tool in report["tools"]], _MOST_TOOLS)
    if summary["sources"]:
        shares = (f"{name} {_share(figures)}" for name, figures in summary["sources"].items())
        yield f"by source of the answer: {', '.join(shares)}"
    for heading, member in (("by category", "categories"), ("by severity", "severities")):
        if counts := wording.nonzero(summary[member]):
            yield f"{heading}: {counts}"
    if known := wording.nonzero(summary["known"]):
        yield f"known disagreements: {known}"


def _share(figures: Json) -> str:
    return f"{wording.fraction(figures)} ({wording.percent(figures['agreement'])})"


def _table(noun: str, rows: list[tuple[str, Json]], most: int) -> Iterator[str]:
    if not rows:
        return
    yield f"by {noun}:"
    if len(rows) > most:
        rows = sorted(rows, key=lambda row: (row[1]["equal"] - row[1]["steps"], row[1]["agreement"] or 0))
    shown, rest = rows[:most], rows[most:]
    width = min(_WIDEST_NAME, max(len(name) for name, _ in shown))
    for name, figures in shown:
        count = wording.fraction(figures)
        yield f"  {name:{width}} {count:>9} {wording.percent(figures['agreement']):>7}"
    if rest:
        whole = sum(figures["equal"] == figures["steps"] for _, figures in rest)
        yield f"  and {counted(len(rest), f'more {noun}')}, {whole} of them in full agreement"


def _causes(report: Json) -> Iterator[str]:
    causes = report["causes"]
    if causes:
        yield f"fix first ({min(len(causes), _MOST_CAUSES)} of {counted(len(causes), 'cause')}):"
    for rank, cause in enumerate(causes[:_MOST_CAUSES], 1):
        yield f"  {rank}. {cause['tool']}: {wording.place(cause)} ({wording.gain(cause)})"
        if cause.get("example", {}).keys() >= {"live", "env"}:
            yield "     application {}, environment {}".format(*wording.contrast(cause["example"], _WIDEST_VALUE))
        if "hint" in cause:
            yield f"     hint: {cause['hint']['text']}"


def _databases(report: Json) -> Iterator[str]:
    for name, probe in zip(wording.probe_names(report), report["probes"], strict=True):
        database = probe.get("database")
        if database and not database["error"]:
            tables = counted(len(database["tables_compared"]), "table")
            yield f"databases after {name}: {counted(database['findings_total'], 'finding')}, {tables} compared"
            yield from (f"  {wording.finding(finding)}" for finding in database["findings"][:_MOST_CAUSES])


def _limits(report: Json) -> Iterator[str]:
    yield from (f"{heading}: {text}" for heading, text in wording.tolerances(report))
    if gaps := list(wording.gaps(report, _MOST_TOOLS, most_lacking=2)):
        yield "NOT PROVEN:"
        yield from (f"  {heading}: {text}" for heading, text in gaps)
