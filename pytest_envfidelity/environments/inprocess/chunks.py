"""A body that the application gives piece by piece."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import httpx

from pytest_envfidelity.environments.inprocess.thread import AppThread


class Chunks(httpx.SyncByteStream):
    """`pull` gives the next piece, and None at the end. With a `thread`, it and `stop` are called there."""

    def __init__(self, pull: Callable[[], bytes | None], stop: Callable[[], object], thread: AppThread | None) -> None:
        self._pull, self._stop, self._thread = pull, stop, thread

    def __iter__(self) -> Iterator[bytes]:
        while (chunk := self._thread.submit(self._pull).result() if self._thread else self._pull()) is not None:
            yield chunk

    def close(self) -> None:
        if self._thread:
            self._thread.submit(self._stop)
        else:
            self._stop()
