import json
import signal
import socket
import subprocess

import pytest

from pytest_envfidelity.cli.main import main
from tests.serving.running import ENVFIDELITY, SEEDS, rpc, serving
from tests.support import ASCII_LOCALE


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_it_listens_on_loopback_and_stops_cleanly(samples, stop, capfd):
    arguments = (samples / "capture.json", f"--env-manifest={samples / 'manifest.json'}", "--env-mode=replay")
    with serving(*arguments, variables={**ASCII_LOCALE, "ENVIRONMENT_NAME": "café"}) as server:
        assert server.url.startswith("http://127.0.0.1:")
        card = server.get("/.well-known/agent-env.json").json()
        assert (card["name"], card["capabilities"]["operations"]) == ("café", [])
        assert rpc(server, "data/reset")["error"]["code"] == -32601
        server.process.send_signal(stop)
        assert server.process.wait(20) == 0
    left_out, _ = capfd.readouterr().err.splitlines()
    assert left_out == "Origins left out: https://cdn.example.test"


def test_a_taken_port_is_one_message(capture):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [*ENVFIDELITY, "serve", capture, "--host=127.0.0.1", f"--port={taken.getsockname()[1]}"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (4, "", 1)
    assert "cannot listen here" in done.stderr


def test_half_a_request_is_not_applied(server):
    with socket.create_connection(("127.0.0.1", server.base_url.port)) as connection:
        connection.sendall(b"DELETE /api/notes/1 HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{}")
    assert server.get("/api/notes").json() == SEEDS


def steps(tmp_path, *options):
    report = tmp_path / "report.json"
    assert main(["compare", *options, f"--env-report={report}"]) in (0, 1)
    document = json.loads(report.read_bytes())
    assert not document["partial"]
    return [
        (step["tool"], step["equal"], step["differences"]) for probe in document["probes"] for step in probe["results"]
    ]


@pytest.mark.parametrize(("app", "mode"), [("jsonapi", "confirmed"), ("kinto", "predict")])
def test_serving_changes_no_verdict(corpus, tmp_path, app, mode):
    capture = corpus / app / "capture.har"
    shared = (f"--probe={corpus / app / 'probes'}", f"--env-evidence={capture}", "--env-ids=inferred")
    built_in = steps(tmp_path, *shared, f"--env-mode={mode}")
    assert {equal for _, equal, _ in built_in} == {True, False}
    with serving(capture, f"--env-mode={mode}") as server:
        if mode == "predict":
            served = (f"--env-http={server.url}", f"--env-reset={server.url}/_envfidelity/reset")
        else:
            served = (f"--env-url={server.url}",)
        assert steps(tmp_path, *shared, *served) == built_in
        without_capture = steps(tmp_path, shared[0], shared[2], *served)
    assert [equal for _, equal, _ in without_capture] == [equal for _, equal, _ in built_in]
