"""What a request must pass before anything looks at it: its host, its origin and its size."""

from __future__ import annotations

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pytest_envfidelity.environments.agent import DATA_PATH, MCP_PATH
from pytest_envfidelity.environments.wire.mcp import SERVER_ERROR
from pytest_envfidelity.serving.access import Access
from pytest_envfidelity.serving.web.data_plane import rpc_error
from pytest_envfidelity.serving.web.responses import json_response, problem


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        if refusal := self._check(Headers(scope=scope)):
            return await refusal(scope, receive, send)
        try:
            body = await self._read(Request(scope, receive))
        except ClientDisconnect:  # half a request is never applied
            return None
        if body is None:
            return await self._too_large(scope["path"])(scope, receive, send)
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        return await self._app(scope, receive_again, send)

    def _check(self, headers: Headers) -> Response | None:
        if not self._access.allows_host(headers.get("host", "")):
            return problem(421, "host", "this Host is not allowed; start the server with --allow-host NAME")
        if not all(map(self._access.allows_origin, headers.getlist("origin"))):
            return problem(403, "origin", "this Origin is not allowed; start the server with --allow-origin URL")
        return None

    async def _read(self, request: Request) -> bytes | None:
        """None if the body is over the limit."""
        if int(request.headers.get("content-length", 0)) > self._access.max_body:
            return None
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > self._access.max_body:
                return None
        return bytes(body)

    def _too_large(self, path: str) -> Response:
        message = f"the body is over the limit of {self._access.max_body} bytes; see --max-body"
        if path.removesuffix("/") in (DATA_PATH, MCP_PATH):
            return json_response(rpc_error(None, SERVER_ERROR, message), 413)
        return problem(413, "too-large", message)
