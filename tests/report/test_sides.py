import json

from pytest_envfidelity import Answer, Body
from pytest_envfidelity.report.html import steps
from pytest_envfidelity.report.records import step_record
from tests.report.scripted import compare, pair


def rows(tmp_path, live, env):
    return step_record(compare(tmp_path, pair("GET /notes", live, env)).steps[0], 0, detail=True)["detail"]["rows"]


def marked(found):
    return [tuple(row[2:]) for row in found if row[0] == "differs"]


def test_only_the_comparers_differences_are_marked(tmp_path):
    found = rows(tmp_path, {"id": 7, "n": 2**70, "old": 1}, {"id": 3, "n": 2**70 + 1, "new": 1})
    assert marked(found) == [(f'"n": {2**70}', f'"n": {2**70 + 1}'), ('"old": 1', None), (None, '"new": 1')]
    assert ["let", 1, '"id": 7', '"id": 3'] in found


def test_what_faces_an_empty_object_or_list_is_marked(tmp_path):
    assert marked(rows(tmp_path, {}, {"new": 1})) == [(None, '"new": 1')]
    assert marked(rows(tmp_path, [], [{"new": 1}]))[2] == (None, '  "new": 1')


def test_items_stand_beside_their_partners(tmp_path):
    ann, bob, cy = ({"name": name, "age": age} for name, age in (("Ann", 1), ("Bob", 2), ("Cy", 3)))
    found = marked(rows(tmp_path, [ann, bob, cy], [bob, {**cy, "age": 4}]))
    assert found == [
        ("[  (3 items)", "[  (2 items)"),
        *((line, None) for line in ("{", '  "name": "Ann"', '  "age": 1', "}")),
        ('"age": 3', '"age": 4'),
    ]


def test_items_that_moved_show_their_places(tmp_path):
    assert marked(rows(tmp_path, ["a", "b", "c"], ["b", "a", "c"]))[1:] == [
        ('[0] "a"', '[1] "a"'),
        ('[1] "b"', '[0] "b"'),
    ]


def test_long_strings_are_shown_where_they_part(tmp_path):
    ((live, env),) = marked(rows(tmp_path, {"text": "x" * 5000 + " milk"}, {"text": "x" * 5000 + " tea"}))
    assert (live[-6:], env[-5:]) == (' milk"', ' tea"')


def test_text_is_aligned_by_line(tmp_path):
    step = pair("GET /notes", None, Answer(200, Body("one\n2\nthree", "text/plain")))
    step.entry["response"]["content"] = {"mimeType": "text/plain", "text": "one\ntwo\nthree"}
    assert marked(step_record(compare(tmp_path, step).steps[0], 0, detail=True)["detail"]["rows"]) == [
        ("2  two", "2  2")
    ]


def test_xml_is_shown_as_its_tree_with_the_pointer_marked(tmp_path):
    step = pair("GET /notes", None, Answer(200, Body('<a>\n<b y="2" x="new"/></a>', "text/xml")))
    step.entry["response"]["content"] = {"mimeType": "text/xml", "text": '<a><b x="old" y="2"/></a>'}
    found = step_record(compare(tmp_path, step).steps[0], 0, detail=True)["detail"]["rows"]
    assert marked(found) == [('"@x": "old"', '"@x": "new"')]


def test_a_large_body_is_folded_and_never_attached_whole(tmp_path):
    live = {f"field{number}": "same" for number in range(5000)}
    found = rows(tmp_path, live, live | {"field4000": "other"})
    assert marked(found) == [('"field4000": "same"', '"field4000": "other"')]
    assert sum(row[1] if row[0] == "fold" else 1 for row in found) == 5002
    assert len(json.dumps(found)) < 15_000


def test_past_the_pages_budget_folds_close_and_then_bodies_go(tmp_path, monkeypatch):
    live = {f"field{number}": "same" for number in range(100)}
    comparison = compare(tmp_path, *[pair("GET /notes", live, live | {"field50": "other"})] * 10)
    records = [step_record(step, 0, detail=True) for step in comparison.steps]
    monkeypatch.setattr(steps, "DETAIL_BYTES", 3000)
    kept = [step["detail"]["rows"] for step in steps.page_steps(comparison.report, records)[0]]
    assert None in kept
    assert marked(kept[0])
    assert len(json.dumps(kept)) <= 3000
