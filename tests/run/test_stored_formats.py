"""Files stored with a release must open in every later one. Add folders for new versions; never edit these files."""

import shutil

import pytest

from pytest_envfidelity import check
from pytest_envfidelity.cli.main import main
from pytest_envfidelity.environments.simulated import simulated_environment
from pytest_envfidelity.live.plan import read_plan
from pytest_envfidelity.manifest.infer import infer_manifest
from pytest_envfidelity.recording.read import read_recording
from pytest_envfidelity.report.merge import merge_reports
from tests.support import DATA, read_json

FIRST, SECOND = DATA / "formats" / "1", DATA / "formats" / "2"


def test_manifest_rules_accepted_changes_and_known_disagreements(samples):
    files = {name: FIRST / f"{name}.json" for name in ("manifest", "rules", "accepted", "known")}
    found = check(samples / "probe-har.har", evidence=samples / "capture.har", ids="named", mode="confirmed", **files)
    assert found.passed
    assert (found.report["summary"]["equal"], found.report["summary"]["equal_with_rules"]) == (6, 7)


def test_report():
    summary = merge_reports([FIRST / "report.json"])["summary"]
    assert (summary["equal"], summary["steps"]) == (6, 9)


def test_plan():
    assert [exchange.call.method for exchange in read_plan(FIRST / "plan.yaml").recording().exchanges] == [
        "POST",
        "GET",
    ]


def test_state(samples):
    capture = read_recording(samples / "capture.har")
    environment = simulated_environment(capture, infer_manifest([capture]), "confirmed")
    environment.load_state(read_json(FIRST / "state.json"))
    listing = environment.answer(capture.exchanges[1].call).body.value
    assert [note["title"] for note in listing] == ["Groceries", "Café list", "Ideas"]


def against(recording):
    return check(SECOND / "probe.har", recording=recording, rules=SECOND / "rules.json", known=SECOND / "known.json")


def test_rules_and_known_disagreements_of_format_2():
    found = against(SECOND / "staging.har")
    assert found.passed
    assert (found.report["summary"]["equal"], found.report["summary"]["equal_with_rules"]) == (1, 4)


@pytest.mark.parametrize(("was", "becomes"), [(": 41", ": 4100"), ("TEA", "Coffee"), ("west", "nowhere")])
def test_they_still_cover_no_other_fault(tmp_path, was, becomes):
    worse = tmp_path / "staging.har"
    worse.write_text((SECOND / "staging.har").read_text(encoding="utf-8").replace(was, becomes), encoding="utf-8")
    assert not against(worse).passed


def test_learned_rules_of_format_2_are_known_to_be_unedited(tmp_path):
    rules = shutil.copy(SECOND / "rules.json", tmp_path)
    assert main(["learn-rules", str(SECOND / "probe.har"), str(SECOND / "twin.har"), "-o", rules]) == 0
