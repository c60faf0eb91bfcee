"""Templates from recordings alone."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_envfidelity.core.files import write_json
from pytest_envfidelity.core.messages import Call
from pytest_envfidelity.manifest.arguments import admit, arguments_of, call_of
from pytest_envfidelity.manifest.document import manifest_document
from pytest_envfidelity.manifest.infer import infer_manifest
from pytest_envfidelity.manifest.names import fallback_name
from pytest_envfidelity.manifest.read import read_manifest
from pytest_envfidelity.recording.folders import find_recordings
from pytest_envfidelity.recording.read import read_recording
from tests.support import har_entry as entry
from tests.support import write_har

UUID = "0b0e7a52-5c0f-4b0e-9d55-3f1d0a6c2e11"


@pytest.fixture
def infer(tmp_path):
    return lambda *entries: infer_manifest([read_recording(write_har(tmp_path / "a.har", entries))])


def templates(manifest):
    return {tool.path_template for tool in manifest.tools}


def test_the_sample_gets_the_tools_that_rea_gives_it(samples):
    def outline(manifest):
        return manifest.name, [
            (tool.name, tool.params, tool.query_names, tool.takes_body, tool.statuses, tool.record_ordinals)
            for tool in manifest.tools
        ]

    capture = read_recording(samples / "capture.json")
    inferred = infer_manifest([capture])
    assert outline(inferred) == outline(read_manifest(samples / "manifest.json", capture))
    assert inferred.evidence_id is None


CASES = {
    "formats": (
        [entry(f"GET /a/{value}", {}) for value in (7, UUID, "ab" * 16, "2026-02-28")],
        {"/a/{id}", "/a/{uuid}", "/a/{hash}", "/a/{date}"},
    ),
    "a token": ([entry("GET /boards/k3j4h5g6f7d8", {})], {"/boards/{uid}"}),
    "after uid": ([entry("GET /boards/uid/home", {})], {"/boards/uid/{uid}"}),
    "a numbered key": ([entry("GET /issue/TASK-12/links", [])], {"/issue/{issue_id}/links"}),
    "a suffix": ([entry("GET /a/12.json", {}), entry("GET /a.json", [])], {"/a/{id}.json", "/a.json"}),
    "a custom verb": (
        [entry("POST /jobs/3:cancel", {}), entry("GET /jobs/3", {})],
        {"/jobs/{id}:cancel", "/jobs/{id}"},
    ),
    "a file that is called so": ([entry("GET /files/12.json", {"name": "12.json"})], {"/files/{file_id}"}),
    "keys in brackets": (
        [entry("GET /o/Books(3)", {}), entry("GET /o/Shops(%27north%27)", {}), entry("GET /o/Nope", {}, 404)],
        {"/o/Books({id})", "/o/Shops('{shop_id}')", "/o/Nope"},
    ),
    "a key by name": ([entry("GET /tag/name=red", {}), entry("GET /tag/4", {})], {"/tag/name={name}", "/tag/{id}"}),
    "a listed name": (
        [entry("GET /pools", {"pools": [{"name": "red"}, {"name": "blue"}]}), entry("DELETE /pools/red", status=204)],
        {"/pools", "/pools/{pool_id}"},
    ),
    "a listed string": (
        [entry("GET /tags", ["red", "blue"]), entry("PUT /tags/red", "ok"), entry("PUT /tags/none", "no", 400)],
        {"/tags", "/tags/{tag_id}"},
    ),
    "a name that the client chose": (
        [entry("POST /pools", status=201, sent={"name": "my pool"}), entry("GET /pools/my%20pool/jobs", [])],
        {"/pools", "/pools/{pool_id}/jobs"},
    ),
    "a location": (
        [entry("POST /pools", status=201, answer_headers={"Location": "/pools/red"}), entry("GET /pools/red", {})],
        {"/pools", "/pools/{pool_id}"},
    ),
    "an echo": ([entry("GET /cakes/Baba+Rum", {"data": {"title": "Baba Rum"}})], {"/cakes/{cake_id}"}),
    "a reference": (
        [entry("GET /runs", [{"dag_id": "etl"}, {"dag_id": "etl"}]), entry("GET /dags/etl/tasks", [])],
        {"/runs", "/dags/{dag_id}/tasks"},
    ),
    "an owner": (
        [
            entry("GET /repos/ann/shop", {"name": "shop", "owner": {"login": "ann"}}),
            entry("GET /repos/search", []),
            entry("GET /user/repos", [{"name": "shop"}, {"name": "docs"}]),
        ],
        {"/repos/{owner}/{repo_id}", "/repos/search", "/user/repos"},
    ),
    "something that comes and goes": (
        [entry("GET /flags/dark", {}, 404), entry("PUT /flags/dark", True), entry("GET /flags/dark", True)],
        {"/flags/{flag_id}"},
    ),
    "keys with slashes": (
        [entry(f"GET /kv/{key}", [{"Key": key}]) for key in ("web/theme", "mail/limits/daily")]
        + [entry("PUT /kv/other", True), entry("GET /kv/", [])],
        {"/kv/{path}", "/kv/"},
    ),
    "a key with a slash that has routes below it": (
        [entry(f"GET /r/1/{n}", {"path": f"1/{n}"}) for n in (2, 3)] + [entry("GET /r/1/2/log", [])],
        {"/r/{id}/{id_2}", "/r/{id}/{id_2}/log"},
    ),
    "names at the root": (
        [entry(f"GET /{name}", {"db_name": name}) for name in ("shop", "blog")] + [entry("GET /_all", [])],
        {"/{id}", "/_all"},
    ),
    "a scope that one field follows": (
        [entry(f"GET /queues/{host}", [{"host": host, "name": name} for name in "xy"]) for host in ("shop", "depot")]
        + [entry("GET /queues/attic", [])],
        {"/queues/{queue_id}"},
    ),
    "unrepeated values that vary": (
        [entry(f"GET /rooms/{name}", {"free": True}) for name in ("a1", "b2", "attic")],
        {"/rooms/{room_id}"},
    ),
    "a slug beside numbers, for every route below": (
        [
            entry("GET /p/1.json", {"slug": "a"}),
            entry("GET /p/shop.json", {"slug": "shop"}),
            entry("GET /p/1/x.json", []),
        ],
        {"/p/{id}.json", "/p/{id}/x.json"},
    ),
    "routes beside values": (
        [
            entry("GET /pools/red", {"name": "red"}),
            entry("GET /pools/count", 2),
            entry("POST /pools/filter", []),
            entry("GET /pools/summary", {"total": 2}),
            entry("GET /pools/featured", {"name": "red"}),
            entry("GET /pools/nope", {}, 404),
            entry("GET /pools/-/jobs", []),
            entry("GET /pools/red/jobs", []),
        ],
        {
            f"/pools/{rest}"
            for rest in ("{pool_id}", "count", "filter", "summary", "featured", "-/jobs", "{pool_id}/jobs")
        },
    ),
    "an entity named like a route": (
        [entry("GET /tags", [{"name": "count"}, {"name": "red"}]), entry("GET /tags/count", 2)],
        {"/tags", "/tags/count"},
    ),
    "a filter is no key": (
        [
            entry("GET /orders", [{"stage": "open"}, {"stage": "open"}]),
            entry("GET /orders/open", [{"stage": "open"}] * 2),
        ],
        {"/orders", "/orders/open"},
    ),
    "a type is no key": (
        [entry("POST /data/book", {"type": "book", "id": 1}), entry("GET /classes/Bike", [{"className": "Bike"}])],
        {"/data/book", "/classes/Bike"},
    ),
    "an embedded name is no key": (
        [entry("GET /issues", [{"labels": [{"name": "comments"}]}]), entry("GET /issues/comments", [])],
        {"/issues", "/issues/comments"},
    ),
    "an index of the API": (
        [
            entry("GET /api", [{"name": "cats"}, {"name": "dogs"}]),
            entry("GET /api/cats", []),
            entry("GET /api/dogs", []),
        ],
        {"/api", "/api/cats", "/api/dogs"},
    ),
    "links name routes": (
        [entry(f"GET /api/{name}", {"_links": {"self": {"title": name}}, "href": name}) for name in ("cats", "dogs")],
        {"/api/cats", "/api/dogs"},
    ),
    "hyphenated actions": (
        [entry(f"POST /runs/{action}", {}) for action in ("log-batch", "log-metric", "set-tag")],
        {"/runs/log-batch", "/runs/log-metric", "/runs/set-tag"},
    ),
    "versions": (
        [entry("GET /rest/api/2/issue/1", {}), entry("GET /x/v1/a", {}), entry("GET /x/v2/a", {})],
        {"/rest/api/2/issue/{id}", "/x/v1/a", "/x/v2/a"},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_templates(infer, case):
    entries, expected = CASES[case]
    assert templates(infer(*entries)) == expected
    assert templates(infer(*reversed(entries))) == expected


def test_a_format_is_widened_only_when_the_capture_sends_something_else(infer):
    unseen = Call("DELETE", "/posts/other")
    entries = [entry("GET /posts/1", {}), entry("DELETE /posts/1", {})]
    assert infer(*entries).match(unseen) is None
    assert infer(*entries, entry("GET /posts/nope", {}, 404)).match(unseen).name == "delete_posts_by_id"


def test_pages_assets_and_other_origins_get_no_tool(infer):
    def page(line):
        return {**entry(line), "response": {"status": 200, "content": {"mimeType": "text/html", "text": "<p>"}}}

    empty = {**entry("DELETE /a"), "response": {"status": 204}}
    other = entry("GET /b", {}, origin="http://z.test")
    manifest = infer(page("GET /"), page("POST /login"), page("GET /api/help"), empty, entry("GET /c", {}), other)
    assert templates(manifest) == {"/api/help", "/a", "/c"}


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("/api/v1/folders/1/notes/2", "get_folders_notes_by_id_id_2"),
        ("/api/v1/export.json", "get_export"),
        ("/apis/namespaces/default/Dash-Boards/uid/k3j4h5g6f7d8", "get_dash_boards_by_uid"),
        ("/notes/12.json", "get_notes_by_id"),
        ("/" + "n" * 55 + "/b", "get_" + "n" * 55),
    ],
)
def test_names(infer, path, name):
    assert infer(entry(f"GET {path}", {})).tools[0].name == name
    assert fallback_name(Call("GET", path)) == name


def test_a_taken_name_gets_a_number_within_sixty_characters(infer):
    manifest = infer(*(entry(f"GET /{'n' * 70}/{end}", {}) for end in "xyz"))
    assert [tool.name for tool in manifest.tools] == ["get_" + "n" * 56, f"get_{'n' * 54}_2", f"get_{'n' * 54}_3"]


def test_each_graphql_operation_is_a_tool(infer):
    bodies = [
        {"operationName": "GetViewer", "query": "query GetViewer { viewer { id } }"},
        {"query": "# a comment\nmutation AddHTTPLink { add { id } }"},
        {"query": "{ one: film(id: 1) { title } }"},
        {"query": "{ __typename film(id: 2) { year } }", "operationName": None},
    ]
    manifest = infer(*(entry("POST /graphql", {}, sent=body) for body in bodies))
    assert {tool.name: tool.record_ordinals for tool in manifest.tools} == {
        "post_graphql_get_viewer": (0,),
        "post_graphql_add_http_link": (1,),
        "post_graphql_film": (2, 3),
    }
    assert [tool.name for tool in infer(entry("POST /graphql", {}, sent=bodies[0])).tools] == ["post_graphql"]


def test_several_recordings_are_pooled_whatever_their_origins(tmp_path):
    first = write_har(tmp_path / "a.har", [entry("GET /pools?a=1", [{"name": "red"}])])
    second = write_har(
        tmp_path / "b.har", [entry(f"GET {to}", [], origin="http://b.test") for to in ("/pools?b", "/pools/red")]
    )
    manifest = infer_manifest([read_recording(first), read_recording(second)])
    assert [(tool.path_template, tool.query_names, tool.record_ordinals) for tool in manifest.tools] == [
        ("/pools", ("a", "b"), (0,)),
        ("/pools/{pool_id}", (), ()),
    ]


def test_a_real_capture_covers_the_names_that_only_its_probes_use(corpus):
    manifest = infer_manifest([read_recording(corpus / "kinto" / "capture.har")])
    probes = map(read_recording, find_recordings(corpus / "kinto" / "probes"))
    assert len(templates(manifest)) == 6
    assert {
        (call.method, call.path) for probe in probes for _, call, _ in probe.answered if not manifest.match(call)
    } == {
        ("DELETE", "/v1/buckets/library/collections/loans/records"),
        ("GET", "/v1/buckets/library/groups"),
    }


segments = st.sampled_from(
    [
        "",
        "7",
        "7.json",
        "7%2Ejson",
        "red",
        "pools",
        "count",
        UUID,
        "a=b",
        "B(1)",
        "@me",
        "%zz",
        "%2F",
        "{x}",
        "é",
        "a:go",
    ]
)
calls = st.tuples(
    st.sampled_from(["GET", "PUT"]), st.lists(segments, max_size=4), segments, st.sampled_from([200, 404])
)


@given(st.lists(calls, min_size=1, max_size=8))
def test_every_recorded_call_has_a_tool_that_takes_it_also_after_saving(tmp_path, lines):
    entries = [entry(f"{method} /{'/'.join(path)}?q=1", {"name": name}, status) for method, path, name, status in lines]
    capture = read_recording(write_har(tmp_path / "a.har", entries))
    manifest = infer_manifest([capture])
    write_json(tmp_path / "m.json", manifest_document(manifest))
    saved = read_manifest(tmp_path / "m.json", capture)
    assert [(tool.name, tool.segments) for tool in saved.tools] == [
        (tool.name, tool.segments) for tool in manifest.tools
    ]
    for exchange, call, _ in capture.answered:
        tool = manifest.match(call)
        assert exchange.ordinal in tool.record_ordinals
        assert admit(tool, call) == (call, ())
        assert call_of(tool, arguments_of(tool, call)).query == call.query


def test_calls_past_those_that_are_studied_still_join_their_tool(tmp_path, monkeypatch):
    lines = [f"GET /api/notes/{n}{rest}" for n in range(10, 30) for rest in ("", ".json", f"/tags?q{n}=1")]
    entries = [entry(line, {}, 200) for line in lines] + [entry("GET /api/notes/99", {}, 404)]
    capture = read_recording(write_har(tmp_path / "a.har", entries))
    whole = infer_manifest([capture])
    monkeypatch.setattr("pytest_envfidelity.manifest.infer._MOST_ALIKE", 3)
    assert infer_manifest([capture]) == whole
    assert [len(tool.record_ordinals) for tool in whole.tools] == [21, 20, 20]
