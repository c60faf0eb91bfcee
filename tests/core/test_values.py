import math
import re
from datetime import date
from uuid import UUID

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_envfidelity.core import jsonvalue, pointer
from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.clocks import parse_iso
from pytest_envfidelity.core.errors import described
from pytest_envfidelity.core.forms import form_fields, with_form_values
from pytest_envfidelity.core.messages import Answer
from pytest_envfidelity.core.text import cut, printable
from pytest_envfidelity.core.urls import decode_segment, encode_segment, origin_of, parse_query, public_url

scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.just("\ud800")
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=12)


@given(values)
def test_any_value_survives_writing_and_reading(value):
    data = jsonvalue.dumps(value)
    assert jsonvalue.same(jsonvalue.loads(data.decode()), value)


def test_what_orjson_would_lose():
    assert jsonvalue.loads(b"[18446744073709551617, -9223372036854775809]") == [2**64 + 1, -(2**63) - 1]
    assert jsonvalue.dumps([math.nan, None]) == b"[NaN,null]"
    assert jsonvalue.dumps([math.inf, -math.inf, 'an "Infinity"']) == rb'[1e999,-1e999,"an \"Infinity\""]'


@pytest.mark.parametrize(("left", "right", "same"), [(2, 2.0, True), ([True], [1], False), ("1", 1, False)])
def test_equality_follows_json_types(left, right, same):
    assert jsonvalue.same(left, right) is same


@pytest.mark.parametrize(
    ("data", "kind"),
    [
        (b"", "none"),
        (b"\xef\xbb\xbf{}", "json"),
        (b"{oops", "text"),
        (b"\xff\xd8", "bytes"),
        (b"[" * 100 + b"]" * 100, "json"),
        (b"[" * 101 + b"]" * 101, "deep"),
        (b"[" * 5000 + b"]" * 5000, "deep"),
        (b"[" * 100, "text"),
        (b"[" * 101, "deep"),
        (b"[" * 5000, "deep"),
        (b'["' + b"[" * 5000, "text"),
        (b"<p>" + b"[" * 5000, "text"),
    ],
    ids=lambda value: value if isinstance(value, str) else len(value),
)
def test_a_body_is_what_its_bytes_are_whatever_its_label(data, kind):
    assert Body(data, "text/html").kind == kind


def test_pointers_escape_their_keys():
    assert pointer.join(["a/b", "~1", 0]) == "/a~1b/~01/0"
    assert pointer.resolve({"a/b": {"~1": [7]}}, "/a~1b/~01/0") == 7
    assert pointer.resolve([1], "/1", "absent") == "absent"


def test_a_plus_is_a_space_in_a_query_only():
    assert parse_query("a=1+2&a=%2B&b") == (("a", "1 2"), ("a", "+"), ("b", ""))
    assert [decode_segment(text) for text in ("a+b", "%252F", "%ff")] == ["a+b", "%2F", "%ff"]
    assert [encode_segment(text) for text in ("a/b", "..")] == ["a%2Fb", "%2E%2E"]


def test_origins():
    urls = ["HTTPS://u:p@App.Test:443/x", "http://[::1]:81", "data:,x", "http://a:b/"]
    assert [origin_of(url) for url in urls] == ["https://app.test", "http://[::1]:81", None, None]


def test_a_multipart_value_changes_without_touching_its_file():
    def multipart(value):
        field = b'--B\r\nContent-Disposition: form-data; name="id"\r\n\r\n' + value + b"\r\n"
        file = b'--B\r\nContent-Disposition: form-data; name="f"; filename="a"\r\n\r\n\xff7\r\n--B--\r\n'
        return Body(field + file, "Multipart/Form-Data; boundary=B")

    assert form_fields(multipart(b"7")) == (("id", "7"),)
    assert with_form_values(multipart(b"7"), ["12"]).data == multipart(b"12").data


def test_times():
    assert parse_iso("2026-03-01 13:30+0530") == parse_iso("2026-03-01T08:00:00.0000001Z")
    assert parse_iso("2026-02-30T08:00:00Z") is None


def test_text_for_people():
    assert printable("a\x1b\n\ud800é") == "a\\u001b\\u000a\\ud800é"
    assert cut("ab😀", 3) == "ab…"


def test_a_crash_is_described_with_its_place():
    with pytest.raises(TypeError) as caught:
        Answer("200")
    assert re.fullmatch(
        r"TypeError: .*status is a number.* \(test_values.py:\d+, in test_\w+\)", described(caught.value)
    )


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("http://ann:sesame@app.test:81/@me?key=sesame", "http://app.test:81/@me"),
        ("sqlite:////data/a@b.db", "sqlite:////data/a@b.db"),
        ("http://ann:open/sesame@app.test", "http://REDACTED"),
        ("ann:sesame@app.test", "a URL that does not parse"),
    ],
)
def test_a_url_is_shown_without_credentials(url, shown):
    assert public_url(url) == shown


def test_a_body_of_parsed_json_says_what_to_give():
    with pytest.raises(TypeError, match=r"not dict; use Answer\.json"):
        Body({"id": 1})


@pytest.mark.parametrize("beside", [1, None, 2**70])
def test_dates_and_uuids_are_written_whatever_stands_beside_them(beside):
    answer = Answer.json(200, [date(2020, 1, 2), UUID(int=0), beside])
    assert answer.body.value == ["2020-01-02", str(UUID(int=0)), beside]


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        (b'{"a": [NaN, 100000000000000000001]}', b'{"a":[NaN,100000000000000000001]}'),
        *((same, same) for same in (b"a  b", b"", b"1.10", b"[" + b" " * 300_000 + b"]")),
    ],
    ids=["object", "text", "empty", "scalar", "large"],
)
def test_only_a_small_container_loses_its_spelling_when_a_body_keeps_just_its_value(given, kept):
    body = Body(given)
    body.keep_value_only()
    body.release()
    assert (body, body.data) == (Body(given), kept)
