"""A small synchronous client for JSON-RPC over HTTP, and for MCP's streamable HTTP on top of it.

The official clients are asynchronous, slow to import, and part of an extra that checking does not need.
"""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterator
from contextlib import suppress

import httpx

from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.errors import EnvironmentFailure
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import cut
from pytest_envfidelity.core.urls import Pairs, origin_of, public_url
from pytest_envfidelity.core.version import __version__
from pytest_envfidelity.environments.wire.headers import encoded, overridden
from pytest_envfidelity.environments.wire.streams import EVENT_STREAM, EventReader, is_event_stream
from pytest_envfidelity.environments.wire.target import Target

PARSE_ERROR, INVALID_REQUEST, NO_SUCH_METHOD, INVALID_PARAMS, SERVER_ERROR = -32700, -32600, -32601, -32602, -32000

_PROTOCOL_VERSION = "2025-11-25"
_SESSION_HEADER = "Mcp-Session-Id"
_CONTENT_HEADERS = (("Accept", "application/json, text/event-stream"), ("Content-Type", "application/json"))
_MOST_PAGES = 1000
_LEAST_RETRY_SECONDS = 0.01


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

    def _post(self, message: Json) -> dict[str, Json]:
        """The reply, if the message is a request. A stream that ends before it is resumed; nothing is sent again."""
        events, deadline = EventReader(), time.monotonic() + self._target.timeout
        request, may_move = self._posting(message), True
        where = f"{message.get('method', 'a reply')} at {public_url(self._url)}"
        while True:
            is_resumable = False
            try:
                with self._target.stream(request) as (response, chunks):
                    if may_move and self._follow_slash(response):
                        request, may_move = self._posting(message), False
                        continue
                    is_resumable = response.is_success and is_event_stream(response.headers.get("content-type"))
                    if (reply := self._reply(message, response, chunks, events)) is not None:
                        return reply
                raise EnvironmentFailure(f"{where} got HTTP status {response.status_code} and no JSON-RPC reply")
            except EnvironmentFailure:
                if not (is_resumable and events.last_id):
                    raise
            pause = max(events.retry_seconds, _LEAST_RETRY_SECONDS)
            if time.monotonic() + pause > deadline:
                raise EnvironmentFailure(
                    f"{where} timed out: no reply within {self._target.timeout:g} s. Raise --env-timeout if it is slow."
                )
            time.sleep(pause)
            headers = encoded(overridden(self._headers, (("Accept", EVENT_STREAM),)))
            request = httpx.Request("GET", self._url, headers=[*headers, (b"Last-Event-ID", events.last_id)])
            may_move = False

    def _posting(self, message: Json) -> httpx.Request:
        headers = encoded(overridden(self._headers, _CONTENT_HEADERS))
        return httpx.Request("POST", self._url, headers=headers, content=jsonvalue.dumps(message))

    def _follow_slash(self, response: httpx.Response) -> bool:
        """A mounted endpoint redirects to itself with a slash at the end, before it has looked at the message."""
        if response.status_code in (307, 308) and "location" in response.headers:
            with suppress(httpx.InvalidURL, ValueError):
                moved = self._url.join(response.headers["location"])
                if origin_of(str(moved)) == origin_of(str(self._url)):
                    self._url = self._url.copy_with(path=moved.path)
                    return True
        return False

    def _reply(
        self, message: Json, response: httpx.Response, chunks: Iterator[bytes], events: EventReader
    ) -> dict[str, Json] | None:
        if session := response.headers.get(_SESSION_HEADER):
            self._headers = overridden(self._headers, ((_SESSION_HEADER, session),))
        if not _is_request(message):
            if response.is_success:
                return {}
            if "method" not in message:
                return None
        is_stream = is_event_stream(response.headers.get("content-type"))
        for data in events.data_in(chunks) if is_stream else [b"".join(chunks)]:
            for received in _messages(data):
                if _answers(received, message):
                    return received
                if is_stream and _is_request(received):
                    self._serve(received)
        return None

    def _serve(self, request: dict[str, Json]) -> None:
        """A server may wait for this before it goes on. We declare no capability, so it may only ping."""
        refusal = {"error": {"code": NO_SUCH_METHOD, "message": "this client answers only ping"}}
        outcome: Json = {"result": {}} if request["method"] == "ping" else refusal
        with suppress(EnvironmentFailure):  # its own reply may come all the same
            self._post({"jsonrpc": "2.0", "id": request["id"], **outcome})


class McpSession(RpcEndpoint):
    def open(self) -> None:
        client = {"name": "pytest-envfidelity", "version": __version__}
        result = self.request(
            "initialize", {"protocolVersion": _PROTOCOL_VERSION, "capabilities": {}, "clientInfo": client}
        )
        self._headers += (("MCP-Protocol-Version", str(result.get("protocolVersion", _PROTOCOL_VERSION))),)
        self._post({"jsonrpc": "2.0", "method": "notifications/initialized"})

    def list_tools(self) -> list[Json]:
        """An empty cursor is a cursor. Some servers mean none by it, and then refuse it or start again."""
        pages: list[Json] = []
        cursors: list[Json] = []
        while len(pages) < _MOST_PAGES:
            try:
                page = self.request("tools/list", {"cursor": cursors[-1]} if cursors else {})
            except RpcError:
                if cursors[-1:] != [""]:
                    raise
                return _tools_in(pages)
            if cursors[-1:] == [""] and page in pages:
                return _tools_in(pages)
            pages.append(page)
            cursors.append(page.get("nextCursor"))
            if cursors[-1] is None:
                return _tools_in(pages)
        raise EnvironmentFailure(f"tools/list at {public_url(self._url)} did not end after {_MOST_PAGES} pages")

    def close(self) -> None:
        """Free the session, for some servers take only one at a time."""
        if any(name == _SESSION_HEADER for name, _ in self._headers):
            with suppress(EnvironmentFailure):
                self._target.send(httpx.Request("DELETE", self._url, headers=encoded(self._headers)))


def _tools_in(pages: list[Json]) -> list[Json]:
    return [tool for page in pages if isinstance(page.get("tools"), list) for tool in page["tools"]]


def _messages(data: bytes) -> list[dict[str, Json]]:
    """One message, or a batch."""
    try:
        value = jsonvalue.loads(data)
    except (ValueError, RecursionError):
        return []
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict)]


def _is_request(message: dict[str, Json]) -> bool:
    return "method" in message and "id" in message


def _answers(reply: dict[str, Json], message: Json) -> bool:
    if reply.get("error") is not None:  # an error about a message that could not be read has no id
        return reply.get("id") in (None, message.get("id"))
    return "result" in reply and reply.get("id") == message.get("id")
