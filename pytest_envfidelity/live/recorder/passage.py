"""One call on its way through the proxy."""

from __future__ import annotations

import time
from dataclasses import replace

import httpx

from pytest_envfidelity.core.messages import Facts
from pytest_envfidelity.environments.wire.limits import MAX_ANSWER_BYTES
from pytest_envfidelity.environments.wire.streams import is_stream, whole_records
from pytest_envfidelity.live.recorder.client import answer_of
from pytest_envfidelity.live.recorder.tape import Tape
from pytest_envfidelity.recording.model import Exchange

_START = 1 << 16


class Passage:
    """It is on the tape from the start, since a call that gets no answer may have had its effect.

    A stream's time runs until its last piece, so that it overlaps the writes that it reported.
    """

    def __init__(self, exchange: Exchange, tape: Tape) -> None:
        self._exchange, self._tape = exchange, tape
        self._since = self._until = time.perf_counter()
        self._response: httpx.Response | None = None
        self._content = bytearray()
        self._has_ended = self._is_full = False
        self._place = tape.add(self._so_far)

    @property
    def is_stream(self) -> bool:
        """By its label, or by how it starts."""
        content_type = self._response.headers.get("content-type") if self._response else None
        return is_stream(content_type) or bool(whole_records(bytes(self._content[:_START]), content_type))

    def answered(self, response: httpx.Response, content: bytes) -> None:
        """For a body that came whole."""
        self._content += content
        self._has_ended, self._response = True, response
        self.end()

    def begin(self, response: httpx.Response) -> None:
        self._response = response
        self._moved_on()

    def add(self, chunk: bytes) -> None:
        """The client gets all of a body, however long. The recording keeps its start."""
        self._is_full |= len(self._content) + len(chunk) > MAX_ANSWER_BYTES
        if not self._is_full:
            self._content += chunk
            self._moved_on()

    def end(self) -> None:
        self._has_ended = not self._is_full
        self._until = time.perf_counter()
        self._tape.put(self._place, self._so_far())

    def _moved_on(self) -> None:
        self._until = time.perf_counter()
        self._tape.put(self._place, self._so_far)

    def _so_far(self) -> Exchange:
        if self._response is None:
            return self._exchange
        has_ended, content = self._has_ended, bytes(self._content)
        content_type = self._response.headers.get("content-type")
        if has_ended:
            answer = answer_of(self._response, content)
        else:
            records = whole_records(content, content_type) or None
            answer = replace(answer_of(self._response, records), facts=Facts(unfinished=True))
        return replace(self._exchange, answer=answer, elapsed_ms=round((self._until - self._since) * 1000, 3))
