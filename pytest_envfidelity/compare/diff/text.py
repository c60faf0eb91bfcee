"""A divergence document, for people."""

from __future__ import annotations

from collections.abc import Iterator

from pytest_envfidelity.compare.diff.divergence import ASPECTS
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import counted, cut, printable

_ROWS_SHOWN = 200
_ID_UNITS = 60
_DIGEST_DIGITS = 8


def divergence_text(document: Json) -> str:
    return "".join(printable(line).rstrip() + "\n" for line in _lines(document))


def _lines(document: Json) -> Iterator[str]:
    counts = (document[f"{name}StepCount"] for name in ("baseline", "candidate", "common"))
    baseline, candidate, common = (counted(count, "step") for count in counts)
    verdict = "Equivalent" if document["equivalent"] else "Diverged"
    yield f"{verdict}: baseline {baseline}, candidate {candidate}, {common} in common"
    yield f"Matching prefix: {counted(document['matchingPrefixLength'], 'step')}"
    if first := document["firstDivergence"]:
        ours, theirs = (first[key] or "(ended)" for key in ("baselineId", "candidateId"))
        yield f"First divergence: index {first['index']}, baseline {ours}, candidate {theirs}"
    for title in ("missing", "extra", "reordered"):
        if ids := document[f"{title}StepIds"]:
            more = f", and {len(ids) - _ROWS_SHOWN} more" if len(ids) > _ROWS_SHOWN else ""
            yield f"{title.capitalize()}: {', '.join(ids[:_ROWS_SHOWN])}{more}"
    yield from _table(document["comparisons"])
    notes = [each for each in document["findings"] if not each["code"].startswith("STEP_")]
    if notes:
        yield ""
        yield from (f"{each['relatedIds'][0]}: {each['message']}" for each in notes[:_ROWS_SHOWN])
    if max(len(notes), len(document["comparisons"])) > _ROWS_SHOWN:
        yield f"Lists are cut after {_ROWS_SHOWN} rows, and pairs that differ come first. --json has them all."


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
