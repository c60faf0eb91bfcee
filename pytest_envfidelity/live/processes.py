"""One version of the application, started by the user's command and stopped with all that it started."""

from __future__ import annotations

import http.client
import multiprocessing.connection
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import IO

from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.environments.wire.shell import kill_tree, last_words

_HOST = "127.0.0.1"
_OPTION = "--env-start"
_NOT_READY = (HTTPStatus.BAD_GATEWAY, HTTPStatus.SERVICE_UNAVAILABLE)
_POLL_SECONDS = 0.02
_GRACE_SECONDS = 5.0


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


class Server:
    """The command's shell, and all that it starts."""

    def __init__(self, version: Version, command: str, variables: Mapping[str, str], output: IO[bytes]) -> None:
        self._port, self._output = version.port, output
        # Every descendant inherits the writing end, so the pipe closes when the last one is gone, reaped or not.
        self._lifeline, inherited = os.pipe()
        try:
            self._process = subprocess.Popen(
                version.fill(command),
                shell=True,
                cwd=version.folder,
                env={**os.environ, **variables, "PORT": str(version.port), "ENVFIDELITY_SIDE": version.side},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                pass_fds=() if sys.platform == "win32" else (inherited,),
            )
        finally:
            os.close(inherited)

    def wait_until_it_answers(self, name: str, timeout: float) -> None:
        """Any answer to `GET /` will do, but for 502 and 503."""
        deadline = time.monotonic() + timeout
        while not self._answers(max(deadline - time.monotonic(), _POLL_SECONDS)):
            status = self._process.poll()
            if status is not None and (status or not self._lives()):
                cause = f"{name} exited with status {status} before it answered"
                raise InputError(_OPTION, cause + self._last_words(), "Give a command that keeps the server running.")
            if time.monotonic() > deadline:
                cause = f"{name} did not answer on port {self._port} within {timeout:g} s"
                remedy = f"Make it listen on {_HOST} at {{port}} or $PORT, or raise --env-timeout."
                raise InputError(_OPTION, cause + self._last_words(), remedy)
            time.sleep(_POLL_SECONDS)

    def _answers(self, timeout: float) -> bool:
        try:
            with closing(http.client.HTTPConnection(_HOST, self._port, timeout=timeout)) as connection:
                connection.request("GET", "/")
                with connection.getresponse() as response:
                    return response.status not in _NOT_READY
        except (OSError, http.client.HTTPException):
            return False

    def _last_words(self) -> str:
        said = last_words(self._output)
        return f" (its output ends: {said})" if said else ""

    def stop(self) -> None:
        if sys.platform == "win32":
            kill_tree(self._process)
        else:
            for number in (signal.SIGTERM, signal.SIGKILL):
                try:
                    os.killpg(self._process.pid, number)
                except (ProcessLookupError, PermissionError):
                    break
                deadline = time.monotonic() + _GRACE_SECONDS
                while self._lives() and time.monotonic() < deadline:
                    time.sleep(_POLL_SECONDS)
        self._process.wait()
        os.close(self._lifeline)

    def _lives(self) -> bool:
        if self._process.poll() is None:
            return True
        return sys.platform != "win32" and not multiprocessing.connection.wait([self._lifeline], 0)


@contextmanager
def running(version: Version, command: str, variables: Mapping[str, str]) -> Iterator[Server]:
    # A file, not a pipe: nobody reads the server's log while it runs, and a full pipe would stall it.
    with tempfile.TemporaryFile() as output:
        server = Server(version, command, variables, output)
        try:
            yield server
        finally:
            server.stop()
