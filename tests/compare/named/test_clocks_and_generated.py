import pytest

from pytest_envfidelity.core.messages import Generated
from tests.compare.pairs import Pair, compare, run

TIME = "2026-03-02T10:00:00"
UUIDS = [f"{digit * 8}-aaaa-4bbb-8ccc-{digit * 12}" for digit in "1234"]


@pytest.mark.parametrize(
    ("live", "env", "expected"),
    [
        (TIME + "Z", "1999-01-01T00:00:00Z", None),
        (TIME + ".123+01:00", "0000-02-29T00:00:00.000-0500", None),
        (TIME + "Z", TIME + "+00:00", "clock-format"),
        (TIME + "Z", TIME, "clock-format"),
        (TIME + ".12", TIME + ".123", "clock-format"),
        (TIME, TIME.replace("T", " "), "clock-format"),
        ("2026-03-02", "2026-03-03", "value"),
        ("2026-03-02T10:00", "2026-03-02T10:01", "value"),
        (TIME, "2026-02-30T10:00:00", "value"),
        (TIME, "2026-03-02T24:00:00", "value"),
        (TIME + "+01:00", TIME + "+24:00", "value"),
        (TIME + "+01:00", TIME + "+01:60", "value"),
        (TIME + ".1234567890", TIME + ".1234567891", "value"),
        (TIME, "soon", "value"),
    ],
)
def test_iso_strings_compare_by_format_under_any_name(live, env, expected):
    assert compare({"x": live}, {"x": env}) == ([f"{expected} /x"] if expected else [])


@pytest.mark.parametrize("name", ["at", "TIME", "created_at", "start-date", "lastModified", "createdAt", "x_Timestamp"])
def test_epochs_are_clocks_under_time_named_fields(name):
    (result,) = run(Pair("GET /a", {name: [[1_700_000_000]]}, {name: [[1_800_000_000]]}))
    assert (result.equal, result.normalised) == (True, {"clocks": 1})


@pytest.mark.parametrize(
    ("live", "env", "expected"),
    [
        ({"format": 1_700_000_000}, {"format": 1_800_000_000}, "value /format"),
        ({"at": {"size": 1_700_000_000}}, {"at": {"size": 1_800_000_000}}, "value /at/size"),
        ([1_700_000_000], [1_800_000_000], "value /0"),
        ({"at": 999_999_999}, {"at": 1_800_000_000}, "value /at"),
        ({"at": 10**10}, {"at": 10**10 + 1}, "value /at"),
        ({"at": 1_700_000_000.5}, {"at": 1_800_000_000.5}, "value /at"),
        ({"at": 1_700_000_000}, {"at": 1_700_000_000_000}, "clock-format /at"),
        ({"at": 1_700_000_000}, {"at": TIME}, "clock-format /at"),
    ],
)
def test_other_numbers_are_no_clocks(live, env, expected):
    assert compare(live, env) == [expected]


def generated(kind, *pointers, parts=()):
    return {"generated": tuple(Generated(pointer, kind, parts) for pointer in pointers)}


def test_a_look_alone_is_no_evidence_of_generation():
    assert compare({"token": UUIDS[0]}, {"token": UUIDS[1]}) == ["value /token"]
    assert compare({"a": {"t": UUIDS[0]}}, {"a": {"t": UUIDS[1]}}, facts=generated("uuid", "/t")) == ["value /a/t"]


@pytest.mark.parametrize(
    ("kind", "live", "env", "agrees"),
    [
        ("uuid", UUIDS[0], UUIDS[1], True),
        ("uuid", UUIDS[0], "not-a-uuid", False),
        ("token", "abcd1234", "9zyxwvut", True),
        ("token", "abc1234", "9zyxwvu", False),
        ("token", "abcd1234", "9zyxwvutt", False),
        ("token", "abcd1234", "9ZYXWVUT", False),
        ("token", "abcdefgh", "zyxwvuts", False),
        ("integer", 1234567890, 9876543210, True),
        ("integer", 1234567890, "9876543210", False),
        ("integer", 123456789, 987654321, False),
    ],
)
def test_generated_values_must_share_their_format(kind, live, env, agrees):
    (result,) = run(Pair("POST /a", {"xs": [{"t": live}]}, {"xs": [{"t": env}]}, facts=generated(kind, "/xs/*/t")))
    assert (result.equal, result.normalised) == (agrees, {"generated": 1} if agrees else {})


@pytest.mark.parametrize(
    ("live", "env", "expected"),
    [
        ((0, 0), (1, 1), []),
        ((0, 0), (1, 2), ["value /b"]),
        ((0, 1), (2, 2), ["value /b"]),
        ((0, 1), (0, 0), ["value /b"]),
    ],
)
def test_generated_values_keep_their_aliases_and_distinctions(live, env, expected):
    sides = ({"a": UUIDS[a], "b": UUIDS[b]} for a, b in (live, env))
    assert compare(*sides, facts=generated("uuid", "/a", "/b")) == expected


@pytest.mark.parametrize(("live", "env"), [(0, 2), (2, 1)], ids=["the application's", "the environment's"])
def test_a_value_that_takes_part_in_a_mapping_is_not_generated(live, env):
    known = Pair("GET /a", {"id": UUIDS[0]}, {"id": UUIDS[1]})
    assert compare({"t": UUIDS[live]}, {"t": UUIDS[env]}, before=[known], facts=generated("uuid", "/t")) == ["value /t"]


def test_a_clock_that_is_known_to_drop_zeros_may_have_other_fraction_digits():
    facts = generated("trimmed-clock", "/t")
    assert compare({"t": TIME + ".12Z"}, {"t": TIME + ".345Z"}, facts=facts) == []
    assert compare({"t": TIME + ".12Z"}, {"t": TIME + ".345"}, facts=facts) == ["clock-format /t"]


@pytest.mark.parametrize(
    ("live_url", "env_url", "expected"),
    [("/n/5", "/n/1", []), ("/n/5", "/n/2", ["value /url"]), ("/n/5", "/n/5", ["value /url"])],
    ids=["coherent", "incoherent", "the same stale text"],
)
def test_a_composed_value_must_be_spelled_from_its_own_fields(live_url, env_url, expected):
    facts = generated("composed", "/url", parts=("/n/", "/id"))
    assert compare({"id": 5, "url": live_url}, {"id": 1, "url": env_url}, facts=facts) == expected
