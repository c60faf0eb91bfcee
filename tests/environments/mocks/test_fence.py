"""No call reaches the recorded host. Here that is a listener of our own, which sees every connection."""

import asyncio
import http.client
import select
import socket
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, nullcontext

import httpx
import pytest
import requests
import requests_mock
import responses
import respx

from pytest_envfidelity import InputError, MockEnvironment, check
from tests.environments.servers import http_server
from tests.support import har_entry, write_har


class Host:
    def __init__(self, listener):
        self.listener, self.port = listener, listener.getsockname()[1]
        self.url = f"http://localhost:{self.port}"

    @property
    def was_called(self):
        return bool(select.select([self.listener], [], [], 0)[0])


@pytest.fixture
def host(monkeypatch):
    """It must get no connection, and its name no look-up."""
    looked_up, resolve = [], socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda name, *a, **k: looked_up.append(name) or resolve(name, *a, **k))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield (host := Host(listener))
        assert not host.was_called
    assert "localhost" not in looked_up


@pytest.fixture
def probe(host, tmp_path):
    entries = [har_entry("GET /a", {}, origin=host.url), har_entry("POST /b", {}, sent={}, origin=host.url)]
    return write_har(tmp_path / "probe.har", entries)


def categories(result):
    return [step.error or [difference.category for difference in step.differences] for step in result.steps]


def test_the_listener_notices_a_connection():
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.create_connection(listener.getsockname()):
        assert select.select([listener], [], [], 5)[0]
        assert Host(listener).was_called


@contextmanager
def passed_by_prefix(url):
    with responses.RequestsMock(passthru_prefixes=(url,)) as mock:
        yield mock


@contextmanager
def passed_by_route(url):
    with responses.RequestsMock() as mock:
        mock.add(responses.PassthroughResponse("GET", f"{url}/a"))
        mock.add(responses.PassthroughResponse("POST", f"{url}/b"))
        yield mock


@contextmanager
def passed_by_respx(url, *, is_async=False):
    async def pass_on(request):
        return request

    with respx.mock() as router:
        router.route().mock(side_effect=pass_on) if is_async else router.route().pass_through()
        yield router


def moto(_):
    from moto import mock_aws  # it passes on whatever is not AWS

    return mock_aws()


LEAKS = {
    "nothing": lambda _: nullcontext(),
    "responses, not started": lambda _: nullcontext(responses.RequestsMock()),
    "requests-mock, not started": lambda _: nullcontext(requests_mock.Mocker()),
    "respx, not started": lambda _: nullcontext(respx.mock()),
    "passthru prefix": passed_by_prefix,
    "passthrough route": passed_by_route,
    "real_http": lambda _: requests_mock.Mocker(real_http=True),
    "another session's mock": lambda _: requests_mock.Mocker(session=requests.Session()),
    "another library's mock": lambda _: responses.RequestsMock(target="urllib.request.urlopen"),
    "pass_through": passed_by_respx,
    "async pass_through": lambda url: passed_by_respx(url, is_async=True),
    "a real session": lambda _: requests.Session(),
    "a real client": lambda _: httpx.Client(verify=False),
    "moto": moto,
}


@pytest.mark.parametrize("start", LEAKS.values(), ids=LEAKS)
@pytest.mark.parametrize("by_proxy", [False, True])
def test_a_call_that_no_mock_takes_is_not_served(host, probe, start, by_proxy, monkeypatch):
    for name in ("http_proxy", "HTTP_PROXY", "all_proxy") if by_proxy else ():
        monkeypatch.setenv(name, f"http://127.0.0.1:{host.port}")
        monkeypatch.setenv("no_proxy", "")
    result = check(probe, MockEnvironment(lambda: start(host.url)))
    assert categories(result) == [["not-served"]] * 2
    assert all("was prevented" in difference.note for difference in result.differences)


def by_socket(url):
    with socket.socket() as raw:
        raw.connect(("localhost", httpx.URL(url).port))


def by_thread(url):
    with ThreadPoolExecutor() as pool:
        pool.submit(urllib.request.urlopen, url, timeout=1).result()


CALLERS = {
    "urllib": lambda url: urllib.request.urlopen(url, timeout=1),
    "httpx": lambda url: httpx.get(url, verify=False, timeout=1),
    "proxy": lambda url: httpx.get(url, proxy=url.replace("localhost", "127.0.0.1"), verify=False, timeout=1),
    "socket": by_socket,
    "asyncio": lambda url: asyncio.run(asyncio.open_connection("127.0.0.1", httpx.URL(url).port)),
    "thread": by_thread,
}


@pytest.mark.parametrize("call_out", CALLERS.values(), ids=CALLERS)
def test_a_callback_cannot_pass_a_call_on(host, probe, call_out):
    with responses.RequestsMock() as mock:
        mock.add_callback("GET", f"{host.url}/a", lambda request: call_out(request.url))
        mock.post(f"{host.url}/b", json={})
        assert categories(check(probe, mock)) == [["not-served"], []]


def test_a_handler_of_httpserver_cannot_pass_a_call_on(probe, host):
    from pytest_httpserver import HTTPServer

    with HTTPServer("127.0.0.1") as server:
        server.expect_request("/a").respond_with_handler(lambda _: CALLERS["urllib"](host.url))
        server.expect_request("/b").respond_with_json({})
        assert categories(check(probe, server)) == [["not-served"], []]


def test_a_connection_from_before_carries_nothing(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        with closing(http.client.HTTPConnection(*listener.getsockname())) as kept, responses.RequestsMock() as mock:
            kept.connect()
            mock.add_callback("GET", f"{url}/a", lambda _: kept.request("GET", "/a"))
            result = check(write_har(tmp_path / "probe.har", [har_entry("GET /a", {}, origin=url)]), mock)
        with listener.accept()[0] as other_end:
            assert other_end.recv(99) == b""
    assert categories(result) == [["not-served"]]


def test_a_redirect_is_an_answer(host, tmp_path):
    there = {"Location": f"{host.url}/there"}
    probe = write_har(tmp_path / "probe.har", [har_entry("GET /a", None, 302, answer_headers=there, origin=host.url)])
    with requests_mock.Mocker(real_http=True) as mock:
        mock.get(f"{host.url}/a", status_code=302, headers=there)
        assert categories(check(probe, mock)) == [[]]
    with respx.mock() as router:
        router.get(f"{host.url}/a").respond(302, headers=there)
        router.route().pass_through()
        assert categories(check(probe, httpx.Client(verify=False, follow_redirects=True))) == [[]]


def test_the_fence_is_gone_afterwards_and_opens_for_the_mocks_own_server(host, probe):
    with http_server() as store, responses.RequestsMock() as mock:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        mock.add_callback(
            "GET", f"{host.url}/a", lambda _: (200, {}, direct.open(store.url).read()), content_type="application/json"
        )
        mock.post(f"{host.url}/b", json={})
        assert categories(check(probe, mock)) == [["not-served"], []]
        assert categories(check(probe, MockEnvironment(mock, allow=[store.url]))) == [[], []]
        direct.open(store.url).close()
    assert len(store.seen) == 2
    with pytest.raises(InputError, match="not a URL with a port"):
        MockEnvironment(allow=["redis"])
