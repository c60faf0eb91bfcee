"""What a command may replace: only its own earlier output, as it wrote it.

The file's content decides, so no link and no spelling of a path gets round it. Every writer asks `check_outputs`
before it starts its work.
"""

from __future__ import annotations

import hashlib
import os
import re
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from pytest_envfidelity.core import files, jsonvalue
from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.jsonvalue import Json

FORCE = "Choose another path, or add --force to replace it."

_NOTHING = re.compile(rb"\s*+(?:\{\s*+\}|\[\s*+\]|[A-Za-z .,!]{1,40})?\s*+")
"""Empty, or a few words such as the `Not run.` that a CI job puts there first."""


class Kind(NamedTuple):
    """A kind of output."""

    name: str
    recognises: Callable[[bytes], object]
    """Whether this text, in UTF-8, is such an output and can be made again."""


class Output(NamedTuple):
    path: Path | None
    """None if the user did not ask for it."""
    kind: Kind
    flag: str = "--output"


def _kind(name: str, pattern: bytes) -> Kind:
    return Kind(name, re.compile(pattern, re.DOTALL).match)


def _json_with(member: bytes) -> bytes:
    return rb'\s*\{.*?"%s"\s*:\s*\d' % member  # inside a recorded body the quotes would be escaped


REPORT = _kind("a report", _json_with(b"report_format"))
MARKDOWN = _kind("a summary", rb"## Environment fidelity")
PAGE = _kind("a report's page", rb'<!DOCTYPE html>.*?id="(?:envfidelity|head-title)"')  # the second is pytest-html's
JUNIT = _kind("a JUnit report", rb"(?:<\?xml[^>]*>\s*)?<testsuite")
COVERAGE = _kind("a coverage report", rb"State: \d+ entit|" + _json_with(b"coverage_format"))
DIVERGENCE = _kind("a diff", rb"(?:Equivalent|Diverged): baseline |" + _json_with(b"diff_format"))
UPDATED = Kind("a file that is read first, and loses nothing", lambda _: True)


def check_outputs(outputs: Iterable[Output], inputs: Iterable[Path | None] = (), *, force: bool = False) -> None:
    """Raises InputError if an output cannot be written, is another output too, or without `force` would lose a file."""
    read, written = {identity(path) for path in inputs if path}, set()
    for path, kind, flag in outputs:
        if path is None:
            continue
        real = _real(path)
        if os.path.isdir(real):  # noqa: PTH112 - Path.is_dir raises on a name that is too long
            raise InputError(path, f"is a folder, and {flag} takes a file", "Add a file name.")
        if _is_stream(path):
            continue
        if identity(path) in written:
            raise InputError(path, f"{flag} would overwrite another output of this command", "Choose another path.")
        written.add(identity(path))
        if identity(path) in read and not force:
            raise InputError(path, f"{flag} would overwrite a file that this command uses", FORCE)
        if not (force or is_replaceable(path, kind)):
            raise InputError(path, f"{flag} would overwrite a file that is not {kind.name}", FORCE)
        _check_folder(real, path)


def is_replaceable(path: Path, kind: Kind | None = None) -> bool:
    """Whether writing there loses nothing, or only an earlier output of that kind."""
    real = _real(path)
    if not os.path.isfile(real):  # noqa: PTH113 - as above
        return True
    try:
        stored = files.read_bytes(real)
        return bool(_NOTHING.fullmatch(stored) or (kind and kind.recognises(files.as_utf8(stored, real))))
    except InputError:  # what cannot be read is not known to be ours
        return False


def identity(path: Path) -> object:
    """Equal for all names of one file: links of both kinds, `..`, and another case where the system ignores it."""
    real = _real(path)
    try:
        status = real.stat()
    except OSError:
        return os.path.normcase(real)
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.normcase(real)


def sealed(document: dict[str, Json], member: str) -> dict[str, Json]:
    """A document that people go on to edit, with a note under `member` that shows whether they have."""
    content = {name: value for name, value in document.items() if name != member}
    checksum = hashlib.sha256(jsonvalue.dumps(content, sort_keys=True)).hexdigest()[:16]
    return {member: f"Written by envfidelity, checksum {checksum}. Once edited, only --force replaces it.", **content}


def is_unedited(text: bytes, member: str) -> bool:
    document = files.parse_edited_json(text, "")
    return isinstance(document, dict) and document == sealed(document, member)


def _real(path: Path) -> Path:
    """Where a write would land, even through a folder that is yet to be made."""
    return Path(os.path.realpath(path))


def _is_stream(path: Path) -> bool:
    """A pipe or a device is written to, never replaced."""
    return os.path.exists(path) and not os.path.isfile(path)  # noqa: PTH110, PTH113 - as above


def _check_folder(real: Path, output: Path) -> None:
    """Learn it now, and not after a server has been reset and driven."""
    try:
        nearest = next(folder for folder in real.parents if folder.exists())
        if not nearest.is_dir():
            raise InputError(output, f"cannot be written, since {nearest.name} is not a folder", "Choose another path.")
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(output, f"cannot be written ({error.strerror})", "Choose another path.") from None
