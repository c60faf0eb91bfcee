"""REA's inspection of a HAR file: the same entries, less what was redacted."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path

from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import cut
from pytest_envfidelity.recording.har.bodies import BODY_LOST
from pytest_envfidelity.recording.large import ARRAYS
from pytest_envfidelity.recording.members import count_at, member, objects_at, text_at
from pytest_envfidelity.recording.rea.envelope import damaged

_CONTENT = "/response/content"
_TEXT = f"{_CONTENT}/text"
_HIDE_THE_ANSWER = ("", "/response", _CONTENT, _TEXT, f"{_CONTENT}/encoding")


def inspection_entries(result: Json, source: Path) -> Iterator[tuple[int, Json]]:
    """Each record's ordinal and HAR entry. A body that a redaction touched counts as not recorded."""
    if member(result, "format") != "har":
        cause = f"this inspects a capture of format {cut(text_at(result, 'format'), 20)!r}, not a HAR file"
        raise InputError(source, cause, "Export the capture as HAR, and use that file or its inspection.")
    records = member(result, "records")
    if not isinstance(records, ARRAYS):
        cause = "this inspection has no records, as with REA's --detail summary"
        raise InputError(source, cause, "Run the REA command again without --detail summary.")
    return _entries(records, source)


def _entries(records: Iterable[Json], source: Path) -> Iterator[tuple[int, Json]]:
    seen: set[int] = set()
    for record in records:
        ordinal = count_at(record, "ordinal")
        if ordinal is None or ordinal in seen:
            raise damaged(source, "a record has no ordinal of its own")
        seen.add(ordinal)
        entry = record.get("reported")
        if text_at(entry, "response", "status"):  # to REA, a status in quotes is no answer
            entry["response"] = None
        if isinstance(member(entry, "response", "content"), dict) and not _answer_is_whole(record):
            entry["response"]["content"] = {"mimeType": entry["response"]["content"].get("mimeType")}
        if isinstance(member(entry, "request"), dict) and not _request_is_whole(record):
            entry["request"] |= {"postData": None, BODY_LOST: True}
        yield ordinal, entry


def _answer_is_whole(record: dict[str, Json]) -> bool:
    content = record["reported"]["response"]["content"]
    encoding = content.get("encoding")
    for redaction in objects_at(record, "redactions"):
        if "scope" not in redaction and redaction.get("pointer") in _HIDE_THE_ANSWER:
            return False
        if "scope" in redaction and redaction.get("pointer") == _CONTENT and encoding is None:
            return False  # the member that is gone may have been the encoding
    binary = [item for item in objects_at(record, "binary_fields") if item.get("pointer") in _HIDE_THE_ANSWER]
    if any(item.get("state") != "retained" for item in binary):
        return False
    if encoding is None:
        return True
    text = "".join(text_at(content, "text").split())
    return encoding == "base64" and (not text or any(item.get("content_base64") == text for item in binary))


def _request_is_whole(record: dict[str, Json]) -> bool:
    pointers = (text_at(redaction, "pointer") for redaction in objects_at(record, "redactions"))
    has_text = text_at(record, "reported", "request", "postData", "text")
    return bool(has_text) or not any(pointer.startswith("/request/postData") for pointer in pointers)
