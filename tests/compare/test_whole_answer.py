"""All of an answer is compared: every digit, text as it is spelled, deep parts, the media type and the Location."""

import copy
import json
import pickle
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_envfidelity.compare.deep import FOLD_DEPTH, folded
from pytest_envfidelity.compare.rules.learn import allowances_of
from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.body import NO_BODY, Body
from pytest_envfidelity.core.messages import Answer
from pytest_envfidelity.recording.read import read_recording
from tests.compare.pairs import Pair, answer, compare, found, run, sent, verdicts
from tests.support import ORIGIN, har_entry, write_har

FAKE = "http://fake.test"
LONG = "1234567890.123456789012"


def amounts(live, env, ids="inferred"):
    return compare(Body(f'{{"amount":{live}}}'), Body(f'{{"amount":{env}}}'), ids=ids)


@pytest.mark.parametrize(
    ("live", "env"),
    [
        (LONG, "1234567890.123456799999"),
        ("1.000000000000000001", "1"),
        ("-1.000000000000000001", "-1.0"),
        ("9007199254740993.0", "9007199254740992.0"),
        ("99999999999999.99", "99999999999999.98"),
        ("1.0000000000000000001E+5", "1.0000000000000000002E+5"),
        ("1e400", "2e400"),
        ("1e-400", "0"),
    ],
)
def test_numbers_that_are_one_double_differ_except_as_rea_reads_them(live, env):
    assert amounts(live, env) == amounts(env, live) == ["value /amount"]
    assert amounts(live, env, "named") == []


@pytest.mark.parametrize(
    ("live", "env"),
    [
        ("1.0", "1e0"),
        ("1", "1.000000000000000000000"),
        (LONG, "1.23456789012345678901200e9"),
        ("0.1", "0.10000000000000001"),
        ("1e23", str(10**23)),
        ("9007199254740993.0", "9007199254740993"),
        ("1e400", "10E399"),
    ],
)
def test_spellings_of_one_number_agree(live, env):
    assert amounts(live, env) == amounts(env, live) == []


def test_every_digit_is_shown_and_sent():
    (result,) = run(Pair("GET /a", Body("[1.000000000000000001]"), Body("[1.000000000000000099]")), ids="inferred")
    assert [(each.live, each.env) for each in result.differences] == [("1.000000000000000001", "1.000000000000000099")]
    payment = Pair("POST /payments", {}, {}, sent=Body(f'{{"account_id":71,"amount":{LONG}}}'))
    call = sent(Pair("GET /accounts", {"id": 71}, {"id": 8}), payment, ids="inferred")
    assert call.body.text == f'{{"account_id":8,"amount":{LONG}}}'


def test_a_fake_can_give_a_decimal():
    assert compare(Body(f"[{LONG}]"), Answer.json(200, [Decimal(LONG)]), ids="inferred") == []


@given(st.from_regex(r"-?(0|[1-9][0-9]{0,24})\.[0-9]{1,25}([eE][-+]?[0-9]{1,3})?", fullmatch=True))
def test_a_number_reads_alike_wherever_it_stands_and_survives_copying(text):
    alone, (beside, _) = jsonvalue.loads(text), jsonvalue.loads(f"[{text},NaN]")
    copies = jsonvalue.loads(jsonvalue.dumps(alone)), copy.deepcopy(alone), pickle.loads(pickle.dumps(alone))
    assert all(each == alone and hash(each) == hash(alone) for each in (beside, *copies))
    assert alone == float(text) or Decimal(repr(alone)) == Decimal(text)


def text(content):
    return Body(content, "text/plain; charset=utf-8")


@pytest.mark.parametrize(
    ("live", "env"),
    [
        ("1.0", "1.00"),
        ("1.10", "1.1"),
        ("12e3", "12000"),
        ("0", "-0"),
        ("17", "17\n"),
        ("true", " true"),
        ("null", ""),
        ('"A"', '"\\u0041"'),
        ("a b", "a  b"),
        ("a\n", "a\r\n"),
    ],
)
def test_plain_text_compares_as_text(live, env):
    assert compare(text(live), text(env), ids="inferred") == compare(text(env), text(live), ids="inferred") == ["value"]
    assert compare(text(live), text(live), ids="inferred") == []


def test_json_under_a_text_label_keeps_its_ids():
    assert compare(text('{"id": 5, "a": 1.0}'), text('{"a":1,"id":9}'), ids="inferred") == []
    steps = Pair("POST /notes", text("17\n"), text("40\n"), status=201), Pair("GET /notes/17", {}, {})
    assert verdicts(*steps, ids="inferred") == [[], []]
    assert sent(*steps, ids="inferred").path == "/notes/40"


def deep(inner, title="a", depth=3000):
    return Body(f'{{"title":"{title}","tree":{"[" * depth}{inner}{"]" * depth}}}')


FOLD = "/tree" + "/0" * (FOLD_DEPTH - 1)


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        (deep('{"n": 1.0, "s": "]}", "id": 5, "l": []}'), []),
        (deep('{"id":90,"s":"]}","n":1,"l":[]}'), []),
        (deep('{"id":5,"s":"]}","n":1,"l":[]}', "b"), ["value /title"]),
        (deep('{"id":5,"s":"]]","n":1,"l":[]}'), [f"value {FOLD}"]),
        (deep('{"id":5,"s":"]}","n":1}'), [f"length {FOLD}", f"missing-field {FOLD}"]),
        ({"title": "a", "tree": None}, ["value /tree"]),
        (Body("[" * 3000), ["value"]),
    ],
    ids=range(7),
)
def test_a_deep_body_is_compared_whole(env, expected):
    assert compare(deep('{"id":5,"s":"]}","n":1,"l":[]}'), env, ids="inferred") == expected


def test_a_rule_reaches_the_rest_of_a_deep_body():
    rules = allowances_of({"rules": [{"path": "$.title", "rule": "ignore", "reason": "random"}]})
    (result,) = run(Pair("GET /a", deep("1"), deep("1", "b")), ids="inferred", leniency=rules)
    assert result.differences
    assert not result.remaining


TREES = st.recursive(
    st.sampled_from([0, "[", None]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=4,
)


@given(TREES, TREES)
def test_folding_neither_hides_nor_makes_a_difference(one, other):
    def fold(value, **spelling):
        return folded("[" * FOLD_DEPTH + json.dumps(value, **spelling) + "]" * FOLD_DEPTH)

    assert fold(one) == fold(one, sort_keys=True, indent=1)
    assert (fold(one) == fold(other)) == (one == other)


def labelled(content_type, content="[1]"):
    return Answer(200, Body(content, content_type), (("Content-Type", content_type),))


@pytest.mark.parametrize(
    ("live", "env", "differs"),
    [
        (labelled("application/json"), labelled("text/html"), True),
        (labelled("text/plain"), labelled("application/json"), True),
        (labelled("text/csv", "a,b"), Body("a,b", "text/html"), True),
        (labelled("application/pdf", b"\xff"), labelled("image/png", b"\xff"), True),
        (labelled("application/vnd.api+json"), labelled("Application/JSON; charset=utf-8"), False),
        (labelled("text/xml", "<a/>"), labelled("application/atom+xml", "<a/>"), False),
        (labelled("text/html", ""), labelled("application/json", ""), False),
        (labelled("text/html"), Answer.json(200, [1]), False),
        (labelled("text/plain", "1.5"), Answer.json(200, 1.5), False),
        (labelled("text/csv", "a,b"), Body("a,b"), False),
        (Answer(200, Body("[1]", "text/plain"), (("Date", "today"),)), labelled("application/json"), False),
    ],
)
def test_the_family_of_media_type_is_compared_where_both_state_one(live, env, differs):
    assert compare(live, env, ids="inferred") == ["value content-type"] * differs
    assert compare(live, env, ids="named") == []


def redirect(live, env, status=302, prefix="", **options):
    ours = answer(NO_BODY, status, live and {"Location": live})
    theirs = answer(NO_BODY, status, env and {"location": env}, origin=FAKE, prefix=prefix)
    steps = (
        Pair("GET /notes", [{"id": 51, "title": "Tea"}], [{"id": 7, "title": "Tea"}]),
        Pair("POST /a/b", ours, theirs),
    )
    return verdicts(*steps, **{"ids": "inferred", **options})[-1]


@pytest.mark.parametrize("headers", [False, True])
@pytest.mark.parametrize(
    ("live", "env"),
    [
        ("/notes/51", f"{FAKE}/notes/7"),
        (f"{ORIGIN}/notes/51", "../notes/7"),
        (f"{ORIGIN}/notes/51", "//FAKE.test:80/notes/7"),
        ("c", "/a/c"),
        (ORIGIN, "/"),
        ("/login?next=%2Fnotes%2F51&q=a+b", "/login?q=a%20b&next=/notes/7"),
        (f"/login?next={ORIGIN}/x", "/login?next=http%3A%2F%2Ffake.test%2Fx"),
        ("/caf%c3%a9", "/café"),
        ("/back?code=REDACTED-2&v=1", "/back?code=x&v=1"),
        ("https://sso.example/in", "https://sso.example/in"),
        (ORIGIN.replace("http:", "https:") + "/a", "https://fake.test/a"),
        ("http://[", "http://["),
    ],
)
def test_two_spellings_of_one_target_agree(live, env, headers):
    assert redirect(live, env, headers=headers) == []


@pytest.mark.parametrize("status", [201, 302])
@pytest.mark.parametrize(
    ("live", "env"),
    [
        ("/dashboard", "/login?error"),
        ("/notes/51", "/notes/51"),
        ("/notes/51", "/users/7"),
        ("/notes/", "/notes"),
        ("/a#top", "/a#end"),
        ("/a%2Fb", "/a/b"),
        ("/a?x=b%26c", "/a?x=b&c"),
        ("/back?code=REDACTED&v=a", "/back?code=x&v=b"),
        ("/in", "https://sso.example/in"),
        ("https://sso.example/in", "/in"),
        ("myapp://done", "myapp://failed"),
    ],
)
def test_another_target_differs(live, env, status):
    assert redirect(live, env, status) == redirect(live, env, status, headers=True) == ["value location"]
    assert redirect(live, env, status, ids="named") == []


def test_a_recorder_may_keep_the_target_apart_from_the_headers(tmp_path):
    entry = har_entry("GET /a", None, 302)
    entry["response"]["redirectURL"] = "/b"
    (exchange,) = read_recording(write_har(tmp_path / "a.har", [entry])).exchanges
    assert exchange.answer.header("location") == "/b"


def test_only_a_redirect_must_name_its_target():
    assert redirect("/a", None) == redirect("/a", None, headers=True) == ["missing-field location"]
    assert redirect("/a", None, 201) == redirect(None, "/a", 201) == []


def test_the_environments_prefix_is_no_difference():
    for live, env in [("/notes/51", "/v2/notes/7"), ("/", "/v2"), ("/a/c", "c"), ("/v2/c", "/v2/c")]:
        assert redirect(live, env, prefix="/v2") == []
    assert redirect("/c", "/v2c", prefix="/v2") == ["value location"]


def test_a_location_teaches_its_id_however_it_is_spelled():
    ours, theirs = "0f51977b0b1347949048cd8d661ae851", "6322aa6736474c6c9c2ed82d8d3d5673"
    sides = (answer(None, 201, {"Location": url}) for url in (f"{ORIGIN}/users/{ours}", f"users/{theirs}"))
    results = run(Pair("POST /users", *sides), Pair(f"GET /users/{ours}", {}, {}), ids="inferred")
    assert [found(result) for result in results] == [[], []]
    assert results[1].call.path == f"/users/{theirs}"
