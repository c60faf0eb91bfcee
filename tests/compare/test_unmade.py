"""No write lands on an entity that only shares its id with one that the probe made."""

import pytest

from pytest_envfidelity import Answer, HttpEnvironment, InputError, NotServed, check
from pytest_envfidelity.cli.main import main
from pytest_envfidelity.environments.wire.target import Target
from tests.environments.servers import http_server, reply
from tests.support import har_entry, write_har

CREATE = har_entry("POST /api/notes", {"id": 5, "text": "mine", "tags": [{"id": 8}], "owner": {"id": 3}}, 201)
DELETE = har_entry("DELETE /api/notes/5", None, 204)
REFUSED = Answer.json(422, {"error": "quota"})
UUID = "3f9a1c7e-5b2d-4086-a1c3-8d2e6b0a4c1f"


class Scripted:
    def __init__(self, *answers):
        self.answers, self.calls = list(answers), []

    def reset(self, probe): ...

    def answer(self, call):
        self.calls.append(f"{call.method} {call.target}")
        answer = self.answers.pop(0) if self.answers else Answer(204)
        if answer is NotServed:
            raise NotServed
        return answer


@pytest.fixture(params=["named", "inferred"])
def held_back(request, tmp_path):
    """The positions of the steps that were not sent."""

    def run(entries, *answers):
        environment = Scripted(*answers)
        steps = check(write_har(tmp_path / "probe.har", entries), environment, ids=request.param).steps
        unsent = [step.position for step in steps if [each.category for each in step.differences] == ["unmapped-id"]]
        assert len(environment.calls) == len(entries) - len(unsent)
        return unsent

    return run


def graphql(query, answer=None, **variables):
    return har_entry("POST /graphql", {"data": answer}, sent={"query": query, "variables": variables})


@pytest.mark.parametrize(
    "answer",
    [REFUSED, Answer(500), NotServed, Answer(302, headers=(("Location", "/login"),)), Answer.json(200, {"ok": False})],
)
def test_however_the_create_failed(held_back, answer):
    assert held_back([CREATE, har_entry("GET /api/notes/5", {}), DELETE], answer) == [2]


@pytest.mark.parametrize(
    ("line", "sent"),
    [
        ("PUT /api/notes/5.json", {}),
        ("POST /api/notes/5/comments", {}),
        ("DELETE /api/notes/4,5", None),
        ("DELETE /api/Notes(5)", None),
        ("DELETE /api/notes?id=eq.5", None),
        ("DELETE /api/notes?ids[]=5", None),
        ("DELETE /api/tags/8", None),
        ("POST /api/notes/bulk_delete", {"ids": [4, 5]}),
        ("DELETE /api/notes", [5]),
        ("POST /api/comments", {"noteId": 5}),
        ("POST /api/comments", {"note": "/api/notes/5"}),
        ("POST /api/notes", {"parent_id": 5}),
        ("POST /api/comments", {"data": {"type": "notes", "id": "5"}}),
    ],
)
def test_however_a_write_names_it(held_back, line, sent):
    assert held_back([CREATE, har_entry(line, {}, sent=sent)], REFUSED) == [1]


@pytest.mark.parametrize(
    ("line", "sent"),
    [
        ("DELETE /api/notes/15", None),
        ("DELETE /api/users/5", None),
        ("PATCH /api/owners/3", {}),
        ("POST /api/notes", {"stars": 5, "user_id": 5}),
        ("POST /api/notes?limit=5", {}),
    ],
)
def test_other_writes_go_out(held_back, line, sent):
    assert held_back([CREATE, har_entry(line, {}, sent=sent)], REFUSED) == []


@pytest.mark.parametrize(
    "entries",
    [
        [har_entry("POST /api/notes", None, 201, answer_headers={"Location": "/api/notes/5"}), DELETE],
        [har_entry("POST /notes/new", None, 302, answer_headers={"Location": "/notes/5/"}), DELETE],
        [har_entry("POST /api/notes", {"data": {"note_id": 5}}), DELETE],
        [har_entry("POST /api/notes", 5), DELETE],
        [har_entry("POST /api/notes", [{"pk": 4}, {"pk": 5}]), DELETE],
        [har_entry("PUT /api/notes/5", None, 201), DELETE],
        [har_entry("POST /b", None, 201, sent={"name": "photos"}), har_entry("DELETE /b/photos")],
        [har_entry("POST /pages", {"id": 1, "slug": "tea"}), har_entry("DELETE /pages/tea")],
        [har_entry("POST /drafts", {"id": UUID}), har_entry("POST /publish", {}, sent={"what": UUID})],
        [har_entry("POST /createNote", {"id": 5}), har_entry("POST /deleteNote", {}, sent={"id": 5})],
        [graphql("mutation { addNote { id } }", {"addNote": {"id": "5"}}), graphql("mutation { deleteNote(id: 5) }")],
        [
            graphql("mutation { addNote { id } }", {"addNote": {"id": 5}}),
            graphql("mutation { dropNote(id: $id) }", id=5),
        ],
    ],
)
def test_however_it_was_made(held_back, entries):
    assert held_back(entries, REFUSED) == [1]


def test_what_a_write_that_was_held_back_would_have_made_is_unmade_too(held_back):
    child = har_entry("POST /api/notes/5/comments", {"id": 9}, 201)
    assert held_back([CREATE, child, har_entry("DELETE /api/comments/9")], REFUSED) == [1, 2]


def test_reading_the_strangers_entity_does_not_make_it_ours(held_back):
    assert held_back(
        [CREATE, har_entry("GET /api/notes/5", {"id": 5}), DELETE], REFUSED, Answer.json(200, {"id": 5})
    ) == [2]


def test_a_failed_update_unmakes_nothing(held_back):
    updates = [har_entry("PUT /api/notes/5", {"id": 5}), har_entry("POST /api/notes/update", {"id": 5}, sent={"id": 5})]
    assert (
        held_back(
            [har_entry("GET /api/notes", [{"id": 5}]), *updates, DELETE],
            Answer.json(200, [{"id": 5}]),
            REFUSED,
            REFUSED,
        )
        == []
    )


def test_a_second_attempt_that_succeeds_makes_it(held_back):
    put = har_entry("PUT /api/notes/5", {"id": 5}, 201)
    assert (
        held_back([put, har_entry("POST /api/notes", {"id": 5}, 201), DELETE], REFUSED, Answer.json(201, {"id": 7}))
        == []
    )


def test_an_id_that_the_reading_did_not_map_is_not_written_to(tmp_path):
    probe = write_har(tmp_path / "probe.har", [har_entry("POST /api/notes", {"pk": 5}, 201), DELETE])
    for ids, later in (("named", []), ("inferred", ["DELETE /api/notes/7"])):
        environment = Scripted(Answer.json(201, {"pk": 7}))
        check(probe, environment, ids=ids)
        assert environment.calls[1:] == later


def test_neither_record_nor_a_baseline_deletes_the_strangers_entity(tmp_path):
    probe = write_har(tmp_path / "probe.har", [CREATE, DELETE])
    with http_server(lambda handler: reply(handler, 422)) as server:
        assert main(["record", str(probe), f"--env-http={server.url}", "-o", str(tmp_path / "twin.har")]) == 1
        assert not check(probe, baseline=server.url, http=server.url).passed
    assert {seen.method for seen in server.seen} == {"POST"}
    assert not (tmp_path / "twin.har").exists()


class TestAnotherMachine:
    URL = "http://staging.invalid"

    @pytest.fixture(autouse=True)
    def sent(self, monkeypatch):
        """Nothing connects: the one place that would is replaced."""
        methods = []

        def stream(self, request, *_):
            methods.append(request.method)
            raise ConnectionAbortedError

        monkeypatch.setattr(Target, "stream", stream)
        return methods

    @pytest.fixture
    def probe(self, tmp_path):
        return write_har(tmp_path / "probe.har", [har_entry("GET /api/notes", []), CREATE])

    def test_writes_need_a_reset_before_any_request(self, probe, sent, capsys):
        plan = probe.with_name("plan.yaml")
        plan.write_text("steps: [{path: /a}, {method: DELETE, path: /a}]", encoding="utf-8")
        for command in (["compare", str(probe)], ["record", str(probe)], ["record", str(plan)]):
            assert main([*command, f"--env-http={self.URL}"]) == 4
            assert "--env-reset: is missing" in capsys.readouterr().err
        with pytest.raises(InputError, match="--env-baseline-reset: is missing, and a POST"):
            check(probe, baseline=self.URL, http="http://127.0.0.1:1")
        with pytest.raises(InputError, match=r"staging\.invalid, which is not this machine"):
            check(probe, HttpEnvironment(self.URL))
        assert sent == []

    def test_none_is_consent_and_reads_need_none(self, probe, sent):
        check(probe, http=self.URL, reset="none")
        check(write_har(probe, [graphql("{ notes { id } }", {})]), http=self.URL)
        assert sent == ["GET", "POST"]


@pytest.mark.parametrize("answer", [REFUSED, Answer(200), Answer(302, headers=(("Location", "/login"),))])
def test_an_id_that_only_a_later_list_shows(held_back, answer):
    create = har_entry("POST /api/notes", None, 302, sent={"text": "mine"}, answer_headers={"Location": "/notes/"})
    listed = har_entry("GET /api/notes", [{"id": 4, "text": "old"}, {"id": 5, "text": "mine"}])
    theirs = Answer.json(200, [{"id": 4, "text": "old"}, {"id": 5, "text": "a stranger's"}])
    assert held_back([create, listed, har_entry("DELETE /api/notes/4"), DELETE], answer, theirs) == [3]


def test_another_parent_numbers_its_own(held_back):
    writes = [har_entry(f"DELETE /projects/{project}/issues/1") for project in (8, 7)]
    assert held_back([har_entry("POST /projects/7/issues", {"number": 1}, 201), *writes], REFUSED) == [2]


def test_a_number_is_not_taken_for_another_entitys_id(held_back):
    entries = [har_entry("POST /issues", {"pk": 3, "number": 7}, 201), har_entry("PATCH /issues/3", {})]
    assert held_back(entries, Answer.json(201, {"pk": 9, "number": 7})) == []


def test_a_create_that_succeeds_without_its_id_is_written_to_once_a_list_maps_it(held_back):
    listed = har_entry("GET /api/notes", [{"id": 5, "text": "mine"}])
    assert held_back([CREATE, DELETE], Answer(201)) == [1]
    assert held_back([CREATE, listed, DELETE], Answer(201), Answer.json(200, [{"id": 7, "text": "mine"}])) == []


@pytest.mark.parametrize("ids", [("red", "blue"), (5, 6)])
def test_a_posted_search_in_another_order_holds_no_write_back(tmp_path, ids):
    pools = [{"id": each} for each in ids]
    entries = har_entry("POST /api/pools/filter", pools), har_entry(f"DELETE /api/pools/{ids[0]}", None, 204)
    environment = Scripted(Answer.json(200, pools[::-1]))
    check(write_har(tmp_path / "probe.har", list(entries)), environment)
    assert environment.calls[1:] == [f"DELETE /api/pools/{ids[0]}"]
