import hashlib
import json

import pytest

from pytest_envfidelity.cli.main import main
from pytest_envfidelity.compare.diff.digest import canonical
from tests.support import har_entry, read_json, write_har


def step(name, **members):
    return {"id": name, "operation": "look-up", "request": {"name": name}, "outcome": "success", **members}


def steps(names):
    return [step(name) for name in names]


@pytest.fixture
def diff(tmp_path, capsys):
    """Runs the command on documents or paths. Gives the exit status and the JSON, the text or the error."""

    def run(*sides, text=False):
        paths = []
        for name, side in zip("ab", sides, strict=False):
            paths.append(side if hasattr(side, "suffix") else tmp_path / f"{name}.json")
            if paths[-1] is not side:
                paths[-1].write_text(json.dumps(side), encoding="utf-8")
        status = main(["diff", *map(str, paths), *([] if text else ["--json"])])
        out, err = capsys.readouterr()
        return status, err if status == 4 else out if text else json.loads(out)

    return run


@pytest.fixture
def diff_hars(tmp_path, diff):
    return lambda ours, theirs: diff(write_har(tmp_path / "a.har", ours), write_har(tmp_path / "b.har", theirs))[1]


def test_equal_traces_are_equivalent(diff):
    status, found = diff(steps("abc"), steps("abc"))
    assert (status, found["equivalent"], found["matchingPrefixLength"], found["firstDivergence"]) == (0, True, 3, None)
    assert found["findings"] == []


@pytest.mark.parametrize(
    ("change", "aspect"),
    [
        ({"operation": "store"}, "Operation"),
        ({"request": {"name": "c"}}, "Request"),
        ({"outcome": "error"}, "Outcome"),
        ({"result": None}, "Result"),
    ],
)
def test_each_aspect_is_judged_apart(diff, change, aspect):
    status, found = diff(steps("ab"), [step("a"), step("b", **change)])
    assert status == 1
    assert [key for key, same in found["comparisons"][1].items() if same is False] == [f"same{aspect}"]
    assert found["firstDivergence"] == {"index": 1, "baselineId": "b", "candidateId": "b"}
    assert [each["code"] for each in found["findings"]] == [f"{aspect.upper()}_DIVERGED"]


def test_missing_extra_and_reordered_steps(diff):
    _, found = diff(steps("abcdef"), steps("aebxcd"))
    assert (found["missingStepIds"], found["extraStepIds"], found["reorderedStepIds"]) == (["f"], ["x"], ["e"])
    assert (found["matchingPrefixLength"], found["commonStepCount"], found["orderPreserved"]) == (1, 5, False)


def test_a_trace_that_ends_early_keeps_its_order(diff):
    _, found = diff(steps("ab"), steps("a"))
    assert found["firstDivergence"] == {"index": 1, "baselineId": "b", "candidateId": None}
    assert found["orderPreserved"]


def test_digests_are_of_sorted_json_and_tell_absent_from_null(diff):
    _, found = diff([step("a", request={"y": 2.0, "x": 1})], [step("a", request={"x": 1, "y": 2}, result=None)])
    pair = found["comparisons"][0]
    assert pair["sameRequest"]
    assert pair["baselineRequestSha256"] == hashlib.sha256(b'{"x":1,"y":2}').hexdigest()
    assert pair["baselineResultSha256"] == hashlib.sha256(b'{"present":false}').hexdigest()
    assert pair["candidateResultSha256"] == hashlib.sha256(b'{"present":true,"value":null}').hexdigest()


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ([1e21, 1e20, 1e-7, 0.000001, -0.0, 1.5, 100.0], "[1e+21,100000000000000000000,1e-7,0.000001,0,1.5,100]"),
        ({"\uff5e": 1, "\U0001f600": True}, '{"\U0001f600":true,"\uff5e":1}'),
        ([2**70 + 1, "\ud800"], '[1180591620717411303425,"\\ud800"]'),
    ],
)
def test_canonical_json(value, text):
    assert canonical(value).decode() == text


def test_one_file_may_hold_both_traces(diff):
    assert diff({"baseline": steps("ab"), "candidate": steps("a")})[1]["missingStepIds"] == ["b"]
    assert diff({"steps": steps("a")}, {"candidate": steps("ab")})[1]["extraStepIds"] == ["b"]


def test_an_unknown_outcome_is_a_warning(diff):
    status, found = diff([step("a", outcome="unknown")], [step("a", outcome="unknown")])
    assert (status, found["findingCount"], found["errorCount"]) == (0, 1, 0)


def test_text_names_places_but_no_values(diff):
    ours = [step("a"), step("b\x1b[2J", result={"token": "hunter2"}), step("c")]
    _, text = diff(ours, [step("a"), step("b\x1b[2J", result={"token": "other"})], text=True)
    assert "Matching prefix: 1 step\n" in text
    assert "Missing: c\n" in text
    assert "b\\u001b[2J: the result differs at /token\n" in text
    assert "hunter2" not in text


def test_long_text_shows_the_pairs_that_differ(diff):
    ours = steps(map(str, range(300)))
    _, text = diff(ours, [*ours[:-1], step("299", outcome="error")], text=True)
    assert text.splitlines()[5].split()[0] == "299"
    assert "--json has them all" in text


def test_output_goes_to_a_file(tmp_path, diff):
    diff(steps("a"), steps("b"))
    for name in ("out.json", "out.txt"):
        assert main(["diff", str(tmp_path / "a.json"), str(tmp_path / "b.json"), "-o", str(tmp_path / name)]) == 1
    assert read_json(tmp_path / "out.json")["diff_format"] == 1
    assert (tmp_path / "out.txt").read_text(encoding="utf-8").startswith("Diverged")


@pytest.mark.parametrize(
    ("sides", "message"),
    [
        ((steps("aba"), steps("a")), "a.json: [2]: the id 'a' is also that of [0]"),
        ((steps("a"), {"steps": [step("a", reslt=1)]}), "b.json: steps[0].reslt: unknown member 'reslt'. Did you mean"),
        ((steps("a"), [step("a", outcome="ok")]), "is not a choice"),
        ((steps("a"), {"name": "x"}), "b.json"),
        ((steps("a"),), "nothing to compare it with"),
        (([], []), "neither trace has a step"),
    ],
)
def test_bad_traces(diff, sides, message):
    status, error = diff(*sides)
    assert status == 4
    assert message in error


def test_a_recording_does_not_compare_with_a_trace(diff, samples):
    status, error = diff(samples / "capture.har", steps("a"))
    assert (status, "Give two of a kind" in error) == (4, True)


def test_evidence_is_equivalent_to_the_har_it_was_made_from(diff, samples):
    assert diff(samples / "probe-har.har", samples / "probe-har.json")[1]["matchingPrefixLength"] > 5


def test_recordings_ignore_origin_and_spelling(diff_hars):
    ours = [har_entry("POST /notes?a=1&b=x%20y", {"id": 1, "n": 2}, sent={"a": 1, "b": 2})]
    theirs = [har_entry("POST /notes?b=x+y&a=1", {"n": 2, "id": 1}, sent={"b": 2, "a": 1}, origin="https://b.test")]
    assert diff_hars(ours, theirs)["equivalent"]


def test_recordings_tell_statuses_apart_and_null_from_no_body(diff_hars):
    null = har_entry("GET /a", None, 201)
    null["response"]["content"].update(text="null", size=4)
    pair = diff_hars([har_entry("GET /a")], [null])["comparisons"][0]
    assert (pair["sameRequest"], pair["sameOutcome"], pair["sameResult"]) == (True, False, False)


def test_recordings_with_missing_extra_and_moved_calls(diff_hars):
    ours = ["GET /me", "GET /tags", "GET /notes/1", "PUT /notes/1", "GET /users", "GET /notes"]
    theirs = ["GET /me", "GET /notes/5", "PUT /notes/5", "GET /teams", "GET /notes", "GET /tags"]
    found = diff_hars(map(har_entry, ours), map(har_entry, theirs))
    assert found["reorderedStepIds"] == ["001-get_tags"]
    assert (found["missingStepIds"], found["extraStepIds"]) == (["004-get_users"], ["003-get_teams"])


def test_swapped_calls_of_one_route_are_reordered_not_changed(diff_hars):
    first, second = (har_entry("POST /notes", sent={"title": title}) for title in ("milk", "eggs"))
    found = diff_hars([first, har_entry("GET /notes"), second], [second, har_entry("GET /notes"), first])
    assert not found["orderPreserved"]
    assert [pair["sameRequest"] for pair in found["comparisons"]] == [True] * 3
