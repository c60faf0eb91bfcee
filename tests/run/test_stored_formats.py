"""Files stored with a release must open in every later one. Add folders for new versions; never edit these files."""

import pytest

from pytest_envfidelity import check
from pytest_envfidelity.environments.simulated import simulated_environment
from pytest_envfidelity.live.plan import read_plan
from pytest_envfidelity.manifest.infer import infer_manifest
from pytest_envfidelity.recording.read import read_recording
from pytest_envfidelity.report.merge import merge_reports
from tests.support import DATA, read_json

pytestmark = pytest.mark.parametrize("stored", sorted((DATA / "formats").iterdir()), ids=lambda folder: folder.name)


def test_manifest_rules_accepted_changes_and_known_disagreements(stored, samples):
    files = {name: stored / f"{name}.json" for name in ("manifest", "rules", "accepted", "known")}
    found = check(samples / "probe-har.har", evidence=samples / "capture.har", ids="named", mode="confirmed", **files)
    assert found.passed
    assert (found.report["summary"]["equal"], found.report["summary"]["equal_with_rules"]) == (6, 7)


def test_report(stored):
    summary = merge_reports([stored / "report.json"])["summary"]
    assert (summary["equal"], summary["steps"]) == (6, 9)


def test_plan(stored):
    assert [exchange.call.method for exchange in read_plan(stored / "plan.yaml").recording().exchanges] == [
        "POST",
        "GET",
    ]


def test_state(stored, samples):
    capture = read_recording(samples / "capture.har")
    environment = simulated_environment(capture, infer_manifest([capture]), "confirmed")
    environment.load_state(read_json(stored / "state.json"))
    listing = environment.answer(capture.exchanges[1].call).body.value
    assert [note["title"] for note in listing] == ["Groceries", "Café list", "Ideas"]
