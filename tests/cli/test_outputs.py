"""No command loses a file."""

import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from pytest_envfidelity.cli.main import main
from pytest_envfidelity.core import files
from pytest_envfidelity.core.errors import EnvFidelityError, InputError
from pytest_envfidelity.live.recorder.reel import Reel
from pytest_envfidelity.live.recorder.tape import Tape
from pytest_envfidelity.recording.read import read_recording
from tests.environments.servers import http_server, reply
from tests.support import har_entry, read_json, write_har

COMPARE = "compare probes --env-recording=twins"
WRITERS = [
    f"{COMPARE} --env-report=OUT",
    f"{COMPARE} --env-markdown=OUT",
    f"{COMPARE} --html=OUT",
    "learn-rules probes twins -o OUT",
    "manifest probes -o OUT",
    "coverage probes/a.har -o OUT",
    "coverage probes/a.har --json -o OUT",
    "diff probes/a.har twins/a.har -o OUT",
    "diff probes/a.har twins/a.har --json -o OUT",
]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, load in (("probes/a.har", 3), ("twins/a.har", 40), ("other/a.har", 5)):
        write_har(tmp_path / name, [har_entry("GET /api/me", {"load": load}), har_entry("GET /api/notes/9", {}, 404)])


def run(line):
    return main(line.split())


@pytest.mark.parametrize("line", WRITERS)
def test_a_writer_replaces_its_own_output_and_another_file_only_by_force(line):
    assert [run(line.replace("OUT", "own.gz")) == 4 for _ in range(2)] == [False, False]
    Path("notes.md").write_text("# Notes\n\nBy hand.\n", encoding="utf-8")
    for other in map(Path, ("other/a.har", "notes.md")):
        before = other.read_bytes()
        assert (run(line.replace("OUT", str(other))), other.read_bytes()) == (4, before)
    assert run(line.replace("OUT", "notes.md") + " --force") != 4
    assert Path("notes.md").read_bytes() != before


@pytest.mark.parametrize("spelling", ["probes/a.har", "twins/a.har", "new/../other/a.har", "hard", "soft", "via/a.har"])
def test_no_name_of_a_recording_gets_it_replaced(spelling):
    os.link("other/a.har", "hard")
    Path("soft").symlink_to("other/a.har")
    Path("via").symlink_to("other")
    before = Path(spelling).resolve().read_bytes()
    assert (run(f"{COMPARE} --env-report={spelling}"), Path(spelling).resolve().read_bytes()) == (4, before)


@pytest.mark.parametrize("content", ["", "{}\n", "Not run.\n"])
def test_a_file_that_only_holds_the_place_is_replaced(content):
    Path("out").write_text(content, encoding="utf-8")
    run(f"{COMPARE} --env-report=out")
    assert "summary" in read_json(Path("out"))


def test_transcripts_replace_transcripts_and_no_recording():
    assert [run(f"{COMPARE} --env-transcript={folder}") for folder in ("out", "out", "other", "twins")] == [1, 1, 4, 4]
    assert run("compare probes --env-recording=out --env-transcript=out") == 4


@pytest.mark.parametrize(
    ("line", "entries", "member"),
    [("learn-rules probes twins", "rules", "reason"), ("manifest probes", "tools", "name")],
)
def test_an_output_that_was_edited_is_kept(line, entries, member):
    assert run(f"{line} -o out") == 0
    document = read_json(Path("out"))
    Path("out").write_text(json.dumps(document, indent=8), encoding="utf-16")
    assert run(f"{line} -o out") == 0
    document[entries][0][member] = "by_hand"
    Path("out").write_text(json.dumps(document), encoding="utf-8")
    assert (run(f"{line} -o out"), read_json(Path("out"))) == (4, document)


@pytest.mark.parametrize("flag", ["--html", "--junitxml"])
def test_pytests_own_reports_replace_no_recording(pytester, flag):
    write_har(pytester.path / "p.har", [har_entry("GET /api/me", {})])
    before = Path(shutil.copy("p.har", "old.har")).read_bytes()
    line = ["--probe=p.har", "--env-recording=p.har"]
    refused = pytester.runpytest(*line, f"{flag}=old.har")
    assert (refused.ret, Path("old.har").read_bytes()) == (4, before)
    refused.stderr.fnmatch_lines(["*add --env-force*"])
    assert [pytester.runpytest(*line, f"{flag}=old.har", *more).ret for more in (["--env-force"], [])] == [0, 0]


def record(line, me=200, note=404):
    with http_server(lambda handler: reply(handler, me if handler.path == "/api/me" else note)) as server:
        return run(f"record {line} --env-http={server.url}")


@pytest.mark.parametrize(("me", "note"), [(401, 404), (302, 404), (503, 200), (200, 401), (200, 500)])
def test_a_refresh_with_a_worse_status_keeps_the_probe(capsys, me, note):
    before = Path("probes/a.har").read_bytes()
    assert (record("probes -o probes", me, note), Path("probes/a.har").read_bytes()) == (1, before)
    change = f"000-get_me: 200 -> {me}" if me != 200 else f"001-get_notes_by_id: 404 -> {note}"
    assert f"{change} (worse)" in capsys.readouterr().err
    assert record("probes -o probes --force", me, note) == 0
    assert [each.answer.status for each in read_recording(Path("probes/a.har")).exchanges] == [me, note]


def test_a_refresh_with_other_statuses_that_are_no_worse_goes_through():
    assert [record("probes -o probes", *statuses) for statuses in ((201, 410), (200, 200))] == [0, 0]


def test_a_refresh_that_stops_at_a_write_lists_what_changed_before(capsys):
    entries = [har_entry("POST /notes", {"id": 7}, 201, sent={"text": "tea"}), har_entry("DELETE /notes/7", None, 204)]
    before = write_har(Path("b.har"), entries).read_bytes()
    assert (record("b.har -o b.har", note=401), Path("b.har").read_bytes()) == (1, before)
    assert "000-post_notes: 201 -> 401 (worse)" in capsys.readouterr().err


@pytest.mark.parametrize("refusal", [{"data": None, "errors": [{"message": "log in"}]}, {"error": {"code": -32000}}])
def test_an_error_under_status_200_is_worse_too(capsys, refusal):
    before = write_har(Path("b.har"), [har_entry("POST /api", {"data": {}}, sent={"query": "{me}"})]).read_bytes()
    with http_server(lambda handler: reply(handler, body=refusal)) as server:
        line = f"record b.har -o b.har --env-http={server.url}"
        assert (run(line), Path("b.har").read_bytes()) == (1, before)
        assert "200 -> 200 with an error or a login form (worse)" in capsys.readouterr().err
        assert [run(f"{line} --force"), run(line)] == [0, 0]


def test_a_source_replaces_only_its_own_recording():
    def plan(name, *paths):
        Path(name).write_text(json.dumps({"steps": [{"path": path} for path in paths]}), encoding="utf-8")
        return name

    assert record(f"{plan('b.yaml', '/api/notes/1', '/api/me')} -o b.har") == 0
    assert record("b.har -o b.har") == 0
    assert record(f"{plan('b.yaml', '/api/me')} -o b.har", me=403) == 1
    assert record("b.yaml -o b.har") == 0
    assert record(f"{plan('c.yaml', '/api/tags')} -o b.har") == record("probes -o other") == 4
    unmarked = read_json(Path("b.har"))
    del unmarked["log"]["_source"]
    Path("b.har").write_text(json.dumps(unmarked), encoding="utf-8")
    assert (record("c.yaml -o b.har"), record("b.yaml -o b.har")) == (4, 0)


class Recorder:
    def __init__(self, output, **options):
        self.said, self.call = [], read_recording(Path("probes/a.har")).exchanges[0]
        self.reel = Reel(Path(output), not Path(output).suffix, Tape, lambda *_: None, self.said.append, **options)

    def hear(self):
        self.reel.tape.add(self.call)
        self.reel.save_now_and_then()


def calls_in(path):
    return len(read_recording(Path(path)).exchanges)


def test_the_proxy_replaces_a_recording_only_by_force():
    assert record("--proxy -o other/a.har") == 4
    with pytest.raises(InputError, match="--force"):
        Recorder("other").reel.path_for("a")
    Recorder("other/a.har", force=True).hear()
    assert calls_in("other/a.har") == 1


def test_two_proxies_in_one_folder_keep_both_sequences():
    for recorder in [Recorder("out"), Recorder("out")]:
        recorder.hear()
    assert [calls_in(path) for path in Path("out").iterdir()] == [1, 1]


def test_sequences_that_could_not_be_saved_are_saved_once_there_is_room():
    recorder = Recorder("out")
    Path("out").touch()
    recorder.hear()
    recorder.reel.start(recorder.reel.path_for(None))
    recorder.hear()
    Path("out").unlink()
    recorder.hear()
    recorder.reel.finish()
    assert (calls_in("out/001.har"), calls_in("out/002.har"), len(recorder.said)) == (1, 2, 2)


def test_a_sequence_that_is_never_saved_goes_elsewhere(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    recorder = Recorder("out/a.har")
    Path("out").touch()
    recorder.hear()
    with pytest.raises(EnvFidelityError, match="its calls are in"):
        recorder.reel.finish()
    assert [calls_in(path) for path in tmp_path.glob("envfidelity-*/a.har")] == [1]
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "out"))
    with pytest.raises(EnvFidelityError, match="standard output"):
        recorder.reel.finish()
    assert len(files.parse_json(capsys.readouterr().out.encode(), "")["log"]["entries"]) == 1


def test_record_probe_replaces_only_its_own_probes(pytester):
    old = write_har(pytester.path / "old.har", [har_entry("GET /api/me", {})])
    before = old.read_bytes()
    with http_server(reply) as server:
        pytester.makepyfile(f"""
            import pytest

            @pytest.mark.parametrize("to", ["new.har", "new.har", "old.har"])
            def test_it(record_probe, to):
                record_probe("{server.url}", to=to, trust_env=False, verify=False).get("/")
        """)
        pytester.runpytest().assert_outcomes(passed=2, failed=1)
    assert old.read_bytes() == before
