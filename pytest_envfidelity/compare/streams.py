"""Answers that may never end: how long to listen, and how much of them to compare."""

from __future__ import annotations

import re
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace

from pytest_envfidelity.compare.polling.reads import is_read
from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.environment import Environment, Stream, streaming_answer
from pytest_envfidelity.core.errors import EnvironmentFailure
from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.recording.model import Exchange
from pytest_envfidelity.trees.records import is_event_stream, is_ndjson

_GRACE_OF_READ, _GRACE_OF_WRITE = 1.0, 5.0
"""How long a stream that has given all that was recorded may take to end. One that a write starts mostly does."""
_UNRECORDED = 5.0
"""How long to listen to events of which there is no recording."""
_OPENING = 0.25
"""How long to wait for the first records, where later calls bring the rest about."""
_SURPLUS = 1 << 20
"""With this many bytes beyond the recording, a stream is taken to be endless at once."""
_LINE_END = re.compile(rb"\n")
_EVENT_END = re.compile(rb"(?>\r\n|\r|\n){2}")
_MORE_THAN_COMMENTS = re.compile(rb"(?:\A|[\r\n])[^:\r\n]")


class Listener:
    """Asks the environment. It reads a stream only as far as that was recorded, and tells the environment nothing."""

    def __init__(self, environment: Environment, timeout: float) -> None:
        self._environment, self._timeout = environment, timeout
        self._listen = streaming_answer(environment)
        self._fed: set[int] = set()
        self._keeps_open = False
        self.open: dict[int, Stream] = {}
        """By ordinal, the streams that are listened to while the later steps run."""

    def expect(self, exchanges: Iterable[Exchange], *, keep_open: bool) -> None:
        """Notes the streams during which the application was written to. Without `keep_open`, their opening will do."""
        self._keeps_open, next_write = keep_open, None
        for exchange in reversed(list(exchanges)):
            if exchange.call and not is_read(exchange.call):
                next_write = exchange.call.started
            elif next_write and _may_not_end(exchange.answer) and (span := exchange.span) and next_write < span[1]:
                self._fed.add(exchange.ordinal)

    def answer(self, recorded: Exchange, call: Call) -> Answer:
        live, listen = recorded.answer, self._listen
        if listen is None or not (_may_not_end(live) if live else is_read(call)):
            return self._environment.answer(call)
        stream = listen(call)
        if isinstance(stream, Answer):
            return stream
        if recorded.ordinal not in self._fed:
            with closing(stream):
                return self._heard_out(stream, live, call)
        self.open[recorded.ordinal] = stream
        opening = self._heard(stream, live, _OPENING, 0)
        if stream.has_ended or not self._keeps_open:
            self.open.pop(recorded.ordinal).close()
        return opening

    def finish(self, recorded: Exchange, call: Call) -> Answer:
        """The whole of a stream that was kept open."""
        with closing(self.open.pop(recorded.ordinal)) as stream:
            return self._heard_out(stream, recorded.answer, call)

    def _heard_out(self, stream: Stream, live: Answer | None, call: Call) -> Answer:
        if live is None:
            return self._unrecorded(stream)
        is_cut = live.facts.unfinished or (live.body.kind == "unknown" and is_read(call))
        grace = 0 if is_cut else _GRACE_OF_READ if is_read(call) else _GRACE_OF_WRITE
        return self._heard(stream, live, self._timeout, grace)

    def _heard(self, stream: Stream, live: Answer | None, patience: float, grace: float) -> Answer:
        body = live.body if live else Body()
        missing, length, searched = len(_record_ends(body, body.data)), 0, 0
        deadline = time.monotonic() + min(patience, self._timeout)
        while missing and not stream.has_ended and (left := deadline - time.monotonic()) > 0:
            stream.read(left)
            ends = _record_ends(body, stream.data, length, searched)[:missing]
            missing, length, searched = missing - len(ends), ends[-1] if ends else length, len(stream.data)
        deadline = min(deadline, time.monotonic() + grace)
        while (
            not stream.has_ended and len(stream.data) < length + _SURPLUS and (left := deadline - time.monotonic()) > 0
        ):
            stream.read(left)
        is_whole = stream.has_ended or (missing and not length)  # with no record at all, it is something else
        return stream.answer(None if is_whole else length)

    def _unrecorded(self, stream: Stream) -> Answer:
        """As for a plan's step. Only its label shows that it need not end."""
        head = stream.answer(0).body
        is_endless = is_event_stream(head) or is_ndjson(head)
        deadline = time.monotonic() + min(self._timeout, _UNRECORDED if is_event_stream(head) else self._timeout)
        while not stream.has_ended and (left := deadline - time.monotonic()) > 0:
            stream.read(left)
            if is_event_stream(head) and len(stream.data) > _SURPLUS:
                break
        if not (stream.has_ended or is_endless):
            raise EnvironmentFailure(
                f"its answer timed out: no end within {self._timeout:g} s. Raise --env-timeout if it is just slow."
            )
        return stream.answer(None if stream.has_ended else [0, *_record_ends(head, stream.data)][-1])


def as_far_as_recorded(live: Answer, env: Answer, *, is_opening: bool) -> tuple[Answer, Answer]:
    """If either stream had not ended, both without what came after the recorded records."""
    if not (live.facts.unfinished or env.facts.unfinished) or "unknown" in (live.body.kind, env.body.kind):
        return live, env
    ours, theirs = (_record_ends(live.body, side.body.data) for side in (live, env))
    count = len(ours)
    if is_opening or (env.facts.unfinished and env.facts.source == "recorded" and theirs):
        count = min(count, len(theirs))
    return _cut(live, ours, count), _cut(env, theirs, count) if len(theirs) >= count else env


def _cut(answer: Answer, ends: list[int], count: int) -> Answer:
    return replace(answer, body=Body(answer.body.data[: ends[count - 1] if count else 0], answer.body.content_type))


def _may_not_end(answer: Answer | None) -> bool:
    if answer is None:
        return False
    body = answer.body
    if answer.facts.unfinished or (body.kind == "unknown" and is_event_stream(body)):
        return True
    if answer.header("content-length") is not None:
        return False
    if is_event_stream(body) or is_ndjson(body):
        return True
    if body.kind == "json" or (body.media_type or "").endswith(("html", "xml")):
        return False
    return answer.header("transfer-encoding") is not None or (body.media_type == "text/plain" and b"\n" in body.data)


def _record_ends(recorded: Body, data: bytes | bytearray, start: int = 0, searched: int = 0) -> list[int]:
    """Where the events or lines after `start` end. Of a recording with no whole one, its length counts as one."""
    if is_event_stream(recorded):
        return list(_ends(_EVENT_END, data, start, searched, _MORE_THAN_COMMENTS))
    if b"\n" in recorded.data or not recorded.data:
        return list(_ends(_LINE_END, data, start, searched, re.compile(rb"\S")))
    return [len(recorded.data)] if start < len(recorded.data) <= len(data) else []


def _ends(
    end: re.Pattern[bytes], data: bytes | bytearray, start: int, searched: int, content: re.Pattern[bytes]
) -> Iterator[int]:
    """Empty lines and comments only keep the connection alive, and are no records."""
    for found in end.finditer(data, max(start, searched - len(b"\r\n\r"))):
        if found.end() > searched and content.search(bytes(data[start : found.start()])):
            yield found.end()
        start = found.end()
