"""A running agent environment: a card, a data plane that resets it, and MCP tools."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeAlias
from urllib.parse import urlsplit

import httpx

from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.errors import EnvironmentFailure, InputError, NotServed, Refused
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import SAFE_METHODS, Answer, Call
from pytest_envfidelity.core.text import cut
from pytest_envfidelity.core.urls import public_url
from pytest_envfidelity.environments.wire import notes
from pytest_envfidelity.environments.wire.headers import encoded, parse_send_headers
from pytest_envfidelity.environments.wire.mcp import INVALID_PARAMS, PARSE_ERROR, McpSession, RpcEndpoint, RpcError
from pytest_envfidelity.environments.wire.reply import answer_of, find_reply, object_at, texts_of
from pytest_envfidelity.environments.wire.reset import Reset
from pytest_envfidelity.environments.wire.target import Target, parse_url
from pytest_envfidelity.manifest.arguments import arguments_of
from pytest_envfidelity.manifest.document import manifest_of
from pytest_envfidelity.manifest.model import Manifest

CARD_PATH, DATA_PATH, MCP_PATH = "/.well-known/agent-env.json", "/agentenv", "/mcp"

Adapt: TypeAlias = Callable[[str, dict[str, Json], dict[str, Json]], Answer | None]
"""Given a tool's name, its arguments and its MCP result: the answer, or None to read the result in REA's shape."""


class AgentEnvironment:
    """Each call goes to the MCP tool of the manifest's name. `reset`, if given, stands in for `data/reset`."""

    def __init__(
        self,
        url: str,
        manifest: Manifest,
        *,
        headers: Sequence[str] = (),
        timeout: float = 30.0,
        adapt: Adapt | None = None,
        reset: str | None = None,
    ) -> None:
        given = parse_url(url, "--env-url")
        root = given.path.rstrip("/").removesuffix(CARD_PATH).removesuffix(MCP_PATH)
        self._target = Target(given.copy_with(path=root or "/"), timeout)
        self._manifest, self._adapt = manifest, adapt
        self._headers = parse_send_headers(headers)
        self._reset = Reset(reset, self._target.url, self._headers, timeout, "--env-reset") if reset else None
        self._session: McpSession | None = None
        self._tools: frozenset[str] = frozenset()
        self._was_written_to = False
        self._served: Manifest | None = None
        """The manifest on the card of our own server, which is also the only one that takes notes."""

    @property
    def is_ours(self) -> bool:
        return self._served is not None

    def __str__(self) -> str:
        return f"the agent environment at {public_url(self._target.url)}"

    def reset(self, probe: str, /) -> None:
        self._end_session()
        if self._reset:
            self._reset.run(probe)
        card = self._read_card()
        capabilities = object_at(card, "capabilities")
        if not self._reset:
            self._reset_data(card)
        interfaces = (item for item in _objects(card.get("additionalInterfaces")) if item.get("transport") == "mcp")
        self._session = McpSession(self._target, self._url(next(interfaces, {}).get("url"), MCP_PATH), self._headers)
        self._session.open()
        tools = capabilities.get("tools") or self._session.list_tools()
        self._tools = frozenset(str(tool.get("name")) for tool in _objects(tools))
        self._served = _served_manifest(capabilities)

    def offers(self, tool: str, /) -> bool:
        # A manifest inferred from the probes may name a route otherwise than the server does; `answer` then finds it.
        return tool in self._tools or (self._served is not None and self._served.tool(tool) is None)

    def answer(self, call: Call, /) -> Answer:
        if self._session is None:
            raise EnvironmentFailure(f"{self} has no session: reset it first")
        tool = (self._served or self._manifest).match(call)
        if tool is None or tool.name not in self._tools:
            raise NotServed("the card lists no such tool")
        arguments = arguments_of(tool, call)
        meta = {"_meta": {notes.CALL_KEY: notes.call_note(call)}} if self._served else {}
        try:
            result = self._session.request("tools/call", {"name": tool.name, "arguments": arguments, **meta})
        except RpcError as error:
            if error.code in (INVALID_PARAMS, PARSE_ERROR):  # some parsers take no NaN or lone surrogate
                raise Refused(error.said) from None
            raise
        adapted = self._adapt(tool.name, arguments, result) if self._adapt else None
        if not isinstance(adapted, Answer | None):
            raise EnvironmentFailure(
                f"pytest_envfidelity_reply returned {type(adapted).__name__}, not an Answer or None"
            )
        try:
            answer = adapted or self._read_result(call, result)
        except ValueError as error:
            raise EnvironmentFailure(f"the result of {tool.name} cannot be read: {error}") from None
        is_replay = answer.facts.source == "recorded"
        self._was_written_to |= call.method not in SAFE_METHODS and answer.status < 400 and not is_replay
        return answer

    def close(self) -> None:
        self._end_session()
        self._target.close()

    def _end_session(self) -> None:
        if self._session:
            self._session.close()
            self._session = None

    def _reset_data(self, card: dict[str, Json]) -> None:
        operations = object_at(card, "capabilities").get("operations")
        if not isinstance(operations, list) or "data/reset" in operations:
            RpcEndpoint(self._target, self._url(card.get("url"), DATA_PATH), self._headers).request("data/reset", {})
        elif self._was_written_to:
            raise EnvironmentFailure(
                "the card offers no data/reset, and an earlier probe wrote to this environment. "
                "Add --env-reset=URL to POST to, or a command, or `none` if it keeps no state."
            )

    def _read_card(self) -> dict[str, Json]:
        url = self._url(CARD_PATH, CARD_PATH)
        response, content = self._target.send(httpx.Request("GET", url, headers=encoded(self._headers)))
        card = Body(content).value
        if not response.is_success or not isinstance(card, dict):
            raise EnvironmentFailure(
                f"{public_url(url)} gave no environment card (HTTP status {response.status_code}). "
                "For a plain HTTP server, use --env-http."
            )
        return card

    def _url(self, advertised: Json, default: str) -> httpx.URL:
        """Only the path counts: whatever host a card names, requests go to the one that the user gave."""
        parts = urlsplit(advertised if isinstance(advertised, str) and advertised else default)
        root = "" if parts.netloc else self._target.url.path.rstrip("/")
        return self._target.url.copy_with(path=f"{root}/{parts.path.lstrip('/')}")

    def _read_result(self, call: Call, result: dict[str, Json]) -> Answer:
        note = object_at(result, "_meta", notes.ANSWER_KEY)
        notes.raise_for_outcome(note)
        reply = find_reply(result)
        if reply is None and result.get("isError"):
            raise Refused(cut(" ".join(texts_of(result)), 500) or "the tool reported an error")
        if reply is None:
            raise ValueError("it has no `status` and `body`. Implement the hook pytest_envfidelity_reply to adapt it.")
        answer = answer_of(reply, call, self._manifest.origin, note.get("body_kind"))
        return notes.with_answer_note(answer, note) if note else answer


def _served_manifest(capabilities: dict[str, Json]) -> Manifest | None:
    for extension in _objects(capabilities.get("extensions")):
        if extension.get("uri") == notes.EXTENSION_URI:
            try:
                return manifest_of(object_at(extension, "params", "manifest"), Path("the card's manifest"), "")
            except InputError as error:
                raise EnvironmentFailure(f"{error.source} cannot be read: {error.cause}") from None
    return None


def _objects(items: Json) -> list[dict[str, Json]]:
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []
