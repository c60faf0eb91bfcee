"""JSON-RPC at /agentenv: reset, replace and report the state.

The protocol package supplies the types. Its own dispatcher takes no batch and cannot say that a document is invalid.
"""

from __future__ import annotations

import asyncio
import re

from agentenv_protocol.types import METHOD_ADD, METHOD_GET, METHOD_RESET
from starlette.requests import Request
from starlette.responses import Response

from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.errors import EnvironmentFailure, Refused
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import cut
from pytest_envfidelity.environments.wire.mcp import (
    INVALID_PARAMS,
    INVALID_REQUEST,
    NO_SUCH_METHOD,
    PARSE_ERROR,
    SERVER_ERROR,
)
from pytest_envfidelity.serving.service import Service
from pytest_envfidelity.serving.web.intake import MAX_STATE_BYTES, Intake
from pytest_envfidelity.serving.web.responses import json_response

_LONGEST_BATCH = 100
_MAX_RESPONSE_BYTES = 2 * MAX_STATE_BYTES
_POINTER = re.compile(r"/rea_state[^\s:,;]*")


class DataPlane:
    def __init__(self, service: Service, intake: Intake) -> None:
        self.operations = [METHOD_RESET, METHOD_ADD, METHOD_GET] if service.state else []
        self._service, self._intake = service, intake
        self._turn = asyncio.Lock()  # a reset that arrives during a download applies after it

    async def handle(self, request: Request) -> Response:
        try:
            received = jsonvalue.loads(await request.body())
        except (ValueError, RecursionError):
            return json_response(rpc_error(None, PARSE_ERROR, "the body is not JSON"), 400)
        is_batch = isinstance(received, list)
        if is_batch and not 0 < len(received) <= _LONGEST_BATCH:
            return json_response(rpc_error(None, INVALID_REQUEST, f"a batch holds 1 to {_LONGEST_BATCH} requests"))
        replies: list[bytes] = []
        async with self._turn:
            for message in received if is_batch else [received]:
                if reply := await self._reply(message, has_room=sum(map(len, replies)) < _MAX_RESPONSE_BYTES):
                    replies.append(jsonvalue.dumps(reply))
        if not replies:
            return Response(status_code=202)
        return Response(b"[%s]" % b",".join(replies) if is_batch else replies[0], media_type="application/json")

    async def _reply(self, message: Json, has_room: bool) -> Json:
        """None for a notification."""
        if not _is_request(message):
            return rpc_error(None, INVALID_REQUEST, "invalid request")
        method, request_id = message["method"], message.get("id")
        if method not in self.operations:
            reply = rpc_error(request_id, NO_SUCH_METHOD, f"method not found: {cut(method, 100)}")
        elif method == METHOD_GET and not has_room:
            reply = rpc_error(request_id, SERVER_ERROR, "the response is full; ask again in another request")
        else:
            try:
                reply = {"jsonrpc": "2.0", "id": request_id, "result": await self._run(method, message.get("params"))}
            except Refused as error:
                place = _POINTER.search(str(error))
                reply = rpc_error(request_id, INVALID_PARAMS, str(error), {"path": place[0]} if place else None)
            except EnvironmentFailure as error:
                reply = rpc_error(request_id, SERVER_ERROR, str(error))
        return reply if "id" in message else None

    async def _run(self, method: str, params: Json) -> Json:
        state = self._service.state
        assert state is not None  # or there would be no operations
        if method == METHOD_GET:
            return {"parts": [{"kind": "data", "data": state.export_state()}]}
        if method == METHOD_RESET:
            self._service.reset()
            return {}
        document = await self._intake.document(params)
        if jsonvalue.too_deep(document):
            raise Refused(f"the document is nested past the limit of {jsonvalue.MAX_DEPTH} levels")
        state.load_state(document)
        return {}


def rpc_error(request_id: Json, code: int, message: str, data: Json = None) -> Json:
    error = {"code": code, "message": message} | ({"data": data} if data else {})
    return {"jsonrpc": "2.0", "id": request_id, "error": error}


def _is_request(message: Json) -> bool:
    return (
        isinstance(message, dict)
        and message.get("jsonrpc") == "2.0"
        and isinstance(message.get("method"), str)
        and jsonvalue.type_name(message.get("id")) in ("null", "number", "string")
        and isinstance(message.get("params"), dict | list | None)
    )
