"""An accepted change covers the change that was meant, and no other fault at its place."""

import json

import pytest

from pytest_envfidelity import InputError, check
from tests.support import har_entry, write_har


def passes(folder, entry, answer, status=200):
    accepted = folder / "accepted.json"
    accepted.write_text(json.dumps({"accepted": [entry | {"approver": "us", "reason": "meant"}]}), encoding="utf-8")
    probe = write_har(folder / "a.har", [har_entry("GET /order", {"state": "open"})])
    other = write_har(folder / "b.har", [har_entry("GET /order", answer, status)])
    return check(probe, recording=other, accepted=accepted).passed


@pytest.mark.parametrize(
    ("members", "covered"),
    [
        ({}, [True, True, True, True]),
        ({"to": "new"}, [True, False, False, False]),
        ({"to": None}, [False, False, True, False]),
        ({"from": "closed"}, [False, False, False, False]),
        ({"from": "open", "type": "string"}, [True, True, False, False]),
        ({"type": ["string", "null"]}, [True, True, True, False]),
    ],
)
def test_an_entry_may_say_what_the_value_becomes(tmp_path, members, covered):
    answers = [{"state": "new"}, {"state": "lost"}, {"state": None}, {}]
    assert [passes(tmp_path, {"path": "body.state", **members}, answer) for answer in answers] == covered


@pytest.mark.parametrize("path", ["status", "$"])
def test_a_crash_is_accepted_only_by_name(tmp_path, path):
    same = {"state": "open"}
    assert passes(tmp_path, {"path": path}, same, 201)
    assert not passes(tmp_path, {"path": path}, same, 500)
    assert passes(tmp_path, {"path": path, "to": 503}, same, 503)


def test_an_unknown_type_is_refused(tmp_path):
    with pytest.raises(InputError, match="Did you mean 'string'"):
        passes(tmp_path, {"path": "body", "type": "strin"}, {})
