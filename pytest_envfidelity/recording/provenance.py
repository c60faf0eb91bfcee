"""Which of our writers made a HAR file, since each may replace only its own."""

from __future__ import annotations

from pytest_envfidelity.core.files import parse_json
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.outputs import Kind
from pytest_envfidelity.recording.members import member, objects_at, text_at

SOURCE = "_source"
"""Our member of a HAR log: the name of the plan or recording that was sent, `proxy` or `record_probe`."""


def source_of(text: bytes) -> str | None:
    """Empty for a file of ours that does not say. None for any other file."""
    document = parse_json(text, "")
    return text_at(document, "log", SOURCE) if _is_ours(document) else None


def _is_transcript(text: bytes) -> bool:
    """A recorder times its calls, and a transcript does not."""
    document = parse_json(text, "")
    is_timed = any(entry.get("time") for entry in objects_at(document, "log", "entries"))
    return _is_ours(document) and not is_timed and member(document, "log", SOURCE) is None


def _is_ours(document: Json) -> bool:
    return text_at(document, "log", "creator", "name") == "pytest-envfidelity"


TRANSCRIPT = Kind("a transcript", _is_transcript)
