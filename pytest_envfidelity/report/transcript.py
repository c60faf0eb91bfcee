"""What the environment was asked and what it answered, as HAR."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from pytest_envfidelity.compare.results import StepResult
from pytest_envfidelity.core.files import write_json
from pytest_envfidelity.core.names import native, portable
from pytest_envfidelity.recording.model import Exchange
from pytest_envfidelity.recording.write import har_document
from pytest_envfidelity.redaction.redactor import Redactor

_LONGEST_STEM = 200
"""In bytes. File systems allow 255."""
_UNSAFE = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*\ud800-\udfff]')


def write_transcript(path: Path, results: Iterable[StepResult], origin: str, redactor: Redactor) -> None:
    """One entry for each call that was meant for the environment, with status 0 if it gave no answer."""
    write_json(path, har_document(_exchanges(results, origin), origin, redactor))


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


def transcript_names(probes: Sequence[Path]) -> list[str]:
    """`<stem>.har` for each probe. A repeated stem, in any case, gets a number."""
    stems = [_stem(probe) for probe in probes]
    reserved = {stem.casefold() for stem in stems}
    last_number: dict[str, int] = {}
    names = []
    for stem in stems:
        key = stem.casefold()
        number = last_number.get(key, 0) + 1
        while number > 1 and f"{key}-{number}" in reserved:
            number += 1
        last_number[key] = number
        names.append(native(f"{stem}.har" if number == 1 else f"{stem}-{number}.har"))
    return names


def _stem(probe: Path) -> str:
    unpacked = probe.with_suffix("") if probe.suffix.lower() in (".gz", ".zip") else probe
    stem = unpacked.stem if unpacked is probe or unpacked.suffix.lower() in (".har", ".json") else unpacked.name
    return _UNSAFE.sub("_", portable(stem)).encode()[:_LONGEST_STEM].decode(errors="ignore")
