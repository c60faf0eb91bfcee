import gzip
import http.client
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from pytest_envfidelity.live.recorder.proxy import Proxy
from pytest_envfidelity.live.recorder.reel import Reel
from pytest_envfidelity.live.recorder.sequence import Application
from pytest_envfidelity.recording.read import read_recording
from pytest_envfidelity.redaction.redactor import Redactor
from tests.live.shop import serving


class Site(BaseHTTPRequestHandler):
    """Answers with the request's body, in the way that the path names."""

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.seen.append((self.requestline.split()[1], self.headers))
        if self.path == "/broken":
            return
        self.send_response(302 if self.path == "/moved" else 200)
        self.send_header("Location", f"{self.server.url}/there")
        self.send_header("Set-Cookie", "sid=cookie-value-1; Domain=app.test; Secure; Path=/; SameSite=None")
        if self.path == "/events":
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            self.wfile.write(b"data: 1\n\n")
            self.server.may_end.wait(10)
            return
        if self.path == "/packed":
            body = gzip.compress(body)
            self.send_header("Content-Encoding", "gzip")
        self.send_header("Content-Length", "5" if self.command == "HEAD" else str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_HEAD = do_PROPFIND = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def site():
    server = ThreadingHTTPServer(("127.0.0.1", 0), Site)
    server.url, server.seen, server.may_end = f"http://127.0.0.1:{server.server_port}", [], threading.Event()
    with serving(server):
        yield server
        server.may_end.set()


@contextmanager
def proxied(server, output, *, reset=None, headers=()):
    application, over = Application(server.url, reset, headers, 10, Redactor), threading.Event()
    reel = Reel(output, not output.suffix, application.new_tape, lambda *_: None, print)
    with (
        Proxy(application, 0, reel, print) as proxy,
        httpx.Client(base_url=proxy.url, trust_env=False, verify=False) as client,
    ):
        thread = threading.Thread(target=proxy.run_until, args=(over.is_set,))
        thread.start()
        try:
            yield client
        finally:
            over.set()
            thread.join()


def exchanges(path):
    return read_recording(path).exchanges


def test_bodies_pass_whole_however_they_travel(site, tmp_path):
    binary = bytes(range(256))
    with proxied(site, tmp_path / "a.har") as client:
        assert client.post("/", content=binary).content == binary
        assert client.post("/", content=iter([b"in ", b"chunks"])).text == "in chunks"
        assert client.request("PROPFIND", "/packed", json={"a": 1}).json() == {"a": 1}
        assert client.head("/").headers["content-length"] == "5"
    recorded = exchanges(tmp_path / "a.har")
    assert [each.answer.body.data for each in recorded[:2]] == [binary, b"in chunks"]
    assert recorded[2].call.body.value == recorded[2].answer.body.value == {"a": 1}
    assert {each.origin for each in recorded} == {site.url}


def test_a_browser_stays_on_the_proxy_and_its_credentials_stay_out_of_the_file(site, tmp_path):
    with proxied(site, tmp_path / "a.har", headers=["X-Tenant: tenant-1"]) as client:
        own = str(client.base_url)
        assert client.get("/moved").headers["location"] == f"{own}/there"
        client.post("/", headers={"Origin": own, "Authorization": "Bearer bearer-value-1"})
    sent = site.seen[-1][1]
    assert (sent["origin"], sent["cookie"], sent["x-tenant"]) == (site.url, "sid=cookie-value-1", "tenant-1")
    assert (sent["host"], sent["authorization"]) == (site.url.removeprefix("http://"), "Bearer bearer-value-1")
    written = (tmp_path / "a.har").read_text(encoding="utf-8")
    assert [secret for secret in ("cookie-value", "bearer-value", "tenant-1") if secret in written] == []


def test_events_flow_while_their_stream_is_open(site, tmp_path):
    with proxied(site, tmp_path / "a.har") as client, client.stream("GET", "/events") as response:
        assert next(response.iter_lines()) == "data: 1"
    assert exchanges(tmp_path / "a.har")[0].answer.status == 200


def test_a_call_that_breaks_is_a_502_and_is_kept_without_an_answer(site, tmp_path):
    with proxied(site, tmp_path / "a.har") as client:
        assert client.post("/broken").status_code == 502
    assert [(each.call.path, each.answer) for each in exchanges(tmp_path / "a.har")] == [("/broken", None)]


def test_calls_at_once_are_all_kept(site, tmp_path):
    with proxied(site, tmp_path / "a.har") as client, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: client.post("/", json=number), range(40)))
    pairs = sorted((each.call.body.value, each.answer.body.value) for each in exchanges(tmp_path / "a.har"))
    assert pairs == [(number, number) for number in range(40)]


def test_only_this_machine_may_use_it_and_only_for_the_one_origin(site, tmp_path):
    with proxied(site, tmp_path / "a.har", headers=["X-Key: 1"]) as client:

        def status(target, headers=None):
            with closing(http.client.HTTPConnection("127.0.0.1", client.base_url.port)) as connection:
                connection.request("GET", target, headers=headers or {})
                return connection.getresponse().status

        assert status(f"{site.url}/") == 400
        assert status("/", {"Host": "other.test"}) == status("/", {"Origin": "https://other.test"}) == 403
        assert status("/", {"Content-Length": "-1"}) == 400
        assert site.seen == []
        assert status("//a/../b%2F?c=%20+") == 200
    assert site.seen[0][0] == exchanges(tmp_path / "a.har")[0].call.target == "//a/../b%2F?c=%20+"


def test_the_next_sequence_gets_a_reset_and_a_file(shop, tmp_path):
    server = shop()
    with proxied(server, tmp_path / "probes", reset=f"{server.url}/reset") as client:
        client.post("/orders", json={"item": "tea"})
        assert client.post("/_envfidelity/next?name=../outside").status_code == 400
        assert client.post("/_envfidelity/next?name=NUL").status_code == 400
        assert client.post("/_envfidelity/next?name=empty").json() == {"recording": "empty.har"}
        assert client.get("/orders").json() == []
        assert client.post("/_envfidelity/next?name=empty").status_code == 400
    found = {path.name: len(exchanges(path)) for path in (tmp_path / "probes").iterdir()}
    assert found == {"001.har": 1, "empty.har": 1}


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 0), ("SIGTERM", 0), ("SIGKILL", -9)])
def test_what_was_recorded_is_kept_when_the_command_is_interrupted(site, tmp_path, name, status):
    output = tmp_path / "a.har"
    command = [sys.executable, "-m", "pytest_envfidelity", "record", "--proxy", f"--env-http={site.url}", "-o", output]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().split()[-1]
            assert url.startswith("http://127.0.0.1:")
            httpx.post(url, json=[1], trust_env=False)
            while name == "SIGKILL" and not output.exists() and process.poll() is None:
                time.sleep(0.02)
        finally:
            process.send_signal(getattr(signal, name))
    assert process.returncode == status
    assert exchanges(output)[0].answer.body.value == [1]
