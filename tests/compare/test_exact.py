"""The strict reading for two copies of one database."""

import pytest

from tests.compare.pairs import Pair, compare, found, run, sent
from tests.support import ORIGIN

ONE, TWO, THREE = (f"{digit * 8}-aaaa-4bbb-8ccc-{digit * 12}" for digit in "123")


@pytest.mark.parametrize(
    ("live", "env", "agrees"),
    [
        ({"id": 41}, {"id": 42}, False),
        ({"url": "/notes/41"}, {"url": "/notes/45"}, False),
        ({"ref": ONE, "url": f"{ORIGIN}/n/{ONE}"}, {"ref": TWO, "url": f"http://new.test/n/{TWO}"}, True),
        ({"a": ONE, "b": ONE}, {"a": TWO, "b": THREE}, False),
        ({"nonce": "f3Kq9ZtB71xW"}, {"nonce": "Lm20sVe8RcYd"}, False),
        ({"expires_at": 1772445600}, {"expires_at": 1772445601}, False),
        ({"sum": 0.1 + 0.2}, {"sum": 0.3}, True),
        ({"sum": 0.3001}, {"sum": 0.3}, False),
        ({"t": "2020-01-01T10:00:00Z"}, {"t": "2020-01-01T11:00:00Z"}, True),
        ({"t": "2026-03-02T10:00:01Z"}, {"t": "2026-03-02T08:00:02Z"}, False),
        ({"t": "2026-03-02T10:00:00Z"}, {"t": "now"}, False),
    ],
)
def test_only_uuids_near_clocks_and_float_noise_may_differ(live, env, agrees):
    assert (compare(live, env, facts={"origin": "http://new.test"}, exact=True) == []) is agrees


def test_the_widest_gap_is_reported_and_the_window_can_be_set():
    pair = Pair(
        "GET /a", ["2026-03-02T10:00:00.5Z", "2026-03-02T10:00:01Z"], ["2026-03-02T10:00:01Z", "2026-03-02T10:00:31Z"]
    )
    assert run(pair, exact=True)[0].clock_gap == 30
    assert found(run(pair, exact=True, clock_window=10)[0]) == ["value /1"]
    assert run(pair)[0].clock_gap is None


def test_a_differing_epoch_comes_with_the_path_that_would_ignore_it():
    (result,) = run(Pair("GET /a", {"expires_at": 1772445600}, {"expires_at": 1772445601}), exact=True)
    assert "$..expires_at" in result.differences[0].note


def test_a_later_request_still_reaches_the_same_entity():
    assert sent(Pair("POST /notes", {"id": 41}, {"id": 42}), Pair("GET /notes/41"), exact=True).path == "/notes/42"
