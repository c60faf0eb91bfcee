"""What the environment was asked and what it answered, as HAR."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from pytest_envfidelity.compare.results import StepResult
from pytest_envfidelity.core.files import write_json
from pytest_envfidelity.recording.model import Exchange
from pytest_envfidelity.recording.write import har_document
from pytest_envfidelity.redaction.redactor import Redactor


def write_transcript(path: Path, results: Iterable[StepResult], origin: str, redactor: Redactor) -> None:
    """One entry for each call that was meant for the environment, with status 0 if it gave no answer."""
    write_json(path, har_document(_exchanges(results, origin), origin, redactor, no_status=0))


def _exchanges(results: Iterable[StepResult], origin: str) -> Iterator[Exchange]:
    timed = None
    for result in results:
        call = result.call or result.step.exchange.call
        if call and result.step.unobserved in (None, "no-response"):
            # A server's own time lets the transcript be a probe or an environment in its turn.
            facts = result.answer.facts if result.answer else None
            if facts and facts.answered and facts.source is None:
                timed = facts.answered
            start, end = timed or (call.started, call.started)
            elapsed = round((end - start).total_seconds() * 1000, 3) if start and end else None
            yield Exchange(result.step.ordinal, replace(call, started=start), result.answer, origin, elapsed_ms=elapsed)
