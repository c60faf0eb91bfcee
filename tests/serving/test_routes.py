"""The application's own routes, and the checks in front of every endpoint."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from pytest_envfidelity.serving.access import parse_access
from tests.serving.running import ODD, SEEDS, rpc

NOTE = {"text": "tea", "done": False}


def test_it_is_a_stateful_mock(server):
    created = server.post("/api/notes", json=NOTE)
    path = f"/api/notes/{created.json()['id']}"
    assert (created.status_code, created.headers["Envfidelity-Source"]) == (201, "confirmed")
    server.patch(path, json={"done": True})
    assert server.get(path).json() == {**created.json(), "done": True}
    assert [server.delete("/api/notes/1").status_code, server.get("/api/notes/1").status_code] == [204, 404]
    server.post("/_envfidelity/reset")
    assert server.get("/api/notes").json() == SEEDS


def test_recorded_cookies_are_not_served_and_recorded_markup_cannot_run(server):
    headers = server.get("/api/notes").headers
    assert "set-cookie" not in headers
    assert (headers["content-security-policy"], headers["x-content-type-options"]) == ("sandbox", "nosniff")


def test_head_is_answered_as_get_and_nothing_may_be_cached(server):
    response = server.head("/api/notes")
    assert (response.status_code, response.content, response.headers["Cache-Control"]) == (200, b"", "no-store")


def test_links_lead_back_to_the_server(server):
    response = server.get("/api/odd")
    assert response.json() == {**ODD, "next": f"{server.url}/api/odd?page=2"}
    assert response.links["next"]["url"] == response.json()["next"]


@pytest.mark.parametrize(
    ("line", "status", "category", "says"),
    [
        ("GET /api/note/1", 404, "no-tool", "nearest is GET /api/notes/"),
        ("GET /", 404, "no-tool", "agent-env.json lists them"),
        ("POST /api/reports", 501, "not-served", "predict"),
        ("POST /api/notes", 422, "refused", "Invalid arguments"),
    ],
)
def test_what_it_cannot_answer_is_said_in_its_own_name(server, line, status, category, says):
    response = server.request(*line.split(), json=7)
    problem = response.json()["envfidelity"]
    assert (response.status_code, problem["error"]) == (status, category)
    assert says in problem["message"]


def test_the_servers_own_paths_take_a_slash_at_the_end(server):
    assert rpc(server, "tools/list", path="/mcp/")["result"] == rpc(server, "tools/list", path="/mcp")["result"]
    assert rpc(server, "data/reset", path="/agentenv/")["result"] == {}
    assert server.post("/_envfidelity/reset/").status_code == 200
    assert server.post("/mcp/", content=b" " * 100_001).json()["jsonrpc"] == "2.0"


def test_a_number_beyond_a_floats_range_comes_back_as_json(server):
    sent, headers = b'{"text": "tea", "done": 1e999}', {"Content-Type": "application/json"}
    assert b'"done":1e999' in server.post("/api/notes", content=sent, headers=headers).content
    reply = server.post("/agentenv", content=b'{"jsonrpc": "2.0", "id": -1e999, "method": "data/get"}').content
    assert (b'"id":-1e999' in reply, b'"done":1e999' in reply) == (True, True)


def test_a_get_does_not_reset(server):
    server.delete("/api/notes/1")
    assert server.get("/_envfidelity/reset").status_code == 405
    assert server.get("/api/notes").json() == SEEDS[1:]


def test_a_malformed_note_is_a_bad_request(server):
    assert server.get("/api/notes", headers={"Envfidelity-Call": "e30="}).status_code == 400


def test_no_write_is_lost_among_many_clients(server):
    def write(number):
        note = {**NOTE, "text": f"n{number}"}
        if number % 2:
            return server.post("/api/notes", json=note).json()
        result = rpc(server, "tools/call", {"name": "post_notes", "arguments": {"body": note}}, "/mcp")["result"]
        return result["structuredContent"]["body"]

    with ThreadPoolExecutor(16) as clients:
        created = list(clients.map(write, range(96)))
    assert server.get("/api/notes").json() == [*SEEDS, *sorted(created, key=lambda note: note["id"])]
    assert len({note["id"] for note in created}) == 96


@pytest.mark.parametrize("path", ["/api/notes", "/mcp", "/agentenv", "/_envfidelity/reset"])
def test_a_strange_host_a_strange_origin_and_a_large_body_are_turned_away(server, path):
    assert server.post(path, json=NOTE, headers={"Host": "rebound.test"}).status_code == 421
    assert server.post(path, json=NOTE, headers={"Origin": "https://localhost.other.test"}).status_code == 403
    assert server.post(path, json={**NOTE, "text": "x" * 100_000}).status_code == 413
    assert server.post(path, content=iter([b" " * 60_000] * 2)).status_code == 413
    assert server.get("/api/notes", headers={"Host": "Mock.test:80"}).json() == SEEDS


@pytest.mark.parametrize("origin", ["http://localhost:5173", "https://ui.test"])
def test_a_front_end_on_an_allowed_origin_may_call(server, origin):
    asks = {"Origin": origin, "Access-Control-Request-Method": "PATCH", "Access-Control-Request-Headers": "x-key"}
    assert server.options("/api/notes/1", headers=asks).headers["Access-Control-Allow-Headers"] == "x-key"
    headers = server.get("/api/odd", headers={"Origin": origin}).headers
    assert headers["Access-Control-Allow-Origin"] == origin
    assert "link" in headers["Access-Control-Expose-Headers"]


@pytest.mark.parametrize(
    ("bound_to", "host", "allowed"),
    [
        ("127.0.0.1", "[::1]:80", True),
        ("127.0.0.1", "192.0.2.1", False),
        ("127.0.0.1", "127.0.0.1.other.test", False),
        ("127.0.0.1", "other.test@localhost", False),
        ("127.0.0.1", "", False),
        ("0.0.0.0", "192.0.2.1:80", True),
        ("0.0.0.0", "other.test", False),
    ],
)
def test_the_host_rule(bound_to, host, allowed):
    assert parse_access(bound_to, [], [], 1).allows_host(host) is allowed
