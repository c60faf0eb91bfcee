"""While a mock answers, nothing in this process reaches the network.

The fence stands at the sockets, below every client library, so it also holds for a mock that is not started, a route
that passes calls through, and a callback that makes calls of its own.
"""

from __future__ import annotations

import socket
import ssl
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TypeAlias
from unittest.mock import patch

Address: TypeAlias = tuple[str, int]

_INTERNET = (socket.AF_INET, socket.AF_INET6)
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Fence:
    def __init__(self, gates: Sequence[Address] = ()) -> None:
        """`gates` are the servers that belong to the mock."""
        self._names = {host for host, _ in gates}
        self._gates = {(name, port) for host, port in gates for name in (_LOOPBACK if host in _LOOPBACK else (host,))}
        self.stopped: list[str] = []
        """Where the latest call tried to go."""

    @contextmanager
    def standing(self) -> Iterator[None]:
        self.stopped, thread = [], threading.get_ident()

        def in_use(sock: socket.socket, *_: object) -> None:
            """A connection from before. Those of other threads, such as a debugger's, are not the mock's."""
            peer = None
            with suppress(OSError):
                peer = sock.getpeername() if threading.get_ident() == thread else None
            self._connection(sock, peer)

        checks: list[tuple[object, str, Callable[..., None]]] = [
            (socket, "getaddrinfo gethostbyname gethostbyname_ex gethostbyaddr", self._look_up),
            (socket.socket, "connect connect_ex sendto", self._connection),
            (socket.socket, "send sendall", in_use),
            (ssl.SSLSocket, "send", in_use),
        ]
        with ExitStack() as patches:
            for owner, names, check in checks:
                for name in names.split():
                    patches.enter_context(patch.object(owner, name, _checked(getattr(owner, name), check)))
            yield

    def _look_up(self, host: str | bytes | None, *_: object, **__: object) -> None:
        name = host.decode() if isinstance(host, bytes) else host
        if name and name not in self._names:
            self._stop(name)

    def _connection(self, sock: socket.socket, *arguments: Any) -> None:
        address = arguments[-1]
        if sock.family in _INTERNET and address and address[:2] not in self._gates:
            self._stop(f"{address[0]}:{address[1]}")

    def _stop(self, place: str) -> None:
        self.stopped.append(place)
        raise PermissionError(f"{place} is out of reach while a mock answers a probe")


def _checked(function: Callable[..., Any], check: Callable[..., None]) -> Callable[..., Any]:
    def checked(*arguments: Any, **keywords: Any) -> Any:
        check(*arguments, **keywords)
        return function(*arguments, **keywords)

    return checked
