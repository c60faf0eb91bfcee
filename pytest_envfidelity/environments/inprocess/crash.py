"""What a client sees when an application raises."""

from __future__ import annotations

import logging

import httpx


def log_crash(request: httpx.Request) -> None:
    """Keep the traceback of the exception being handled, as a server's log would."""
    logging.getLogger("pytest_envfidelity").exception(
        "The application raised on %s %r", request.method, request.url.path
    )


def server_error() -> httpx.Response:
    return httpx.Response(500, text="Internal Server Error")
