"""What a server is sent, for recordings written by hand."""

import base64
import json

import pytest

from pytest_envfidelity import Answer, Call, HttpEnvironment, InputError, check
from pytest_envfidelity.cli.main import main
from tests.environments.servers import http_server, reply
from tests.support import har_entry, write_har

OLD, OTHER = "9f2c4e6a8b0d1f3e5a7c9b1d3f5e7a90", "5d41b8c07e9a3f6210cd84be7a95f301"
NEW = "0a1b2c3d4e5f60718293a4b5c6d7e8f9"
DENIED = {"error": "log in"}


def bearer(value):
    return {"Authorization": f"Bearer {value}"}


def login(password="REDACTED-1", token="REDACTED-2", user="ann", **more):
    return har_entry("POST /login", {"token": token}, sent={"user": user, "password": password}, **more)


@pytest.fixture
def replay(tmp_path):
    """Gives the requests that a server got. It gives `answers` in turn, each a body or a body and headers."""

    def run(entries, answers=(), login_in_url="", **options):
        left = [each if isinstance(each, tuple) else (each, {}) for each in answers]

        def respond(handler):
            body, headers = left.pop(0) if left else ({}, {})
            reply(handler, body=body, headers=headers.items())

        with http_server(respond) as server:
            run.seen = server.seen
            url = server.url.replace("//", f"//{login_in_url}")
            check(write_har(tmp_path / "probe.har", entries), http=url, **options)
        return server.seen

    return run


def header(seen, name="Authorization"):
    return [request.headers[name] for request in seen]


def member(seen, name="password"):
    return [json.loads(request.body).get(name) for request in seen if request.body]


def test_a_recorded_credential_that_no_answer_gave_is_never_sent(replay):
    headers = {**bearer(OLD), "Cookie": f"sid={OTHER}", "X-CSRF-Token": OTHER[::-1], "X-WP-Nonce": "4f2a91c0de"}
    sent = {"refresh_token": OLD[::-1], "key": OLD, "csrf_token": OTHER[::-1]}
    (seen,) = replay([har_entry(f"POST /notes?api_key={OLD[1:]}&page=2", {}, headers=headers, sent=sent)])
    assert seen.target == "/notes?page=2"
    assert not {"Authorization", "Cookie", "X-CSRF-Token", "X-WP-Nonce"} & set(seen.headers)
    assert json.loads(seen.body) == dict.fromkeys(sent, "REDACTED")


def test_nor_is_one_that_the_environment_failed_to_give(replay):
    later = har_entry("POST /renew", {}, headers=bearer(OLD), sent={"token": OLD})
    assert OLD not in repr([(dict(each.headers), each.body) for each in replay([login("pw", OLD), later], [DENIED])])


def test_an_answer_that_repeats_a_credential_has_not_given_it(replay):
    entries = [har_entry("GET /whoami", {"token": OLD}, headers=bearer(OLD))] * 2
    assert header(replay(entries, [{"token": NEW}])) == [None, None]


def test_a_token_that_is_stored_as_data_is_sent_as_recorded(replay):
    stored = {"api_key": OLD, "password": "for-the-ledger"}
    assert json.loads(replay([har_entry("POST /connections", stored, 201, sent=stored)])[0].body) == stored


@pytest.mark.parametrize(
    ("name", "spell"),
    [
        ("Authorization", 'Token token="{}", user="ann"'.format),
        ("Authorization", lambda key: "Basic " + base64.b64encode(f"{key}:".encode()).decode()),
        ("X-Ticket", str),
        ("Cookie", "jwt={}".format),
    ],
    ids=["parameter", "basic", "any name", "set by a script"],
)
def test_a_token_is_found_wherever_a_header_holds_it(replay, name, spell):
    entries = [login("pw", OLD), har_entry("GET /me", {}, headers={name: spell(OLD)})]
    assert header(replay(entries, [{"token": NEW}]), name) == [None, spell(NEW)]


@pytest.mark.parametrize(
    ("recorded", "given"),
    [
        ({"token": OLD}, {"data": {"token": NEW}}),
        ({"token": f"Bearer {OLD}"}, {"token": f"Bearer {NEW}"}),
        ({"next": f"/home#access_token={OLD}&a=1"}, {"next": f"/start#b=2&access_token={NEW}"}),
        (
            [{"name": "ci", "key": OLD}, {"name": "bot", "key": OTHER}],
            [{"name": "bot", "key": OLD[::-1]}, {"name": "ci", "key": NEW}],
        ),
    ],
    ids=["moved", "with its scheme", "in a link", "in a list in another order"],
)
def test_a_token_is_found_wherever_an_answer_holds_it(replay, recorded, given):
    entries = [har_entry("POST /keys", recorded), har_entry("GET /me", {}, headers=bearer(OLD))]
    assert header(replay(entries, [given]))[1] == f"Bearer {NEW}"


def test_a_rewrite_may_name_its_session_cookie_otherwise(replay):
    logins = [
        har_entry("POST /login", {}, sent={"user": user}, answer_headers={"Set-Cookie": f"sid={sid}"})
        for user, sid in (("ann", OLD), ("bob", OTHER))
    ]
    reads = [har_entry("GET /me", {}, headers={"Cookie": f"sid={sid}"} if sid else {}) for sid in (OLD, None, OTHER)]
    seen = replay([*logins, *reads], [({}, {"Set-Cookie": f"session={user}"}) for user in ("a", "b")])
    assert header(seen, "Cookie") == [None, None, "session=a", None, "session=b"]


def test_a_recording_without_cookie_headers_keeps_the_servers_cookies(replay):
    entries = [har_entry("POST /login", {}), har_entry("GET /me", {})]
    assert header(replay(entries, [({}, {"Set-Cookie": "sid=1"})]), "Cookie") == [None, "sid=1"]


@pytest.mark.parametrize("recorded", [f"Bearer {OLD}", "Bearer REDACTED-1", "REDACTED"])
@pytest.mark.parametrize(
    ("options", "mine"),
    [({"send_header": ["Authorization: Basic YTpi", "X-Team: red"]}, "red"), ({"login_in_url": "a:b@"}, None)],
)
def test_an_anonymous_call_goes_without_the_users_login(replay, recorded, options, mine):
    seen = replay(
        [har_entry("GET /notes", []), har_entry("GET /me", {}, headers={"Authorization": recorded})], **options
    )
    assert (header(seen), header(seen, "X-Team")) == ([None, "Basic YTpi"], [mine] * 2)


def test_where_the_recorder_dropped_all_credentials_only_a_401_was_anonymous(replay):
    entries = [har_entry("GET /me", {}), har_entry("GET /me", DENIED, 401)]
    assert header(replay(entries, send_header=["Authorization: mine"])) == ["mine", None]


def test_an_applications_key_goes_with_every_call_and_a_users_token_with_that_users(replay):
    key = {"X-Api-Key": "REDACTED"}
    entries = [har_entry("GET /a", {}, headers=key), har_entry("GET /b", {}, headers={**key, **bearer("REDACTED")})]
    seen = replay(entries, send_header=["X-Api-Key: app", "Authorization: mine"])
    assert (header(seen, "X-Api-Key"), header(seen)) == (["app", "app"], [None, "mine"])


def test_a_gate_in_front_of_the_application_is_opened_for_the_login_page_too(replay):
    entries = [har_entry("GET /login", {}), login("pw", OLD), har_entry("GET /me", {}, headers=bearer(OLD))]
    assert header(replay(entries, send_header=["X-Gate-Token: open"]), "X-Gate-Token") == ["open"] * 3


@pytest.mark.parametrize("status", [401, 403])
def test_a_token_that_was_wrong_on_purpose_is_not_replaced_by_the_users(replay, status):
    entries = [har_entry("GET /me", {}, headers=bearer(OLD)), har_entry("GET /me", {}, status, headers=bearer(OTHER))]
    assert header(replay(entries, send_header=["Authorization: mine"])) == ["mine", "Bearer not-a-valid-credential"]


def test_a_guest_whose_login_failed_does_not_go_on_as_the_users_account(replay):
    entries = [
        login("a", OLD),
        login("b", OTHER, "bob"),
        *(har_entry("GET /me", {}, headers=bearer(t)) for t in (OLD, OTHER)),
    ]
    seen = replay(entries, [{"token": NEW}, DENIED], send_header=["Authorization: admin"])
    assert header(seen)[2:] == [f"Bearer {NEW}", None]


def test_a_fake_knows_callers_by_labels_that_outlast_their_tokens(tmp_path):
    calls = []

    class Fake:
        def reset(self, probe): ...

        def answer(self, call):
            calls.append(call)
            return Answer(204)

    me = [har_entry("GET /me", {}, headers=bearer(value)) for value in (OLD, OTHER, NEW, "her-own-key-000000001")]
    renewal = har_entry("POST /renew", {"token": NEW}, headers=bearer(OLD))
    entries = [login("a", OLD), login("a", OTHER, "bob"), *me[:2], har_entry("GET /me", {}), renewal, *me[2:], me[1]]
    check(write_har(tmp_path / "probe.har", entries), Fake())
    assert [call.caller for call in calls] == [n and f"caller-{n}" for n in (1, 2, 1, 2, None, 1, 1, 3, 2)]
    assert [call.header("authorization") for call in calls] == [None] * 9


@pytest.mark.parametrize(
    "secrets",
    [
        ["password=a", "bob:password=b"],
        ["REDACTED-1=a", "REDACTED-3=b"],
        ["other.har:REDACTED-3=c", "probe.har:REDACTED-3=${SECOND}", "Password=a"],
    ],
)
def test_two_users_get_their_own_passwords(replay, secrets, monkeypatch):
    monkeypatch.setenv("SECOND", "b")
    assert member(replay([login(), login("REDACTED-3", "REDACTED-4", "bob")], secret=secrets)) == ["a", "b"]


def test_a_secret_goes_to_a_header_a_cookie_a_query_value_and_a_number(replay):
    headers = {**bearer("REDACTED-1"), "X-Api-Key": "REDACTED", "Cookie": "sid=REDACTED-2; lang=REDACTED-3"}
    entry = har_entry("POST /a?api_key=REDACTED-4", {}, headers=headers, sent={"pin": "REDACTED-number-5"})
    (seen,) = replay([entry], secret=["authorization=t", "X-Api-Key=k", "sid=s", "api_key=a&b", "pin=1234"])
    assert [seen.headers[name] for name in headers] == ["Bearer t", "k", "sid=s"]
    assert (seen.target, json.loads(seen.body)) == ("/a?api_key=a%26b", {"pin": 1234})


BASIC = har_entry("GET /session", {"token": "REDACTED-2"}, headers={"Authorization": "Basic REDACTED-1"})


@pytest.mark.parametrize(
    ("entry", "named"), [(login(), "password"), (login("REDACTED", "REDACTED"), "password"), (BASIC, "Authorization")]
)
def test_a_missing_login_secret_is_named_before_any_request(tmp_path, capsys, entry, named):
    write_har(tmp_path / "a.har", [har_entry("POST /notes", {})])
    write_har(tmp_path / "b.har", [entry, har_entry("GET /me", {}, headers=bearer("REDACTED-2"))])
    with http_server() as server:
        options = [f"--env-http={server.url}", f"--env-reset={server.url}/reset"]
        for command in (["compare"], ["record", "-o", str(tmp_path / "twins")]):
            assert main([*command, str(tmp_path), *options]) == 4
            assert f"b.har: record 0 logs in with {named}" in capsys.readouterr().err
    assert server.seen == []


def test_the_users_header_does_for_a_basic_login(replay):
    entries = [BASIC, har_entry("GET /me", {}, headers=bearer("REDACTED-2"))]
    seen = replay(entries, [{"token": NEW}], send_header=["Authorization: Basic YTpi"])
    assert header(seen) == ["Basic YTpi", f"Bearer {NEW}"]


@pytest.mark.parametrize(
    "entries",
    [
        [har_entry("POST /connections", {"password": "REDACTED"}, 201, sent={"password": "REDACTED"})],
        [har_entry("POST /login", DENIED, 401, sent={"password": "REDACTED-1"})],
        [har_entry("POST /signup", {"token": "REDACTED-3"}, 201, sent={"password": "REDACTED-1"}), login()],
        [har_entry("GET /notes", [], headers={"Authorization": "Basic REDACTED-1"})],
    ],
    ids=["stored", "wrong on purpose", "chosen at sign-up", "a header"],
)
def test_other_secrets_need_no_value(replay, entries):
    seen = replay(entries)
    assert header(seen) == [None] * len(entries)
    assert len(set(member(seen))) <= 1


@pytest.mark.parametrize("line", ["hunter2", "=hunter2", "hunter2=", "password=hunter2${NOT_SET_ANYWHERE}"])
def test_a_bad_secret_is_named_without_its_value(replay, line):
    with pytest.raises(InputError, match="--env-secret") as raised:
        replay([login()], secret=[line])
    assert "hunter2" not in str(raised.value)


def test_tokens_flow_by_name_where_every_secret_is_plain_redacted(replay):
    hidden = {"Authorization": "REDACTED"}
    tokens = {"access_token": "REDACTED", "refresh_token": "REDACTED"}
    entries = [
        har_entry("POST /token", DENIED, 401, sent={"password": "REDACTED"}),
        har_entry("POST /token", tokens, sent={"password": "REDACTED"}),
        har_entry("POST /keys", {"token": "REDACTED"}, 201, headers=hidden),
        har_entry("GET /me", {}, headers=hidden),
        har_entry("POST /token", tokens, sent={"refresh_token": "REDACTED"}),
        har_entry("GET /me", {}, headers=hidden),
    ]
    first, second = ({"access_token": f"a{n}", "refresh_token": f"r{n}"} for n in (1, 2))
    seen = replay(entries, [DENIED, first, {"token": "key"}, {}, second], secret=["password=mine"])
    assert header(seen) == [None, None, "Bearer a1", "Bearer a1", None, "Bearer a2"]
    assert (member(seen), member(seen, "refresh_token")[-1]) == (["REDACTED", "mine", None], "r1")


def test_a_csrf_cookie_flows_where_cookies_are_plain_redacted(replay):
    entries = [
        har_entry("GET /start", {}, answer_headers={"Set-Cookie": "REDACTED"}),
        har_entry("POST /notes", {}, headers={"Cookie": "REDACTED", "X-CSRFToken": "REDACTED"}),
        har_entry("GET /me", DENIED, 401),
    ]
    seen = replay(entries, [({}, {"Set-Cookie": f"csrftoken={NEW}"})])
    assert (header(seen, "X-CSRFToken")[1], header(seen, "Cookie")) == (NEW, [None, f"csrftoken={NEW}", None])


def test_a_right_password_in_an_attempt_that_failed_for_another_reason_is_supplied_and_demanded(replay):
    slip = har_entry("POST /login", DENIED, 401, sent={"user": "bbo", "password": "REDACTED-3"})
    entries = [login(), slip, login("REDACTED-3", "REDACTED-4", "bob")]
    assert member(replay(entries, secret=["password=shared"])) == ["shared"] * 3
    with pytest.raises(InputError, match="record 2 logs in with password"):
        replay(entries, secret=["ann:password=hers"])


def test_a_supplied_password_replaces_a_recorded_one_at_the_login_alone(replay):
    stored = har_entry("POST /connections", {}, sent={"password": "for-the-ledger"})
    assert member(replay([stored, login("recorded")], secret=["password=mine"])) == ["for-the-ledger", "mine"]


def test_a_plain_token_goes_out_only_if_an_answer_gave_it(replay):
    entries = [har_entry(f"GET /a?token={OLD}", {"next": OTHER}), har_entry(f"GET /a?token={OTHER}", {})]
    assert [seen.target for seen in replay(entries, [{"next": NEW}])] == ["/a?token=REDACTED", f"/a?token={NEW}"]


def test_a_cookie_for_the_domain_localhost_is_sent_back():
    with http_server(lambda handler: reply(handler, headers=[("Set-Cookie", "sid=1; Domain=localhost")])) as server:
        environment = HttpEnvironment(server.url.replace("127.0.0.1", "localhost"))
        environment.reset("probe.har")
        for _ in range(2):
            environment.answer(Call("GET", "/"))
    assert header(server.seen, "Cookie") == [None, "sid=1"]


def test_a_link_and_a_key_flow_where_they_are_plain_redacted(replay):
    entries = [
        har_entry("POST /exports", {"url": "/files/1?expires=5&signature=REDACTED", "key": "REDACTED"}, 201),
        har_entry("GET /files/1?expires=5&signature=REDACTED", {}, headers={"X-Api-Key": "REDACTED"}),
    ]
    _, seen = replay(entries, [{"url": f"http://cdn.invalid/files/2?expires=9&signature={NEW}", "key": "k1"}])
    assert (seen.target, seen.headers["X-Api-Key"]) == (f"/files/2?expires=9&signature={NEW}", "k1")


def test_a_plain_redacted_token_that_was_refused_is_the_logins_only_after_a_logout(replay):
    hidden = {"Authorization": "REDACTED"}
    refused, logout = har_entry("GET /me", DENIED, 401, headers=hidden), har_entry("POST /logout", {}, headers=hidden)
    entries = [har_entry("POST /token", {"token": "REDACTED"}, headers=hidden), refused, logout, refused]
    with pytest.raises(InputError, match="logs in with Authorization"):
        replay(entries)
    seen = replay(entries, [{"token": NEW}], secret=["Authorization=a:b"])
    assert header(seen) == ["Basic YTpi", None, f"Bearer {NEW}", f"Bearer {NEW}"]


def test_a_key_that_is_a_name_is_data(replay, tmp_path):
    entries = [har_entry("GET /flags", [{"key": "dark-mode"}]), har_entry("DELETE /flags?key=dark-mode", {})]
    seen = replay(entries, [[{"key": "dark-mode"}]], transcript=tmp_path / "out")
    assert "REDACTED" not in (tmp_path / "out" / "probe.har").read_text(encoding="utf-8")
    assert seen[1].target == replay(entries, [[{"key": "checkout"}]], ids="named")[1].target == "/flags?key=dark-mode"


def test_basic_that_buys_a_session_is_a_login_at_any_path(replay):
    basic, cookie = {"Authorization": "Basic REDACTED-1"}, {"Cookie": "sid=REDACTED-2"}
    start = har_entry("GET /start", {}, headers=basic, answer_headers={"Set-Cookie": "sid=REDACTED-2"})
    assert len(replay([start, har_entry("GET /me", {}, headers=basic | cookie)])) == 2
    with pytest.raises(InputError, match="Authorization=USER:"):
        replay([start, har_entry("GET /me", {}, headers=cookie)])


def test_two_users_of_a_raw_basic_header_get_their_own(replay):
    entries = [har_entry("GET /me", {}, headers={"Authorization": f"Basic {each}"}) for each in ("YTp4", "Yjp4")]
    seen = replay(entries, secret=["a:Authorization=a:b", "b:Authorization=b:c"])
    assert header(seen) == ["Basic YTpi", "Basic Yjpj"]


def test_a_session_that_a_token_earned_does_not_log_the_anonymous_call_in(replay):
    mine = har_entry("GET /me", {}, headers=bearer("REDACTED"))
    seen = replay([mine, har_entry("GET /notes", []), mine], [({}, {"Set-Cookie": "sid=1"})])
    assert header(seen, "Cookie") == [None, None, "sid=1"]


def test_without_cookie_headers_each_login_takes_over(replay):
    logins = [har_entry("POST /login", {}, sent={"user": user, "password": "pw"}) for user in "ab"]
    me = har_entry("GET /me", {})
    a, b = (({}, {"Set-Cookie": f"sid={user}"}) for user in "ab")
    assert header(replay([logins[0], me, logins[1], me], [a, {}, b]), "Cookie")[1::2] == ["sid=a", "sid=b"]


def test_a_forged_cookie_is_not_replaced_by_the_callers_own(replay):
    start = har_entry("POST /start", {}, answer_headers={"Set-Cookie": f"at={OLD}\nlang=en"})
    forged = har_entry("GET /me", DENIED, 401, headers={"Cookie": f"at={OTHER}; lang=en"})
    seen = replay([start, forged], [({}, {"Set-Cookie": f"at={NEW}", "set-cookie": "lang=en"})])
    assert header(seen, "Cookie")[1] == "lang=en"


@pytest.mark.parametrize(
    ("given", "passes"), [(["one", "tok-56"], True), (["same-for-all"] * 2, False), ([""] * 2, False)]
)
@pytest.mark.parametrize("ids", ["named", "inferred"])
def test_raw_tokens_agree_however_they_look_if_each_login_gets_its_own(tmp_path, given, passes, ids):
    entries = [login("pw", "tok-56"), login("pw", "tok-57", "bob")]
    entries += [har_entry("GET /me", {}, headers=bearer(token)) for token in ("tok-56", "tok-57")]
    left = [{"token": token} for token in given]
    with http_server(lambda handler: reply(handler, body=left.pop(0) if left else {})) as server:
        assert check(write_har(tmp_path / "probe.har", entries), http=server.url, ids=ids).passed is passes


def soap(header, answer):
    entry = har_entry("POST /service")
    entry["request"]["postData"] = {"mimeType": "text/xml", "text": f"<e><h>{header}</h></e>"}
    entry["response"]["content"] = {"mimeType": "text/xml", "text": f"<e>{answer}</e>"}
    return entry


def in_soap(user, password, token):
    session = f"<sessionId>{token}</sessionId>"
    return soap(f'<w:Username>{user}</w:Username><w:Password Type="t">{password}</w:Password>', session), soap(
        session, ""
    )


def in_json_rpc(user, password, token):
    sent = {"method": "user.enter", "params": {"user": user, "password": password}}
    return har_entry("POST /rpc", {"result": token}, sent=sent), har_entry("POST /rpc", {}, sent={"auth": token})


def in_graphql(sent, token):
    first = har_entry("POST /graphql", {"data": {"enter": token}}, sent=sent)
    return first, har_entry("GET /me", {}, headers=bearer(token))


def in_graphql_text(user, password, token):
    return in_graphql({"query": f'mutation {{ enter(name: "{user}", password: "{password}") }}'}, token)


def in_graphql_variables(user, password, token):
    query = "mutation($u: String, $p: String) { enter(name: $u, password: $p) }"
    return in_graphql({"query": query, "variables": {"u": user, "p": password}}, token)


@pytest.mark.parametrize("style", [in_soap, in_json_rpc, in_graphql_text, in_graphql_variables])
def test_a_login_is_known_by_what_it_gives_in_any_kind_of_body(replay, tmp_path, style):
    entries = [*style("ann", "REDACTED-1", "REDACTED-2"), *style("bob", "REDACTED-3", "REDACTED-4")]
    with pytest.raises(InputError, match=r"record 0 logs in with [pP]assword"):
        replay(entries)
    seen = replay(entries, secret=["ann:password=of-ann", "bob:password=of-bob"])
    assert (b"of-ann" in seen[0].body, b"of-bob" in seen[2].body) == (True, True)

    class Listening:
        def reset(self, probe):
            self.callers = []

        def answer(self, call):
            self.callers.append(call.caller)
            return Answer(204)

    check(tmp_path / "probe.har", fake := Listening())
    assert fake.callers == ["caller-1", "caller-1", "caller-2", "caller-2"]


def test_callers_of_a_raw_recording_get_their_own_keys_by_label(replay):
    entries = [har_entry(f"GET /me?api_key={key}", {}) for key in (NEW, NEW[::-1], NEW)]
    seen = replay(entries, secret=["caller-1:api_key=one", "caller-2:api_key=two"])
    assert [request.target for request in seen] == [f"/me?api_key={key}" for key in ("one", "two", "one")]
