"""A divergence document, for people."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from pytest_envfidelity.compare.diff.divergence import ASPECTS, first_difference
from pytest_envfidelity.compare.diff.traces import Traces
from pytest_envfidelity.core import pointer
from pytest_envfidelity.core.excerpts import value_excerpts
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import counted, cut, printable

_ROWS_SHOWN = 200
_ID_UNITS = 60
_VALUE_UNITS = 100
_ABSENT = "(absent)"
_DIGEST_DIGITS = 8


def divergence_text(document: Json, traces: Traces, mask: Callable[[Json], Json]) -> str:
    """`mask` hides the credentials in a request or a result."""
    return "".join(printable(line).rstrip() + "\n" for line in _lines(document, traces, mask))


def _lines(document: Json, traces: Traces, mask: Callable[[Json], Json]) -> Iterator[str]:
    counts = (document[f"{name}StepCount"] for name in ("baseline", "candidate", "common"))
    baseline, candidate, common = (counted(count, "step") for count in counts)
    verdict = "Equivalent" if document["equivalent"] else "Diverged"
    yield f"{verdict}: baseline {baseline}, candidate {candidate}, {common} in common"
    if any(traces.polls):
        yield f"Polls folded into their outcomes: baseline {traces.polls[0]}, candidate {traces.polls[1]}"
    yield f"Matching prefix: {counted(document['matchingPrefixLength'], 'step')}"
    if first := document["firstDivergence"]:
        one, other = (first[key] or "(ended)" for key in ("baselineId", "candidateId"))
        yield f"First divergence: index {first['index']}, baseline {one}, candidate {other}"
    for title in ("missing", "extra", "reordered"):
        if ids := document[f"{title}StepIds"]:
            more = f", and {len(ids) - _ROWS_SHOWN} more" if len(ids) > _ROWS_SHOWN else ""
            yield f"{title.capitalize()}: {', '.join(ids[:_ROWS_SHOWN])}{more}"
    yield from _table(document["comparisons"])
    notes = [each for each in document["findings"] if not each["code"].startswith("STEP_")]
    if notes:
        yield ""
        partners = {theirs: traces.baseline[ours] for ours, theirs in traces.pairs}
        for note in notes[:_ROWS_SHOWN]:
            yield f"{note['relatedIds'][0]}: {note['message']}"
            index = int(pointer.split(note["path"])[1])
            ours, theirs = partners[index], traces.candidate[index]
            if note["code"] == "REQUEST_DIVERGED":
                yield from _values(ours.request, theirs.request, mask)
            elif note["code"] == "RESULT_DIVERGED":
                shown = {"value", "text"} if ours.result.get("location") == theirs.result.get("location") else set()
                for member in ours.result.keys() & theirs.result.keys() & shown:
                    yield from _values(ours.result[member], theirs.result[member], mask)
    if max(len(notes), len(document["comparisons"])) > _ROWS_SHOWN:
        yield f"Lists are cut after {_ROWS_SHOWN} rows, and pairs that differ come first. --json has them all."


def _values(ours: Json, theirs: Json, mask: Callable[[Json], Json]) -> Iterator[str]:
    sides = [mask(ours), mask(theirs)]
    for key in pointer.split(first_difference(ours, theirs)):
        sides = [_member(side, str(mask(key))) for side in sides]
    for name, side, shown in zip(
        ("baseline: ", "candidate:"), sides, value_excerpts(sides[0], sides[1], _VALUE_UNITS), strict=True
    ):
        yield f"  {name} {_ABSENT if side is _ABSENT else shown}"


def _member(value: Json, key: str) -> Json:
    if isinstance(value, list):
        return value[int(key)] if int(key) < len(value) else _ABSENT
    return value.get(key, _ABSENT) if isinstance(value, dict) else value


def _table(comparisons: list[Json]) -> Iterator[str]:
    if not comparisons:
        return
    if len(comparisons) > _ROWS_SHOWN:
        comparisons = sorted(comparisons, key=lambda each: all(each[f"same{aspect}"] for aspect in ASPECTS))
    rows = [["step", *(aspect.lower() for aspect in ASPECTS)]]
    for each in comparisons[:_ROWS_SHOWN]:
        rows.append([printable(cut(each["id"], _ID_UNITS)), *(_cell(each, aspect) for aspect in ASPECTS)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    yield ""
    yield from ("  ".join(map(str.ljust, row, widths)) for row in rows)


def _cell(comparison: Json, aspect: str) -> str:
    digests = (comparison.get(f"{side}{aspect}Sha256", "")[:_DIGEST_DIGITS] for side in ("baseline", "candidate"))
    return f"{'same' if comparison[f'same{aspect}'] else 'DIFFERS'} {'/'.join(dict.fromkeys(digests))}".rstrip()
