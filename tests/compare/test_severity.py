import pytest

from pytest_envfidelity.core.body import Body
from tests.compare.pairs import Pair, answer, run


def severities(live, env, status=200):
    return [each.severity for each in run(Pair("GET /a", live, env, status=status))[0].differences]


@pytest.mark.parametrize(
    ("live", "env", "expected"),
    [(200, 404, "critical"), (404, 500, "critical"), (200, 201, "major"), (404, 409, "major"), (500, 200, "minor")],
)
def test_a_status_is_ranked_by_the_class_that_it_enters_or_leaves(live, env, expected):
    assert severities({}, answer({}, env), live) == [expected]


@pytest.mark.parametrize(
    ("live", "env", "expected"),
    [
        ({"a": 1}, Body('{"a": ', "application/json"), "critical"),
        ({"a": 1}, Body("<p>", "text/html"), "major"),
        ({"a": 1}, {}, "major"),
        ({"a": 1}, {"a": "1"}, "major"),
        ([1, 2], [1], "major"),
        ({"a": "2026-03-02T10:00:00Z"}, {"a": "2026-03-02 10:00:00Z"}, "major"),
        ({}, {"a": 1}, "minor"),
        ({"a": 1}, {"a": 2}, "minor"),
        ([1], [1, 2], "minor"),
        ([1, 2], [2, 1], "minor"),
    ],
)
def test_a_loss_outranks_an_addition(live, env, expected):
    assert severities(live, env) == [expected]


def test_the_threshold_picks_what_fails_and_leaves_equal_alone():
    (result,) = run(Pair("GET /a", {"a": 1, "b": 1}, {"a": 2}))
    assert [len(result.failing(least)) for least in ("minor", "major", "critical")] == [2, 1, 0]
    assert not result.equal
