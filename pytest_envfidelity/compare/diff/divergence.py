"""Where two aligned traces part."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence

from pytest_envfidelity.compare.diff.digest import PROFILE, digest
from pytest_envfidelity.compare.diff.traces import UNKNOWN, Traces, TraceStep
from pytest_envfidelity.core import jsonvalue, pointer
from pytest_envfidelity.core.jsonvalue import Json

FORMAT = 1
ASPECTS = ("Operation", "Request", "Outcome", "Result")


def divergence(traces: Traces, mask: Callable[[Json], Json] = lambda value: value) -> Json:
    """The document that `envfidelity diff --json` writes. `mask` hides the secrets in a request or a result."""
    baseline, candidate, pairs = traces.baseline, traces.candidate, traces.pairs
    comparisons = [_comparison(traces, ours, theirs, mask) for ours, theirs in pairs]
    prefix = next((index for index, each in enumerate(comparisons) if not _matches_at(each, index)), len(comparisons))
    equivalent = prefix == len(baseline) == len(candidate)
    missing = sorted(set(range(len(baseline))) - {ours for ours, _ in pairs})
    extra = sorted(set(range(len(candidate))) - {theirs for _, theirs in pairs})
    moved = _moved(pairs)
    findings = [
        *(_finding("STEP_MISSING", "baseline", each, baseline[each], "the candidate lacks it") for each in missing),
        *(_finding("STEP_EXTRA", "candidate", each, candidate[each], "the baseline lacks it") for each in extra),
        *(
            _finding("STEP_REORDERED", "candidate", theirs, baseline[ours], f"moved from index {ours} to {theirs}")
            for ours, theirs in moved
        ),
        *(finding for each in comparisons for finding in _findings_of(each, traces)),
    ]
    first = {"index": prefix, "baselineId": _id_at(baseline, prefix), "candidateId": _id_at(candidate, prefix)}
    return {
        "diff_format": FORMAT,
        "equivalent": equivalent,
        "digestProfile": PROFILE,
        "baselineStepCount": len(baseline) + traces.polls[0],
        "candidateStepCount": len(candidate) + traces.polls[1],
        "matchingPrefixLength": prefix,
        "commonStepCount": len(pairs),
        "orderPreserved": not moved,
        "firstDivergence": None if equivalent else first,
        "missingStepIds": [baseline[each].id for each in missing],
        "extraStepIds": [candidate[each].id for each in extra],
        "reorderedStepIds": [baseline[ours].id for ours, _ in moved],
        "comparisons": comparisons,
        "findings": findings,
        "findingCount": len(findings),
        "errorCount": sum(finding["severity"] == "error" for finding in findings),
    }


def _comparison(traces: Traces, baseline_index: int, candidate_index: int, mask: Callable[[Json], Json]) -> Json:
    ours, theirs = traces.baseline[baseline_index], traces.candidate[candidate_index]
    is_same_request, *requests = _digests(ours.request, theirs.request, mask)
    is_same_result, *results = _digests(ours.result, theirs.result, mask)
    return {
        "id": ours.id,
        "candidateId": theirs.id,
        "baselineIndex": baseline_index,
        "candidateIndex": candidate_index,
        "sameOperation": ours.operation == theirs.operation,
        "sameRequest": is_same_request,
        "sameOutcome": ours.outcome == theirs.outcome,
        "sameResult": is_same_result,
        "baselineRequestSha256": requests[0],
        "candidateRequestSha256": requests[1],
        "baselineResultSha256": results[0],
        "candidateResultSha256": results[1],
    }


def _digests(ours: Json, theirs: Json, mask: Callable[[Json], Json]) -> tuple[bool, str, str]:
    """Whether the true values are the same, and digests of the masked ones: a true one would give a password away."""
    is_same, shown = digest(ours) == digest(theirs), digest(mask(ours))
    return is_same, shown, shown if is_same else digest(mask(theirs))


def _matches_at(comparison: Json, index: int) -> bool:
    in_place = comparison["baselineIndex"] == comparison["candidateIndex"] == index
    return in_place and all(comparison[f"same{aspect}"] for aspect in ASPECTS)


def _id_at(steps: Sequence[TraceStep], index: int) -> str | None:
    return steps[index].id if index < len(steps) else None


def _moved(pairs: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    """The fewest pairs without which the rest are in order: all but a longest rising sequence."""
    tails: list[int] = []
    lengths = []
    for _, column in pairs:
        length = bisect_left(tails, column)
        tails[length : length + 1] = [column]
        lengths.append(length + 1)
    wanted, moved = len(tails), []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == wanted:
            wanted -= 1
        else:
            moved.append(pair)
    return moved[::-1]


def _finding(code: str, side: str, index: int, step: TraceStep, message: str, severity: str = "error") -> Json:
    return {"code": code, "severity": severity, "path": f"/{side}/{index}", "message": message, "relatedIds": [step.id]}


def _findings_of(comparison: Json, traces: Traces) -> Iterator[Json]:
    index = comparison["candidateIndex"]
    ours, theirs = traces.baseline[comparison["baselineIndex"]], traces.candidate[index]
    for aspect in ASPECTS:
        if not comparison[f"same{aspect}"]:
            yield _finding(f"{aspect.upper()}_DIVERGED", "candidate", index, ours, _change(aspect, ours, theirs))
    if ours.outcome == theirs.outcome == UNKNOWN:
        yield _finding("OUTCOME_UNKNOWN", "candidate", index, ours, "neither side knows the outcome", "warning")
    if UNKNOWN in ours.result and UNKNOWN in theirs.result:
        yield _finding("RESULT_UNKNOWN", "candidate", index, ours, "neither side recorded the result", "warning")


def _change(aspect: str, ours: TraceStep, theirs: TraceStep) -> str:
    """The document names places, never the values there, so that it can be passed on."""
    if aspect == "Operation":
        return f"the operation was {ours.operation} and is {theirs.operation}"
    if aspect == "Outcome":
        return f"the outcome was {ours.outcome} and is {theirs.outcome}"
    if aspect == "Request":
        place = first_difference(ours.request, theirs.request)
        return f"the request differs{place and ' at '}{place}"
    if ours.result.get("location") != theirs.result.get("location"):
        return "the redirect's target differs"
    if ours.result["present"] != theirs.result["present"]:
        return f"only the {'baseline' if ours.result['present'] else 'candidate'} has a result"
    if UNKNOWN in ours.result or UNKNOWN in theirs.result:
        return f"the {'baseline' if UNKNOWN in ours.result else 'candidate'} did not record the result"
    place = first_difference(ours.result.get("value"), theirs.result.get("value"))
    return f"the result differs{place and ' at '}{place}"


def first_difference(ours: Json, theirs: Json, place: str = "") -> str:
    if isinstance(ours, list) and isinstance(theirs, list):
        ours, theirs = dict(enumerate(ours)), dict(enumerate(theirs))
    elif not (isinstance(ours, dict) and isinstance(theirs, dict)):
        return place
    for key in {**ours, **theirs}:
        if key not in ours or key not in theirs:
            return pointer.child(place, key)
        if not jsonvalue.same(ours[key], theirs[key]):
            return first_difference(ours[key], theirs[key], pointer.child(place, key))
    return place
