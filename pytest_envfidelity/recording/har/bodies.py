"""Bodies, in the many ways that recorders store them."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Callable
from functools import lru_cache

from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.body import NO_BODY, Body, media_type_of
from pytest_envfidelity.core.files import GZIP_MAGIC
from pytest_envfidelity.core.forms import MULTIPART, URLENCODED, form_body
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import find_header
from pytest_envfidelity.core.text import shared
from pytest_envfidelity.core.urls import Pairs
from pytest_envfidelity.recording.members import count_at, objects_at, text_at
from pytest_envfidelity.recording.multipart import Part, multipart_body
from pytest_envfidelity.recording.origin import is_json_type
from pytest_envfidelity.recording.packing import Unpacker

BODY_LOST = "_bodyLost"
"""Our member of a HAR request that had a body which the file does not hold."""
ONE_BYTE_EACH = "_latin1"
"""Our member of a `postData` whose text has one character for each byte."""
UNFINISHED = "_unfinished"
"""Our member of a response's `content` that had not ended when the recording did."""

_DIGEST = re.compile("md5|digest|checksum|sha256", re.IGNORECASE)
_LONGEST_TOKEN = len("-Infinity")
_RECENT_BODIES = 256


def no_attachments(name: str) -> None:
    """For a recording that keeps no bodies in files of their own."""


class BodyReader:
    """Reads the bodies of one file. `attachment` gives the bytes of a body that is kept under a file name."""

    def __init__(self, attachment: Callable[[str], bytes | None] = no_attachments) -> None:
        self._attachment = attachment
        self._unpacker = Unpacker()
        self._body = lru_cache(maxsize=_RECENT_BODIES)(Body)
        """A read often repeats the answer before it. Requests share nothing, since an environment may change one."""

    def sent(self, request: dict[str, Json], headers: Pairs) -> Body:
        """A request's body: its text, else its parameters, else nothing or a body that was lost."""
        post = request.get("postData")
        if isinstance(post, dict):
            data = self._stored(post, headers)
            if _codings(headers) and _must_stay_packed(data, headers):
                data = self._stored({**post, "mimeType": ""}, ())
            if data:
                return Body(data, _content_type(post, headers))
            if parameters := objects_at(post, "params"):
                return _from_parameters(parameters, _content_type(post, headers))
        return Body.unknown(_content_type(post, headers)) if _had_body(request, headers) else NO_BODY

    def received(self, content: Json, headers: Pairs, *, bodiless: bool) -> Body:
        """A response's body. One that is `bodiless` by definition may still carry a browser's cached copy."""
        content_type = _content_type(content, headers)
        if bodiless:
            return self._body(b"", content_type)
        data = self._stored(content, headers) if isinstance(content, dict) else None
        size = count_at(content, "size")
        if data is None and size == 0 and find_header(headers, "content-length") == "0":
            data = b""
        if data is None or (size != len(data) and _is_cut_short(data, size, content_type)):
            return Body.unknown(content_type)
        return self._body(data, content_type)

    def _stored(self, content: dict[str, Json], headers: Pairs) -> bytes | None:
        text = content.get("text")
        if not text and (file_name := text_at(content, "_file")):
            return self._attachment(file_name)
        if isinstance(text, bytes):  # from a cassette
            return self._unpacked(text, content, headers)
        if not isinstance(text, str):
            return None
        if "encoding" in content and text_at(content, "encoding").lower() == "base64":
            return self._decoded(text, decode_base64, content, headers)
        if content.get(ONE_BYTE_EACH) is True:
            return self._unpacked(text.encode("latin-1", "replace"), content, headers)
        if content.get("_isBinary") is True:
            return self._decoded(text, _decode_hex, content, headers)
        return text.encode("utf-8", "surrogatepass")

    def _decoded(self, text: str, decode: Callable[[str], bytes | None], content: Json, headers: Pairs) -> bytes | None:
        data = decode(text)
        if data is not None:
            return self._unpacked(data, content, headers)
        plain = Body(text)
        if plain.kind != "json":
            return None
        # Either the label is wrong and this is the JSON itself, or it lists the chunks as they came off the wire.
        joined = _joined_chunks(plain.value, decode)
        if joined and (joined.startswith(GZIP_MAGIC) or _codings(headers) in ("br", "zstd", "deflate")):
            data = self._unpacker.unpacked(joined, _codings(headers) or "gzip")
            return None if data == joined else data
        return plain.data

    def _unpacked(self, data: bytes, content: Json, headers: Pairs) -> bytes | None:
        codings = _codings(headers)
        if not codings and not data.startswith(GZIP_MAGIC):
            return data
        is_json = is_json_type(media_type_of(_content_type(content, headers)))
        if is_json and "gzip" not in codings:  # a recorder may drop the header, and no JSON starts as gzip does
            codings += ", gzip"
        unpacked = self._unpacker.unpacked(data, codings)
        is_damaged = is_json and unpacked is data and Body(data).kind == "bytes"
        return None if is_damaged else unpacked


def _must_stay_packed(data: bytes | None, headers: Pairs) -> bool:
    """A request is sent unpacked only as text, and only if no header holds a digest of its packed bytes."""
    return Body(data or b"").kind == "bytes" or any(_DIGEST.search(name) for name, _ in headers)


def _codings(headers: Pairs) -> str:
    return ", ".join(value.lower() for name, value in headers if name.lower() == "content-encoding")


def decode_base64(text: str) -> bytes | None:
    """Strictly, but for line breaks: a lenient decoder would turn `{}` into no bytes."""
    try:
        return base64.b64decode("".join(text.split()), validate=True)
    except ValueError:
        return None


def _decode_hex(text: str) -> bytes | None:
    try:
        return bytes.fromhex(text)
    except ValueError:
        return None


def _joined_chunks(value: Json, decode: Callable[[str], bytes | None]) -> bytes | None:
    if not isinstance(value, list):
        return None
    chunks = [decode(chunk) if isinstance(chunk, str) else None for chunk in value]
    return None if None in chunks else b"".join(filter(None, chunks))


def _content_type(content: Json, headers: Pairs) -> str | None:
    """The recorder's own note, unless only the header has a type, or a multipart boundary."""
    noted = shared(text_at(content, "mimeType"))
    media_type = media_type_of(noted)
    if media_type and (media_type != MULTIPART or "boundary=" in noted.lower()):
        return noted
    header = find_header(headers, "content-type")
    return header if media_type_of(header) else noted if media_type else None


def _had_body(request: dict[str, Json], headers: Pairs) -> bool:
    if request.get(BODY_LOST) is True:
        return True
    if request["method"] in ("GET", "HEAD"):
        return False
    length = (find_header(headers, "content-length") or "").strip().lstrip("0")
    return bool(count_at(request, "bodySize") or length.isdigit() or text_at(request, "postData", "_file"))


def _is_cut_short(data: bytes, size: int | None, content_type: str | None) -> bool:
    """Whether JSON that is not of the announced `size` breaks off before its end."""
    closer = {b"{": b"}", b"[": b"]"}.get(data[:64].lstrip()[:1])
    if closer is None or not is_json_type(media_type_of(content_type)):
        return False
    if (size or 0) < len(data) and data[-64:].rstrip().endswith(closer):
        return False  # the usual case, which need not be parsed yet
    try:
        jsonvalue.loads(data)
    except json.JSONDecodeError as error:
        at_the_end = error.pos >= len(error.doc) - _LONGEST_TOKEN and error.msg != "Extra data"
        return at_the_end or error.msg.startswith("Unterminated")
    except UnicodeDecodeError as error:
        return error.end == len(error.object)
    except (ValueError, RecursionError):
        pass
    return False


def _from_parameters(parameters: list[dict[str, Json]], content_type: str | None) -> Body:
    if media_type_of(content_type) == MULTIPART:
        return multipart_body(map(_part, parameters))
    fields = [(text_at(parameter, "name"), _value(parameter)) for parameter in parameters]
    if len(fields) == 1 and media_type_of(content_type) != URLENCODED:
        name, value = fields[0]
        whole = Body(f"{name}={value}" if value else name, content_type)  # JSON that a recorder took for a form
        if whole.kind == "json":
            return whole
    return form_body(fields)


def _value(parameter: dict[str, Json]) -> str:
    value = parameter.get("value")
    return "" if value is None else jsonvalue.as_text(value)


def _part(parameter: dict[str, Json]) -> Part:
    name, file_name, content_type = (text_at(parameter, key) for key in ("name", "fileName", "contentType"))
    return Part(name, _value(parameter), file_name, content_type)
