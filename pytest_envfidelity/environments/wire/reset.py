"""Resetting a running server: by a URL to POST to, by a command, or not at all."""

from __future__ import annotations

import os
import re
import subprocess
import tempfile
from contextlib import closing

import httpx

from pytest_envfidelity.core.errors import EnvironmentFailure
from pytest_envfidelity.core.urls import Pairs, origin_of, public_url
from pytest_envfidelity.environments.wire.headers import encoded
from pytest_envfidelity.environments.wire.shell import kill_tree, last_words
from pytest_envfidelity.environments.wire.target import Target, parse_url

_URL = re.compile(r"\w+://")
_NOT_FOUND = 127


class Reset:
    """One `--env-reset` action. The user's headers go along only to the server that they were given for."""

    def __init__(self, action: str | None, server: httpx.URL, headers: Pairs, timeout: float, option: str) -> None:
        action = (action or "none").strip()
        self._url = parse_url(action, option) if _URL.match(action) else None
        self._command = None if self._url or action.lower() == "none" else action
        self._server, self._headers, self._timeout = server, headers, timeout

    def run(self, probe: str) -> httpx.Response | None:
        """Reset, and give the response if it came from the server itself."""
        if self._url:
            return self._post(self._url)
        if self._command:
            _run_command(self._command, probe, self._timeout)
        return None

    def _post(self, url: httpx.URL) -> httpx.Response | None:
        same_server = origin_of(str(url)) == origin_of(str(self._server))
        if same_server and not url.userinfo:
            url = url.copy_with(userinfo=self._server.userinfo)
        with closing(Target(url, self._timeout)) as target:
            response, _ = target.send(httpx.Request("POST", url, headers=encoded(self._headers if same_server else ())))
        if not response.is_success:
            raise EnvironmentFailure(
                f"the reset URL {public_url(url)} answered {response.status_code} to a POST, not 2xx"
            )
        return response if same_server else None


def _run_command(command: str, probe: str, timeout: float) -> None:
    # A file, not a pipe: a server that the command leaves running would hold a pipe open for ever.
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            command,
            shell=True,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            env={**os.environ, "ENVFIDELITY_PROBE": probe},
            start_new_session=True,
        )
        try:
            status = process.wait(timeout)
        except subprocess.TimeoutExpired:
            raise EnvironmentFailure(
                f"the reset command timed out after {timeout:g} s. Raise --env-timeout if it is just slow."
            ) from None
        finally:
            if process.poll() is None:
                kill_tree(process)
        if status:
            said = last_words(output)
            hint = ". To POST to a path, give the whole URL." if status == _NOT_FOUND else ""
            raise EnvironmentFailure(
                f"the reset command exited with status {status}{f' ({said})' if said else ''}{hint}"
            )
