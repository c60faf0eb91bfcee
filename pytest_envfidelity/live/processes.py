"""One version of the application, started by the user's command and stopped with all that it started."""

from __future__ import annotations

import http.client
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import IO

from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.text import printable

_HOST = "127.0.0.1"
_OPTION = "--env-start"
_NOT_READY = (HTTPStatus.BAD_GATEWAY, HTTPStatus.SERVICE_UNAVAILABLE)
_POLL_SECONDS = 0.02
_GRACE_SECONDS = 5.0
_OUTPUT_SHOWN = 600


@dataclass(frozen=True)
class Version:
    side: str
    """`baseline` or `current`."""
    port: int
    folder: Path

    @property
    def url(self) -> str:
        return f"http://{_HOST}:{self.port}"

    def fill(self, text: str) -> str:
        """`text` with {port}, {side} and {folder} filled in. Other braces stay."""
        text = text.replace("{port}", str(self.port)).replace("{side}", self.side)
        return text.replace("{folder}", self.folder.as_posix())


def free_ports(count: int) -> list[int]:
    """Different ports, since each is held until all are chosen."""
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server((_HOST, 0))).getsockname()[1] for _ in range(count)]


@dataclass(frozen=True)
class Server:
    port: int
    process: subprocess.Popen[bytes]
    output: IO[bytes]

    def wait_until_it_answers(self, name: str, timeout: float) -> None:
        """Any answer to `GET /` will do, but for 502 and 503."""
        deadline = time.monotonic() + timeout
        while not self._answers(max(deadline - time.monotonic(), _POLL_SECONDS)):
            status = self.process.poll()
            if status is not None and (status or not _group_lives(self.process)):
                cause = f"{name} exited with status {status} before it answered"
                raise InputError(_OPTION, cause + self._last_words(), "Give a command that keeps the server running.")
            if time.monotonic() > deadline:
                cause = f"{name} did not answer on port {self.port} within {timeout:g} s"
                remedy = f"Make it listen on {_HOST} at {{port}} or $PORT, or raise --env-timeout."
                raise InputError(_OPTION, cause + self._last_words(), remedy)
            time.sleep(_POLL_SECONDS)

    def _answers(self, timeout: float) -> bool:
        try:
            with closing(http.client.HTTPConnection(_HOST, self.port, timeout=timeout)) as connection:
                connection.request("GET", "/")
                with connection.getresponse() as response:
                    return response.status not in _NOT_READY
        except (OSError, http.client.HTTPException):
            return False

    def _last_words(self) -> str:
        self.output.seek(max(0, self.output.seek(0, os.SEEK_END) - _OUTPUT_SHOWN))
        said = printable(" ".join(self.output.read().decode("utf-8", "replace").split()))
        return f" (its output ends: {said})" if said else ""


@contextmanager
def running(version: Version, command: str, variables: Mapping[str, str]) -> Iterator[Server]:
    # A file, not a pipe: nobody reads the server's log while it runs, and a full pipe would stall it.
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            version.fill(command),
            shell=True,
            cwd=version.folder,
            env={**os.environ, **variables, "PORT": str(version.port), "ENVFIDELITY_SIDE": version.side},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        try:
            yield Server(version.port, process, output)
        finally:
            _stop(process)


def _stop(process: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/T", "/F", "/PID", str(process.pid)], capture_output=True, check=False)
    else:
        for number in (signal.SIGTERM, signal.SIGKILL):
            if _group_lives(process):
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, number)
            deadline = time.monotonic() + (_GRACE_SECONDS if number == signal.SIGTERM else 1)
            while _group_lives(process) and time.monotonic() < deadline:
                time.sleep(_POLL_SECONDS)
    process.wait()


def _group_lives(process: subprocess.Popen[bytes]) -> bool:
    """Whether the shell or anything that it started is still there."""
    if process.poll() is None:
        return True
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, 0)
            return True
    return False
