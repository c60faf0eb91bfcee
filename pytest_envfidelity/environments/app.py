"""An ASGI or WSGI application in this process as the environment."""

from __future__ import annotations

import asyncio
import inspect
import logging
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import httpx

from pytest_envfidelity.core.environment import Stream
from pytest_envfidelity.core.errors import EnvironmentFailure
from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.environments.inprocess.asgi import AsgiTransport
from pytest_envfidelity.environments.inprocess.factory import import_factory, takes_arguments
from pytest_envfidelity.environments.inprocess.thread import AppThread
from pytest_envfidelity.environments.inprocess.wsgi import WsgiTransport
from pytest_envfidelity.environments.wire.headers import parse_send_headers
from pytest_envfidelity.environments.wire.limits import unpacked, within_size
from pytest_envfidelity.environments.wire.listening import OpenAnswer
from pytest_envfidelity.environments.wire.visit import Visit

_BASE = httpx.URL("http://localhost")


class AppEnvironment:
    """Calls the factory that `spec` (MODULE:FACTORY) names for each probe, and sends the calls to what it returns."""

    def __init__(self, spec: str, *, headers: Sequence[str] = (), timeout: float = 30.0, folder: Path = Path()) -> None:
        self._spec, self._timeout = spec, timeout
        self._factory = import_factory(spec, folder)
        self._headers = parse_send_headers(headers)
        self._visit = Visit(_BASE, self._headers)
        self._running: tuple[AppThread, AsgiTransport | WsgiTransport] | None = None
        self._teardown = ExitStack()

    def __str__(self) -> str:
        return f"the application {self._spec}"

    @property
    def own_headers(self) -> frozenset[str]:
        return self._visit.own_headers

    def reset(self, probe: str, /) -> None:
        self.close()
        self._visit = Visit(_BASE, self._headers)
        thread, resources = AppThread(self._timeout), ExitStack()
        self._teardown.callback(thread.finish, resources.close)
        self._running = thread, thread.run(partial(self._start, resources))

    def answer(self, call: Call, /) -> Answer:
        thread, transport = self._application()
        request = self._visit.request(call)
        try:
            response = thread.run(partial(transport.handle_request, request))
            response.request = request
            return self._visit.answer(response, b"".join(unpacked(response, partial(within_size, server=str(self)))))
        except httpx.DecodingError as error:
            raise EnvironmentFailure(f"{self} sent a body that does not fit its Content-Encoding ({error})") from None

    def answer_as_stream(self, call: Call, /) -> Answer | Stream:
        if call.method == "HEAD":
            return self.answer(call)
        thread, transport = self._application()
        request = self._visit.request(call)
        response = thread.run(partial(transport.begin, request, thread))
        response.request = request
        chunks = unpacked(response, partial(within_size, server=str(self)))
        return OpenAnswer(self._visit.answer(response, b""), chunks, closing(response))

    def close(self) -> None:
        self._running = None
        try:
            self._teardown.close()
        except EnvironmentFailure as error:  # its probe has been judged, and the next one is not to blame
            logging.getLogger("pytest_envfidelity").warning("%s: %s", self._spec, error)

    def _application(self) -> tuple[AppThread, AsgiTransport | WsgiTransport]:
        if self._running is None:
            raise EnvironmentFailure(f"{self} is not running: reset it first")
        return self._running

    def _start(self, resources: ExitStack) -> AsgiTransport | WsgiTransport:
        runner = resources.enter_context(asyncio.Runner())
        try:
            app = self._factory()
            if inspect.iscoroutine(app):
                app = runner.run(app)
        except Exception as error:
            raise EnvironmentFailure(f"{self._spec} raised {type(error).__name__}: {error}") from error
        is_async = callable(app) and any(map(inspect.iscoroutinefunction, (app, type(app).__call__)))
        if takes_arguments(app, 2) and not is_async:
            return WsgiTransport(app)
        if takes_arguments(app, 3):
            return resources.enter_context(AsgiTransport(app, runner))
        raise EnvironmentFailure(f"{self._spec} returned {type(app).__name__}, which is no ASGI or WSGI application")
