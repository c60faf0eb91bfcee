"""HAR entries as real recorders write them."""

import base64
import gzip
import json
import math

import pytest

from pytest_envfidelity.core.forms import form_fields
from pytest_envfidelity.recording.read import read_recording
from tests.support import ORIGIN, har_entry, write_har

JSON = "application/json"


def b64(data):
    return base64.b64encode(data).decode()


def changed(entry, part, **members):
    return {**entry, part: {**entry[part], **members}}


@pytest.fixture
def read(tmp_path):
    return lambda *entries: read_recording(write_har(tmp_path / "in" / "a.har", entries))


@pytest.fixture
def received(read):
    def body(headers=None, line="GET /a", status=200, **content):
        entry = changed(har_entry(line, status=status, answer_headers=headers), "response", content=content)
        return read(entry).exchanges[0].answer.body

    return body


@pytest.fixture
def sent(read):
    def body(line="POST /a", headers=None, **request):
        return read(changed(har_entry(line, headers=headers), "request", **request)).exchanges[0].call.body

    return body


def test_only_the_members_in_use_are_checked(tmp_path):
    entry = changed(har_entry("GET /a", {"n": 1}), "request", bodySize=-1, comment=None, headers=None, _vendor=[1])
    path = tmp_path / "a.har"
    path.write_text(json.dumps({"log": {"version": "1.3", "creator": "me", "entries": [entry]}}), encoding="utf-8")
    [(_, call, answer)] = read_recording(path).answered
    assert (call.method, call.path, call.body.kind, answer.body.value) == ("GET", "/a", "none", {"n": 1})


@pytest.mark.parametrize(
    ("request_", "reason"),
    [
        (None, "request-unavailable"),
        ("GET /", "request-unavailable"),
        ({"method": "", "url": None}, "url-redacted"),
        ({"method": "", "url": "data:text/css,a"}, "url-unparseable"),
        ({"method": "GET", "url": "/relative"}, "url-unparseable"),
        ({"method": "GET", "url": 7}, "url-unparseable"),
        ({"method": "GET", "url": "http://a.test:port/"}, "url-unparseable"),
        ({"method": "GET", "url": "http://a.\ntest/"}, "url-unparseable"),
        ({"method": "GET", "url": "http://a.test\\b"}, "url-unparseable"),
        ({"method": "GET", "url": "chrome-extension://abc/x.js"}, "url-unparseable"),
        ({"method": "", "url": "http://a.test/"}, "method-unavailable"),
    ],
)
def test_an_unusable_entry_is_listed_and_the_rest_is_read(read, request_, reason):
    recording = read({"request": request_}, har_entry("GET /a", {}))
    assert [(item.ordinal, item.unusable, bool(item.call)) for item in recording.exchanges] == [
        (0, reason, False),
        (1, None, True),
    ]


def test_the_request_line_is_split_before_it_is_decoded(read):
    entry = har_entry("GET /a+b/../c%2Fd%2520/?q=x+y%2B&q=&z#part", origin="HTTP://me:pw@App.Test:80")
    [exchange] = read(changed(entry, "request", queryString=[{"name": "other", "value": "1"}])).exchanges
    assert exchange.origin == ORIGIN
    assert exchange.call.segments == ("a+b", "..", "c%2Fd%2520", "")
    assert exchange.call.query == (("q", "x y+"), ("q", ""), ("z", ""))


def test_a_call_has_no_credentials_or_pseudo_headers(read):
    headers = {":path": "/a", "Authorization": "Bearer x", "cookie": "a=b", "If-Match": '"1"'}
    assert read(har_entry("GET /a", headers=headers)).exchanges[0].call.headers == (("If-Match", '"1"'),)


@pytest.mark.parametrize(
    "response",
    [None, {}, {"status": 0}, {"status": -1}, {"status": True}, {"status": 200, "_failureText": "net::ERR_ABORTED"}],
)
def test_a_failed_request_is_a_call_without_an_answer(read, response):
    recording = read({**har_entry("POST /a"), "response": response})
    assert (recording.exchanges[0].call.method, recording.exchanges[0].answer, recording.answered) == ("POST", None, ())


@pytest.mark.parametrize("status", ["201", 201.0])
def test_a_status_may_be_spelled_another_way(read, status):
    assert read(har_entry("GET /a", status=status)).exchanges[0].answer.status == 201


def test_a_null_error_is_no_failure(read):
    assert read(changed(har_entry("GET /a"), "response", _error=None)).exchanges[0].answer.status == 200


@pytest.mark.parametrize(
    ("starts", "order"),
    [
        (["2026-01-01T10:00:00Z", "2026-01-01T11:00:00+05:30", "2026-01-01 10:00"], [1, 0, 2]),
        (["2026-01-01T10:00:00.5Z", "2026-01-01T10:00:00.45Z", "2026-01-01T10:00:00.50Z"], [1, 0, 2]),
        (["2026-01-01T10:00:00.1234568Z", "2026-01-01T10:00:00.12345671Z"], [1, 0]),
        (["2026-01-02T10:00:00Z", "Thu, 01 Jan 2026 10:00:00 GMT"], [1, 0]),
        (["2026-01-02T10:00:00Z", "2026-01-01T10:00:00Z", "soon"], [0, 1, 2]),
        (["2026-01-02T10:00:00Z", "2026-01-01T10:00:00Z", None], [0, 1, 2]),
        (["2026-01-02T10:00:00Z", "0001-01-01T00:00:00+01:00"], [0, 1]),
    ],
)
def test_order_is_by_instant_then_position_unless_a_time_is_missing(read, starts, order):
    recording = read(*({**har_entry("GET /a"), "startedDateTime": start} for start in starts))
    assert [exchange.ordinal for exchange in recording.exchanges] == order


def test_an_unusable_entry_without_a_time_also_keeps_the_order_of_the_file(read):
    late = {**har_entry("GET /a"), "startedDateTime": "2030-01-01T00:00:00Z"}
    assert [item.ordinal for item in read(late, har_entry("GET /b"), {"startedDateTime": 1}).exchanges] == [0, 1, 2]


def test_the_application_is_the_origin_with_most_json_then_most_records_then_the_first_name(read):
    def page(origin):
        return changed(har_entry("GET /", origin=origin), "response", content={"mimeType": "text/html", "text": "<p>"})

    a, b = "http://a.test", "http://b.test"
    assert read(page(a), page(a), har_entry("GET /x", {}, origin=b)).origin == b
    assert read(page(a), page(b), page(b)).origin == b
    assert read(page(b), page(a)).origin == a


PACKED = gzip.compress(b'{"n": 1}')


@pytest.mark.parametrize(
    "content",
    [
        {"text": b64(b'{"n": 1}'), "encoding": "base64"},
        {"text": "eyJuIjog\r\nMX0=", "encoding": "BASE64"},
        {"text": '{"n": 1}', "encoding": "utf-8"},
        {"text": '{"n": 1}', "encoding": "base64"},
        {"text": json.dumps([b64(PACKED[:7]), b64(PACKED[7:])]), "encoding": "base64"},
        {"text": json.dumps([PACKED.hex()]), "_isBinary": True},
        {"text": b64(PACKED), "encoding": "base64"},
        {"text": '{"n": 1}', "size": 999},
        {"text": '\ufeff{"n": 1}'},
        {"text": '{"n": 1}', "mimeType": "application/octet-stream"},
        {"text": '{"n": 1}', "mimeType": None},
        {"text": '{"n": 1}', "mimeType": "Application/JSON; charset=UTF-8"},
    ],
)
def test_json_is_json_however_it_is_stored_or_labelled(received, content):
    body = received({"Content-Encoding": "gzip", "Content-Length": "3"}, **{"mimeType": JSON, **content})
    assert (body.kind, body.value) == ("json", {"n": 1})


@pytest.mark.parametrize("value", [{}, [], ["abcd"], ["a", 1]])
def test_json_that_is_wrongly_labelled_base64_is_not_lost(received, value):
    assert received({"Content-Encoding": "gzip"}, text=json.dumps(value), encoding="base64").value == value


def test_a_gzip_download_stays_packed(received):
    assert received(mimeType="application/gzip", text=b64(PACKED), encoding="base64").data == PACKED


@pytest.mark.parametrize(
    "content",
    [
        {"size": 1192},
        {"size": 0},
        {"text": None},
        {"text": "not base64!", "encoding": "base64"},
        {"text": json.dumps([b64(PACKED[:-9])]), "encoding": "base64"},
        {"text": '{"items": [{"a": 1}', "size": 500},
        {"text": '[{"a": "cut he', "size": -1},
        {"text": '{"a": tr'},
        {"_file": "absent.json"},
    ],
)
def test_an_unrecorded_or_cut_body_is_unknown_and_not_empty(received, content):
    assert received(mimeType=JSON, **content).kind == "unknown"


def test_chunks_in_a_compression_that_we_cannot_undo_are_unknown(received):
    assert received({"Content-Encoding": "br"}, text='["G2MA+A=="]', encoding="base64").kind == "unknown"


def test_broken_json_that_the_application_really_sent_is_text(received):
    assert received(mimeType=JSON, text='{"a": ', size=6).kind == "text"
    assert received(mimeType=JSON, text='{"a": 1}\n{"a": 2}\n', size=40).kind == "text"


def test_a_body_that_the_server_declared_empty_is_empty(received):
    assert received({"Content-Length": "0"}, size=0).kind == "none"


def test_packed_bodies_share_one_limit(read, monkeypatch):
    monkeypatch.setattr("pytest_envfidelity.recording.packing.MAX_UNPACKED_BYTES", 20)
    entry = changed(
        har_entry("GET /a"), "response", content={"mimeType": JSON, "text": b64(PACKED), "encoding": "base64"}
    )
    assert [item.answer.body.kind for item in read(*[entry] * 4).exchanges] == ["json", "json", "unknown", "unknown"]


@pytest.mark.parametrize(("line", "status"), [("GET /a", 304), ("GET /a", 204), ("GET /a", 205), ("HEAD /a", 200)])
def test_some_answers_have_no_body_by_definition(received, line, status):
    assert received(line=line, status=status, text='{"cached": true}').kind == "none"
    assert received(line=line, status=status, size=40).kind == "none"


def test_a_body_file_is_read_only_from_inside_the_folder(received, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "body.bin").write_bytes(b"[1]")
    (tmp_path / "outside.json").write_bytes(b"[2]")
    (tmp_path / "in" / "link.json").symlink_to(tmp_path / "outside.json")
    assert received(_file="body.bin").value == [1]
    for name in ("../outside.json", "..\\outside.json", str(tmp_path / "outside.json"), "link.json", ".", "a\0b"):
        assert received(_file=name).kind == "unknown"


def test_values_that_strain_a_parser_survive(read, received):
    assert received(text=f"[{2**63 - 1}, {2**70 + 1}]").value == [2**63 - 1, 2**70 + 1]
    surrogate, not_a_number, infinite = received(text='["\\ud800", NaN, 1e999]').value
    assert (surrogate, math.isnan(not_a_number), infinite) == ("\ud800", True, math.inf)
    assert received(text="[" * 2000 + "]" * 2000).kind == "deep"
    [exchange] = read({**har_entry("GET /a", [1]), "time": math.nan, "comment": "\ud800"}).exchanges
    assert (exchange.answer.body.value, exchange.elapsed_ms) == ([1], None)


def test_text_wins_over_parameters(sent):
    assert sent(postData={"mimeType": JSON, "text": '{"a": 1}', "params": [{"name": '{"a": 1}'}]}).value == {"a": 1}


def test_parameters_make_a_form_with_its_repeats(sent):
    params = [{"name": "a", "value": "1 &"}, {"name": "a", "value": 2}, {"name": "b"}]
    assert form_fields(sent(postData={"text": "", "params": params})) == (("a", "1 &"), ("a", "2"), ("b", ""))


def test_parameters_make_a_multipart_body_with_its_files(sent):
    params = [{"name": "a", "value": "1"}, {"name": "f", "value": "x", "fileName": 'a"\r\n.txt'}]
    body = sent(postData={"mimeType": "multipart/form-data", "params": params})
    assert form_fields(body) == (("a", "1"),)
    assert b'filename="a%22%0D%0A.txt"' in body.data


def test_json_that_a_recorder_split_as_a_form_is_put_together(sent):
    assert sent(postData={"mimeType": JSON, "params": [{"name": '{"q": "a', "value": 'b"}'}]}).value == {"q": "a=b"}


def test_a_request_body_may_be_base64(sent):
    assert sent(postData={"text": b64(b'{"a": 1}'), "encoding": "base64"}).value == {"a": 1}


def test_an_empty_request_body_is_none_and_a_lost_one_is_unknown(sent):
    assert sent("GET /a", postData={"mimeType": "", "text": "", "params": []}, bodySize=9).kind == "none"
    assert sent(postData={"mimeType": JSON, "text": ""}, headers={"Content-Length": "0"}).kind == "none"
    assert sent("DELETE /a", bodySize=31).kind == "unknown"
    assert sent("PUT /a", headers={"content-length": "31"}, bodySize=-1).kind == "unknown"
