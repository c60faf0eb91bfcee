"""Learned rules, used as they were written and under the default options, hide no fault."""

import json
from datetime import timedelta

import pytest

from pytest_envfidelity import check
from pytest_envfidelity.cli.main import main
from pytest_envfidelity.core.errors import InputError
from tests.support import START, har_entry, write_har


@pytest.fixture
def learn(tmp_path):
    """Takes the answers of probe and twin by request line, and gives a judge of the twin with some answers changed."""

    def write(name, answers, start=START):
        return write_har(tmp_path / name, [har_entry(f"GET {path}", body) for path, body in answers.items()], start)

    def learn(live, twin):
        probe, rules = write("p.har", live), tmp_path / "rules.json"
        assert main(["learn-rules", str(probe), str(write("t.har", twin)), "-o", str(rules)]) == 0

        def passes(changed, start=START):
            return check(probe, recording=write("e.har", {**twin, **changed}, start), rules=rules).passed

        assert passes({})
        return passes

    return learn


RUNNING, FINISHED = "/api/jobs/1", "/api/jobs/2"


@pytest.mark.parametrize(
    ("live", "twin", "steady", "noise", "faults", "steady_faults"),
    [
        ("queued", "running", "done", "queued", ["failed", "", None, 1], ["running", "failed"]),
        (False, True, True, False, [None, 1, "true", {}, []], [False]),
        (None, "busy", "busy", None, ["idle", False], [None]),
        (3, 40, 5, 21, [-1, 9999, 21.5, "21", None], [6, 40]),
        (500, 900, 5, 1200, [0, 5000], [600]),
        ("took 13 ms", "took 48 ms", "took 21 ms", "took 7 ms", ["took 4800 ms", "took 48 s"], ["took 22 ms"]),
    ],
)
def test_noise_in_one_entity_excuses_only_its_like(learn, live, twin, steady, noise, faults, steady_faults):
    passes = learn(*({RUNNING: {"v": value}, FINISHED: {"v": steady}} for value in (live, twin)))
    assert passes({RUNNING: {"v": noise}})
    assert not passes({RUNNING: {}})
    assert [fault for fault in faults if passes({RUNNING: {"v": fault}})] == []
    assert [fault for fault in steady_faults if passes({FINISHED: {"v": fault}})] == []


def test_a_rule_stays_with_its_tool(learn):
    passes = learn(*({"/api/stats": {"total": total}, "/api/cart": {"total": 4}} for total in (3, 5)))
    assert (passes({"/api/stats": {"total": 4}}), passes({"/api/cart": {"total": 5}})) == (True, False)


@pytest.mark.parametrize(("live", "twin", "later"), [("3454", "4463", "5335"), ("abab", "baab", "bbba")])
def test_values_that_were_equal_by_luck_are_noise_too(learn, live, twin, later):
    def answers(values):
        return {f"/api/jobs/{100 + n}": {"v": int(each) if each.isdigit() else each} for n, each in enumerate(values)}

    assert learn(answers(live), answers(twin))(answers(later))


def test_a_time_may_drift_as_it_did_and_moves_with_the_environments_clock(learn):
    def job(**offset):
        return {RUNNING: {"next_run": (START + timedelta(**offset)).isoformat()}}

    passes = learn(job(minutes=10), job(minutes=40))
    assert passes(job(minutes=55))
    assert passes(job(days=400, minutes=55), START + timedelta(days=400))
    assert not passes(job(days=200), START + timedelta(days=400))
    assert [days for days in (1, -1, -20_000) if passes(job(days=days))] == []


def test_a_shuffled_list_must_keep_its_items_and_a_sorted_one_its_order(learn):
    def tags(names, ordered="abc"):
        return {"/api/tags": [{"name": n} for n in names], "/api/tags?sort=name": [{"name": n} for n in ordered]}

    passes = learn(tags("bca"), tags("cab"))
    assert passes(tags("acb"))
    assert [fault for fault in (("ca",), ("caa",), ("cabd",), ("cab", "cba")) if passes(tags(*fault))] == []


@pytest.mark.parametrize(
    ("live", "twin", "steady"),
    [("open sesame!", "let me in, now", "x"), (481516, 481599, 481520), ("pass 1234", "pass 8765", "pass 4321")],
)
def test_no_rule_lists_bounds_or_fingerprints_a_credential(tmp_path, capsys, live, twin, steady):
    def recording(name, value):
        answers = {RUNNING: value, FINISHED: steady}
        return str(write_har(tmp_path / name, [har_entry(f"GET {at}", {"password": answers[at]}) for at in answers]))

    assert main(["learn-rules", recording("p.har", live), recording("t.har", twin)]) == 0
    written = capsys.readouterr().out
    assert [each for each in (str(live), '"values": [', '"min"', '"except"') if each in written] == []


def test_rules_of_format_1_mean_what_they_did_and_those_by_hand_take_the_new_members(tmp_path):
    def passes(version, rule, live, env):
        rules = tmp_path / "rules.json"
        document = {"rules_format": version, "rules": [{"path": "body.v", "reason": "noise", **rule}]}
        rules.write_text(json.dumps(document), encoding="utf-8")
        probe, other = (
            write_har(tmp_path / name, [har_entry("GET /api/me", {"v": value})])
            for name, value in (("p.har", live), ("e.har", env))
        )
        return check(probe, recording=other, rules=rules).passed

    assert passes(1, {"rule": "regex", "pattern": "(?s)^.+$", "replace": "<text>"}, "done", "failed")
    assert passes(1, {"rule": "tolerance", "abs": "200"}, 3, -7.5)
    choice = {"rule": "one_of", "values": ["red", "blue"], "except": ["blue"]}
    assert (passes(2, choice, "red", "blue"), passes(2, choice, "blue", "red")) == (True, False)
    with pytest.raises(InputError, match="'min' is not a number"):
        passes(2, {"rule": "tolerance", "abs": 1, "min": "low"}, 1, 2)
    with pytest.raises(InputError, match="takes no 'except'"):
        passes(2, {"rule": "ignore", "except": [1]}, 1, 2)
