"""A manifest file in, one Manifest out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.files import as_utf8, parse_edited_json, read_bytes
from pytest_envfidelity.manifest.document import manifest_of
from pytest_envfidelity.manifest.model import Manifest, Tool
from pytest_envfidelity.manifest.rea import is_rea_manifest, rea_manifest
from pytest_envfidelity.recording.mistakes import check_format, wrong_file
from pytest_envfidelity.recording.model import Recording
from pytest_envfidelity.recording.prefixes import parse_prefixes, prefix_of
from pytest_envfidelity.recording.rea.envelope import is_evidence
from pytest_envfidelity.recording.source import file_id
from pytest_envfidelity.recording.syntax import is_yaml_cassette, parse_recording

MAX_MANIFEST_BYTES = 256 << 20


def read_manifest(path: Path, capture: Recording | None, strip: Iterable[str] = ()) -> Manifest:
    """Read REA's manifest or ours, and check that it belongs to `capture`. `strip` are the run's prefixes."""
    stored = read_bytes(path, MAX_MANIFEST_BYTES)
    text = as_utf8(stored, path, MAX_MANIFEST_BYTES)
    check_format(text, path)
    document = parse_recording(text, path) if is_yaml_cassette(text) else parse_edited_json(text, path)
    if is_rea_manifest(document):
        return _without_prefixes(rea_manifest(document, path, capture), strip)
    if (
        not isinstance(document, dict)
        or is_evidence(document)
        or document.keys().isdisjoint(("manifest_format", "tools"))
    ):
        remedy = "Give REA's environment manifest or one from `envfidelity manifest`, or leave out --env-manifest."
        raise wrong_file(document, path, "a manifest", remedy)
    manifest = _without_prefixes(manifest_of(document, path, file_id(stored)), strip)
    return _citing(manifest, capture, path) if capture else manifest


def _without_prefixes(manifest: Manifest, given: Iterable[str]) -> Manifest:
    """A manifest that was written without the option still has them in its templates."""
    prefixes = parse_prefixes(given)

    def stripped(tool: Tool) -> Tool:
        prefix = prefix_of(tool.path_template, prefixes)
        params = tuple(replace(param, index=param.index - prefix.count("/")) for param in tool.params)
        return replace(tool, path_template=tool.path_template.removeprefix(prefix) or "/", params=params)

    return replace(manifest, tools=tuple(map(stripped, manifest.tools))) if prefixes else manifest


def _citing(manifest: Manifest, capture: Recording, source: Path) -> Manifest:
    """Our file cites no records, so that it survives edits and a new recording. They are matched here instead."""
    ordinals: defaultdict[str, list[int]] = defaultdict(list)
    for exchange in capture.own:
        if exchange.call and (tool := manifest.match(exchange.call)):
            ordinals[tool.name].append(exchange.ordinal)
    if not ordinals:
        cause = f"this is the manifest of another capture: none of its tools matches a request in {capture.path}"
        raise InputError(source, cause, "Write one for this capture with `envfidelity manifest`, or leave it out.")
    tools = tuple(replace(tool, record_ordinals=tuple(sorted(ordinals[tool.name]))) for tool in manifest.tools)
    return replace(manifest, tools=tools)
