"""The MCP endpoint."""

from __future__ import annotations

import json
from typing import Any

import orjson
from mcp import MCPError, types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.errors import EnvFidelityError, NotServed, Refused
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import Call
from pytest_envfidelity.core.text import cut, printable
from pytest_envfidelity.core.version import __version__
from pytest_envfidelity.environments.wire import notes
from pytest_envfidelity.environments.wire.reply import reply_of
from pytest_envfidelity.manifest.arguments import call_of
from pytest_envfidelity.serving.catalog import INSTRUCTIONS
from pytest_envfidelity.serving.service import Service

_PROVENANCE = {"provenance": {"untrusted_content": True, "source": "analysis_target"}}


def mcp_endpoint(service: Service, tools: list[dict[str, Json]], max_body: int) -> StreamableHTTPSessionManager:
    """Without sessions: all clients share the one state, so there is nothing to keep for each."""
    listing = types.ListToolsResult.model_validate({"tools": tools})
    schemas = {tool["name"]: tool["inputSchema"] for tool in tools}

    async def list_tools(_context: Any, _params: Any) -> types.ListToolsResult:
        return listing

    async def call_tool(_context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        meta: dict[str, Any] = dict(params.meta or {})
        result = _result(service, params.name, params.arguments or {}, meta.get(notes.CALL_KEY))
        return types.CallToolResult.model_validate(result)

    server = Server(
        service.name,
        version=__version__,
        instructions=INSTRUCTIONS,
        get_tool_input_schema=schemas.get,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    return StreamableHTTPSessionManager(server, json_response=True, stateless=True, max_request_body_size=max_body)


def _result(service: Service, name: str, arguments: dict[str, Json], note: Json) -> dict[str, Json]:
    if name not in service.tools:
        raise MCPError(types.INVALID_PARAMS, f"unknown tool: {printable(cut(name, 100))}")
    try:
        call = _noted(call_of(service.tools[name], arguments), note)
        answer = service.answer(call)
    except (Refused, NotServed) as error:
        outcome = notes.outcome_note(error) if note else None
        return {**_tool_result(printable(str(error)), outcome), "isError": True}
    except EnvFidelityError as error:
        raise MCPError(types.INTERNAL_ERROR, printable(str(error))) from None
    reply = reply_of(answer, service.capture.evidence_id, service.state is not None)
    text = jsonvalue.dumps_text(reply)
    result = _tool_result(text, notes.answer_note(call, answer, service.manifest.match(call)) if note else None)
    return {**result, "structuredContent": reply} if _survives_mcp(text) else result


def _noted(call: Call, note: Json) -> Call:
    try:
        return call if note is None else notes.with_call_note(call, note)
    except ValueError as error:
        raise MCPError(types.INVALID_PARAMS, f"_meta.{notes.CALL_KEY}: {error}") from None


def _tool_result(text: str, note: notes.Note | None) -> dict[str, Json]:
    meta = _PROVENANCE if note is None else {**_PROVENANCE, notes.ANSWER_KEY: _without_surrogates(note)}
    return {"content": [{"type": "text", "text": text}], "_meta": meta}


def _survives_mcp(text: str) -> bool:
    """The mcp package cannot write a lone surrogate, and writes NaN as null. The text part holds them either way."""
    try:
        orjson.loads(text)
    except orjson.JSONDecodeError:
        return False
    return True


def _without_surrogates(note: notes.Note) -> Json:
    return jsonvalue.loads(json.dumps(note, ensure_ascii=False).encode("utf-8", "replace"))
