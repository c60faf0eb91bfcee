"""What real recordings contain, from the file to the report. The readers' own tests cover how a file is decoded."""

import base64
import gzip
import json
import sys

import pytest

from pytest_envfidelity import Answer, Body, InputError, check
from tests.report.scripted import compare, failure_text, pair, results
from tests.support import DATA, har_entry, read_json, write_har

MILK, TEA = {"id": 1, "text": "milk"}, {"id": 2, "text": "tea"}
NOTES = [
    har_entry("GET /api/notes", [MILK]),
    har_entry("POST /api/notes", TEA, 201, sent={"text": "tea"}),
    har_entry("GET /api/notes/2", TEA),
    har_entry("GET /api/notes", [MILK, TEA]),
]


@pytest.fixture
def built_in(tmp_path):
    def run(capture, probe, **options):
        return check(write_har(tmp_path / "p.har", probe), evidence=write_har(tmp_path / "c.har", capture), **options)

    return run


def found(comparison):
    return [(difference.category, difference.pointer) for difference in comparison.differences]


def with_content(entry, **content):
    entry["response"]["content"].update(content)
    return entry


def test_a_capture_of_pages_alone_is_refused(built_in):
    pages = [with_content(har_entry("GET /about"), mimeType="text/html", text="<p>Hello</p>")]
    with pytest.raises(InputError, match=r"c\.har: gives no tools"):
        built_in(pages, pages)


def test_no_state_is_built_from_a_request_that_failed(built_in):
    failed = har_entry("GET /api/notes", [MILK, {"id": 9, "text": "half read"}])
    failed["response"]["_failureText"] = "net::ERR_ABORTED"
    comparison = built_in([failed, *NOTES], [failed, NOTES[0]])
    assert comparison.passed
    assert comparison.report["probes"][0]["unobserved"] == [{"ordinal": 0, "reason": "no-response"}]


def test_the_bytes_count_and_not_what_headers_say_of_them(built_in):
    lying = har_entry("GET /api/notes", [MILK], answer_headers={"Content-Encoding": "gzip", "Content-Length": "7"})
    comparison = built_in([har_entry("GET /api/notes", [MILK | {"text": "oats"}])], [with_content(lying, size=9000)])
    assert found(comparison) == [("value", "/0/text")]


def test_each_file_has_its_own_origin_and_the_report_names_the_rest(built_in):
    tracker = har_entry("GET /pixel.gif", origin="https://ads.test")
    comparison = built_in(NOTES, [tracker, har_entry("GET /api/notes", [MILK], origin="http://staging.test:81")])
    (probe,) = comparison.report["probes"]
    assert (probe["origin"], probe["other_origins"]) == ("http://staging.test:81", ["https://ads.test"])
    assert comparison.passed


def test_a_read_is_answered_from_state_and_a_change_without_a_write_is_a_difference(built_in):
    assert built_in(NOTES, NOTES).passed
    assert found(built_in(NOTES, [NOTES[0], NOTES[3]])) == [("length", "")]


def test_key_order_spacing_and_a_cache_buster_do_not_make_another_request(built_in):
    capture = [har_entry("POST /api/find", {"hits": n}, sent={"a": n, "b": 0}) for n in (1, 2, 3)]
    asked = har_entry("POST /api/find?_=1767225600", {"hits": 2}, sent={})
    asked["request"]["postData"]["text"] = '{ "b":0,\n"a" : 2 }'
    (step,) = results(built_in(capture, [asked], mode="replay"))
    assert (step["equal"], step["ignored_query"]) == (True, ["_"])


def test_a_request_that_matches_nothing_names_the_nearest_route(built_in):
    text = failure_text(built_in(NOTES, [har_entry("GET /api/notes/2/tags", [])], mode="confirmed"))
    assert text.startswith("GET /api/notes/2/tags: 1 difference (no-tool)")
    assert "GET /api/notes/{id}" in text


@pytest.mark.parametrize("big", [2**53 + 1, 2**64 + 1])
def test_large_integers_stay_exact_in_mapping_and_reports(tmp_path, big):
    created = pair("POST /notes", {"id": big, "text": "a"}, {"id": big + 2, "text": "a"}, sent={"text": "a"})
    read = pair(f"GET /notes/{big}", {"size": big}, {"size": big + 1})
    comparison = compare(tmp_path, created, read, report=tmp_path / "r.json")
    assert comparison.steps[1].call.path == f"/notes/{big + 2}"
    (difference,) = read_json(tmp_path / "r.json")["probes"][0]["results"][1]["differences"]
    assert (difference["live"], difference["env"]) == (str(big), str(big + 1))


@pytest.mark.parametrize("value", ["NaN", "1e999", '"\\ud800"'])
def test_a_value_that_json_libraries_lose_is_not_null_and_the_report_survives(built_in, tmp_path, value):
    odd = with_content(har_entry("GET /api/x"), text=f'{{"a": {value}}}')
    assert built_in([odd], [odd]).passed
    built_in([har_entry("GET /api/x", {"a": None})], [odd], report=tmp_path / "r.json", transcript=tmp_path / "out")
    assert read_json(tmp_path / "r.json")["summary"]["equal"] == 0


def test_a_body_nested_past_the_limit_is_left_out_only_under_named(built_in):
    deep = with_content(har_entry("GET /api/x"), text="[" * 2000 + "]" * 2000)
    assert not built_in([har_entry("GET /api/x", [])], [deep]).passed
    assert (
        built_in([har_entry("GET /api/x", [])], [deep], ids="named").report["summary"]["normalised"]["large_bodies"]
        == 1
    )


@pytest.mark.parametrize(
    ("live", "env", "same"), [(True, 1, False), (False, 0, False), ("1", 1, False), (2, 2.0, True)]
)
def test_json_types_differ_with_and_without_order(tmp_path, live, env, same):
    steps = [pair("GET /a", {"v": live}, {"v": env}), pair("GET /b", [live, "x"], ["x", env])]
    member, shuffled = results(compare(tmp_path, *steps))
    assert (member["equal"], shuffled["equal_ignoring_order"]) == (same, same)


def test_order_is_reported_apart_from_a_changed_field_and_duplicates_count(tmp_path):
    live = [{"name": "a", "n": 1}, {"name": "b", "n": 1}]
    moved = pair("GET /a", live, [live[1] | {"n": 2}, live[0]])
    assert found(compare(tmp_path, moved)) == [("order", ""), ("value", "/1/n")]
    assert not results(compare(tmp_path, pair("GET /b", [1, 1, 2], [1, 2, 2])))[0]["equal_ignoring_order"]


def test_an_id_is_not_mapped_as_a_count_or_inside_text(tmp_path):
    live, env = ({"id": n, "name": "a", "count": n, "label": f"{n} left"} for n in (200, 1))
    assert found(compare(tmp_path, pair("GET /books", [live], [env]), ids="named")) == [
        ("value", "/0/count"),
        ("value", "/0/label"),
    ]


def test_no_key_or_depth_is_skipped_and_pointers_are_escaped(tmp_path):
    live, env = ([[{"__type": n, "a/b": n, "~": n}]] for n in (1, 2))
    pointers = [pointer for _, pointer in found(compare(tmp_path, pair("GET /a", live, env)))]
    assert pointers == ["/0/0/__type", "/0/0/a~1b", "/0/0/~0"]


@pytest.mark.parametrize(
    ("live", "env", "expected"),
    [
        ("2026-03-02T10:00:00Z", "2026-04-01T08:30:00Z", []),
        ("2026-03-02T10:00:00.000+0000", "2026-04-01T08:30:00.000+0000", []),
        (1772445600000, 1775032200000, []),
        ("2026-03-02T10:00:00Z", "2026-03-02T10:00:00+00:00", ["clock-format"]),
        ("/Date(1772445600000)/", "/Date(1775032200000)/", ["value"]),
    ],
)
def test_recognised_clocks_compare_by_format(tmp_path, live, env, expected):
    (step,) = results(compare(tmp_path, pair("GET /a", {"created_at": live}, {"created_at": env}), ids="named"))
    assert step["categories"] == expected


def test_a_credential_in_a_base64_body_is_compared_and_not_shown(built_in):
    def login(token):
        text = base64.b64encode(json.dumps({"tokens": {"access": token}}).encode()).decode()
        return with_content(har_entry("GET /api/me;jsessionid=opensesame"), encoding="base64", text=text)

    comparison = built_in([login("opensesame1")], [login("opensesame2")])
    assert found(comparison) == [("value", "/tokens/access")]
    assert "opensesame" not in json.dumps(comparison.report) + failure_text(comparison)


def test_a_redacted_value_is_no_id(tmp_path):
    listed = pair("GET /keys", [{"id": "REDACTED", "name": "a"}], [{"id": "k7", "name": "a"}])
    assert compare(tmp_path, listed, pair("GET /keys/REDACTED", {})).steps[1].call.path == "/keys/REDACTED"


def test_probes_with_one_long_name_get_short_distinct_transcripts(tmp_path):
    probes = [write_har(tmp_path / folder / f"{'n' * 250}.har", NOTES) for folder in "ab"]
    report = check(probes, evidence=probes[0], transcript=tmp_path / "out").report
    assert len({probe["path"] for probe in report["probes"]}) == len(list((tmp_path / "out").iterdir())) == 2


def test_a_label_is_a_hint_on_both_sides(tmp_path):
    step = pair("GET /a", {"n": 1}, Answer(200, Body('{ "n": 1 }', "text/plain")))
    with_content(step.entry, mimeType="application/octet-stream")
    assert compare(tmp_path, step, ids="named").passed


def test_a_write_whose_body_was_lost_is_answered_by_a_recording_guessed_by_predict_and_else_refused(built_in, tmp_path):
    lost = har_entry("POST /api/notes", TEA, 201, headers={"Content-Length": "15"})
    assert check(
        write_har(tmp_path / "lost.har", [lost]), recording=write_har(tmp_path / "twin.har", [NOTES[1]])
    ).passed
    (guessed,) = built_in(NOTES, [lost], mode="predict").steps
    assert (guessed.call.body.kind, guessed.answer.status, guessed.answer.facts.source) == ("unknown", 201, "guessed")
    for mode in ("confirmed", "replay"):
        assert found(built_in(NOTES, [lost], mode=mode))[0][0] == "refused"


@pytest.mark.parametrize("mode", ["confirmed", "predict"])
def test_a_read_sent_by_post_creates_nothing(built_in, mode):
    search = har_entry("POST /api/notes/search", [MILK], sent={"text": "milk"})
    assert built_in([search, *NOTES], [search, search, NOTES[0]], mode=mode).passed


@pytest.mark.parametrize("ids", ["named", "inferred"])
def test_true_and_1_are_not_one_key(tmp_path, ids):
    live, env = ([{"name": name, "n": n} for n, name in enumerate(names)] for names in ([True, "a"], [1, "a"]))
    assert not results(compare(tmp_path, pair("GET /a", live, env[::-1]), ids=ids))[0]["equal_ignoring_order"]


@pytest.mark.parametrize("ids", ["named", "inferred"])
def test_a_reordered_list_is_not_compared_item_against_item(tmp_path, ids):
    def calls_for(length):
        items = [{"size": n % 7, "text": f"note {n // 2}"} for n in range(length)]
        step, calls = pair("GET /a", items, [*items[:0:-1], {"size": 9, "text": "other"}]), []
        sys.setprofile(lambda *_: calls.append(None))
        try:
            compare(tmp_path, step, ids=ids)
        finally:
            sys.setprofile(None)
        return len(calls)

    calls_for(100)  # for the imports
    assert calls_for(1000) < 15 * calls_for(100)


def test_a_body_at_the_limit_of_nesting_is_compared_to_the_bottom_and_reported(tmp_path):
    live, env = (json.loads('[{"a":' * 50 + leaf + "}]" * 50) for leaf in ('"milk"', '"oats"'))
    for ids in ("named", "inferred"):
        step = pair("POST /a", live, env, sent=live)
        comparison = compare(tmp_path, step, ids=ids, report=tmp_path / "r.json", transcript=tmp_path / "out")
        assert not comparison.passed
        assert comparison.steps[0].error is None
        assert "/0/a/0/a" in failure_text(comparison)


@pytest.mark.parametrize("headers", [False, True])
def test_no_report_prints_a_credential_header(built_in, headers):
    def visit(secret):
        sent = {"Cookie": f"s={secret}", "Authorization": f"Bearer {secret}"}
        answered = {"Set-Cookie": f"s={secret}", "X-Auth-Token": secret, "Location": f"/a?access_token={secret}"}
        return har_entry("GET /api/me", {"n": len(secret)}, headers=sent, answer_headers=answered)

    comparison = built_in([visit("opensesame")], [visit("opensesame2")], headers=headers)
    assert not comparison.passed
    assert "opensesame" not in json.dumps(comparison.report) + failure_text(comparison)


def test_a_redacted_value_is_no_natural_key(tmp_path):

    listed = pair("GET /keys", [{"id": 1, "name": "REDACTED"}], [{"id": 7, "name": "a"}, {"id": 8, "name": "REDACTED"}])
    assert compare(tmp_path, listed, pair("GET /keys/1", {}), ids="named").steps[1].call.path == "/keys/1"


def test_a_failure_with_thousands_of_differences_is_short_and_counts_them_all(tmp_path):
    live, env = ({f"field{n}": text * 20 for n in range(2000)} for text in ("milk", "oats"))
    comparison = compare(tmp_path, pair("GET /a", live, env))
    assert "2000 differences" in failure_text(comparison)
    assert len(failure_text(comparison)) + len(json.dumps(results(comparison))) < 40_000


def test_ids_are_distinct_for_one_file_name_and_hold_no_recorded_text(pytester):
    entries = [har_entry("GET /api/<img src=x>?q=<b>", {}), har_entry("<i> /api/a", {})]
    for folder in "ab":
        write_har(pytester.path / folder / "p.har", entries)
    lines = pytester.runpytest("--env-evidence=a/p.har", "--probe=a", "--probe=b", "--collect-only", "-q").outlines
    ids = [line for line in lines if "::" in line]
    assert len(set(ids)) == 4
    assert not any("<" in each for each in ids)


SAVED_AS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_the_way_that_manifest_rules_and_known_disagreements_were_saved_changes_nothing(tmp_path, samples, way):
    stored = {name: DATA / "formats/1" / f"{name}.json" for name in ("manifest", "rules", "accepted", "known")}
    saved = {name: tmp_path / f"My {name} [é].JSON" for name in stored}
    for name, path in saved.items():
        path.write_bytes(SAVED_AS[way](stored[name].read_text(encoding="utf-8")))
    before, after = (
        check(samples / "probe-har.har", evidence=samples / "capture.har", mode="confirmed", **each)
        for each in (stored, saved)
    )
    assert after.passed
    assert results(after) == results(before)
