import pytest

from tests.compare.pairs import Pair, answer, found, run
from tests.support import ORIGIN


def step(live, env, *, headers=True, ids="named"):
    sides = answer({"id": 5}, 201, live), answer({"id": 1}, 201, env, origin="http://fake.test")
    return run(Pair("POST /notes", *sides), headers=headers, ids=ids)[0]


def test_headers_are_compared_only_on_request():
    assert step({"X-Total": "1"}, {"X-Total": "2"}, headers=False).equal


@pytest.mark.parametrize("ids", ["named", "inferred"])
@pytest.mark.parametrize(
    ("live", "env", "expected"),
    [
        ({"X-Total": "1"}, {"x-total": "1"}, []),
        ({"X-Total": "1"}, {"X-Total": "2"}, ["value x-total"]),
        ({"X-Old": "1"}, {"X-New": "1"}, ["missing-field x-old", "extra-field x-new"]),
        ({"Date": "a", "ETag": "a", "Set-Cookie": "a"}, {"Date": "b"}, []),
        ({"Vary": "Accept, Origin"}, {"Vary": "origin,accept"}, []),
        ({"X-Api-Key": "REDACTED"}, {"X-Api-Key": "k"}, []),
        ({"Location": f"{ORIGIN}/notes/5"}, {"Location": "http://fake.test/notes/1"}, []),
        ({"Location": f"{ORIGIN}/notes/5"}, {"Location": "https://fake.test/notes/1"}, ["value location"]),
        ({"Location": "/notes/5"}, {"Location": "/notes/2"}, ["value location"]),
        ({"Location": "/notes/5"}, {"Location": "/notes/5"}, ["value location"]),
        ({"Link": '</notes?after=5>; rel="next"'}, {"Link": '</notes?after=1>; rel="next"'}, []),
        ({"Link": '</notes?page=5>; rel="next"'}, {"Link": '</notes?page=1>; rel="next"'}, ["value link"]),
    ],
)
def test_headers(live, env, expected, ids):
    assert found(step(live, env, ids=ids)) == expected


def test_only_another_media_type_is_more_than_minor():
    live = {"Content-Type": "application/json"}
    others = ("application/json; charset=utf-8", "text/plain")
    assert [step(live, {"Content-Type": other}).differences[0].severity for other in others] == ["minor", "major"]
