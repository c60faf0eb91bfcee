"""An ASGI application with its lifespan, on an event loop of its own."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, MutableMapping
from contextlib import suppress
from typing import Any, TypeAlias

import httpx

from pytest_envfidelity.core.errors import EnvironmentFailure
from pytest_envfidelity.environments.inprocess.chunks import Chunks
from pytest_envfidelity.environments.inprocess.crash import log_crash, server_error
from pytest_envfidelity.environments.inprocess.thread import AppThread

Message: TypeAlias = MutableMapping[str, Any]
Receive: TypeAlias = Callable[[], Awaitable[Message]]
Send: TypeAlias = Callable[[Message], Awaitable[None]]
AsgiApp: TypeAlias = Callable[[Message, Receive, Send], Awaitable[None]]

_MOST_WAITING = 256
_TURN = 0.02
"""How long an open stream may keep the application's thread from other calls."""


class AsgiTransport(httpx.BaseTransport):
    """Starts the application when it is made, and shuts it down when it is closed."""

    def __init__(self, app: AsgiApp, runner: asyncio.Runner) -> None:
        self._app, self._runner = app, runner
        self._lifespan = _Lifespan(app)
        runner.run(self._lifespan.announce("startup"))

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        return self._runner.run(self._handle(request))

    def begin(self, request: httpx.Request, thread: AppThread) -> httpx.Response:
        """The response once its headers are known. The rest comes whenever the loop runs."""
        sent: asyncio.Queue[Message] = asyncio.Queue(_MOST_WAITING)
        has_ended = False

        async def serve() -> None:
            await self._handle(request, sent.put)
            await sent.put({})

        async def next_message(seconds: float | None = None) -> Message:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    return await sent.get()
            return {"more_body": True}

        def pull() -> bytes | None:
            nonlocal has_ended
            if has_ended:
                return None
            message = self._runner.run(next_message(_TURN))
            has_ended = not message.get("more_body")
            return bytes(message.get("body", b""))

        def stop() -> None:
            if not has_ended:
                task.cancel()
            self._runner.run(asyncio.wait([task]))

        task = self._runner.get_loop().create_task(serve())
        if not (start := self._runner.run(next_message())):
            return server_error()
        return httpx.Response(
            start["status"], headers=list(start.get("headers", ())), stream=Chunks(pull, stop, thread)
        )

    def close(self) -> None:
        self._runner.run(self._lifespan.announce("shutdown"))

    async def _handle(self, request: httpx.Request, listener: Send | None = None) -> httpx.Response:
        async def as_a_server_would(scope: Message, receive: Receive, send: Send) -> None:
            scope.update(state=dict(self._lifespan.state), server=(request.url.host, 80))

            async def pass_on(message: Message) -> None:
                assert listener is not None
                await listener(message)
                await send({**message, "body": b""})

            try:
                await self._app(scope, receive, pass_on if listener else send)
            except Exception:  # frameworks send their own 500 page, and then raise for the server's log
                log_crash(request)

        try:
            response = await httpx.ASGITransport(as_a_server_would).handle_async_request(request)
        except AssertionError:  # httpx's way to say that the application never finished a response
            return server_error()
        packed = b"".join([chunk async for chunk in response.aiter_raw()])
        return httpx.Response(response.status_code, headers=response.headers, stream=httpx.ByteStream(packed))


class _Lifespan:
    def __init__(self, app: AsgiApp) -> None:
        self.state: dict[str, Any] = {}
        self._app = app
        self._events: asyncio.Queue[Message] = asyncio.Queue()
        self._replies: asyncio.Queue[Message] = asyncio.Queue()
        self._task: asyncio.Task[None] | None = None

    async def announce(self, event: str) -> None:
        """Send `startup` or `shutdown`, and wait until the application has dealt with it."""
        self._task = self._task or asyncio.create_task(self._run())
        if self._task.done():
            return
        self._events.put_nowait({"type": f"lifespan.{event}"})
        reply = await self._replies.get()
        if reply.get("type") == f"lifespan.{event}.failed":
            last_line = str(reply.get("message", "")).strip().rpartition("\n")[2]  # often a whole traceback
            raise EnvironmentFailure(f"the application's {event} failed ({last_line or 'it gave no reason'})")

    async def _run(self) -> None:
        scope = {"type": "lifespan", "asgi": {"version": "3.0", "spec_version": "2.0"}, "state": self.state}
        with suppress(Exception):  # raising is how an application says that it has no lifespan
            await self._app(scope, self._events.get, self._replies.put)
        self._replies.put_nowait({})
