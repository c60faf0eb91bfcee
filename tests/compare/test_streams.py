"""A stream that does not end compares as far as it was recorded."""

import json
import queue
import textwrap
import threading
from contextlib import contextmanager
from itertools import count

import pytest

from pytest_envfidelity import check
from pytest_envfidelity.cli.main import main
from pytest_envfidelity.compare import streams
from pytest_envfidelity.recording.read import read_recording
from tests.environments.servers import http_server, reply
from tests.support import har_entry, write_har

SSE, NDJSON, PLAIN = "text/event-stream", "application/x-ndjson", "text/plain"
RECORD = {SSE: ': ping\r\n\r\ndata: {"n": %d}\r\n\r\n', NDJSON: '{"n": %d}\n', PLAIN: "line %d\n"}
ME = har_entry("GET /me", {})


@pytest.fixture(autouse=True)
def short_grace(monkeypatch):
    monkeypatch.setattr(streams, "_GRACE_OF_READ", 0.3)
    monkeypatch.setattr(streams, "_UNRECORDED", 1)


def stream(text, kind=SSE, *, unfinished=False, took=5):
    entry = har_entry("GET /events") | {"time": took}
    entry["response"]["content"] = {"mimeType": kind, "_unfinished": unfinished}
    if text is not None:
        entry["response"]["content"]["text"] = text
    return entry


def records(kind, *numbers):
    return "".join(RECORD[kind] % number for number in numbers)


@contextmanager
def streaming(kind, pieces, *, ends=False):
    over = threading.Event()

    def respond(handler):
        if handler.path != "/events":
            reply(handler)
            return
        handler.send_response(200)
        handler.send_header("Content-Type", kind)
        handler.end_headers()
        for piece in pieces():
            handler.wfile.write(piece.encode())
        over.wait(0 if ends else 60)

    with http_server(respond) as server:
        yield server
        over.set()


def verdicts(tmp_path, entries, **options):
    result = check(write_har(tmp_path / "probe.har", entries), **options)
    assert not [step.error for step in result.steps if step.error]
    return [step.equal for step in result.steps]


@pytest.mark.parametrize("unfinished", [False, True])
@pytest.mark.parametrize(("first", "agrees"), [(0, True), (1, False)])
@pytest.mark.parametrize("kind", RECORD)
def test_an_endless_stream_compares_as_far_as_it_was_recorded(tmp_path, kind, first, agrees, unfinished):
    entries = [stream(records(kind, 0, 1) + RECORD[kind][:4], kind, unfinished=unfinished), ME]
    with streaming(kind, lambda: (records(kind, n) for n in count(first))) as server:
        assert verdicts(tmp_path, entries, http=server.url) == [agrees, True]


def test_events_may_come_a_byte_at_a_time(tmp_path):
    with streaming(SSE, lambda: records(SSE, 0, 1, 2)) as server:
        assert verdicts(tmp_path, [stream(records(SSE, 0, 1), unfinished=True)], http=server.url) == [True]


def test_a_stream_that_was_recorded_without_its_body_compares_by_status(tmp_path):
    with streaming(SSE, list) as server:
        assert verdicts(tmp_path, [stream(None), ME], http=server.url) == [True, True]


def test_a_stream_that_falls_silent_too_soon_differs_and_the_probe_goes_on(tmp_path):
    with streaming(SSE, lambda: [records(SSE, 0)]) as server:
        assert verdicts(tmp_path, [stream(records(SSE, 0, 1)), ME], http=server.url, timeout=1) == [False, True]


@pytest.mark.parametrize(("unfinished", "agrees"), [(False, False), (True, True)])
def test_more_events_than_a_stream_that_ended_had_are_a_difference(tmp_path, unfinished, agrees):
    with streaming(SSE, lambda: [records(SSE, 0, 1, 2)], ends=True) as server:
        assert verdicts(tmp_path, [stream(records(SSE, 0, 1), unfinished=unfinished)], http=server.url) == [agrees]


@pytest.mark.parametrize(("theirs", "agrees"), [((0,), True), ((0, 1, 2), True), ((0, 5, 2), False), ((), False)])
def test_two_recordings_compare_as_far_as_both_go(tmp_path, theirs, agrees):
    twin = write_har(tmp_path / "twin.har", [stream(records(SSE, *theirs), unfinished=True), ME])
    assert verdicts(tmp_path, [stream(records(SSE, 0, 1), unfinished=True), ME], recording=twin) == [agrees, True]


FED = [
    stream('data: {"id": 7, "text": "milk"}\n\n', unfinished=True, took=5000),
    har_entry("POST /notes", {"id": 7, "text": "milk"}, 201, sent={"text": "milk"}),
]


@pytest.mark.parametrize(("told", "agrees"), [("milk", True), ("tea", False)])
def test_a_stream_stays_open_for_the_writes_that_feed_it(tmp_path, told, agrees):
    events = queue.SimpleQueue()

    def respond(handler):
        if handler.command == "POST":
            events.put(f"data: {json.dumps({'id': 41, 'text': told})}\n\n".encode())
            reply(handler, 201, {"id": 41, "text": "milk"}, [("Content-Type", "application/json")])
            return
        handler.send_response(200)
        handler.send_header("Content-Type", SSE)
        handler.end_headers()
        for event in iter(events.get, None):
            handler.wfile.write(event)

    with http_server(respond) as server:
        assert verdicts(tmp_path, FED, http=server.url) == [agrees, True]
        events.put(None)


APPLICATIONS = """
    import asyncio, itertools, queue
    NOTE = b'{"id": 41, "text": "milk"}'

    def wsgi():
        events = queue.SimpleQueue()
        def app(environ, start):
            if environ["REQUEST_METHOD"] == "POST":
                events.put(b"data: " + NOTE + b"\\n\\n")
                start("201 Created", [("Content-Type", "application/json")])
                yield NOTE
            elif environ["PATH_INFO"] == "/lines":
                start("200 OK", [("Content-Type", "application/x-ndjson")])
                yield from (b'{"n": %d}\\n' % n for n in itertools.count())
            else:
                start("200 OK", [("Content-Type", "text/event-stream")])
                yield b": hello\\n\\n"
                yield from iter(events.get, None)
        return app

    def asgi():
        events = asyncio.Queue()
        async def app(scope, receive, send):
            async def start(status, kind):
                await send({"type": "http.response.start", "status": status, "headers": [(b"content-type", kind)]})
            async def give(body, more=True):
                await send({"type": "http.response.body", "body": body, "more_body": more})
            if scope["method"] == "POST":
                events.put_nowait(b"data: " + NOTE + b"\\n\\n")
                await start(201, b"application/json")
                await give(NOTE, False)
            elif scope["path"] == "/lines":
                await start(200, b"application/x-ndjson")
                for n in itertools.count():
                    await give(b'{"n": %d}\\n' % n)
            else:
                await start(200, b"text/event-stream")
                while True:
                    await give(await events.get())
        return app
"""


@pytest.mark.parametrize("factory", ["wsgi", "asgi"])
def test_an_application_in_the_process_streams_too(tmp_path, monkeypatch, factory):
    (tmp_path / "streaming_app.py").write_text(textwrap.dedent(APPLICATIONS), encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    lines = [stream(records(NDJSON, 0, last), NDJSON, unfinished=True) for last in (1, 2)]
    for entry in lines:
        entry["request"]["url"] = entry["request"]["url"].replace("events", "lines")
    assert verdicts(tmp_path, [*lines, *FED], app=f"streaming_app:{factory}") == [True, False, True, True]


@pytest.mark.parametrize("source", ["recording", "plan"])
def test_record_and_a_baseline_listen_too(tmp_path, source):
    probe = write_har(tmp_path / "probe.har", [stream(records(SSE, 0, 1), unfinished=True), ME])
    if source == "plan":
        probe = tmp_path / "plan.json"
        probe.write_text('{"steps": [{"path": "/events"}, {"path": "/me"}]}', encoding="utf-8")
    with streaming(SSE, lambda: [records(SSE, 0, 1)]) as server:
        assert main(["record", f"--env-http={server.url}", str(probe), "-o", str(tmp_path / "new.har")]) == 0
        with streaming(SSE, lambda: [records(SSE, 0, 2)]) as other:
            assert [step.equal for step in check(probe, baseline=server.url, http=other.url).steps] == [False, True]
    answer = read_recording(tmp_path / "new.har").answered[0][2]
    assert (answer.body.text, answer.facts.unfinished) == (records(SSE, 0, 1), True)
