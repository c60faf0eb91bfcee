import json

import pytest

from pytest_envfidelity import Answer, Body, InputError, NotServed
from tests.report.scripted import compare, pair

LINES = [{"amount": "ten", "label": "tea"}, {"amount": "five", "label": "rice"}]
INVOICE = {"state": "open", "customer": {"mail": "ada", "town": "Bath"}, "lines": LINES, "note": "none"}
BARE = {"state": "open", "customer": {"mail": "ada"}, "lines": [{"amount": "ten"}, {"amount": "five"}]}
READ = ["body.state", "/customer/mail", "$.lines[*].amount"]


def run(folder, step, path=READ, *others, **members):
    rules = [{"path": path, "rule": "only", "reason": "read"} | members, *others]
    (folder / "rules.json").write_text(json.dumps({"rules": rules}), encoding="utf-8")
    return compare(folder, step, rules=folder / "rules.json")


def left(*arguments, **members):
    return [(each.category, each.pointer) for each in run(*arguments, **members).steps[0].remaining]


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        (BARE, []),
        (BARE | {"note": ["other"], "more": "x"}, []),
        (BARE | {"state": "paid"}, [("value", "/state")]),
        (BARE | {"customer": {}}, [("missing-field", "/customer/mail")]),
        (BARE | {"customer": None}, [("value", "/customer")]),
        ({"state": "open", "lines": LINES}, [("missing-field", "/customer")]),
        (BARE | {"lines": LINES[:1]}, [("length", "/lines")]),
        (BARE | {"lines": LINES[::-1]}, [("order", "/lines")]),
        (BARE | {"lines": [{"amount": "ten", "label": "rice"}, {"amount": "five", "label": "tea"}]}, []),
        ("text", [("value", "")]),
        (NotServed(), [("not-served", "")]),
    ],
)
def test_only_what_is_read_or_on_the_way_to_it_is_left(tmp_path, env, expected):
    assert left(tmp_path, pair("GET /invoice", INVOICE, env)) == expected


def test_another_status_is_never_excused(tmp_path):
    assert left(tmp_path, pair("GET /invoice", INVOICE, BARE, env_status=201)) == [("status", "")]


def test_a_path_at_any_depth_wants_only_the_parts_that_hold_it(tmp_path):
    assert left(tmp_path, pair("GET /invoice", INVOICE, {}), "$..mail") == [("missing-field", "/customer")]


def test_a_misspelt_path_passes_nothing_and_is_named(tmp_path):
    step = pair("GET /invoice", INVOICE, BARE)
    assert not run(tmp_path, step, "body.customer.mial").passed
    assert run(tmp_path, step, ["body.state", "body.nite"]).report["rules"] == [
        {"label": "rules[0] (body.state): only", "matches": 1},
        {"label": "rules[0] (body.nite): only", "matches": 0},
    ]


def test_an_error_and_an_empty_list_need_not_hold_the_members(tmp_path):
    assert left(tmp_path, pair("GET /invoice", {"error": "gone"}, {"said": "no"}, status=404)) == []
    assert left(tmp_path, pair("GET /invoice", {"lines": [], "note": "x"}, {"lines": []})) == []


def test_rules_add_up_within_their_tools_and_others_work_inside(tmp_path):
    step = pair("GET /invoice", INVOICE, BARE | {"lines": BARE["lines"][::-1]})
    sort = {"path": "body.lines", "rule": "sort", "by": "amount", "reason": "a set"}
    note = {"path": "body.note", "rule": "only", "reason": "read"}
    assert left(tmp_path, step, READ, sort, note | {"tool": "another"}) == []
    assert left(tmp_path, step, READ, sort, note) == [("missing-field", "/note")]


def test_paths_into_the_body_leave_the_headers_compared(tmp_path):
    step = pair("GET /invoice", INVOICE, Answer.json(302, BARE, [("Location", "/wrong")]), status=302)
    step.entry["response"]["headers"].append({"name": "Location", "value": "/right"})
    assert [each.header for each in run(tmp_path, step).steps[0].remaining] == ["location"]


@pytest.mark.parametrize("path", ["body.list.item.key", "body.list.item[].key", "$..key"])
@pytest.mark.parametrize("keys", ["a", "ab"])
def test_xml_whether_or_not_an_element_repeats(tmp_path, path, keys):
    def remaining(env_keys):
        bare = "".join(f"<item><key>{key}</key></item>" for key in env_keys)
        full = "".join(f"<item><key>{key}</key><owner>Ada</owner></item>" for key in keys)
        step = pair("GET /list", {}, Answer(200, Body(f"<list><more/>{bare}</list>", "text/xml")))
        content = {"mimeType": "text/xml", "text": f"<list><name>n</name>{full}</list>"}
        step.entry["response"] |= {"headers": [], "content": content}
        return left(tmp_path, step, path)

    assert remaining(keys) == []
    assert all(map(remaining, (keys[:-1] + "z", keys[:-1], keys + "z")))


def test_a_loose_fake_gets_one_hint(tmp_path):
    causes = compare(tmp_path, pair("GET /invoice", INVOICE, BARE)).report["causes"]
    assert [cause["hint"]["kind"] for cause in causes if "hint" in cause] == ["loose"]


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"path": "status"}, "always compared"),
        ({"table": "notes"}, "for answers"),
        ({"except": ["x"]}, "takes no 'except'"),
        ({"rule": "ignore"}, "one rule for each path"),
        ({"path": []}, "path"),
    ],
)
def test_what_cannot_be_meant_is_refused(tmp_path, members, message):
    with pytest.raises(InputError, match=message):
        run(tmp_path, pair("GET /invoice", INVOICE), **members)
