"""Learning ids, comparing by them, and translating requests."""

import pytest

from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.forms import form_body, form_fields
from tests.compare.pairs import Pair, answer, compare, found, manifest_of, run, sent, verdicts

ROUTES = manifest_of(
    *(f"GET /{name}{item}" for name in ("notes", "tags") for item in ("", "/{any}")),
    "GET /folders/{any}/notes",
    "GET /folders/{any}/notes/{any}",
    "GET /v/101/notes/{any}",
    "POST /tags",
)
NOTE = Pair("GET /notes", {"id": 101}, {"id": 1})
UNLEARNED = {"this_call": False}


def path(*pairs):
    return sent(*pairs, manifest=ROUTES).path


@pytest.mark.parametrize("name", ["id", "uuid", "guid", "user_id", "userId", "userID", "run_uuid", "runUuid"])
def test_identifier_fields_map(name):
    (result,) = run(Pair("GET /notes", {"a": {name: 101}}, {"a": {name: 1}}))
    assert (result.equal, result.ids_mapped, result.normalised) == (True, 1, {"ids": 1})


@pytest.mark.parametrize("name", ["uid", "valid", "user_ID_", "pk", "count"])
def test_other_fields_stay_literal_even_for_a_mapped_value(name):
    assert compare({name: 101}, {name: 1}, before=[NOTE]) == [f"value /{name}"]


@pytest.mark.parametrize("value", [None, True, "", "REDACTED", [1]])
def test_only_strings_and_numbers_are_ids(value):
    assert compare({"id": "x"}, {"id": value}) == ["value /id"]


def test_ids_compare_as_text():
    assert compare({"note_id": "101"}, {"note_id": 1}, before=[NOTE]) == []


def test_entities_pair_by_their_natural_key():
    live, env = [{"id": 5, "name": "a"}, {"id": 6, "name": "b"}], [{"id": 2, "name": "b"}, {"id": 1, "name": "a"}]
    assert path(Pair("GET /notes", live, env), Pair("GET /notes/5")) == "/notes/1"


@pytest.mark.parametrize(
    ("live", "env", "expected"),
    [
        ([{"id": 5}, {"id": 6}], [{"id": 1}, {"id": 2}], "/notes/1"),
        ([{"id": 5}, {"id": 6}], [{"id": 1}], "/notes/5"),
        ([{"id": 5, "name": "a"}], [{"id": 1, "name": "b"}], "/notes/5"),
    ],
    ids=["equally long", "of two lengths", "a shared key that pairs nothing"],
)
def test_arrays_paired_by_position_teach_only_if_nothing_speaks_against_it(live, env, expected):
    assert path(Pair("GET /notes", live, env), Pair("GET /notes/5")) == expected


def test_ids_are_learned_whatever_the_statuses():
    assert path(Pair("GET /notes", {"id": 5}, answer({"id": 1}, 500)), Pair("GET /notes/5")) == "/notes/1"


def test_the_recording_of_another_call_teaches_nothing():
    first, second = run(Pair("GET /notes", {"id": 5}, {"id": 1}, facts=UNLEARNED), Pair("GET /notes/5"))
    assert (found(first), second.call.path) == (["value /id"], "/notes/5")


def test_a_create_may_answer_with_only_the_new_id():
    create = Pair("POST /tags", {"result": 5}, {"result": 1}, facts={"identity_at": "/result"})
    assert verdicts(create, Pair("POST /tags", 6, 2, facts={"identity_at": ""}), Pair("POST /tags", 7, 3)) == [
        [],
        [],
        ["value"],
    ]
    assert path(create, Pair("GET /tags/5")) == "/tags/1"


@pytest.mark.parametrize("second", [(101, 2), (102, 1)], ids=["the live id", "the environment's id"])
def test_the_first_pair_wins(second):
    _, result = run(NOTE, Pair("GET /other", {"note_id": second[0]}, {"note_id": second[1]}))
    assert (found(result), result.id_conflicts, result.ids_mapped) == (["value /note_id"], 1, 1)


@pytest.mark.parametrize("equal", [101, 1])
@pytest.mark.parametrize("equal_first", [True, False])
def test_a_conflict_with_an_equal_pair_normalises_neither_in_either_order(equal, equal_first):
    steps = [Pair("GET /a", {"a_id": equal}, {"a_id": equal}), Pair("GET /b", {"b_id": 101}, {"b_id": 1})]
    last = run(*(steps if equal_first else steps[::-1]), Pair("GET /c/101", {"b_id": 101}, {"b_id": 1}))[-1]
    assert (found(last), last.ids_mapped, last.call.path) == (["value /b_id"], 0, "/c/101")


def test_two_collections_can_reuse_a_live_id():
    steps = NOTE, Pair("GET /tags", [{"id": 101}], [{"id": 7}])
    assert verdicts(*steps, manifest=ROUTES) == [[], []]
    assert [path(*steps, Pair(f"GET /{name}/101")) for name in ("notes", "tags", "other")] == [
        "/notes/1",
        "/tags/7",
        "/other/1",
    ]


def test_an_equal_pair_stays_in_its_collection():
    steps = Pair("GET /tags", {"id": 101}, {"id": 101}), NOTE
    assert [path(*steps, Pair(f"GET /{name}/101")) for name in ("notes", "tags")] == ["/notes/1", "/tags/101"]


def test_the_environment_says_where_its_own_entities_are():
    live, env = {"data": [{"id": 101}]}, {"data": [{"id": 7}]}
    assert verdicts(NOTE, Pair("GET /tags", live, env, facts={"entities_at": "/data"}))[1] == []
    assert verdicts(NOTE, Pair("GET /tags", live, env))[1] == ["value /data/0/id"]


def test_an_own_identity_that_both_hold_differs_if_its_collection_maps_it_but_a_reference_does_not():
    same = {"id": 101, "note_id": 101}
    assert verdicts(NOTE, Pair("GET /notes/101", same, same), manifest=ROUTES)[1] == ["value /id"]


@pytest.mark.parametrize(("folder", "expected"), [("a", "1"), ("%61", "1"), ("b", "2"), ("%2561", "9")])
def test_a_nested_collection_is_named_by_its_parents_decoded_once(folder, expected):
    other = Pair("GET /tags", {"id": 5}, {"id": 9})
    lists = (Pair(f"GET /folders/{name}/notes", [{"id": 5}], [{"id": env}]) for name, env in (("a", 1), ("b", 2)))
    assert path(other, *lists, Pair(f"GET /folders/{folder}/notes/5")) == f"/folders/{folder}/notes/{expected}"


def test_a_nested_collection_is_named_by_the_live_path():
    folder = Pair("GET /folders", {"id": 5}, {"id": 8})
    notes = Pair("GET /folders/5/notes", [{"id": 5}], [{"id": 2}])
    assert path(folder, notes, Pair("GET /folders/5/notes/5")) == "/folders/8/notes/2"


def test_a_literal_segment_is_not_translated():
    assert path(NOTE, Pair("GET /v/101/notes/101")) == "/v/101/notes/1"


def test_a_segment_is_decoded_once_and_encoded_again():
    note = Pair("GET /notes", {"id": "a b"}, {"id": "c/d"})
    assert [path(note, Pair(f"GET /notes/{raw}")) for raw in ("a%20b", "a%2520b")] == ["/notes/c%2Fd", "/notes/a%2520b"]


def test_a_key_with_slashes_is_translated_whole():
    key = Pair("GET /kv", {"id": "a/b"}, {"id": "c/d e"})
    assert sent(key, Pair("GET /kv/a/b"), manifest=manifest_of("GET /kv/{path}")).path == "/kv/c/d%20e"


def test_query_values_are_translated_unless_they_page():
    call = sent(NOTE, Pair("GET /a?note=101&q=a+b&Limit=101&per_page=101&note=101&text=x101"))
    assert call.query_string == "note=1&q=a+b&Limit=101&per_page=101&note=1&text=x101"


def test_every_equal_value_of_a_body_is_translated_and_keeps_its_type():
    words = Pair("GET /tags", {"id": 7}, {"id": "seven"})
    call = sent(NOTE, words, Pair("POST /a", sent={"101": [101, "101", True], "limit": 101, "n": 7, "s": "7"}))
    assert call.body.value == {"101": [1, "1", True], "limit": 1, "n": 7, "s": "seven"}


def test_a_form_is_translated_and_an_untouched_body_keeps_its_bytes():
    assert form_fields(sent(NOTE, Pair("POST /a", sent=form_body([("note", "101")]))).body) == (("note", "1"),)
    assert sent(NOTE, Pair("POST /a", sent=Body('{ "n" : 5 }'))).body.data == b'{ "n" : 5 }'


def test_a_bulk_writes_ids_use_their_collection():
    steps = NOTE, Pair("GET /tags", [{"id": 101}], [{"id": 7}])
    assert sent(*steps, Pair("POST /tags", sent=[{"id": 101, "note": 101}])).body.value == [{"id": 7, "note": 1}]
    assert sent(*steps, Pair("POST /tags", sent={"ids": [101]})).body.value == {"ids": [7]}


@pytest.mark.parametrize(
    ("name", "live", "env", "expected"),
    [
        ("ids", [101, 3], [1, 3], []),
        ("uuids", [3, 101], [1, 3], ["order /uuids"]),
        ("guids", [101, 3], [4, 1], ["order /guids", "value /guids/1"]),
        ("ids", [101, 101], [1], ["length /ids"]),
        ("ids", [5], [6], ["value /ids/0"]),
        ("tag_ids", [101], [1], ["value /tag_ids/0"]),
        ("tag_id", [101], [1], ["value /tag_id/0"]),
    ],
)
def test_id_lists(name, live, env, expected):
    assert compare({name: live}, {name: env}, before=[NOTE]) == expected


def test_a_string_elsewhere_maps_only_where_the_state_holds_it_as_an_id():
    held = Pair("GET /a", {"owner": "x", "n": 5}, {"owner": "y", "n": 6}, facts={"held_ids": {"y", "6"}})
    assert verdicts(held) == [["value /n"]]
    assert compare({"owner": "x", "title": "x"}, {"owner": "y", "title": "y"}, before=[held]) == ["value /title"]
    assert compare({"owner": "x"}, {"owner": "y"}) == ["value /owner"]


def keyed(*keys, names="ab"):
    return {key: {"name": name} for key, name in zip(keys, names, strict=True)}


@pytest.mark.parametrize(
    ("live", "env", "agrees"),
    [
        (keyed("x", "y"), keyed("p", "q"), True),
        (keyed("1", "2"), keyed("2", "3"), True),
        (keyed("x", "y"), keyed("y", "z"), False),
        (
            {"x": {"id": "x", "k": "a"}, "y": {"id": "y", "k": "b"}},
            {"y": {"id": "y", "k": "a"}, "z": {"id": "z", "k": "b"}},
            True,
        ),
        ({"x": 1}, {"y": 1}, False),
    ],
    ids=["no shared key", "shared digits", "shared words", "shared identities", "values that are no objects"],
)
def test_the_keys_of_objects_keyed_by_ids_map(live, env, agrees):
    assert (compare(live, env) == []) is agrees


def test_overlapping_keys_map_only_if_every_entry_pairs():
    assert run(Pair("GET /a", keyed("1", "2"), keyed("2", "3", names="az")))[0].ids_mapped == 0


@pytest.mark.parametrize("entry", [5, {"orders": 5}, [5]], ids=["a scalar", "an object", "an array"])
def test_an_object_keyed_by_learned_ids_compares_under_the_mapped_keys(entry):
    assert compare({"101": entry}, {"1": entry}, before=[NOTE]) == []


def test_keys_that_the_sides_swapped_are_followed():
    users = Pair("GET /users", *([{"id": a, "name": "a"}, {"id": b, "name": "b"}] for a, b in ((1, 2), (2, 1))))
    assert compare(keyed("1", "2"), keyed("2", "1"), before=[users]) == []
    assert compare(keyed("1", "2"), keyed("1", "2"), before=[users]) == ["value /1/name", "value /2/name"]
    assert compare({"ids": [1, 2]}, {"ids": [2, 1]}, before=[users]) == []
    assert compare({"ids": [1, 2]}, {"ids": [1, 2]}, before=[users]) == ["order /ids"]


def test_the_answers_own_keys_and_ids_map_within_its_collection():
    steps = NOTE, Pair("GET /tags", [{"id": 101}], [{"id": 7}])
    for live, right, wrong in (({"101": 5}, {"7": 5}, {"1": 5}), ({"ids": [101]}, {"ids": [7]}, {"ids": [1]})):
        assert [run(*steps, Pair("GET /tags", live, env))[-1].equal for env in (right, wrong)] == [True, False]


def test_a_key_that_the_map_sends_elsewhere_is_missing():
    assert compare(keyed("101", names="a"), keyed("2", names="a"), before=[NOTE]) == [
        "missing-field /101",
        "extra-field /2",
    ]


def test_strings_in_an_array_under_an_identifier_field_stay_literal():
    assert compare({"tag_id": ["101"]}, {"tag_id": ["1"]}, before=[NOTE]) == ["value /tag_id/0"]


@pytest.mark.parametrize("item", [101, "101"])
def test_an_untranslated_id_differs_in_the_answers_own_list_but_not_in_a_list_of_references(item):
    same = {"ids": [item], "linked": {"ids": [item]}}
    assert compare(same, same, before=[NOTE]) == ["value /ids/0"]


def test_mapped_keys_apply_only_to_an_object_that_is_keyed_by_ids():
    assert compare({"101": 5, "n": 1}, {"1": 5, "n": 1}, before=[NOTE]) == ["missing-field /101", "extra-field /1"]


def test_keys_that_are_uuids_may_overlap():
    one, two, three = (f"{digit * 8}-aaaa-4bbb-8ccc-{digit * 12}" for digit in "123")
    assert compare(keyed(one, two), keyed(two, three)) == []


def test_objects_with_the_same_keys_compare_field_by_field():
    assert compare(keyed("1", "2"), keyed("2", "1")) == ["value /1/name", "value /2/name"]


def test_a_value_that_is_no_id_reserves_nothing():
    (_, result) = run(
        Pair("GET /a", {"a_id": 5, "b_id": None}, {"a_id": None, "b_id": 1}), Pair("GET /b", {"id": 5}, {"id": 1})
    )
    assert (result.equal, result.ids_mapped, result.id_conflicts) == (True, 1, 0)


def test_an_equal_own_identity_reserves_nothing_outside_its_collection():
    assert compare({"note_id": 101}, {"note_id": 1}, before=[Pair("GET /tags", {"id": 101}, {"id": 101}), NOTE]) == []


def test_a_collection_is_one_to_one_and_keeps_its_pairs():
    other = Pair("GET /notes", {"id": 102}, {"id": 1})
    _, second, third = run(NOTE, other, Pair("GET /notes", {"id": 101}, {"id": 101}))
    assert (found(second), found(third), third.id_conflicts, third.ids_mapped) == (["value /id"], ["value /id"], 2, 1)


def test_an_equal_pair_disables_only_the_pair_that_it_contests():
    steps = (Pair("GET /a", {"a_id": live}, {"a_id": env}) for live, env in ((5, 1), (7, 7), (5, 7), (1, 1), (1, 1)))
    assert [result.ids_mapped for result in run(*steps)] == [1, 1, 1, 0, 0]


def test_an_id_list_is_in_order_if_any_best_pairing_is():
    assert compare({"a": {"ids": [101, 101, 3]}}, {"a": {"ids": [101, 1, 3]}}, before=[NOTE]) == []


def test_a_list_of_references_that_the_state_holds_pairs_by_the_map():
    held = Pair("GET /a", {"owners": ["x", "y"]}, {"owners": ["p", "q"]}, facts={"held_ids": {"p", "q"}})
    assert compare({"owners": ["x", "y"]}, {"owners": ["q", "p"]}, before=[held]) == ["order /owners"]


def test_an_equal_bare_id_stays_in_its_collection():
    create = Pair("POST /tags", {"result": 101}, {"result": 101}, facts={"identity_at": "/result"})
    assert path(NOTE, create, Pair("GET /tags/101")) == "/tags/101"


def test_an_equal_pair_whose_environment_id_is_contested_normalises_nothing():
    equal, rival = Pair("GET /a", {"a_id": 7}, {"a_id": 7}), Pair("GET /b", {"b_id": 5}, {"b_id": 7})
    assert compare({"a_id": "7"}, {"a_id": 7}, before=[equal]) == []
    assert compare({"a_id": "7"}, {"a_id": 7}, before=[equal, rival]) == ["value /a_id"]


@pytest.mark.parametrize("name", ["id", "uuid", "guid"])
def test_an_own_identity_compares_by_its_collection_and_a_reference_by_the_probe(name):
    assert compare({name: 101, "note_id": 101}, {name: 7, "note_id": 1}, before=[NOTE]) == []


def test_entities_beside_the_answers_own_are_references():
    live, env = {"included": [{"id": 101}], "data": [{"id": 101}]}, {"included": [{"id": 1}], "data": [{"id": 7}]}
    assert compare(live, env, before=[NOTE], facts={"entities_at": "/data"}) == []


def test_a_string_that_the_state_does_not_hold_stays_literal():
    assert compare({"owner": "x"}, {"owner": "y"}, facts={"held_ids": {"z"}}) == ["value /owner"]


def test_overlapping_keys_must_be_ids_on_both_sides():
    assert run(Pair("GET /a", keyed("1", "2"), keyed("2", "x")))[0].ids_mapped == 0
    assert run(Pair("GET /a", keyed("2", "x"), keyed("1", "2")))[0].ids_mapped == 0


@pytest.mark.parametrize("facts", [{}, UNLEARNED])
def test_entries_that_differ_are_still_found_under_their_mapped_keys(facts):
    assert compare(keyed("101", names="a"), keyed("1", names="z"), before=[NOTE], facts=facts) == ["value /101/name"]


@pytest.mark.parametrize("listed", ["/folders/%61/notes", "/folders/a/notes/"])
def test_learning_and_translation_name_a_collection_alike(listed):
    notes = Pair(f"GET {listed}", [{"id": 101}], [{"id": 7}])
    assert path(NOTE, notes, Pair("GET /folders/a/notes/101")) == "/folders/a/notes/7"


def test_a_body_is_translated_at_every_depth():
    assert sent(NOTE, Pair("POST /a", sent={"a": {"b": [{"c": 101}]}})).body.value == {"a": {"b": [{"c": 1}]}}


def test_no_paging_name_is_translated():
    names = (
        *("limit", "offset", "page", "size", "start", "_start", "_end"),
        *("per_page", "perPage", "page_size", "pageSize", "max_results", "maxResults", "maxSize"),
    )
    query = "&".join(f"{name}=101" for name in names)
    assert sent(NOTE, Pair(f"GET /a?{query}")).query_string == query
