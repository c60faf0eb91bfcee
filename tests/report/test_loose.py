import json
import shutil
from xml.etree import ElementTree

import pytest

from pytest_envfidelity import Answer, Body, NotServed
from pytest_envfidelity.report.markdown import markdown
from pytest_envfidelity.report.merge import merge_reports
from pytest_envfidelity.report.terminal import summary_lines
from tests.report.scripted import compare, pair, results
from tests.support import DATA, har_entry, write_har

NOTE = {"title": "Tea", "owner": {"name": "Ada", "town": "Bath"}, "done": True}
ROWS = [{"name": "a", "size": "s"}, {"name": "b", "size": "m"}]


@pytest.mark.parametrize("ids", ["inferred", "named"])
@pytest.mark.parametrize(
    ("live", "env", "share"),
    [
        (NOTE, NOTE, 1),
        (NOTE, NOTE | {"title": "Rice"}, 3 / 4),
        (NOTE, {"title": "Tea", "done": True}, 2 / 4),
        (NOTE, NOTE | {"owner": None}, 2 / 4),
        (NOTE, NOTE | {"title": ["x", "y", "z"]}, 3 / 6),
        (NOTE, NOTE | {"more": {"a": "x", "b": []}}, 4 / 6),
        (NOTE, {}, 0),
        ({}, NOTE, 0),
        ({"rows": [], "kind": "k"}, {"rows": ROWS, "kind": "k"}, 1 / 5),
        (ROWS, ROWS[:1], 2 / 4),
        (ROWS[:1], ROWS, 2 / 4),
        (ROWS, ROWS[::-1], 1),
        ({"a/b": {"x": "1a", "y": "2b"}, "c": "d"}, {"c": "d"}, 1 / 3),
        (NOTE, Answer(200, Body(b"\xff")), 0),
        (NOTE, NotServed(), 0),
    ],
)
def test_the_share_of_a_steps_leaves(tmp_path, ids, live, env, share):
    found = compare(tmp_path, pair("GET /notes", live, env), ids=ids)
    assert found.steps[0].field_agreement == results(found)[0]["field_agreement"] == pytest.approx(share)


@pytest.mark.parametrize(
    ("content_type", "live", "env", "share"),
    [
        ("application/xml", '<a k="v"><b><c>x</c><d>y</d></b><e>z</e></a>', '<a k="v">\n<e>z</e></a>', 2 / 4),
        ("text/csv", "name,town\nAda,Bath\nBob,York\n", "name,town\nAda,Bath\nBob,Hull\n", 5 / 6),  # and 2 columns
        ("application/x-ndjson", '{"a":"x","b":"y"}\n{"a":"z"}\n', '{"a":"x","b":"y"}\n', 2 / 3),
        ("application/x-www-form-urlencoded", "a=x&b=y", "a=x", 1 / 2),
        ("text/plain", "tea\nrice\n", "tea\nmilk\n", 1 / 2),
    ],
)
def test_other_bodies_count_by_their_trees(tmp_path, content_type, live, env, share):
    step = pair("GET /notes", {}, Answer(200, Body(env, content_type)))
    step.entry["response"] |= {"headers": [], "content": {"mimeType": content_type, "text": live}}
    assert compare(tmp_path, step).steps[0].field_agreement == pytest.approx(share)


def test_only_what_was_compared_counts(tmp_path):
    unrecorded, empty = pair("GET /large", NOTE), pair("DELETE /notes", None, Answer(204, Body()), status=204)
    del unrecorded.entry["response"]["content"]["text"]
    half, refused = (
        pair("GET /half", NOTE, NOTE | {"owner": None}),
        pair("GET /no", NOTE, {"error": "x"}, env_status=500),
    )
    found = compare(tmp_path, unrecorded, empty, half, refused, pair("GET /lacking", NOTE, NotServed()))
    assert [step.field_agreement for step in found.steps] == [None, None, 0.5, 0, 0]
    assert (found.status_agreement, found.field_agreement) == (0.6, 0.167)
    assert summary_lines(found.report)[1:3] == [
        "status agreement: 60.0% (3 of 5 steps)",
        "field agreement: 16.7% (mean of 3 steps with a body)",
    ]
    assert "**Field agreement:** 16" in markdown(found.report)


def test_one_wrong_leaf_among_thousands_is_not_rounded_away(tmp_path):
    live = {"rows": [True] * 5000, "kind": "a"}
    assert compare(tmp_path, pair("GET /a", live, live | {"kind": "b"})).field_agreement == 0.999


def test_shards_merge_by_step(tmp_path):
    shards = {"a": [pair("GET /a", NOTE, {})], "b": [pair("GET /a", NOTE)] * 3}
    for name, steps in shards.items():
        compare(tmp_path, probes={f"{name}.har": steps}, report=tmp_path / f"{name}.json")
    assert merge_reports([tmp_path / "a.json", tmp_path / "b.json"])["summary"]["field_agreement"] == 0.75


def test_a_report_that_kept_no_leaves_has_no_field_agreement(tmp_path):
    merged = merge_reports([shutil.copy(DATA / "formats/1/report.json", tmp_path / "old.json")])
    steps = [result for probe in merged["probes"] for result in probe["results"]]
    assert merged["summary"]["equal_status"] == sum(step["live_status"] == step["env_status"] for step in steps) > 0
    assert merged["summary"]["field_agreement"] is None
    assert not any(line.startswith("field agreement") for line in summary_lines(merged))


@pytest.mark.parametrize("workers", [(), ("-n2",)], ids=["serial", "xdist"])
def test_every_output_of_pytest_has_both_figures(pytester, workers):
    for folder, second in (("probes", NOTE), ("fake", NOTE | {"owner": None})):
        write_har(pytester.mkdir(folder) / "a.har", [har_entry("GET /a", NOTE), har_entry("GET /b", second)])
    outputs = "--env-report=r.json", "--junitxml=r.xml", "--html=r.html", "--self-contained-html"
    ran = pytester.runpytest_subprocess("--probe=probes", "--env-recording=fake", *outputs, *workers)
    ran.stdout.fnmatch_lines(["status agreement: 100.0% *", "field agreement: 75.0% *"])
    assert json.loads((pytester.path / "r.json").read_bytes())["summary"]["field_agreement"] == 0.75
    suite = ElementTree.parse(pytester.path / "r.xml").iterfind("testsuite/properties/property")
    assert [each.get("value") for each in suite] == ["0.5", "1", "0.75"]
    assert 'id="ef-field-agreement">75.0%' in (pytester.path / "r.html").read_text(encoding="utf-8")
