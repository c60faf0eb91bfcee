"""Types, keys, links and effects that only the flow of values shows."""

import logging

import pytest

from tests.simulator.client import Client
from tests.support import har_entry as entry

ANN, BOB, CY = ({"id": n, "login": login} for n, login in enumerate(("ann", "bob", "cy"), 1))
RED, BLUE = {"id": 1, "name": "red"}, {"id": 2, "name": "blue"}
PEOPLE = [entry("GET /users", [ANN, BOB, CY]), entry("GET /teams", [RED, BLUE])]


def test_a_membership_is_kept_on_both_sides(tmp_path):
    api = Client.of(
        tmp_path,
        [
            *PEOPLE,
            entry("GET /teams/1/users", [ANN]),
            entry("GET /users/2/teams", [BLUE]),
            entry("PUT /teams/1/users/3", status=204),
            entry("GET /teams/1/users", [ANN, CY]),
            entry("DELETE /teams/1/users/1", status=204),
            entry("GET /teams/1/users", [CY]),
        ],
    )
    assert api("GET /teams/2/users") == [BOB]
    api("PUT /teams/2/users/1")
    assert api("GET /users/1/teams") == [RED, BLUE]
    api("DELETE /teams/1/users/1")
    assert (api("GET /users/1/teams"), api("GET /teams/1/users")) == ([BLUE], [])
    assert api("GET /users") == [ANN, BOB, CY]


def test_a_member_is_added_by_an_argument_and_a_new_owner_has_none(tmp_path):
    green = {"id": 3, "name": "green"}
    api = Client.of(
        tmp_path,
        [
            *PEOPLE,
            entry("POST /teams", green, 201, sent={"name": "green"}),
            entry("POST /teams/3/members", {"ok": True}, sent={"userId": 2, "role": "guest"}),
            entry("GET /teams/3/members", [BOB]),
        ],
    )
    made = api("POST /teams", {"name": "pink"})["id"]
    assert api(f"GET /teams/{made}/members") == []
    api(f"POST /teams/{made}/members", {"userId": 3, "role": "guest"})
    assert api(f"GET /teams/{made}/members") == [CY]


def test_a_nested_list_follows_its_members_own_array(tmp_path):
    posts = [{"id": 1, "title": "Moss", "tag_ids": [1]}, {"id": 2, "title": "Fern", "tag_ids": [2]}]
    api = Client.of(
        tmp_path,
        [
            entry("GET /tags", [RED, BLUE]),
            entry("GET /posts", posts),
            entry("GET /tags/1/posts", posts[:1]),
            entry("PATCH /posts/1", posts[0] | {"tag_ids": []}, sent={"tag_ids": []}),
        ],
    )
    api("PATCH /posts/1", {"tag_ids": [1, 2]})
    assert {post["id"] for post in api("GET /tags/2/posts")} == {1, 2}


def test_one_field_is_read_and_written_at_its_own_path(tmp_path):
    boxes = [{"id": n, "name": f"box {n}", "marks": marks, "limits": {}} for n, marks in ((1, ["a1"]), (2, ["b2"]))]
    api = Client.of(
        tmp_path,
        [
            entry("GET /boxes", boxes),
            entry("GET /boxes/1/marks", {"marks": ["a1"]}),
            entry("POST /boxes/1/marks", status=204, sent=["c3"]),
            entry("PUT /boxes/1/limits", status=204, sent={"kg": 5}),
            entry("GET /boxes/1", boxes[0] | {"marks": ["a1", "c3"], "limits": {"kg": 5}}),
        ],
    )
    api("POST /boxes/2/marks", ["d4"])
    api("PUT /boxes/2/limits", {"litres": 9})
    assert api("GET /boxes/2/marks") == {"marks": ["b2", "d4"]}
    assert api("GET /boxes/2")["limits"] == {"litres": 9}


def test_a_list_of_bare_names_follows_writes(tmp_path):
    api = Client.of(
        tmp_path,
        [
            entry("GET /v1/rules", {"keys": ["audit", "backup"]}),
            entry("GET /v1/rules/audit", {"name": "audit", "text": "read all"}),
            entry("PUT /v1/rules/cache", status=204, sent={"text": "read some"}),
            entry("GET /v1/rules/cache", {"name": "cache", "text": "read some"}),
            entry("GET /v1/rules", {"keys": ["audit", "backup", "cache"]}),
            entry("DELETE /v1/rules/cache", status=204),
        ],
    )
    api("PUT /v1/rules/deploy", {"text": "write all"})
    api("DELETE /v1/rules/backup")
    assert api("GET /v1/rules") == {"keys": ["audit", "deploy"]}
    assert api("GET /v1/rules/deploy") == {"name": "deploy", "text": "write all"}


def test_a_renamed_entity_is_one_entity(tmp_path):
    ann, bob, rob = ({"name": name, "admin": False} for name in ("ann", "bob", "rob"))
    api = Client.of(
        tmp_path,
        [
            entry("GET /api/users", [ann, bob]),
            entry("GET /api/users/ann", ann),
            entry("PATCH /api/users/bob", rob, sent={"name": "rob"}),
            entry("GET /api/users/rob", rob),
        ],
    )
    api("PATCH /api/users/ann", {"name": "nan"})
    assert sorted(user["name"] for user in api("GET /api/users")) == ["bob", "nan"]


def test_a_key_that_is_used_again_is_a_new_entity(tmp_path):
    api = Client.of(
        tmp_path,
        [
            entry("GET /teams", [RED, BLUE]),
            entry("DELETE /teams/2", status=204),
            entry("POST /teams", {"teamId": 2}, sent={"name": "green"}),
            entry("GET /teams/2", {"id": 2, "name": "green"}),
        ],
    )
    api("POST /teams", {"name": "pink"})
    api("DELETE /teams/1")
    assert api("GET /teams") == [BLUE, {"id": 3, "name": "pink"}]


def test_an_entity_of_unknown_origin_is_not_there_at_the_start(tmp_path):
    api = Client.of(
        tmp_path,
        [entry("GET /teams", [RED]), entry("POST /import", status=204), entry("GET /teams", [RED, BLUE])],
    )
    assert api("GET /teams?limit=50") == [RED]


def test_an_answer_without_keys_does_not_change_the_key(tmp_path):
    api = Client.of(
        tmp_path, [*PEOPLE, entry("GET /teams?summary=1", [{"name": "all"}]), entry("DELETE /users/1", status=204)]
    )
    assert {each["id"] for each in api.environment.export_state()["rea_state"]["entities"]} == {"1", "2", "3"}


@pytest.mark.parametrize(
    ("defective", "keeps_state"),
    [
        ("discovery.links._plausibility", True),
        ("discovery.links.find_memberships", True),
        ("learn.find_marks", True),
        ("learn.learn_ripples", True),
        ("learn.with_siblings", True),
        ("learn.Rehearsal.judged", True),
        ("discovery.bags.find_subject", False),
        ("discovery.types.choose_key", False),
        ("views.gallery.learn_shape", False),
        ("discovery.history.find_absences", True),
        ("learn.label_edits", True),
    ],
)
def test_a_defect_never_costs_the_run(tmp_path, monkeypatch, caplog, defective, keeps_state):
    monkeypatch.setattr(f"pytest_envfidelity.simulator.{defective}", lambda *_, **__: 1 / 0)
    tasks = entry("GET /tasks", [{"id": 1, "title": "Sweep", "team_id": 2}])
    api = Client.of(tmp_path, [*PEOPLE, tasks, entry("DELETE /teams/1", status=204)])
    assert api("GET /teams") == [RED, BLUE]
    assert api.answer("DELETE /teams/2").status == 204
    assert (api("GET /teams") == [RED]) == keeps_state
    assert any(record.levelno == logging.WARNING for record in caplog.records)
    caplog.clear()


def test_a_row_that_joins_two_entities_is_keyed_by_what_paths_use(tmp_path):
    def member(team, user):
        return {"teamId": team, "userId": user["id"], "login": user["login"], "level": 0}

    api = Client.of(
        tmp_path,
        [
            *PEOPLE,
            entry("GET /teams/1/members", [member(1, ANN), member(1, BOB)]),
            entry("POST /teams/1/members", {"message": "Added"}, sent={"userId": 3}),
            entry("GET /teams/1/members", [member(1, ANN), member(1, BOB), member(1, CY)]),
            entry("DELETE /teams/1/members/2", {"message": "Removed"}),
            entry("GET /teams/1/members", [member(1, ANN), member(1, CY)]),
        ],
    )
    api("POST /teams/2/members", {"userId": 1})
    api("DELETE /teams/1/members/1")
    assert api("GET /teams/1/members") == [member(1, BOB)]
    assert api("GET /teams/2/members") == [member(2, ANN)]


def test_a_write_goes_to_the_entity_that_its_path_shows(tmp_path):
    badge = {"id": 7, "motto": "Onward", "user_id": 2}
    api = Client.of(
        tmp_path,
        [
            *PEOPLE,
            entry("GET /account", ANN),
            entry("GET /users/2/badge", badge),
            entry("PUT /account", status=204, sent={"login": "anna"}),
            entry("GET /account", ANN | {"login": "anna"}),
            entry("PATCH /users/2/badge", status=204, sent={"motto": "Upward"}),
            entry("GET /users/2/badge", badge | {"motto": "Upward"}),
        ],
    )
    api("PUT /account", {"login": "annie"})
    api("PATCH /users/2/badge", {"motto": "Sideways"})
    assert api("GET /users")[0] == ANN | {"login": "annie"}
    assert api("GET /users/2/badge")["motto"] == "Sideways"


def test_a_link_may_hold_a_second_id(tmp_path):
    folders = [{"id": n, "uid": f"fd{n}a9c7e51b20", "title": title} for n, title in ((1, "Ops"), (2, "Dev"))]
    boards = [{"id": n, "title": f"Board {n}", "homeUid": folders[n - 1]["uid"]} for n in (1, 2)]
    entries = [entry("GET /folders", folders), entry("GET /boards", boards), entry("DELETE /folders/1", status=204)]
    api = Client.of(tmp_path, [*entries, entry("GET /boards", boards[1:])])
    api("DELETE /folders/2")
    assert api("GET /boards") == boards[:1]


def test_a_list_of_several_types_shows_each_as_it_is(tmp_path):
    def hit(kind, n, title):
        return {"id": n, "uid": f"fd{n}a9c7e51b20", "title": title, "type": kind}

    def folder(n, title):
        return {"id": n, "uid": f"fd{n}a9c7e51b20", "title": title}

    hits = [hit("folder", 1, "Ops"), hit("folder", 2, "Dev"), hit("board", 3, "Load"), hit("board", 4, "Disk")]
    folders = [folder(1, "Ops"), folder(2, "Dev")]
    api = Client.of(
        tmp_path,
        [
            entry("GET /api/search", hits),
            entry("GET /api/folders", folders),
            entry("POST /api/folders", folder(5, "Lab"), sent={"title": "Lab"}),
            entry("GET /api/folders", [*folders, folder(5, "Lab")]),
            entry("GET /api/search", [*hits, hit("folder", 5, "Lab")]),
            entry("POST /api/boards", {"id": 6, "status": "success"}, sent={"title": "Heat"}),
            entry("GET /api/search", [*hits, hit("folder", 5, "Lab"), hit("board", 6, "Heat")]),
        ],
    )
    api("POST /api/boards", {"title": "Wind"})
    api("POST /api/folders", {"title": "Web"})
    assert [each["title"] for each in api("GET /api/folders")] == ["Ops", "Dev", "Web"]
    assert [each["type"] for each in api("GET /api/search")[-2:]] == ["board", "folder"]


def test_members_are_added_by_an_action(tmp_path):
    api = Client.of(
        tmp_path,
        [
            *PEOPLE,
            entry("GET /teams/1/members", [ANN]),
            entry("POST /teams/1/invite", status=204, sent={"user_id": 3}),
            entry("GET /teams/1/members", [ANN, CY]),
            entry("POST /teams/1/kick", status=204, sent={"user_id": 1}),
            entry("GET /teams/1/members", [CY]),
        ],
    )
    api("POST /teams/1/invite", {"user_id": 2})
    api("POST /teams/1/kick", {"user_id": 1})
    assert api("GET /teams/1/members") == [BOB]


def test_an_array_link_is_edited_by_an_action(tmp_path):
    def post(*tags):
        return {"id": 1, "title": "Moss", "tags": list(tags)}

    api = Client.of(
        tmp_path,
        [
            entry("GET /tags", [RED, BLUE]),
            entry("GET /posts/1", post(RED)),
            entry("POST /posts/1/label", status=204, sent={"tag_id": 2}),
            entry("GET /posts/1", post(RED, BLUE)),
            entry("POST /posts/1/unlabel", status=204, sent={"tag_id": 2}),
            entry("GET /posts/1", post(RED)),
        ],
    )
    api("POST /posts/1/label", {"tag_id": 2})
    api("POST /posts/1/unlabel", {"tag_id": 1})
    assert api("GET /posts/1") == post(BLUE)


def test_an_entity_nests_under_its_own_type(tmp_path):
    def group(n, name, parent=None):
        return {"id": n, "name": name, "parentId": parent}

    tops = [group(1, "north"), group(2, "south")]
    api = Client.of(
        tmp_path,
        [
            entry("GET /groups", tops),
            entry("GET /groups/1", tops[0]),
            entry("GET /groups/1/children", [group(3, "hills", 1)]),
            entry("POST /groups/2/children", group(4, "coast", 2), 201, sent={"name": "coast"}),
            entry("GET /groups/2/children", [group(4, "coast", 2)]),
            entry("GET /groups", tops),
        ],
    )
    api("POST /groups/1/children", {"name": "lakes"})
    assert [each["name"] for each in api("GET /groups/1/children")] == ["hills", "lakes"]
    assert api("GET /groups") == tops


def test_children_are_listed_by_an_argument_that_they_do_not_show(tmp_path):
    def note(n, body):
        return {"id": n, "body": body}

    api = Client.of(
        tmp_path,
        [
            *PEOPLE,
            entry("GET /notes?team_id=1", [note(1, "Hello")]),
            entry("GET /notes?team_id=2", [note(2, "Hi"), note(3, "Hey")]),
            entry("POST /notes", note(4, "Ho"), 201, sent={"team_id": 1, "body": "Ho"}),
            entry("GET /notes?team_id=1", [note(1, "Hello"), note(4, "Ho")]),
        ],
    )
    api("POST /notes", {"team_id": 2, "body": "Yo"})
    assert [each["body"] for each in api("GET /notes?team_id=2")] == ["Hi", "Hey", "Yo"]
    assert api("GET /notes?team_id=1") == [note(1, "Hello")]


@pytest.mark.parametrize(
    "spell", [list, lambda ids: [{"id": n} for n in ids], lambda ids: {"rows": [{"id": n} for n in ids]}]
)
def test_several_entities_are_deleted_at_once(tmp_path, spell):
    api = Client.of(
        tmp_path,
        [*PEOPLE, entry("POST /users/bulk-delete", status=204, sent=spell([1, 2])), entry("GET /users", [CY])],
    )
    api("POST /users/bulk-delete", spell([3, 1]))
    assert api("GET /users") == [BOB]


def test_a_nested_list_of_keys_is_a_membership(tmp_path):
    api = Client.of(
        tmp_path,
        [
            *PEOPLE,
            entry("GET /teams/1/users", {"users": [1]}),
            entry("PUT /teams/1/users", status=204, sent={"users": [2, 3]}),
            entry("GET /teams/1/users", {"users": [2, 3]}),
            entry("DELETE /users/1", status=204),
        ],
    )
    api("PUT /teams/2/users", {"users": [1, 3]})
    api("DELETE /users/3")
    assert api("GET /teams/2/users") == {"users": [1]}


def test_a_restored_entity_is_not_a_new_one(tmp_path):
    api = Client.of(
        tmp_path,
        [
            *PEOPLE,
            entry("DELETE /teams/2", status=204),
            entry("PUT /teams/2", BLUE, sent={"name": "blue"}),
            entry("GET /teams/2", BLUE),
        ],
    )
    assert api.answer("PUT /teams/9", {"name": "pink"}).status == 404
