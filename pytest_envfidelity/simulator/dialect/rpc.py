"""JSON-RPC and its relatives: the body names the operation and carries its arguments."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.simulator.conventions import DETACH_VERBS
from pytest_envfidelity.simulator.dialect.http import Http, frame_of, segments_of, whole_reply
from pytest_envfidelity.simulator.dialect.messages import Reply, Request
from pytest_envfidelity.simulator.dialect.positions import changes_state, in_order, named
from pytest_envfidelity.simulator.values import ABSENT, Place, dig, is_scalar

_FRAME = frozenset({"jsonrpc", "method", "params", "id", "version", "auth"})
_SENT_FRAME = ("jsonrpc", "id")


class JsonRpc(Http):
    def __init__(self, call: Call) -> None:
        self.call, self._sent = call, call.body.value
        name, params = _unwrapped(self._sent["method"], self._sent.get("params", {}))
        *owner, verb = name.split(".")
        segments = (*segments_of(call), *owner, "delete" if verb in DETACH_VERBS else verb)
        self._writes = changes_state(segments[-1])
        bodies, self._is_split = named(params, segments[-1])
        self.is_atomic = self._is_split
        self.requests = [Request(call, "POST", segments, body, call.query) for body in bodies]

    @staticmethod
    def speaks(call: Call) -> bool:
        sent = call.body.value
        return (
            isinstance(sent, dict) and isinstance(sent.get("method"), str) and sent.keys() <= _FRAME and len(sent) > 1
        )

    def replies(self, answer: Answer) -> list[Reply]:
        """A result of false is how these APIs say no, and null how they say that they found nothing."""
        reply, count = whole_reply(answer), len(self.requests)
        result = dig(reply.body, ("result",))
        is_done = result is None and self._writes and not reply.body.get("error")
        if reply.failed or result is ABSENT or result is False or (result is None and not is_done):
            return [replace(reply, failed=True)] * count
        reply = replace(reply, frame=frame_of(reply.body, (*_SENT_FRAME, "result")))
        if not self._is_split or not isinstance(result, list):
            return [reply.with_body(result)] * count
        return [
            reply.with_body([]) if item is ABSENT and self._writes else self._part(reply, item)
            for item in in_order([request.body for request in self.requests], result)
        ]

    @staticmethod
    def _part(reply: Reply, item: Json) -> Reply:
        if item is ABSENT:
            return replace(reply, body={**reply.body, "result": []}, failed=True)
        return reply.with_body(item)

    def joined(self, replies: Sequence[Reply]) -> Reply:
        reply = next((each for each in replies if each.failed), replies[0])
        frame = {name: self._sent[name] for name in _SENT_FRAME if name in self._sent}
        if not reply.failed:
            result = None if reply.body is ABSENT else reply.body
            if self._is_split and result is not None and result is not True and result != []:
                result = [each.body for each in replies]
            body = {**frame, "result": result, **dict(reply.frame)}
        elif isinstance(reply.body, dict):
            body = {name: frame.get(name, value) for name, value in reply.body.items()}
        else:
            body = reply.body
        return reply.with_body(body)

    def place(self, inside: Place) -> Place:
        return ("result", *((0,) if self._is_split else ()), *inside)


def _unwrapped(name: str, params: Json) -> tuple[str, Json]:
    """A call of a general method, such as `call` or `execute`, whose arguments name the real one."""
    if not isinstance(params, dict) or not isinstance(params.get("method"), str):
        return name, params
    arguments = params.get("args")
    if not isinstance(arguments, list):
        return name, params
    if "model" in params:
        return f"{params['model']}.{params['method']}", [*arguments, params.get("kwargs")]
    start = next((index for index, each in enumerate(arguments) if not is_scalar(each)), len(arguments))
    names, rest = [each for each in arguments[:start] if isinstance(each, str)][-2:], arguments[start:]
    if params["method"].endswith("_kw") and rest and isinstance(rest[0], list):
        rest = [*rest[0], *rest[1:]]
    return (".".join(names), rest) if params["method"].startswith("execute") else (params["method"], arguments)
