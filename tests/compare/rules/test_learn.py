import json
import re
from dataclasses import replace

import pytest

from pytest_envfidelity.cli.main import main
from pytest_envfidelity.compare.options import CompareOptions
from pytest_envfidelity.compare.rules.learn import allowances_of, learn_rules
from pytest_envfidelity.compare.rules.load import accepted_in, load_leniency
from pytest_envfidelity.compare.runner import run_probe
from pytest_envfidelity.environments.recorded import RecordedEnvironment
from pytest_envfidelity.manifest.infer import infer_manifest
from pytest_envfidelity.recording.read import read_recording
from tests.support import ROOT, har_entry, read_json, write_har

UUIDS = [f"{digit * 4}abcd-1111-4222-8333-{digit * 12}" for digit in "1234"]


class Lesson:
    """Rules learned from one pair of bodies, to try on others."""

    def __init__(self, folder, live, twin, options):
        self.folder, self.options = folder, options
        probe, environment, manifest = self._sides(live, twin)
        self.document = learn_rules([probe], environment, manifest, options)
        self.rules = self.document["rules"]

    def passes(self, live, env, **options):
        chosen = replace(self.options, leniency=allowances_of(self.document), **options)
        return run_probe(*self._sides(live, env), chosen)[0].equal_with_rules

    def _sides(self, live, env):
        probe = read_recording(write_har(self.folder / "p.har", [har_entry("GET /notes", live)]))
        twin = write_har(self.folder / "t.har", [har_entry("GET /notes", env, origin="http://twin.test")])
        return probe, RecordedEnvironment(twin, [probe]), infer_manifest([probe])


@pytest.fixture
def learn(tmp_path):
    return lambda live, twin, **options: Lesson(tmp_path, live, twin, CompareOptions(**{"ids": "named", **options}))


@pytest.mark.parametrize(
    ("live", "twin", "more_noise", "faults"),
    [
        ("No note 12 in box 3", "No note 16 in box 3", "No note 170 in box 3", ["No note 16 in box 4", "No memo 16"]),
        (
            f"lock/{UUIDS[0]}",
            f"lock/{UUIDS[1]}",
            f"lock/{UUIDS[2]}",
            [f"key/{UUIDS[1]}", "lock/7", "lock/00000000-0000-0000-0000-000000000000"],
        ),
        ("<4K2di7WBXB@a>", "<4WFgz7toOQ@a>", "<abcdefghij@a>", ["<4WFgz7toOQ@b>", "<4WFgz7toOQ9@a>"]),
        ("lake_9f3a", "lake_c071", "lake_1234", ["pond_c071", "lake_view"]),
        ("i/+Pr8O5NoNes78d9bnI/Hts=", "ZLlJEIP6aCS1d7nB+KAupfZp=", "Z9iMz9S2GakFRVKXv5pQexBw=", ["none"]),
        (
            "2026-03-02.10:00:01",
            "2026-03-02.10:00:31",
            "2026-03-02.10:12:13",
            ["2026-03-03.10:00:01", "2026-03-02 10:00:31", "2026-03-02"],
        ),
        ("2026-03-02T10:00:01.5Z", "2026-03-02T10:00:02Z", "2026-03-02T10:00:02.25Z", ["2026-03-02T10:00:02+00:00"]),
        (
            "Mon, 2 Mar 2026 10:00:01 GMT",
            "Mon, 2 Mar 2026 10:00:09 GMT",
            "Mon, 2 Mar 2026 10:04:09 GMT",
            ["Monday", "Thu, 1 Jan 1970 00:00:00 GMT"],
        ),
        (1772445600123, 1772445609456, 1772445999999, [1872445609456, 1772445609, "1772445609456"]),
        (
            "http://app.test/a",
            "http://twin.test/a",
            "http://twin.test/a",
            ["https://twin.test/a", "http://twin.test/b"],
        ),
        (0.41, 0.62, 0.95, [25.0, "0.62", -0.1, 0]),
    ],
)
def test_a_rule_takes_more_of_the_same_noise_and_nothing_else(learn, live, twin, more_noise, faults):
    lesson = learn({"v": live}, {"v": twin})
    assert lesson.passes({"v": live}, {"v": more_noise})
    for fault in (*({"v": each} for each in (*faults, None)), {}):
        assert not lesson.passes({"v": live}, fault), fault
    assert not lesson.passes({"w": live}, {"w": twin})


def test_an_id_in_text_must_be_the_right_one(learn):
    def note(own, linked):
        return {"id": own, "url": f"/notes/{linked}"}

    lesson = learn(note(12, 12), note(16, 16))
    assert lesson.passes(note(3, 3), note(9, 9))
    assert not lesson.passes(note(3, 3), note(9, 10))


def test_rules_for_named_take_nothing_from_inferred(learn):
    lesson = learn({"id": 12, "url": "/notes/12"}, {"id": 16, "url": "/notes/16"})
    assert [rule["ids"] for rule in lesson.rules] == ["named"]
    assert not lesson.passes({"id": 12, "url": "/notes/12"}, {"id": 16, "url": "/notes/12"}, ids="inferred")


def test_paths_cover_all_items_and_a_member_that_is_noisy_under_several_parents(learn):
    def body(token):
        return {"items": [{"etag": token, "nonce": token}], "owner": {"etag": token}}

    assert [rule["path"] for rule in learn(body(UUIDS[0]), body(UUIDS[1])).rules] == ["$..etag", "body.items[].nonce"]


@pytest.mark.parametrize("items", [[{"name": "a"}, {"name": "b"}], [{"n": 1, "k": "x"}, {"n": 2, "k": "x"}], [1, 2]])
def test_a_shuffled_list_gets_a_sort_and_its_values_no_rule(learn, items):
    lesson = learn({"items": items}, {"items": items[::-1]})
    assert [(rule["rule"], rule["tool"]) for rule in lesson.rules] == [("sort", ["get_notes"])]
    assert lesson.passes({"items": items}, {"items": items[::-1]})


def test_rules_for_words_and_flags_are_marked_and_held_to_their_tool(learn):
    live, twin = {"tip": "Drink water", "cached": True}, {"tip": "Take a walk", "cached": False}
    lesson = learn(live, twin)
    assert [(rule["reason"][:6], rule["tool"]) for rule in lesson.rules] == [("REVIEW", ["get_notes"])] * 2
    assert lesson.passes(live, twin)
    assert not lesson.passes(live, {**twin, "tip": None})


@pytest.mark.parametrize(
    ("live", "twin"),
    [({"a": 1}, {"a": 1}), ({"a": 1}, {}), ("yes", "no"), ({"a": {"b": 1}}, {"a": None}), (["a", "b"], ["b"])],
)
def test_no_rule_for_what_is_equal_or_differs_in_structure(learn, live, twin):
    assert learn(live, twin).rules == []


def test_evidence_names_the_step_and_masks_credentials(tmp_path, capsys):
    files = [write_har(tmp_path / f"{at}.har", [har_entry("GET /notes", {"api_key": UUIDS[at]})]) for at in (0, 1)]
    assert main(["learn-rules", *map(str, files), "--env-ids=named"]) == 0
    [evidence] = [rule["evidence"] for rule in json.loads(capsys.readouterr().out)["rules"]]
    shown = {"probe": '"REDACTED-1"', "twin": '"REDACTED-2"'}
    example = {"step": "0.har::000-get_notes", "pointer": "/api_key", **shown}
    assert evidence == {"values": 1, "steps": 1, "examples": [example]}


def test_rules_from_three_real_probes_hold_for_the_fourth(corpus):
    held_out, *probes = map(read_recording, sorted((corpus / "kinto" / "probes").iterdir()))
    twins = RecordedEnvironment(corpus / "kinto" / "twins", [held_out, *probes])
    rules = allowances_of(learn_rules(probes, twins, None, CompareOptions(ids="named")))
    results = run_probe(held_out, twins, None, CompareOptions(ids="named", leniency=rules))
    assert not all(each.equal for each in results)
    assert all(each.equal_with_rules for each in results)


@pytest.fixture
def command(tmp_path, capsys):
    def run(twin_entries, *more):
        write_har(tmp_path / "p.har", [har_entry("GET /a", {"v": UUIDS[0]}), har_entry("GET /b", {"v": "done"})])
        write_har(tmp_path / "t.har", twin_entries)
        status = main(["learn-rules", f"--probe={tmp_path / 'p.har'}", f"--env-recording={tmp_path / 't.har'}", *more])
        return status, capsys.readouterr().err

    return run


def test_the_command_writes_a_file_that_loads_and_says_what_is_left(command, tmp_path):
    twin = [har_entry("GET /a", {"v": UUIDS[1]}), har_entry("GET /b", {"v": "failed"}, 500)]
    status, said = command(twin, "--env-ids=named", "-o", str(tmp_path / "rules.json"))
    assert (status, read_json(tmp_path / "rules.json")["rules_format"]) == (0, 2)
    assert load_leniency(tmp_path / "rules.json", None).rule_labels == ("rules[0] (body.v): regex",)
    assert "Of 2 steps, 0 agree without rules and 1 with them" in said
    assert "not explained: p.har::001-get_b: status" in said


def test_the_command_refuses_what_is_no_twin_and_never_overwrites_one(command, tmp_path):
    status, said = command([har_entry("GET /other", 1)], "-o", str(tmp_path / "rules.json"))
    assert (status, "none of the probes' calls" in said, (tmp_path / "rules.json").exists()) == (4, True, False)
    assert command([har_entry("GET /a", 1)], "-o", str(tmp_path / "t.har"))[0] == 4
    assert main(["learn-rules", f"--probe={tmp_path / 'p.har'}"]) == 4


def test_the_manuals_examples_load():
    page = (ROOT / "docs" / "rules.md").read_text(encoding="utf-8")
    rules, *_, accepted = map(json.loads, re.findall(r"(?s)```json\n(.*?)```", page))
    assert (len(allowances_of(rules).rule_labels), len(accepted_in(accepted, ROOT))) == (5, 2)


@pytest.mark.parametrize("seen", [("aB3dE9xQ", "Zk81LmPq"), ("aB-dE9xQ", "Zk81Lm_q")])
def test_a_rule_for_short_random_ids_holds_for_those_with_a_dash_or_an_underscore(learn, seen):
    def note(own, linked=None):
        return {"id": own, "uri": f"/notes/{linked or own}"}

    lesson = learn(*map(note, seen))
    assert lesson.passes(note("-q7Rt_2W"), note("Hn4-x0Ya"))
    assert lesson.passes(note("pq7RtA2W"), note("Hn4bx0Y-"))
    assert not lesson.passes(note("-q7Rt_2W"), note("Hn4-x0Ya", "Uu8_c3Vd"))


def test_words_with_dashes_are_no_tokens(learn):
    assert learn({"state": "in-stock"}, {"state": "sold-out"}).rules[0]["reason"].startswith("REVIEW")


def test_probes_and_twins_may_be_given_by_position(tmp_path, capsys):
    probe, twin = (write_har(tmp_path / f"{at}.har", [har_entry("GET /a", {"v": UUIDS[at]})]) for at in (0, 1))
    for spelling in ([probe, twin], [probe, f"--env-recording={twin}"], [f"--probe={probe}", twin]):
        assert main(["learn-rules", "--env-ids=named", *map(str, spelling)]) == 0
        assert [rule["path"] for rule in json.loads(capsys.readouterr().out)["rules"]] == ["body.v"]
    assert main(["learn-rules", str(probe)]) == 4


def test_a_timing_that_fits_the_twins_call_still_gets_a_rule_for_a_quicker_stand_in(tmp_path):
    probe, twin, capture = (
        write_har(tmp_path / f"{took}.har", [{**har_entry("GET /search", {"took": took}), "time": 400}])
        for took in (300, 340, 320)
    )
    rules = tmp_path / "rules.json"
    assert main(["learn-rules", str(probe), str(twin), "-o", str(rules)]) == 0
    against_the_simulator = ["compare", str(probe), f"--env-evidence={capture}"]
    assert [main([*against_the_simulator, *more]) for more in ([], [f"--env-rules={rules}"])] == [1, 0]
