"""Errors of an invented plant nursery, in the manners of several frameworks."""

import pytest

from pytest_envfidelity.core.errors import Refused
from tests.simulator.client import Client, call
from tests.support import har_entry

PLANTS = [("Fern", "potted", 30), ("Moss", "potted", 2), ("Ivy", "sold", 120), ("Aloe", "potted", 25)]


def plant(number, name, status="potted", height=0, rev="r-first"):
    return {"id": number, "name": name, "status": status, "height": height, "hardy": True, "rev": f"{rev}{number}"}


def nursery(*errors):
    plants = [plant(number, *each) for number, each in enumerate(PLANTS, 1)]
    beds = [{"id": n, "label": label, "rows": n + 1} for n, label in enumerate(("North", "South", "Pond"), 1)]
    sage, grown = plant(5, "Sage", height=9), plant(5, "Sage", height=12, rev="r-later")
    return [
        har_entry("GET /plants", plants),
        har_entry("GET /plants?sort=name&limit=2", [plants[3], plants[0]]),
        har_entry("GET /plants?page=2&limit=2", plants[2:]),
        har_entry("GET /plants/1", plants[0]),
        har_entry("GET /beds", beds),
        har_entry("GET /beds/1", beds[0]),
        har_entry("GET /plants/99", {"message": "No plant 99"}, 404),
        har_entry("POST /plants", sage, 201, sent={"name": "Sage", "height": 9, "hardy": True}),
        har_entry("GET /plants/5", sage),
        har_entry("PATCH /plants/5", grown, sent={"height": 12}, headers={"If-Match": '"r-first5"'}),
        har_entry("GET /plants/5", grown),
        har_entry("DELETE /plants/5?force=true", None, 204),
        har_entry("GET /plants/5", {"message": "No plant 5"}, 404),
        har_entry("POST /beds", {"id": 4, "label": "West", "rows": 3}, 201, sent={"label": "West", "rows": 3}),
        har_entry("GET /beds/4", {"id": 4, "label": "West", "rows": 3}),
        *errors,
    ]


@pytest.fixture
def taught(tmp_path):
    """Asks a simulator whose capture has one error."""

    def teach(line, answer, status=400, **options):
        client = Client.of(tmp_path, nursery(har_entry(line, answer, status, **options)))

        def ask(*arguments):
            given = client.answer(*arguments)
            return given.status, given.body.value

        return ask

    return teach


@pytest.mark.parametrize(
    ("recorded", "said", "asked", "expected"),
    [
        ("plants?sort=smell", "Cannot sort by smell", "beds?sort=soil", "Cannot sort by soil"),
        ("plants?limit=few", "limit 'few' is no number", "beds?limit=all", "limit 'all' is no number"),
        ("plants?limit=900", "limit is between 1 and 50", "plants?limit=0", "limit is between 1 and 50"),
        ("plants?page=9&limit=2", "No page 9", "plants?page=3&limit=2", "No page 3"),
        ("plants?smell=sweet", "No such column plant.smell", "beds?sort=soil", "No such column bed.soil"),
        ("plants?fields=smell", "No such column smell", "plants?soil=wet", "No such column soil"),
        ("plants?where={oops", "Bad JSON", "beds?where={no", "Bad JSON"),
    ],
)
def test_a_parameter_error_is_shared_and_reworded(taught, recorded, said, asked, expected):
    ask = taught(f"GET /{recorded}", {"message": said})
    assert ask(f"GET /{asked}") == (400, {"message": expected})
    assert ask("GET /plants?page=2&limit=3&sort=height")[0] == 200


def test_a_read_is_not_refused_without_recorded_words(taught):
    ask = taught("GET /plants?sort=smell", {"message": "Cannot sort by smell"})
    assert ask("GET /plants?soil=wet&limit=few")[0] == 200


def pydantic(kind, name, message, sent, **more):
    return {"detail": [{"type": kind, "loc": ["body", name], "msg": message, "input": sent, **more}]}


def ajv(path, keyword, params, message):
    return {"errors": [{"instancePath": path, "keyword": keyword, "params": params, "message": message}]}


@pytest.mark.parametrize(
    ("recorded", "sent", "expected"),
    [
        (
            pydantic("missing", "name", "Field required", {"height": 3}),
            {"rows": -2},
            pydantic("greater_than_equal", "rows", "Input should be greater than or equal to 0", -2, ctx={"ge": 0}),
        ),
        (
            ajv("", "required", {"missingProperty": "name"}, "must have required property 'name'"),
            {"rows": "many"},
            ajv("/rows", "type", {"type": "integer"}, "must be integer"),
        ),
        ({"name": ["This field is required."]}, {"rows": "many"}, {"rows": ["A valid integer is required."]}),
        ({"message": '"name" is required'}, {"soil": "wet"}, {"message": '"soil" is not allowed'}),
        ({"name": "required field"}, {"rows": "many"}, {"rows": "must be of integer type"}),
        (
            {"errors": {"name": ["The name field is required."]}},
            {"rows": "many"},
            {"errors": {"rows": ["The rows field must be an integer."]}},
        ),
    ],
)
def test_one_error_shows_the_framework_whose_stock_words_serve_for_others(taught, recorded, sent, expected):
    ask = taught("POST /plants", recorded, 422, sent={"height": 3})
    assert ask("POST /beds", {"label": "East", "rows": 1} | sent) == (422, expected)


def test_without_a_known_framework_an_odd_value_is_let_through(taught):
    ask = taught("POST /plants", {"message": "Give the name, it is mandatory"}, 422, sent={"height": 3})
    assert ask("POST /beds", {"label": "East", "rows": -2, "soil": "wet"})[0] == 201


def test_a_bound_is_read_from_the_message(taught):
    ask = taught("POST /plants", {"message": "height must be at most 500"}, sent={"name": "Oak", "height": 900})
    assert [ask("POST /plants", {"name": f"Elm {n}", "height": n})[0] for n in (501, 500)] == [400, 201]


def test_a_refused_spelling_does_not_make_every_new_name_invalid(taught):
    ask = taught("POST /plants", {"message": "name: no spaces allowed"}, sent={"name": "Red Oak", "height": 9})
    assert [ask("POST /plants", {"name": name, "height": 9})[0] for name in ("Wych Elm", "Elm")] == [400, 201]


def test_a_stale_revision_is_refused_and_the_current_one_is_not(taught):
    stale = {"sent": {"height": 4}, "headers": {"If-Match": '"r-none"'}}
    ask = taught("PATCH /plants/1", {"message": "It has changed"}, 412, **stale)
    assert ask("PATCH /plants/2", {"height": 5}, [("If-Match", '"r-bogus"')]) == (412, {"message": "It has changed"})
    assert ask("PATCH /plants/2", {"height": 5}, [("If-Match", '"r-first2"')])[0] == 200


def test_an_entity_in_the_wrong_state_is_refused(taught):
    ask = taught("DELETE /plants/3?force=true", {"message": "Plant 3 is sold"}, 409)
    ask("PATCH /plants/2", {"status": "sold"})
    assert ask("DELETE /plants/2?force=true") == (409, {"message": "Plant 2 is sold"})
    assert ask("DELETE /plants/1?force=true")[0] == 204


def test_a_parameter_that_every_success_had_is_demanded(taught):
    ask = taught("DELETE /plants/1", {"message": "Set force to delete"}, 501)
    assert ask("DELETE /plants/2") == (501, {"message": "Set force to delete"})


def test_a_read_only_member_is_refused(taught):
    ask = taught("PATCH /plants/1", {"message": "'status' is read-only"}, 403, sent={"status": "sold"})
    assert ask("PATCH /plants/2", {"status": "potted"})[0] == 403
    assert ask("PATCH /plants/2", {"height": 3})[0] == 200


def test_an_unexplained_error_costs_its_route_the_label_but_not_its_answers(tmp_path):
    odd = har_entry("POST /beds", {"message": "The gardener is away"}, 503, sent={"label": "Pit", "rows": 3})
    answers = [
        Client.of(tmp_path, nursery(*errors), "confirmed").answer("POST /beds", {"label": "East", "rows": 3})
        for errors in ([], [odd])
    ]
    assert [(each.status, each.facts.source) for each in answers] == [(201, "confirmed"), (201, "guessed")]


def test_a_write_that_was_passed_over_makes_later_reads_of_its_type_guesses(tmp_path):
    client = Client.of(tmp_path, nursery(), "confirmed")
    client.environment.passed_over(call("POST /beds", {"label": "East", "rows": 3}))
    assert [client.answer(f"GET /{each}/2").facts.source for each in ("beds", "plants")] == ["guessed", "confirmed"]


def test_confirmed_mode_does_not_invent_an_error(tmp_path):
    missing = har_entry("POST /plants", {"name": ["This field is required."]}, 400, sent={"height": 3})
    with pytest.raises(Refused):
        Client.of(tmp_path, nursery(missing), "confirmed").answer("POST /beds", {"label": "East", "rows": "many"})


def test_a_graphql_field_that_no_answer_had_is_refused_where_it_stands(tmp_path):
    def entry(query, answer, status=200):
        return har_entry("POST /graphql", answer, status, sent={"query": query})

    def unknown(name, column):
        message = f'Cannot query field "{name}" on type "Plant".'
        return {"errors": [{"message": message, "locations": [{"line": 1, "column": column}]}]}

    plants = [{"id": 1, "name": "Fern"}, {"id": 2, "name": "Moss"}]
    entries = [
        entry("{ plants { id name } }", {"data": {"plants": plants}}),
        entry("{ plant(id: 1) { id name } }", {"data": {"plant": plants[0]}}),
        entry("{ plants { smell } }", unknown("smell", 12), 400),
    ]
    client = Client.of(tmp_path, entries)
    assert client("POST /graphql", {"query": "{ plant(id: 2) { id soil } }"}) == unknown("soil", 21)
    assert client("POST /graphql", {"query": "{ plant(id: 2) { name } }"}) == {"data": {"plant": {"name": "Moss"}}}


def test_a_path_value_of_no_known_type_is_missing_unless_it_was_met_and_not_deleted(tmp_path):
    entries = [
        har_entry("GET /flags/101", True),
        har_entry("GET /flags/102", True),
        har_entry("GET /flags/909", {"message": "No flag 909"}, 404),
        har_entry("PUT /flags/103", None, 204),
        har_entry("DELETE /flags/103", None, 204),
    ]
    client = Client.of(tmp_path, entries)
    assert client("GET /flags/104") == {"message": "No flag 104"}
    lines = ("PUT /flags/104", "GET /flags/104", "DELETE /flags/104", "GET /flags/104")
    assert [client.answer(line).status for line in lines] == [204, 200, 204, 404]
