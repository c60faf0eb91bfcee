"""One request through a client library: once, with no redirect followed, and no proxy or login from the machine."""

from __future__ import annotations

import asyncio
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from functools import partial
from typing import Any, TypeAlias

import httpx

from pytest_envfidelity.core.errors import EnvironmentFailure
from pytest_envfidelity.core.forms import URLENCODED
from pytest_envfidelity.core.urls import origin_of
from pytest_envfidelity.environments.wire.headers import encoded
from pytest_envfidelity.environments.wire.limits import within_size

Reply: TypeAlias = tuple[httpx.Response, bytes]
"""A response and its whole, decompressed body."""
Send: TypeAlias = Callable[[httpx.Request], Reply]


def senders(mock: object, resources: ExitStack, timeout: float, *, is_async: bool) -> list[Send]:
    """The user's own client if `mock` is one, and otherwise one of each library that a mock may have patched."""
    requests = sys.modules.get("requests")  # whatever has patched it has imported it
    if requests and isinstance(mock, requests.Session):
        return [partial(_by_requests, mock, timeout)]
    if isinstance(mock, httpx.Client | httpx.AsyncClient):
        return [_httpx_sender(mock, timeout, resources)]
    # Nothing connects, so loading the certificates would be wasted time.
    client = (httpx.AsyncClient if is_async else httpx.Client)(verify=False, trust_env=False)
    by_requests = [partial(_by_requests, resources.enter_context(requests.Session()), timeout)] if requests else []
    return [*by_requests, _httpx_sender(client, timeout, resources)]


def is_client_error(error: BaseException) -> bool:
    """Whether it is how a client library says that no answer came."""
    requests = sys.modules.get("requests")
    return isinstance(error, httpx.TransportError) or bool(requests and isinstance(error, requests.RequestException))


def _httpx_sender(client: httpx.Client | httpx.AsyncClient, timeout: float, resources: ExitStack) -> Send:
    if isinstance(client, httpx.Client):
        return partial(_by_httpx, client, timeout)
    return partial(_by_async_httpx, client, timeout, resources.enter_context(asyncio.Runner()))


def _by_httpx(client: httpx.Client, timeout: float, request: httpx.Request) -> Reply:
    with closing(client.send(request, stream=True, auth=None, follow_redirects=False)) as response:
        return response, _whole(response.iter_bytes(), timeout)


def _by_async_httpx(client: httpx.AsyncClient, timeout: float, runner: asyncio.Runner, request: httpx.Request) -> Reply:
    response = runner.run(client.send(request, stream=True, auth=None, follow_redirects=False))
    chunks = response.aiter_bytes()

    async def next_chunk() -> bytes:
        return await anext(chunks, b"")

    return response, _whole(iter(lambda: runner.run(next_chunk()), b""), timeout)


def _by_requests(session: Any, timeout: float, request: httpx.Request) -> Reply:
    with session.send(_prepared(request), stream=True, allow_redirects=False, proxies={}) as got:
        content = b"" if request.method == "HEAD" else _whole(got.iter_content(1 << 16), timeout)
    headers = [(name, str(value)) for name, value in getattr(got.raw, "headers", got.headers).items()]
    if "set-cookie" not in got.headers:  # requests-mock puts its `cookies` straight into the jar
        headers += [("Set-Cookie", f"{cookie.name}={cookie.value}; Path={cookie.path}") for cookie in got.cookies]
    return httpx.Response(got.status_code, headers=encoded(headers), request=request), content


def _prepared(request: httpx.Request) -> Any:
    """As the user's own code would have made it, since matchers and callbacks were written for that."""
    prepared, content = sys.modules["requests"].PreparedRequest(), request.read()
    prepared.prepare(request.method, str(request.url))
    if target := request.extensions.get("target"):  # an object's key may have dot segments, which botocore keeps
        prepared.url = f"{origin_of(prepared.url)}{target.decode()}"
    prepared.headers.update((name.decode(), value.decode("latin-1")) for name, value in request.headers.raw)
    del prepared.headers["host"]
    is_form = request.headers.get("content-type", "").startswith(URLENCODED) and content.isascii()
    prepared.body = (content.decode() if is_form else content) or None
    return prepared


def _whole(chunks: Iterable[bytes], timeout: float) -> bytes:
    content, deadline = bytearray(), time.monotonic() + timeout
    for chunk in within_size(chunks, "the mock"):
        if time.monotonic() > deadline:
            raise EnvironmentFailure(f"the mock timed out: its answer had no end within {timeout:g} s")
        content += chunk
    return bytes(content)
