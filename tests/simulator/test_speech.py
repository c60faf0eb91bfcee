"""Routes, arguments and selections that the tracker's dialects do not reach."""

import pytest

from pytest_envfidelity.simulator.dialect.domains import domain_trees
from pytest_envfidelity.simulator.dialect.rison import from_rison
from pytest_envfidelity.simulator.values import ABSENT
from tests.simulator.client import Client
from tests.support import har_entry

BIRDS = [{"id": 1, "name": "Coot", "wings": 70, "site_id": 2}, {"id": 2, "name": "Kite", "wings": 180, "site_id": 1}]
SITES = [{"id": 1, "title": "Moor", "open": True, "acres": 9}, {"id": 2, "title": "Fen", "open": False, "acres": 4}]


def test_tables_under_one_pattern_keep_their_own_fields_and_defaults(tmp_path):
    made = {"id": 3, "name": "Wren", "wings": 0, "site_id": None}
    api = Client.of(
        tmp_path,
        [
            har_entry("GET /api/tables", [{"id": 1, "name": "birds"}, {"id": 2, "name": "sites"}]),
            har_entry("GET /api/tables/birds/rows", BIRDS),
            har_entry("GET /api/tables/sites/rows", SITES),
            har_entry("POST /api/tables/birds/rows", made, 201, sent={"name": "Wren"}),
            har_entry("GET /api/tables/birds/rows", [*BIRDS, made]),
        ],
    )
    assert api("POST /api/tables/birds/rows", {"name": "Rook"}) == {**made, "name": "Rook"}
    assert api("GET /api/tables/sites/rows") == SITES


def test_a_key_may_have_slashes(tmp_path):
    files = [{"path": path, "size": size} for size, path in enumerate(("a/one.txt", "a/b/two.txt", "c/d/e/three.txt"))]
    reads = [har_entry(f"GET /api/files/{each['path']}", each) for each in files[:2]]
    api = Client.of(tmp_path, [har_entry("GET /api/files", files), *reads])
    assert api("GET /api/files/c/d/e/three.txt") == files[2]


def test_a_parameter_of_no_familiar_name_may_select_fields(tmp_path):
    narrow = [{"id": each["id"], "name": each["name"]} for each in BIRDS]
    api = Client.of(tmp_path, [har_entry("GET /birds", BIRDS), har_entry("GET /birds?pick=name", narrow)])
    assert api("GET /birds?pick=wings") == [{"id": 1, "wings": 70}, {"id": 2, "wings": 180}]
    assert api("GET /birds?name=Kite") == BIRDS[1:]


def test_a_filter_called_batch_is_no_batch(tmp_path):
    loaves = [{"id": 1, "batch": 1}, {"id": 2, "batch": 10}]
    api = Client.of(tmp_path, [har_entry("GET /loaves", loaves)])
    assert [api(f"GET /loaves?batch={batch}") for batch in (1, 10)] == [loaves[:1], loaves[1:]]


def rpc(method, *params):
    return {"id": 1, "method": method, "params": list(params)}


@pytest.fixture
def models(tmp_path):
    calls = [
        (rpc("bird.search_read", []), BIRDS),
        (rpc("site.search_read", []), SITES),
        (rpc("bird.search_count", []), 2),
        (rpc("bird.search_count", [["wings", ">", 100]]), 1),
        (rpc("bird.write", [1], {"wings": 75}), None),
        (rpc("bird.search_read", []), [{**BIRDS[0], "wings": 75}, BIRDS[1]]),
    ]
    return Client.of(tmp_path, [har_entry("POST /rpc", {"id": 1, "result": got}, sent=sent) for sent, got in calls])


def test_an_operation_of_one_type_suggests_that_of_another(models):
    answer = models.answer("POST /rpc", rpc("site.search_count", [["acres", ">", 5]]))
    assert (answer.body.value, answer.facts.source) == ({"id": 1, "result": 1}, "guessed")


def test_a_write_on_several_ids_changes_nothing_if_one_fails(models):
    models("POST /rpc", rpc("bird.write", [2, 99], {"wings": 1}))
    assert models("POST /rpc", rpc("bird.search_read", []))["result"] == BIRDS


def test_a_selection_may_follow_a_link_that_the_capture_never_followed(tmp_path):
    def entry(root, rows):
        return har_entry(
            "POST /graphql", {"data": {root: rows}}, sent={"query": f"{{ {root} {{ {' '.join(rows[0])} }} }}"}
        )

    api = Client.of(tmp_path, [entry("birds", BIRDS), entry("sites", SITES)])
    forward = api.answer("POST /graphql", {"query": "{ birds { site { title } } }"})
    assert forward.body.value["data"]["birds"] == [{"site": {"title": "Fen"}}, {"site": {"title": "Moor"}}]
    assert forward.facts.source == "guessed"
    backward = api("POST /graphql", {"query": "{ sites { birds { totalCount nodes { name } } } }"})
    assert backward["data"]["sites"][0] == {"birds": {"totalCount": 1, "nodes": [{"name": "Kite"}]}}


def test_an_object_without_a_selected_id_is_the_one_that_was_asked_for(tmp_path):
    def asked(root, got):
        return har_entry("POST /graphql", {"data": {root.split("(")[0].split()[0]: got}}, sent={"query": f"{{{root}}}"})

    api = Client.of(
        tmp_path,
        [
            asked("sites { id title }", [{"id": 1, "title": "Moor"}, {"id": 2, "title": "Fen"}]),
            asked("site(id: 1) { id title }", {"id": 1, "title": "Moor"}),
            asked("site(id: 1) { acres }", {"acres": 9}),
            asked("site(id: 2) { acres }", {"acres": 4}),
        ],
    )
    assert api("POST /graphql", {"query": "{ sites { acres } }"})["data"]["sites"] == [{"acres": 9}, {"acres": 4}]


def test_prefix_operators_in_a_filter_of_arrays():
    a, b, c = ({"field": name, "operator": "=", "value": 1} for name in "abc")
    assert domain_trees(["|", ["a", "=", 1], ["b", "=", 1], ["c", "=", 1]]) == [{"or": [b, a]}, c]


@pytest.mark.parametrize(
    ("raw", "value"),
    [("(a:!(1,'x!'s y'),b:!t)", {"a": [1, "x's y"], "b": True}), ("(a:1))", ABSENT), ("(a b)", ABSENT)],
)
def test_rison(raw, value):
    assert from_rison(raw) == value


def test_fragments_that_multiply_are_read_within_a_limit(tmp_path):
    fragments = (f"fragment f{n} on Book {{ id {f'...f{n + 1} ' * 10}}}" for n in range(15))
    sent = {"query": "{ book { ...f0 } } " + " ".join(fragments)}
    api = Client.of(tmp_path, [har_entry("POST /graphql", {"data": {"book": {"id": 1}}}, sent=sent)])
    assert api("POST /graphql", sent) == {"data": {"book": {"id": 1}}}


@pytest.mark.parametrize("mode", ["confirmed", "predict"])
@pytest.mark.parametrize(
    ("text", "media_type"),
    [("1.10", "text/plain"), ("1234e56", "text/plain"), ('{"rate": 1234567890.123456789012}', "application/json")],
)
def test_a_recorded_answer_keeps_its_bytes(tmp_path, mode, text, media_type):
    build = har_entry("GET /api/build")
    build["response"]["content"] = {"mimeType": media_type, "text": text}
    note = {"id": 1, "text": "milk"}
    create = har_entry("POST /api/notes", note, 201, sent={"text": "milk"})
    client = Client.of(tmp_path, [build, create, har_entry("GET /api/notes/1", note)], mode)
    before = client.answer("GET /api/build").body
    assert client("POST /api/notes", {"text": "tea"})["text"] == "tea"
    after = client.answer("GET /api/build").body
    assert (before.text, before.media_type) == (text, media_type)
    # An object has become part of the state, which holds values.
    assert after.text == text if media_type == "text/plain" else after == before
