"""Ids that the answers reveal, and the guards that keep faults from passing for ids."""

import base64
from functools import partial

import pytest

from tests.compare import pairs
from tests.compare.pairs import Pair, answer
from tests.support import ORIGIN

compare, run, verdicts = (partial(each, ids="inferred") for each in (pairs.compare, pairs.run, pairs.verdicts))
A, B, C, D = (
    "0b9c1f52-3b6e-4a08-9c41-5e2f8a6b0d13",
    "77e7c8f7-370e-437f-83fa-efa474a5a5a6",
    "f63cf447-6fe7-4ec0-9b15-948e2a02e41e",
    "2381ba57-7771-42bc-99ed-a97ab4848a7a",
)


def named(*ids, field="id"):
    return [{field: each, "name": name} for each, name in zip(ids, ("Ada", "Bo", "Cy", "Di", "Ed"), strict=False)]


def b64(text):
    return base64.b64encode(text.encode()).decode()


USERS = Pair("GET /users", named(5, 6), named(9, 10))
TOKEN = Pair("GET /files", {"id": A}, {"id": B})


@pytest.mark.parametrize("name", ["pk", "uid", "_id", "iid", "ownerid", "idBoard", "tag_pk"])
def test_other_names_for_an_id(name):
    assert compare({name: 5}, {name: 9}) == []


@pytest.mark.parametrize(
    ("live", "env"),
    [
        ({"author": 5}, {"author": 9}),
        ({"default_user": "5"}, {"default_user": "9"}),
        ({"watchers": [6, 5]}, {"watchers": [10, 9]}),
        ({"seen": {"5": True, "6": False}}, {"seen": {"9": True, "10": False}}),
        ({"url": f"{ORIGIN}/users/5?tab=1"}, {"url": f"{ORIGIN}/users/9?tab=1"}),
        ({"next": "/a?filter%5Busers%5D=5"}, {"next": "/a?filter%5Busers%5D=9"}),
        ({"error": "User 5 has 2 notes"}, {"error": "User 9 has 2 notes"}),
        ({"slug": "5-ada"}, {"slug": "9-ada"}),
        ({"cursor": b64('["users",5]')}, {"cursor": b64('["users",9]')}),
        ({"rows": [[5, "Ada", 9]]}, {"rows": [[9, "Ada", 9]]}),
    ],
)
def test_a_known_id_is_recognised_wherever_it_stands(live, env):
    assert compare(live, env, before=[USERS]) == []


@pytest.mark.parametrize(
    ("live", "env"),
    [
        ({"count": 5}, {"count": 9}),
        ({"total_pages": 5}, {"total_pages": 9}),
        ({"likes": 5}, {"likes": 9}),
        ({"on_hand": 5}, {"on_hand": 9}),
        ({"users": 5}, {"users": 9}),
        ({"text": "Found 5 items"}, {"text": "Found 9 items"}),
        ({"next": "/users?page=5"}, {"next": "/users?page=9"}),
        ({"author": 5}, {"author": "9"}),
        ({"author": 5}, {"author": None}),
        ({"author": 5}, {"author": 10}),
        ({"author_id": 5}, {"author_id": 11}),
        ({"user_id": 5}, {"user_id": 10}),
        ({"user_id": 7}, {"user_id": 9}),
        ({"user_id": 5}, {"user_id": 5}),
        ({"user": 5}, {"user": 5}),
        ({"url": "/users/5"}, {"url": "/users/10"}),
        ({"url": "/users/5"}, {"url": "/users/5"}),
        ({"url": "/users/5/posts"}, {"url": "/users/9/notes"}),
        ({"text": "Room 7"}, {"text": "Room 11"}),
        ({"floor_plan": 7}, {"floor_plan": 8}),
    ],
)
def test_a_count_a_wrong_id_and_an_untranslated_id_differ(live, env):
    assert compare(live, env, before=[USERS]) == [f"value /{next(iter(live))}"]


def test_a_wrong_id_names_the_step_that_taught_the_pair():
    _, result = run(USERS, Pair("GET /notes", {"user_id": 5}, {"user_id": 10}))
    assert result.differences[0].note == "step 0 paired the application's 5 with the environment's 9"
    assert (result.ids_mapped, result.id_conflicts) == (2, 1)


def test_each_kind_has_its_own_pairs():
    assert (
        verdicts(USERS, Pair("GET /tags", [{"id": 5}], [{"id": 13}]), Pair("GET /roles", [{"id": 5}], [{"id": 5}]))
        == [[]] * 3
    )


def test_an_object_may_state_its_kind():
    live, env = ([{"type": "books", "id": "5"}, {"type": "users", "id": "5"}] for _ in range(2))
    env[0]["id"], env[1]["id"] = "9", "13"
    assert compare({"included": live}, {"included": env}) == []


def test_the_same_entity_keeps_its_partner_under_any_key():
    assert compare({"pilot": named(5)[0]}, {"pilot": named(12)[0]}, before=[USERS]) == ["value /pilot/id"]


def test_ids_may_start_again_under_each_parent():
    lists = (Pair(f"GET /orders/{order}/lines", [{"id": 1}], [{"id": env}]) for order, env in ((7, 1), (8, 4)))
    assert verdicts(*lists) == [[], []]


def test_an_id_may_be_given_out_again_only_after_a_delete():
    first, again = (Pair("POST /notes", {"id": 5}, {"id": env}, status=201) for env in (9, 10))
    assert verdicts(first, again)[-1] == ["value /id"]
    assert verdicts(first, Pair("DELETE /notes/5"), again)[-1] == []


def test_a_wrong_id_at_first_sight_shows_if_it_breaks_the_sequence():
    assert compare(named(5, 6, 7, 8), named(9, 10, 40, 12)) == ["value /2/id"]
    assert compare(named(5, 6, 7, 8), named(9, 10, 11, 40)) == []


def test_a_later_request_is_the_witness_for_a_number_of_any_name():
    create = Pair("POST /tickets", {"zork": 5, "title": "a"}, {"zork": 9, "title": "a"})
    assert verdicts(create) == [["value /zork"]]
    first, second = run(create, Pair("GET /tickets/5"))
    assert (first.equal, second.call.path) == (True, "/tickets/9")


def test_a_create_may_answer_with_only_the_new_id_but_what_was_sent_is_none():
    assert verdicts(Pair("POST /notes", {"result": 5}, {"result": 6}, status=201)) == [[]]
    for field, live, env in (("data", 5, 6), ("reference", "L-120", "L-220")):
        create = Pair("POST /notes", {field: live}, {field: env}, sent={field: live}, status=201)
        assert verdicts(create) == [[f"value /{field}"]]


def test_a_new_entitys_id_must_agree_with_its_link():
    user = Pair("GET /users/me", {"id": 5, "url": "/users/5"}, {"id": 9, "url": "/users/9"})
    tag = Pair("POST /tags", {"id": 5, "url": "/tags/5"}, {"id": 10, "url": "/tags/9"}, status=201)
    assert verdicts(user, tag) == [[], ["value /url"]]


def test_a_later_answer_is_a_witness_too():
    assert verdicts(Pair("GET /notes", {"user": 5}, {"user": 9}), USERS) == [[], []]


def test_a_field_that_also_holds_equal_plain_numbers_stays_literal():
    live, env = (
        [{"name": name, "grade": n} for name, n in zip("abc", side, strict=True)] for side in ((2, 3, 5), (2, 3, 9))
    )
    assert compare(live, env, before=[USERS]) == ["value /2/grade"]


def test_ids_one_apart_do_not_excuse_a_number_that_is_off_by_one():
    users = Pair("GET /users", named(5, 6), named(6, 7))
    assert compare({"grade": 5, "till": "Till 5"}, {"grade": 6, "till": "Till 6"}, before=[users]) == [
        "value /grade",
        "value /till",
    ]
    assert compare({"owner": 5, "text": "See #5"}, {"owner": 6, "text": "See #6"}, before=[users]) == []


def test_a_counter_that_runs_ahead_throughout_is_an_id_but_a_single_slip_is_not():
    assert compare(named(20, 23, field="revision"), named(44, 47, field="revision")) == []
    assert compare(named(20, 23, field="revision"), named(20, 47, field="revision")) == ["value /1/revision"]


def test_a_number_that_a_later_path_holds_by_chance_is_no_id():
    jobs = (Pair(f"GET /jobs/{job}", {"v": live}, {"v": env}) for job, live, env in ((1, 3, 4), (3, 5, 5)))
    first, second = run(*jobs)
    assert (pairs.found(first), second.call.path) == (["value /v"], "/jobs/3")


def test_the_number_of_a_json_rpc_call_is_no_id():
    live, env = {"id": 5, "result": {}}, {"id": 9, "result": {}}
    assert verdicts(Pair("POST /rpc", live, env, sent={"id": 5, "method": "ping", "params": []})) == [["value /id"]]
    assert verdicts(Pair("POST /notes", live, env, sent={"title": "a"})) == [[]]


@pytest.mark.parametrize(
    ("live", "env"),
    [
        (C, D),
        ("o0ivQNLxyJ", "Rs7LWFjj1S"),
        ("cus_Bg4i2HLpHGD7o6", "cus_uyp0CEc65H5WFM"),
        ("V1StGXR8_Z5jdHi6B-myT", "4f-90d13a42XkQ_pLw7Zr"),
        ('W/"165-2fJe6C0AobMlvWVkw76hpGyDbl4"', 'W/"165-ovFjO1v2R2i/7I+p7ZVvOGm5CIU"'),
        ("1-d23b8678c35cafefbf36da1e15d85bee", "1-c83ab90940187cdeb71be932136ca831"),
        ("02:42:ac:11:9f:03", "5e:07:b1:c8:20:7d"),
        ("01JNB2Z8Q4T7XKD3M9WPRV6HFA", "01JNB30A1CY5E8NG2SQZJ4TK7B"),
        ("1345678901234567891", "1345678955987123402"),
        (f"Cannot delete {A}: in use", f"Cannot delete {B}: in use"),
        (f"southland_{A[:4]}", f"southland_{B[:4]}"),
    ],
)
def test_random_tokens_pair_under_any_name(live, env):
    assert compare({"thing": live}, {"thing": env}, before=[TOKEN]) == []


@pytest.mark.parametrize(
    ("live", "env"),
    [
        (A, C),
        (C, B),
        (A, A),
        (f"see {A}", f"see {A}"),
        (f"/files/{A}", f"/files/{B}/x"),
        (C, C[:-1] + "0"),
        ("approved", "rejected"),
        ("ff0000", "00aabb"),
        ("a" * 40, "b" * 40),
        ("Widget12", "Gadget34"),
        ("719990b752995460fdbea84497d49812", "719990b752995460fdbea84497d49813"),
        ("1-d23b8678c35cafefbf36da1e15d85bee", "2-c83ab90940187cdeb71be932136ca831"),
        (f"southland_{A[:4]}", f"southland_{C[:4]}"),
        (b64("The first draft."), b64("Other words here")),
        ("a%20b", "a b"),
    ],
)
def test_words_slips_and_wrong_tokens_differ(live, env):
    assert compare({"thing": live}, {"thing": env}, before=[TOKEN]) == ["value /thing"]


def test_a_token_that_both_sides_gave_stays_equal():
    assert compare({"sha": C}, {"sha": D}, before=[Pair("GET /a", {"thing": C}, {"thing": C})]) == ["value /sha"]


@pytest.mark.parametrize(
    ("live", "env", "agrees"),
    [
        (("PROJ-5", "PROJ-6"), ("PROJ-9", "PROJ-10"), True),
        ((b64("User:5"), b64("User:6")), (b64("User:9"), b64("User:10")), True),
        (("aB3dE", "x9QpL"), ("Zk81m", "7wTrc"), True),
        (("U_kgDOAbc1Qw", "U_kgDOAbc1Rg"), ("U_kgDOAbc2Tw", "U_kgDOAbc2UA"), True),
        (("sku-1", "sku-2"), ("sku-1", "sku-7"), False),
        (("books", "loans"), ("books", "fines"), False),
    ],
)
def test_ids_that_are_neither_numbers_nor_long(live, env, agrees):
    assert (compare(named(*live), named(*env)) == []) is agrees


def test_an_error_about_a_translated_id_must_name_the_translation():
    stale = {"error": "No user with id 5"}
    assert verdicts(USERS, Pair("GET /users/5", stale, stale, status=404))[1] == ["value /error"]


def test_text_that_the_client_sent_may_come_back_as_it_was():
    note = {"text": "see /users/5 for more"}
    assert verdicts(USERS, Pair("POST /notes", note, note, sent=note))[1] == []


@pytest.mark.parametrize(
    ("env", "agrees"),
    [
        ("http://fake.test:81", True),
        (ORIGIN, True),
        ("https://fake.test:81", False),
        ("http://fake.test:82", False),
        ("http://x.test", False),
    ],
)
def test_each_sides_own_origin_is_the_same(env, agrees):
    found = compare({"u": f"Go to {ORIGIN}/a"}, {"u": f"Go to {env}/a"}, facts={"origin": "http://fake.test:81"})
    assert (found == []) is agrees


def test_the_recording_of_another_call_teaches_nothing():
    first, second = run(Pair("GET /users", named(5), answer(named(9), this_call=False)), Pair("GET /users/5"))
    assert (pairs.found(first), second.call.path) == (["value /0/id"], "/users/5")


@pytest.mark.parametrize("name", ["issue", "issue_number"])
def test_an_untranslated_reference_to_a_numbered_entity_is_reported(name):
    def last(reference):
        created = Pair("POST /issues", {"number": 5}, {"number": 8}, status=201)
        return verdicts(
            created, Pair("GET /pin", {name: 5, "stars": 5}, {name: reference, "stars": 5}), ids="inferred"
        )[1]

    assert last(8) == []
    assert last(5) == [f"value /{name}"]


@pytest.mark.parametrize("name", ["number", "uid"])
@pytest.mark.parametrize("own", [6, 8])
def test_references_and_links_follow_an_entity_that_has_no_id(name, own):
    def last(reference, link):
        def shelf(book, linked):
            return {"book": book, "books": [book], "url": f"/books/{linked}", "count": 5}

        created = Pair("POST /books", {name: 5}, {name: own}, status=201)
        return verdicts(created, Pair("GET /shelf", shelf(5, 5), shelf(reference, link)), ids="inferred")[1]

    assert last(own, own) == []
    for wrong in (5, 20):
        assert last(wrong, own) == ["value /book", "value /books/0"]
        assert last(own, wrong) == ["value /url"]


@pytest.mark.parametrize(
    ("keyed", "expected"),
    [
        ({"users": {"5": True, "6": False}}, ["value /users/5", "value /users/6"]),
        ({"users": {"5": 10, "6": 12, "7": 9}}, []),
        ({"stars": {"5": 10, "6": 12}}, []),
    ],
)
def test_untranslated_keys_differ_where_all_are_ids_of_the_kind_that_the_object_names(keyed, expected):
    assert compare(keyed, keyed, before=[USERS]) == expected
