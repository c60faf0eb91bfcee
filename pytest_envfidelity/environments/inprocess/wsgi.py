"""A WSGI application, called as a server calls it.

httpx's own transport fails on a path or a header outside ASCII, which would count against the application.
"""

from __future__ import annotations

import contextvars
import io
import sys
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import unquote
from wsgiref.types import WSGIApplication, WSGIEnvironment

import httpx

from pytest_envfidelity.core.messages import find_header
from pytest_envfidelity.environments.inprocess.chunks import Chunks
from pytest_envfidelity.environments.inprocess.crash import log_crash, server_error
from pytest_envfidelity.environments.inprocess.thread import AppThread
from pytest_envfidelity.environments.wire.streams import is_event_stream


class WsgiTransport(httpx.BaseTransport):
    def __init__(self, app: WSGIApplication) -> None:
        self._app = app

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        try:
            return self._call(request)
        except Exception:
            log_crash(request)
            return server_error()

    def begin(self, request: httpx.Request, thread: AppThread) -> httpx.Response:
        """The response once its headers are known."""
        started: list[tuple[str, list[tuple[str, str]]]] = []
        waiting: deque[bytes] = deque()

        def start_response(status: str, headers: list[tuple[str, str]], _: Any = None, /) -> Callable[[bytes], object]:
            started.append((status, headers))
            return waiting.append

        def pull() -> bytes | None:
            try:
                return waiting.popleft() if waiting else context.run(next, rest, None)
            except Exception:  # a server would break off
                log_crash(request)
                return None

        context = contextvars.copy_context()
        try:
            chunks = context.run(self._app, _environ(request), start_response)
            rest = iter(chunks)
            while not started:
                waiting.append(context.run(next, rest))
        except Exception:
            log_crash(request)
            return server_error()
        status, headers = started[-1]
        # Waiting for the next event would keep the application's one thread from the calls that bring it about.
        is_apart = is_event_stream(find_header(tuple(headers), "content-type"))
        stop = partial(context.run, getattr(chunks, "close", lambda: None))
        return _response(status, headers, Chunks(pull, stop, None if is_apart else thread))

    def _call(self, request: httpx.Request) -> httpx.Response:
        started: list[tuple[str, list[tuple[str, str]]]] = []
        body = io.BytesIO()

        def start_response(status: str, headers: list[tuple[str, str]], _: Any = None, /) -> Callable[[bytes], object]:
            started.append((status, headers))
            return body.write

        chunks = self._app(_environ(request), start_response)
        try:
            body.writelines(chunks)
        finally:
            if hasattr(chunks, "close"):
                chunks.close()
        return _response(*started[-1], httpx.ByteStream(b"" if request.method == "HEAD" else body.getvalue()))


def _response(status: str, headers: list[tuple[str, str]], body: httpx.SyncByteStream) -> httpx.Response:
    raw = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers]
    return httpx.Response(int(status[:3]), headers=raw, stream=body)


def _environ(request: httpx.Request) -> WSGIEnvironment:
    target = request.extensions.get("target", request.url.raw_path).decode()
    path, _, query = target.partition("?")
    environ = {
        "REQUEST_METHOD": request.method,
        "SCRIPT_NAME": "",
        "PATH_INFO": unquote(path, "latin-1"),
        "QUERY_STRING": query,
        "REQUEST_URI": target,
        "SERVER_NAME": request.url.host,
        "SERVER_PORT": "80",
        "SERVER_PROTOCOL": "HTTP/1.1",
        "REMOTE_ADDR": "127.0.0.1",
        "wsgi.version": (1, 0),
        "wsgi.url_scheme": "http",
        "wsgi.input": io.BytesIO(request.read()),
        "wsgi.errors": sys.stderr,
        "wsgi.multithread": False,
        "wsgi.multiprocess": False,
        "wsgi.run_once": False,
    }
    for name, value in httpx.Headers(request.headers, encoding="latin-1").items():
        key = name.upper().replace("-", "_")
        environ[key if key in ("CONTENT_TYPE", "CONTENT_LENGTH") else f"HTTP_{key}"] = value
    return environ
