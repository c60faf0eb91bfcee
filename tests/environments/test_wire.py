"""What the standards allow a server, and a proxy on the way to it."""

import gzip
import json
import os
import shutil
import ssl
import subprocess
import threading
from contextlib import closing

import cramjam
import httpx
import pytest

from pytest_envfidelity import Call, HttpEnvironment
from pytest_envfidelity.core.errors import EnvironmentFailure
from pytest_envfidelity.environments.wire.mcp import McpSession
from pytest_envfidelity.environments.wire.streams import EventReader
from pytest_envfidelity.environments.wire.target import Target
from tests.environments.servers import http_server, reply

PACKERS = {"br": cramjam.brotli.compress, "zstd": cramjam.zstd.compress, "x-gzip": gzip.compress}


def ask(url, query=""):
    with closing(HttpEnvironment(url, timeout=5)) as environment:
        return environment.answer(Call("GET", "/items", query))


@pytest.fixture
def forward_proxy(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with http_server(lambda handler: reply(handler, 502 if handler.command == "CONNECT" else 200)) as proxy:
        proxy.RequestHandlerClass.do_CONNECT = proxy.RequestHandlerClass.do_GET
        monkeypatch.setenv("all_proxy", proxy.url.removeprefix("http://"))
        yield proxy


def test_a_forward_proxy_is_told_the_host(forward_proxy):
    ask("http://shop.example.test", 'where={"a":1}')
    with pytest.raises(EnvironmentFailure, match="NO_PROXY"):
        ask("https://shop.example.test", 'where={"a":1}')
    assert [each.target for each in forward_proxy.seen] == [
        'http://shop.example.test/items?where={"a":1}',
        "shop.example.test:443",
    ]


@pytest.mark.parametrize("codings", ["br", "zstd", "x-gzip", "br, x-gzip", "x-gzip, zstd"])
def test_any_coding_is_unpacked(codings):
    body = json.dumps(["tea"] * 50).encode()
    for coding in codings.split(", "):
        body = bytes(PACKERS[coding](body))
    with http_server(lambda handler: reply(handler, body=body, headers=[("Content-Encoding", codings)])) as server:
        assert ask(server.url).body.value == ["tea"] * 50
        body = b"{}"
        with pytest.raises(EnvironmentFailure, match="does not fit its Content-Encoding"):
            ask(server.url)


@pytest.mark.parametrize("place", ["urn:ietf:wg:oauth:2.0:oob?code=1", "mailto:desk@example.test", "http://[broken"])
def test_a_redirect_may_lead_anywhere(place):
    with http_server(lambda handler: reply(handler, 302, headers=[("Location", place)])) as server:
        assert ask(server.url).header("location") == place


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_a_fault_of_tls_is_named(tmp_path, monkeypatch):
    subject = "-subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1"
    command = f"openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out certificate.pem {subject}"
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "certificate.pem", tmp_path / "key.pem")
    with http_server() as server:
        url, accept = server.url.replace("http:", "https:"), server.get_request
        server.get_request = lambda: (tls.wrap_socket(accept()[0], server_side=True), ("127.0.0.1", 0))
        with pytest.raises(EnvironmentFailure, match="Set SSL_CERT_FILE"):
            ask(url)
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "certificate.pem"))
        assert ask(url).status == 200


@pytest.mark.parametrize("end", [b"\n", b"\r", b"\r\n"])
def test_events_are_read_wherever_a_chunk_ends(end):
    data = end.join(
        [b"\xef\xbb\xbfdata: a", b": note", b"data:b", b"id: 7", b"", b"data: c", b"", b"id: 8", b"data: half"]
    )
    for cut in range(len(data)):
        reader = EventReader()
        assert (list(reader.data_in([data[:cut], data[cut:]])), reader.last_id) == ([b"a\nb", b"c"], b"7")


def session(server, timeout=5):
    return McpSession(Target(httpx.URL(server.url), timeout), httpx.URL(server.url), ())


def events(handler, text, length=None):
    stated = f"Content-Length: {length}\r\n" if length else ""
    handler.wfile.write(f"HTTP/1.0 200 OK\r\nContent-Type: text/event-stream\r\n{stated}\r\n{text}".encode())


@pytest.mark.parametrize("length", [None, 9999], ids=["closed", "broken"])
def test_a_stream_is_resumed_and_the_call_is_made_once(length):
    def respond(handler):
        last = int(handler.headers.get("Last-Event-ID", 0))
        data = json.dumps({"id": 1, "result": {"done": True}}) if last == 2 else ""
        events(handler, f"id: {last + 1}\nretry: 1\ndata: {data}\n\n", length)

    with http_server(respond) as server:
        assert session(server).request("tools/call", {}) == {"done": True}
    assert [each.method for each in server.seen] == ["POST", "GET", "GET"]


def test_resuming_ends_with_the_timeout():
    with http_server(lambda handler: events(handler, "id: 1\nretry: 60000\n\n")) as server:
        with pytest.raises(EnvironmentFailure, match="timed out"):
            session(server).request("tools/call", {})
        assert len(server.seen) == 1


@pytest.mark.parametrize(("method", "member"), [("ping", "result"), ("roots/list", "error")])
def test_a_request_of_the_server_is_answered(method, member):
    answered = threading.Event()

    def respond(handler):
        if b"tools/call" not in handler.body:
            answered.set()
            reply(handler, 202, b"")
            return
        events(handler, f"data: {json.dumps({'id': 1, 'method': method})}\n\n")
        if answered.wait(5):
            handler.wfile.write(b'data: {"id": 1, "result": {"done": true}}\n\n')

    with http_server(respond) as server:
        assert session(server).request("tools/call", {}) == {"done": True}
    assert json.loads(server.seen[1].body).keys() == {"jsonrpc", "id", member}


@pytest.mark.parametrize(
    "pages",
    [
        {None: (["a"], ""), "": (["b"], None)},
        {None: (["a", "b"], ""), "": (["a", "b"], "")},
        {None: (["a"], "2"), "2": (["b"], ""), "": (["a"], "2")},
        {None: (["a", "b"], "")},
    ],
    ids=["leads on", "repeats", "starts again", "is refused"],
)
def test_an_empty_cursor(pages):
    def respond(handler):
        message = json.loads(handler.body)
        page = pages.get(message["params"].get("cursor"))
        outcome = {"result": {"tools": page[0], "nextCursor": page[1]}} if page else {"error": {"code": -32602}}
        reply(handler, body={"id": message["id"], **outcome})

    with http_server(respond) as server:
        assert session(server).list_tools() == ["a", "b"]
