"""Exchanges written as a HAR 1.2 document, which our reader takes back unchanged."""

from __future__ import annotations

import base64
from collections.abc import Iterable
from datetime import UTC, datetime
from http import HTTPStatus

from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.core.urls import Pairs
from pytest_envfidelity.core.version import __version__
from pytest_envfidelity.recording.har.bodies import BODY_LOST, ONE_BYTE_EACH, UNFINISHED
from pytest_envfidelity.recording.model import Exchange
from pytest_envfidelity.redaction.redactor import Redactor

_NOT_KNOWN = -1
_PHRASES = {status.value: status.phrase for status in HTTPStatus}  # http.client has them too, but imports ssl


def har_document(exchanges: Iterable[Exchange], origin: str, redactor: Redactor, no_status: int = _NOT_KNOWN) -> Json:
    """One entry for each exchange that has a call, at `origin`. `redactor` has learned them all.

    A call without an answer has `no_status`. Playwright leaves a call with -1 unanswered, and replays 0 as a 200.
    """
    no_answer = {**_response(Answer(no_status, Body.unknown())), "_failureText": "no answer"}
    entries = []
    started = datetime.fromtimestamp(0, UTC)
    for exchange in exchanges:
        if exchange.call is None:
            continue
        started = exchange.call.started or started  # HAR needs a time, and the last one keeps the order
        elapsed = exchange.elapsed_ms or 0
        entries.append(
            {
                "_ordinal": exchange.ordinal,
                "startedDateTime": started.isoformat(timespec="microseconds"),
                "time": elapsed,
                "request": _request(redactor.call(exchange.call), origin),
                "response": _response(redactor.answer(exchange.answer)) if exchange.answer else no_answer,
                "cache": {},
                "timings": {"send": 0, "wait": elapsed, "receive": 0},
            }
        )
    creator = {"name": "pytest-envfidelity", "version": __version__}
    return {"log": {"version": "1.2", "creator": creator, "entries": entries}}


def _request(call: Call, origin: str) -> Json:
    headers = call.headers
    if call.body.kind != "unknown":  # translating ids may have changed the length
        length = str(len(call.body.data))
        headers = tuple((name, length if name.lower() == "content-length" else value) for name, value in headers)
    request = {"method": call.method, "url": origin + call.target, "queryString": _named(call.query)}
    request |= _message(headers, call.body)
    if call.body.kind == "unknown":
        return {**request, BODY_LOST: True}
    return {**request, "postData": _posted(call.body)} if call.body.data else request


def _response(answer: Answer) -> Json:
    unfinished = {UNFINISHED: True} if answer.facts.unfinished else {}
    return {
        "status": answer.status,
        "statusText": _PHRASES.get(answer.status, ""),
        **_message(answer.headers, answer.body),
        "content": {"size": _size(answer.body), **_content(answer.body), **unfinished},
        "redirectURL": answer.header("location") or "",
    }


def _message(headers: Pairs, body: Body) -> dict[str, Json]:
    return {
        "httpVersion": "HTTP/1.1",
        "cookies": [],
        "headers": _named(headers),
        "headersSize": _NOT_KNOWN,
        "bodySize": _size(body),
    }


def _named(pairs: Pairs) -> Json:
    return [{"name": name, "value": value} for name, value in pairs]


def _size(body: Body) -> int:
    return _NOT_KNOWN if body.kind == "unknown" else len(body.data)


def _posted(body: Body) -> dict[str, Json]:
    """HAR gives a request no `encoding`. Tools that know none read binary data as Latin-1."""
    content: dict[str, Json] = _content(body)
    if content.pop("encoding", None):
        content |= {"text": body.data.decode("latin-1"), ONE_BYTE_EACH: True}
    return content


def _content(body: Body) -> dict[str, str]:
    content = {"mimeType": body.content_type or ""}
    if body.kind == "unknown":
        return content
    try:
        return {**content, "text": body.data.decode()}
    except UnicodeDecodeError:
        return {**content, "text": base64.b64encode(body.data).decode(), "encoding": "base64"}
