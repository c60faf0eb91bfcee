"""Streams of records as lists: NDJSON, and server-sent events."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.trees.leaves import TEXT, Mark, edit_json

_NDJSON_TYPE = re.compile(r"ndjson|jsonl|json-seq|ldjson|stream\+json")
_TWO_RECORDS = re.compile(rb"\s*\{[^\n]*\}\s*\n\{")
_RECORD = re.compile(rb"[^\s\x1e][^\n\x1e]*")
_LINE_END = re.compile(r"\r\n|\r|\n")
_EVENT_FIELDS = ("event", "id", "retry", "data")


def is_ndjson(body: Body) -> bool:
    """Many servers label it as JSON or as plain text."""
    return _is_labelled_ndjson(body) or (body.kind == "text" and bool(_TWO_RECORDS.match(body.data)))


def read_ndjson(bodies: Sequence[Body], mark: Mark) -> list[Json]:
    return [list(_records(body, mark)) for body in bodies]


def _is_labelled_ndjson(body: Body) -> bool:
    return bool(_NDJSON_TYPE.search(body.media_type or ""))


def _records(body: Body, mark: Mark) -> Iterator[Json]:
    for at, line in enumerate(_RECORD.finditer(body.data)):
        try:
            yield mark(jsonvalue.loads(line[0], jsonvalue.MAX_DEPTH - 1), edit_json, body.data, *line.span())
        except (ValueError, RecursionError):
            if at == 0:
                raise ValueError("it does not start with a record") from None
            yield {TEXT: line[0].decode().rstrip()}  # a stream that broke off still has its earlier records


def is_event_stream(body: Body) -> bool:
    return body.media_type == "text/event-stream"


def read_events(bodies: Sequence[Body], mark: Mark) -> list[Json]:
    """No request is an event stream, so nothing is marked."""
    return [list(_events(body.data.decode("utf-8-sig"))) for body in bodies]


def _events(text: str) -> Iterator[Json]:
    fields: dict[str, list[str]] = {}
    *lines, unended = _LINE_END.split(text)
    for line in [*lines, unended] if unended else lines:
        name, _, value = line.partition(":")
        if name in _EVENT_FIELDS:
            fields.setdefault(name, []).append(value.removeprefix(" "))
        elif name:
            fields.setdefault(TEXT, []).append(line)
        elif fields and not line:
            yield _event(fields)
            fields = {}
    if fields:
        yield _event(fields) | {"unfinished": True}  # a client never gets an event that no empty line ends


def _event(fields: dict[str, list[str]]) -> dict[str, Json]:
    event: dict[str, Json] = {"event": "message"}
    event |= {name: "\n".join(values) if name in ("data", TEXT) else values[-1] for name, values in fields.items()}
    if event.get("data", "").lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            event["data"] = jsonvalue.loads(event["data"], jsonvalue.MAX_DEPTH - 2)
    return event
