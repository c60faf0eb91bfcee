"""A file in, one Recording out."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.files import parse_json, plain_name
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.recording.cassettes.formats import cassette_entries
from pytest_envfidelity.recording.har.bodies import BodyReader
from pytest_envfidelity.recording.har.entries import MAX_ENTRIES, read_entries
from pytest_envfidelity.recording.large import ARRAYS, parse_large
from pytest_envfidelity.recording.members import member
from pytest_envfidelity.recording.mistakes import check_format, wrong_file
from pytest_envfidelity.recording.model import Recording
from pytest_envfidelity.recording.origin import primary_origin
from pytest_envfidelity.recording.rea.envelope import checked_id, is_evidence
from pytest_envfidelity.recording.rea.inspection import inspection_entries
from pytest_envfidelity.recording.rea.scenario import scenario_entries, selects
from pytest_envfidelity.recording.source import open_source

LARGE_FROM_BYTES = 4 << 20

_LONG_ARRAYS = {
    ("log", "entries"): MAX_ENTRIES,
    ("normalized_result", "records"): MAX_ENTRIES,
    ("normalized_result", "events", "items"): 10 * MAX_ENTRIES,  # a request has about five events
}
_SUFFIXES = (".har", ".json", ".zip")
_BODY_FILE = re.compile(r"[0-9a-f]{40}\.\w+")  # Playwright keeps bodies beside the HAR, named by their digest
_HOW_TO_RECORD = "Give a HAR file, or REA's Evidence of a HAR inspection or a browser scenario."


def read_recording(path: Path) -> Recording:
    """Read a HAR file, or REA's Evidence of a HAR inspection or of a browser scenario."""
    source = open_source(path)
    document = _parse(source.text, path)
    if (interactions := cassette_entries(document, path)) is not None:
        # A cassette is in the order of its calls, while its times are whole seconds, perhaps of several clocks.
        exchanges = read_entries(enumerate(interactions), path, BodyReader(), by_time=False)
        return Recording(path, source.file_id, primary_origin(exchanges), exchanges)
    if is_evidence(document):
        return _from_evidence(document, path)
    if not isinstance(document, dict) or "log" not in document:
        raise wrong_file(document, path, "a recording", _HOW_TO_RECORD)
    if not isinstance(member(document, "log", "entries"), ARRAYS):
        raise InputError(path, "this HAR has no list at log.entries", "Export the recording again.")
    return _recording(path, source.file_id, enumerate(document["log"]["entries"]), BodyReader(source.attachment))


def _parse(text: bytes, path: Path) -> Json:
    check_format(text, path)
    if not text.startswith((b"{", b"[")) and plain_name(path).endswith((".yaml", ".yml")):
        from pytest_envfidelity.recording.cassettes.document import parse_yaml

        return parse_yaml(text, path)
    return parse_large(text, path, _LONG_ARRAYS) if len(text) >= LARGE_FROM_BYTES else parse_json(text, path)


def find_recordings(path: Path, also: Collection[str] = ()) -> list[Path]:
    """The file itself, or the recordings directly in a folder, by name. `also` adds suffixes to look for."""
    suffixes = (*_SUFFIXES, *also)
    try:
        if not path.exists():
            raise InputError(path, "no such file or folder", "Check the path.")
        if not path.is_dir():
            return [path]
        found = [child for child in path.iterdir() if _has_recording_name(child, suffixes) and not child.is_dir()]
    except OSError as error:
        raise InputError(path, f"cannot be read ({error.strerror})", "Check the path and its permissions.") from None
    if not found:
        raise InputError(path, f"the folder holds no recording ({', '.join(suffixes)})", "Name one that does.")
    return sorted(found, key=lambda child: child.name)


def _has_recording_name(path: Path, suffixes: tuple[str, ...]) -> bool:
    is_listed = plain_name(path).endswith(suffixes)
    return is_listed and not path.name.startswith(".") and not _BODY_FILE.fullmatch(path.name)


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
