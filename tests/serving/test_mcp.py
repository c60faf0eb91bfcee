"""The card and the tools, through the official clients."""

import asyncio
import json

import pytest
from agentenv_protocol import EnvironmentCard, ToolSession, client
from mcp import Client, MCPError

from tests.serving.running import ODD, SEEDS, rpc


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def with_mcp(server, use):
    async def run():
        async with Client(f"{server.url}/mcp") as session:
            return await use(session)

    return asyncio.run(run())


def test_the_card_lists_what_mcp_lists_and_withholds_an_unconfirmed_write(server):
    card = EnvironmentCard.model_validate(asyncio.run(client.get_card(server.url)))
    listed = with_mcp(server, lambda session: session.list_tools()).tools
    assert [(tool.name, tool.description, tool.inputSchema) for tool in card.capabilities.tools] == [
        (tool.name, tool.description, tool.input_schema) for tool in listed
    ]
    assert card.capabilities.operations == ["data/reset", "data/add", "data/get"]
    assert client.intake_declaration(card.model_dump())["get"] == [{"part": "data", "format": "rea-state/v1"}]
    tools = {tool.name: tool for tool in listed}
    assert "post_reports" not in tools
    assert 'a JSON array of objects with fields "id", "text", "done"' in tools["get_notes"].description
    assert '"1", "2"' in tools["get_notes_by_id"].input_schema["properties"]["id"]["description"]
    hints = {name: (tool.annotations.read_only_hint, tool.annotations.destructive_hint) for name, tool in tools.items()}
    assert (hints["get_notes"], hints["post_notes"], hints["delete_notes_by_id"]) == (
        (True, None),
        (False, None),
        (False, True),
    )


def test_a_write_by_one_client_is_seen_by_all_until_a_reset(server):
    created = with_mcp(server, lambda mcp: mcp.call_tool("post_notes", {"body": {"text": "tea", "done": False}}))
    reply = created.structured_content
    assert (reply["status"], reply["state"]["source"], reply["replay"]["truncated"]) == (201, "state", False)
    assert created.meta["provenance"]["untrusted_content"] is True

    async def read_back():
        async with ToolSession(mcp_url=f"{server.url}/mcp") as session:
            return json.loads((await session.call_tool("get_notes_by_id", {"id": str(reply["body"]["id"])})).text)

    assert asyncio.run(read_back())["body"] == reply["body"]
    assert server.get("/api/notes").json() == [*SEEDS, reply["body"]]
    asyncio.run(client.reset_data(server.url))
    assert asyncio.run(read_back())["status"] == 404


@pytest.mark.parametrize("arguments", [{}, {"id": 1}, {"id": "1", "idd": "1"}, {"id": "../notes"}])
def test_wrong_arguments_are_a_tool_error(server, arguments):
    result = with_mcp(server, lambda mcp: mcp.call_tool("delete_notes_by_id", arguments))
    assert result.is_error
    assert "Invalid arguments" in result.content[0].text
    assert server.get("/api/notes").json() == SEEDS


def test_a_tool_that_is_not_listed_cannot_be_called(server):
    async def call(session):
        with pytest.raises(MCPError, match="unknown tool: post_reports"):
            await session.call_tool("post_reports", {"body": {"title": "x"}})

    with_mcp(server, call)


def test_values_that_mcp_cannot_carry_stay_exact_in_the_text(server):
    result = with_mcp(server, lambda mcp: mcp.call_tool("get_odd", {}))
    assert json.loads(result.content[0].text)["body"] == ODD


def test_a_malformed_note_is_invalid_params(server):
    params = {"name": "get_notes", "_meta": {"envfidelity/call": {"started": "noon"}}}
    assert rpc(server, "tools/call", params, "/mcp")["error"]["code"] == -32602


def test_the_state_goes_round_through_the_official_client(server):
    (part,) = asyncio.run(client.get_data(server.url)).parts
    part.data["rea_state"]["entities"][0]["fields"]["text"] = "oat milk"
    part.data["rea_state"]["documents"] = []  # the client cannot write the lone surrogate in one of them
    asyncio.run(client.add_data(server.url, [part]))
    assert server.get("/api/notes/1").json()["text"] == "oat milk"
