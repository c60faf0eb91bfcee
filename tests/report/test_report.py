import json

import pytest
from jsonschema import Draft202012Validator

from pytest_envfidelity import EnvironmentFailure, NotServed, check
from pytest_envfidelity.compare.results import DatabaseResult, Finding
from pytest_envfidelity.core.schemas import load_schema
from pytest_envfidelity.redaction.redactor import Redactor
from pytest_envfidelity.report.assemble import build_report, ratio
from pytest_envfidelity.report.failure import database_lines
from pytest_envfidelity.report.html.page import standalone_page
from pytest_envfidelity.report.info import ProbeInfo, RunInfo
from pytest_envfidelity.report.markdown import markdown
from pytest_envfidelity.report.records import database_record, step_record
from pytest_envfidelity.report.terminal import summary_lines
from tests.report.scripted import compare, pair, results
from tests.support import har_entry, write_har


def closed(schema):
    """The schema with no room for members that it does not describe."""
    if isinstance(schema, list):
        return [closed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    copy = {key: value if key == "if" else closed(value) for key, value in schema.items()}
    if schema.get("type") == "object" and "properties" in schema and "additionalProperties" not in schema:
        if schema["properties"].keys() >= {"steps", "agreement"}:
            return copy  # the shared figures, which others extend
        copy["unevaluatedProperties"] = False
    return copy


def assert_fits_schema(report):
    Draft202012Validator(closed(load_schema("report"))).validate(report)


def info(records=1, **members):
    probe = ProbeInfo("p.har", "p.har", "ev_1", "http://app.test", records)
    return RunInfo("app", "a fake", None, None, "served", {}, (probe,), **members)


@pytest.mark.parametrize(
    ("part", "whole", "text"), [(1, 16, "0.063"), (2, 3, "0.667"), (0, 4, "0"), (4, 4, "1"), (0, 0, "null")]
)
def test_a_ratio_rounds_half_up_and_prints_whole_values_bare(part, whole, text):
    assert json.dumps(ratio(part, whole)) == text


def test_the_figures_count_steps_not_differences(tmp_path):
    report = compare(
        tmp_path,
        pair("GET /notes", {"a": 1, "b": 1}, {"a": 2, "b": 2}),
        pair("GET /tags", ["x", "y"], ["y", "x"]),
        pair("GET /tags", ["x"]),
        pair("GET /users", {"at": "2026-01-01T00:00:00Z"}, {"at": "2026-02-02T00:00:01Z"}),
        ids="named",
    ).report
    summary = report["summary"]
    assert (summary["steps"], summary["equal"]) == (4, 2)
    assert (summary["agreement"], summary["agreement_ignoring_order"]) == (0.5, 0.75)
    assert {name: count for name, count in summary["categories"].items() if count} == {"value": 1, "order": 1}
    assert summary["normalised"]["clocks"] == report["probes"][0]["normalised"]["clocks"] == 1
    assert [(tool["tool"], tool["agreement"]) for tool in report["tools"]] == [
        ("get_notes", 0),
        ("get_tags", 0.5),
        ("get_users", 1),
    ]
    assert report["partial"] is False


def test_differences_are_capped_and_still_counted(tmp_path):
    live = {f"field{number}": "a" for number in range(25)}
    (result,) = results(compare(tmp_path, pair("GET /notes", live, dict.fromkeys(live, "b") | {"more": 1})))
    assert len(result["differences"]) == 20
    assert (result["differences_total"], result["differences_omitted"], result["differences_truncated"]) == (
        26,
        6,
        True,
    )
    assert result["categories"] == ["value", "extra-field"]


def test_records_may_come_in_any_order_and_a_subset_is_partial(tmp_path):
    steps = compare(tmp_path, pair("GET /a", 1), pair("GET /b", 1, 2), pair("GET /c", 1)).steps
    records = [step_record(step, 0) for step in steps]
    assert build_report(info(3), reversed(records)) == build_report(info(3), [*records, records[0]])
    part = build_report(info(3), records[1:2])
    assert part["partial"] is True
    assert [result["ordinal"] for result in part["probes"][0]["results"]] == [1]
    assert "Partial run: the figures cover 1 of 3 records." in summary_lines(part)


def test_an_error_is_no_verdict(tmp_path):
    report = compare(tmp_path, pair("GET /a", 1), pair("GET /b", 1, EnvironmentFailure("it died"))).report
    assert (report["summary"]["steps"], report["summary"]["errors"], report["partial"]) == (1, 1, True)
    assert "it died" in report["probes"][0]["errors"][0]["error"]
    assert any("no verdict on 1 step" in line for line in summary_lines(report))
    assert_fits_schema(report)


def test_rules_stand_beside_agreement_and_idle_ones_are_named(tmp_path):
    rules = [{"path": f"/{name}", "rule": "ignore", "reason": "noise"} for name in ("load", "absent")]
    (tmp_path / "rules.json").write_text(json.dumps({"rules": rules}), encoding="utf-8")
    report = compare(tmp_path, pair("GET /a", {"load": 1}, {"load": 2}), rules=tmp_path / "rules.json").report
    assert (report["summary"]["agreement"], report["summary"]["agreement_with_rules"]) == (0, 1)
    assert [rule["matches"] for rule in report["rules"]] == [1, 0]
    assert report["causes"] == []
    assert any(line.startswith("1 rule matched nothing") and "absent" in line for line in summary_lines(report))
    assert_fits_schema(report)


def test_a_difference_below_the_threshold_is_tolerated_but_not_equal(tmp_path):
    steps = pair("GET /a", {"n": 1}, {"n": 2}), pair("GET /b", {"n": 1}, NotServed())
    summary = compare(tmp_path, *steps, fail_on="major").report["summary"]
    assert summary["equal"] == 0
    assert summary["severities"] == {"minor": 1, "major": 0, "critical": 1}
    assert (summary["verdicts"]["tolerated"], summary["verdicts"]["fails"]) == (1, 1)


def test_agreement_is_split_by_the_source_of_the_answer(tmp_path):
    guessed, confirmed = {"source": "guessed", "reason": "by its peers"}, {"source": "confirmed"}
    steps = pair("GET /a", 1, 2, facts=guessed), pair("GET /a", 1, facts=guessed), pair("GET /a", 1, facts=confirmed)
    report = compare(tmp_path, *steps).report
    assert {name: figures["agreement"] for name, figures in report["summary"]["sources"].items()} == {
        "confirmed": 1,
        "guessed": 0.5,
    }
    assert "by source of the answer: confirmed 1/1 (100.0%), guessed 1/2 (50.0%)" in summary_lines(report)


def test_what_no_probe_exercised_is_not_proven_in_every_format(tmp_path):
    capture = [
        har_entry("GET /notes/1", {"id": 1}),
        har_entry("GET /notes/2", {"id": 2}),
        har_entry("POST /notes", {"id": 3}, 201, sent={"text": "a"}),
        har_entry("GET /users", []),
    ]
    steps = pair("POST /notes", {"id": 3}, status=201, sent={"text": "a"}), pair("GET /notes/3", {"id": 3})
    report = compare(tmp_path, *steps, evidence=write_har(tmp_path / "capture.har", capture)).report
    assert report["not_proven"] == {
        "tools": ["get_users"],
        "input_classes": ["not-found", "rejected"],
        "by_tool": [
            {"tool": "get_notes_by_id", "input_classes": ["not-found"]},
            {"tool": "post_notes", "input_classes": ["rejected"]},
        ],
    }
    for text in ("\n".join(summary_lines(report)), markdown(report), standalone_page(report)):
        assert "get_users" in text.partition("NOT PROVEN")[2]


def test_database_findings_and_what_was_not_compared_reach_every_format():
    lost = Finding("row-lost", "audit", "critical", preexisting=False, key="id=4", live='{"event":"paid"}')
    added = Finding("column-added", "orders", "minor", preexisting=True, column="note")
    result = DatabaseResult((added, lost), ("audit", "orders"), (("events", "over 10000 rows"),), clock_gap=0.25)
    run = info(0, baseline={"ref": "main", "commit": "abc123"}, headers_not_compared=("x-request-id",))
    report = build_report(run, [database_record(result, 0, Redactor())])
    assert_fits_schema(report)
    assert database_lines(result, Redactor())[:2] == [
        "the databases differ in orders, audit: 2 findings",
        "  row-lost in audit, row id=4 [critical, made by the requests]",
    ]
    for text in ("\n".join(summary_lines(report)), markdown(report), standalone_page(report)):
        for fact in (
            "row-lost",
            "audit",
            "before the first request",
            "over 10000",
            "0.250 s",
            "abc123",
            "x-request-id",
        ):
            assert fact in text


def test_a_real_run_fits_the_schema(corpus):
    Draft202012Validator.check_schema(load_schema("report"))
    report = check(corpus / "kinto/probes", evidence=corpus / "kinto/capture.har", mode="replay").report
    assert report["causes"]
    assert_fits_schema(report)


def test_each_probe_has_its_own_figures_and_the_summary_adds_them_up(tmp_path):
    notes = [pair("GET /notes", {"id": 7}, {"id": 1}), pair("GET /tags", {"note_id": 7}, {"note_id": 2})]
    report = compare(tmp_path, probes={"a.har": notes, "b.har": [pair("GET /notes", {"id": 7})]}).report
    figures = [(probe["agreement"], probe["ids_mapped"], probe["id_conflicts"]) for probe in report["probes"]]
    assert figures == [(0.5, 1, 1), (1, 0, 0)]
    assert (report["summary"]["steps"], report["summary"]["agreement"]) == (3, 0.667)


def test_records_left_uncompared_are_listed_with_their_reasons_and_left_out_of_agreement(tmp_path):
    unanswered, foreign = pair("POST /notes", status=0, env_status=201), pair("GET /font")
    foreign.entry = har_entry("GET /font", origin="http://fonts.test")
    report = compare(tmp_path, pair("GET /notes", []), unanswered, foreign).report
    assert report["probes"][0]["unobserved"] == [
        {"ordinal": 1, "reason": "no-response"},
        {"ordinal": 2, "reason": "other-origin"},
    ]
    assert [report["summary"][name] for name in ("steps", "agreement", "unobserved")] == [1, 1, 2]


def test_results_stand_in_the_order_of_the_calls_and_tools_worst_first(tmp_path):
    late, early = pair("GET /a", 1), pair("GET /b", 2, 1)
    late.entry["startedDateTime"] = "2030-01-01T00:00:00Z"
    comparison = compare(tmp_path, late, early)
    assert [result["ordinal"] for result in results(comparison)] == [1, 0]
    assert [tool["tool"] for tool in comparison.report["tools"]] == ["get_b", "get_a"]


@pytest.mark.parametrize("mode", ["replay", "confirmed"])
def test_evidence_of_both_kinds_is_compared_without_the_network(samples, monkeypatch, mode):
    attempts = []

    def refuse(*arguments, **_):
        attempts.append(arguments)
        raise OSError("no network")

    for name in ("socket.getaddrinfo", "socket.socket.connect", "socket.socket.connect_ex"):
        monkeypatch.setattr(name, refuse)
    probes = [samples / "probe-har.json", samples / "probe-browser.json"]
    report = check(probes, manifest=samples / "manifest.json", evidence=samples / "capture.json", mode=mode).report
    assert [probe["steps"] > 0 for probe in report["probes"]] == [True, True]
    assert attempts == []


def test_the_hint_at_a_nearest_item_holds_no_secret(tmp_path):
    live = [{"k": 1, "password": "hunter2", "a": {"token": "t0p"}}, {"k": 2}]
    env = [{"k": 1, "password": "x1y", "a": 0}, {"k": 2}]
    written = json.dumps(compare(tmp_path, pair("GET /a", live, env)).report)
    assert "nearest" in written
    assert [secret for secret in ("hunter2", "t0p", "x1y") if secret in written] == []
