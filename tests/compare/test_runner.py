"""Which calls are made, who gets them, and what becomes of a step without an answer."""

import re
from dataclasses import replace

import pytest

from pytest_envfidelity.compare.options import CompareOptions
from pytest_envfidelity.compare.results import CATEGORIES
from pytest_envfidelity.compare.runner import ProbeRun, run_probe
from pytest_envfidelity.compare.steps import outline
from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.errors import EnvironmentFailure, InputError, NotServed, Refused
from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.recording.model import Exchange
from tests.compare.pairs import (
    Pair,
    Scripted,
    ScriptedTools,
    answer,
    exchange,
    found,
    manifest_of,
    probe_of,
    run,
    scripted,
    verdicts,
)
from tests.support import ROOT

OPTIONS = CompareOptions(ids="named")
NOTES = manifest_of(
    "GET /notes?tag", "POST /notes", "GET /notes/{numeric}", "GET /notes/recent", "DELETE /notes/{numeric}"
)
LIST = Pair("GET /notes", [], [])


def run_tools(*pairs, withheld=()):
    environment = scripted(*pairs, kind=ScriptedTools)
    environment.withheld = withheld
    return run_probe(probe_of(*pairs), environment, NOTES, OPTIONS), environment.calls


def test_each_probe_starts_with_a_reset_and_with_empty_maps():
    pairs = Pair("GET /notes/7", {"n": 1}, {"n": 1}), Pair("GET /notes", {"id": 7}, {"id": 1})
    environment = scripted(*pairs)
    for _ in range(2):
        run_probe(probe_of(*pairs), environment, NOTES, OPTIONS)
    assert environment.resets == ["probe.har", "probe.har"]
    assert [call.path for call in environment.calls] == ["/notes/7", "/notes"] * 2


def test_steps_keep_the_recordings_order_and_their_ordinals():
    probe = probe_of(exchange(1, LIST), exchange(0, Pair("GET /notes/recent", [])))
    results = run_probe(probe, scripted(LIST, LIST), NOTES, OPTIONS)
    assert [(each.position, each.step.ordinal, each.tool) for each in results] == [
        (0, 1, "get_notes"),
        (1, 0, "get_notes_recent"),
    ]


def test_unusable_and_foreign_records_are_listed_and_not_sent():
    foreign = replace(exchange(1, LIST), origin="http://fonts.test")
    environment = scripted(LIST)
    probe = probe_of(Exchange(0, None, None, unusable="url-redacted"), foreign, exchange(2, LIST))
    results = run_probe(probe, environment, NOTES, OPTIONS)
    assert [each.step.unobserved for each in results] == ["url-redacted", "other-origin", None]
    assert [each.compared for each in results] == [False, False, True]
    assert len(environment.calls) == 1


def test_a_call_without_a_recorded_answer_is_made_but_not_compared():
    write = Pair("POST /notes", env={"id": 1}, sent={})
    environment = scripted(write, LIST)
    first, _ = run_probe(probe_of(replace(exchange(0, write), answer=None), LIST), environment, NOTES, OPTIONS)
    assert [call.method for call in environment.calls] == ["POST", "GET"]
    assert (first.step.unobserved, first.differences, first.compared) == ("no-response", (), False)


def test_a_tool_set_is_not_asked_without_a_tool_or_for_one_that_it_withholds():
    results, calls = run_tools(Pair("GET /notes/x", {}), Pair("DELETE /notes/1"), withheld=["delete_notes_numeric"])
    assert list(map(found, results)) == [["no-tool"], ["not-served"]]
    assert results[0].differences[0].note.startswith("The nearest is GET /notes/")
    assert [each.tool for each in results] == [None, "delete_notes_numeric"]
    assert calls == []


def test_a_tool_set_does_not_get_query_names_that_the_tool_lacks():
    (result,), (call,) = run_tools(Pair("GET /notes?lang=en&tag=a&lang=de", [], []))
    assert (call.query, result.ignored_query, result.equal) == ((("tag", "a"),), ("lang", "lang"), True)


def test_a_call_that_fails_the_argument_check_is_refused_without_asking():
    (result,), calls = run_tools(Pair("POST /notes", {}, {}, sent=7))
    assert (found(result), calls) == (["refused"], [])
    assert result.differences[0].env.startswith("Invalid arguments: ")


def test_any_other_environment_gets_every_call_whole():
    results = run(Pair("GET /elsewhere?lang=en", {}, {}), Pair("POST /notes?lang=en", {}, {}, sent=7), manifest=NOTES)
    assert [(each.call.target, each.equal) for each in results] == [
        ("/elsewhere?lang=en", True),
        ("/notes?lang=en", True),
    ]
    assert (results[0].tool, results[0].step.name) == (None, "get_elsewhere")


def test_the_tool_is_matched_again_after_translation():
    manifest = manifest_of("GET /notes", "GET /notes/{numeric}")
    _, result = run(Pair("GET /notes", {"id": "abc"}, {"id": "7"}), Pair("GET /notes/abc"), manifest=manifest)
    assert (result.step.tool, result.tool, result.call.path) == (None, "get_notes_numeric", "/notes/7")


def test_a_refusal_stands_alone_with_the_start_of_its_reason():
    refused, withheld = run(Pair("GET /a", {}, Refused("x" * 300)), Pair("GET /b", {}, NotServed("no such call")))
    assert [(each.category, each.env, each.severity) for each in refused.differences] == [
        ("refused", "x" * 200, "critical")
    ]
    assert [(each.category, each.env, each.note) for each in withheld.differences] == [
        ("not-served", None, "no such call")
    ]


def test_a_write_whose_body_was_lost_is_refused_unless_the_environment_takes_it():
    write = Pair("POST /notes", {}, {}, sent=Body.unknown())
    environment = scripted(write)
    assert found(run_probe(probe_of(write), environment, None, OPTIONS)[0]) == ["refused"]
    assert environment.calls == []
    environment.accepts_unknown_bodies = True
    assert run_probe(probe_of(write), environment, None, OPTIONS)[0].equal


def test_credentials_do_not_reach_the_environment():
    (result,) = run(Pair("GET /notes", [], [], headers={"Authorization": "Bearer x", "Accept": "*/*"}))
    assert result.call.headers == (("Accept", "*/*"),)


@pytest.mark.parametrize(
    ("failure", "message"), [(EnvironmentFailure("it is down"), "it is down"), (KeyError("id"), "KeyError: 'id'")]
)
def test_once_the_environment_breaks_no_step_has_a_verdict(failure, message):
    results = run(LIST, Pair("GET /notes", [], failure), LIST)
    assert [each.equal for each in results] == [True, False, False]
    assert results[1].error == results[2].error
    assert results[1].error.startswith(message)


def test_a_failed_reset_is_an_error_on_every_step():
    class Stuck(Scripted):
        def reset(self, probe):
            raise OSError("no database")

    results = run_probe(probe_of(LIST, LIST), Stuck([]), None, OPTIONS)
    assert all(each.error.startswith("reset failed: OSError: no database (test_runner.py:") for each in results)


def test_an_answer_of_the_wrong_type_says_what_to_give():
    (result,) = run_probe(probe_of(LIST), Scripted([{"id": 1}]), None, OPTIONS)
    assert "gave dict" in result.error
    assert "Answer.json" in result.error


@pytest.mark.parametrize(
    ("given", "remedy"),
    [
        (Answer.json(200, [], {"ETag": "1"}), "items()"),
        (Answer(200, Body("[]"), {"TE": "1"}), "items()"),
        (Answer.json(200, [], [("ETag", 1)]), "pairs of texts"),
        (Answer(200, facts=None), "Facts"),
    ],
)
def test_a_part_of_the_wrong_type_is_the_error_of_its_step(given, remedy):
    (result,) = run_probe(probe_of(LIST), Scripted([given]), None, CompareOptions(headers=True))
    assert remedy in result.error


NOT_FOUND = {"error": "no such note"}


@pytest.mark.parametrize(
    ("before", "live_status", "env", "expected"),
    [
        ([], 200, answer(NOT_FOUND, 404), ["unmapped-id", "status"]),
        ([], 200, answer(NOT_FOUND, 404, held_ids={"7"}), ["status"]),
        ([Pair("GET /notes", {"id": 7}, {"id": 1})], 200, answer(NOT_FOUND, 404), ["status"]),
        ([], 409, answer(NOT_FOUND, 404), ["status"]),
        ([], 200, answer(NOT_FOUND, 201), ["status"]),
    ],
    ids=["unknown", "held in the state", "mapped", "the application failed too", "the environment succeeded"],
)
def test_unmapped_id(before, live_status, env, expected):
    assert verdicts(*before, Pair("GET /notes/7", NOT_FOUND, env, status=live_status), manifest=NOTES)[-1] == expected


@pytest.mark.parametrize(
    ("pairs", "fields", "cause"),
    [
        ([LIST], {"response_bodies_selected": False}, "without response bodies"),
        ([Pair("PATCH /notes/1", {})], {"request_bodies_selected": False}, "PATCH calls would be made empty"),
        ([Pair("GET /notes", Body.unknown())], {}, "holds no response bodies"),
        ([replace(exchange(0, LIST), answer=None)], {}, "nothing to compare"),
    ],
)
def test_a_probe_that_shows_too_little_is_refused(pairs, fields, cause):
    with pytest.raises(InputError, match=cause):
        outline(probe_of(*pairs, **fields), NOTES)


def test_a_write_to_another_origin_does_not_need_its_body():
    beacon = replace(exchange(1, Pair("POST /beacon")), origin="http://tracker.test")
    assert len(outline(probe_of(LIST, beacon, request_bodies_selected=False), NOTES)) == 2


@pytest.mark.parametrize("ids", ["named", "inferred"])
def test_a_run_can_be_taught_a_pair_and_be_given_a_call(ids):
    pairs = Pair("GET /notes/7", {}, {}), Pair("GET /notes/7", {}, {})
    environment = scripted(*pairs)
    environment.reset("probe.har")
    probe_run = ProbeRun(environment, None, CompareOptions(ids=ids))
    probe_run.pair(7, 1)
    first, second = outline(probe_of(*pairs), None)
    assert probe_run.step(first).id_pairs == (("7", "1"),)
    probe_run.step(second, Call("GET", "/notes/7"))
    assert [call.path for call in environment.calls] == ["/notes/1", "/notes/7"]


def test_the_manuals_examples_give_their_categories():
    page = (ROOT / "docs" / "differences.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| \[`(.+?)`\]\S+ \| `(.+?)` \| `(.+?)` \| `(.+?)` \|$", page, re.MULTILINE)
    assert len(rows) == 6
    for category, live, env, at in rows:
        assert verdicts(Pair("GET /notes", Body(live), Body(env))) == [[f"{category} {at}"]]
    assert all(f"\n### {category}\n" in page for category in CATEGORIES)


@pytest.mark.parametrize(
    ("query", "facts", "learned"),
    [
        ("tag=a", {"source": "recorded"}, 1),
        ("lang=en", {"source": "recorded"}, 0),
        ("lang=en", {"source": "recorded", "held_ids": {"1"}}, 1),
        ("lang=en", {"source": "confirmed"}, 1),
    ],
    ids=["the whole line", "a recording of less", "a recording that the state stands behind", "the state"],
)
def test_a_recording_teaches_no_ids_if_part_of_the_query_was_dropped(query, facts, learned):
    (result,), _ = run_tools(Pair(f"GET /notes?{query}", {"id": 7}, {"id": 1}, facts=facts))
    assert result.ids_mapped == learned


def test_unmapped_id_looks_at_each_path_value_decoded():
    manifest = manifest_of("GET /folders/{any}/notes/{any}")
    missing = answer(NOT_FOUND, 404, held_ids={"a b", "7"})
    pairs = (Pair(f"GET /folders/a%20b/notes/{note}", NOT_FOUND, missing) for note in (7, 8))
    assert verdicts(*pairs, manifest=manifest) == [["status"], ["unmapped-id", "status"]]


def test_a_translated_id_may_fit_another_tool():
    manifest = manifest_of("GET /notes/{numeric}", "GET /notes/{any}")
    _, result = run(Pair("GET /notes", {"id": 7}, {"id": "abc"}), Pair("GET /notes/7"), manifest=manifest)
    assert (result.step.tool, result.tool) == ("get_notes_numeric", "get_notes_any")


def test_a_refused_call_without_a_recorded_answer_is_no_difference():
    write = Pair("POST /notes", env=Refused("no"), sent={})
    probe = probe_of(replace(exchange(0, write), answer=None), LIST)
    assert run_probe(probe, scripted(write, LIST), NOTES, OPTIONS)[0].differences == ()


@pytest.mark.parametrize("method", ["POST", "PUT", "PATCH"])
def test_a_write_needs_its_body_even_without_a_tool(method):
    with pytest.raises(InputError, match=f"{method} calls would be made empty"):
        outline(probe_of(Pair(f"{method} /elsewhere", {}), request_bodies_selected=False), NOTES)


def test_another_method_needs_its_body_only_if_its_tool_takes_one():
    probe = probe_of(Pair("DELETE /notes/1", {}), request_bodies_selected=False)
    assert len(outline(probe, NOTES)) == 1
    with pytest.raises(InputError, match="DELETE calls would be made empty"):
        outline(probe, replace(NOTES, tools=tuple(replace(tool, takes_body=True) for tool in NOTES.tools)))
