"""A file in, one Recording out."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.recording.cassettes.formats import read_cassette
from pytest_envfidelity.recording.har.bodies import BodyReader
from pytest_envfidelity.recording.har.entries import read_entries
from pytest_envfidelity.recording.large import ARRAYS
from pytest_envfidelity.recording.members import member
from pytest_envfidelity.recording.mistakes import check_format, wrong_file
from pytest_envfidelity.recording.model import Recording
from pytest_envfidelity.recording.origin import primary_origin
from pytest_envfidelity.recording.rea.envelope import checked_id, is_evidence
from pytest_envfidelity.recording.rea.inspection import inspection_entries
from pytest_envfidelity.recording.rea.scenario import scenario_entries, selects
from pytest_envfidelity.recording.source import open_source
from pytest_envfidelity.recording.syntax import parse_recording

_HOW_TO_RECORD = (
    "Give a HAR file, a cassette of VCR.py, Ruby VCR, go-vcr or Betamax, "
    "or REA's Evidence of a HAR inspection or a browser scenario."
)


def read_recording(path: Path) -> Recording:
    """Read a HAR file, a cassette, or REA's Evidence of a HAR inspection or of a browser scenario."""
    source = open_source(path)
    check_format(source.text, path)
    document = parse_recording(source.text, path)
    if (exchanges := read_cassette(document, path)) is not None:
        return Recording(path, source.file_id, primary_origin(exchanges), exchanges, is_cassette=True)
    if is_evidence(document):
        return _from_evidence(document, path)
    if not isinstance(document, dict) or "log" not in document:
        raise wrong_file(document, path, "a recording", _HOW_TO_RECORD)
    if not isinstance(member(document, "log", "entries"), ARRAYS):
        raise InputError(path, "this HAR has no list at log.entries", "Export the recording again.")
    return _recording(path, source.file_id, enumerate(document["log"]["entries"]), BodyReader(source.attachment))


def _from_evidence(document: dict[str, Json], path: Path) -> Recording:
    result, operation = document.get("normalized_result"), document.get("operation")
    if operation == "inspect_web_network_capture":
        entries = inspection_entries(result, path)
        selected = (True, True)
    elif operation == "capture_browser_scenario":
        entries = scenario_entries(result, path)
        selected = (selects(result, "request_body"), selects(result, "response_body"))
    else:
        raise wrong_file(document, path, "a recording", _HOW_TO_RECORD)
    recording = _recording(path, checked_id(document, path), entries, BodyReader())
    return replace(
        recording, is_evidence=True, request_bodies_selected=selected[0], response_bodies_selected=selected[1]
    )


def _recording(path: Path, evidence_id: str, entries: Iterable[tuple[int, Json]], bodies: BodyReader) -> Recording:
    exchanges = read_entries(entries, path, bodies)
    return Recording(path, evidence_id, primary_origin(exchanges), exchanges)
