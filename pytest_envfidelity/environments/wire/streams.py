"""Bodies that come piece by piece, and may never end."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterable, Iterator

from pytest_envfidelity.core.body import Body, media_type_of
from pytest_envfidelity.trees.records import is_ndjson

EVENT_STREAM = "text/event-stream"

_LINE_END = re.compile(rb"\r\n|\r|\n")
_UP_TO_LAST_EVENT = re.compile(rb".*(?:\n\r?\n|\r\r\n?|\n\r)", re.DOTALL)


def is_event_stream(content_type: str | None) -> bool:
    return media_type_of(content_type) == EVENT_STREAM


def is_stream(content_type: str | None) -> bool:
    """Whether the label promises events or records, each of which means something alone."""
    return is_event_stream(content_type) or is_ndjson(Body(b"", content_type))


def whole_records(data: bytes, content_type: str | None) -> bytes:
    """Without the event or line in which the body broke off. Half a document has no records."""
    if is_event_stream(content_type):
        return found[0] if (found := _UP_TO_LAST_EVENT.match(data)) else b""
    first, media_type = Body(data.partition(b"\n")[0]), media_type_of(content_type)
    is_by_line = media_type == "text/plain" or isinstance(first.value, dict)  # many label lines of JSON as plain JSON
    return data[: data.rfind(b"\n") + 1] if is_by_line or is_stream(content_type) else b""


class EventReader:
    """Reads server-sent events. It remembers what a client needs to resume their stream."""

    def __init__(self) -> None:
        self.last_id = b""
        self.retry_seconds = 0.1

    def data_in(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """The data of each event, as soon as it is whole: a server may keep the stream open."""
        data: list[bytes] = []
        event_id = self.last_id
        for line in _lines(chunks):
            name, _, value = line.removeprefix(codecs.BOM_UTF8).partition(b":")
            value = value.removeprefix(b" ")
            if not line:
                self.last_id = event_id
                if data:
                    yield b"\n".join(data)
                data = []
            elif name == b"data":
                data.append(value)
            elif name == b"id" and b"\0" not in value:
                event_id = value
            elif name == b"retry" and value.isdigit():
                self.retry_seconds = float(value) / 1000


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """A CR ends its line at once, and the LF that may follow it in the next chunk ends none."""
    unfinished, after_cr = bytearray(), False
    for chunk in filter(None, chunks):
        *lines, rest = _LINE_END.split(chunk.removeprefix(b"\n") if after_cr else chunk)
        after_cr = chunk.endswith(b"\r")
        for line in lines:
            yield bytes(unfinished + line)
            unfinished.clear()
        unfinished += rest
