"""Recording the calls of a `requests.Session`, whatever its adapters."""

from __future__ import annotations

import io
import time
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

import urllib3

from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.messages import Answer, Call, find_header
from pytest_envfidelity.core.urls import Pairs, origin_of
from pytest_envfidelity.environments.wire.streams import is_event_stream
from pytest_envfidelity.environments.wire.visit import received_body
from pytest_envfidelity.live.recorder.events import Events
from pytest_envfidelity.live.recorder.tape import Tape
from pytest_envfidelity.recording.cassettes.interaction import text_of
from pytest_envfidelity.recording.model import Exchange
from pytest_envfidelity.recording.packing import Unpacker


class SessionTap:
    """Puts a session's calls on a tape until `remove`. Each hop of a redirect is a call.

    It stands before the adapters: a request's own hooks would replace the session's, and a failed call reaches none.
    """

    def __init__(self, session: Any, tape: Tape) -> None:
        self._session, self._tape = session, tape
        self._earlier = vars(session).get("get_adapter")
        session.get_adapter = lambda url: _Adapter(self._adapter(url), tape)

    def _adapter(self, url: str) -> Any:
        """Looked up for each call, since a mock may replace the class's method meanwhile."""
        return self._earlier(url) if self._earlier else type(self._session).get_adapter(self._session, url)

    def remove(self) -> None:
        del self._session.get_adapter
        if self._earlier:
            self._session.get_adapter = self._earlier


class _Adapter:
    def __init__(self, adapter: Any, tape: Tape) -> None:
        self._adapter, self._tape = adapter, tape

    def __getattr__(self, name: str) -> Any:
        return getattr(self._adapter, name)

    def send(self, request: Any, **options: Any) -> Any:
        """A call that got no answer is kept too, since it may have changed the application."""
        request, url = _with_body_read(request), urlsplit(request.url)
        headers = _pairs(request.headers)
        body = Body(request.body or b"", find_header(headers, "content-type"))
        call = Call(request.method, url.path or "/", url.query, body, headers, datetime.now(UTC))
        exchange, since = Exchange(0, call, None, origin_of(request.url)), time.perf_counter()
        try:
            response = self._adapter.send(request, **options)
            answer = _answer_of(response, is_streamed=bool(options.get("stream")))
            exchange = replace(exchange, answer=answer, elapsed_ms=round((time.perf_counter() - since) * 1000, 3))
        except BaseException:
            self._tape.add(exchange)
            raise
        is_open = answer.body.kind == "unknown" and isinstance(response.raw, urllib3.HTTPResponse)
        self._tape.add(_overheard(response.raw, Events(exchange)).so_far if is_open else exchange)
        response.connection = self  # Digest authentication sends its second try there
        return response


def _overheard(raw: Any, events: Events) -> Events:
    """`content`, `iter_content` and `iter_lines` all read from this method."""
    pieces = raw.stream
    raw.stream = lambda *args, **options: events.passing(pieces(*args, **options))
    return events


def _with_body_read(request: Any) -> Any:
    """A copy, if the body is a file or a generator. After a redirect the session rewinds the original."""
    body = request.body
    if body is None or isinstance(body, str | bytes | bytearray):
        return request
    chunks = [body.read()] if hasattr(body, "read") else body
    request = request.copy()
    request.body = b"".join(chunk.encode() if isinstance(chunk, str) else chunk for chunk in chunks)
    return request


def _pairs(headers: Any) -> Pairs:
    return tuple((text_of(name), text_of(value)) for name, value in headers.items())


def _answer_of(response: Any, *, is_streamed: bool) -> Answer:
    raw = response.raw if isinstance(response.raw, urllib3.HTTPResponse) else None
    headers = _pairs(raw.headers if raw else response.headers)  # the response's own join repeated cookies
    content_type = find_header(headers, "content-type")
    if is_event_stream(content_type) and is_streamed:
        content = None  # it may never end
    elif raw and is_streamed:
        content = Unpacker().unpacked(_replayed(response), find_header(headers, "content-encoding") or "")
    else:
        content = response.content or b""
    body = Body.unknown(content_type) if content is None else received_body(content, content_type)
    return Answer(response.status_code, body, headers)


def _replayed(response: Any) -> bytes:
    """The bytes as they came, which the caller can still read from `raw`."""
    raw = response.raw
    data: bytes = raw.read(decode_content=False)
    response.raw = urllib3.HTTPResponse(
        io.BytesIO(data),
        raw.headers,
        raw.status,
        raw.version,
        reason=raw.reason,
        preload_content=False,
        decode_content=False,
        enforce_content_length=False,
    )
    response.raw._original_response = raw._original_response  # the session takes its cookies from there
    return data
