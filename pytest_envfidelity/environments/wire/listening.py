"""An answer whose body is read in the background, so that it need not end."""

from __future__ import annotations

import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from datetime import UTC, datetime

import httpx

from pytest_envfidelity.core.messages import Answer
from pytest_envfidelity.environments.wire.visit import received_body

_MOST_WAITING = 256
"""Chunks that nobody has asked for. Beyond them the sender must wait."""
_GLANCE = 0.05


def has_no_length(response: httpx.Response) -> bool:
    return "content-length" not in response.headers


class OpenAnswer:
    """A `Stream`. `held` is left once the chunks end or are no longer wanted, and `interrupt` ends a wait for one."""

    def __init__(
        self,
        head: Answer,
        chunks: Iterator[bytes],
        held: AbstractContextManager[object],
        interrupt: Callable[[], None] = lambda: None,
    ) -> None:
        self.data, self.has_ended = bytearray(), False
        self._head, self._interrupt, self._is_closed = head, interrupt, False
        self._arrived: queue.Queue[bytes | Exception | None] = queue.Queue(_MOST_WAITING)
        threading.Thread(target=self._pump, args=(chunks, held), name="envfidelity-stream", daemon=True).start()

    def read(self, seconds: float) -> None:
        with suppress(queue.Empty):
            chunk = self._arrived.get(timeout=min(max(seconds, 0), threading.TIMEOUT_MAX))
            if isinstance(chunk, Exception):
                raise chunk
            self.has_ended = chunk is None
            self.data += chunk or b""

    def answer(self, length: int | None = None) -> Answer:
        body = received_body(bytes(self.data[:length]), self._head.body.content_type)
        facts = self._head.facts
        span = (facts.answered[0], datetime.now(UTC)) if facts.answered and not facts.source else facts.answered
        return replace(self._head, body=body, facts=replace(facts, answered=span, unfinished=not self.has_ended))

    def close(self) -> None:
        self._is_closed = True
        with suppress(OSError):
            self._interrupt()

    def _pump(self, chunks: Iterator[bytes], held: AbstractContextManager[object]) -> None:
        try:
            with held:
                for chunk in chunks:
                    if chunk:
                        self._put(chunk)
                    if self._is_closed:
                        break
            self._put(None)
        except Exception as error:
            self._put(error)

    def _put(self, item: bytes | Exception | None) -> None:
        while not self._is_closed:
            with suppress(queue.Full):
                self._arrived.put(item, timeout=_GLANCE)
                return
