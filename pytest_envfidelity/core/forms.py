"""Form bodies, URL-encoded or multipart."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.urls import Pairs, encode_query, parse_query

URLENCODED = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"

_BOUNDARY = re.compile(r'boundary=(?:"([^"]+)"|([^;\s]+))', re.IGNORECASE)
_NAME = re.compile(rb'[;\s]name=(?:"([^"]*)"|([^;\s]+))', re.IGNORECASE)
_FILE = re.compile(rb"[;\s]filename\*?=", re.IGNORECASE)


def form_body(fields: Iterable[tuple[str, str]]) -> Body:
    """A URL-encoded form."""
    return Body(encode_query(fields), URLENCODED)


def form_fields(body: Body) -> Pairs | None:
    """The text fields of a form, without its files. None if `body` is no form."""
    if body.media_type == URLENCODED and body.kind == "text":
        return parse_query(body.value)
    if body.media_type == MULTIPART and body.kind in ("text", "bytes"):
        return tuple((name, body.data[start:end].decode("utf-8", "replace")) for name, start, end in _text_parts(body))
    return None


def with_form_values(body: Body, values: Iterable[str]) -> Body:
    """The same form with one new value for each of its `form_fields`. Files and part headers keep their bytes."""
    if body.media_type == URLENCODED:
        names = (name for name, _ in parse_query(body.text))
        return Body(encode_query(zip(names, values, strict=True)), body.content_type)
    pieces, position = [], 0
    for (_, start, end), value in zip(_text_parts(body), values, strict=True):
        if value != body.data[start:end].decode("utf-8", "replace"):
            pieces += [body.data[position:start], value.encode("utf-8", "surrogatepass")]
            position = end
    return Body(b"".join([*pieces, body.data[position:]]), body.content_type)


def _text_parts(body: Body) -> Iterator[tuple[str, int, int]]:
    """The name of each multipart field that is no file, and where its value starts and ends."""
    found = _BOUNDARY.search(body.content_type or "")
    if not found:
        return
    delimiter = b"--" + (found[1] or found[2]).encode("utf-8", "replace")
    position = 0
    for part in body.data.split(delimiter):
        head, blank_line, value = part.partition(b"\r\n\r\n")
        name = _NAME.search(head)
        if name and blank_line and not _FILE.search(head):
            start = position + len(head) + len(blank_line)
            yield (
                (name[1] or name[2] or b"").decode("utf-8", "replace"),
                start,
                start + len(value.removesuffix(b"\r\n")),
            )
        position += len(part) + len(delimiter)
