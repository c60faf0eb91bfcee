import pytest

from tests.support import har_entry, write_har

CAPTURE = "--env-evidence=c.json"
PROBES = "--probe=probes"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([CAPTURE, "--probe=gone.har"], "gone.har: no such file"),
        ([CAPTURE, "--probe=empty.har"], "empty.har: the file is empty"),
        ([CAPTURE, "--probe=cut.json"], "cut.json: the JSON is cut short"),
        ([CAPTURE, "--probe=foreign.json"], "foreign.json: "),
        ([CAPTURE, "--probe=unanswered.har"], "unanswered.har: "),
        ([CAPTURE, "--probe=nothing"], "nothing: "),
        (["--env-manifest=m.json", "--env-evidence=probes/har.json", PROBES], "m.json: "),
        ([CAPTURE], "--probe: is missing"),
        ([PROBES], "--env-evidence: is missing"),
        ([CAPTURE, PROBES, "--env-mode=best"], "replay, confirmed, predict"),
        ([CAPTURE, PROBES, "--env-fail-under=90"], "from 0 to 1"),
        ([CAPTURE, PROBES, "--env-fail-under=nan"], "from 0 to 1"),
        ([CAPTURE, PROBES, "--env-mode=replay", "--env-recording=probes"], "cannot be used with --env-recording"),
        ([CAPTURE, PROBES, "--env-update-known"], "needs --env-known"),
        ([CAPTURE, PROBES, "--env-known=k.json"], "Add --env-update-known"),
        ([CAPTURE, PROBES, "--env-known=foreign.json", "--env-update-known"], "not a file of known disagreements"),
        ([CAPTURE, PROBES, "--env-markdown=c.json"], "would overwrite"),
        ([CAPTURE, PROBES, "--html=c.json"], "--html would overwrite"),
        ([CAPTURE, PROBES, "--env-markdown=probes"], "is a folder"),
        ([CAPTURE, PROBES, "--env-markdown=c.json/x.md"], "is not a folder"),
        ([CAPTURE, "--probe=fine.har", "--env-transcript=."], "would overwrite"),
        ([PROBES, "--env-http=http://127.0.0.1:9"], "--env-reset: is missing"),
        ([PROBES, "--env-http=http://127.0.0.1:9", "--env-reset=none", "-n2"], "{worker}"),
    ],
)
def test_one_message_and_exit_status_4(project, arguments, message):
    folder = project.path
    (folder / "empty.har").touch()
    (folder / "cut.json").write_bytes((folder / "c.json").read_bytes()[:900])
    (folder / "foreign.json").write_text('{"name": "package"}', encoding="utf-8")
    (folder / "nothing").mkdir()
    write_har(folder / "unanswered.har", [har_entry("GET /api/notes", status=0)])
    write_har(folder / "fine.har", [har_entry("GET /api/notes", [])])
    before = {path: path.read_bytes() for path in folder.glob("*.*") if path.is_file()}

    result = project.runpytest(*arguments, "--env-report=report.json")

    lines = list(filter(None, result.errlines))
    assert (result.ret, len(lines)) == (4, 1), result.stderr.str()
    assert message in lines[0]
    assert {path: path.read_bytes() for path in folder.glob("*.*") if path.is_file()} == before


@pytest.mark.parametrize("workers", [[], ["-n1"]], ids=["serial", "xdist"])
def test_input_that_proves_unusable_in_a_replay_also_exits_with_4(project, run, workers):
    project.makeconftest("""
        import pathlib

        def pytest_runtest_logstart():
            pathlib.Path("out/har.har").mkdir(parents=True, exist_ok=True)
    """)
    result = run("--probe=probes/har.json", "--env-transcript=out", *workers)
    assert (result.ret, result.report) == (4, None)
    result.stdout.fnmatch_lines(["*har.har: cannot be written*"])


def test_a_mistyped_test_path_writes_no_report(run):
    result = run(PROBES, "no_such_test.py")
    assert (result.ret, result.report) == (4, None)
