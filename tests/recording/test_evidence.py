"""REA's Evidence: its id, HAR inspections and browser scenarios."""

import json

import pytest

from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.recording.rea.canonical import canonical_json
from pytest_envfidelity.recording.rea.envelope import evidence_id_of
from pytest_envfidelity.recording.read import read_recording
from tests.support import DATA, read_json

VECTORS = read_json(DATA / "samples" / "id-vectors.json")


@pytest.fixture
def edited(samples, tmp_path):
    """Reads a sample after `edit` has changed its payload and the id has been made to fit."""

    def read(name, edit, **envelope):
        document = {**read_json(samples / name), **envelope}
        edit(document["normalized_result"])
        document["evidence_id"] = evidence_id_of(document)
        (tmp_path / name).write_text(json.dumps(document), encoding="utf-8")
        return read_recording(tmp_path / name)

    return read


def by_ordinal(recording):
    return {exchange.ordinal: exchange for exchange in recording.exchanges}


def events(result, transaction, **members):
    wanted = {"transaction_id": transaction, **members}
    return [event for event in result["events"]["items"] if all(event.get(name) == wanted[name] for name in wanted)]


@pytest.mark.parametrize("vector", VECTORS["canonical_json"], ids=lambda vector: vector["name"])
def test_canonical_json(vector):
    assert canonical_json(json.loads(vector["input_text"])).decode() == vector["canonical_text"]


@pytest.mark.parametrize("vector", VECTORS["evidence"], ids=lambda vector: vector["name"])
def test_ids_of_every_generation(vector):
    document = json.loads(vector["evidence_text"]) if "evidence_text" in vector else vector["evidence"]
    assert evidence_id_of(document) == document["evidence_id"]


def test_an_inspection_gives_what_its_har_gives(samples):
    inspection, har = read_recording(samples / "probe-har.json"), read_recording(samples / "probe-har.har")
    assert inspection.evidence_id == read_json(samples / "probe-har.json")["evidence_id"]
    assert (inspection.is_evidence, har.is_evidence) == (True, False)
    assert [exchange.ordinal for exchange in inspection.exchanges] == [0, 1, 2, 4, 3, 5, 6, 7, 8, 9, 10]
    assert [(call, answer.status, answer.body) for _, call, answer in inspection.answered] == [
        (call, answer.status, answer.body) for _, call, answer in har.answered
    ]


def test_a_null_coverage_may_be_left_out_of_the_id_but_no_other(samples, tmp_path):
    document, path = read_json(samples / "capture.json"), tmp_path / "capture.json"
    del document["relationship_coverage"]
    document["evidence_id"] = evidence_id_of(document)
    path.write_text(json.dumps({**document, "relationship_coverage": None}), encoding="utf-8")
    assert read_recording(path).evidence_id == document["evidence_id"]
    path.write_text(json.dumps({**document, "relationship_coverage": {}}), encoding="utf-8")
    with pytest.raises(InputError, match="changed after REA wrote it"):
        read_recording(path)


def test_the_unmarked_generation_is_read_too(samples, tmp_path):
    document = read_json(samples / "capture.json")
    del document["evidence_format"]
    document["subject"] = {"name": "c.har", "digest": {"sha256": "0" * 64}, "format": "file", "architecture": None}
    document["evidence_id"] = evidence_id_of(document)
    document["subject"]["name"] = "renamed.har"
    (tmp_path / "old.json").write_text(json.dumps(document), encoding="utf-8")
    assert read_recording(tmp_path / "old.json").exchanges == read_recording(samples / "capture.json").exchanges


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("capture.json", "Groceries", "Shopping", "does not match the content"),
        ("probe-browser.json", "request-2", "request-22", "does not match the content"),
        ("capture.json", '"evidence_format": 2', '"evidence_format": 3', "format 3 is not known"),
        ("capture.json", '"time": 12.5', '"time": 1e999', "a number"),
    ],
)
@pytest.mark.parametrize("large_from", [0, 1 << 30])
def test_a_changed_file_is_refused(samples, tmp_path, monkeypatch, large_from, name, old, new, cause):
    monkeypatch.setattr("pytest_envfidelity.recording.syntax.LARGE_FROM_BYTES", large_from)
    (tmp_path / name).write_text(json.dumps(read_json(samples / name)).replace(old, new), encoding="utf-8")
    with pytest.raises(InputError, match=cause):
        read_recording(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "edit", "cause"),
    [
        ("capture.json", lambda result: result.pop("records"), "--detail summary"),
        ("capture.json", lambda result: result.update(format="saz"), "format 'saz'"),
        ("capture.json", lambda result: result["records"][1].update(ordinal=0), "no ordinal of its own"),
        ("probe-browser.json", lambda result: result.pop("events"), "no list of events"),
        (
            "probe-browser.json",
            lambda result: events(result, "request-2", phase="response")[0]["body"].update(bytes=1),
            "digest",
        ),
        ("manifest.json", lambda result: None, "this is a manifest"),
    ],
)
def test_a_payload_that_cannot_be_used_is_refused(edited, name, edit, cause):
    with pytest.raises(InputError, match=cause):
        edited(name, edit)


def test_an_id_fits_numbers_and_names_that_javascript_spells_or_sorts_differently(edited):
    recording = edited("capture.json", lambda result: result.update({"\uffff": 1e21, "😀": 2.0}))
    assert len(recording.exchanges) == 13


def test_records_may_be_a_subset_in_any_order(edited):
    recording = edited("capture.json", lambda result: result.update(records=result["records"][5:1:-3]))
    assert [(item.ordinal, item.call.path) for item in recording.exchanges] == [
        (2, "/api/notes/1"),
        (5, "/api/notes/3"),
    ]


@pytest.mark.parametrize(
    ("redaction", "content", "kind"),
    [
        ({"pointer": "/response/content/text"}, {}, "unknown"),
        ({"pointer": "/response/content/encoding"}, {}, "unknown"),
        ({"pointer": "/response"}, {}, "unknown"),
        ({"pointer": "/response/content", "scope": "property-name"}, {}, "unknown"),
        ({"pointer": "/response", "scope": "property-name"}, {}, "json"),
        ({"pointer": "/response/headers/0/value"}, {}, "json"),
        ({}, {"encoding": "gzip"}, "unknown"),
        ({}, {"encoding": "base64", "text": "e30="}, "unknown"),
    ],
)
def test_an_answer_that_a_redaction_touched_is_not_recorded(edited, redaction, content, kind):
    def edit(result):
        result["records"][2]["redactions"] = [redaction]
        result["records"][2]["reported"]["response"]["content"].update(content)

    assert by_ordinal(edited("capture.json", edit))[2].answer.body.kind == kind


def test_a_redacted_request_body_is_unknown(edited):
    def edit(result):
        result["records"][4]["redactions"] = [{"pointer": "/request/postData/text"}]
        result["records"][4]["reported"]["request"].update(postData={"text": None}, bodySize=-1)

    assert by_ordinal(edited("capture.json", edit))[4].call.body.kind == "unknown"


def test_a_scenario_has_one_record_for_each_request(samples):
    recording = read_recording(samples / "probe-browser.json")
    records = by_ordinal(recording)
    assert sorted(records) == list(range(9))
    assert records[1].answer.body.value[1]["title"] == "Café list"
    assert (records[1].call.started.isoformat(), records[1].elapsed_ms) == ("2026-05-02T10:00:02+00:00", 11.5)
    assert (records[1].call.body.kind, records[2].call.body.kind) == ("none", "json")
    assert (records[6].answer.body.kind, records[7].unusable, records[8].answer) == ("unknown", "url-redacted", None)
    assert (recording.request_bodies_selected, recording.response_bodies_selected) == (True, True)


@pytest.mark.parametrize("members", [{"kind": "response"}, {"phase": "request"}])
def test_a_transaction_with_repeated_events_keeps_its_ordinal_and_is_unavailable(edited, members):
    recording = edited("probe-browser.json", lambda r: r["events"]["items"].extend(events(r, "request-2", **members)))
    assert [exchange.unusable for exchange in recording.exchanges[:3]] == [None, "request-unavailable", None]


def test_a_request_that_never_ended_starts_when_it_was_observed(edited):
    recording = edited(
        "probe-browser.json", lambda r: events(r, "request-2", kind="request-finished")[0].update(kind="x")
    )
    assert by_ordinal(recording)[1].call.started.microsecond == 2000


def test_a_body_that_redaction_emptied_is_not_recorded(edited):
    def edit(result):
        events(result, "request-2", phase="response")[0]["body"].update(redacted=True, bytes=0, content="")

    assert by_ordinal(edited("probe-browser.json", edit))[1].answer.body.kind == "unknown"


def test_a_scenario_says_that_it_left_response_bodies_out(edited):
    recording = edited("probe-browser.json", lambda r: r["scenario"]["network_content"].update(response_body=False))
    assert (recording.request_bodies_selected, recording.response_bodies_selected) == (True, False)


def test_a_scenario_says_which_bodies_it_left_out(edited):
    def edit(result):
        result["scenario"]["network_content"]["request_body"] = False
        events(result, "request-3", phase="request")[0]["body"] = {"state": "not_requested"}

    recording = edited("probe-browser.json", edit)
    assert (recording.request_bodies_selected, recording.response_bodies_selected) == (False, True)
    assert by_ordinal(recording)[2].call.body.kind == "unknown"
