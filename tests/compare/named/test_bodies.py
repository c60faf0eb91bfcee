"""Kinds of bodies, structure, and how a difference is shown."""

import pytest

from pytest_envfidelity.compare.answers import LARGE_BODY_BYTES
from pytest_envfidelity.core.body import Body
from tests.compare.pairs import Pair, answer, compare, found, run, verdicts

SMALL = Pair("GET /other", {}, {})


def shown(live, env):
    (result,) = run(Pair("GET /things", live, env))
    return [(each.category, each.pointer, each.live, each.env) for each in result.differences]


@pytest.mark.parametrize("ids", ["named", "inferred"])
@pytest.mark.parametrize(
    ("live", "env", "expected"),
    [
        (Body(""), Body("null"), []),
        (Body(""), Body('""'), ["value"]),
        (Body('{"a": 1, "b": 2}'), Body('{"b":2,"a":1}', "text/plain"), []),
        (Body("plain"), Body("plain"), []),
        (Body("plain"), Body("plain "), ["value"]),
        (Body("plain"), Body('"plain"'), ["value"]),
        (Body(b"\xff\x00"), Body(b"\xff\x00"), []),
        (Body(b"\xff\x00"), Body(b"\xff\x01"), ["value"]),
        (Body(b"\xff\x00"), Body("/wA="), ["value"]),
        ({"n": 1}, {"n": 1.0}, []),
        ({"n": 1}, {"n": True}, ["value /n"]),
        ({"n": [0]}, {"n": [False]}, ["value /n/0"]),
        ({"n": [1, True]}, {"n": [True, 1]}, ["order /n"]),
        ({"n": 1}, {"n": "1"}, ["value /n"]),
        ({"n": 2**64}, {"n": 2**64 + 1}, ["value /n"]),
        ({"n": float("nan")}, {"n": float("nan")}, []),
        ({"n": float("nan")}, {"n": None}, ["value /n"]),
        ({"n": None}, {}, ["missing-field /n"]),
        ({}, {"n": None}, ["extra-field /n"]),
        ({"n": {}}, {"n": []}, ["value /n"]),
        ({"a/b": {"~": 1, "__type": 1}}, {"a/b": {"~": 2, "__type": 2}}, ["value /a~1b/~0", "value /a~1b/__type"]),
    ],
)
def test_bodies(live, env, expected, ids):
    assert compare(live, env, ids=ids) == expected


def test_the_status_comes_first_and_the_bodies_are_still_compared():
    (result,) = run(Pair("GET /things", {"a": 1}, answer({"a": 2}, 409)))
    assert [(each.category, each.live, each.env) for each in result.differences] == [
        ("status", "200", "409"),
        ("value", "1", "2"),
    ]


@pytest.mark.parametrize(
    "large", [Body("x" * (LARGE_BODY_BYTES + 1)), Body(b"\xff" * (LARGE_BODY_BYTES + 1)), Body("[" * 500 + "]" * 500)]
)
def test_a_large_or_deep_body_of_the_application_compares_by_status_only(large):
    ours, theirs = run(Pair("GET /a", large, {}), Pair("GET /b", {}, large))
    assert (ours.equal, ours.normalised) == (True, {"large_bodies": 1})
    assert found(theirs) == ["value"]


def test_a_body_at_the_limit_is_compared_and_inferred_has_no_limit():
    assert compare(Body("x" * LARGE_BODY_BYTES), Body("y")) == ["value"]
    assert compare(Body("x" * (LARGE_BODY_BYTES + 1)), Body("y"), ids="inferred") == ["value"]


def test_a_body_that_was_not_recorded_compares_by_status_only():
    _, same, other = run(
        SMALL, Pair("GET /a", Body.unknown(), {"a": 1}), Pair("GET /a", Body.unknown(), answer({}, 500))
    )
    assert (same.equal, same.normalised, found(other)) == (True, {"unobserved_bodies": 1}, ["status"])


@pytest.mark.parametrize(("line", "status"), [("GET /a", 204), ("GET /a", 205), ("GET /a", 304), ("HEAD /a", 200)])
def test_some_answers_have_no_body_by_definition(line, status):
    pairs = (Pair(line, Body.unknown(), env, status=status) for env in (None, {"a": 1}))
    assert verdicts(SMALL, *pairs)[1:] == [[], ["value"]]


def test_members_come_in_javascripts_order_and_then_the_extra_ones():
    live, env = {"b": 1, "10": 1, "a": 1, "2": 1, "02": 1}, {"z": 1, "1": 1, "a": 2}
    assert compare(live, env) == [
        "missing-field /2",
        "missing-field /10",
        "missing-field /b",
        "value /a",
        "missing-field /02",
        "extra-field /1",
        "extra-field /z",
    ]


def test_short_values_are_compact_json():
    assert shown({"a": {"x": 1.0, "3": "é"}}, {"b": [None]}) == [
        ("missing-field", "/a", '{"3":"é","x":1}', None),
        ("extra-field", "/b", None, "[null]"),
    ]


def test_a_long_value_is_cut_to_120_units_without_splitting_a_character():
    ((_, _, live, env),) = shown({"a": "x" * 200}, {"a": "y" * 118 + "😀"})
    assert (live, env) == ('"' + "x" * 119 + "…", '"' + "y" * 118 + "…")


def test_bodies_of_two_kinds_show_their_kinds():
    assert shown(Body("hi"), None) == [("value", "", '{"kind":"text","text":"hi"}', '{"kind":"none"}')]
    assert shown([1], Body(b"\xff")) == [
        ("value", "", '{"kind":"json","value":[1]}', '{"kind":"base64","encoded":"/w==","whole":true}')
    ]


def test_every_difference_is_kept_for_the_report_to_cap():
    assert len(compare({f"f{n}": 0 for n in range(30)}, {})) == 30


A, B, C = ({"name": name, "n": n} for n, name in enumerate("abc"))


@pytest.mark.parametrize(
    ("live", "env", "expected"),
    [
        ([1, 2, 2], [2, 1, 2], ["order"]),
        ([1, 1, 2], [1, 2, 2], ["value /1"]),
        ([1, 2], [2, 1, 3], ["length", "value /0", "value /1"]),
        ([A, B], [B, A], ["order"]),
        ([A, B], [{**B, "n": 9}, A], ["order", "value /1/n"]),
        ([A, B, C], [C, A], ["length", "order"]),
        ([A, B], [A, C], ["length"]),
        ([A], [B], ["value /0/name", "value /0/n"]),
        ([{"n": 1}, {"n": 2}], [{"n": 2}, {"n": 1}], ["value /0/n", "value /1/n"]),
        ([{"k": "a"}, {"k": ""}], [{"k": ""}, {"k": "a"}], ["value /0/k", "value /1/k"]),
        ([{"k": "a"}, {"k": "REDACTED"}], [{"k": "REDACTED"}, {"k": "a"}], ["value /0/k", "value /1/k"]),
        ([{"k": "a"}, {"k": "a"}, {"k": "b"}], [{"k": "b"}, {"k": "a"}, {"k": "a"}], ["value /0/k", "value /2/k"]),
        ([A, 1], [1, A], ["value /0", "value /1"]),
    ],
    ids=[
        "the same scalars in another order",
        "duplicates count",
        "other scalars pair by position",
        "a natural key pairs objects",
        "order is apart from a change, at the application's index",
        "unpaired items give no more",
        "equally long, but not all paired",
        "a key that pairs nothing",
        "numbers are no key",
        "nor is a field with an empty text",
        "nor a redacted one",
        "nor a repeated one",
        "not all are objects",
    ],
)
def test_arrays(live, env, expected):
    assert compare(live, env) == expected


def test_length_says_how_many_paired():
    assert shown([A, B, C], [A, {"name": "z"}]) == [("length", "", "3 items", "2 items (1 paired)")]


def test_ids_are_never_a_key():
    live = [{"id": "x", "n": 1}, {"id": "y", "n": 2}]
    assert "order" not in compare(live, live[::-1])


def test_the_key_that_pairs_the_most_wins_and_then_the_first_name():
    live = [{"b": "1", "a": "x"}, {"b": "2", "a": "y"}]
    assert compare(live, [{"b": "2", "a": "x"}, {"b": "1", "a": "z"}]) == ["order", "value /0/a", "value /1/a"]
    assert compare(live, [{"b": "2", "a": "x"}, {"b": "1", "a": "y"}]) == ["value /0/b", "value /1/b"]


def test_only_order_leaves_a_step_equal_ignoring_order():
    reordered, changed = run(Pair("GET /a", [1, 2], [2, 1]), Pair("GET /a", [A, B], [B, {**A, "n": 5}]))
    assert (reordered.equal, reordered.equal_ignoring_order, changed.equal_ignoring_order) == (False, True, False)
    assert changed.differences[1].env_pointer == "/1/n"


def test_a_list_without_a_key_gets_a_hint_at_the_nearest_item():
    (result,) = run(Pair("GET /a", [{"x": 1, "y": 1}, {"x": 2, "y": 2}], [{"x": 2, "y": 2}, {"x": 1, "y": 7}]))
    assert "item 0 is nearest to the environment's item 1" in result.differences[0].note


@pytest.mark.parametrize("spoiler", [{"n": 9}, {"name": "a", "n": 9}], ids=["absent from one item", "repeated"])
def test_a_natural_key_holds_for_every_item_of_both_sides(spoiler):
    assert "order" not in compare([A, B, spoiler], [B, A, C])
    assert "order" not in compare([B, A, C], [A, spoiler, B])


def test_statuses_of_one_class_still_differ():
    assert compare({}, answer({}, 201)) == ["status"]
