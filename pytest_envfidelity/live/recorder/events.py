"""An event stream, recorded as far as its caller reads it. Reading ahead might never end."""

from __future__ import annotations

from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator
from dataclasses import replace

from pytest_envfidelity.core.messages import Facts
from pytest_envfidelity.environments.wire.streams import whole_records
from pytest_envfidelity.environments.wire.visit import received_body
from pytest_envfidelity.recording.model import Exchange


class Events:
    """`opened` is the exchange with its status and headers, and without a body."""

    def __init__(self, opened: Exchange) -> None:
        self._opened = opened
        self._chunks: list[bytes] = []
        self._has_ended = False

    def passing(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            self._chunks.append(chunk)
            yield chunk
        self._has_ended = True

    async def async_passing(self, chunks: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
        async for chunk in chunks:
            self._chunks.append(chunk)
            yield chunk
        self._has_ended = True

    def so_far(self) -> Exchange:
        answer, data = self._opened.answer, b"".join(self._chunks)
        assert answer
        content_type = answer.header("content-type")
        if not self._has_ended and not (data := whole_records(data, content_type)):
            return self._opened
        body, facts = received_body(data, content_type), Facts(unfinished=not self._has_ended)
        return replace(self._opened, answer=replace(answer, body=body, facts=facts))
