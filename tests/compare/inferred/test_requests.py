"""Translating requests."""

from functools import partial
from urllib.parse import quote

import pytest

from pytest_envfidelity.core.forms import form_body, form_fields
from tests.compare import pairs
from tests.compare.inferred.test_ids import TOKEN, USERS, A, B, b64, named
from tests.compare.pairs import Pair, answer

TAGS = Pair("GET /tags", [{"id": 5, "name": "red"}], [{"id": 13, "name": "red"}])
sent = partial(pairs.sent, USERS, TAGS, TOKEN, ids="inferred")


@pytest.mark.parametrize(
    ("live", "env"),
    [
        ("/users/5/tags/5", "/users/9/tags/13"),
        ("/users/5.json", "/users/9.json"),
        ("/users/5,6", "/users/9,10"),
        ("/Users(5)/Tags(5)", "/Users(9)/Tags(13)"),
        ("/users/5-ada", "/users/9-ada"),
        ("/users/5:archive", "/users/9:archive"),
        (f"/files/{A}.zip", f"/files/{B}.zip"),
        ("/api/5.6/v5/users/55", "/api/5.6/v5/users/55"),
    ],
)
def test_paths(live, env):
    assert sent(Pair(f"GET {live}")).path == env


@pytest.mark.parametrize(
    ("name", "live", "env"),
    [
        ("user_id", "5", "9"),
        ("filter[tags]", "5", "13"),
        ("assignee", "5", "9"),
        ("id__in", "5,6", "9,10"),
        ("id", "in.(5,6)", "in.(9,10)"),
        ("$filter", "tag eq 5 and price gt 5", "tag eq 13 and price gt 5"),
        ("q", f"author:5 file:{A}", f"author:9 file:{B}"),
        ("where", '{"tag":{"$in":[5]},"count":5}', '{"tag":{"$in":[13]},"count":5}'),
        ("q", "room 5", "room 5"),
        ("limit", "5", "5"),
        ("min_rating", "5", "5"),
    ],
)
def test_query_values(name, live, env):
    assert sent(Pair(f"GET /users?{quote(name)}={quote(live)}")).query == ((name, env),)


@pytest.mark.parametrize(
    ("live", "env"),
    [
        ({"user_id": 5, "tag_ids": [5], "owner": "5"}, {"user_id": 9, "tag_ids": [13], "owner": "9"}),
        ({"tags": [5], "user": {"id": 5}, "lead_singer": 6}, {"tags": [13], "user": {"id": 9}, "lead_singer": 10}),
        ({"data": {"type": "tags", "id": "5"}}, {"data": {"type": "tags", "id": "13"}}),
        ({"author": "/users/5/", "text": f"see {A}"}, {"author": "/users/9/", "text": f"see {B}"}),
        ({A: True}, {B: True}),
        (
            {"query": '{ tag(id: "5") { users(first: 5) { name } } }'},
            {"query": '{ tag(id: "13") { users(first: 5) { name } } }'},
        ),
        ({"quantity": 6, "users": 6, "seats": 6, "title": "Room 6"}, None),
        ({"jsonrpc": "2.0", "id": 6, "method": "ping"}, None),
    ],
)
def test_bodies(live, env):
    assert sent(Pair("POST /notes", sent=live)).body.value == (env or live)


def test_a_form():
    call = sent(Pair("POST /notes", sent=form_body([("user", "5"), ("amount", "5")])))
    assert form_fields(call.body) == (("user", "9"), ("amount", "5"))


def test_an_id_of_a_kind_that_keeps_its_ids_is_left_alone():
    states = Pair("GET /states", [{"id": 1, "name": "open"}], [{"id": 1, "name": "open"}])
    assert sent(states, Pair("POST /notes", sent={"state_id": 6})).body.value == {"state_id": 6}


def test_a_link_decides_between_an_entitys_id_and_its_number():
    live, env = ({"id": id, "number": n, "url": f"/issues/{n}"} for id, n in ((7, 8), (20, 12)))
    other = Pair("GET /issues", {"id": 8}, {"id": 21})
    assert sent(Pair("GET /issues", live, env), other, Pair("GET /issues/8")).path == "/issues/12"


def test_composite_and_global_ids():
    ids = Pair("GET /issues", named("PROJ-7", b64("Issue:7")), named("PROJ-11", b64("Issue:11")))
    assert sent(ids, Pair("GET /issues/PROJ-7")).path == "/issues/PROJ-11"
    query = '{{ node(id: "{}") {{ id }} }}'.format
    assert sent(ids, Pair("POST /graphql", sent={"query": query(b64("Issue:7"))})).body.value == {
        "query": query(b64("Issue:11"))
    }


def with_headers(line, live, env, status=200):
    return Pair(line, answer(None, status, live), answer(None, status, env))


def test_the_latest_entity_tag_is_sent_back():
    reads = (with_headers("GET /a", {"ETag": 'W/"1"'}, {"ETag": f'W/"{env}"'}) for env in "78")
    call = sent(*reads, Pair("PUT /a", headers={"If-Match": '"1"', "If-None-Match": '"0", W/"1"'}))
    assert call.headers == (("If-Match", '"8"'), ("If-None-Match", '"0", W/"8"'))


def test_an_id_that_only_the_location_gives():
    create = with_headers("POST /notes", {"Location": "/notes/70"}, {"Location": "/notes/71"}, 201)
    assert sent(create, Pair("GET /notes/70")).path == "/notes/71"


def test_a_cursor_in_a_next_page_link_or_in_a_body():
    link = '</notes?limit=2&cursor={}>; rel="next"'.format
    page = with_headers("GET /notes", {"Link": link("abc%3D")}, {"Link": link("p2")})
    assert sent(page, Pair("GET /notes?cursor=abc%3D")).query == (("cursor", "p2"),)
    page = Pair("GET /notes", {"next_cursor": "g3QAAAAB"}, {"next_cursor": "b2Zmc2V0OjM="})
    assert sent(page, Pair("GET /notes?page=g3QAAAAB")).query == (("page", "b2Zmc2V0OjM="),)


def test_a_clock_that_an_answer_gave():
    read = Pair("GET /a", {"last_modified": 1772445601000}, {"last_modified": 1772445599123})
    assert sent(read, Pair("GET /a?_since=1772445601000")).query_string == "_since=1772445599123"


@pytest.mark.parametrize("ids", ["named", "inferred"])
@pytest.mark.parametrize("path", ["/files/{}", "/files/{}/a.txt", "/files/a%2Fb/{}"])
def test_an_id_is_translated_in_any_segment_of_a_parameter_that_spans_several(path, ids):
    live, env = "3f2b8c1e-1111-4222-8333-123456789abc", "9a8b7c6d-2222-4333-8444-cba987654321"
    created = Pair("POST /folders", {"id": live}, {"id": env}, status=201)
    manifest = pairs.manifest_of("POST /folders", "GET /files/{path}")
    assert pairs.sent(created, Pair(f"GET {path.format(live)}"), manifest=manifest, ids=ids).path == path.format(env)
