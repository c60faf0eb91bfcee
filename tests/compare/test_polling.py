"""Polls fold into their outcome, and nothing else is ever asked twice."""

import json
import time
from collections import Counter
from itertools import permutations

import pytest

from pytest_envfidelity import Answer, check
from pytest_envfidelity.cli.main import main
from pytest_envfidelity.recording.read import read_recording
from tests.environments.servers import http_server, reply
from tests.support import har_entry, write_har


def job(state, id=1, **more):
    return {"id": id, "state": state, **more}


def export(polls, id=1):
    return [
        har_entry("POST /jobs", job("running", id), 202, sent={"name": "export"}),
        *(har_entry(f"GET /jobs/{id}", job("running", id, progress=10 * n)) for n in range(polls)),
        har_entry(f"GET /jobs/{id}", job("done", id, progress=100, file_id=id + 20)),
        har_entry(f"GET /files/{id + 20}", {"rows": 3}),
    ]


class Scripted:
    """Gives each line's answers in turn, and then stays with the last."""

    def __init__(self, script):
        self.script, self.asked = script, Counter()

    def reset(self, probe):
        self.asked.clear()

    def answer(self, call):
        line = f"{call.method} {call.path}"
        answers = self.script[line]
        status, body, *headers = answers[min(self.asked[line], len(answers) - 1)]
        self.asked[line] += 1
        return Answer.json(status, body, headers)


def exporter(*reads):
    return Scripted(
        {"POST /jobs": [(202, job("running", 7))], "GET /jobs/7": reads, "GET /files/44": [(200, {"rows": 3})]}
    )


RUNNING, DONE = (200, job("running", 7, progress=37)), (200, job("done", 7, progress=100, file_id=44))


@pytest.fixture
def run(tmp_path):
    def run(entries, environment=None, **options):
        return check(write_har(tmp_path / "probe.har", entries), environment, **{"timeout": 20, **options})

    return run


@pytest.fixture
def pauses(monkeypatch):
    """A clock that only sleeping moves."""
    slept = []
    monkeypatch.setattr(time, "sleep", slept.append)
    monkeypatch.setattr(time, "monotonic", lambda: sum(slept) + 1e-6 * len(slept))
    return slept


def verdicts(comparison):
    return [step.equal for step in comparison.steps]


@pytest.mark.parametrize("needed", [0, 1, 3, 9])
@pytest.mark.parametrize("recorded", [0, 1, 3])
def test_each_side_polls_as_often_as_it_needs(run, pauses, recorded, needed):
    fake = exporter(*[RUNNING] * needed, DONE, (410, {}))
    assert verdicts(run(export(recorded), fake)) == [True] * (recorded + 3)
    assert fake.asked == {"POST /jobs": 1, "GET /jobs/7": needed + 1, "GET /files/44": 1}
    assert sum(pauses) < 0.1


def test_a_state_that_was_not_recorded_is_waited_out(run, pauses):
    assert run(export(1), exporter((200, job("queued", 7)), (200, job("baking", 7)), RUNNING, DONE)).passed


def test_an_outcome_that_never_comes_fails_within_the_timeout(run, pauses):
    fake = exporter(RUNNING)
    fake.script["GET /files/21"] = [(404, {})]
    result = run(export(2), fake, timeout=5)
    assert verdicts(result) == [True, False, False, False, False]
    assert "still pending after 5 s" in result.steps[3].differences[0].note
    assert "folds into step 3" in result.steps[1].differences[0].note
    assert 4.9 < sum(pauses) <= 5
    assert pauses[0] < 0.01
    assert len(pauses) < 50


@pytest.mark.parametrize(
    "last", [(500, {}), (404, {}), (200, job("failed", 7)), (200, {"id": 7}), (200, job("done", 7, progress=100))]
)
def test_an_answer_that_waiting_cannot_mend_fails_at_once(run, pauses, last):
    fake = exporter(last, DONE)
    assert verdicts(run(export(0)[:2], fake)) == [True, False]
    assert not pauses


def test_a_500_among_the_polls_fails_its_step(run, pauses):
    assert verdicts(run(export(2), exporter((500, {}), RUNNING, DONE))) == [True, False, True, True, True]


def test_a_pending_answer_is_compared_but_for_what_moves(run, pauses):
    result = run(export(1), exporter((200, job("running", 7)), DONE))
    assert [(each.category, each.pointer) for each in result.differences] == [("missing-field", "/progress")]


def test_a_discarded_answer_teaches_no_id(run, pauses):
    assert run(export(1), exporter((200, job("queued", 7, file_id=5)), (200, job("queued", 7, file_id=6)), DONE)).passed


@pytest.mark.parametrize(("header", "slept"), [("2", 2), ("3600", 20), ("soon", 0)])
@pytest.mark.parametrize("recorded", [0, 3])
def test_retry_after_is_honoured_within_the_timeout(run, pauses, recorded, header, slept):
    assert run(export(recorded), exporter((429, {}, ("Retry-After", header)), DONE)).passed
    assert sum(pauses) == pytest.approx(slept, abs=0.01)


def test_named_reads_call_by_call(run, pauses):
    fake = exporter(RUNNING, DONE)
    assert verdicts(run(export(0)[:2], fake, ids="named")) == [True, False]
    assert fake.asked["GET /jobs/7"] == 1


def test_nothing_is_awaited_of_a_write_that_failed(run, pauses):
    fake = Scripted({"POST /jobs": [(500, {})], "GET /jobs/1": [(200, job("running"))]})
    assert verdicts(run(export(0)[:2], fake)) == [False, False]
    assert not pauses


NOTE = {"id": 1, "text": "milk"}
MADE, ACCEPTED = ("POST /notes", 201, NOTE), ("POST /notes", 202, {"id": 1})
# The write, the read, its recorded answers, and the stand-in's answer before it has the last of them.
WAITS = {
    "202 until it is there": (ACCEPTED, "GET /notes/1", [(202, {}), (200, NOTE)], (202, {})),
    "404 until it is there": (MADE, "GET /notes/1", [(404, {}), (200, NOTE)], (404, {})),
    "found at once": (ACCEPTED, "GET /notes/1", [(200, NOTE)], (404, {})),
    "a result": (ACCEPTED, "GET /notes/1/result", [(200, {"rows": 3})], (409, {})),
    "an index catches up": (MADE, "GET /search", [(200, []), (200, [NOTE])], (200, [])),
    "an index has caught up": (ACCEPTED, "GET /search", [(200, {"hits": [NOTE]})], (200, {"hits": []})),
    "a flag": (MADE, "GET /tasks", [(200, {"done": False}), (200, {"done": True})], (200, {"done": False})),
    "a bare word": (MADE, "GET /task", [(200, "running"), (200, "done")], (200, "running")),
    "unknown words": (MADE, "GET /notes/1", [(200, {"x": "raw"}), (200, {"x": "baked"})], (200, {"x": "raw"})),
    "a link appears": (MADE, "GET /notes/1", [(200, {"url": None}), (200, {"url": "/a/1"})], (200, {"url": None})),
    "progress": (MADE, "GET /notes/1", [(200, {"percent": 5}), (200, {"percent": 100})], (200, {"percent": 60})),
    "a queued 201": (("POST /notes", 201, job("queued")), "GET /notes/1", [(200, job("done"))], (200, job("queued"))),
    "no handle": (("POST /reindex", 202, {}), "GET /index", [(200, {"state": "ready"})], (200, {"state": "busy"})),
    "a result for the job": (ACCEPTED, "GET /notes/1", [(200, {"rows": 3})], (200, job("running"))),
    "not there until done": (ACCEPTED, "GET /notes/1", [(200, job("done"))], (404, {})),
    "a deletion": (("DELETE /notes/1", 202, {}), "GET /notes/1", [(404, {})], (200, NOTE)),
    "an update": (("PUT /notes/1", 202, {}), "GET /notes/1", [(200, NOTE)], (200, NOTE | {"text": "tea"})),
    "a redirect": (ACCEPTED, "GET /queue/1", [(200, job("running")), (303, {})], (200, job("running"))),
}  # fmt: skip
NO_WAITS = {
    "a stale read": (("PUT /notes/1", 200, NOTE), "GET /notes/1", [(200, NOTE)], (200, NOTE | {"text": "tea"})),
    "a late create": (MADE, "GET /notes/1", [(200, NOTE)], (404, {})),
    "a stale state": (("PUT /notes/1", 200, job("done")), "GET /notes/1", [(200, job("done"))], (200, job("running"))),
    "pending for good": (("POST /notes", 201, job("pending")), "GET /notes/1", [(200, job("pending"))], (404, {})),
    "another thing": (ACCEPTED, "GET /me", [(200, {"state": "active"})], (200, {"state": "pending"})),
    "its owner": (("POST /a", 201, job("new")), "GET /a/1/by", [(200, job("on", 2))], (200, job("new", 2))),
    "a counter": (MADE, "GET /notes/1", [(200, {"views": 1}), (200, {"views": 2})], (200, {"views": 0})),
    "a queue": (MADE, "GET /notes/next", [(200, {"text": "tea"}), (200, {"text": "milk"})], (200, {"text": "tea"})),
    "read once": (MADE, "GET /notes/1", [(200, NOTE), (404, {})], (200, NOTE)),
    "a recorded 500": (MADE, "GET /notes/1", [(500, {}), (200, NOTE)], (500, {})),
    "a POST": (ACCEPTED, "POST /notes/1/check", [(200, job("running")), (200, job("done"))], (200, job("running"))),
}  # fmt: skip


def scenario(write, read, answers, early):
    line, status, answer = write
    entries = [har_entry(line, answer, status, sent={"text": "milk"})]
    entries += [har_entry(read, body, status) for status, body in answers]
    return entries, Scripted({line: [(status, answer)], read: [early] * len(answers) + [answers[-1]]})


@pytest.mark.parametrize("name", WAITS)
def test_these_are_waited_for(run, pauses, name):
    entries, fake = scenario(*WAITS[name])
    assert verdicts(run(entries, fake)) == [True] * len(entries)
    assert fake.asked[WAITS[name][0][0]] == 1


@pytest.mark.parametrize("name", NO_WAITS)
def test_these_are_not(run, pauses, name):
    entries, fake = scenario(*NO_WAITS[name])
    assert not verdicts(run(entries, fake))[-1]
    assert fake.asked.total() == len(entries)


def test_polls_count_in_every_figure(run, pauses):
    summary = run(export(2), exporter((202, {}), DONE)).report["summary"]
    assert [summary[name] for name in ("steps", "equal_status", "field_steps", "field_agreement")] == [5, 5, 5, 1]


@pytest.mark.parametrize(
    ("action", "is_poll"), [("DescribeTable", True), ("UpdateTable", False), ("GetNextTable", False)]
)
def test_the_operation_decides_whether_a_call_may_be_repeated(run, pauses, action, is_poll):
    def table(state):
        return {"Table": {"TableName": "t", "TableStatus": state}}

    entries = [har_entry("GET /?Action=CreateTable&TableName=t", table("CREATING"))]
    entries += [har_entry(f"GET /?Action={action}&TableName=t", table("ACTIVE"))]
    fake = Scripted({"GET /": [(200, table(state)) for state in ("CREATING", "CREATING", "ACTIVE")]})
    assert verdicts(run(entries, fake)) == [True, is_poll]
    assert fake.asked.total() == 2 + is_poll


def test_a_stale_read_after_the_outcome_fails(run, pauses):
    fake = exporter(DONE)
    fake.script["GET /jobs/7/result"] = [(409, {}), (200, {})]
    assert verdicts(run([*export(0)[:2], har_entry("GET /jobs/1/result", {})], fake)) == [True, True, False]


def test_two_callers_do_not_make_a_poll(run, pauses):
    ann, bob = ({"Authorization": f"Bearer token-of-{name}-123456"} for name in ("ann", "bob"))
    entries = [har_entry("POST /notes", NOTE, 201, sent={}, headers=ann)]
    entries += [har_entry("GET /notes/1", {}, 404, headers=bob), har_entry("GET /notes/1", NOTE, headers=ann)]
    leaky = Scripted({"POST /notes": [(201, NOTE)], "GET /notes/1": [(200, NOTE)]})
    assert verdicts(run(entries, leaky)) == [True, False, True]


@pytest.mark.parametrize("needed", [0, 5])
def test_jobs_run_on_while_other_things_are_written(run, pauses, needed):
    entries = [
        har_entry("POST /jobs", job("running", 1), 202, sent={}),
        har_entry("GET /jobs/1?_=1772445600001", job("running", 1)),
        har_entry("POST /jobs", job("running", 2), 202, sent={}),
        har_entry("POST /notes", {}, 201, sent={}),
        har_entry("GET /jobs/2", job("done", 2)),
        har_entry("GET /jobs/1?_=1772445600002", job("done", 1)),
    ]
    script = {f"GET /jobs/{id}": [(200, job("running", id))] * needed + [(200, job("done", id))] for id in (7, 8)}
    script |= {"POST /jobs": [(202, job("running", id)) for id in (7, 8)], "POST /notes": [(201, {})]}
    assert run(entries, Scripted(script)).passed


def test_a_graphql_query_polls_and_a_mutation_is_sent_once(run, pauses):
    start, ask = ({"query": text} for text in ("mutation { start { id state } }", "{ job(id: 1) { id state } }"))
    entries = [har_entry("POST /graphql", {"data": {"start": job("queued")}}, sent=start)]
    entries += [har_entry("POST /graphql", {"data": {"job": job(state)}}, sent=ask) for state in ("queued", "done")]
    answers = [{"start": job("queued")}, *({"job": job(state)} for state in ["queued"] * 4 + ["done"])]
    assert run(entries, Scripted({"POST /graphql": [(200, {"data": each}) for each in answers]})).passed


@pytest.mark.parametrize("theirs", [0, 1, 4, 40])
@pytest.mark.parametrize("ours", [0, 1, 4, 30])
def test_two_recordings_fold_without_a_pause(run, pauses, tmp_path, ours, theirs):
    again = [har_entry(f"GET /jobs/{id}", job("done", id, progress=100, file_id=id + 20)) for id in (1, 7)]
    twin = write_har(tmp_path / "twin.har", [*export(theirs, id=7), again[1]])
    assert verdicts(run([*export(ours), again[0]], recording=twin)) == [True] * (ours + 4)
    assert not pauses


@pytest.mark.parametrize(("finished", "agrees"), [("10:00:20", True), ("09:00:00", False), ("10:05:00", False)])
def test_a_job_may_finish_at_any_time_between_its_write_and_its_outcome(run, tmp_path, finished, agrees):
    def side(finished, read):
        done = har_entry("GET /jobs/1", job("done", finished_at=f"2026-03-02T{finished}.500Z"))
        return [export(0)[0], done | {"startedDateTime": f"2026-03-02T{read}Z"}]

    twin = write_har(tmp_path / "twin.har", side(finished, "10:01:00"))
    assert verdicts(run(side("10:00:00", "10:00:01"), recording=twin)) == [True, agrees]


def test_a_recording_that_ends_pending_says_so(run, pauses, tmp_path):
    result = run(export(1)[:3], recording=write_har(tmp_path / "twin.har", export(4)[:5]))
    assert "never reached this outcome" in result.steps[2].differences[0].note
    assert not pauses


def test_a_recorded_stale_read_is_no_poll(run, tmp_path):
    write, fresh = har_entry("PUT /notes/1", NOTE, sent=NOTE), har_entry("GET /notes/1", NOTE)
    twin = write_har(tmp_path / "twin.har", [write, har_entry("GET /notes/1", NOTE | {"text": "tea"}), fresh])
    assert verdicts(run([write, fresh], recording=twin)) == [True, False]
    assert main(["diff", str(tmp_path / "probe.har"), str(twin)]) == 1


def test_diff_folds_polls_and_counts_them(tmp_path, capsys):
    files = [str(write_har(tmp_path / f"{polls}.har", export(polls))) for polls in (1, 4)]
    assert main(["diff", *files]) == 0
    assert "baseline 4 steps, candidate 7 steps" in capsys.readouterr().out


@pytest.mark.parametrize("mode", ["replay", "confirmed", "predict"])
@pytest.mark.parametrize("polls", [0, 2, 5])
def test_the_built_in_environment_reaches_the_captured_outcome(run, pauses, tmp_path, mode, polls):
    assert verdicts(run(export(polls), evidence=write_har(tmp_path / "c.har", export(2)), mode=mode)) == [True] * (
        polls + 3
    )
    assert not pauses


def served(fake):
    def respond(handler):
        line = f"{handler.command} {handler.path}"
        status, body = fake.script[line][min(fake.asked[line], len(fake.script[line]) - 1)]
        fake.asked[line] += 1
        reply(handler, status, body, [("Content-Type", "application/json")])

    return http_server(respond)


@pytest.mark.parametrize("needed", [(0, 5), (5, 0), (1, 1)])
@pytest.mark.parametrize("source", ["recording", "plan"])
def test_two_live_versions_each_take_their_time(tmp_path, source, needed):
    probe = write_har(tmp_path / "probe.har", export(2))
    if source == "plan":
        steps = [{"method": "POST", "path": "/jobs", "save": {"job": "/id"}}, {"path": "/jobs/{job}"}]
        probe = tmp_path / "plan.json"
        probe.write_text(json.dumps({"steps": steps}), encoding="utf-8")
    fakes = [exporter(*[RUNNING] * count, DONE) for count in needed]
    with served(fakes[0]) as old, served(fakes[1]) as new:
        assert check(probe, baseline=old.url, http=new.url).agreement == 1
    assert [(fake.asked["POST /jobs"], fake.asked["GET /jobs/7"]) for fake in fakes] == [(1, n + 1) for n in needed]


@pytest.mark.parametrize(("needed", "kept"), [(0, 0), (1, 1), (9, 3)])
def test_record_waits_and_keeps_the_signs_of_it(tmp_path, needed, kept):
    probe = write_har(tmp_path / "probe.har", export(2))
    with served(exporter(*[(202, {})] * needed, DONE)) as server:
        assert main(["record", f"--env-http={server.url}", str(probe), "-o", str(probe)]) == 0
    assert [answer.status for _, _, answer in read_recording(probe).answered] == [202] * (kept + 1) + [200, 200]


def test_record_keeps_the_old_file_if_the_outcome_never_comes(tmp_path, capsys):
    probe = write_har(tmp_path / "probe.har", export(2))
    before = probe.read_bytes()
    with served(exporter(RUNNING)) as server:
        assert main(["record", f"--env-http={server.url}", "--env-timeout=1", str(probe), "-o", str(probe)]) != 0
    assert "record 3 never reached its outcome" in capsys.readouterr().err
    assert probe.read_bytes() == before


def at_once(entries, took=80):
    return [each | {"startedDateTime": f"2026-03-02T10:00:01.00{n}Z", "time": took} for n, each in enumerate(entries)]


READS = [har_entry("GET /me", {"name": "ann"}), har_entry("GET /notes/1", NOTE), har_entry("GET /notes/2", {"id": 2})]


@pytest.mark.parametrize("order", list(permutations(READS)))
@pytest.mark.parametrize("took", [(80, 80), (80, 0), (0, 80)])
def test_overlapping_reads_come_in_any_order(run, tmp_path, order, took):
    twin = write_har(tmp_path / "twin.har", at_once(order, took[1]))
    assert run(at_once(READS, took[0]), recording=twin).passed
    assert main(["diff", str(tmp_path / "probe.har"), str(twin)]) == 0


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_overlapping_reads_of_random_ids_pair_by_their_entities(run, tmp_path, order):
    def side(ids, order):
        notes = [{"id": id, "text": text} for id, text in zip(ids, ("tea", "milk", "rice"), strict=True)]
        reads = at_once([har_entry(f"GET /notes/{notes[at]['id']}", notes[at]) for at in order])
        return [har_entry("GET /notes", notes), *reads, har_entry("GET /me", {})]

    twin = write_har(tmp_path / "twin.har", side(["c81d4e2e9a", "77ab03fe12", "e5f0a6b3d4"], order))
    assert run(side(["9f8e7d6c5b", "1a2b3c4d5e", "5d41402abc"], range(3)), recording=twin).passed


@pytest.mark.parametrize(("entries", "took"), [(READS, 0), ([READS[0], har_entry("DELETE /notes/1", {})], 80)])
def test_other_calls_keep_their_order(run, tmp_path, entries, took):
    twin = write_har(tmp_path / "twin.har", at_once(entries[::-1], took))
    assert not run(at_once(entries, took), recording=twin).passed
    assert main(["diff", str(tmp_path / "probe.har"), str(twin)]) == 1
