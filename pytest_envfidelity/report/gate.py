"""`--env-fail-under`, for a run and for merged shards alike."""

from __future__ import annotations

from typing import NamedTuple

from pytest_envfidelity.compare.results import SKIPPED
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import counted
from pytest_envfidelity.report.assemble import NEARLY_ALL, agrees_by_status_alone, ratio


class Gate(NamedTuple):
    is_met: bool
    words: str


def gate(report: Json, least: float) -> Gate:
    """Only a step whose whole answer was compared can help to meet it.

    One that the environment skipped counts against it, or a fake could meet any gate by skipping what it gets wrong.
    """
    probes, option = report["probes"], f"--env-fail-under={least:g}"
    results = [result for probe in probes for result in probe["results"]]
    compared = [result["equal"] for result in results if not agrees_by_status_alone(result)]
    skipped = sum(entry["reason"].startswith(SKIPPED) for probe in probes for entry in probe["unobserved"])
    agreement = ratio(sum(compared), len(compared) + skipped)
    if agreement is None or not compared:
        return Gate(False, f"no step was compared{' beyond its status' * bool(results)}, so {option} is not met")
    if skipped or not all(compared):
        agreement = min(agreement, NEARLY_ALL)  # rounding must not carry it to 1
    notes = [f"{counted(skipped, 'skipped step')} counted as failed"] if skipped else []
    if status_only := len(results) - len(compared):
        notes.append(f"{counted(status_only, 'step')} compared by status only left out")
    how = f" ({'; '.join(notes)})" if notes else ""
    is_met = agreement >= least
    return Gate(is_met, f"agreement {agreement:g}{how} {'meets' if is_met else 'is below'} {option}")
