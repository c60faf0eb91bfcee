"""One path for everything, with the operation named in a parameter or a header."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.core.operations import selected_operation
from pytest_envfidelity.simulator.dialect.http import Http, body_of, segments_of, whole_reply
from pytest_envfidelity.simulator.dialect.messages import Reply, Request, nested
from pytest_envfidelity.simulator.values import ABSENT, Place, dig

_SELECTOR = re.compile(r"action|op|operation|cmd|command|method|\w*func(?:tion)?", re.IGNORECASE)
_ROUTE = re.compile(r"\w*route|path|url", re.IGNORECASE)
_ENDPOINTS = (".php", ".cgi", "/api", "rpc")


def is_endpoint(path: str) -> bool:
    return path in ("", "/") or path.removesuffix("/").endswith(_ENDPOINTS)


class Dispatch(Http):
    """`/api.php?action=listNotes`."""

    def __init__(self, call: Call) -> None:
        body = body_of(call)
        name, operation = next(_selectors(call))
        query = tuple(pair for pair in call.query if pair[0] != name)
        body = {key: value for key, value in body.items() if key != name} if isinstance(body, dict) else body
        self.call, self.requests = (
            call,
            [Request(call, "POST", (*segments_of(call), *operation.split(".")), body or ABSENT, query)],
        )

    @staticmethod
    def speaks(call: Call) -> bool:
        return bool(selected_operation(call)) or (is_endpoint(call.path) and any(_selectors(call)))


def _selectors(call: Call) -> Iterator[tuple[str, str]]:
    if operation := selected_operation(call):
        yield "Action" if operation.kind == "action" else "", operation.short_name
    body = body_of(call)
    sent = (*call.query, *(body.items() if isinstance(body, dict) else ()))
    yield from ((name, value) for name, value in sent if value and isinstance(value, str) and _SELECTOR.fullmatch(name))


class RouteInQuery(Http):
    """`/index.php?route=/notes/1`."""

    def __init__(self, call: Call) -> None:
        route = next(_routes(call))
        query = tuple(pair for pair in call.query if pair != route)
        segments = segments_of(replace(call, path=route[1]))
        self.call, self.requests = call, [Request(call, call.method, segments, body_of(call), query)]

    @staticmethod
    def speaks(call: Call) -> bool:
        return is_endpoint(call.path) and any(_routes(call))


def _routes(call: Call) -> Iterator[tuple[str, str]]:
    return ((name, value) for name, value in call.query if value.startswith("/") and _ROUTE.fullmatch(name))


class Procedures(Http):
    """A batch as tRPC sends it: `/notes.list,notes.byId?batch=1&input={"1":{"id":3}}`, answered with an array."""

    def __init__(self, call: Call) -> None:
        *base, names = segments_of(call)
        inputs = nested(call.query).get("input") if call.method == "GET" else call.body.value
        self.call = call
        self.requests = [
            Request(call, call.method, (*base, *name.split(".")), _input(inputs, index))
            for index, name in enumerate(names.split(","))
        ]

    @staticmethod
    def speaks(call: Call) -> bool:
        if ("batch", "1") not in call.query or not {name for name, _ in call.query} <= {"batch", "input"}:
            return False
        return any("trpc" in call.path or "." in last for last in segments_of(call)[-1:])

    def replies(self, answer: Answer) -> list[Reply]:
        whole = whole_reply(answer)
        if not isinstance(whole.body, list) or len(whole.body) != len(self.requests):
            return [replace(whole, failed=True)] * len(self.requests)
        return [replace(whole, body=each, failed=dig(each, ("error",)) is not ABSENT) for each in whole.body]

    def joined(self, replies: Sequence[Reply]) -> Reply:
        status = replies[0].status if len({reply.status for reply in replies}) == 1 else 207
        body = [None if reply.body is ABSENT else reply.body for reply in replies]
        return replace(replies[0], status=status, body=body)

    def place(self, inside: Place) -> Place:
        return (0, *inside)


def _input(inputs: Json, index: int) -> Json:
    sent = dig(inputs, (index if isinstance(inputs, list) else str(index),))
    sent = sent.get("json", sent) if isinstance(sent, dict) else sent
    return sent if isinstance(sent, dict) else {} if sent is None or sent is ABSENT else {"id": sent}
