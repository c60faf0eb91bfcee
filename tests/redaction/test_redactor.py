import base64
import json
import re

import pytest

from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.forms import URLENCODED, form_body
from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.redaction.names import is_secret_name
from pytest_envfidelity.redaction.redactor import Redactor

RANDOM = "q7Zk2Vx9Lm4Pw8Rt5Yb3Nc6H"
HEX = "9b1c4e7a2f60d83b5a9c1e4f7d20b6a83c5e9f17"
UUID = "0b9e6c1a-4f3d-4a7e-9c21-5d8f7a6b3e10"
JWT = f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhIn0.{RANDOM}"
GET = Call("GET", "/things")


def redacted(*exchanges, **options):
    redactor = Redactor(**options)
    for exchange in exchanges:
        redactor.learn(*exchange)
    return [(redactor.call(call), answer and redactor.answer(answer)) for call, answer in exchanges]


def answered(text, status=200, **options):
    return redacted((GET, Answer(status, Body(text))), **options)[0][1].body.text


def b64(text):
    return base64.b64encode(text.encode()).decode()


@pytest.mark.parametrize(
    "marked",
    [
        "/a?page=2&api_key=«s3»&b=1",
        "user%5Bpassword%5D=«s%263»&a=1",
        "/a;jsessionid=«s3a7»",
        "/a?next=%2Fb%3Ftoken%3D«s3»&x=1",
        f"/cb#access_token=«s3»&code=«{HEX}»&state=abc",
        f"https://files.test/a?X-Amz-Signature=«{HEX}»&X-Amz-Expires=60",
        f'<a href="/a?x=1&amp;sig=«{RANDOM}»&amp;y=2">',
        '{ "price": 1.10, "user": {"password" : "«a\\"b»"}, "token_count": 3, "note": "password" }',
        '{"password": "«one»", "password": null}',
        '"{\\"secret\\":\\"«s3»\\",\\"a\\":1}"',
        '{"credentials": {"username": "ann", "type": "basic", "value": "«tea»", "db": ["«s3cr3t»"]}}',
        '{"api_keys": ["«one»", "«two»"], "recovery_codes": ["«1234-5678»"]}',
        '[{"Name": "DB_PASSWORD", "Value": "«tea»"}, {"name": "DB_USER", "value": "app"}]',
        '{"sensitive": true, "value": "«tea»"}',
        '{"args": ["--user", "ann", "--password", "«tea»"]}',
        f'{{"headers": [["X-Api-Key", "«{RANDOM}»"]], "Cookie": "a=«b»; sid=«c-1»"}}',
        '{"secret": "«correct horse battery staple»", "token": "Bearer «a.b.c»"}',
        f'{{"key": "«{RANDOM}»"}}',
        f'{{"«{JWT}»": 1}}',
        '{"query": "mutation($p: String!) { login(password: $p) }", "variables": {"p": "«tea»"}}',
        'mutation { login(user: "a", password: "«s 3»", apiKeys: ["«k1»", "«k2»"]) { token } }',
        'event: login\ndata: {"token": "«s3»"}\n\n',
        '{"a": 1}\n{"password": "«s3»"}\n',
        '{"token":"«s3»',
        "<r><w:Password Type='text'>«s&amp;3»</w:Password><user>ann</user></r>",
        "<password><![CDATA[«s<3»]]></password>",
        '<add key="ApiKey" value="«s3»"/><db password="«s4»"/>',
        "<member><name>password</name><value><string>«s3»</string></value></member>",
        "<credentials><user>ann</user><value>«s3»</value></credentials><value>4</value>",
        "<input value='«s3»' type=hidden name=_csrf><input name=q value=tea>",
        '<meta content="«s3»" name="csrf-token"><textarea name="private_key">«k»</textarea>',
        '<div data-props="{&quot;apiKey&quot;:&quot;«s3»&quot;}">',
        "<script>window.csrfToken = '«s3»'; f({token: user.token})</script>",
        'Content-Disposition: form-data; name="password"\r\n\r\n«s 3»\r\n--b--',
        "db:\n  user: app\n  password: «two words»\n",
        "export API_KEY=«tea»\nDEBUG=1\n",
        "Server=db;Password=«tea»;Port=1",
        "Authorization: Bearer «s3x9»",
        "Your password is «hunter22».",
        f"Invalid API key provided: «{HEX}», token '«{RANDOM}»' expired",
        f"<td>Password</td><td>«{RANDOM}»</td>",
        'user,password,age\r\nann,«tea»,3\r\n"Bo, Jr","«a,""b»",4\r\n',
        '{"kty": "RSA", "n": "public", "d": "«private»"}',
        f'{{"session": {{"id": "«{RANDOM}»"}}, "db_pass": "«tea time»", "secrets": {{"db": "«tea»"}}}}',
        "run --password «tea» now",
        "curl -u ann:«tea» http://app.test",
        "postgres://me:«s@3»@db/app redis://:«s4»@cache",
        f"See «{JWT}», or «{'gh' + 'p_' + RANDOM}».",
        "«-----BEGIN RSA PRIVATE KEY-----\nabc+/\ndef=\n-----END RSA PRIVATE KEY-----» next",
        f"http://app.test/reset/MQ/«{RANDOM}»/",
        f"""{{"blob": "«{b64('{"password": "hunter22"}')}»"}}""",
    ],
)
def test_a_secret_goes_and_all_else_keeps_its_spelling(marked):
    result = answered(re.sub("[«»]", "", marked))
    assert re.sub(r"REDACTED-\d+", "«»", result) == re.sub("«[^»]*»", "«»", marked)
    assert answered(result) == result


@pytest.mark.parametrize(
    "data",
    [
        {"key": "colour-theme", "commit": HEX, "id": UUID, "etag": RANDOM, "author": "Ann", "code": "NOT_FOUND"},
        [{"key": each} for each in (HEX, UUID, "PROJ-1234", f"uploads/{RANDOM}.png", "getUserAccountSettingsById")],
        {"nextPageToken": RANDOM, "cursor": JWT, "continuation_token": HEX, "next": f"/things?token={RANDOM}"},
        {"token_type": "bearer", "max_tokens": 4096, "tokenizer": "bpe", "token_url": "https://a.test/token"},
        {"password_changed_at": "2026-01-01T00:00:00Z", "has_password": "yes", "secret_name": "db-main"},
        {"password": None, "secret": True, "api_key": "", "passwd": "***", "token": "en", "session_id": 12},
        {"password": {"type": "string", "minLength": 8}, "required": ["password", "username"]},
        {"session": {"id": 3, "title": "Keynote", "room": "A-12"}, "signature": "Best regards, Ann"},
        {"cookie": "chocolate-chip", "auth": "oauth2", "public_key": RANDOM, "sort_key": "name"},
        {"labels": {"password": "Password", "reset_password": "Forgot your password?"}},
        {"pagination": {"token": RANDOM}, "max_token": 512, "tokens": ["the", "don't"], "pass": "boarding"},
        {"errors": {"password": ["too short"]}},
        {"query": "mutation($password: String!) {\n  login(password: $password) {\n    token: accessToken\n  }\n}"},
        {"text": "The password is required. A token: something else. Bearer instruments. ann@app.test:80"},
        {"page": '<label id="password">Password:</label><input type="submit" name="reset_password" value="Go">'},
        {"url": "http://app.test:80/a?b=c%20d&key=name", "card": "4111 1111 1111 1111"},
    ],
)
def test_ordinary_data_stays(data):
    assert json.loads(answered(json.dumps(data))) == data


def test_a_message_about_a_password_is_no_password():
    text = '{"password": ["is too short"], "token": "expired", "secret": "required"}'
    assert answered(text, 400) == text


def test_one_secret_has_one_placeholder_in_every_spelling_and_two_have_two():
    token = 'pä/ss "1+&'
    echoes = 'p%C3%A4%2fss%20%221%2B%26 p%C3%A4%2Fss+%221%2B%26 p\\u00e4\\/ss \\"1+& p&auml;/ss &quot;1+&amp;'
    login = Call("POST", "/", body=form_body([("password", token), ("old_password", "other")]))
    [(call, answer)] = redacted((login, Answer(200, Body(echoes))))
    assert call.body.text == "password=REDACTED-1&old_password=REDACTED-2"
    assert answer.body.text == " ".join(["REDACTED-1"] * 4)


def test_placeholders_do_not_depend_on_the_secrets():
    assert answered('{"password": "a", "token": "b1"}') == answered(f'{{"password": "{HEX}", "token": "{JWT}"}}')


def test_what_a_later_call_sends_as_a_credential_goes_from_the_earlier_answer():
    given = Answer.json(200, {"t": "k/12345", "ticket": "s-12345", "cart": "c-12345", "lang": "en"})
    headers = (("Authorization", "Token k/12345"), ("Cookie", "cart=c-12345; sid=s%2D12345; lang=en"))
    [(_, answer), (call, _)] = redacted((GET, given), (Call("GET", "/", headers=headers), None))
    assert answer.body.value == {"t": "REDACTED-1", "ticket": "REDACTED-3", "cart": "c-12345", "lang": "en"}
    assert [value for _, value in call.headers] == [
        "Token REDACTED-1",
        "cart=REDACTED-2; sid=REDACTED-3; lang=REDACTED-4",
    ]


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("Set-Cookie", 'sid="a=b"; Path=/; HttpOnly', 'sid="REDACTED-1"; Path=/; HttpOnly'),
        ("Set-Cookie", "a=1; Path=/\nb=2; Secure", "a=REDACTED-1; Path=/\nb=REDACTED-2; Secure"),
        ("Set-Cookie", 'sid=""; Max-Age=0', None),
        ("Cookie", "REDACTED", None),
        ("Authorization", 'Digest username="a", response="b"', "Digest REDACTED-1"),
        ("Authorization", "bare", "REDACTED-1"),
        ("X-Api-Key", "two words", "REDACTED-1"),
        ("X-Functions-Key", RANDOM, "REDACTED-1"),
        ("Location", "/cb?access_token=a", "/cb?access_token=REDACTED-1"),
        ("Link", f'</things?token={RANDOM}>; rel="next"', None),
        ("Access-Control-Allow-Credentials", "true", None),
        ("Idempotency-Key", RANDOM, None),
    ],
)
def test_headers(name, value, expected):
    [(_, answer)] = redacted((GET, Answer(200, headers=((name, value),))))
    assert answer.header(name) == (expected or value)


def test_the_password_of_a_basic_login_is_found_where_it_is_repeated():
    call = Call("GET", "/", headers=(("Authorization", f"Basic {b64('ann:hunter22')}"),))
    [(call, answer)] = redacted((call, Answer(401, Body(f"ann, hunter22, {b64('so hunter22 it was')}"))))
    assert (call.headers[0][1], answer.body.text) == ("Basic REDACTED-1", "ann, REDACTED-2, REDACTED-3")


def test_a_page_token_stays_but_a_token_that_the_caller_brought_goes():
    first = Call("GET", "/a", "token=mine"), Answer(200, headers=(("Next-Page", "http://app.test/a?_token=page2%3D"),))
    calls = [call for call, _ in redacted(first, (Call("GET", "/a", "_token=page2%3D"), None))]
    assert [call.query_string for call in calls] == ["token=REDACTED-1", "_token=page2%3D"]


def test_a_login_may_give_its_token_under_key_or_alone():
    for body in (json.dumps({"key": HEX}), HEX, json.dumps(HEX)):
        [(_, answer)] = redacted((Call("POST", "/auth/login"), Answer(200, Body(body))))
        assert answer.body.text == body.replace(HEX, "REDACTED-1")


def test_a_secret_that_could_be_ordinary_data_goes_only_from_its_own_place():
    data = {"password": "admin", "pin": "123456", "user": "admin", "key": "admin", "id": "123456"}
    assert json.loads(answered(json.dumps(data))) == data | {"password": "REDACTED-1", "pin": "REDACTED-2"}


def test_json_stays_json_when_a_secret_is_a_number():
    data = {"otp": 481516, "again": 481516, "more": [-481516, 481516.5, 4815162], "in": '{"otp": 481516}'}
    stand_in = "REDACTED-number-1"
    expected = data | {"otp": stand_in, "again": stand_in, "in": json.dumps({"otp": stand_in})}
    assert json.loads(answered(json.dumps(data))) == expected


def test_new_placeholders_avoid_those_that_are_there():
    assert answered('{"password": "a", "token": "REDACTED-1"}') == '{"password": "REDACTED-2", "token": "REDACTED-1"}'


def test_content_length_does_not_tell_the_length():
    [(_, answer)] = redacted((GET, Answer(200, Body("password=abc", URLENCODED), (("Content-Length", "12"),))))
    assert answer.header("content-length") == str(len("password=REDACTED-1"))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "latin-1"])
def test_a_body_keeps_its_encoding(encoding):
    body = Body("<é><password>pä</password></é>".encode(encoding), f"text/xml; charset={encoding}")
    [(_, answer)] = redacted((GET, Answer(200, body)))
    assert answer.body.data.decode(encoding) == "<é><password>REDACTED-1</password></é>"


def test_a_kept_value_stays_wherever_it_flows():
    use = Call("GET", "/", "api_key=k", headers=(("Authorization", f"Bearer {JWT}"), ("Cookie", "lang=en")))
    [(_, answer), (call, _)] = redacted(
        (GET, Answer.json(200, {"accessToken": JWT})), (use, None), keep=["access_token", "lang"]
    )
    assert answer.body.value == {"accessToken": JWT}
    assert (call.query_string, call.headers) == ("api_key=REDACTED-1", use.headers)


def test_a_value_given_in_an_option_goes_unless_it_is_a_setting():
    redactor = Redactor()
    for name, value in (("X-Own", "open-sesame"), ("Authorization", "Bearer abc123"), ("Accept", "text/plain")):
        redactor.give_header(name, value)
    assert redactor.text("open-sesame abc123 text/plain") == "REDACTED-1 REDACTED-2 text/plain"


def test_personal_data_goes_on_request():
    data = {
        "to": "Ann@app.test",
        "link": "/find?who=ann%40app.test",
        "cards": ["4111 1111 1111 1111", 4111111111111111, "4111 1111 1111 1112"],
        "address": {"street": "12 Elm Road", "floor": 3},
        "label": "Ship to 12 Elm Road",
    }
    assert json.loads(answered(json.dumps(data), redact=["email", "card", "address"])) == {
        "to": "REDACTED-email-1",
        "link": "/find?who=REDACTED-email-1",
        "cards": ["REDACTED-card-2", "REDACTED-card-2", "4111 1111 1111 1112"],
        "address": {"street": "REDACTED-3", "floor": "REDACTED-number-4"},
        "label": "Ship to REDACTED-3",
    }


def test_an_excerpt_shows_no_end_of_a_secret_that_it_cuts():
    redactor = Redactor()
    redactor.learn(GET, Answer.json(200, {"token": RANDOM, "password": "tea"}))
    text = f'"a {RANDOM[:9]}…", "…{RANDOM[9:]} b", …{RANDOM[3:12]}…, not "tea" but tea'
    assert redactor.excerpt(text) == '"a REDACTED-1…", "…REDACTED-1 b", …REDACTED-1…, not "REDACTED-2" but tea'


def test_names_that_speak_of_credentials():
    assert all(map(is_secret_name, ["Authorization", "X-Api-Key", "accessToken", "Set-Cookie", "client_secret"]))
    assert not any(map(is_secret_name, ["author", "key", "next_page_token", "Idempotency-Key", "max_tokens"]))
