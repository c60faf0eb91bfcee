"""A mock inside this process as the environment."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import partial

import httpx

from pytest_envfidelity.core.errors import EnvironmentFailure, InputError, NotServed
from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.core.urls import origin_of
from pytest_envfidelity.environments.inprocess.crash import log_crash, server_error
from pytest_envfidelity.environments.mocks import libraries
from pytest_envfidelity.environments.mocks.clients import Reply, Send, is_client_error, senders
from pytest_envfidelity.environments.mocks.fence import Address, Fence
from pytest_envfidelity.environments.wire.headers import overridden, parse_send_headers
from pytest_envfidelity.environments.wire.target import Target, parse_url
from pytest_envfidelity.environments.wire.visit import Visit

_NOWHERE = httpx.URL("http://localhost")
"""For the calls of a plan, which were never recorded."""


class _Unanswered(Exception):
    """This client library got no answer, but another may."""

    def __init__(self, why: str, *, by_a_mock: bool = True) -> None:
        super().__init__(why)
        self.by_a_mock = by_a_mock


class MockEnvironment:
    """Makes each call at its recorded URL, for a mock to intercept. Nothing reaches the network meanwhile.

    `mock` is a started mock, a mocked client, None for whatever is started, or a function that gives a context manager
    and so starts one for each probe. `url` replaces the recorded origins. `headers` are `Name: value` lines.
    `allow` has the URLs of servers that the mock itself needs.
    """

    def __init__(
        self,
        mock: object = None,
        *,
        url: str | None = None,
        headers: Sequence[str] = (),
        allow: Sequence[str] = (),
    ) -> None:
        self.starts_anew = inspect.isroutine(mock) or isinstance(mock, partial | type)
        self._given, self._timeout = mock, 30.0
        self._url = parse_url(url, "url") if url else None
        self._headers = self._given_headers = parse_send_headers(headers)
        self._allowed = [_address(each) for each in ([allow] if isinstance(allow, str) else allow)]
        self._visit = Visit(self._url or _NOWHERE, self._headers)
        self._probe = ExitStack()
        self._mock: object = None
        self._base: httpx.URL | None = None
        self._senders: list[Send] = []
        self._fence = Fence()
        libraries.excuse_uncalled_routes(mock)  # also if the run ends before the first probe

    @property
    def own_headers(self) -> frozenset[str]:
        return self._visit.own_headers

    def take_options(self, headers: Sequence[str], timeout: float) -> None:
        """Those of the run."""
        self._headers, self._timeout = overridden(self._given_headers, parse_send_headers(headers)), timeout
        self._visit = Visit(self._url or _NOWHERE, self._headers)

    def reset(self, probe: str, /) -> None:
        self.end_probe()
        self._mock = mock = self._start() if self.starts_anew else self._given
        libraries.excuse_uncalled_routes(mock)
        libraries.refuse_missing_routes(self._probe)
        if server := libraries.server_url(mock):
            self._base = httpx.URL(server).copy_with(raw_path=self._url.raw_path if self._url else b"/")
            target = Target(self._base, self._timeout, verify=False)  # its certificate is one that the test made up
            self._senders = [self._probe.enter_context(closing(target)).send]
            self._fence = Fence([*self._allowed, _address(server)])
        else:
            self._base, self._fence = self._url, Fence(self._allowed)
            self._senders = senders(mock, self._probe, self._timeout, is_async=libraries.has_async_routes())
        self._visit = Visit(self._base or _NOWHERE, self._headers)

    def move_to(self, origin: str, /) -> None:
        if not self._base:
            self._visit.move_to(origin)

    def answer(self, call: Call, /) -> Answer:
        if not self._senders:
            raise EnvironmentFailure("the mock is not running: reset it first")
        request = self._visit.request(call)
        if not libraries.server_url(self._mock):  # there is no server in between that needs to be told the host
            request.headers["Host"] = request.url.netloc.decode()
        reasons = []
        for send in self._senders:
            try:
                return self._visit.answer(*self._reply(send, request))
            except _Unanswered as reason:
                reasons.append(reason)
        why = next((reason for reason in reasons if reason.by_a_mock), reasons[0])
        raise NotServed(f"Asked at {origin_of(str(request.url))}, {why}")

    def end_probe(self) -> None:
        """Stops a mock that `reset` started."""
        self._senders = []
        self._probe.close()

    def _start(self) -> object:
        assert callable(self._given)
        started = (contextmanager(self._given) if inspect.isgeneratorfunction(self._given) else self._given)()
        return self._probe.enter_context(started) if isinstance(started, AbstractContextManager) else started

    def _reply(self, send: Send, request: httpx.Request) -> Reply:
        complaints = libraries.complaints_of(self._mock)
        try:
            with self._fence.standing():
                reply = send(request)
        except Exception as error:
            self._raise_if_stopped()
            if isinstance(error, EnvironmentFailure):
                raise
            if libraries.is_missing_route(error):
                raise _Unanswered("the mock has no route that matches.") from None
            if is_client_error(error):
                raise _Unanswered(f"the mock raised {type(error).__name__}.") from None
            log_crash(request)
            crashed = server_error()
            crashed.request = request
            return crashed, crashed.content
        if libraries.stands_for_missing_route(self._mock, reply, complaints):
            raise _Unanswered("the mock has no route that matches.")
        if reply[0].is_server_error:
            self._raise_if_stopped()
        return reply

    def _raise_if_stopped(self) -> None:
        if stopped := self._fence.stopped:
            raise _Unanswered(
                f"no mock answered, and a connection to {stopped[0]} was prevented. "
                "Is the mock started, with a route for this URL that does not pass it on?",
                by_a_mock=False,
            ) from None


def _address(text: str) -> Address:
    """Of a URL with any scheme, such as redis://localhost:6379."""
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        url = httpx.URL()
    port = url.port or {"http": 80, "https": 443}.get(url.scheme)
    if not (url.host and port):
        raise InputError("allow", "a value is not a URL with a port", "Give one such as redis://localhost:6379.")
    return url.host, port
