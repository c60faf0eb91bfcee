import hashlib
from datetime import timedelta

import pytest

from pytest_envfidelity.compare.options import CompareOptions
from pytest_envfidelity.compare.runner import run_probe
from pytest_envfidelity.core.environment import accepts_unknown_bodies
from pytest_envfidelity.core.errors import EnvironmentFailure, InputError, NotServed
from pytest_envfidelity.core.messages import Call
from pytest_envfidelity.environments.recorded import RecordedEnvironment
from pytest_envfidelity.recording.read import read_recording
from pytest_envfidelity.redaction.redactor import Redactor
from pytest_envfidelity.report.transcript import write_transcript
from tests.support import START, har_entry, read_json, write_har


def entry(call, answer):
    line, sent = (call, None) if isinstance(call, str) else call
    return har_entry(line, answer, sent=sent)


@pytest.fixture
def pair(tmp_path):
    """For each call of the probe, the index of the recorded call that answers it. `sent`: the calls, translated."""

    def run(probe, recorded, sent=None, names=()):
        probe_path = write_har(tmp_path / "probe.har", [entry(call, "unseen") for call in probe])
        twin = write_har(tmp_path / "twin.har", [entry(call, [n, *names]) for n, call in enumerate(recorded)])
        calls = read_recording(write_har(tmp_path / "sent.har", [entry(call, None) for call in sent or probe]))
        environment = RecordedEnvironment(twin, [probe_path])
        environment.reset("probe.har")
        return [answering(environment, exchange.call) for exchange in calls.exchanges]

    return run


def answering(environment, call):
    try:
        return environment.answer(call).body.value[0]
    except NotServed:
        return None


def notes(*ids):
    return [f"GET /notes/{each}" for each in ids]


def token(seed):
    return hashlib.sha256(str(seed).encode()).hexdigest()[:20]


def graphql(document, **variables):
    return "POST /graphql", {"query": document, "variables": variables}


def test_a_missing_or_extra_step_leaves_the_rest(pair):
    probe = ["GET /notes", "GET /tags", "PUT /notes/1", "GET /notes"]
    assert pair(probe, ["GET /me", "GET /notes", "PUT /notes/8", "GET /teams", "GET /notes"]) == [1, None, 2, 4]


def test_a_missing_step_does_not_take_its_later_repeat(pair):
    probe = ["GET /notes/1", "PUT /notes/1", "GET /notes/1"]
    sent = [line.replace("1", "5") for line in probe]
    assert pair(probe, sent[1:]) == pair(probe, sent[1:], sent) == [None, 0, 1]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("GET /users", "GET /posts"),
        ("GET /api/users", "GET /api/posts"),
        ("GET /users/me", "GET /users/12"),
        ("GET /users/12.json", "GET /users/search.json"),
        ("GET /v1/users", "GET /v2/users"),
        ("GET /users/1", "PUT /users/1"),
        ("GET /users/1", "GET /users/1/posts"),
        (graphql("{ users { id } }"), graphql("{ posts { id } }")),
    ],
)
def test_other_routes_never_pair(pair, ours, theirs):
    assert pair([ours], [theirs]) == [None]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("7", token(1)), ("7.json", "12.json"), ("Trips(1)", "Trips(5)"), ("eaxZSJPtYb", "NyNfk3jzPo"), ("ada", "grace")],
)
def test_segments_that_may_be_ids_pair(pair, ours, theirs):
    assert pair(notes(ours), notes(theirs), names=["grace"]) == [0]


def test_another_query_or_body_still_pairs(pair):
    probe = ["GET /notes?q=a", ("POST /notes", {"title": "x"})]
    assert pair(probe, ["GET /notes?sort=b", ("POST /notes", {"name": "y"})]) == [0, 1]


@pytest.mark.parametrize("translated", [False, True])
@pytest.mark.parametrize("offset", [0, 1, 4, 100])
@pytest.mark.parametrize("gap", range(5))
def test_a_gap_in_a_run_of_one_route(pair, gap, offset, translated):
    def calls(shift, without=None):
        return [f"PUT /tags/{3 + shift}", *notes(*(10 + n + shift for n in range(5) if n != without))]

    in_recording = pair(calls(0), calls(offset, gap), calls(offset * translated))
    assert in_recording == [*range(gap + 1), None, *range(gap + 1, 5)]
    in_probe = pair(calls(0, gap), calls(offset), calls(offset * translated, gap))
    assert in_probe == [index for index in range(6) if index != gap + 1]


def test_a_missing_and_an_extra_step_in_one_run(pair):
    assert pair(notes(10, 11, 12, 13), notes(10, 12, 13, 99)) == [0, None, 1, 2]
    posts = [("POST /notes", {"title": title, "done": False}) for title in "abcde"]
    assert pair(posts[:4], [posts[0], *posts[2:]]) == [0, None, 1, 2]


def test_translation_tells_random_ids_apart(pair):
    ours, theirs = notes(*map(token, "abc")), notes(*map(token, "xyz"))
    assert pair(ours, theirs[1:], theirs) == [None, 0, 1]
    assert pair(ours, [theirs[0], theirs[2], *notes(token("w"))], theirs)[::2] == [0, 1]


def test_a_later_call_tells_untranslated_random_ids_apart(pair):
    ours, theirs = ([*notes(token(a), token(b)), f"DELETE /notes/{token(b)}"] for a, b in ("ab", "xy"))
    assert pair(ours, theirs[1:]) == [None, 0, 1]


def test_a_repeated_call_gets_each_answer_in_turn(pair):
    assert pair(notes(1, 1, 1), notes(5, 5, 5), notes(1, 5, 5)) == [0, 1, 2]


def test_graphql_calls_pair_by_operation_and_variables(pair):
    def calls(*ids):
        reads = [graphql("query Note($id: ID) { note(id: $id) { title } }", id=str(each)) for each in ids]
        return [graphql("{ notes { id } }"), *reads, graphql(f"mutation {{ drop(id: {ids[-1]}) }}")]

    assert pair(calls(1, 2, 4), calls(6, 9)[1:]) == [None, 0, None, 1, 2]


def test_long_gaps_in_a_long_run(pair):
    ours = [number for number in range(400) if not 300 <= number < 340]
    theirs = [number for number in range(400) if not 100 <= number < 160]
    expected = [theirs.index(number) if number in theirs else None for number in ours]
    assert pair(notes(*ours), notes(*(number + 1000 for number in theirs))) == expected


def test_states_its_own_origin_and_time_and_starts_over_on_reset(tmp_path):
    probe = write_har(tmp_path / "p.har", [har_entry("GET /a", 1)] * 2)
    later = START + timedelta(days=90)
    twin = write_har(tmp_path / "t.har", [har_entry("GET /a", n, origin="https://b.test") for n in (2, 3)], later)
    environment = RecordedEnvironment(twin, [probe])
    for _ in range(2):
        environment.reset("p.har")
        answer = environment.answer(Call("GET", "/a"))
        assert answer.body.value == 2
    assert (answer.facts.origin, answer.facts.answered[0]) == ("https://b.test", later)
    assert accepts_unknown_bodies(environment)
    with pytest.raises(EnvironmentFailure, match=r"other\.har"):
        environment.reset("other.har")


@pytest.mark.parametrize("app", ["kinto", "vendure"])
def test_any_step_dropped_from_a_real_twin_fails_alone(corpus, tmp_path, app):
    probe = read_recording(corpus / app / "probes" / "reads.har")
    entries = read_json(corpus / app / "twins" / "reads.har")["log"]["entries"]
    for gap in range(6, len(entries), 3):
        twin = write_har(tmp_path / "twin.har", entries[:gap] + entries[gap + 1 :])
        results = run_probe(probe, RecordedEnvironment(twin, [probe]), None, CompareOptions(ids="inferred"))
        failed = [(each.step.ordinal, each.differences[0].category) for each in results if not each.equal]
        assert failed == [(gap, "not-served")]


def test_a_transcript_is_a_recording(tmp_path):
    entries = [har_entry("POST /notes", {"id": 1}, sent={}), har_entry("GET /tags", []), har_entry("GET /notes/1", 1)]
    probe = read_recording(write_har(tmp_path / "crud.json", entries))
    twin = write_har(tmp_path / "t.har", [har_entry("POST /notes", {"id": 7}, sent={}), har_entry("GET /notes/7", 1)])
    first = run_probe(probe, RecordedEnvironment(twin, [probe]), None, CompareOptions())
    write_transcript(tmp_path / "out" / "crud.har", first, probe.origin, Redactor())
    second = run_probe(probe, RecordedEnvironment(tmp_path / "out", [probe]), None, CompareOptions())
    assert [each.equal for each in first] == [each.equal for each in second] == [True, False, True]
    assert second[1].differences[0].category == "not-served"


def test_bad_input_is_refused_when_built(tmp_path):
    probe, namesake = (write_har(tmp_path / folder / "crud.har", [har_entry("GET /a", 1)]) for folder in "ab")
    other = write_har(tmp_path / "twins" / "reads.har", [har_entry("GET /a", 1)])
    unanswered = write_har(tmp_path / "unanswered.har", [har_entry("GET /a", None, 0)])
    without_body = har_entry("GET /a", 1)
    without_body["response"]["content"] = {"mimeType": "application/json", "size": 20}
    for path, probes, message in [
        (tmp_path / "absent", [probe], "no such file"),
        (other.parent, [probe], "no recording named crud.har"),
        (other, [probe, namesake], "same file name"),
        (unanswered, [probe], "no answered call"),
        (write_har(tmp_path / "bare.har", [without_body]), [probe], "no response bodies"),
    ]:
        with pytest.raises(InputError, match=message):
            RecordedEnvironment(path, probes)
