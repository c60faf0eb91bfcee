import base64
import gzip
import threading
import tracemalloc
import zlib
from contextlib import closing

import httpx
import pytest

from pytest_envfidelity.core.errors import EnvironmentFailure
from pytest_envfidelity.core.messages import Call
from pytest_envfidelity.environments.app import AppEnvironment
from pytest_envfidelity.environments.http import HttpEnvironment
from pytest_envfidelity.environments.wire import limits
from pytest_envfidelity.environments.wire.mcp import RpcEndpoint
from pytest_envfidelity.environments.wire.target import Target
from pytest_envfidelity.recording.har import bodies
from tests.environments.servers import http_server, reply

GET = Call("GET", "/")
BOMB = gzip.compress(gzip.compress(bytes(32 << 20), 1))
DRIPS = {
    "header": (b"HTTP/1.1 200 OK\r\nX-Slow: ", b"a"),
    "interim": (b"", b"HTTP/1.1 102 Processing\r\n\r\n"),
    "body of no length": (b"HTTP/1.1 200 OK\r\n\r\n", b" "),
    "chunk size": (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1;", b"a"),
}
CLIENTS = {
    "call": lambda url: HttpEnvironment(url, timeout=0.2).answer(GET),
    "reset": lambda url: HttpEnvironment(url, reset=url, timeout=0.2).reset("a.har"),
    "mcp": lambda url: RpcEndpoint(Target(httpx.URL(url), 0.2), httpx.URL(url), ()).request("ping", {}),
}


@pytest.mark.parametrize(("way", "client"), [*((way, "call") for way in DRIPS), ("header", "reset"), ("header", "mcp")])
def test_a_dripped_answer_is_given_up_while_it_still_drips(way, client):
    (first, drop), given_up, ran_dry = DRIPS[way], threading.Event(), []

    def drip(handler):
        handler.wfile.write(first)
        for _ in range(1000):
            if given_up.wait(0.02):
                return
            handler.wfile.write(drop)
        ran_dry.append(True)

    with http_server(drip) as server:
        with pytest.raises(EnvironmentFailure, match="timed out"):
            CLIENTS[client](server.url)
        given_up.set()
    assert not ran_dry


def packed_reply(body, coding):
    return http_server(lambda handler: reply(handler, body=body, headers=[("Content-Encoding", coding)]))


@pytest.mark.parametrize(
    ("body", "coding"),
    [
        (gzip.compress(gzip.compress(b"[1]")), "gzip, GZIP"),
        (gzip.compress(zlib.compress(b"[1]")), "deflate, identity, x-gzip"),
        (zlib.compress(b"[1]", wbits=-15), "deflate"),
        (gzip.compress(b"[1") + gzip.compress(b"]") + bytes(9), "gzip"),
        (gzip.compress(b"[1" + b" " * (3 << 20) + b"]"), "gzip"),
        (b"[1]", "utf-8"),
    ],
    ids=range(6),
)
def test_every_packing_is_undone(body, coding):
    with packed_reply(body, coding) as server:
        assert HttpEnvironment(server.url).answer(GET).body.value == [1]


@pytest.mark.parametrize(
    ("body", "coding"),
    [(gzip.compress(b"[1]", mtime=0)[:-9], "gzip"), (b"[1]", "gzip"), (b"", "gzip," * 9)],
    ids=range(3),
)
def test_a_body_that_does_not_fit_its_coding_is_an_error(body, coding):
    with packed_reply(body, coding) as server, pytest.raises(EnvironmentFailure, match="Content-Encoding"):
        HttpEnvironment(server.url).answer(GET)


def wsgi_bomb():
    def app(environ, start_response):
        start_response("200 OK", [("Content-Encoding", "gzip, gzip")])
        return [BOMB]

    return app


def asgi_bomb():
    async def app(scope, receive, send):
        assert scope["type"] == "http"
        await send({"type": "http.response.start", "status": 200, "headers": [(b"content-encoding", b"gzip, gzip")]})
        await send({"type": "http.response.body", "body": BOMB})

    return app


@pytest.mark.parametrize("factory", [None, "wsgi_bomb", "asgi_bomb"])
def test_a_body_packed_twice_is_refused_before_it_fills_the_memory(monkeypatch, factory):
    monkeypatch.setattr(limits, "MAX_ANSWER_BYTES", 1 << 20)
    with (
        packed_reply(BOMB, "gzip, gzip") as server,
        closing(AppEnvironment(f"{__name__}:{factory}") if factory else HttpEnvironment(server.url)) as side,
    ):
        side.reset("a.har")
        tracemalloc.start()
        try:
            with pytest.raises(EnvironmentFailure, match="more than 1 MiB"):
                side.answer(GET)
            assert tracemalloc.get_traced_memory()[1] < 16 << 20
        finally:
            tracemalloc.stop()


def test_a_recorded_body_packed_twice_is_unpacked_up_to_the_limit(monkeypatch):
    def read(packed):
        content = {"mimeType": "application/json", "encoding": "base64", "text": base64.b64encode(packed).decode()}
        return bodies.BodyReader().received(content, (("Content-Encoding", "gzip, gzip"),), bodiless=False)

    monkeypatch.setattr("pytest_envfidelity.recording.packing.MAX_UNPACKED_BYTES", 1 << 20)
    assert read(gzip.compress(gzip.compress(b"[1]"))).value == [1]
    assert read(BOMB).kind == "unknown"
