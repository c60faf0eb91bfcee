"""Recording the calls of an httpx client, whatever its transport."""

from __future__ import annotations

import time
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import httpx

from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.core.urls import origin_of
from pytest_envfidelity.environments.wire.streams import is_event_stream
from pytest_envfidelity.environments.wire.visit import received_body
from pytest_envfidelity.live.recorder.events import Events
from pytest_envfidelity.live.recorder.tape import Tape
from pytest_envfidelity.recording.model import Exchange


def call_of(request: httpx.Request, started: datetime) -> Call:
    """The request must have been read."""
    path, _, query = request.extensions.get("target", request.url.raw_path).decode().partition("?")
    body = Body(request.content, request.headers.get("content-type"))
    return Call(request.method, path, query, body, tuple(request.headers.multi_items()), started)


def answer_of(response: httpx.Response, content: bytes | None) -> Answer:
    """`content` is None for a stream that may never end."""
    content_type = response.headers.get("content-type")
    body = Body.unknown(content_type) if content is None else received_body(content, content_type)
    return Answer(response.status_code, body, tuple(response.headers.multi_items()))


def is_endless(response: httpx.Response) -> bool:
    return is_event_stream(response.headers.get("content-type"))


class Tap:
    """Hooks that put a client's calls on a tape until `remove`. Each hop of a redirect is a call."""

    def __init__(self, client: httpx.Client | httpx.AsyncClient, tape: Tape) -> None:
        self._client, self._tape = client, tape
        self._unanswered: dict[int, tuple[httpx.Request, Exchange, float]] = {}
        is_async = hasattr(client, "aclose")
        self._hooks: dict[str, Any] = {
            "request": self._async_request if is_async else self._request,
            "response": self._async_response if is_async else self._response,
        }
        # The user's hooks may change a request, and raise at a response: so ours come last and first.
        client.event_hooks["request"].append(self._hooks["request"])
        client.event_hooks["response"].insert(0, self._hooks["response"])

    def remove(self) -> None:
        """A call that got no answer is kept too, since it may have changed the application."""
        for event, hook in self._hooks.items():
            self._client.event_hooks[event][:] = [each for each in self._client.event_hooks[event] if each != hook]
        while self._unanswered:
            self._tape.add(self._unanswered.popitem()[1][1])

    def _request(self, request: httpx.Request) -> None:
        request.read()
        self._note(request)

    async def _async_request(self, request: httpx.Request) -> None:
        await request.aread()
        self._note(request)

    def _response(self, response: httpx.Response) -> None:
        self._add(response, None if is_endless(response) and not response.is_closed else response.read())

    async def _async_response(self, response: httpx.Response) -> None:
        self._add(response, None if is_endless(response) and not response.is_closed else await response.aread())

    def _note(self, request: httpx.Request) -> None:
        exchange = Exchange(0, call_of(request, datetime.now(UTC)), None, origin_of(str(request.url)))
        if earlier := self._unanswered.get(id(request)):  # the same request, sent again after a failure
            self._tape.add(earlier[1])
        self._unanswered[id(request)] = request, exchange, time.perf_counter()  # holding it keeps its id unique

    def _add(self, response: httpx.Response, content: bytes | None) -> None:
        if noted := self._unanswered.pop(id(response.request), None):
            _, exchange, since = noted
            elapsed = round((time.perf_counter() - since) * 1000, 3)
            exchange = replace(exchange, answer=answer_of(response, content), elapsed_ms=elapsed)
            self._tape.add(_overheard(response, Events(exchange)).so_far if content is None else exchange)


def _overheard(response: Any, events: Events) -> Events:
    """Each way to read a response's unpacked content goes through one of these two methods."""
    pieces, async_pieces = response.iter_bytes, response.aiter_bytes
    response.iter_bytes = lambda *args, **options: events.passing(pieces(*args, **options))
    response.aiter_bytes = lambda *args, **options: events.async_passing(async_pieces(*args, **options))
    return events
