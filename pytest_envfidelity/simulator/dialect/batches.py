"""An array of JSON-RPC or GraphQL calls in one request, answered with an array."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.simulator.dialect.graphql import GraphQl
from pytest_envfidelity.simulator.dialect.http import Http
from pytest_envfidelity.simulator.dialect.messages import Reply
from pytest_envfidelity.simulator.dialect.rpc import JsonRpc
from pytest_envfidelity.simulator.values import ABSENT, Place

_MOST_CALLS = 100


class Batch(Http):
    def __init__(self, call: Call) -> None:
        self.call = call
        self._parts = [part for sent in call.body.value if (part := _opened(call, sent))]
        self.requests = [request for part in self._parts for request in part.requests]

    @staticmethod
    def speaks(call: Call) -> bool:
        sent = call.body.value
        return isinstance(sent, list) and 0 < len(sent) <= _MOST_CALLS and all(_opened(call, each) for each in sent)

    def replies(self, answer: Answer) -> list[Reply]:
        results = answer.body.value
        if not isinstance(results, list) or len(results) != len(self._parts):
            return [reply for part in self._parts for reply in part.replies(answer)]
        return [
            reply
            for part, result in zip(self._parts, results, strict=True)
            for reply in part.replies(replace(answer, body=Body.of_json(result)))
        ]

    def joined(self, replies: Sequence[Reply]) -> Reply:
        left = iter(replies)
        wholes = [part.joined([next(left) for _ in part.requests]) for part in self._parts]
        return wholes[0].with_body([None if each.body is ABSENT else each.body for each in wholes])

    def place(self, inside: Place) -> Place:
        return (0, *self._parts[0].place(inside))


def _opened(call: Call, sent: Json) -> Http | None:
    if not isinstance(sent, dict) or not ("jsonrpc" in sent or "params" in sent or "query" in sent):
        return None
    single = replace(call, body=Body.of_json(sent))
    return next((protocol(single) for protocol in (GraphQl, JsonRpc) if protocol.speaks(single)), None)
