"""Against servers that hold none of our code: one of the official libraries alone, and one written by hand."""

import json
from contextlib import closing, contextmanager

import agentenv_protocol as protocol
import pytest
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.errors import EnvironmentFailure, Refused
from pytest_envfidelity.core.messages import Call
from pytest_envfidelity.environments.agent import AgentEnvironment
from pytest_envfidelity.environments.wire.reply import answer_of, find_reply
from pytest_envfidelity.manifest.model import Manifest, Tool
from tests.environments.servers import asgi_server, http_server, reply
from tests.support import har_entry, read_json, write_har

MANIFEST = Manifest(
    "notes", "http://app.test", None, (Tool("get_notes", "GET", "/notes"), Tool("clear", "DELETE", "/notes"))
)
GET = Call("GET", "/notes")


def official_app(wrap, json_response):
    server, notes = MCPServer("notes"), {}

    @server.tool()
    def post_notes(body: dict) -> dict:
        if not body["text"]:
            raise ToolError("text is empty")
        note = {"id": len(notes) + 1, **body}
        notes[str(note["id"])] = note
        return wrap(201, note)

    @server.tool()
    def get_notes() -> dict:
        return wrap(200, list(notes.values()))

    @server.tool()
    def get_notes_by_id(id: str) -> dict:
        return wrap(200, notes[id])

    class Handler:
        @protocol.reset_data
        def reset(self):
            notes.clear()

    app = server.streamable_http_app(json_response=json_response)
    protocol.AgentEnvStarletteApplication(protocol.EnvironmentCard(name="notes"), Handler()).add_routes_to_app(app)
    return app


def run_probes(pytester, url):
    note = {"id": 71, "text": "milk"}
    entries = [
        har_entry("POST /notes", note, 201, sent={"text": "milk"}),
        har_entry("GET /notes/71", note),
        har_entry("GET /notes", [note]),
        har_entry("POST /notes", {"error": "empty"}, 400, sent={"text": ""}),
        har_entry("DELETE /notes/71", {}),
    ]
    for name in ("first", "second"):
        write_har(pytester.path / "probes" / f"{name}.har", entries)
    result = pytester.runpytest("--probe=probes", f"--env-url={url}", "--env-report=report.json")
    return result, read_json(pytester.path / "report.json")


@pytest.mark.parametrize("json_response", [True, False], ids=["json", "event-stream"])
def test_a_server_of_the_official_libraries(pytester, json_response):
    with asgi_server(official_app(lambda status, body: {"status": status, "body": body}, json_response)) as url:
        result, report = run_probes(pytester, f"{url}/mcp")
    result.assert_outcomes(passed=6, failed=4)
    assert {name: count for name, count in report["summary"]["categories"].items() if count} == {
        "refused": 2,
        "not-served": 2,
    }
    result.stdout.fnmatch_lines(["*text is empty*"])


def test_another_reply_shape_needs_the_hook(pytester):
    with asgi_server(official_app(lambda status, body: {"code": status, "data": body}, True)) as url:
        result, report = run_probes(pytester, url)
        assert (result.ret, report["partial"]) == (1, True)
        result.stdout.fnmatch_lines(["*pytest_envfidelity_reply*"])
        pytester.makeconftest("""
            import json
            from pytest_envfidelity import Answer

            def pytest_envfidelity_reply(result):
                if not result.get("isError"):
                    reply = json.loads(result["content"][0]["text"])
                    return Answer.json(reply["code"], reply["data"])
        """)
        run_probes(pytester, url)[0].assert_outcomes(passed=6, failed=4)


@contextmanager
def handmade(card=None, **replies):
    """`replies` are JSON-RPC members by method, with `_` for `/`."""
    card = card or {"capabilities": {"tools": [{"name": "get_notes"}]}}
    replies = {"tools_call": {"result": {"structuredContent": {"status": 200, "body": []}}}, **replies}

    def respond(handler):
        if handler.command != "POST":
            return reply(handler, body=card)
        if handler.path == "/mounted":
            return reply(handler, 307, headers=[("Location", "/mounted/")])
        message = json.loads(handler.body)
        members = replies.get(message["method"].replace("/", "_"), {"result": {}})
        return reply(handler, body={"id": message.get("id"), **members}, headers=[("Mcp-Session-Id", "s1")])

    with http_server(respond) as server:
        yield server


def visit(server, **options):
    with closing(AgentEnvironment(server.url, MANIFEST, **options)) as environment:
        environment.reset("a.har")
        return environment.answer(GET)


def test_the_conversation_carries_credentials_ends_its_session_and_sends_no_note():
    with handmade() as server:
        visit(server, headers=["Authorization: k"])
    assert [(seen.method, seen.target, seen.headers["Mcp-Session-Id"]) for seen in server.seen] == [
        ("GET", "/.well-known/agent-env.json", None),
        ("POST", "/agentenv", None),
        ("POST", "/mcp", None),
        ("POST", "/mcp", "s1"),
        ("POST", "/mcp", "s1"),
        ("DELETE", "/mcp", "s1"),
    ]
    assert {seen.headers["Authorization"] for seen in server.seen} == {"k"}
    assert json.loads(server.seen[4].body)["params"] == {"name": "get_notes", "arguments": {}}


def test_a_card_cannot_send_us_to_another_server_and_need_not_offer_a_reset():
    with http_server() as other:
        card = {
            "additionalInterfaces": [{"transport": "mcp", "url": f"{other.url}/mounted"}],
            "capabilities": {"tools": [{"name": "get_notes"}], "operations": []},
        }
        with handmade(card) as server:
            assert visit(server).status == 200
    assert other.seen == []
    assert [seen.target for seen in server.seen[1:]] == ["/mounted", *["/mounted/"] * 4]


def test_without_any_reset_a_probe_cannot_follow_one_that_wrote():
    with handmade({"capabilities": {"tools": [{"name": "clear"}], "operations": []}}) as server:
        environment = AgentEnvironment(server.url, MANIFEST)
        environment.reset("a.har")
        environment.reset("b.har")
        environment.answer(Call("DELETE", "/notes"))
        with pytest.raises(EnvironmentFailure, match="Add --env-reset"):
            environment.reset("c.har")


def test_a_reset_action_stands_in_for_the_data_plane():
    with http_server() as seeder, handmade() as server:
        visit(server, reset=seeder.url)
    assert len(seeder.seen) == 1
    assert "/agentenv" not in [seen.target for seen in server.seen]


@pytest.mark.parametrize(
    ("server_has", "error", "message"),
    [
        ({"card": [1]}, EnvironmentFailure, "no environment card.*--env-http"),
        (
            {"data_reset": {"error": {"code": -32000, "message": "no seed"}}},
            EnvironmentFailure,
            "reset failed: no seed",
        ),
        ({"tools_call": {"error": {"code": -32602, "message": "bad id"}}}, Refused, "bad id"),
        ({"tools_call": {"error": {"code": -32603, "message": "oops"}}}, EnvironmentFailure, "oops"),
        ({"tools_call": {"id": "another", "result": {}}}, EnvironmentFailure, "no JSON-RPC reply"),
    ],
)
def test_what_goes_wrong_is_said(server_has, error, message):
    with handmade(**server_has) as server, pytest.raises(error, match=message):
        visit(server)


@pytest.mark.parametrize(
    ("members", "body"),
    [
        ({"body": {"a": 1}}, Body('{"a":1}')),
        ({"body": None}, Body()),
        ({"body": '{"id":12345678901234567890}'}, Body.of_json({"id": 12345678901234567890})),
        ({"body": "done"}, Body.of_json("done")),
        ({"body": "done", "content_type": "text/plain"}, Body("done")),
        ({"body": "/wA=", "replay": {"body_encoding": "base64"}}, Body(b"\xff\x00")),
        ({"body": None, "replay": {"body_recorded": False}}, Body.unknown()),
        ({"body": '{"cut', "replay": {"truncated": True}}, Body.unknown()),
    ],
)
def test_the_bodies_of_reas_replies(members, body):
    text = json.dumps({"status": 200, "content_type": "application/json", **members})
    assert answer_of(find_reply({"content": [{"type": "text", "text": text}]}), GET, "").body == body


@pytest.mark.parametrize(
    ("members", "this_call"),
    [
        ({}, True),
        ({"replay": {"exact_match": True}}, True),
        ({"replay": {"exact_match": False}, "state": {"source": "recording"}}, False),
        ({"replay": {"exact_match": False}, "state": {"source": "state"}}, True),
    ],
)
def test_ids_are_not_learned_from_the_recording_of_another_call(members, this_call):
    assert answer_of({"status": 200, "body": {}, **members}, GET, "").facts.this_call is this_call
