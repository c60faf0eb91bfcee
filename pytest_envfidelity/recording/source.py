"""Opens a recording's file: plain, gzipped or in a zip, with the bodies that lie beside it."""

from __future__ import annotations

import hashlib
import io
import posixpath
import zipfile
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.files import MAX_FILE_BYTES, as_utf8, read_bytes
from pytest_envfidelity.recording.packing import MAX_UNPACKED_BYTES, Unpacker

_ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
_ZLIB_MAGIC = b"\x78\x9c"
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, OverflowError, NotImplementedError)
_BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # zipfile unpacks the others without a limit
_ENCRYPTED = 0x1


class Source(NamedTuple):
    text: bytes
    """The document, in UTF-8."""
    file_id: str
    attachment: Callable[[str], bytes | None]
    """The bytes of a body file that the document names, if it is there."""


def file_id(stored: bytes) -> str:
    """The id of a file that REA did not write."""
    return "ev_" + hashlib.sha256(stored).hexdigest()


def open_source(path: Path) -> Source:
    stored = read_bytes(path)
    if not stored.startswith(_ZIP_MAGIC):
        return Source(as_utf8(_inflated(stored, path), path), file_id(stored), _files_beside(path))
    archive = _Archive(stored, path)
    name = archive.recording_name()
    attachment = cache(lambda beside: archive.read(posixpath.join(posixpath.dirname(name), beside)))
    return Source(as_utf8(archive.read(name) or b"", path), file_id(stored), attachment)


def _inflated(stored: bytes, path: Path) -> bytes:
    """Ruby VCR's `compressed` serializer writes a zlib stream."""
    if not stored.startswith(_ZLIB_MAGIC):
        return stored
    text = Unpacker().unpacked(stored, "deflate")
    if text is None:
        cause = f"is a damaged zlib file, or unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 20} MiB"
        raise InputError(path, cause, "Record it again without compression.")
    return text


def _files_beside(recording: Path) -> Callable[[str], bytes | None]:
    room = MAX_FILE_BYTES

    @cache
    def content(path: Path) -> bytes:
        nonlocal room
        room -= path.stat().st_size
        if room < 0:
            raise _too_large(recording)
        return read_bytes(path)

    def attachment(name: str) -> bytes | None:
        if name.startswith(("/", "\\")):  # even resolving it could reach a network share
            return None
        try:
            folder = recording.resolve().parent
            path = (folder / name.replace("\\", "/")).resolve()
            return content(path) if path.is_relative_to(folder) and path.is_file() else None
        except (OSError, ValueError, RuntimeError):  # no possible file name, or a loop of links
            return None

    return attachment


class _Archive:
    def __init__(self, stored: bytes, path: Path) -> None:
        self._path = path
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(stored))
        except _ZIP_FAULTS:
            raise self._damaged() from None
        self._members = {info.filename.replace("\\", "/"): info for info in self._zip.infolist()}
        if sum(info.file_size for info in self._members.values()) > MAX_FILE_BYTES:
            raise _too_large(path)

    def recording_name(self) -> str:
        """The one HAR in the archive, or failing that its one JSON file."""
        visible = [name for name in self._members if not posixpath.basename(name).startswith(".")]
        hars, others = ([name for name in visible if name.lower().endswith(suffix)] for suffix in (".har", ".json"))
        if len(hars) > 1:
            raise InputError(self._path, f"the zip holds {len(hars)} HAR files", "Unpack it and name its folder.")
        if hars or len(others) == 1:
            return (hars or others)[0]
        if any(name.endswith(".trace") for name in visible):
            raise InputError(self._path, "this is a Playwright trace", "Record with `record_har_path` instead.")
        raise InputError(self._path, "the zip holds no HAR file", "Export the recording as HAR.")

    def read(self, name: str) -> bytes | None:
        info = self._members.get(posixpath.normpath(name)) or self._members.get(name)
        if info is None:
            return None
        if info.flag_bits & _ENCRYPTED or info.compress_type not in _BOUNDED_METHODS:
            raise InputError(self._path, "the zip is encrypted or packed by an unusual method", "Unpack it first.")
        try:
            with self._zip.open(info) as stream:
                return stream.read(info.file_size + 1)  # never more than it declared, whatever it holds
        except _ZIP_FAULTS:
            raise self._damaged() from None

    def _damaged(self) -> InputError:
        return InputError(self._path, "is a damaged or cut zip file", "Copy or pack it again.")


def _too_large(path: Path) -> InputError:
    cause = f"with its bodies, it unpacks to more than the limit of {MAX_FILE_BYTES >> 20} MiB"
    return InputError(path, cause, "Split or trim it.")
