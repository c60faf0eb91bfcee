"""Each recorder's layouts and oddities, in small cassettes."""

import base64
import gzip
import json
import zlib
from datetime import UTC, datetime

import cramjam
import pytest
import yaml

from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.manifest.read import read_manifest
from pytest_envfidelity.recording.read import read_recording
from tests.support import har_entry, vcr_interaction, write_cassette, write_har

DATE = "Mon, 02 Mar 2026 10:00:00 GMT"
NOTE = '{"text": "thé"}'
PACKED = base64.b64encode(gzip.compress(NOTE.encode())).decode()
VCR_PY = f"""\
interactions:
- request:
    body: '{NOTE}'
    headers:
      Content-Type: [application/json]
    method: POST
    uri: https://app.test/notes?draft
  response:
    body:
      string: !!binary |
        {PACKED}
    headers:
      Content-Encoding: [gzip]
      Date: ['{DATE}']
    status: {{code: 201, message: Created}}
version: 1
"""
RUBY = {
    "request": {"method": "post", "uri": "https://app.test/notes?draft", "body": {"encoding": "UTF-8", "string": NOTE}},
    "response": {
        "status": {"code": 201},
        "headers": {"Content-Encoding": ["gzip"]},
        "body": {"encoding": "utf-8", "base64_string": PACKED, "string": ""},
    },
}
PLAIN = vcr_interaction(
    "POST /notes?draft", NOTE, 201, sent=NOTE, answer_headers={"date": DATE}, origin="https://app.test"
)
LAYOUTS = {
    "vcr.yaml": VCR_PY,
    "without-suffix": "# recorded by hand\n" + VCR_PY,
    "vcr.json": json.dumps({"version": 1, "interactions": [PLAIN]}),
    "json-named.yaml": json.dumps({"version": 1, "interactions": [PLAIN]}),
    "flow.yaml": yaml.safe_dump({"interactions": [PLAIN]}, default_flow_style=True),
    "two-lists.yaml.gz": gzip.compress(
        yaml.safe_dump({"requests": [PLAIN["request"]], "responses": [PLAIN["response"]]}).encode()
    ),
    "windows.yaml": VCR_PY.replace("\n", "\r\n").encode("utf-16"),
    "httpx.yaml": f"""\
interactions:
- request: {{body: '{NOTE}', headers: {{}}, method: POST, uri: 'https://app.test/notes?draft'}}
  response:
    content: '{NOTE}'
    headers: {{content-encoding: [br], date: ['{DATE}']}}
    status_code: 201
""",
    "aiohttp.yaml": f"""\
interactions:
- request: {{body: {{text: thé}}, headers: {{}}, method: post, uri: 'https://app.test/notes?draft'}}
  response:
    body: {{data: {{text: thé}}}}
    headers:
      ? !!python/object/new:multidict._multidict.istr [Date]
      : {DATE}
    status: {{code: !!python/object/apply:http.HTTPStatus [201]}}
""",
    "before-1.0.yaml": f"""\
- request: !!python/object:vcr.request.Request
    body: !!python/unicode '{NOTE}'
    headers: !!python/object/apply:__builtin__.frozenset
    - - !!python/tuple [accept, '*/*']
    host: app.test
    method: POST
    path: /notes?draft
    port: 443
    protocol: https
  response:
    body: {{string: !!python/str '{NOTE}'}}
    headers: ["date: {DATE}\\r\\n"]
    status: {{code: 201}}
""",
    "ruby.yml": f"""\
---
http_interactions:
- request:
    method: post
    uri: https://user:word@app.test/notes?draft
    body: {{encoding: UTF-8, string: ! '{NOTE}'}}
    headers:
  response:
    status: {{code: 201}}
    headers:
      !binary "Q29udGVudC1FbmNvZGluZw==":
      - !binary |-
        Z3ppcA==
      Date: ['Mon, 01 Jan 2001 00:00:00 GMT']
    body:
      encoding: ASCII-8BIT
      string: !binary |-
        {PACKED}
  recorded_at: {DATE}
""",
    "ruby.zz": zlib.compress(yaml.safe_dump({"http_interactions": [{**RUBY, "recorded_at": DATE}]}).encode()),
    "ruby-1.yml": f"""\
---
- !ruby/struct:VCR::HTTPInteraction
  request: !ruby/struct:VCR::Request
    method: :post
    uri: https://app.test:443/notes?draft
    body: '{NOTE}'
  response: !ruby/struct:VCR::Response
    status: !ruby/struct:VCR::ResponseStatus {{code: 201}}
    headers: {{date: ['{DATE}']}}
    body: !ruby/string:Wrapped {{str: '{NOTE}'}}
""",
    "betamax.json": json.dumps({"http_interactions": [{**RUBY, "recorded_at": "2026-03-02T10:00:00"}]}),
    "go.yaml": f"""\
---
version: 2
interactions:
    - id: 0
      request: {{body: '{NOTE}', form: {{}}, url: 'https://app.test/notes?draft', method: POST}}
      response: {{body: '{NOTE}', headers: {{Date: ['{DATE}']}}, status: 201 Created, code: 201, duration: 1.5s}}
""",
}


@pytest.fixture
def read(tmp_path):
    def exchanges(content, name="cassette.yaml"):
        if isinstance(content, list):
            return read_recording(write_cassette(tmp_path / name, content)).exchanges
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_recording(tmp_path / name).exchanges

    return exchanges


def with_request_body(body):
    return VCR_PY.replace(f"'{NOTE}'", body)


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_gives_the_same_exchange(read, name):
    (exchange,) = read(LAYOUTS[name], name)
    call, answer = exchange.call, exchange.answer
    assert (exchange.origin, call.method, call.target) == ("https://app.test", "POST", "/notes?draft")
    assert (call.body.value, answer.status, answer.body.value) == ({"text": "thé"}, 201, {"text": "thé"})
    assert call.started == datetime(2026, 3, 2, 10, tzinfo=UTC)


def test_the_order_is_the_files_whatever_the_dates_say(read):
    dates = (DATE, "Mon, 02 Mar 2026 09:00:00 GMT")
    exchanges = read([vcr_interaction(f"GET /{n}", answer_headers={"Date": date}) for n, date in enumerate(dates)])
    assert [each.call.path for each in exchanges] == ["/0", "/1"]


@pytest.mark.parametrize(
    ("stored", "sent"),
    [
        ("no", b"no"),
        ("1.10", b"1.10"),
        ("007", b"007"),
        ("12", b"12"),
        ("2026-03-02", b"2026-03-02"),
        ("'null'", b"null"),
        ("null", b""),
        ('"\\uD83C\\uDF75"', "\N{TEACUP WITHOUT HANDLE}".encode()),
        ("!!python/object/new:_io.BytesIO {state: !!python/tuple [!!binary /wA=, 0, null]}", b"\xff\0"),
        ("!!python/object/apply:builtins.iter {args: [[!!binary YQ==, b]], state: 0}", b"ab"),
        ("!!python/object/apply:builtins.bytearray [!!binary /wA=]", b"\xff\0"),
        ("!!python/object/apply:__builtin__.bytearray [ÿ, latin-1]", b"\xff"),
        ("{count: 2, on: true, version: '1', price: 1.5}", b'{"count":2,"on":true,"version":"1","price":1.5}'),
        ("{<<: {a: 1, b: 1}, b: 2}", b'{"a":1,"b":2}'),
    ],
)
def test_a_request_body_is_what_was_sent(read, stored, sent):
    assert read(with_request_body(stored))[0].call.body.data == sent


def test_a_tag_runs_nothing(read, tmp_path):
    made = tmp_path / "made"
    (exchange,) = read(with_request_body(f"!!python/object/apply:os.mkdir ['{made}']"))
    assert (exchange.call.body.text, made.exists()) == (str(made), False)


def test_a_body_that_was_not_kept_is_not_taken_for_an_empty_one(read):
    assert read(with_request_body("&a !!python/object:uploads.Encoder {self: *a}"))[0].call.body.kind == "unknown"
    lengths = {"Content-Length": "12"}
    (emptied,) = read([vcr_interaction("PUT /a", "", headers=lengths, answer_headers=lengths)])
    assert (emptied.call.body.kind, emptied.answer.body.kind) == ("unknown", "unknown")
    assert read([vcr_interaction("HEAD /a", "", answer_headers=lengths)])[0].answer.body.kind == "none"


@pytest.mark.parametrize(
    ("body", "data"),
    [({"encoding": "ISO-8859-1", "string": "thÃ©"}, "thé".encode()), ({"string": "\ufffdPNG\x00"}, None)],
)
def test_betamax_stores_bytes_as_text(read, body, data):
    interaction = {**RUBY, "response": {"status_code": 200, "body": body}}
    body = read(json.dumps({"http_interactions": [interaction]}), "b.json")[0].answer.body
    assert (None if body.kind == "unknown" else body.data) == data


def bare_deflate(data):
    return zlib.compress(data, wbits=-15)


PACKERS = [
    ("gzip", gzip.compress),
    ("gzip", lambda data: gzip.compress(data[:3]) + gzip.compress(data[3:])),
    ("deflate", zlib.compress),
    ("deflate", bare_deflate),
    ("br", lambda data: bytes(cramjam.brotli.compress(data))),
    ("ZSTD", lambda data: bytes(cramjam.zstd.compress(data))),
    ("gzip, br", lambda data: bytes(cramjam.brotli.compress(gzip.compress(data)))),
]


def answer_packed(data, coding, content_type="application/json"):
    return vcr_interaction("GET /a", data, answer_headers={"Content-Encoding": coding, "Content-Type": content_type})


@pytest.mark.parametrize(("coding", "pack"), PACKERS)
def test_packed_bodies(read, tmp_path, coding, pack):
    data, picture = json.dumps(["tea"] * 5000).encode(), b"\x89PNG\r\n\x1a\n" + bytes(range(256))
    packed, stale, cut = read([answer_packed(body, coding) for body in (pack(data), data, pack(data)[:-5])])
    assert (packed.answer.body.data, stale.answer.body.data, cut.answer.body.kind) == (data, data, "unknown")
    assert read([answer_packed(picture, coding, "image/png")])[0].answer.body.data == picture
    entry = har_entry("GET /a", answer_headers={"Content-Encoding": coding})
    entry["response"]["content"] = {"encoding": "base64", "text": base64.b64encode(pack(data)).decode()}
    assert read_recording(write_har(tmp_path / "a.har", [entry])).exchanges[0].answer.body.data == data


@pytest.mark.parametrize(("coding", "pack"), PACKERS)
def test_packed_bodies_share_one_limit(read, monkeypatch, coding, pack):
    monkeypatch.setattr("pytest_envfidelity.recording.packing.MAX_UNPACKED_BYTES", 150_000)
    exchanges = read([answer_packed(pack(b"a" * 100_000), coding, "text/plain")] * 3)
    assert [each.answer.body.kind for each in exchanges] == ["text", "unknown", "unknown"]


def test_a_request_stays_packed_where_the_server_needs_those_bytes(read):
    text, binary, headers = gzip.compress(b"tea"), gzip.compress(b"\xff"), {"Content-Encoding": "gzip"}
    requests = [(text, headers), (binary, headers), (text, {**headers, "Content-MD5": "a"})]
    exchanges = read([vcr_interaction("PUT /a", sent=sent, headers=headers) for sent, headers in requests])
    assert [each.call.body.data for each in exchanges] == [b"tea", binary, text]


@pytest.mark.parametrize(
    ("recorded", "read_as"),
    [
        ("user=ann&password=XXXXXX", "user=ann&password=REDACTED"),
        ("user%5Bpassword%5D=%5BFILTERED%5D&a=1", "user%5Bpassword%5D=REDACTED&a=1"),
        ("client_secret=%3CSECRET%3E&api_key=API_KEY", "client_secret=REDACTED-1&api_key=REDACTED"),
        ('{"access_token": "dummy_token", "pin": "****"}', '{"access_token": "REDACTED", "pin": "REDACTED"}'),
        ('["<A_KEY>", "/u/<USER>/x", "\\u003cA_KEY\\u003e"]', '["REDACTED-1", "/u/REDACTED-2/x", "REDACTED-1"]'),
        ('{"id": <ACCOUNT_ID>, "a": "<b>"}', '{"id": "REDACTED-number-1", "a": "<b>"}'),
        ("<Password>FILTERED</Password><Key><API_KEY></Key>", "<Password>REDACTED</Password><Key>REDACTED-1</Key>"),
        ('{"title": "dummy", "status": "HIDDEN", "auth": "API_KEY", "password": "hidden-valley-7"}', None),
        ("<ORDER_ID>7</ORDER_ID><BR><HTML> usage: login <password> now", None),
    ],
)
def test_what_a_filter_left_becomes_a_placeholder(read, recorded, read_as):
    (exchange,) = read([vcr_interaction("POST /a", recorded, sent=recorded)])
    assert exchange.call.body.text == exchange.answer.body.text == (read_as or recorded)


def test_filters_in_urls_and_headers(read):
    headers = {"Authorization": "Bearer <TOKEN>", "X-Api-Key": "DUMMY", "X-Account": "<ACCOUNT_ID>", "X-Mode": "dummy"}
    line = "GET /bot<TOKEN>/me?key=FILTERED&q=FILTERED"
    (exchange,) = read([vcr_interaction(line, headers=headers, origin="<API_URL>")])
    assert (exchange.origin, exchange.call.target) == (
        "https://api-url.invalid",
        "/botREDACTED-1/me?key=REDACTED&q=FILTERED",
    )
    assert dict(exchange.credentials) == {"Authorization": "Bearer REDACTED-1", "X-Api-Key": "REDACTED"}
    assert dict(exchange.call.headers) == {"X-Account": "REDACTED-2", "X-Mode": "dummy"}


@pytest.mark.parametrize(
    ("member", "left", "restored"),
    [
        ("access_token", None, "Bearer t-1"),
        ("access_token", "XXX", "Bearer t-1"),
        ("token", "Token XXX", "Token t-1"),
        ("token", "XXX", "REDACTED"),
        ("access_token", "Basic XXX", "Basic REDACTED"),
        ("access_token", "Bearer another", "Bearer another"),
    ],
)
def test_a_logins_token_is_put_back(read, member, left, restored):
    headers = left and {"Authorization": left}
    login = vcr_interaction("POST /login", json.dumps({member: "t-1"}), sent="password=XXX")
    calls = [vcr_interaction("GET /a", status=status, headers=headers) for status in (200, 401)]
    _, let_in, refused = read([login, *calls])
    assert let_in.credentials == (("Authorization", restored),)
    assert "t-1" not in str(refused.credentials)


BOMB = "a0: &a0 [tea, tea]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
TOWER = "a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(300))
RUINED = [vcr_interaction("GET /v<ID_A>/a", '{"n": <ID_A>0}', answer_headers={"Date": DATE.replace("1", "<ID_A>")})]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (BOMB + VCR_PY, "aliases stand for more than the limit of 64 MiB"),
        (TOWER + VCR_PY, "nested past the limit of 200"),
        (with_request_body("[" * 5000 + "]" * 5000), "nested past the limit of 200"),
        (with_request_body("*gone"), "line 3: the alias \\*gone has no anchor"),
        (VCR_PY[: VCR_PY.index("thé")], "the YAML is cut short"),
        (VCR_PY[: VCR_PY.index(PACKED) + 9], "binary value is damaged or cut short"),
        (VCR_PY[: VCR_PY.index("    status:")], "cut short: its last interaction has no status"),
        (VCR_PY.replace("    method", "\tmethod"), "not tabs"),
        (VCR_PY + "---\n" + VCR_PY, "a second YAML document"),
        (VCR_PY + VCR_PY, "'interactions' twice"),
        (VCR_PY.replace("  response:", "<<<<<<< HEAD\n  response:"), "merge conflict"),
        (VCR_PY.encode("latin-1"), "not UTF-8 text.*line 3"),
        ("interactions: []\nversion: 1\n", "the cassette has no interactions"),
        (RUINED, "filter put <ID_A> in place of ordinary text"),
        ("<% id = 7 %>\n" + VCR_PY, "an ERB template"),
        ("version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        ("openapi: 3.1.0\npaths: {}\n", "this is an OpenAPI description, not a recording"),
        ("steps:\n- path: /a\n", "this is a plan"),
        ("responses:\n- response: {url: 'http://app.test'}\n", "the `responses` library"),
        ("-\n  request: {url: 'http://app.test'}\n", "PHP-VCR"),
        ('{"consumer": {}, "provider": {}, "interactions": [{"request": {"path": "/"}}]}', "a Pact contract"),
        ("interactions:\n- 7\n", "requests have no `uri` or `url`"),
        ("colour: green\n", "this YAML is not a recording"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_one_message_says_what_is_wrong(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_cassette_has_the_limit_on_entries(read, monkeypatch):
    monkeypatch.setattr("pytest_envfidelity.recording.har.entries.MAX_ENTRIES", 2)
    with pytest.raises(InputError, match="limit of 2 entries"):
        read([vcr_interaction("GET /a")] * 3)


def test_a_large_json_cassette_is_read_as_a_small_one(read, monkeypatch):
    small = read(LAYOUTS["betamax.json"], "b.json")
    monkeypatch.setattr("pytest_envfidelity.recording.syntax.LARGE_FROM_BYTES", 0)
    assert read(LAYOUTS["betamax.json"], "b.json") == small


def test_a_cassette_is_no_manifest(tmp_path):
    with pytest.raises(InputError, match=r"this is a cassette .*, not a manifest"):
        read_manifest(write_cassette(tmp_path / "a.yaml", [PLAIN]), None)
