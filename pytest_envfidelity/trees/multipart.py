"""Multipart bodies: a form as an object of its fields, and any other as a list of its parts."""

from __future__ import annotations

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from email.message import Message
from email.utils import collapse_rfc2231_value

from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.forms import MULTIPART
from pytest_envfidelity.core.jsonvalue import CONTAINERS, Json
from pytest_envfidelity.trees.forms import by_name
from pytest_envfidelity.trees.leaves import VERBATIM, Edit, Mark, json_with, unmarked

_HEAD = re.compile(rb"((?:[^\r\n]++(?:\r?\n|\Z))*+)(?:\r?\n|\Z)")
_HEADER = re.compile(r"^([^\s:]+):[ \t]*(.*(?:\n[ \t].*)*)", re.MULTILINE)
_START_LINE = re.compile(rb"\s*(?:HTTP/[\d.]+ (?P<status>\d{3})|(?P<method>[A-Z]+) (?P<url>\S+))[^\n]*\n?")
_LENGTH = re.compile(rb"(?im)^content-length:[ \t]*(\d+)")
_MAX_DEPTH = 3
"""A batch may hold change sets."""
_COMPARED_HEADERS = ("content-id", "content-range", "content-location", "location")


@dataclass(frozen=True)
class Nested:
    """How the body inside a part is read and written."""

    read: Callable[[Sequence[Body]], Sequence[Json] | None]
    write: Callable[[Body, Json], Body]


class _Part:
    """Headers and the content after them, as a stretch of the whole body."""

    def __init__(self, data: bytes, start: int, end: int, *, is_inner: bool = False) -> None:
        head = _HEAD.match(data, start, end)
        if head is None:
            raise ValueError("a part has no head")
        self.data, self.start, self.content_start, self.end = data, start, head.end(), end
        self.headers = {
            name.lower(): value.strip() for name, value in _HEADER.findall(head[1].decode("utf-8", "replace"))
        }
        self.body = Body(data[self.content_start : end], self.headers.get("content-type"))
        self.name, self.filename = (
            _parameter(self.headers.get("content-disposition"), name) for name in ("name", "filename")
        )
        self.start_line = (
            _START_LINE.match(data, head.end(), end)
            if self.body.media_type == "application/http" and not is_inner
            else None
        )
        self.inner: _Part = _Part(data, self.start_line.end(), end, is_inner=True) if self.start_line else self
        """In a batch, each part is a request or a response with a head of its own."""
        self.content: Json = None


def is_multipart(body: Body) -> bool:
    return (body.media_type or "").startswith("multipart/")


def read_multipart(nested: Nested, bodies: Sequence[Body], mark: Mark, depth: int = 1) -> list[Json]:
    if depth > _MAX_DEPTH:
        raise ValueError("it is nested too deeply")
    is_form = bodies[0].media_type == MULTIPART
    parts = [list(_parts(body)) for body in bodies]
    alike: dict[tuple[str | None, str | None], list[_Part]] = defaultdict(list)
    for part in (part for of_body in parts for part in of_body):
        alike[part.name, part.inner.body.media_type].append(part.inner)
    for group in alike.values():
        _read_contents(nested, group, mark, depth)
    if is_form:
        return by_name([[(part.name or "", _field(part, mark)) for part in of_body] for of_body in parts])
    return [[_described(part, mark) for part in of_body] for of_body in parts]


def _parameter(header: str | None, name: str) -> str | None:
    message = Message()
    message["header"] = header or ""
    value = message.get_param(name, header="header")
    return None if value is None else collapse_rfc2231_value(value)


def _parts(body: Body) -> Iterator[_Part]:
    boundary = re.escape((_parameter(body.content_type, "boundary") or "").encode())
    start = None
    for line in re.finditer(rb"(?:\A|\r?\n)--%b(--)?[ \t]*(?=(\r?\n|\Z))" % boundary, body.data) if boundary else ():
        if start is not None:
            yield _Part(body.data, min(start, line.start()), line.start())
        if line[1]:
            return
        start = line.end(2)
    raise ValueError("its last boundary is missing")


def _read_contents(nested: Nested, parts: list[_Part], mark: Mark, depth: int) -> None:
    """Parts of one name and type are read together. An uploaded file is the caller's data, and is never rewritten."""
    bodies = [part.body for part in parts]
    trees: Sequence[Json] | None = None
    if is_multipart(bodies[0]):
        trees = read_multipart(nested, bodies, unmarked, depth + 1)
    elif bodies[0].media_type:
        trees = nested.read(bodies)
    for at, part in enumerate(parts):
        body, marked = part.body, mark if part.filename is None else unmarked
        if trees:
            part.content = marked(trees[at], _edit, part, lambda body, _, new: nested.write(body, new).data)
        elif isinstance(body.value, CONTAINERS):
            part.content = marked(body.value, _edit, part, json_with)
        elif body.kind == "bytes":
            # As a number, since the comparer would take a digest in hex for an id that each side made up.
            part.content = {"size": len(body.data), "hash_sum": int.from_bytes(hashlib.sha256(body.data).digest())}
        else:
            part.content = marked(body.text, _edit, part, lambda _, old, new: new.encode())


def _field(part: _Part, mark: Mark) -> Json:
    return part.inner.content if part.filename is None else _described(part, mark)


def _described(part: _Part, mark: Mark) -> Json:
    members: dict[str, Json] = {} if part.filename is None else {"filename": part.filename}
    if line := part.start_line:
        if line["status"]:
            members["status"] = line["status"].decode()
        else:
            members["method"] = line["method"].decode()
            members["url"] = mark(line["url"].decode(), VERBATIM.edit, part.data, *line.span("url"))
    headers = part.headers | part.inner.headers
    members |= {name: headers[name] for name in _COMPARED_HEADERS if name in headers}
    if part.inner.body.data.strip():
        members["content-type"] = part.inner.body.media_type or "text/plain"
    return members | {"body": part.inner.content if part.inner.body.data.strip() or not line else ""}


def _edit(old: Json, new: Json, part: _Part, write: Callable[[Body, Json, Json], bytes]) -> Edit:
    content, head = write(part.body, old, new), part.data[part.start : part.content_start]
    if length := _LENGTH.search(head):
        stated = int(length[1]) + len(content) - len(part.body.data)
        head = b"%b%d%b" % (head[: length.start(1)], stated, head[length.end(1) :])
    return part.start, part.end, head + content
