"""Plain HTTP: one call is one operation."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from pytest_envfidelity.core.body import NO_BODY, Body
from pytest_envfidelity.core.forms import form_fields
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import Answer, Call, Facts, find_header
from pytest_envfidelity.core.urls import Pairs, decode_segment
from pytest_envfidelity.simulator.conventions import VERBS
from pytest_envfidelity.simulator.dialect.messages import Frame, Reply, Request, nested
from pytest_envfidelity.simulator.values import ABSENT, Place, is_blank
from pytest_envfidelity.simulator.words import last_word

_MARK = re.compile(r"[(=:]")
"""Every compound segment has one."""
_COMPOUND = re.compile(
    r"(\w+)\((?:\w+=)?'?([^()']+)'?\)"  # Products(1)
    r"|([A-Za-z_]+=|id:)(.+)"  # name=security
)
_CUSTOM_METHOD = re.compile(r"([^:]+):([a-z][A-Za-z]+)")  # 12:cancel
_WRITE_BY_GET = re.compile(r"(?:create|add|update|delete|remove)[A-Z][a-z]\w*(?:\.\w+)?")
_OVERRIDES = ("PUT", "PATCH", "DELETE")
_VOLATILE_HEADERS = frozenset(
    {"date", "content-length", "content-encoding", "transfer-encoding", "connection", "keep-alive", "set-cookie"}
)


class Http:
    """Also the base of the protocols that tunnel operations through one path."""

    is_atomic = False
    """Whether the call's operations all fail if one does."""

    def __init__(self, call: Call) -> None:
        self.call = call
        self.requests = [_as_meant(Request(call, call.method, segments_of(call), body_of(call), call.query))]

    def replies(self, answer: Answer) -> list[Reply]:
        """What a recorded answer says to each request."""
        reply = whole_reply(answer)
        return [replace(reply, failed=True) if _admits_failure(reply.body) else reply]

    def joined(self, replies: Sequence[Reply]) -> Reply:
        """The whole answer, from the reply to each request."""
        return replies[0]

    def place(self, inside: Place) -> Place:
        """Where a place in the first reply lies in the answer."""
        return inside


def _as_meant(request: Request) -> Request:
    """A POST that names another method has that one, and a GET of `createNote?title=a` is a write."""
    if request.method == "GET":
        writes = request.query and request.segments and _WRITE_BY_GET.fullmatch(request.segments[-1])
        return replace(request, method="POST") if writes else request
    if request.method != "POST":
        return request
    method = str(request.call.header("x-http-method-override") or request.arguments.get("_method")).upper()
    if method not in _OVERRIDES:
        return request
    body = {k: v for k, v in request.body.items() if k != "_method"} if isinstance(request.body, dict) else request.body
    query = tuple(pair for pair in request.query if pair[0] != "_method")
    return replace(request, method=method, body=body or ABSENT, query=query)


def segments_of(call: Call, *, colons: bool = True) -> tuple[str, ...]:
    """Decoded segments, with compound ones taken apart and without a trailing slash or `.json`."""
    is_encoded = "%" in call.path
    decoded = list(map(decode_segment, call.segments) if is_encoded else call.segments)
    if decoded and not decoded[-1]:
        decoded.pop()
    if decoded:
        decoded[-1] = decoded[-1].removesuffix(".json") or decoded[-1]
    if len(decoded) > 2 and decoded[-2] == "-" and decoded[-1] in VERBS:
        del decoded[-2]  # it only keeps the verb apart from names
    if not is_encoded and not _MARK.search(call.path):
        return call.segments if call.segments == tuple(decoded) else tuple(decoded)
    parts: list[str] = []
    for segment in decoded:
        found = _COMPOUND.fullmatch(segment) or (colons and _CUSTOM_METHOD.fullmatch(segment))
        parts += filter(None, found.groups()) if found else [segment]
    return tuple(parts)


def body_of(call: Call) -> Json:
    kind = call.body.kind
    if kind == "json":
        return call.body.value
    fields = None if kind == "none" else form_fields(call.body)
    return nested(fields) if fields else ABSENT


def whole_reply(answer: Answer) -> Reply:
    kept = tuple([pair for pair in answer.headers if pair[0].lower() not in _VOLATILE_HEADERS])
    headers = _with_type(kept, answer.body.content_type)
    if answer.body.kind == "json":
        return Reply(answer.status, answer.body.value, headers, failed=answer.status >= 400, recorded=answer.body)
    return Reply(answer.status, ABSENT, headers, answer.body, failed=answer.status >= 400)


@lru_cache(maxsize=64)
def _with_type(headers: Pairs, content_type: str | None) -> Pairs:
    """Cached so that the many answers with equal headers share them."""
    lacks_it = content_type and not find_header(headers, "content-type")
    return (*headers, ("Content-Type", content_type)) if content_type and lacks_it else headers


def frame_of(body: Json, own: Sequence[str]) -> Frame:
    return tuple(pair for pair in body.items() if pair[0] not in own) if isinstance(body, dict) else ()


def whole_answer(reply: Reply, facts: Facts) -> Answer:
    if reply.body is ABSENT:
        return Answer(reply.status, reply.raw or NO_BODY, reply.headers, facts)
    if reply.recorded and reply.recorded.value is reply.body:
        return Answer(reply.status, reply.recorded, reply.headers, facts)
    content_type = find_header(reply.headers, "content-type") or "application/json"
    body = Body.of_json(reply.body, content_type)
    if reply.recorded and body.is_labelled_text and not isinstance(reply.body, dict | list):
        recorded = reply.recorded.data  # as text, its closing line break counts
        body = Body(body.data + recorded[len(recorded.rstrip()) :], content_type)
    return Answer(reply.status, body, reply.headers, facts)


def _admits_failure(body: Json) -> bool:
    """Some APIs answer 200 and put the failure in the body."""
    if not isinstance(body, dict) or "id" in body:
        return False
    if len(body) > 5 and any(last_word(name) in ("id", "uuid") for name in body):
        return False  # an entity, such as a job, that did not go well
    if body.get("ok") is False or body.get("success") is False or body.get("status") in ("error", "fail"):
        return True
    if not is_blank(body.get("data", body.get("result"))) or len(body) > 4:
        return False
    return any(body.get(name) for name in ("error", "exception")) or (len(body) == 1 and bool(body.get("errors")))
