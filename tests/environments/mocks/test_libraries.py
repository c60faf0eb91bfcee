"""Mocks as their users write them."""

import gzip
import json
import re
import shutil
import socket
from contextlib import contextmanager

import httpx
import pytest
import requests
import requests_mock
import responses
import respx
from pytest_httpserver import HTTPServer
from werkzeug import Response
from werkzeug.serving import generate_adhoc_ssl_context

from pytest_envfidelity import InputError, MockEnvironment, check
from tests.credentials import styles
from tests.credentials.recording import record
from tests.support import ORIGIN, ROOT, har_entry, write_har

ANYTHING = re.compile(r".*")
NOTE = {"id": 2, "text": "tea"}


@pytest.fixture(autouse=True)
def no_look_ups(monkeypatch):
    """Even a fault of ours sends nothing off this machine."""
    resolve = socket.getaddrinfo

    def only_loopback(name, *arguments, **keywords):
        assert name in ("localhost", "127.0.0.1")
        return resolve(name, *arguments, **keywords)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)


@pytest.fixture
def probe(tmp_path):
    return lambda *entries, name="probe": write_har(tmp_path / "probes" / f"{name}.har", entries)


def categories(result):
    return [step.error or [difference.category for difference in step.differences] for step in result.steps]


def behind(app):
    """A WSGI application as a callback."""

    def respond(method, url, headers, body):
        request = httpx.Request(method, url, headers=headers, content=body)
        response = httpx.WSGITransport(app).handle_request(request)
        return response.status_code, response.headers.multi_items(), response.read()

    return respond


@contextmanager
def with_responses(app):
    with responses.RequestsMock() as mock:
        for method in ("GET", "POST", "PUT", "PATCH", "DELETE"):
            mock.add_callback(method, ANYTHING, lambda r: behind(app)(r.method, r.url, dict(r.headers), r.body))
        yield mock


@contextmanager
def with_respx(app):
    def effect(request):
        status, headers, content = behind(app)(request.method, request.url, request.headers, request.content)
        return httpx.Response(status, headers=headers, content=content)

    with respx.mock() as router:
        router.route().mock(side_effect=effect)
        yield router


@pytest.mark.parametrize("mocked", [with_responses, with_respx])
@pytest.mark.parametrize("name", styles.SCRIPTS)
def test_logins_cookies_and_ids_work_as_for_a_server(mocked, name, tmp_path):
    style = getattr(styles, name)
    recorded = record(style(), styles.SCRIPTS[name], tmp_path / "probe.har", raw=False)
    secret = [f"Authorization=ann:{styles.PASSWORD}" if style is styles.basic_login else f"password={styles.PASSWORD}"]
    with mocked(style()) as faithful:
        assert not any(categories(check(recorded, faithful, secret=secret)))
    with mocked(style(flawed=True)) as flawed:
        assert any(categories(check(recorded, flawed, secret=secret)))


@pytest.mark.parametrize("name", ["responses", "requests_mock", "respx", "httpserver"])
def test_each_example_passes_and_lacks_a_route_without_ending_the_probe(pytester, name):
    shutil.copytree(ROOT / "conftest_examples" / "mocks" / f"with_{name}", pytester.path, dirs_exist_ok=True)
    pytester.runpytest().assert_outcomes(passed=3)

    cassette = pytester.path / "cassettes" / "notes.yaml"
    cassette.write_text(cassette.read_text(encoding="utf-8").replace("/motto", "/slogan"), encoding="utf-8")
    result = pytester.runpytest()
    result.assert_outcomes(passed=2, failed=1)  # and no error for the route that was never called
    result.stdout.fnmatch_lines(["*not-served*", "*the mock has no route that matches*"])


def test_the_moto_example(pytester):
    import moto.sqs.models  # noqa: F401 - pytester would unload them

    shutil.copytree(ROOT / "conftest_examples" / "mocks" / "with_moto", pytester.path, dirs_exist_ok=True)
    pytester.runpytest().assert_outcomes(passed=6)


def test_what_moto_lacks_is_not_served_and_each_probe_starts_empty(probe):
    from moto import mock_aws

    def sqs(action, sent, answer):
        scope = "Credential=EXAMPLE/20260302/eu-west-1/sqs/aws4_request, SignedHeaders=host, Signature=0"
        headers = {"X-Amz-Target": f"AmazonSQS.{action}", "Authorization": f"AWS4-HMAC-SHA256 {scope}"}
        headers["Content-Type"] = "application/x-amz-json-1.0"
        return har_entry("POST /", answer, sent=sent, headers=headers, origin=origin)

    origin = "https://sqs.eu-west-1.amazonaws.com"
    made = sqs("CreateQueue", {"QueueName": "a"}, {"QueueUrl": f"{origin}/123456789012/a"})
    probe(sqs("ListQueues", {}, {}), sqs("CancelMessageMoveTask", {"TaskHandle": "a"}, {}), made, name="first")
    folder = probe(sqs("ListQueues", {}, {}), name="second").parent
    assert categories(check(folder, MockEnvironment(mock_aws))) == [[], ["not-served"], [], []]
    unknown = probe(har_entry("GET /a", {}, origin="https://invented.amazonaws.com"), name="third")
    assert categories(check(unknown, mock_aws)) == [["not-served"]]


STATEFUL = """
import pytest, responses
from pytest_envfidelity import MockEnvironment

def fake():
    calls = []
    with responses.RequestsMock() as mock:
        mock.post("http://app.test/count", json={"first": True})
        mock.post("http://app.test/count", json={"first": False})
        mock.get("http://app.test/unused")
        yield mock

started = pytest.fixture(fake, name="started")
"""


@pytest.mark.parametrize(
    "fixture",
    [
        "@pytest.fixture\ndef environment(started): return started",
        "@pytest.fixture\ndef environment(started): return MockEnvironment()",
        "@pytest.fixture(scope='module')\ndef environment(): yield from fake()",
        "@pytest.fixture(scope='session')\ndef environment(): return MockEnvironment(fake)",
        "def pytest_envfidelity_environment(): return MockEnvironment(fake)",
    ],
)
def test_each_probe_meets_a_fresh_mock_and_other_tests_meet_none(pytester, fixture):
    for name in "ab":
        write_har(pytester.path / f"probes/{name}.har", [har_entry("POST /count", {"first": n == 0}) for n in range(2)])
    pytester.makeconftest(STATEFUL + fixture)
    pytester.makepyfile(
        test_z="import requests\ndef test_z(): assert requests.adapters.HTTPAdapter.send.__module__ != 'responses'"
    )
    pytester.runpytest("--probe=probes", "test_z.py", "-p", "no:randomly").assert_outcomes(passed=5)


def test_one_started_mock_is_refused_for_several_probes(pytester):
    for name in "ab":
        write_har(pytester.path / f"probes/{name}.har", [har_entry("POST /count", {"first": True})])
    pytester.makeconftest(STATEFUL + "@pytest.fixture(scope='session')\ndef environment(): yield from fake()")
    result = pytester.runpytest("--probe=probes")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stdout.fnmatch_lines(["*would carry its state*"])
    with responses.RequestsMock() as mock, pytest.raises(InputError, match="would carry its state"):
        check(pytester.path / "probes", mock)


def test_the_users_other_tests_keep_their_checks(probe):
    router = respx.mock(assert_all_mocked=False)
    router.get(f"{ORIGIN}/unused")
    with router:
        assert categories(check(probe(har_entry("GET /a")), router)) == [["not-served"]]  # and no blank 200
        assert httpx.get(f"{ORIGIN}/a", verify=False).status_code == 200
    with pytest.raises(AssertionError, match="not called"), router:
        pass


def test_matchers_see_what_the_users_own_client_would_send(probe):
    form = har_entry("POST /form?page=2", {}, headers={"Authorization": "Bearer recorded"})
    form["request"]["postData"] = {"mimeType": "application/x-www-form-urlencoded", "text": "a=1&b=caf%C3%A9"}
    match = responses.matchers
    with responses.RequestsMock() as mock:
        wanted = [match.urlencoded_params_matcher({"a": "1", "b": "café"}), match.query_param_matcher({"page": 2})]
        mock.post(f"{ORIGIN}/form", json={}, match=[*wanted, match.header_matcher({"Authorization": "Bearer mine"})])
        mock.put(f"{ORIGIN}/json", json={}, match=[match.json_params_matcher(NOTE)])
        recorded = probe(form, har_entry("PUT /json", {}, sent=NOTE))
        assert categories(check(recorded, mock, send_header=["Authorization: Bearer mine"])) == [[], []]
        assert mock.calls[0].request.body == "a=1&b=caf%C3%A9"


def test_each_call_goes_to_its_own_origin_with_its_own_cookies(probe):
    login = har_entry("GET /in", {}, answer_headers={"Set-Cookie": "sid=recorded12345"})
    again = har_entry("GET /me", {}, headers={"Cookie": "sid=recorded12345"})
    recorded = probe(login, har_entry("GET /me", {}, origin="https://files.test:8443"), again)
    with requests_mock.Mocker() as mock:
        mock.get(f"{ORIGIN}/in", json={}, cookies={"sid": "mine"})
        mock.get(re.compile("/me"), json={})
        assert categories(check(recorded, mock, origin="*")) == [[], [], []]
    sent = [(each.url, each.headers.get("Cookie")) for each in mock.request_history[1:]]
    assert sent == [("https://files.test:8443/me", None), (f"{ORIGIN}/me", "sid=mine")]


def test_url_takes_the_place_of_the_recorded_origin(probe):
    with respx.mock(base_url="https://mock.test/v2") as router:
        router.get("/a").respond(json={"next": "https://mock.test/v2/b"})
        recorded = probe(har_entry("GET /a", {"next": f"{ORIGIN}/b"}))
        assert categories(check(recorded, router)) == [["not-served"]]
        assert categories(check(recorded, MockEnvironment(router, url="https://mock.test/v2"))) == [[]]


def test_a_mock_that_raises_does_not_end_the_probe(probe, caplog):
    recorded = probe(*(har_entry(f"GET /{name}", {}) for name in ("slow", "bug", "once", "once", "fine")))
    with respx.mock(base_url=ORIGIN) as router:
        router.get("/slow").mock(side_effect=httpx.ConnectTimeout)
        router.get("/bug").mock(side_effect=lambda _: {}["oops"])
        router.get("/once").mock(side_effect=[httpx.Response(200, json={})])
        router.get("/fine").respond(json={})
        result = check(recorded, router)
    assert [found[:1] for found in categories(result)] == [["not-served"], ["status"], [], ["not-served"], []]
    assert "ConnectTimeout" in result.differences[0].note
    assert "KeyError: 'oops'" in caplog.text


def test_mocks_of_both_client_libraries_answer_together(probe):
    async def later(_):
        return httpx.Response(200, json={})

    with responses.RequestsMock() as mock, respx.mock() as router:
        mock.post(f"{ORIGIN}/a", json={})
        router.post(f"{ORIGIN}/b").mock(side_effect=later)
        assert categories(check(probe(har_entry("POST /a", {}), har_entry("POST /b", {})), MockEnvironment())) == [
            [],
            [],
        ]
        assert len(router.calls) == 1


def test_a_client_with_a_mocked_transport(probe):
    recorded, session, adapter = probe(har_entry("GET /a", NOTE)), requests.Session(), requests_mock.Adapter()
    session.mount("http://", adapter)
    adapter.register_uri("GET", f"{ORIGIN}/a", json=NOTE)
    transport = httpx.MockTransport(lambda _: httpx.Response(200, json=NOTE))
    for client in (session, httpx.Client(transport=transport), httpx.AsyncClient(transport=transport)):
        assert categories(check(recorded, client)) == [[]]


def test_a_packed_answer_is_unpacked(probe):
    packed = gzip.compress(json.dumps(NOTE).encode())
    headers, recorded = (
        {"Content-Encoding": "gzip", "Content-Type": "application/json"},
        probe(har_entry("GET /a", NOTE)),
    )
    with responses.RequestsMock() as mock:
        mock.get(f"{ORIGIN}/a", body=packed, headers=headers)
        assert categories(check(recorded, mock)) == [[]]
    with respx.mock() as router:
        router.get(f"{ORIGIN}/a").respond(content=packed, headers=headers)
        assert categories(check(recorded, router)) == [[]]


def test_httpserver_keeps_its_order_and_its_own_500_after_a_missing_route(probe):
    recorded = probe(har_entry("GET /missing", {}), har_entry("GET /a", {}), har_entry("GET /broken", None, 500))
    with HTTPServer("127.0.0.1") as server:
        server.expect_ordered_request("/a").respond_with_json({})
        server.expect_request("/broken").respond_with_response(Response(status=500))
        assert categories(check(recorded, server)) == [["not-served"], [], []]
        server.check()


def test_an_endless_answer_fails_in_time(probe):
    def drip():
        while True:
            yield b"."

    with respx.mock() as router:
        router.route().mock(side_effect=lambda _: httpx.Response(200, content=drip()))
        assert "timed out" in check(probe(har_entry("GET /a", {})), router, timeout=0.05).steps[0].error


def test_headers_are_still_refused_where_nothing_would_send_them(probe):
    class Fake:
        reset = answer = print

    with pytest.raises(InputError, match="--env-send-header: needs"):
        check(probe(har_entry("GET /a", {})), Fake(), send_header=["X-Key: 1"])
    with pytest.raises(TypeError, match="or is a mock; not dict"):
        check(probe(har_entry("GET /a", {})), {})


def test_httpserver_may_have_a_certificate_of_its_own(probe):
    with HTTPServer("127.0.0.1", ssl_context=generate_adhoc_ssl_context()) as server:
        server.expect_request("/a").respond_with_json({})
        assert categories(check(probe(har_entry("GET /a", {})), server)) == [[]]


def test_an_outer_mock_is_not_blamed_for_uncalled_routes(probe):
    with responses.RequestsMock() as outer, responses.RequestsMock() as inner:
        outer.get(f"{ORIGIN}/unused")
        inner.get(f"{ORIGIN}/a", json={})
        assert categories(check(probe(har_entry("GET /a", {})), MockEnvironment())) == [[]]


def test_a_path_keeps_its_dot_segments(probe):
    with responses.RequestsMock() as mock:
        mock.get(ANYTHING, json={})
        check(probe(har_entry("GET /bucket/x/../y", {})), mock)
        assert mock.calls[0].request.url == f"{ORIGIN}/bucket/x/../y"
