"""Pairing items and keys, where the environment's lists may be wrong or in another order."""

from functools import partial

import pytest

from tests.compare import pairs
from tests.compare.inferred.test_ids import USERS, A, B, C, D, named
from tests.compare.pairs import Pair

compare, sent, verdicts = (partial(each, ids="inferred") for each in (pairs.compare, pairs.sent, pairs.verdicts))


def partner(live, env, of):
    return sent(Pair("GET /notes", live, env), Pair(f"GET /notes/{of}")).path.removeprefix("/notes/")


@pytest.mark.parametrize(
    "item",
    [
        lambda id, n: {"id": id, "name": f"note {'abc'[n]}"},
        lambda id, n: {"id": id, "x": n % 2, "y": n // 2},
        lambda id, n: {"cursor": f"c{id}", "node": {"id": id, "title": "abc"[n]}},
        lambda id, n: {"id": id, "url": f"/notes/{id}"},
    ],
    ids=["a name", "no key", "a name one level down", "nothing but ids"],
)
def test_items_pair_in_any_order_although_their_ids_overlap(item):
    live, env = [item(5 + n, n) for n in range(3)], [item(7 + n, n) for n in (2, 0, 1)]
    assert compare(live, env) == ["order"]
    assert partner(live, env, of=7) == "9"


def test_a_changed_key_is_reported_at_its_pointer():
    assert compare(named(5, 6), [named(9)[0], {"id": 10, "name": "Zed"}]) == ["value /1/name"]


def test_one_changed_scalar_among_duplicates_is_reported_at_its_pointer():
    assert compare(["a", "a", "b"], ["x", "a", "b"]) == ["value /0"]


@pytest.mark.parametrize(
    ("live", "env"),
    [
        ([{"id": 5, "name": "Ada"}], [{"id": 1, "name": "Zed"}]),
        ({"id": 5, "name": "Ada"}, {"id": 1, "name": "Zed"}),
        ([{"id": 5}, {"id": 6}], [{"id": 1}]),
        (
            [{"id": 5, "text": "red one"}, {"id": 6, "text": "blue one"}],
            [{"id": 1, "text": "big"}, {"id": 2, "text": "small"}],
        ),
    ],
)
def test_a_wrong_answer_teaches_no_pair(live, env):
    assert partner(live, env, of=5) == "5"


def test_a_created_entity_is_paired_even_if_its_name_is_wrong():
    create = Pair("POST /notes", {"id": 5, "name": "New"}, {"id": 1, "name": "Stale"}, status=201)
    assert sent(create, Pair("GET /notes/5")).path == "/notes/1"


def test_requests_use_an_entitys_own_id_rather_than_an_earlier_wrong_reference():
    stale = Pair("GET /notes", {"owner_id": A}, {"owner_id": C})
    users = Pair("GET /users", named(A), named(B))
    assert sent(stale, users, Pair(f"GET /users/{A}")).path == f"/users/{B}"


def test_a_guess_among_alike_items_gives_way_to_evidence():
    bare = Pair("GET /notes", {"tags": [A, C]}, {"tags": [D, B]})
    assert verdicts(bare, Pair("GET /tags", named(A, C), named(B, D))) == [["order /tags"], []]


def test_a_list_of_known_ids_pairs_by_them():
    assert compare({"members": [5, 6]}, {"members": [10, 9]}, before=[USERS]) == ["order /members"]
    assert compare({"members": [5, 6]}, {"members": [10]}, before=[USERS]) == ["length /members"]


def test_keys_that_are_ids_pair_by_their_values():
    live, env = {"5": {"name": "a"}, "6": {"name": "b"}}, {"7": {"name": "a"}, "8": {"name": "c"}}
    assert compare(live, {"7": live["5"], "8": live["6"]}) == []
    assert compare({A: 1, C: 2, "total": 3}, {D: 2, B: 1, "total": 3}) == []
    assert compare(live, env, before=[Pair("GET /things", named(5, 6), named(7, 8))]) == ["value /6/name"]


@pytest.mark.parametrize(("live", "env"), [("line1", "line2"), ("2024", "2025"), ("street", "road")])
def test_a_renamed_member_is_no_id(live, env):
    assert compare({live: "x", "n": 1}, {env: "x", "n": 1}) == [f"missing-field /{live}", f"extra-field /{env}"]
