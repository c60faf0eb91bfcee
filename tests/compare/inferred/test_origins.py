"""What was sent comes back as it was sent, and only a value that behaves so was made up."""

import base64
import hashlib
from functools import partial

import pytest

from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.forms import form_body
from pytest_envfidelity.core.messages import Call
from tests.compare import pairs
from tests.compare.inferred.test_ids import USERS, A, B, C, named
from tests.compare.pairs import Pair
from tests.support import ORIGIN

compare, run, sent, verdicts = (
    partial(each, ids="inferred") for each in (pairs.compare, pairs.run, pairs.sent, pairs.verdicts)
)
SENT = [
    ("iban", "DE89370400440532013000", "DE02120300000000202051"),
    ("account_number", "4000123456789010", "5105105105105100"),
    ("coupon", "SAVE20X7K9", "WELC10Q2M4"),
    ("reference", A, B),
    ("customer_id", 42, 7),
    ("currency_id", "EUR", "USD"),
    ("due", "2026-03-02T10:00:00Z", "2026-03-02T10:00:01Z"),
]


def create(live, env, request, **facts):
    return Pair("POST /things", {"id": 1, **live}, {"id": 1, **env}, sent=request, status=201, facts=facts)


@pytest.mark.parametrize(("name", "value", "other"), SENT)
def test_a_sent_value_comes_back_at_once_or_later(name, value, other):
    assert verdicts(create({name: value}, {name: other}, {name: value})) == [[f"value /{name}"]]
    read = Pair("GET /things/1", {"id": 1, name: value}, {"id": 1, name: other})
    assert verdicts(create({}, {}, {name: value}), read) == [[], [f"value /{name}"]]


@pytest.mark.parametrize(("name", "value", "other"), [*SENT, ("title", "red", "blue")])
def test_a_recording_gives_back_what_its_own_caller_sent(name, value, other):
    asked = Call("POST", "/things", body=Body.of_json({name: other}))
    read = Pair("GET /things/1", {"id": 1, name: value}, {"id": 1, name: other})
    assert verdicts(create({name: value}, {name: other}, {name: value}, asked=asked), read) == [[], []]


@pytest.mark.parametrize(
    "request_",
    [
        {"bank": "de89 3704 0044 0532 0130 00"},
        form_body([("bank", "DE89370400440532013000")]),
        {"query": 'mutation { pay(to: "DE89370400440532013000") { iban } }'},
        Body("<pay><to>DE89370400440532013000</to></pay>", "application/xml"),
    ],
    ids=["spaced", "a form", "GraphQL", "XML"],
)
def test_a_code_is_recognised_however_it_was_sent(request_):
    live, env = ({"note": f"Paid to {iban}"} for iban in SENT[0][1:])
    assert verdicts(create(live, env, {})) == [[]]
    assert verdicts(create(live, env, request_)) == [["value /note"]]


def test_the_entity_that_was_asked_for_comes_back():
    assert verdicts(Pair("GET /orders/5", {"id": 5}, {"id": 6})) == [["value /id"]]
    assert verdicts(Pair("GET /orders/5", {"id": 5, "number": 5}, {"id": 6, "number": 5})) == [[]]
    assert verdicts(create({"id": 5, "user": {"id": 5}}, {"id": 9, "user": {"id": 5}}, {"user": {"id": 5}})) == [[]]


@pytest.mark.parametrize(
    "spell",
    [
        lambda data: hashlib.sha256(data).hexdigest(),
        lambda data: f'"{hashlib.md5(data).hexdigest()}"',
        lambda data: "sha1:" + hashlib.sha1(data).hexdigest(),
        lambda data: base64.b64encode(hashlib.md5(data).digest()).decode(),
    ],
)
@pytest.mark.parametrize("request_", [{"content": "hello"}, {"content": "aGVsbG8="}, Body(b"hello", "text/plain")])
def test_a_hash_of_what_was_sent_is_not_random(spell, request_):
    assert verdicts(create({"sum": spell(b"hello")}, {"sum": spell(b"")}, request_)) == [["value /sum"]]
    assert verdicts(create({"sum": spell(b"salt")}, {"sum": spell(b"")}, request_)) == [[]]


@pytest.mark.parametrize(
    ("live", "env"),
    [
        ({"id": A}, {"id": "undefined"}),
        ({"id": A}, {"id": "00000000-0000-0000-0000-000000000000"}),
        ({"locale_id": "pt_BR"}, {"locale_id": "pt_PT"}),
        ({"zone_id": "Europe/Paris"}, {"zone_id": "Asia/Tokyo"}),
    ],
)
def test_a_word_was_never_made_up(live, env):
    assert verdicts(create(live, env, {})) == [[f"value /{next(iter(live))}"]]


def with_(name, *values):
    return [{**item, name: value} for item, value in zip(named(1, 2, 3), values, strict=False)]


def test_a_value_that_entities_share_was_not_made_up():
    assert compare(with_("tint", "ff0000cc", "a1b2c3d4"), with_("tint", "00ab45ff", "9e8d7c6b")) == []
    shared = with_("tint", "ff0000cc", "ff0000cc"), with_("tint", "00ab45ff", "00ab45ff")
    assert compare(*shared) == ["value /0/tint", "value /1/tint"]
    assert compare(with_("tenant", A, A), with_("tenant", B, B)) == []


def test_a_field_that_is_equal_for_other_entities_holds_data():
    kept, (live, env) = "GB29NWBK60161331926819", SENT[0][1:]
    assert compare(with_("iban", kept, live), with_("iban", kept, env)) == ["value /1/iban"]


@pytest.mark.parametrize("name", ["floor", "celsius", "room_number"])
def test_a_constant_gap_is_no_evidence(name):
    assert len(compare(with_(name, 3, 8, 15), with_(name, 103, 108, 115))) == 3


@pytest.mark.parametrize(("live", "env"), [("aB3x", "Zk9q"), ("qwzx", "mplk"), ("K7-Q2", "P3-Z8"), ("x7k", "9dm2")])
def test_a_short_code_was_made_up_if_it_serves_as_a_key(live, env):
    made = create({"short": live}, {"short": env}, {})
    assert verdicts(made) == [["value /short"]]
    first, second = run(made, Pair(f"GET /r/{live}"))
    assert (first.equal, second.call.path) == (True, f"/r/{env}")
    first, second = run(made, Pair("POST /visits", sent={"short": live}))
    assert (first.equal, second.call.body.value) == (True, {"short": env})


def test_a_number_that_is_sent_back_as_a_code_is_a_key():
    first, second = run(create({"code": 482913}, {"code": 170554}, {}), Pair("POST /checks", sent={"code": 482913}))
    assert (first.equal, second.call.body.value) == (True, {"code": 170554})


@pytest.mark.parametrize(
    ("live", "env", "use"),
    [
        ("open", "shut", Pair("GET /things/open")),
        ("AB12", "XY98", Pair("PUT /things/1", sent={"state": "AB12"})),
        ("AB12", "AB13", Pair("GET /things/AB12")),
    ],
    ids=["a word", "stored again", "a slip"],
)
def test_other_uses_make_no_key(live, env, use):
    first, second = run(create({"state": live}, {"state": env}, {}), use)
    assert not first.equal
    assert (second.call.path, second.call.body.value) == (use.line.split()[1], use.sent)


@pytest.mark.parametrize("refer", [lambda id: {"author": {"id": id}}, lambda id: {"partner_id": [id, "Bo"]}])
def test_a_reference_in_any_shape_names_the_same_entity(refer):
    assert compare(refer(6), refer(10), before=[USERS]) == []
    assert compare(refer(6), refer(9), before=[USERS]) != []


def test_an_ids_prefix_is_no_part_of_what_was_made_up():
    assert verdicts(create({"id": "re_1IeOJJKXBGcb"}, {"id": "ch_R5rEB5U3guk2"}, {})) == [["value /id"]]


def test_a_list_of_fresh_codes_has_no_order():
    live, env = ["11533-0079e", "ee12d-3a4c9", "139a8-87912"], ["fe4b1-37a27", "6a220-07746", "236cb-6a2b7"]
    assert verdicts(create({"codes": live}, {"codes": env}, {})) == [[]]


def test_partners_need_not_look_alike():
    live, env = "cd_1IeOJJKXBGcbgpbZyVpdpAFV", "cd_R5rEB5U3guk2V8"
    made = create({"id": live}, {"id": env}, {})
    for spell in ("{}", "/cards/{}/charges", "Card {} is the default"):
        assert compare({"x": spell.format(live)}, {"x": spell.format(env)}, before=[made]) == []
        assert compare({"x": spell.format(live)}, {"x": spell.format("cd_h7Kq2ZxP9mWd4T")}, before=[made]) != []


def test_what_the_application_says_of_its_work_names_the_environments_id():
    def order(id, named, **more):
        return {"id": id, "message": f"Created order {named}", "title": "Order 5", **more}

    assert verdicts(Pair("POST /orders", order(5, 5), order(31, 31), status=201)) == [[]]
    assert verdicts(Pair("POST /orders", order(5, 5), order(31, 5), status=201)) == [["value /message"]]


def test_a_value_that_merely_equals_an_id_is_sent_as_it_is():
    order = {"user_id": 5, "quantity": 5, "room": 5, "text": "5"}
    assert sent(USERS, Pair("POST /orders", sent=order)).body.value == {**order, "user_id": 9}
    assert sent(USERS, Pair("GET /users?q=5")).query_string == "q=5"


def test_order_names_an_entity_only_where_there_are_orders():
    made = Pair("POST /orders", {"id": 5}, {"id": 9}, status=201)
    line = Pair("POST /lines", {"order": 5}, {"order": 9}, sent={"order": 5})
    _, result = run(made, line)
    assert (result.equal, result.call.body.value) == (True, {"order": 9})
    _, result = run(USERS, line)
    assert (result.equal, result.call.body.value) == (False, {"order": 5})


def test_a_link_is_sent_under_the_environments_origin():
    users = Pair("GET /users", USERS.live, USERS.env, facts={"origin": "http://fake.test"})
    assert sent(users, Pair("POST /notes", sent={"by": f"{ORIGIN}/users/5"})).body.value == {
        "by": "http://fake.test/users/9"
    }


def test_a_link_may_have_the_path_under_which_the_environment_is_mounted():
    facts = {"origin": "http://fake.test", "prefix": "/staging"}
    assert compare([f"{ORIGIN}/a", "/b"], ["http://fake.test/staging/a", "/staging/b"], facts=facts) == []


def test_keys_that_two_entities_have_exchanged_compare_under_their_partners():
    users, towns = Pair("GET /users", named(1, 2), named(2, 1)), {"1": {"town": "A"}, "2": {"town": "B"}}
    assert compare(towns, {"2": towns["1"], "1": towns["2"]}, before=[users]) == []
    live, env = {"byUser": {"5": 7, "6": 120}}, {"byUser": {"10": 7, "9": 120}}
    assert compare(live, env, before=[USERS]) == ["value /byUser/5", "value /byUser/6"]
    assert compare(towns, towns, before=[users]) == ["value /1/town", "value /2/town"]


@pytest.mark.parametrize(
    ("live", "env", "agrees"),
    [
        ("REDACTED", "eyJhbGciOi.eyJzdWIi.c2ln", True),
        ("REDACTED-2", "REDACTED-7", True),
        ("s3cr3t", "REDACTED-1", True),
        ("REDACTED-number-1", 482913, True),
        ("/users/5?sig=REDACTED-1&v=1", "/users/9?sig=a.b-c&v=1", True),
        ("/users/5?sig=REDACTED-1&v=1", "/users/9?sig=a.b-c&v=2", False),
        ("Bearer REDACTED-1", f"Token {C}", False),
        ("REDACTED-1", "", False),
        ("REDACTED-1", None, False),
        ("REDACTED-1", 482913, False),
    ],
)
def test_a_placeholder_stands_for_any_secret_and_for_nothing_else(live, env, agrees):
    assert (compare({"x": live}, {"x": env}, before=[USERS]) == []) is agrees


@pytest.mark.parametrize(("status", "blamed"), [(404, True), (501, False), (503, False), (401, False)])
def test_only_a_status_about_ids_blames_an_unmapped_one(status, blamed):
    step = Pair("GET /notes/107", {"id": 107}, pairs.answer(None, status))
    assert ("unmapped-id" in verdicts(step, manifest=pairs.manifest_of("GET /notes/{numeric}"))[0]) is blamed
