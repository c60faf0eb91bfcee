"""JSON-RPC and its relatives: the body names the operation and carries its arguments."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.simulator.dialect.http import Http, body_of, segments_of, whole_answer, whole_reply
from pytest_envfidelity.simulator.dialect.messages import Reply, Request
from pytest_envfidelity.simulator.values import ABSENT, Place

_FRAME = frozenset({"jsonrpc", "method", "params", "id", "version"})
_SELECTORS = ("action", "op", "operation", "cmd", "command", "method")
_ENDPOINT = re.compile(r"(?:\.php|\.cgi|/api|rpc|^)/?$")
_SENT_FRAME = ("jsonrpc", "id")


class JsonRpc(Http):
    def __init__(self, call: Call) -> None:
        self.call, self._sent = call, call.body.value
        params = self._sent.get("params", {})
        if isinstance(params, list) and len(params) == 1 and isinstance(params[0], dict):
            params = params[0]
        self.requests = [Request(call, "POST", (*segments_of(call), self._sent["method"]), params, call.query)]

    @staticmethod
    def speaks(call: Call) -> bool:
        sent = call.body.value
        return (
            isinstance(sent, dict) and isinstance(sent.get("method"), str) and sent.keys() <= _FRAME and len(sent) > 1
        )

    def replies(self, answer: Answer) -> list[Reply]:
        """A result of false or null is how these APIs say no."""
        reply = whole_reply(answer)
        result = reply.body.get("result") if isinstance(reply.body, dict) else None
        return [replace(reply, failed=True) if result is None or result is False else replace(reply, body=result)]

    def answer(self, replies: Sequence[Reply]) -> Answer:
        reply = replies[0]
        frame = {name: self._sent[name] for name in _SENT_FRAME if name in self._sent}
        if not reply.failed:
            result = None if reply.body is ABSENT else reply.body
            body = {**frame, "result": result} if "jsonrpc" in frame else {**frame, "result": result, "error": None}
        elif isinstance(reply.body, dict):
            body = {name: frame.get(name, value) for name, value in reply.body.items()}
        else:
            body = reply.body
        return whole_answer(replace(reply, body=body))

    def place(self, inside: Place) -> Place:
        return ("result", *inside)


class Dispatch(Http):
    """One script for everything, with the operation in a parameter: `/api.php?action=listNotes`."""

    def __init__(self, call: Call) -> None:
        body = body_of(call)
        name, operation = next(_selectors(call))
        query = tuple(pair for pair in call.query if pair[0] != name)
        body = {key: value for key, value in body.items() if key != name} if isinstance(body, dict) else body
        self.call, self.requests = call, [Request(call, "POST", (*segments_of(call), operation), body or ABSENT, query)]

    @staticmethod
    def speaks(call: Call) -> bool:
        return bool(_ENDPOINT.search(call.path)) and any(_selectors(call))


def _selectors(call: Call) -> Iterator[tuple[str, str]]:
    body = body_of(call)
    sent = (*call.query, *(body.items() if isinstance(body, dict) else ()))
    return ((name, value) for name, value in sent if name.lower() in _SELECTORS and value and isinstance(value, str))
