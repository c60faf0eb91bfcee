"""The one server that the user named, and the only place that requests go to."""

from __future__ import annotations

import ipaddress
import urllib.request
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

    def __init__(self, url: httpx.URL, timeout: float, *, verify: bool = True) -> None:
        self.url, self._verify = url, verify
        self.timeout = timeout
        self._transport: httpx.HTTPTransport | None = None

    def send(self, request: httpx.Request) -> tuple[httpx.Response, bytes]:
        """The response and its whole, decompressed body."""
        with self.stream(request) as (response, chunks):
            return response, b"".join(chunks)

    @contextmanager
    def stream(
        self, request: httpx.Request, is_endless: Callable[[httpx.Response], bool] = lambda _: False
    ) -> Iterator[tuple[httpx.Response, Iterator[bytes]]]:
        """The response and its body piece by piece. The limits cover all of it, but for a body that `is_endless`."""
        transport, deadline = self._connected(), Deadline(self.timeout)
        timeouts = httpx.Timeout(self.timeout).as_dict()
        sent = _for_the_wire(request, timeout=timeouts, trace=deadline.watch)

        def limit(chunks: Iterable[bytes]) -> Iterator[bytes]:
            for chunk in within_size(chunks, public_url(self.url)):
                deadline.check()
                yield chunk
            deadline.check()  # a cut looks like the end of a body that states no length

        try:
            with closing(transport.handle_request(sent)) as response:
                response.request = request
                deadline.check()
                if endless := is_endless(response):
                    deadline.lift()
                    timeouts["read"] = None  # a stream may be quiet for long
                yield response, unpacked(response, iter if endless else limit)
        except httpx.HTTPError as error:
            raise EnvironmentFailure(self._explain(error, deadline)) from None
        finally:
            deadline.lift()

    def close(self) -> None:
        if self._transport:
            self._transport.close()
            self._transport = None

    def _connected(self) -> httpx.HTTPTransport:
        """No `httpx.Client`: it builds the request that a redirect asks for, and raises if that is not HTTP."""
        if self._transport is None:
            # A server may drop an idle connection just as we reuse it, and a write cannot be sent again.
            limits = httpx.Limits(max_keepalive_connections=0)
            verify = (
                self._verify and self.url.scheme == "https"
            )  # loading the certificates takes longer than a short probe
            try:
                self._transport = httpx.HTTPTransport(verify=verify, limits=limits, proxy=_proxy_for(self.url))
            except (OSError, ValueError, ImportError, httpx.InvalidURL) as error:
                raise EnvironmentFailure(f"the proxy or certificate settings cannot be used ({error})") from None
        return self._transport

    def _explain(self, error: httpx.HTTPError, deadline: Deadline) -> str:
        server = public_url(self.url)
        if deadline.has_passed or isinstance(error, httpx.TimeoutException):
            return f"{server} timed out: no answer within {self.timeout:g} s. Raise --env-timeout if it is just slow."
        if isinstance(error, httpx.ConnectError | httpx.ProxyError):
            return f"cannot connect to {server} ({error}). {self._remedy(str(error))}"
        if isinstance(error, httpx.DecodingError):
            return f"{server} sent a body that does not fit its Content-Encoding ({error})"
        cause = str(error).rstrip(".") or type(error).__name__
        return f"the connection to {server} broke ({cause}). The call was not sent again."

    def _remedy(self, cause: str) -> str:
        if "CERTIFICATE_VERIFY_FAILED" in cause:
            if "mismatch" in cause or "expired" in cause:
                return "Its certificate has expired or is for another name. Renew it, or use that name in the URL."
            return "Its certificate is not trusted. Set SSL_CERT_FILE to the certificate of its authority."
        if "SSL" in cause:
            return "TLS failed. If the server speaks plain HTTP, write http://."
        if _proxy_for(self.url):
            return "The call went to the proxy that this machine's settings name. To go directly, set NO_PROXY."
        return "Is the server running?"


class _AsWritten(httpx.URL):
    """A URL whose path and query httpx leaves as they are."""

    def __init__(self, url: httpx.URL, target: bytes) -> None:
        super().__init__(url)
        self._target = target

    @property
    def raw_path(self) -> bytes:
        return self._target


def _for_the_wire(request: httpx.Request, **extensions: object) -> httpx.Request:
    """The extension `target` would also replace the whole URL, or the CONNECT line, that a forward proxy needs."""
    url = request.url
    sent = httpx.Request(request.method, url, headers=request.headers, stream=request.stream, extensions=extensions)
    sent.url = _AsWritten(url, request.extensions.get("target", url.raw_path))
    return next(httpx.BasicAuth(url.username, url.password).auth_flow(sent)) if url.userinfo else sent


def _proxy_for(url: httpx.URL) -> str | None:
    proxies = {} if is_local(url.host) else urllib.request.getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    names = (url.host, url.netloc.decode(), f"{url.scheme}://{url.host}", f"{url.scheme}://{url.netloc.decode()}")
    if not proxy or any(map(urllib.request.proxy_bypass, names)):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
