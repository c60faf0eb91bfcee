import gzip
import subprocess
import sys
import time
from datetime import UTC, datetime

import pytest

from pytest_envfidelity.core.authored import AuthoredCall
from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.errors import EnvironmentFailure, InputError, Refused
from pytest_envfidelity.core.messages import Call
from pytest_envfidelity.environments.http import HttpEnvironment
from pytest_envfidelity.environments.wire import limits
from tests.environments.servers import http_server, refusing_url, reply

GET = Call("GET", "/notes")
MULTIPART = b'--b\r\nContent-Disposition: form-data; name="f"; filename="a"\r\n\r\n\xff\x00\r\n--b--\r\n'


@pytest.fixture
def server():
    with http_server() as running:
        yield running


def sent(server, call, suffix="", **options):
    HttpEnvironment(server.url + suffix, **options).answer(call)
    return server.seen[-1]


def python(code):
    return subprocess.list2cmdline([sys.executable, "-c", code])


@pytest.mark.parametrize(
    "body",
    [
        Body(b'{"n":  12345678901234567890123}', "application/json"),
        Body(b"a=1&a=2+3", "application/x-www-form-urlencoded"),
        Body(MULTIPART, "multipart/form-data; boundary=b"),
        Body(bytes(range(256)), "application/octet-stream"),
    ],
    ids=lambda body: body.media_type,
)
def test_a_body_keeps_its_bytes_and_type_and_gets_its_own_length(server, body):
    seen = sent(server, Call("DELETE", "/notes", body=body, headers=(("Content-Length", "3"),)))
    assert (seen.body, seen.headers["Content-Type"]) == (body.data, body.content_type)


def test_a_rebuilt_multipart_body_is_sent_under_its_own_boundary(server):
    recorded = (("Content-Type", "multipart/form-data; boundary=old"),)
    seen = sent(server, Call("POST", "/", body=Body(MULTIPART, "multipart/form-data; boundary=b"), headers=recorded))
    assert seen.headers.get_all("Content-Type") == ["multipart/form-data; boundary=b"]


def test_text_travels_in_its_declared_character_set_and_is_read_back_as_text():
    latin = "text/plain; charset=ISO-8859-1"
    with http_server(lambda handler: reply(handler, body=handler.body, headers=[("Content-Type", latin)])) as server:
        answer = HttpEnvironment(server.url).answer(Call("POST", "/", body=Body("café", latin)))
    assert (server.seen[0].body, answer.body.value) == (b"caf\xe9", "café")


@pytest.mark.parametrize(
    ("suffix", "path", "query", "expected"),
    [
        ("", "/a%2Fb/c+d/", "x=1&x=%2B&y", "/a%2Fb/c+d/?x=1&x=%2B&y"),
        ("", "/a/../b", "f={a}", "/a/../b?f={a}"),
        ("", "//other.invalid/a", "", "//other.invalid/a"),
        ("", "/é b\r\n", "", "/%C3%A9%20b%0D%0A"),
        ("/stub/", "/notes", "", "/stub/notes"),
        ("/v1", "/v1/notes", "", "/v1/notes"),
        ("/v1", "/v10", "", "/v1/v10"),
        ("?api_key=mine", "/notes", "api_key=recorded&token=page2&access_token=x", "/notes?token=page2&api_key=mine"),
    ],
)
def test_the_request_line(server, suffix, path, query, expected):
    assert sent(server, Call("GET", path, query), suffix).target == expected


def test_recorded_headers_are_set_for_the_target_and_credentials_stay_behind(server):
    recorded = {
        "Host": "app.test",
        "X-Forwarded-Host": "app.test",
        "Origin": "https://app.test",
        "Referer": "https://app.test/page?tab=2&access_token=secret",
        "Accept-Encoding": "br, gzip, zstd",
        "If-Match": '"7"',
        "Content-Encoding": "gzip",
        "Transfer-Encoding": "chunked",
        ":authority": "app.test",
        "X-Broken": "a\r\nX-Injected: b",
        "Authorization": "Bearer secret",
        "Cookie": "sid=secret",
        "X-Api-Key": "secret",
        "X-Hidden": "REDACTED",
    }
    call = Call("GET", "/", headers=tuple(recorded.items()), started=datetime(2026, 1, 1, tzinfo=UTC))
    assert dict(sent(server, call).headers) == {
        "Host": server.url.removeprefix("http://"),
        "Origin": server.url,
        "Referer": f"{server.url}/page?tab=2",
        "Accept-Encoding": "gzip",
        "If-Match": '"7"',
    }


def test_the_users_headers_replace_recorded_ones_and_read_variables(server, monkeypatch):
    monkeypatch.setenv("KEY", "s3:cret")
    call = Call("GET", "/", headers=(("x-team", "old"),))
    seen = sent(server, call, headers=["Authorization: Bearer ${KEY}", "X-Team: $new"])
    assert (seen.headers["Authorization"], seen.headers.get_all("X-Team")) == ("Bearer s3:cret", ["$new"])


@pytest.mark.parametrize("header", ["hunter2", "A B: hunter2", "A: hunter2\nB: c", "A: hunter2${NOT_SET_ANYWHERE}"])
def test_a_bad_header_is_named_without_its_value(header):
    with pytest.raises(InputError, match="--env-send-header") as raised:
        HttpEnvironment("http://127.0.0.1", headers=[header])
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("url", ["localhost:80", "ftp://localhost", "http://", "http://[", "http://localhost:99999"])
def test_a_bad_url_is_an_input_error(url):
    with pytest.raises(InputError, match="--env-http: not an http"):
        HttpEnvironment(url)


def test_a_plans_own_credentials_are_sent_and_win(server):
    call = AuthoredCall("GET", "/", "api_key=planned", own_headers=(("authorization", "planned"),))
    seen = sent(server, call, headers=["Authorization: general"])
    assert (seen.target, seen.headers.get_all("Authorization")) == ("/?api_key=planned", ["planned"])
    with pytest.raises(Refused, match="'X-Key' has a character"):
        sent(server, AuthoredCall("GET", "/", own_headers=(("X-Key", "a\nb"),)))


def test_cookies_last_for_one_probe():
    with http_server(lambda handler: reply(handler, headers=[("Set-Cookie", "sid=1; Path=/; Secure")])) as server:
        environment = HttpEnvironment(server.url, headers=["Cookie: mine=2"])
        for _ in range(2):
            environment.reset("probe.har")
            environment.answer(GET)
            environment.answer(GET)
    assert [seen.headers["Cookie"] for seen in server.seen] == ["mine=2", "mine=2; sid=1"] * 2


def test_a_redirect_is_the_answer(server):
    with http_server(lambda handler: reply(handler, 307, headers=[("Location", server.url)])) as redirecting:
        answer = HttpEnvironment(redirecting.url).answer(GET)
    assert (answer.status, answer.header("location"), server.seen) == (307, server.url, [])


def test_a_compressed_answer_is_unpacked_within_a_limit(monkeypatch):
    packed = gzip.compress(b"[" + b" " * 5000 + b"1]")
    with http_server(lambda handler: reply(handler, body=packed, headers=[("Content-Encoding", "gzip")])) as server:
        assert HttpEnvironment(server.url).answer(GET).body.value == [1]
        monkeypatch.setattr(limits, "MAX_ANSWER_BYTES", 1000)
        with pytest.raises(EnvironmentFailure, match="answered more than"):
            HttpEnvironment(server.url).answer(GET)


def test_loopback_ignores_the_proxy_variables(server, monkeypatch):
    with http_server() as proxy:
        for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, proxy.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert sent(server, GET).target == "/notes"
    assert proxy.seen == []


def test_a_body_that_was_not_recorded_is_not_sent_as_an_empty_one(server):
    with pytest.raises(Refused, match="not recorded"):
        sent(server, Call("DELETE", "/notes", body=Body.unknown()))
    assert server.seen == []


def test_a_refused_connection_names_the_server_without_its_password():
    with refusing_url() as url, pytest.raises(EnvironmentFailure, match=f"cannot connect to {url} "):
        HttpEnvironment(url.replace("//", "//me:hunter2@")).answer(GET)


def test_a_write_is_not_sent_again_when_the_server_hangs_up():
    with http_server(lambda handler: None) as server, pytest.raises(EnvironmentFailure, match="broke"):
        HttpEnvironment(server.url).answer(Call("POST", "/notes", body=Body.of_json({})))
    assert len(server.seen) == 1


def trickle(handler):
    handler.send_response(200)
    handler.end_headers()
    for _ in range(200):
        handler.wfile.write(b" ")
        time.sleep(0.02)


@pytest.mark.parametrize("respond", [lambda handler: time.sleep(5), trickle], ids=["silent", "endless"])
def test_the_time_out_covers_the_whole_answer(respond):
    with http_server(respond) as server, pytest.raises(EnvironmentFailure, match=r"timed out.* 0.2 s"):
        HttpEnvironment(server.url, timeout=0.2).answer(GET)


def test_credentials_go_to_a_reset_url_only_on_the_same_server(server):
    with http_server() as other:
        for place in (server, other):
            HttpEnvironment(server.url, reset=f"{place.url}/reset", headers=["X-Key: k"]).reset("a.har")
    seen = [(seen.method, seen.target, seen.headers["X-Key"]) for seen in server.seen + other.seen]
    assert seen == [("POST", "/reset", "k"), ("POST", "/reset", None)]


@pytest.mark.parametrize("status", [302, 404, 500])
def test_a_reset_url_must_succeed(status):
    with http_server(lambda handler: reply(handler, status)) as server:
        environment = HttpEnvironment(server.url, reset=f"{server.url}/reset")
        with pytest.raises(EnvironmentFailure, match=f"reset URL .*/reset answered {status}"):
            environment.reset("a.har")


def test_a_reset_command_is_told_the_probe(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = python("import os; open('told', 'w').write(os.environ['ENVFIDELITY_PROBE'])")
    HttpEnvironment(server.url, reset=command).reset("a; b.har")
    assert (tmp_path / "told").read_text() == "a; b.har"


@pytest.mark.parametrize(
    ("code", "timeout", "message"),
    [("raise SystemExit('no seed')", 30, r"status 1 \(no seed\)"), ("import time; time.sleep(60)", 0.2, "timed out")],
)
def test_a_reset_command_that_fails(server, code, timeout, message):
    with pytest.raises(EnvironmentFailure, match=message):
        HttpEnvironment(server.url, reset=python(code), timeout=timeout).reset("a.har")
