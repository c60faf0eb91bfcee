"""Reading files as people save them, and writing files that are whole or absent."""

from __future__ import annotations

import codecs
import gzip
import io
import json
import os
import re
import stat
import time
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import cut

MAX_FILE_BYTES = 1 << 30
"""The limit on a file, and on what it unpacks to."""

GZIP_MAGIC = b"\x1f\x8b"
_UTF8_MARKS = re.compile(b"(?:%s)++" % codecs.BOM_UTF8)
_OTHER_QUOTES = ("'", "“", "”", "„", "‘")
_CHUNK = 1 << 20
_WAITS_FOR_READERS = (0.01, 0.05, 0.2, 0.5)
_MARKED_ENCODINGS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def plain_name(path: Path) -> str:
    """The file's name in lower case and without `.gz`, to tell its kind by."""
    return path.name.lower().removesuffix(".gz")


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    """The file as it is stored."""
    try:
        if path.is_dir():
            raise InputError(path, "this is a folder", "Name a file.")
        if path.stat().st_size > limit:
            raise _too_large(path, limit)
        with path.open("rb") as stream:
            buffer = io.BytesIO()
            while chunk := stream.read(_CHUNK):  # a pipe has no size
                buffer.write(chunk)
                if buffer.tell() > limit:
                    raise _too_large(path, limit)
            return buffer.getvalue()
    except FileNotFoundError:
        raise InputError(path, "no such file", "Check the path.") from None
    except OSError as error:
        raise InputError(path, f"cannot be read ({error.strerror})", "Check the path and its permissions.") from None


def _too_large(source: Path | str, limit: int) -> InputError:
    return InputError(source, f"holds more than the limit of {limit / (1 << 20):g} MiB", "Split or trim it.")


def as_utf8(data: bytes, source: Path | str, limit: int = MAX_FILE_BYTES) -> bytes:
    """A text file's content, unpacked if it is gzip, as UTF-8 without a byte-order mark."""
    if data.startswith(GZIP_MAGIC):
        data = _gunzip(data, source, limit)
    encoding = next((name for mark, name in _MARKED_ENCODINGS if data.startswith(mark)), None)
    if encoding is None and len(data) > 1 and data[:2].count(0) == 1:
        encoding = "utf-16-be" if data[0] == 0 else "utf-16-le"
    if encoding:
        try:
            data = data.decode(encoding, "surrogatepass").encode("utf-8", "surrogatepass")
        except UnicodeDecodeError:
            raise InputError(source, f"is damaged {encoding.upper()} text", "Save it again as UTF-8.") from None
    if marks := _UTF8_MARKS.match(data):
        data = data[marks.end() :]
    if not data or data.isspace():
        raise InputError(source, "the file is empty", "Write or export it again.")
    return data


def _gunzip(data: bytes, source: Path | str, limit: int) -> bytes:
    try:
        # Measure first: a small file that unpacks past the limit is then refused without the memory to hold it.
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as stream:
            size = 0
            while chunk := stream.read(_CHUNK):
                size += len(chunk)
                if size > limit:
                    raise _too_large(source, limit)
            stream.rewind()
            return stream.read(size)  # gzip.decompress takes quadratic time on a file of many members
    except (OSError, EOFError, zlib.error):
        raise InputError(source, "is a damaged or cut gzip file", "Copy or pack it again.") from None


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """The text of a file in UTF-8, UTF-16 or UTF-32, gzipped or not."""
    data = as_utf8(read_bytes(path, limit), path, limit)
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        raise _not_utf8(path, error) from None


def read_json(path: Path, limit: int = MAX_FILE_BYTES) -> Json:
    """The JSON document in a file that `read_text` could read."""
    return parse_json(as_utf8(read_bytes(path, limit), path, limit), path)


def read_edited_json(path: Path, limit: int = MAX_FILE_BYTES) -> Json:
    """`read_json` for a file that people edit."""
    return parse_edited_json(as_utf8(read_bytes(path, limit), path, limit), path)


def parse_edited_json(data: bytes, source: Path | str) -> Json:
    """Refuses a name that an object has twice, as after a merge, since JSON would silently drop the first."""

    def check(members: list[tuple[str, Json]]) -> None:
        if len(dict(members)) < len(members):
            ((name, _),) = Counter(name for name, _ in members).most_common(1)
            raise InputError(source, f"one object has {cut(name, 60)!r} twice", "Keep one, or make it two objects.")

    document = parse_json(data, source)
    json.loads(data, object_pairs_hook=check)
    return document


def parse_json(data: bytes, source: Path | str) -> Json:
    """`data` as JSON, or an InputError that says where it is not."""
    with json_mistakes(source):
        return jsonvalue.loads(data)


@contextmanager
def json_mistakes(source: Path | str) -> Iterator[None]:
    """Turns what a JSON parser raises into an InputError."""
    try:
        yield
    except UnicodeDecodeError as error:
        raise _not_utf8(source, error) from None
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        if error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated"):
            raise InputError(source, f"the JSON is cut short ({where})", "Export or copy the file again.") from None
        raise InputError(source, f"not JSON ({error.msg} at {where})", _remedy_for(error)) from None
    except RecursionError:
        cause = f"the JSON is nested past the limit of {jsonvalue.MAX_DOCUMENT_DEPTH} levels"
        raise InputError(source, cause, "Name another file.") from None
    except ValueError:
        raise InputError(source, "a number is longer than the limit of 4300 digits", "Put it in quotes.") from None


def _remedy_for(error: json.JSONDecodeError) -> str:
    """The slips of a file that people edit."""
    before, rest = error.doc[max(0, error.pos - 200) : error.pos], error.doc[error.pos : error.pos + 200]
    if rest.startswith(("<<<<<<<", "=======", ">>>>>>>")):
        return "Resolve the merge conflict there."
    if rest.startswith(("//", "/*", "#")):
        return "Remove the comment, since JSON has none."
    if rest.startswith("```"):
        return "Remove the Markdown fence around it."
    if rest.startswith(_OTHER_QUOTES):
        return 'Put text in straight double quotes (").'
    if "escape" in error.msg:
        return "Write each backslash twice, as in \\\\d+."
    if "',' delimiter" in error.msg and rest.startswith(('"', "{", "[")):
        return "Add a comma before it."
    if "trailing comma" in error.msg or (before.rstrip().endswith(",") and rest.startswith(("]", "}"))):
        return "Remove the comma before the closing bracket."
    return "Correct it, or name another file."


def _not_utf8(source: Path | str, error: UnicodeDecodeError) -> InputError:
    line = error.object.count(b"\n", 0, error.start) + 1
    return InputError(source, f"not UTF-8 text (line {line})", "Save it as UTF-8, or name another file.")


def write_atomically(path: Path, data: bytes | str) -> None:
    """Replace `path` in one step, making its folder. A failure or a kill leaves the old file whole.

    A name that ends in `.gz` gets gzip.
    """
    content = data.encode("utf-8", "backslashreplace") if isinstance(data, str) else data
    if path.suffix.lower() == ".gz":
        content = gzip.compress(content, mtime=0)
    try:
        if path.exists() and not path.is_file():  # a pipe or a device is written to, never replaced
            path.write_bytes(content)
        else:
            _replace(Path(os.path.realpath(path)), content)
    except OSError as error:
        raise InputError(path, f"cannot be written ({error.strerror})", "Check the path and the disk.") from None


def _replace(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".envfidelity-{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as stream:
            if os.name == "posix" and path.exists():  # on Windows a read-only draft could not be deleted
                draft.chmod(stat.S_IMODE(path.stat().st_mode))
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        _move(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def _move(draft: Path, path: Path) -> None:
    """Windows refuses for as long as an editor or a virus scanner has the target open."""
    for seconds in _WAITS_FOR_READERS:
        try:
            draft.replace(path)
        except PermissionError:
            time.sleep(seconds)
        else:
            return
    draft.replace(path)


def write_json(path: Path, document: Json, *, finite: bool = False) -> None:
    """Write an indented document atomically."""
    write_atomically(path, jsonvalue.dumps(document, indent=True, finite=finite) + b"\n")
