"""Finding the recordings in a folder."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NoReturn

from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.files import parse_json, plain_name
from pytest_envfidelity.recording.cassettes.formats import format_of, is_empty_cassette
from pytest_envfidelity.recording.mistakes import LFS_POINTER
from pytest_envfidelity.recording.source import open_source
from pytest_envfidelity.recording.syntax import YAML_SUFFIXES, is_yaml_cassette

_SUFFIXES = (".har", ".json", ".zip")
_BODY_FILE = re.compile(r"[0-9a-f]{40}\.\w+")  # Playwright keeps bodies beside the HAR, named by their digest
_BACKUP = re.compile(r"\.(?:ya?ml|json)\W|\.(?:bak|old|orig|tmp|md|rst|txt|py|rb|go)$|~$")
_NO_INTERACTIONS = re.compile(rb"^(?:http_)?interactions: *(?:\[\]|null)\s*$", re.MULTILINE)
_STARTS_AS_CASSETTE = re.compile(rb'\s*\{[^\[{]{0,200}"(?:http_)?interactions"\s*:')
_HEAD_BYTES = 4096
_MOST_BYTES_WITHOUT_CALLS = 1024


def find_recordings(path: Path, also: Collection[str] = ()) -> list[Path]:
    """The file itself, or a folder's recordings and the cassettes below it, by path. `also` adds suffixes."""
    suffixes = (*_SUFFIXES, *also)
    try:
        if not path.exists():
            raise InputError(path, "no such file or folder", "Check the path.")
        if not path.is_dir():
            return [path]
        found = [file for file in _files_below(path) if _is_recording(file, suffixes if file.parent == path else ())]
    except OSError as error:
        where = error.filename or path
        raise InputError(where, f"cannot be read ({error.strerror})", "Check the path and its permissions.") from None
    if not found:
        cause = f"the folder holds no recording ({', '.join(suffixes)}, or a cassette with calls)"
        raise InputError(path, cause, "Name one that does.")
    return sorted(found, key=lambda file: file.parts)


def _files_below(root: Path) -> Iterator[Path]:
    def fail(error: OSError) -> NoReturn:
        raise error

    for folder, folders, names in os.walk(root, onerror=fail):
        folders[:] = [name for name in folders if not _is_foreign(Path(folder, name))]
        yield from (Path(folder, name) for name in names if not name.startswith("."))


def _is_foreign(folder: Path) -> bool:
    return folder.name.startswith((".", "__pycache__", "node_modules")) or os.path.lexists(folder / "pyvenv.cfg")


def _is_recording(path: Path, suffixes: tuple[str, ...]) -> bool:
    """A name with one of the suffixes will do. Any other file must show that it is a cassette, if a damaged one."""
    name = plain_name(path)
    if _BODY_FILE.fullmatch(path.name):
        return False
    if name.endswith(suffixes):
        return not (path.is_file() and path.stat().st_size < _MOST_BYTES_WITHOUT_CALLS and _has_no_calls(path))
    if not path.is_file():
        return False
    if name.endswith(".json"):
        return _is_json_cassette(path)
    if name.endswith((*YAML_SUFFIXES, ".zz")):
        try:
            text = open_source(path).text
        except InputError as error:
            return "is empty" not in error.cause  # reading it says what is wrong
    elif _BACKUP.search(name):
        return False
    else:  # VCR.py adds no suffix unless it is told to
        with path.open("rb") as stream:
            text = stream.read(_HEAD_BYTES)
    is_pointer = name.endswith(YAML_SUFFIXES) and text.startswith(LFS_POINTER)
    is_cassette = is_yaml_cassette(text) and not _NO_INTERACTIONS.search(text)
    return is_pointer or is_cassette or (_STARTS_AS_CASSETTE.match(text) is not None and not _has_no_calls(path))


def _has_no_calls(path: Path) -> bool:
    try:
        text = open_source(path).text
        return _NO_INTERACTIONS.search(text) is not None or is_empty_cassette(parse_json(text, path))
    except InputError:
        return False


def _is_json_cassette(path: Path) -> bool:
    text = b""
    try:
        text = open_source(path).text
        return format_of(parse_json(text, path)) is not None
    except InputError:
        return _STARTS_AS_CASSETTE.match(text) is not None
