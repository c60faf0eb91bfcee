"""Says what a file is, when it is not what was asked for."""

from __future__ import annotations

import re
from pathlib import Path

from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import cut
from pytest_envfidelity.recording.members import member, objects_at, text_at

_NOT_JSON = (
    (
        re.compile(rb"(?:evidence_id|evidence_format|subject|provider|code|ok): \S|subject:\s"),
        "not JSON: this looks like REA's default output (TOON)",
        "Run the REA command again with --json.",
    ),
    (
        re.compile(rb"\d+:\d+:[a-z_]+[;,]"),
        "not JSON: this looks like a mitmproxy flow file",
        "Convert it: mitmdump -nr FILE --set hardump=OUT.har",
    ),
    (
        re.compile(rb"version https://git-lfs"),
        "not JSON: this is a Git LFS pointer",
        "Fetch the file itself with `git lfs pull`.",
    ),
    (
        re.compile(rb"\s*<"),
        "not JSON: this looks like HTML or XML",
        "Download the raw file, or export the recording as HAR.",
    ),
)


def check_format(text: bytes, source: Path) -> None:
    """Raise InputError for each format that is easily mistaken for JSON."""
    for pattern, cause, remedy in _NOT_JSON:
        if pattern.match(text):
            raise InputError(source, cause, remedy)


def wrong_file(document: Json, source: Path, wanted: str, remedy: str) -> InputError:
    """The error for a document that is not the `wanted` kind. `remedy` says how to get that kind."""
    if not isinstance(document, dict):
        return InputError(source, f"this JSON is not {wanted}", remedy)
    if "evidence_id" not in document:
        if "code" in document and "message" in document:
            said = cut(f"{document['code']}: {document['message']}", 200)
            cause = f"this is an error that REA printed ({said})"
            return InputError(source, cause, "Deal with it and run the REA command again.")
        if "ok" in document and "meta" in document:
            cause = "this is REA's --full-output wrapper"
            return InputError(source, cause, "Run the REA command again with --json and without --full-output.")
        if any("evidence_id" in record for record in objects_at(document, "records")):
            cause = "this is a bundle of Evidence from REA's --evidence_output"
            return InputError(source, cause, "Save what the one REA command prints with --json.")
    kind = _kind_of(document)
    return InputError(source, f"this is {kind}, not {wanted}" if kind else f"this JSON is not {wanted}", remedy)


def _kind_of(document: dict[str, Json]) -> str | None:
    if "manifest_format" in document or member(document, "normalized_result", "kind") == "environment-manifest":
        return "a manifest (for --env-manifest)"
    if "evidence_id" in document:
        return f"REA's Evidence of the operation {cut(text_at(document, 'operation'), 60)!r}"
    if "log" in document:
        return "a HAR recording (for --env-evidence or --probe)"
    if "summary" in document and "probes" in document:
        return "a comparison report"
    if "openapi" in document or "swagger" in document:
        return "an OpenAPI description"
    if "info" in document and "item" in document:
        return "a Postman collection"
    return None
