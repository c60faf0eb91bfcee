"""A recording's text as data, be it JSON or YAML."""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path

from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.files import parse_json, plain_name
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.recording.har.entries import MAX_ENTRIES
from pytest_envfidelity.recording.large import parse_large

LARGE_FROM_BYTES = 4 << 20
YAML_SUFFIXES = (".yaml", ".yml")

_LONG_ARRAYS = {
    ("log", "entries"): MAX_ENTRIES,
    ("normalized_result", "records"): MAX_ENTRIES,
    ("normalized_result", "events", "items"): 10 * MAX_ENTRIES,  # a request has about five events
    ("interactions",): MAX_ENTRIES,
    ("http_interactions",): MAX_ENTRIES,
}
_JSON_START = re.compile(rb"\s*[\[{]")
_YAML_CASSETTE = re.compile(
    rb"""^["']?(?:http_)?interactions["']? *:"""
    rb"|\A(?:[#%].*\n|---.*\n|\s)*+(?:- +(?:request: *(?:!!python|\r?\n)|!ruby/struct:VCR)|requests:\s+- +body:)",
    re.MULTILINE,
)


def is_yaml_cassette(text: bytes) -> bool:
    """Going by its top lines, so that a damaged one counts too."""
    return not _JSON_START.match(text) and _YAML_CASSETTE.search(text) is not None


def parse_recording(text: bytes, path: Path) -> Json:
    is_named_yaml = plain_name(path).endswith(YAML_SUFFIXES)
    if is_yaml_cassette(text) or (is_named_yaml and not _JSON_START.match(text)):
        return _parse_yaml(text, path)
    try:
        return parse_large(text, path, _LONG_ARRAYS) if len(text) >= LARGE_FROM_BYTES else parse_json(text, path)
    except InputError:
        if is_named_yaml:  # in flow style
            with suppress(InputError):
                return _parse_yaml(text, path)
        raise


def _parse_yaml(text: bytes, path: Path) -> Json:
    from pytest_envfidelity.recording.cassettes.document import parse_yaml  # a run on HAR need not import PyYAML

    return parse_yaml(text, path)
