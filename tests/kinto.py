"""A real Kinto server with memory storage. A test module gets it with `from tests.kinto import kinto`."""

import base64
import subprocess
import sys
from contextlib import contextmanager
from typing import NamedTuple

import pytest

# Kinto's own application under its own server, on a port that the system chooses.
_PROGRAM = """
import kinto, waitress
app = kinto.main({}, **{
    "kinto.storage_backend": "kinto.core.storage.memory",
    "kinto.cache_backend": "kinto.core.cache.memory",
    "kinto.permission_backend": "kinto.core.permission.memory",
    "kinto.includes": "kinto.plugins.flush",
    "kinto.userid_hmac_secret": "only for tests",
    "multiauth.policies": "basicauth",
})
server = waitress.create_server(app, host="127.0.0.1", port=0)
print(server.effective_port, flush=True)
server.run()
"""


class Kinto(NamedTuple):
    url: str
    """The origin. The API is under /v1."""
    reset_url: str
    """A POST to it deletes everything."""
    authorization: str = "Basic " + base64.b64encode(b"reader:not-a-secret").decode()

    @property
    def header(self):
        """For --env-send-header."""
        return f"Authorization: {self.authorization}"


@contextmanager
def running_kinto():
    pytest.importorskip("kinto")
    with subprocess.Popen(
        [sys.executable, "-W", "ignore", "-c", _PROGRAM], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            url = f"http://127.0.0.1:{int(server.stdout.readline())}"
            yield Kinto(url, f"{url}/v1/__flush__")
        finally:
            server.kill()


@pytest.fixture(scope="module")
def kinto():
    with running_kinto() as server:
        yield server
