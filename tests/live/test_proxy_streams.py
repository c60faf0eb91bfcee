"""Streams, links and the headers of one hop, through the proxy."""

import gzip
import json
import queue
import socket
import time
from contextlib import contextmanager

import httpx
import pytest

from pytest_envfidelity.live.recorder.links import Links
from tests.environments.servers import http_server, reply
from tests.live.test_proxy import exchanges, proxied

JSON = [("Content-Type", "application/json")]


@contextmanager
def streaming(content_type):
    """A server that sends each piece put on `.pieces` as a chunk. It ends at b"" and breaks off at None."""

    def respond(handler):
        head = f"HTTP/1.1 200 OK\r\nContent-Type: {content_type}\r\nTransfer-Encoding: chunked\r\n\r\n"
        handler.wfile.write(head.encode())
        while (piece := server.pieces.get()) is not None:
            handler.wfile.write(b"%x\r\n%b\r\n" % (len(piece), piece))
            if not piece:
                return

    with http_server(respond) as server:
        server.pieces = queue.Queue()
        try:
            yield server
        finally:
            server.pieces.put(None)


@pytest.mark.parametrize(
    "content_type", ["text/event-stream", "application/x-ndjson", "application/json", "text/plain"]
)
@pytest.mark.parametrize("ends", [True, False])
def test_each_piece_comes_at_once_and_is_recorded(tmp_path, content_type, ends):
    record = b'data: {"n":%d}\r\n\r\n' if "event" in content_type else b'{"n":%d}\n'
    pieces = [record % 1, record % 2, b"dat"]
    with (
        streaming(content_type) as server,
        proxied(server, tmp_path / "a.har") as client,
        client.stream("GET", "/") as response,
    ):
        received = response.iter_raw()
        for piece in pieces:
            server.pieces.put(piece)
            assert next(received) == piece
        if ends:
            server.pieces.put(b"")
            assert list(received) == []
    [answer] = [each.answer for each in exchanges(tmp_path / "a.har")]
    assert (answer.body.data, answer.facts.unfinished) == (b"".join(pieces if ends else pieces[:2]), not ends)


def test_half_a_document_is_not_recorded_as_the_body(tmp_path):
    with streaming("application/json") as server, proxied(server, tmp_path / "a.har") as client:
        server.pieces.put(b'{\n"a": 1,\n')
        server.pieces.put(None)
        with pytest.raises(httpx.RemoteProtocolError):
            client.get("/")
    assert exchanges(tmp_path / "a.har")[0].answer.body.kind == "unknown"


@pytest.mark.parametrize(
    ("pieces", "kept"),
    [([b"[", b"1,", b"2,", b"3]"], b"[1,2,3]"), ([b'{"n":1}\n', b'{"n":2}\n'], b'{"n":1}\n')],
    ids=["document", "stream"],
)
def test_a_client_that_leaves_ends_a_stream_but_not_a_document(tmp_path, pieces, kept):
    with streaming("application/json") as server, proxied(server, tmp_path / "a.har") as client:
        server.pieces.put(pieces[0])
        with client.stream("GET", "/") as response:
            next(response.iter_raw())
        for piece in (*pieces[1:], b""):
            server.pieces.put(piece)
    assert exchanges(tmp_path / "a.har")[0].answer.body.data == kept


def test_an_open_stream_is_saved_meanwhile_and_stays_with_its_sequence(tmp_path):
    with (
        streaming("text/event-stream") as server,
        proxied(server, tmp_path) as client,
        client.stream("GET", "/") as response,
    ):
        received = response.iter_raw()
        server.pieces.put(b"data: 1\n\n")
        next(received)
        while not ((tmp_path / "001.har").exists() and exchanges(tmp_path / "001.har")[0].answer.body.data):
            time.sleep(0.01)
        server.pieces.put(b"data: 2\n\n")
        next(received)
        client.post("/_envfidelity/next")
    assert exchanges(tmp_path / "001.har")[0].answer.body.data == b"data: 1\n\ndata: 2\n\n"


def test_a_client_of_http_1_0_gets_no_chunks(tmp_path):
    with streaming("text/plain") as server, proxied(server, tmp_path / "a.har") as client:
        server.pieces.put(b"tea")
        server.pieces.put(b"")
        with socket.create_connection(("127.0.0.1", client.base_url.port)) as raw, raw.makefile("rb") as answer:
            raw.sendall(b"GET / HTTP/1.0\r\n\r\n")
            assert answer.read().endswith(b"\r\n\r\ntea")


def test_links_lead_to_the_proxy_and_back_and_the_recording_knows_nothing_of_it(tmp_path):
    def respond(handler):
        reply(handler, body=gzip.compress(page), headers=[*JSON, ("Content-Encoding", "gzip")])

    with http_server(respond) as server, proxied(server, tmp_path / "a.har") as client:
        page = json.dumps({"next": f"{server.url}/notes?page=2", "other": f"{server.url}0/"}).encode()
        shown = client.get("/notes").json()
        assert shown == {"next": f"{client.base_url}/notes?page=2", "other": f"{server.url}0/"}
        client.post("/notes", params={"after": shown["next"]}, json={"parent": shown["next"]})
    first, second = exchanges(tmp_path / "a.har")
    link = first.answer.body.value["next"]
    assert first.answer.body.data == page
    assert json.loads(server.seen[1].body) == second.call.body.value == {"parent": link}
    assert httpx.URL(server.seen[1].target).params["after"] == dict(second.call.query)["after"] == link


@pytest.mark.parametrize("headers", [[("Content-Type", "image/png")], [*JSON, ("Content-MD5", "x")]])
def test_a_binary_body_and_one_with_a_checksum_keep_their_links(tmp_path, headers):
    with http_server(lambda handler: reply(handler, body=[server.url], headers=headers)) as server:
        with proxied(server, tmp_path / "a.har") as client:
            assert client.get("/").json() == [server.url]
        assert len(server.seen) == 1


def test_a_link_is_moved_wherever_a_chunk_ends():
    text = rb'"https://app.test/a" https:\/\/app.test\/b HTTPS://app.test:443. "//app.test/c" https://app.test'
    others = b" https://app.test.host https://app.test:8443 wss://app.test https://app.test@x"
    moved = rb'"http://p:1/a" http:\/\/p:1\/b http://p:1. "//p:1/c" http://p:1'
    links, data = Links("https://app.test", "http://p:1"), text + others
    assert {b"".join(links.moved_in([data[:cut], data[cut:]])) for cut in range(len(data))} == {moved + others}


def test_headers_of_one_hop_stay_there(tmp_path):
    hop = [("Connection", "X-Hop"), ("X-Hop", "1"), ("X-Kept", "1")]
    with http_server(lambda handler: reply(handler, 201, headers=hop)) as server:
        with proxied(server, tmp_path / "a.har") as client:
            headers = client.get("/", headers=hop).headers
        for arrived in (headers, server.seen[0].headers):
            assert ("X-Hop" in arrived, "X-Kept" in arrived) == (False, True)


@pytest.mark.parametrize("header", [("Content-Encoding", "gzip"), *JSON])
def test_head_states_no_length_that_get_might_not_have(tmp_path, header):
    with http_server(lambda handler: reply(handler, headers=[header])) as server:
        server.RequestHandlerClass.do_HEAD = server.RequestHandlerClass.do_GET
        with proxied(server, tmp_path / "a.har") as client:
            response = client.head("/")
    assert (response.status_code, response.headers.get("content-length")) == (200, None)
