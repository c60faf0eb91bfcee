from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.files import write_json
from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.recording.model import Exchange
from pytest_envfidelity.recording.read import read_recording
from pytest_envfidelity.recording.write import har_document
from pytest_envfidelity.redaction.redactor import Redactor
from tests.support import ORIGIN


def entries_of(*exchanges):
    return har_document(exchanges, ORIGIN, Redactor())["log"]["entries"]


def test_an_entry_has_every_member_that_har_requires():
    [entry] = entries_of(Exchange(4, Call("GET", "/a", "q=x+y"), Answer.json(201, {})))
    message = {"httpVersion", "cookies", "headers", "headersSize", "bodySize"}
    assert entry.keys() == {"_ordinal", "startedDateTime", "time", "request", "response", "cache", "timings"}
    assert entry["request"].keys() == {"method", "url", "queryString", *message}
    assert entry["response"].keys() == {"status", "statusText", "content", "redirectURL", *message}
    assert (entry["_ordinal"], entry["request"]["queryString"]) == (4, [{"name": "q", "value": "x y"}])


def test_headers_and_bodies_are_redacted():
    answer = Answer.json(200, {"token": "t1"}, [("Set-Cookie", "a=b")])
    [entry] = entries_of(Exchange(0, Call("GET", "/a", headers=(("Authorization", "x"),)), answer))
    assert [part["headers"][0]["value"] for part in (entry["request"], entry["response"])] == [
        "REDACTED-1",
        "a=REDACTED-3",
    ]
    assert entry["response"]["content"]["text"] == '{"token":"REDACTED-2"}'


def test_a_call_without_an_answer_has_no_http_status_and_a_record_without_a_call_is_left_out():
    entries = entries_of(Exchange(0, None, None), Exchange(1, Call("GET", "/a"), None))
    assert [(entry["_ordinal"], entry["response"]["status"]) for entry in entries] == [(1, -1)]


def test_a_binary_request_has_only_members_that_har_knows_or_that_are_marked_as_ours():
    [entry] = entries_of(Exchange(0, Call("PUT", "/a", body=Body(b"\xff\x00", "image/png")), Answer(204)))
    assert entry["request"]["postData"] == {"mimeType": "image/png", "text": "\xff\x00", "_latin1": True}


def test_every_kind_of_body_is_read_back(tmp_path):
    bodies = [Body(), Body.unknown(), Body(b"\xff\x00"), Body('{"cut": ', "application/json"), Body('["\ud800"]')]
    stale = (("Content-Length", "99"),)
    written = [Exchange(0, Call("PUT", "/a", body=body, headers=stale), Answer(200, body)) for body in bodies]
    write_json(tmp_path / "a.har", har_document(written, ORIGIN, Redactor()))
    read = read_recording(tmp_path / "a.har").answered
    assert [(call.body, answer.body) for _, call, answer in read] == [(body, body) for body in bodies]
