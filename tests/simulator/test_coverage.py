import json

from pytest_envfidelity.cli.main import main
from pytest_envfidelity.report.coverage import coverage, coverage_text
from tests.simulator.client import Client
from tests.simulator.shelf import shelf
from tests.support import har_entry, read_json


def test_each_tool_says_how_it_is_served_and_what_to_record(tmp_path):
    api = Client.of(tmp_path, shelf())
    document = coverage(api.capture, api.manifest)
    writes = {(entry["effect"], entry["type"]): entry for entry in document["writes"]}
    assert {entry["served"] for entry in document["reads"]} == {"state"}
    assert writes["create", "/api/books"]["served"] == "state"
    assert writes["update", "/api/authors"]["served"] == "guessed"
    assert writes["update", "/api/authors"]["reason"] == "no later read shows its effect"
    assert "straight after" in writes["update", "/api/authors"]["record_next"]
    assert writes[None, None]["served"] == "replayed"
    assert document["reproduced"]["reads"]["ratio"] == 1
    assert document["record_next"] == ["a write with a member of the wrong type"]


def test_a_read_that_the_state_cannot_rebuild_is_counted(tmp_path):
    api = Client.of(tmp_path, [har_entry("GET /api/load", {"load": load, "host": "a"}) for load in (3, 5, 9, 4)])
    document = coverage(api.capture, api.manifest)
    assert document["reproduced"]["reads"]["equal"] == 1
    assert "reproduces 1 of the capture's 4 (25.0%)" in coverage_text(document)


def test_the_command_writes_text_or_json(samples, tmp_path, capsys):
    assert main(["coverage", str(samples / "capture.har")]) == 0
    assert "Writes: 3 from state, 0 guessed, 0 replayed" in capsys.readouterr().out
    inputs = ["--env-evidence", str(samples / "capture.json"), "--env-manifest", str(samples / "manifest.json")]
    assert main(["coverage", *inputs, "--json"]) == 0
    assert main(["coverage", *inputs, "-o", str(tmp_path / "coverage.json")]) == 0
    assert json.loads(capsys.readouterr().out) == read_json(tmp_path / "coverage.json")


def test_the_command_needs_a_capture(capsys):
    assert main(["coverage"]) == 4
    assert "CAPTURE" in capsys.readouterr().err
