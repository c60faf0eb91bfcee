"""The one server that the user named, and the only place that requests go to."""

from __future__ import annotations

import ipaddress
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager

import httpx

from pytest_envfidelity.core.errors import EnvironmentFailure, InputError
from pytest_envfidelity.core.urls import origin_of, public_url
from pytest_envfidelity.environments.wire.limits import Deadline, unpacked, within_size


def is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


def is_loopback(host: str) -> bool:
    """Whether this name or address can only mean the machine that we run on."""
    return ipaddress.ip_address(host).is_loopback if is_address(host) else f".{host}".endswith(".localhost")


def is_local(host: str) -> bool:
    """Servers also print the address that they listen on."""
    return is_loopback(host) or host in ("0.0.0.0", "::")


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
    def stream(
        self, request: httpx.Request, is_endless: Callable[[httpx.Response], bool] = lambda _: False
    ) -> Iterator[tuple[httpx.Response, Iterator[bytes]]]:
        """The response and its body piece by piece. The limits cover all of it, but for a body that `is_endless`."""
        client, deadline = self._connected(), Deadline(self._timeout)
        request.extensions = {**request.extensions, "trace": deadline.watch}

        def limit(chunks: Iterable[bytes]) -> Iterator[bytes]:
            for chunk in within_size(chunks, public_url(self.url)):
                deadline.check()
                yield chunk
            deadline.check()  # a cut looks like the end of a body that states no length

        try:
            with closing(client.send(request, stream=True)) as response:
                deadline.check()
                if endless := is_endless(response):
                    deadline.lift()
                yield response, unpacked(response, iter if endless else limit)
        except httpx.HTTPError as error:
            raise EnvironmentFailure(self._explain(error, deadline)) from None
        finally:
            deadline.lift()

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
        transport = httpx.HTTPTransport(verify=verify, limits=limits) if is_local(self.url.host) else None
        return httpx.Client(transport=transport, verify=verify, limits=limits, timeout=self._timeout)

    def _explain(self, error: httpx.HTTPError, deadline: Deadline) -> str:
        server = public_url(self.url)
        if deadline.has_passed or isinstance(error, httpx.TimeoutException):
            return f"{server} timed out: no answer within {self._timeout:g} s. Raise --env-timeout if it is just slow."
        if isinstance(error, httpx.ConnectError):
            return f"cannot connect to {server} ({error}). Is the server running?"
        if isinstance(error, httpx.DecodingError):
            return f"{server} sent a body that does not fit its Content-Encoding ({error})"
        cause = str(error).rstrip(".") or type(error).__name__
        return f"the connection to {server} broke ({cause}). The call was not sent again."
