"""A summary for a pull request or a CI job's page."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import counted, cut, printable
from pytest_envfidelity.report import wording
from pytest_envfidelity.report.advice import next_step
from pytest_envfidelity.report.assemble import verdict

_MOST_ROWS = 25
_FIGURES = {
    "Agreement": "agreement",
    "Ignoring order": "agreement_ignoring_order",
    "Status": "status_agreement",
    "Fields": "field_agreement",
}
_MOST_CAUSES = 10
_MOST_NAMES = 20
_LONGEST_CELL = 130

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
# Markup, and what a forge would turn into a link, a mention, an emoji or a formula.
_ACTIVE = re.compile(r"[&<>\\`*\[\]|~!$@#]|(?<![^\W_])_|_(?![^\W_])|:(?=[/\w])|(?<=www)\.", re.IGNORECASE)


def markdown(report: Json) -> str:
    """GitHub-flavoured. Recorded text never becomes markup, a link or a mention."""
    sections = (_overview, _causes, _failing, _databases, _agreement, _known, _limits)
    return "\n\n".join(block for section in sections for block in section(report)) + "\n"


def _text(text: str) -> str:
    return _ACTIVE.sub(_neutral, printable(text))


def _neutral(found: re.Match[str]) -> str:
    # Forges find mentions and addresses after entities are read, so a word joiner must break those up.
    joiner = "&#8288;" if found[0] in "@#:." else ""
    return _ENTITIES.get(found[0], f"&#{ord(found[0])};") + joiner


def _code(text: str | None) -> str:
    """A code span if the text is plain, and otherwise escaped text, which no renderer can misread."""
    if not text:
        return ""
    text = printable(cut(text, _LONGEST_CELL))
    return f"<code>{_text(text)}</code>" if re.search(r"[`|<>\\\[]", text) else f"`{text}`"


def _table(head: Sequence[str], rows: Sequence[Sequence[object]], most: int = _MOST_ROWS) -> str:
    lines = [head, ["---"] * len(head), *rows[:most]]
    table = "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
    return table + (f"\n\nAnd {len(rows) - most} more in the JSON and HTML reports." if len(rows) > most else "")


def _folded(title: str, content: str) -> str:
    return f"<details><summary>{title}</summary>\n\n{content}\n\n</details>"


def _items(pairs: Iterable[tuple[str, str]]) -> str:
    return "\n".join(f"- **{_text(heading)}:** {_text(text)}" for heading, text in pairs)


def _overview(report: Json) -> Iterator[str]:
    summary = report["summary"]
    yield f"## Environment fidelity: {wording.percent(summary['agreement'])}"
    yield f"**{_text(wording.headline(report))}**"
    facts = (
        *((heading.capitalize(), text) for heading, text in wording.loose_figures(summary)),
        ("Environment", report["environment"]["description"]),
        ("Baseline", wording.baseline(report)),
        ("Steps", wording.nonzero(summary["verdicts"])),
        ("By category", wording.nonzero(summary["categories"])),
        ("By severity", wording.nonzero(summary["severities"])),
    )
    yield _items((heading, text) for heading, text in facts if text)
    yield from (f"> {_text(warning)}" for warning in wording.warnings(report, _MOST_NAMES))


def _causes(report: Json) -> Iterator[str]:
    rows = [
        (
            cause["wins"],
            cause["steps"],
            _code(cause["tool"]),
            f"{cause['category']} {_code(wording.location(cause))}".strip(),
            *map(_code, wording.contrast(cause.get("example", {}))),
            _text(cause["hint"]["text"]) if "hint" in cause else "",
        )
        for cause in report["causes"]
    ]
    if rows:
        yield "### Fix first"
        yield _table(("Wins", "Steps", "Tool", "Cause", "Application", "Environment", "Hint"), rows, _MOST_CAUSES)


def _steps(report: Json) -> Iterator[tuple[str, Json]]:
    for name, probe in zip(wording.probe_names(report), report["probes"], strict=True):
        yield from ((name, result) for result in probe["results"] if not result["equal"] or "known" in result)


def _failing(report: Json) -> Iterator[str]:
    fail_on = report["settings"].get("fail_on") or "minor"
    rows = [
        (_code(name), result["ordinal"], _code(f"{result['method']} {result['path']}"), _why(result))
        for name, result in _steps(report)
        if verdict(result, fail_on) == "fails"
    ]
    if rows:
        yield _folded(counted(len(rows), "failing step"), _table(("Probe", "Step", "Call", "Why"), rows))


def _why(result: Json) -> str:
    reasons = [", ".join(result["categories"])]
    if "follows" in result:
        reasons.append(f"follows from step {result['follows']}")
    if "known" in result:
        reasons.append(f"known disagreement {result['known']['state']}")
    return "; ".join(filter(None, reasons))


def _databases(report: Json) -> Iterator[str]:
    rows = [
        (_code(name), _text(cut(wording.finding(found), 300)), *map(_code, wording.contrast(found)))
        for name, probe in zip(wording.probe_names(report), report["probes"], strict=True)
        for found in probe.get("database", {}).get("findings", ())
    ]
    if rows:
        yield f"### Databases: {counted(report['summary']['database_findings'], 'finding')}"
        yield _table(("After", "Finding", "Baseline", "Environment"), rows)


def _agreement(report: Json) -> Iterator[str]:
    groups = {
        "Probe": list(zip(wording.probe_names(report), report["probes"], strict=True)),
        "Tool": [(tool["tool"], tool) for tool in report["tools"]],
        "Source": list(report["summary"]["sources"].items()),
    }
    for noun, members in groups.items():
        rows = [
            (
                _code(name),
                wording.fraction(figures),
                *(wording.percent(figures[member]) for member in _FIGURES.values()),
            )
            for name, figures in members
        ]
        if rows:
            yield _folded(f"Agreement by {noun.lower()}", _table((noun, "Steps", *_FIGURES), rows))


def _known(report: Json) -> Iterator[str]:
    rows = [
        (
            _code(name),
            result["ordinal"],
            result["known"]["state"],
            _text(cut(result["known"].get("reason") or "", 200)),
            _code(result["known"].get("link")),
            _text(result["known"].get("expires") or ""),
        )
        for name, result in _steps(report)
        if "known" in result
    ]
    if rows:
        head = ("Probe", "Step", "State", "Reason", "Link", "Expires")
        yield _folded(counted(len(rows), "known disagreement"), _table(head, rows))


def _limits(report: Json) -> Iterator[str]:
    if gaps := list(wording.gaps(report, _MOST_NAMES)):
        yield "### NOT PROVEN"
        yield _items(gaps)
    yield "### Let through"
    yield _items(wording.tolerances(report))
    advice = next_step(report)
    yield f"**Next:** {advice.reason}" + (f": `{' '.join(advice.options)}`" if advice.options else ".")
