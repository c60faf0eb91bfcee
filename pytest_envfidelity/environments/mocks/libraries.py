"""What is particular to each mock library. None is imported: one that is in use has been imported already."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

from pytest_envfidelity.environments.mocks.clients import Reply

_PACKAGES = {
    "responses",
    "requests_mock",
    "respx",
    "pytest_httpserver",
    "moto",
    "boto3",
    "botocore",
    "requests",
    "httpx",
}
_NO_ROUTE = ("NotImplementedError", "NoMockAddress", "AllMockedAssertionError", "ServiceNotWhitelisted")
_NO_ROUTE_IN_RESPONSES = "Connection refused by Responses"
_NO_ROUTE_IN_MOTO = ((400, b"The method is not implemented"), (404, b"Not yet implemented"))


def is_mock(value: object) -> bool:
    """Whether it is a mock or a client of one of the libraries, or such a library itself."""
    kinds = [value] if inspect.isfunction(value) else type(value).__mro__
    homes = [value.__name__] if inspect.ismodule(value) else [kind.__module__ for kind in kinds]
    return any(home.partition(".")[0] in _PACKAGES for home in homes)


def server_url(mock: Any) -> str | None:
    """pytest-httpserver patches nothing, and listens instead."""
    library = sys.modules.get("pytest_httpserver")
    return mock.url_for("/") if library and isinstance(mock, library.HTTPServer) else None


def is_missing_route(error: BaseException) -> bool:
    # respx runs out of a list of answers with StopIteration, which a generator on the way turns into its cause.
    is_used_up = isinstance(error, StopIteration) or isinstance(error.__cause__, StopIteration)
    return is_used_up or type(error).__name__ in _NO_ROUTE or str(error).startswith(_NO_ROUTE_IN_RESPONSES)


def stands_for_missing_route(mock: Any, reply: Reply, complaints: int) -> bool:
    """Some mocks answer where others raise. `complaints` is what `complaints_of` gave before the call."""
    if complaints_of(mock) > complaints and isinstance(mock.assertions[-1], str):  # a handler's own are exceptions
        mock.assertions.pop()  # the step reports it, so the fixture's `check()` need not
        mock.permanently_failed = False
        return True
    return "moto" in sys.modules and (reply[0].status_code, reply[1]) in _NO_ROUTE_IN_MOTO


def complaints_of(mock: Any) -> int:
    return len(mock.assertions) if server_url(mock) else 0


def has_async_routes() -> bool:
    """Only an asynchronous client can await them."""
    effects = (route.side_effect for router in _routers() for route in router.routes)
    return any(inspect.iscoroutinefunction(each) for effect in effects for each in (effect, type(effect).__call__))


def refuse_missing_routes(probe: ExitStack) -> None:
    """respx can be told to give them a blank 200, which might agree by chance."""
    for router in _routers():
        probe.enter_context(patch.object(router, "_assert_all_mocked", True))


def excuse_uncalled_routes(mock: object) -> None:
    """Two libraries raise for them when they stop, but no probe calls every route."""
    for router in _routers():
        _stop_once_without(router, "_assert_all_called")
    if responses := sys.modules.get("responses"):
        for each in (mock, *_patchers(responses)):
            if isinstance(each, responses.RequestsMock):
                _stop_once_without(each, "assert_all_requests_are_fired")


def _patchers(responses: Any) -> Iterator[Any]:
    """The mocks of responses that are started, the innermost first. Only their patches lead to them."""
    send = sys.modules["requests"].adapters.HTTPAdapter.send
    while inspect.isfunction(send):
        mock = inspect.getclosurevars(send).nonlocals.get("self")
        if not isinstance(mock, responses.RequestsMock):
            return
        yield mock
        send = getattr(mock._patcher, "temp_original", None)


def _routers() -> list[Any]:
    """Those of respx that are started."""
    mocks = sys.modules.get("respx.mocks")
    return [router for mocker in mocks.Mocker.registry.values() for router in mocker.routers] if mocks else []


def _stop_once_without(mock: Any, check: str) -> None:
    """The user's fixture stops the mock after we are gone, and their other tests may share it and want the check."""

    def stop(*arguments: Any, **keywords: Any) -> None:
        del mock.stop
        with patch.object(mock, check, False):
            mock.stop(*arguments, **keywords)

    if getattr(mock, check):
        mock.stop = stop
