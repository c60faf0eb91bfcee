"""A running HTTP server as the environment."""

from __future__ import annotations

import socket
from collections.abc import Iterable, Sequence
from contextlib import ExitStack

from pytest_envfidelity.core.environment import Stream
from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.core.operations import is_write
from pytest_envfidelity.core.urls import public_url
from pytest_envfidelity.environments.wire.headers import parse_send_headers
from pytest_envfidelity.environments.wire.limits import within_size
from pytest_envfidelity.environments.wire.listening import OpenAnswer, has_no_length
from pytest_envfidelity.environments.wire.reset import Reset
from pytest_envfidelity.environments.wire.target import Target, is_local, parse_url
from pytest_envfidelity.environments.wire.visit import Visit


class HttpEnvironment:
    """Sends each call to `url` once, as it was recorded.

    `reset` is a URL to POST to, a command, or `none`. `headers` are `Name: value` lines.
    """

    _FLAGS = ("--env-http", "--env-reset")
    """The names under which errors speak of `url` and `reset`."""

    def __init__(
        self, url: str, *, reset: str | None = None, headers: Sequence[str] = (), timeout: float = 30.0
    ) -> None:
        self._target = Target(parse_url(url, self._FLAGS[0]), timeout)
        self._headers = parse_send_headers(headers)
        self._reset = Reset(reset, self._target.url, self._headers, timeout, self._FLAGS[1])
        self._visit = Visit(self._target.url, self._headers)
        self._has_consent = reset is not None

    @property
    def is_ours(self) -> bool:
        return self._visit.is_ours

    @property
    def accepts_unknown_bodies(self) -> bool:
        return self._visit.accepts_unknown_bodies

    @property
    def own_headers(self) -> frozenset[str]:
        return self._visit.own_headers

    def reset(self, probe: str, /) -> None:
        self._visit = Visit(self._target.url, self._headers)
        if response := self._reset.run(probe):
            self._visit.notice(response)

    def check_calls(self, calls: Iterable[Call]) -> None:
        """Raises InputError for writes to another machine, unless the user has said how it is reset."""
        url = self._target.url
        if not (self._has_consent or is_local(url.host)) and (write := next(filter(is_write, calls), None)):
            flag = self._FLAGS[1]
            raise InputError(
                flag,
                f"is missing, and a {write.method} would change data on {url.host}, which is not this machine",
                f"If you can lose that data, add {flag}=URL to POST to, or a command, or `none`.",
            )

    def answer(self, call: Call, /) -> Answer:
        self.check_calls([call])
        return self._visit.answer(*self._target.send(self._visit.request(call)))

    def answer_as_stream(self, call: Call, /) -> Answer | Stream:
        self.check_calls([call])
        with ExitStack() as held:
            response, chunks = held.enter_context(self._target.stream(self._visit.request(call), has_no_length))
            if not has_no_length(response):
                return self._visit.answer(response, b"".join(chunks))
            connection = response.extensions["network_stream"].get_extra_info("socket")
            head, chunks = self._visit.answer(response, b""), within_size(chunks, public_url(self._target.url))
            return OpenAnswer(head, chunks, held.pop_all(), lambda: connection.shutdown(socket.SHUT_RDWR))

    def close(self) -> None:
        self._target.close()
