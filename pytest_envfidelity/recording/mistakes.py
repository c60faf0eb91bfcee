"""Says what a file is, when it is not what was asked for."""

from __future__ import annotations

import re
from pathlib import Path

from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.files import plain_name
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import cut
from pytest_envfidelity.recording.cassettes.formats import format_of
from pytest_envfidelity.recording.members import member, objects_at, text_at
from pytest_envfidelity.recording.syntax import YAML_SUFFIXES

LFS_POINTER = b"version https://git-lfs"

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
        re.compile(LFS_POINTER),
        "not JSON: this is a Git LFS pointer",
        "Fetch the file itself with `git lfs pull`.",
    ),
    (
        re.compile(rb"\s*<(?!<<|%)"),
        "not JSON: this looks like HTML or XML",
        "Download the raw file, or export the recording as HAR.",
    ),
    (re.compile(rb"\s*<%"), "this is an ERB template, which only Ruby can fill in", "Record it again without ERB."),
    (
        re.compile(rb"SQLite format 3\x00"),
        "this is an SQLite database, such as a cache of requests",
        "Export the calls as HAR.",
    ),
    (
        re.compile(rb"\x80[\x02-\x05]"),
        "this looks like a Python pickle, which cannot be opened safely",
        "Record it again as YAML, JSON or HAR.",
    ),
    (
        re.compile(rb"\xd4\xc3\xb2\xa1|\xa1\xb2\xc3\xd4|\x0a\x0d\x0d\x0a.{4}\x4d\x3c", re.DOTALL),
        "this is a packet capture",
        "Record the calls as HAR.",
    ),
)
_KINDS = (
    ("log", "a HAR recording (for --env-evidence or --probe)"),
    ("summary probes", "a comparison report"),
    ("openapi", "an OpenAPI description"),
    ("swagger", "an OpenAPI description"),
    ("info item", "a Postman collection"),
    ("consumer provider", "a Pact contract"),
    ("steps", "a plan (for `envfidelity record`)"),
    ("mappings", "a set of WireMock stubs"),
    ("Entries Variables", "a file of Azure's test proxy"),
    ("Entries Converter", "a file of Google's httpreplay"),
    ("Name Tracks", "a cassette of govcr, which is not go-vcr"),
    ("status_code data", "an answer that placebo saved"),
    ("interactions", "a cassette whose requests have no `uri` or `url`"),
    ("http_interactions", "a cassette whose requests have no `uri`"),
    ("responses", "a file of the `responses` library, which keeps no request bodies"),
    ("services", "a Compose file"),
    ("jobs", "a CI workflow"),
    ("apiVersion kind", "a Kubernetes object"),
)
"""By the members at the top."""
_KINDS_OF_LISTS = (
    (("request", "request_body"), "a cassette of ExVCR"),
    (("request", "url"), "a cassette of PHP-VCR"),
    (("scope",), "a file of nock"),
)
"""By a member of the first item."""


def check_format(text: bytes, source: Path) -> None:
    """Raise InputError for each format that is easily mistaken for JSON."""
    for pattern, cause, remedy in _NOT_JSON:
        if pattern.match(text):
            raise InputError(source, cause, remedy)


def wrong_file(document: Json, source: Path, wanted: str, remedy: str) -> InputError:
    """The error for a document that is not the `wanted` kind. `remedy` says how to get that kind."""
    if isinstance(document, dict) and "evidence_id" not in document:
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
    syntax = "YAML" if plain_name(source).endswith(YAML_SUFFIXES) else "JSON"
    return InputError(source, f"this is {kind}, not {wanted}" if kind else f"this {syntax} is not {wanted}", remedy)


def _kind_of(document: Json) -> str | None:
    if format_of(document):
        return "a cassette (for --env-evidence or --probe)"
    if not isinstance(document, dict):
        first = document[0] if isinstance(document, list) and document else None
        return next((kind for names, kind in _KINDS_OF_LISTS if member(first, *names) is not None), None)
    if "manifest_format" in document or member(document, "normalized_result", "kind") == "environment-manifest":
        return "a manifest (for --env-manifest)"
    if "evidence_id" in document:
        return f"REA's Evidence of the operation {cut(text_at(document, 'operation'), 60)!r}"
    return next((kind for names, kind in _KINDS if document.keys() >= set(names.split())), None)
