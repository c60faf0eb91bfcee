"""The thread that an application lives on."""

from __future__ import annotations

import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from pytest_envfidelity.core.errors import EnvironmentFailure

T = TypeVar("T")


class AppThread:
    """Runs one job at a time, always on the same thread, as an SQLite connection or an event loop needs.

    It is a daemon thread, unlike an executor's, so an application that hangs cannot keep the run from ending.
    """

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._jobs: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = queue.SimpleQueue()
        self._stuck = False
        threading.Thread(target=self._work, name="envfidelity-app", daemon=True).start()

    def submit(self, job: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        self._jobs.put((job, future))
        return future

    def run(self, job: Callable[[], T]) -> T:
        if not self._stuck:
            future = self.submit(job)
            self._stuck = True  # and so it stays if the wait is interrupted
            self._stuck = not wait([future], self._timeout).done
        if self._stuck:
            raise EnvironmentFailure(
                f"the application timed out: no answer within {self._timeout:g} s. "
                "Raise --env-timeout if it is just slow."
            )
        return future.result()

    def finish(self, job: Callable[[], None]) -> None:
        """Run a last job and end the thread. A thread that is stuck does so if it ever comes free."""
        future = self.submit(job)
        self._jobs.put(None)
        if not self._stuck and wait([future], self._timeout).done:
            future.result()

    def _work(self) -> None:
        for job, future in iter(self._jobs.get, None):
            try:
                future.set_result(job())
            except Exception as error:
                future.set_exception(error)
            except BaseException as error:  # the application's sys.exit() must not end the run
                future.set_exception(EnvironmentFailure(f"the application stopped with {error!r}"))
