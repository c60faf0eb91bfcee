import json
import shutil
import subprocess
from pathlib import Path

import pytest

from pytest_envfidelity import Answer, Body, NotServed, Refused, check
from pytest_envfidelity.core.text import printable
from pytest_envfidelity.recording.names import transcript_names
from pytest_envfidelity.report.advice import command_line
from pytest_envfidelity.report.html.page import standalone_page
from pytest_envfidelity.report.junit import properties
from pytest_envfidelity.report.markdown import markdown
from pytest_envfidelity.report.records import step_record
from pytest_envfidelity.report.terminal import summary_lines
from pytest_envfidelity.report.wording import percent
from tests.report.scripted import HOSTILE, compare, failure_text, pair
from tests.support import read_json


def every_report(comparison):
    records = [step_record(step, 0, detail=True) for step in comparison.steps]
    return "\n".join(
        [
            *(failure_text(comparison, position) for position in range(len(records))),
            *summary_lines(comparison.report),
            markdown(comparison.report),
            json.dumps(comparison.report),
            json.dumps([properties(record) for record in records]),
            standalone_page(comparison.report, records),
        ]
    )


def test_a_failure_shows_each_difference_with_both_values(tmp_path):
    comparison = compare(
        tmp_path,
        pair("POST /notes", {"id": 7}, {"id": 3}, sent={}),
        pair(
            "GET /notes/7", {"id": 7, "text": "Milk", "tags": []}, {"id": 3, "text": "Tea"}, facts={"source": "guessed"}
        ),
    )
    assert failure_text(comparison, 1).splitlines() == [
        "GET /notes/7: 2 differences (value, missing-field)",
        "  value at /text [minor]",
        '    application: "Milk"',
        '    environment: "Tea"',
        "  missing-field at /tags [major]",
        "    application: []",
        "    environment: (absent)",
        "  sent as: GET /notes/3",
        "  ids mapped: 7 -> 3",
        "  answer: guessed",
    ]


def test_the_summary_stays_short_and_ends_with_a_command(tmp_path):
    steps = [pair(f"GET /{first}{second}", 1, 2) for first in "abcdefgh" for second in "abcdefgh"]
    lines = summary_lines(compare(tmp_path, *steps).report, ["--probe=my probes"])
    assert lines[0] == "agreement: 0 of 64 steps agree: 0.0%, ignoring order 0.0%"
    assert len(lines) < 35
    assert lines[-1].endswith("probes' --env-known=known-disagreements.json --env-update-known")


def test_the_summary_suggests_the_options_that_remove_its_failures(tmp_path, corpus):
    ids = compare(tmp_path, pair("GET /notes", {"url": "/notes/17"}, {"url": "/notes/3"}), ids="named").report
    assert summary_lines(ids, ["--probe=p"])[-1] == "  pytest --probe=p --env-ids=inferred"
    replayed = check(corpus / "kinto/probes/crud.har", evidence=corpus / "kinto/capture.har", mode="replay").report
    assert summary_lines(replayed, ["--probe=p", "--env-mode=replay"])[-1].startswith(
        "  pytest --probe=p --env-mode=predict"
    )
    own = compare(tmp_path, pair("GET /notes", 1, NotServed())).report
    assert "predict" not in summary_lines(own)[-1]


def test_no_report_shows_a_credential_nor_does_the_transcript(tmp_path):
    def account(side):
        return {
            "api_key": f"hidden-key-{side}",
            "session_id": f"hidden-session-{side}",
            "auth": {"parts": [f"hidden-part-{side}"]},
            "link": f"http://app.test/a?access_token=hidden-link-{side}",
            "message": f"your key is hidden-key-{side}",
            "config": json.dumps({"password": f"hidden-inner-{side}"}),
            "fields": [{"name": "password", "value": f"hidden-field-{side}"}],
            "visible": f"shown-{side}",
        }

    form = pair("POST /login", {}, Answer(200, Body("token=hidden-text", "text/plain")))
    form.entry["request"]["postData"] = {
        "mimeType": "application/x-www-form-urlencoded",
        "text": "password=hidden-form",
    }
    comparison = compare(
        tmp_path,
        pair("GET /me?token=hidden-query", account("a"), account("b")),
        pair("GET /all", {"me": account("a")}, {}),
        pair("POST /users", {}, Refused("'hidden-sent' is too weak"), sent={"user": {"password": "hidden-sent"}}),
        form,
        transcript=tmp_path / "out",
    )
    text = every_report(comparison)
    assert "shown-b" in text
    assert "hidden-" not in text
    assert "/api_key" in failure_text(comparison), "redaction comes after comparing"
    assert "hidden-" not in (tmp_path / "out/probe.har").read_text(encoding="utf-8")


def test_recorded_text_cannot_steer_a_terminal_or_become_markup(tmp_path):
    comparison = compare(
        tmp_path,
        pair("GET /<b>\x1b[2J", {HOSTILE[:60]: HOSTILE}, {HOSTILE[:60]: "<i>|\n"}),
        pair("GET /a", 1, Refused(HOSTILE)),
        report=tmp_path / "report.json",
    )
    text = markdown(comparison.report)
    record = step_record(comparison.steps[0], 0)
    for line in (
        *failure_text(comparison, 0).split("\n"),
        *failure_text(comparison, 1).split("\n"),
        *summary_lines(comparison.report),
        *text.split("\n"),
        *(value for _, value in properties(record)),
    ):
        assert printable(line) == line
    assert read_json(tmp_path / "report.json") == comparison.report
    rendered = pytest.importorskip("markdown_it").MarkdownIt("commonmark").enable("table").render(text)
    assert "&lt;img src=x" in rendered
    assert not any(tag in rendered for tag in ("<img", "<a ", "<b>", "<i>", "</script"))


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_a_shell_reads_a_command_back_as_the_same_words():
    words = ["a b", "$(echo no)", "it's", "`x`; y", "esc\x1b[0m\n'\\", "é"]
    line = command_line(["printf", "%s\\0", *words], windows=False)
    assert printable(line) == line
    output = subprocess.run(["bash", "-c", line.encode()], capture_output=True, check=True).stdout
    assert output.decode().split("\0")[:-1] == words


def test_powershell_gets_its_own_quotes():
    assert command_line(["--probe=C:\\p.har", "it's $x"], windows=True) == "--probe=C:\\p.har 'it''s $x'"


def test_junit_properties_are_plain_text(tmp_path):
    record = step_record(compare(tmp_path, pair("GET /notes", {"a": 1}, {"b": 1})).steps[0], 0)
    found = dict(properties(record | {"known": {"state": "known", "reason": "later"}}))
    assert found["envfidelity.tool"] == "get_notes"
    assert found["envfidelity.equal"] == "false"
    assert found["envfidelity.categories"] == "missing-field,extra-field"
    assert found["envfidelity.known_reason"] == "later"


def test_a_transcript_has_each_call_as_sent_and_status_0_without_an_answer(tmp_path):
    steps = pair("POST /notes", {"id": 7}, {"id": 3}, sent={}), pair("GET /notes/7", {}, NotServed())
    compare(tmp_path, *steps, transcript=tmp_path / "out")
    entries = read_json(tmp_path / "out/probe.har")["log"]["entries"]
    assert [(entry["_ordinal"], entry["request"]["url"], entry["response"]["status"]) for entry in entries] == [
        (0, "http://app.test/notes", 200),
        (1, "http://app.test/notes/3", 0),
    ]


def test_transcript_names_are_the_stems_made_unique_and_safe():
    probes = ["a/crud.har", "b/CRUD.json", "crud-2.har", "x.har.gz", "v1.2.zip", "what?.har", "é" * 200 + ".har"]
    assert transcript_names([Path(probe) for probe in probes]) == [
        *("crud.har", "CRUD-3.har", "crud-2.har", "x.har", "v1.2.har", "what_.har"),
        "é" * 100 + ".har",
    ]


def test_a_run_with_a_failure_never_reads_as_whole():
    assert [percent(share) for share in (0.9995, 1, 0.5)] == ["99.9%", "100.0%", "50.0%"]
