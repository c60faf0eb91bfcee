"""The phrases that the terminal, Markdown and HTML reports share. They return raw text: each format escapes it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from pytest_envfidelity.core.excerpts import excerpts
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import counted, cut

CATEGORY_MEANINGS = {
    "status": "The statuses differ.",
    "missing-field": "The application has a member that the environment lacks.",
    "extra-field": "The environment has a member that the application lacks.",
    "value": "A value differs.",
    "length": "An array holds other items.",
    "order": "The same items come in another order.",
    "clock-format": "A time is written in another format.",
    "refused": "The environment turned the call down.",
    "not-served": "The environment does not offer this call.",
    "no-tool": "No tool of the manifest matches this call.",
    "unmapped-id": "The call names an id that the environment does not know.",
}
_LONGEST_POINTER = 200
_LEAD_IN = 20
_WIDEST_CELL = 128


def percent(share: float | None) -> str:
    """One failing step among thousands must not read as 100%."""
    return "n/a" if share is None else f"{min(share, 0.999) if share < 1 else share:.1%}"


def some(names: Sequence[str], most: int) -> str:
    """`a, b and 3 more`."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def nonzero(counts: dict[str, int]) -> str:
    """`value 5, status 2`, largest first."""
    ranked = sorted(counts.items(), key=lambda item: -item[1])
    return ", ".join(f"{name} {count}" for name, count in ranked if count)


def location(difference: Json) -> str:
    """The pointer or header of a difference or a cause. Empty for the whole answer."""
    return cut(f"header {difference['header']}" if "header" in difference else difference["pointer"], _LONGEST_POINTER)


def place(difference: Json) -> str:
    """`value at /title`."""
    where = location(difference)
    return f"{difference['category']} at {where}" if where else str(difference["category"])


def contrast(difference: Json, width: int = _WIDEST_CELL) -> tuple[str, str]:
    """Both values without a long common start, so that a narrow column still shows where they part."""
    return excerpts(difference.get("live", ""), difference.get("env", ""), width, lead=_LEAD_IN)


def gain(cause: Json) -> str:
    """What a cause costs, and what fixing it alone would win."""
    followers = f" and {cause['follow_on']} following" if cause["follow_on"] else ""
    reach = counted(cause["steps"], "step") + followers
    alone = cause["wins"] == cause["steps"] + cause["follow_on"]
    known = f", {cause['known']} known" if cause["known"] else ""
    return (f"wins {reach}" if alone else f"in {reach}, wins {cause['wins']} alone") + known


def finding(found: Json) -> str:
    """One difference between the databases, without its values."""
    column = f".{found['column']}" if "column" in found else ""
    row = f", row {found['key']}" if "key" in found else ""
    when = "there before the first request" if found["preexisting"] else "made by the requests"
    return f"{found['kind']} in {found['table']}{column}{row} [{found['severity']}, {when}]"


def probe_names(report: Json) -> list[str]:
    """The probes' labels, or their paths if labels repeat."""
    labels = [probe["label"] for probe in report["probes"]]
    return labels if len(set(labels)) == len(labels) else [probe["path"] for probe in report["probes"]]


def tools_by_loss(report: Json) -> list[Json]:
    return sorted(report["tools"], key=lambda tool: tool["equal"] - tool["steps"])


def counts(figures: Json) -> tuple[int, int]:
    """The equal steps and all steps that `agreement` is the share of."""
    left_out = figures.get("status_only", 0)
    return figures["equal"] - left_out, figures["steps"] - left_out


def fraction(figures: Json) -> str:
    return "{}/{}".format(*counts(figures))


def headline(report: Json) -> str:
    summary = report["summary"]
    equal, steps = counts(summary)
    if not steps:
        return "no step was compared" + " beyond its status" * bool(summary["steps"])
    text = f"{equal} of {counted(steps, 'step')} agree: {percent(summary['agreement'])}"
    text += f", ignoring order {percent(summary['agreement_ignoring_order'])}"
    return text + (f", with rules {percent(summary['agreement_with_rules'])}" if has_rules(report) else "")


def loose_figures(summary: Json) -> Iterator[tuple[str, str]]:
    """What a fake that fails most steps still gets right, as a heading and its text."""
    if summary["steps"]:
        steps = f"{summary['equal_status']} of {counted(summary['steps'], 'step')}"
        yield "status agreement", f"{percent(summary['status_agreement'])} ({steps})"
    if summary["field_steps"]:
        steps = f"mean of {counted(summary['field_steps'], 'step')} with a body"
        yield "field agreement", f"{percent(summary['field_agreement'])} ({steps})"


def has_rules(report: Json) -> bool:
    return bool(report["rules"] or report["accepted"])


def warnings(report: Json, most: int) -> Iterator[str]:
    """What a reader must know before trusting the figures."""
    summary, probes = report["summary"], report["probes"]
    if report["partial"]:
        done, planned = summary["steps"] + summary["unobserved"], sum(probe["records"] for probe in probes)
        yield f"Partial run: the figures cover {done} of {counted(planned, 'record')}."
    if status_only := summary.get("status_only"):
        yield f"Left out of agreement: {counted(status_only, 'step')} of which only the status could be compared."
    if summary["errors"]:
        first = next(error["error"] for probe in probes for error in probe["errors"])
        yield f"There is no verdict on {counted(summary['errors'], 'step')}: {first}"
    for name, probe in zip(probe_names(report), probes, strict=True):
        if error := probe.get("database", {}).get("error"):
            yield f"The databases could not be compared after {name}: {error}"
    scope = " in this partial run" if report["partial"] else ""
    for member, noun in (("rules", "rule"), ("accepted", "accepted change")):
        if unused := [entry["label"] for entry in report[member] if not entry["matches"]]:
            yield f"{counted(len(unused), noun)} matched nothing{scope}: {some(unused, most)}"
    if stale := report["stale_known"]:
        yield f"{counted(len(stale), 'stale known disagreement')}: {some(stale, most)}"


def tolerances(report: Json) -> Iterator[tuple[str, str]]:
    """Everything that was normalised, ignored or compared by status only, as a heading and its text."""
    summary = report["summary"]
    normalised, verdicts = summary["normalised"], summary["verdicts"]
    ids, clocks = counted(normalised["ids"], "id"), counted(normalised["clocks"], "clock")
    yield "normalised", f"{ids}, {clocks}, {counted(normalised['generated'], 'generated value')}"
    if normalised["large_bodies"] or normalised["unobserved_bodies"]:
        large = counted(normalised["large_bodies"], "large body", "large bodies")
        unrecorded = counted(normalised["unobserved_bodies"], "unrecorded body", "unrecorded bodies")
        yield "by status only", f"{large}, {unrecorded}"
    if summary["unobserved"]:
        reasons = Counter(entry["reason"] for probe in report["probes"] for entry in probe["unobserved"])
        yield "unobserved", f"{counted(summary['unobserved'], 'record')} ({nonzero(reasons)})"
    if others := summary.get("other_origins"):
        yield "origins left out", ", ".join(others)
    if summary["ignored_query"]:
        yield "ignored", f"{counted(summary['ignored_query'], 'query value')} that no tool takes"
    if has_rules(report):
        yield "excused", f"{counted(verdicts['excused'], 'step')}, by rules or accepted changes"
    if verdicts["tolerated"]:
        yield "tolerated", f"{counted(verdicts['tolerated'], 'step')} below {report['settings']['fail_on']}"
    if summary["widest_clock_gap"] is not None:
        yield "widest clock gap", f"{summary['widest_clock_gap']:.3f} s"
    if report["headers_not_compared"]:
        yield "headers not compared", ", ".join(report["headers_not_compared"])
    left_out = (entry for probe in report["probes"] for entry in probe.get("database", {}).get("not_compared", ()))
    if tables := list(dict.fromkeys(f"{entry['table']} ({entry['reason']})" for entry in left_out)):
        yield "tables not compared", ", ".join(tables)


def gaps(report: Json, most: int, most_lacking: int = 500) -> Iterator[tuple[str, str]]:
    """What no probe exercised, as a heading and its text. The limits are on the tools named in one text."""
    unproven = report["not_proven"]
    if unproven["tools"]:
        yield f"{counted(len(unproven['tools']), 'tool')} never called", some(unproven["tools"], most)
    if unproven["input_classes"]:
        yield "input classes never tried", ", ".join(map(input_class, unproven["input_classes"]))
    lacking: dict[str, list[str]] = {}
    for entry in unproven["by_tool"]:
        for name in entry["input_classes"]:
            if name not in unproven["input_classes"]:
                lacking.setdefault(name, []).append(entry["tool"])
    for name, tools in sorted(lacking.items()):
        yield f"no '{input_class(name)}' case for {counted(len(tools), 'tool')}", some(tools, min(most, most_lacking))


def input_class(name: str) -> str:
    return name.replace("-", " ")


def baseline(report: Json) -> str | None:
    found = report["baseline"]
    return f"{found.get('ref', '')} at commit {found.get('commit', '')}".strip() if found else None
