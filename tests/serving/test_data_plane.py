import asyncio
import base64
import json

import pytest

from pytest_envfidelity.core.errors import EnvironmentFailure, InputError, Refused
from pytest_envfidelity.serving.web.intake import Intake
from tests.environments.servers import http_server, reply
from tests.serving.running import rpc


def state(server):
    return rpc(server, "data/get")["result"]["parts"][0]["data"]


def add(server, *parts):
    return rpc(server, "data/add", {"parts": parts})


def file_part(**file):
    return {"kind": "file", "file": file}


def test_a_document_in_a_file_part_replaces_the_state_until_a_reset(server):
    before, document = state(server), state(server)
    del document["rea_state"]["entities"][0]
    assert add(server, file_part(bytes=base64.b64encode(json.dumps(document).encode()).decode()))["result"] == {}
    assert server.get("/api/notes/1").status_code == 404
    assert rpc(server, "data/reset")["result"] == {}
    assert state(server) == before


def test_a_document_with_a_late_fault_changes_nothing_and_says_where(server):
    before, document = state(server), state(server)
    document["rea_state"]["entities"][0]["fields"]["text"] = "changed"
    document["rea_state"]["entities"][1]["collection"] = "/elsewhere"
    error = add(server, {"kind": "data", "data": document})["error"]
    assert (error["code"], error["data"]["path"]) == (-32602, "/rea_state/entities/1/collection")
    assert state(server) == before


@pytest.mark.parametrize(
    "parts",
    [
        [],
        [{"kind": "text", "text": "{}"}],
        [{"kind": "data", "data": {}}],
        [{"kind": "data", "data": {}}] * 2,
        [file_part(bytes="not base64")],
        [file_part(bytes="e30=", mimeType="text/csv")],
        [file_part(bytes="")],
    ],
)
def test_other_parts_are_invalid_params(server, parts):
    assert add(server, *parts)["error"]["code"] == -32602


def test_no_file_or_url_is_read_by_default(server, tmp_path):
    (tmp_path / "state.json").write_text(json.dumps(state(server)))
    with http_server() as web:
        for uri in ((tmp_path / "state.json").as_uri(), web.url):
            error = add(server, file_part(uri=uri))["error"]
            assert "--allow-data-from" in error["message"]
            assert uri not in json.dumps(error)
    assert web.seen == []


def load(allowed, uri):
    return asyncio.run(Intake([str(allowed)]).document({"parts": [file_part(uri=uri)]}))


def test_an_allowed_folder_is_read_and_cannot_be_left(tmp_path):
    allowed = tmp_path / "my states"
    allowed.mkdir()
    for folder in (allowed, tmp_path):
        (folder / "a.json").write_text("[1]")
    (allowed / "link.json").symlink_to(tmp_path / "a.json")
    assert load(allowed, (allowed / "a.json").as_uri()) == [1]
    for name in ("../a.json", "%2E%2E/a.json", "link.json", "missing.json", "", "%00"):
        with pytest.raises(Refused):
            load(allowed, f"{allowed.as_uri()}/{name}")
    with pytest.raises(InputError, match="not a folder"):
        Intake([str(tmp_path / "missing")])


def test_an_allowed_origin_is_read_and_cannot_be_left():
    def respond(handler):
        reply(handler, *((200, [1]) if handler.path == "/state" else (302, b"", [("Location", other.url)])))

    with http_server() as other, http_server(respond) as allowed:
        assert load(allowed.url, f"{allowed.url}/state") == [1]
        with pytest.raises(EnvironmentFailure, match="status 302"):
            load(allowed.url, f"{allowed.url}/moved")
        with pytest.raises(Refused):
            load(allowed.url, other.url)
    assert other.seen == []


def test_a_batch_runs_in_order_and_a_notification_gets_no_reply(server):
    server.delete("/api/notes/1")
    get, reset = {"jsonrpc": "2.0", "id": "g", "method": "data/get"}, {"jsonrpc": "2.0", "method": "data/reset"}
    first, second, invalid = server.post("/agentenv", json=[get, reset, get, 7]).json()
    counts = [len(reply["result"]["parts"][0]["data"]["rea_state"]["entities"]) for reply in (first, second)]
    assert (counts[1] - counts[0], invalid["error"]["code"]) == (1, -32600)
    assert server.post("/agentenv", json=reset).status_code == 202


@pytest.mark.parametrize(
    ("body", "status", "code"),
    [
        ("{", 400, -32700),
        ("[" * 5000, 400, -32700),
        ("[]", 200, -32600),
        ('{"jsonrpc":"2.0","id":true,"method":"data/get"}', 200, -32600),
        ('{"jsonrpc":"2.0","id":1,"method":["data/get"]}', 200, -32600),
        ('{"jsonrpc":"2.0","id":1,"method":"data/drop"}', 200, -32601),
        (" " * 100_001, 413, -32000),
    ],
    ids=lambda value: str(value)[:40],
)
def test_json_rpc_errors(server, body, status, code):
    response = server.post("/agentenv", content=body)
    assert (response.status_code, response.json()["error"]["code"]) == (status, code)
