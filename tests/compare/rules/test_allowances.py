import json

import pytest

from pytest_envfidelity.compare.options import CompareOptions
from pytest_envfidelity.compare.rules import patterns
from pytest_envfidelity.compare.rules.load import load_leniency
from pytest_envfidelity.compare.runner import run_probe
from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.environments.recorded import RecordedEnvironment
from pytest_envfidelity.manifest.infer import infer_manifest
from pytest_envfidelity.recording.read import read_recording
from tests.support import har_entry, write_har


def rule(path, kind, **members):
    return {"path": path, "rule": kind, "reason": "noise", **members}


def change(path, **members):
    return {"path": path, "approver": "the API's owner", "reason": "intended", **members}


def notes(body=None, status=200, **keywords):
    return {"entry": har_entry("GET /notes", body, status, **keywords)}


@pytest.fixture
def load(tmp_path):
    def run(*entries):
        for name, key in (("rules", "rule"), ("accepted", "approver")):
            document = {name: [entry for entry in entries if key in entry]}
            (tmp_path / name).write_text(json.dumps(document), encoding="utf-8")
        return load_leniency(tmp_path / "rules", tmp_path / "accepted")

    return run


@pytest.fixture
def judge(tmp_path, load):
    """The result of one step. Each side is a body, or what `notes` gives."""

    def run(live, env, *entries, **options):
        ours, theirs = (side if isinstance(side, dict) and "entry" in side else notes(side) for side in (live, env))
        probe = read_recording(write_har(tmp_path / "crud.har", [ours["entry"]]))
        environment = RecordedEnvironment(write_har(tmp_path / "twin.har", [theirs["entry"]]), [probe])
        chosen = CompareOptions(leniency=load(*entries), **{"ids": "named", **options})
        return run_probe(probe, environment, infer_manifest([probe]), chosen)[0]

    return run


@pytest.fixture
def left(judge):
    """What remains of a step that differs without rules."""

    def run(*arguments, **options):
        result = judge(*arguments, **options)
        assert not result.equal
        return [f"{each.category} {each.header or each.pointer}".strip() for each in result.remaining]

    return run


@pytest.mark.parametrize("other", ["b", None, 5, {"deep": []}])
def test_ignore_takes_any_value_but_only_at_its_path(left, other):
    assert left({"at": "a", "n": 1}, {"at": other, "n": 2}, rule("body.at", "ignore")) == ["value /n"]


@pytest.mark.parametrize("path", ["body.at", "$..at", "$.*", "/at"])
def test_ignore_notices_a_member_that_vanished_or_appeared(left, path):
    assert left({"at": "a"}, {}, rule(path, "ignore")) == ["missing-field /at"]
    assert left({}, {"at": "a"}, rule(path, "ignore")) == ["extra-field /at"]


def test_ignore_covers_what_lies_below_but_not_the_length_above(left):
    assert left({"meta": {"a": 1, "b": [1]}}, {"meta": {"b": []}}, rule("body.meta", "ignore")) == []
    assert left({"ms": [1, 2]}, {"ms": [3]}, rule("body.ms[]", "ignore")) == ["length /ms"]


def test_a_rule_for_the_whole_body_leaves_the_status(left):
    assert left(notes({"a": 1}), notes({"b": 1}, 500), rule("$", "ignore")) == ["status"]


@pytest.mark.parametrize(
    ("other", "expected"), [("INV-000042", []), ("INV-42", ["value /ref"]), (None, ["value /ref"])]
)
def test_regex_keeps_the_format(left, other, expected):
    numbered = rule("body.ref", "regex", pattern="^INV-[0-9]{6}$", replace="INV-<n>")
    assert left({"ref": "INV-000007"}, {"ref": other}, numbered) == expected


@pytest.mark.parametrize(("other", "expected"), [(34, []), ("34", ["value /n"]), (345, ["value /n"])])
def test_regex_reads_numbers_but_keeps_their_type(left, other, expected):
    assert left({"n": 12}, {"n": other}, rule("body.n", "regex", pattern=r"^\d\d$")) == expected


def test_regex_on_a_text_body(left):
    ours, theirs = notes(), notes()
    ours["entry"]["response"]["content"] = {"mimeType": "text/plain", "text": "a b\r\n"}
    theirs["entry"]["response"]["content"] = {"mimeType": "text/plain", "text": "a b\n"}
    assert left(ours, theirs, rule("$", "regex", pattern="\r", replace="")) == []


def test_rules_for_one_place_apply_in_turn(left):
    rules = rule("body.t", "regex", pattern=r"(\d),(\d)", replace=r"\1.\2"), rule("body.t", "round", digits=0)
    assert left({"t": "1,9"}, {"t": "2.2"}, *rules) == []


@pytest.mark.parametrize(("length", "count"), [(90, 1), (23, 1000)])
def test_a_pattern_cannot_hang_a_run_on_one_value_or_over_many(load, monkeypatch, length, count):
    monkeypatch.setattr(patterns, "TIME_LIMIT", 0.2)
    allowances = load(rule("$.text", "regex", pattern="^(a|aa)+$"))
    with pytest.raises(InputError, match=r"rules\[0\] \(\$\.text\): the pattern takes too long"):
        allowances.used_in_column("notes", "text", *["a" * length + "!"] * count)


@pytest.mark.parametrize(
    ("ours", "theirs", "members", "same"),
    [
        (0.12341, 0.12349, {"digits": 3}, True),
        (0.1234, 0.1236, {"digits": 3}, False),
        (2.665, 2.66, {"digits": 2}, True),
        (2.675, 2.68, {"digits": 2, "mode": "half_up"}, True),
        (1.99, 1, {"digits": 0, "mode": "down"}, True),
        (1240, 1201, {"digits": -2}, True),
        ("-0.001", "0.002", {"digits": 2}, True),
        (1, True, {"digits": 0}, False),
        (1e300, float("inf"), {"digits": 30}, False),
    ],
)
def test_round_works_in_decimals(left, ours, theirs, members, same):
    assert (left({"n": ours}, {"n": theirs}, rule("body.n", "round", **members)) == []) is same


@pytest.mark.parametrize(
    ("ours", "theirs", "members", "same"),
    [
        (1.0, 1.1, {"abs": "0.1"}, True),
        (1.0, 1.1000001, {"abs": 0.1}, False),
        (1000, 1010, {"rel": "0.01"}, True),
        (1000, 1011, {"rel": "0.01"}, False),
        (0, 0.5, {"abs": 1, "rel": "0.01"}, True),
        ("1.00", "1.01", {"abs": "0.01"}, True),
        (1, "1", {"abs": 1}, False),
        (True, False, {"abs": 1}, False),
        (2**70, 2**70 + 2, {"abs": 1}, False),
    ],
)
def test_tolerance_works_in_decimals(left, ours, theirs, members, same):
    assert (left({"n": ours}, {"n": theirs}, rule("body.n", "tolerance", **members)) == []) is same


def test_sort_forgives_the_order_alone(left):
    ours = {"lines": [{"no": 1, "kg": 1.0}, {"no": 2, "kg": 2.0}, {"no": 10, "kg": 3.0}]}
    by_number = rule("body.lines", "sort", by="no")
    assert left(ours, {"lines": ours["lines"][::-1]}, by_number) == []
    theirs = {"lines": [{"no": 10, "kg": 3.001}, {"no": 2, "kg": 2.001}, {"no": 1, "kg": 1.0}]}
    assert left(ours, theirs, by_number) == ["value /lines/1/kg", "value /lines/2/kg"]
    assert left(ours, theirs, by_number, rule("body.lines[].kg", "tolerance", abs="0.01")) == []


def test_sort_without_a_key_keeps_duplicates(left):
    assert left([1, 2, 2], [2, 1, 2], rule("$", "sort")) == []
    assert left([1, 2, 2], [2, 1, 1], rule("$", "sort")) != []


def test_items_that_tie_keep_their_order(left):
    ours = [{"name": "a", "rank": 1}, {"name": "b", "rank": 1}]
    assert left(ours, ours[::-1], rule("$", "sort", by="rank")) == ["order"]
    assert left(ours, ours[::-1], rule("$", "sort", by=["rank", "name"])) == []


def test_noise_goes_before_sorting(left):
    ours, theirs = [{"at": 1, "n": 1}, {"at": 2, "n": 2}], [{"at": 3, "n": 2}, {"at": 4, "n": 1}]
    assert left(ours, theirs, rule("$", "sort"), rule("$[*].at", "ignore")) == []


def test_a_pointer_from_a_report_follows_its_item(left):
    ours, theirs = [{"name": "a", "n": 1}, {"name": "b", "n": 2}], [{"name": "b", "n": 9}, {"name": "a", "n": 1}]
    assert left(ours, theirs, rule("/1/n", "ignore")) == ["order"]


def test_what_remains_shows_the_values_as_answered(judge):
    result = judge({"t": "run 1 ok"}, {"t": "run 2 bad"}, rule("body.t", "regex", pattern=r"\d"))
    assert result.remaining == result.differences


def test_scopes(left):
    for scope in ({"tool": "get_notes"}, {"tool": ["get_tags", "get_notes"]}, {"ids": "named"}):
        assert left({"n": 1}, {"n": 2}, rule("body.n", "ignore", **scope)) == []
    for scope in ({"tool": "get_tags"}, {"table": "notes"}, {"ids": "inferred"}):
        assert left({"n": 1}, {"n": 2}, rule("body.n", "ignore", **scope)) == ["value /n"]


def test_headers(left):
    ours, theirs = (notes(1, answer_headers={"X-Node": name, "X-Total": name}) for name in ("web-1", "web-2"))
    assert left(ours, theirs, rule("headers.X-Node", "regex", pattern=r"\d"), headers=True) == ["value x-total"]


def test_a_rule_is_used_where_it_has_something_to_work_on(judge):
    body = {"text": "a", "n": 1}
    idle = rule("body.gone", "ignore"), rule("body.text", "regex", pattern="z"), rule("body.n", "sort")
    assert judge(body, body, *idle, rule("body.n", "round", digits=1)).rules_used == ("rules[3] (body.n): round",)


def test_an_accepted_change_covers_its_path_and_below(judge):
    ours, theirs = {"error": {"text": "a", "old": 1}, "n": 1}, {"error": {"text": "b"}, "n": 2}
    result = judge(ours, theirs, change("body.error"), change("body.other"))
    assert [each.pointer for each in result.remaining] == ["/n"]
    assert result.accepted_used == ("accepted[0] (body.error)",)
    assert judge(ours, ours, change("body.error")).accepted_used == ()


def test_accepting_a_member_a_category_a_status_or_a_whole_step(left):
    assert left({"a": 1}, {}, change("body.a")) == []
    assert left({"a": 1}, {"b": 1}, change("body", category="extra-field")) == ["missing-field /a"]
    assert left(notes({"a": 1}), notes({"a": 2}, 201), change("status")) == ["value /a"]
    gone = {"entry": har_entry("GET /other", 1)}
    assert left(1, gone, change("body")) == ["not-served"]
    assert left(1, gone, change("$")) == []


def test_cases(left):
    for case in ("probes/crud.har::000-get_notes", "crud.har::0", "crud", "crud.har", "000-get_notes", "get_notes"):
        assert left(1, 2, change("body", cases=["other", case])) == []
    for case in ("reads.har::000-get_notes", "crud.har::001", "crud.har::000-get_tags", "reads", "get_tags"):
        assert left(1, 2, change("body", cases=[case])) == ["value"]


def test_database_columns(load):
    allowances = load(
        rule("$..updated_at", "ignore"),
        rule("$.total", "tolerance", abs="0.01", table="orders"),
        rule("$.meta.tags", "sort"),
        rule("$.name", "ignore", tool="get_notes"),
        rule("$", "ignore"),
    )
    assert [allowances.ignores_column("orders", name) for name in ("updated_at", "total", "name")] == [1, 0, 0]
    assert allowances.equal_in_column("orders", "total", "1.00", "1.01")
    assert not allowances.equal_in_column("refunds", "total", "1.00", "1.01")
    ours = {"tags": ["a", "b"], "updated_at": 1}
    assert allowances.equal_in_column("orders", "meta", ours, {"tags": ["b", "a"], "updated_at": 2})
    assert not allowances.equal_in_column("orders", "meta", ours, {"tags": ["b", "a"]})
    assert allowances.used_in_column("orders", "total", 1) == ("rules[1] ($.total): tolerance",)
