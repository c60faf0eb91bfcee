import json

import pytest

from pytest_envfidelity import check
from pytest_envfidelity.cli.main import main
from pytest_envfidelity.report.merge import merge_reports
from tests.report.scripted import pair, write_twins
from tests.support import read_json

NOTE = {"id": 7, "text": "Buy milk"}
PROBES = {
    "a.har": [
        pair("POST /notes", NOTE, {}, env_status=500, sent={"text": "Buy milk"}),
        pair("GET /notes/7", NOTE, {}, env_status=404),
        pair("GET /users", [{"id": 1, "name": "Ann"}], [{"id": 2, "name": "Ann"}]),
    ],
    "b.har": [pair("GET /tags", ["x"])],
    "c.har": [pair("GET /tags", ["x"], ["y"])],
}


@pytest.fixture
def shard(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_twins(tmp_path, PROBES)

    def run(name, probes, **options):
        check([f"probes/{probe}.har" for probe in probes], recording="twins", report=name, **options)
        return name

    return run


def test_shards_of_probes_merge_into_the_serial_report_byte_for_byte(shard, tmp_path):
    assert main(["merge", shard("2.json", "b"), shard("1.json", "ac"), "-o", "merged.json"]) == 0
    assert (tmp_path / "merged.json").read_bytes() == (tmp_path / shard("serial.json", "abc")).read_bytes()


def test_probes_named_one_by_one_keep_their_order(shard, tmp_path):
    merged = merge_reports([tmp_path / shard("1.json", "c"), tmp_path / shard("2.json", "a")])
    assert merged == read_json(tmp_path / shard("serial.json", "ca"))


def test_shards_that_split_a_probe_merge_into_the_serial_report(pytester):
    options = write_twins(pytester.path, PROBES)
    for name, selection in (("serial", ""), ("odd", "001"), ("even", "not 001")):
        pytester.runpytest_inprocess(*options, f"--env-report={name}.json", "-k", selection)
    serial, odd, even = (pytester.path / f"{name}.json" for name in ("serial", "odd", "even"))
    assert merge_reports([odd])["partial"] is True
    assert merge_reports([odd, even]) == read_json(serial)
    assert read_json(serial)["causes"][0]["follow_on"] == 1
    assert main(["merge", str(even), "--env-fail-under=0"]) == 1, "a missing shard never meets the gate"


def test_the_gate_and_the_other_formats_work_on_the_merged_report(shard, tmp_path, capsys):
    reports = [shard("1.json", "a"), shard("2.json", "bc")]
    assert main(["merge", *reports, "--env-fail-under=0.4", "--env-markdown=s.md", "--html=r.html"]) == 0
    assert json.loads(capsys.readouterr().out)["summary"]["agreement"] == 0.4
    assert all("40.0%" in (tmp_path / name).read_text(encoding="utf-8") for name in ("s.md", "r.html"))
    assert main(["merge", *reports, "--env-fail-under=0.41"]) == 1


def refusal(capsys, tmp_path, *reports):
    assert main(["merge", *reports, "-o", "merged.json"]) == 4
    assert not (tmp_path / "merged.json").exists()
    return capsys.readouterr().err


def test_overlapping_shards_are_refused(shard, tmp_path, capsys):
    message = refusal(capsys, tmp_path, shard("1.json", "ab"), shard("2.json", "bc"))
    assert "2.json: overlaps 1.json: both hold step 0 of probes/b.har" in message


def test_different_settings_are_refused(shard, tmp_path, capsys):
    message = refusal(capsys, tmp_path, shard("1.json", "a"), shard("2.json", "b", ids="named"))
    assert 'ids is "named", but "inferred" in 1.json' in message


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda report: report.pop("report_format"), "not one of our reports"),
        (lambda report: report.update(report_format=99), "Upgrade"),
        (lambda report: report["probes"][0]["results"][0].pop("severity"), "/probes/0/results/0"),
        (lambda report: report["probes"][0].update(evidence_id="ev_0"), "another recording"),
    ],
)
def test_a_foreign_or_damaged_report_is_refused(shard, tmp_path, capsys, damage, cause):
    report = read_json(tmp_path / shard("1.json", "a"))
    damage(report)
    (tmp_path / "2.json").write_text(json.dumps(report), encoding="utf-8")
    assert cause in refusal(capsys, tmp_path, "1.json", "2.json")


def test_a_probe_is_recognised_in_a_shard_that_ran_in_another_folder(shard, tmp_path, monkeypatch, capsys):
    shard("1.json", "a")
    monkeypatch.chdir("twins")
    check("../probes/a.har", recording=".", report="2.json")
    assert main(["merge", "../1.json", "2.json"]) == 4
    assert "overlaps" in capsys.readouterr().err


def test_a_shard_that_selected_nothing_changes_nothing(pytester):
    options = write_twins(pytester.path, PROBES)
    for name, selection in (("none", "no_such_step"), ("all", "")):
        pytester.runpytest_inprocess(*options, f"--env-report={name}.json", "-k", selection)
    whole = pytester.path / "all.json"
    assert merge_reports([pytester.path / "none.json", whole]) == read_json(whole)
