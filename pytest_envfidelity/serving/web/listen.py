"""Listening on a port until a signal says to stop."""

from __future__ import annotations

import socket
from collections.abc import Callable

import uvicorn
from starlette.types import ASGIApp

from pytest_envfidelity.core.errors import InputError

_SECONDS_TO_FINISH = 3
_IDLE_SECONDS = 120  # longer than clients keep a connection, so that it is never we who close one as they reuse it
_MAX_HEAD_BYTES = 256 << 10


def bind(host: str, port: int) -> socket.socket:
    """A listening socket. Port 0 is any free one."""
    try:
        family, _, _, _, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))  # IPv4 first
        listener = socket.create_server(address, family=family, backlog=1024)
    except (socket.gaierror, UnicodeError):
        raise InputError("--host", f"{host!r} has no address", "Give an address of this machine.") from None
    except OSError as error:
        cause = f"cannot listen here ({str(error.strerror).partition(' (while')[0]})"  # the rest repeats the address
        raise InputError(f"{host}:{port}", cause, "Choose another --host or --port.") from None
    # Connections inherit this. Without it, each small answer waits 40 ms for the client to acknowledge its head.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def run_server(app: ASGIApp, listener: socket.socket, on_ready: Callable[[], None]) -> None:
    """On SIGINT or SIGTERM, uvicorn finishes the calls under way and then raises the signal again."""
    config = uvicorn.Config(
        app,
        interface="asgi3",
        lifespan="on",
        ws="none",
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        date_header=False,
        timeout_keep_alive=_IDLE_SECONDS,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
        h11_max_incomplete_event_size=_MAX_HEAD_BYTES,
    )

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            on_ready()

    Server(config).run([listener])
