"""A small synchronous client for JSON-RPC over HTTP, and for MCP's streamable HTTP on top of it.

The official clients are asynchronous, slow to import, and part of an extra that checking does not need.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from contextlib import suppress

import httpx

from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.errors import EnvironmentFailure
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import cut
from pytest_envfidelity.core.urls import Pairs, origin_of, public_url
from pytest_envfidelity.core.version import __version__
from pytest_envfidelity.environments.wire.headers import encoded, overridden
from pytest_envfidelity.environments.wire.target import Target

PARSE_ERROR, INVALID_REQUEST, NO_SUCH_METHOD, INVALID_PARAMS, SERVER_ERROR = -32700, -32600, -32601, -32602, -32000

_PROTOCOL_VERSION = "2025-11-25"
_SESSION_HEADER = "Mcp-Session-Id"
_CONTENT_HEADERS = (("Accept", "application/json, text/event-stream"), ("Content-Type", "application/json"))
_MOST_PAGES = 1000


class RpcError(EnvironmentFailure):
    """The server answered with a JSON-RPC error."""

    def __init__(self, method: str, error: Json) -> None:
        error = error if isinstance(error, dict) else {"message": error}
        self.code, self.said = error.get("code"), cut(str(error.get("message")), 500)
        super().__init__(f"{method} failed: {self.said} (JSON-RPC error {self.code})")


class RpcEndpoint:
    def __init__(self, target: Target, url: httpx.URL, headers: Pairs) -> None:
        self._target, self._url, self._headers = target, url, headers
        self._ids = itertools.count(1)

    def request(self, method: str, params: Json) -> dict[str, Json]:
        """The result. Raises `RpcError` for an error reply."""
        reply = self._post({"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params})
        if reply.get("error") is not None:
            raise RpcError(method, reply["error"])
        result = reply["result"]
        return result if isinstance(result, dict) else {}

    def _post(self, message: Json, may_move: bool = True) -> dict[str, Json]:
        headers = encoded(overridden(self._headers, _CONTENT_HEADERS))
        request = httpx.Request("POST", self._url, headers=headers, content=jsonvalue.dumps(message))
        with self._target.stream(request) as (response, chunks):
            if not (may_move and self._follow_slash(response)):
                return self._reply(message, response, chunks)
        return self._post(message, may_move=False)

    def _follow_slash(self, response: httpx.Response) -> bool:
        """A mounted endpoint redirects to itself with a slash at the end, before it has looked at the message."""
        moved = response.next_request
        if (
            response.status_code not in (307, 308)
            or not moved
            or origin_of(str(moved.url)) != origin_of(str(self._url))
        ):
            return False
        self._url = self._url.copy_with(path=moved.url.path)
        return True

    def _reply(self, message: Json, response: httpx.Response, chunks: Iterator[bytes]) -> dict[str, Json]:
        if session := response.headers.get(_SESSION_HEADER):
            self._headers = overridden(self._headers, ((_SESSION_HEADER, session),))
        if response.is_success and "id" not in message:
            return {}
        is_stream = response.headers.get("content-type", "").startswith("text/event-stream")
        for data in _events(chunks) if is_stream else [b"".join(chunks)]:
            with suppress(ValueError, RecursionError):
                reply = jsonvalue.loads(data)
                if _answers(reply, message):
                    return dict(reply)
        where = f"{message['method']} at {public_url(self._url)}"
        raise EnvironmentFailure(f"{where} got HTTP status {response.status_code} and no JSON-RPC reply")


class McpSession(RpcEndpoint):
    def open(self) -> None:
        client = {"name": "pytest-envfidelity", "version": __version__}
        result = self.request(
            "initialize", {"protocolVersion": _PROTOCOL_VERSION, "capabilities": {}, "clientInfo": client}
        )
        self._headers += (("MCP-Protocol-Version", str(result.get("protocolVersion", _PROTOCOL_VERSION))),)
        self._post({"jsonrpc": "2.0", "method": "notifications/initialized"})

    def list_tools(self) -> list[Json]:
        tools: list[Json] = []
        params: Json = {}
        for _ in range(_MOST_PAGES):
            page = self.request("tools/list", params)
            tools += page["tools"] if isinstance(page.get("tools"), list) else []
            if not page.get("nextCursor"):
                return tools
            params = {"cursor": page["nextCursor"]}
        raise EnvironmentFailure(f"tools/list at {public_url(self._url)} did not end after {_MOST_PAGES} pages")

    def close(self) -> None:
        """Free the session, for some servers take only one at a time."""
        if any(name == _SESSION_HEADER for name, _ in self._headers):
            with suppress(EnvironmentFailure):
                self._target.send(httpx.Request("DELETE", self._url, headers=encoded(self._headers)))


def _answers(reply: Json, message: Json) -> bool:
    if not isinstance(reply, dict):
        return False
    if reply.get("error") is not None:  # an error about a message that could not be read has no id
        return reply.get("id") in (None, message.get("id"))
    return "result" in reply and reply.get("id") == message.get("id")


def _events(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The data of each server-sent event, as soon as it is whole: a server may keep the stream open."""
    unfinished = bytearray()
    data: list[bytes] = []
    for chunk in chunks:
        unfinished += chunk
        if b"\n" not in chunk:
            continue
        *lines, unfinished = unfinished.split(b"\n")
        for line in lines:
            if line.startswith(b"data:"):
                data.append(bytes(line[len(b"data:") :]))
            elif not line.strip() and data:
                yield b"\n".join(data)
                data = []
