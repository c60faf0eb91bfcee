import pytest

from pytest_envfidelity import Answer, Body, Call, NotServed, Refused
from pytest_envfidelity.report.inputs import classes_of, seems_to_change
from tests.report.scripted import compare, failure_text, pair, results

MILK = {"id": 7, "text": "Buy milk"}
BREAD = {"id": 2, "text": "Buy bread"}
MISSING = {"error": "not found"}


def causes(comparison):
    return [(c["tool"], c["category"], c["pointer"], c["wins"], c["steps"]) for c in comparison.report["causes"]]


def follows(comparison):
    return [result.get("follows") for result in results(comparison)]


def create(env=None):
    return pair("POST /notes", MILK, env or NotServed(), status=201, sent={"text": "Buy milk"})


def test_causes_rank_by_the_steps_won_not_by_how_often_they_occur(tmp_path):
    both = pair("GET /users", [{"a": 1, "b": 1}, {"a": 1, "b": 1}], [{"a": 2, "b": 2}, {"a": 2, "b": 1}])
    alone = pair("GET /notes", {"n": 1}, {})
    assert causes(compare(tmp_path, both, both, both, alone, alone)) == [
        ("get_notes", "missing-field", "/n", 2, 2),
        ("get_users", "value", "/*/a", 0, 3),
        ("get_users", "value", "/*/b", 0, 3),
    ]


def test_bodies_under_different_statuses_are_no_causes(tmp_path):
    comparison = compare(tmp_path, pair("GET /notes", MILK, MISSING, env_status=500))
    assert causes(comparison) == [("get_notes", "status", "", 1, 1)]


def test_a_cause_past_the_listed_differences_still_counts(tmp_path):
    live, env = ({"rows": [{"n": n}] * 30, "total": n} for n in (1, 2))
    assert [cause[2:] for cause in causes(compare(tmp_path, pair("GET /notes", live, env)))] == [
        ("/rows/*/n", 0, 1),
        ("/total", 0, 1),
    ]


@pytest.mark.parametrize("write", [NotServed(), Refused("no"), Answer.json(500, {})])
def test_steps_that_need_a_lost_write_follow_from_it(tmp_path, write):
    comparison = compare(
        tmp_path,
        create(write),
        pair("GET /notes/7", MILK, MISSING, env_status=404),
        pair("GET /notes", {"items": [BREAD, MILK], "total": 2}, {"items": [BREAD], "total": 1}),
        pair("PATCH /notes/7", MILK, MISSING, env_status=404, sent={"done": True}),
        pair("GET /users/7", {"id": 7}, MISSING, env_status=404),
    )
    assert follows(comparison) == [None, 0, 0, 0, None]
    first = comparison.report["causes"][0]
    assert (first["tool"], first["wins"], first["follow_on"]) == ("post_notes", 4, 3)
    assert "follows from step 0" in failure_text(comparison, 1)


def test_a_step_with_a_fault_of_its_own_does_not_follow(tmp_path):
    listing = pair("GET /notes", {"items": [BREAD, MILK], "kind": "list"}, {"items": [BREAD], "kind": "page"})
    other = pair("GET /notes/2", BREAD, {**BREAD, "text": "Buy rye"})
    assert follows(compare(tmp_path, create(), listing, other)) == [None, None, None]


def test_a_lost_update_and_a_lost_delete_are_followed(tmp_path):
    comparison = compare(
        tmp_path,
        pair("PATCH /notes/7", {**MILK, "done": True}, NotServed(), sent={"done": True}),
        pair("GET /notes/7", {**MILK, "done": True}, {**MILK, "done": False}),
        pair("DELETE /notes/2", None, NotServed(), status=204),
        pair("GET /notes/2", MISSING, BREAD, status=404, env_status=200),
        pair("GET /notes", [MILK], [BREAD, MILK]),
    )
    assert follows(comparison) == [None, 0, None, 2, 2]


def test_a_lost_update_explains_its_own_fields_and_filters_but_not_a_failing_read(tmp_path):
    tagged, plain = {**MILK, "tags": ["shop"]}, {**MILK, "tags": []}
    comparison = compare(
        tmp_path,
        pair("PATCH /notes/7", tagged, NotServed(), sent={"tags": ["shop"]}),
        pair("GET /notes", [BREAD, tagged], [BREAD, plain]),
        pair("GET /notes?tags=shop", [tagged], []),
        pair("GET /notes/7", tagged, MISSING, env_status=500),
    )
    assert follows(comparison) == [None, 0, 0, None]


def test_a_reference_to_a_lost_entity_is_followed_across_resources(tmp_path):
    def comment(**sent):
        return pair("POST /comments", {"id": 40}, MISSING, status=201, env_status=422, sent=sent)

    assert follows(compare(tmp_path, create(), comment(note_id=7), comment(user_id=7))) == [None, 0, None]


def test_a_call_refused_for_want_of_its_parent_follows_the_parents_create(tmp_path):
    def comment(refusal):
        return pair("GET /notes/7/comments", [], refusal)

    held_back = pair("POST /notes/7/comments", {"id": 40}, None, status=201, sent={"body": "Soon"})
    steps = (
        comment(Refused("no such note")),
        comment(Refused("Invalid arguments: body")),
        comment(NotServed()),
        held_back,
    )
    assert follows(compare(tmp_path, create(), *steps)) == [None, 0, None, None, 0]


def test_a_write_answered_otherwise_is_followed_by_reads_of_that_value(tmp_path):
    live, env = {**MILK, "slug": "buy-milk"}, {**MILK, "slug": "buy_milk"}
    write = pair("POST /notes", live, env, sent={"text": "Buy milk"})
    assert follows(compare(tmp_path, write, pair("GET /notes/7", live, env))) == [None, 0]


def test_a_write_that_only_the_environment_accepts_is_followed(tmp_path):
    write = pair("POST /notes", MISSING, MILK, status=422, env_status=201, sent={"text": "Buy milk"})
    namesake = pair("DELETE /notes/7", None, Refused("in use"), status=204)
    assert follows(compare(tmp_path, write, pair("GET /notes", [BREAD], [BREAD, MILK]), namesake)) == [None, 0, None]


def test_a_write_that_both_sides_turn_down_is_followed_by_nothing(tmp_path):
    write = pair("PATCH /notes/7", MISSING, Refused("no"), status=422, sent={"text": ""})
    assert follows(compare(tmp_path, write, pair("GET /notes/7", MILK, MISSING, env_status=404))) == [None, None]


def ranked(*names):
    return [{"name": name, "rank": {"a": 1, "b": 1, "c": 2}[name]} for name in names]


@pytest.mark.parametrize(
    ("live", "env", "hint"),
    [
        ("2026-03-01", "2026-03-02", "time-zone"),
        ("2026-03-01T10:00:00Z", "2026-03-01T11:00:00+01:00", "time-zone"),
        ("2026-02-28", "2026-03-03", "month-end"),
        ("2026-03-01", "2026-07-02", None),
        (2.35, 2.34, "rounding"),
        ("10.50", "10.49", "rounding"),
        (0.333, 0.3333333, "rounding"),
        (2.35, 7.5, None),
        (3, 4, None),
        ("café", "cafÃ©", "encoding"),
        ("café", "cafe\u0301", "encoding"),
        ("a & b", "a &amp; b", "encoding"),
        ("tea", "coffee", None),
        (ranked("a", "b", "c"), ranked("b", "a", "c"), "tie-order"),
        (ranked("a", "b", "c"), ranked("c", "b", "a"), None),
        (list(range(23)), list(range(20)), "limit"),
        ("/notes/17", "/notes/3", "ids"),
        ("3 notes", "4 notes", None),
    ],
)
def test_a_known_pattern_gives_its_hint(tmp_path, live, env, hint):
    (cause,) = compare(tmp_path, pair("GET /notes", {"field": live}, {"field": env}), ids="named").report["causes"]
    assert cause.get("hint", {}).get("kind") == hint


@pytest.mark.parametrize(
    ("method", "path", "body", "writes"),
    [
        ("GET", "/notes", None, False),
        ("DELETE", "/notes/1", None, True),
        ("POST", "/notes", {"query": "milk"}, True),
        ("POST", "/notes/search", {}, False),
        ("POST", "/?Action=DescribeNotes", None, False),
        ("POST", "/?Action=GetSessionToken", None, True),
        ("GET", "/?Action=DeleteNote", None, True),
        ("POST", "/graphql", {"query": "# all\n query { notes { id } }"}, False),
        ("POST", "/graphql", {"query": "mutation { add { id } }"}, True),
    ],
)
def test_reads_sent_by_post_are_not_writes(method, path, body, writes):
    path, _, query = path.partition("?")
    assert seems_to_change(Call(method, path, query, body=Body.of_json(body))) is writes


def test_graphql_errors_with_status_200_are_a_rejection():
    assert classes_of(Answer.json(200, {"errors": [{}], "data": {"note": None}}), False) == ["rejected"]
    assert classes_of(Answer.json(200, {"errors": [], "data": {"note": 1}}), True) == ["success", "read-after-write"]
