"""The one server that the user named, and the only place that requests go to."""

from __future__ import annotations

import ipaddress
import time
from collections.abc import Iterator
from contextlib import contextmanager

import httpx

from pytest_envfidelity.core.errors import EnvironmentFailure, InputError
from pytest_envfidelity.core.urls import origin_of, public_url

MAX_ANSWER_BYTES = 256 << 20


def is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


def is_loopback(host: str) -> bool:
    """Whether this name or address can only mean the machine that we run on."""
    return ipaddress.ip_address(host).is_loopback if is_address(host) else f".{host}".endswith(".localhost")


def parse_url(text: str, option: str) -> httpx.URL:
    """An http or https URL. The error does not repeat `text`, which may hold a password."""
    try:
        url = httpx.URL(text.strip())
        url.raw_host.decode().encode("idna")  # the resolver would raise for an empty or overlong label
    except (httpx.InvalidURL, UnicodeError):
        url = httpx.URL()
    if url.scheme not in ("http", "https") or b"%" in url.raw_host or origin_of(str(url)) is None:
        raise InputError(option, "not an http or https URL", "Give one such as http://127.0.0.1:8000.")
    return url


class Target:
    """Sends each request once, follows no redirect, and turns every network fault into an `EnvironmentFailure`."""

    def __init__(self, url: httpx.URL, timeout: float) -> None:
        self.url = url
        self._timeout = timeout
        self._client: httpx.Client | None = None

    def send(self, request: httpx.Request) -> tuple[httpx.Response, bytes]:
        """The response and its whole, decompressed body."""
        with self.stream(request) as (response, chunks):
            return response, b"".join(chunks)

    @contextmanager
    def stream(self, request: httpx.Request) -> Iterator[tuple[httpx.Response, Iterator[bytes]]]:
        """The response and its body piece by piece. The time-out covers the whole of it."""
        deadline = time.monotonic() + self._timeout
        try:
            response = self._connected().send(request, stream=True)
            try:
                yield response, self._bounded(response, deadline)
            finally:
                response.close()
        except httpx.HTTPError as error:
            raise EnvironmentFailure(self._explain(error)) from None

    def close(self) -> None:
        if self._client:
            self._client.close()
            self._client = None

    def _connected(self) -> httpx.Client:
        if self._client is None:
            try:
                self._client = self._new_client()
            except (OSError, ValueError, ImportError, httpx.InvalidURL) as error:
                raise EnvironmentFailure(f"the proxy or certificate settings cannot be used ({error})") from None
        return self._client

    def _new_client(self) -> httpx.Client:
        # A server may drop an idle connection just as we reuse it, and a write cannot be sent again: never reuse one.
        limits = httpx.Limits(max_keepalive_connections=0)
        verify = self.url.scheme == "https"  # loading the certificates takes longer than a short probe
        # With a transport of its own, a client ignores the proxy variables.
        direct = is_loopback(self.url.host) or self.url.host in ("0.0.0.0", "::")
        transport = httpx.HTTPTransport(verify=verify, limits=limits) if direct else None
        return httpx.Client(transport=transport, verify=verify, limits=limits, timeout=self._timeout)

    def _bounded(self, response: httpx.Response, deadline: float) -> Iterator[bytes]:
        size = 0
        for chunk in response.iter_bytes():
            size += len(chunk)
            if size > MAX_ANSWER_BYTES:
                raise EnvironmentFailure(f"{public_url(self.url)} answered more than {MAX_ANSWER_BYTES >> 20} MiB")
            if time.monotonic() > deadline:
                raise httpx.ReadTimeout("the answer did not end")
            yield chunk

    def _explain(self, error: httpx.HTTPError) -> str:
        server = public_url(self.url)
        if isinstance(error, httpx.TimeoutException):
            return f"{server} timed out: no answer within {self._timeout:g} s. Raise --env-timeout if it is just slow."
        if isinstance(error, httpx.ConnectError):
            return f"cannot connect to {server} ({error}). Is the server running?"
        if isinstance(error, httpx.DecodingError):
            return f"{server} sent a body that does not fit its Content-Encoding ({error})"
        cause = str(error).rstrip(".") or type(error).__name__
        return f"the connection to {server} broke ({cause}). The call was not sent again."
