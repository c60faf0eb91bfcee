"""REA's manifest, ours, and the command that writes ours."""

import hashlib
import json
from dataclasses import replace

import pytest

from pytest_envfidelity.cli.main import main
from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.messages import Call
from pytest_envfidelity.manifest.infer import infer_manifest
from pytest_envfidelity.manifest.read import read_manifest
from pytest_envfidelity.recording.rea.envelope import evidence_id_of
from pytest_envfidelity.recording.read import read_recording
from tests.support import har_entry, read_json, write_har

TOOL = {"name": "get_note", "method": "GET", "path_template": "/api/notes/{id}"}


@pytest.fixture
def saved(tmp_path):
    def save(document, encoding="utf-8"):
        (tmp_path / "m.json").write_text(json.dumps(document), encoding=encoding)
        return tmp_path / "m.json"

    return save


def ours(*tools):
    return {"manifest_format": 1, "tools": list(tools)}


@pytest.mark.parametrize("capture", ["capture.json", "capture.har", None])
def test_reas_manifest_goes_with_its_parent_or_the_har_behind_it(samples, capture):
    manifest = read_manifest(samples / "manifest.json", capture and read_recording(samples / capture))
    assert manifest.evidence_id == read_json(samples / "manifest.json")["evidence_id"]
    assert manifest.match(Call("GET", "/api/notes/9")).record_ordinals == (2, 3, 5, 8, 10)


def test_whole_numbers_may_have_a_point_as_the_id_allows(samples, saved):
    document = json.loads((samples / "manifest.json").read_bytes(), parse_int=float)
    assert read_manifest(saved(document), None) == read_manifest(samples / "manifest.json", None)


@pytest.mark.parametrize("other", ["probe-har.json", "probe-har.har"])
def test_reas_manifest_of_another_capture_is_refused_with_both_ids(samples, other):
    capture = read_recording(samples / other)
    parent = read_json(samples / "capture.json")["evidence_id"]
    with pytest.raises(InputError, match=f"another capture.*{parent}.*{capture.evidence_id}"):
        read_manifest(samples / "manifest.json", capture)


def test_reas_manifest_is_sealed_by_its_id(samples, saved):
    document = read_json(samples / "manifest.json")
    document["normalized_result"]["tools"][0]["rpc_operation"] = {"kind": "graphql", "name": "A"}
    with pytest.raises(InputError, match="does not match the content"):
        read_manifest(saved(document), None)
    document["evidence_id"] = evidence_id_of(document)
    assert read_manifest(saved(document, "utf-16"), None).tools[0].operation == ("graphql", "A")


@pytest.mark.parametrize(
    ("name", "cause"), [("capture.har", "a HAR recording"), ("capture.json", "inspect_web_network_capture")]
)
def test_a_recording_is_no_manifest(samples, name, cause):
    with pytest.raises(InputError, match=f"{cause}.*not a manifest"):
        read_manifest(samples / name, None)


def test_an_edited_manifest_finds_its_records_again(samples, saved):
    path = saved(ours(TOOL, {**TOOL, "name": "first", "method": "get", "path_template": "/api/notes/1"}), "utf-8-sig")
    manifest = read_manifest(path, read_recording(samples / "capture.har"))
    assert [tool.record_ordinals for tool in manifest.tools] == [(3, 5, 10), (2, 8)]
    assert manifest.evidence_id == "ev_" + hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ({**ours(TOOL), "manifest_format": 2}, "newer than this release"),
        ({"tools": [TOOL]}, "'manifest_format' is a required"),
        (ours(), "at least one tool"),
        (ours(TOOL, TOOL), "two tools are named get_note"),
        (ours({**TOOL, "param": {}}), "/tools/0/param.*Did you mean 'params'"),
        (ours({**TOOL, "name": "a b"}), "letters, digits"),
        (ours({**TOOL, "name": "a\n"}), "letters, digits"),
        (ours({**TOOL, "params": {"id": "numerical"}}), "Did you mean 'numeric'"),
        (ours({**TOOL, "params": {"key": "any"}}), "path_template lacks"),
        (ours({**TOOL, "path_template": "/a?b=1"}), "without a query"),
        (ours({**TOOL, "path_template": "/{a}-{b}"}), "at most one"),
        (ours({**TOOL, "path_template": "/{a}/{a}"}), "two parameters"),
        (ours({**TOOL, "path_template": "/{a}/b", "params": {"a": "path"}}), "rest of the path"),
        (ours({**TOOL, "path_template": "/other"}), "another capture"),
    ],
)
def test_a_faulty_manifest_is_refused(samples, saved, document, cause):
    with pytest.raises(InputError, match=cause):
        read_manifest(saved(document), read_recording(samples / "capture.har"))


@pytest.mark.parametrize("app", ["kinto", "vendure"])
def test_the_command_writes_what_inference_gives(corpus, tmp_path, app):
    assert main(["manifest", str(corpus / app / "capture.har"), "-o", str(tmp_path / "m.json")]) == 0
    capture = read_recording(corpus / app / "capture.har")
    assert replace(read_manifest(tmp_path / "m.json", capture), evidence_id=None) == infer_manifest([capture])


def test_the_command_turns_reas_manifest_into_ours(samples, capsys):
    assert main(["manifest", "--env-manifest", str(samples / "manifest.json")]) == 0
    converted = capsys.readouterr().out
    assert main(["manifest", "--env-evidence", str(samples / "capture.json")]) == 0
    assert json.loads(converted) == json.loads(capsys.readouterr().out)


def test_the_command_refuses_no_capture_no_tools_and_overwriting_its_input(tmp_path, capsys):
    path = str(write_har(tmp_path / "a.har", [har_entry("GET /", status=0)]))
    good = str(write_har(tmp_path / "b.har", [har_entry("GET /api/notes", [])]))
    for arguments, cause in [
        ([], "CAPTURE: is missing"),
        ([path], "no tools"),
        ([good, "-o", good], "would overwrite"),
    ]:
        assert main(["manifest", *arguments]) == 4
        assert cause in capsys.readouterr().err
