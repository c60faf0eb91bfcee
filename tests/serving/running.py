"""`envfidelity serve` as a process, and a small capture for it."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager

import httpx

from tests.support import ORIGIN, har_entry, write_har

ENVFIDELITY = [sys.executable, "-m", "pytest_envfidelity"]
SEEDS = [{"id": 1, "text": "milk", "done": False}, {"id": 2, "text": "eggs", "done": True}]
ODD = {"big": 2**70, "half": "\ud800", "next": f"{ORIGIN}/api/odd?page=2", "other": f"{ORIGIN}.example/"}


def write_capture(path):
    """Notes that are created, changed and deleted, each time read back; and a write that no read confirms."""
    new, changed = ({"id": 3, "text": "jam", "done": done} for done in (False, True))
    entries = [
        har_entry("GET /api/notes", SEEDS, answer_headers={"Set-Cookie": "sid=secret", "Content-Encoding": "gzip"}),
        har_entry("GET /api/notes/1", SEEDS[0], headers={"Authorization": "Bearer secret"}),
        har_entry("GET /api/notes/2", SEEDS[1]),
        har_entry("GET /api/odd", ODD, answer_headers={"Link": f"<{ODD['next']}>; rel=next"}),
        har_entry("POST /api/notes", new, 201, sent={"text": "jam", "done": False}),
        har_entry("GET /api/notes/3", new),
        har_entry("GET /api/notes", [*SEEDS, new]),
        har_entry("PATCH /api/notes/3", changed, sent={"done": True}),
        har_entry("GET /api/notes/3", changed),
        har_entry("DELETE /api/notes/3", None, 204),
        har_entry("GET /api/notes/3", {"error": "not found"}, 404),
        har_entry("GET /api/notes", SEEDS),
        har_entry("POST /api/reports", {"id": 9, "title": "x"}, 201, sent={"title": "x"}),
    ]
    return write_har(path, entries)


@contextmanager
def serving(*arguments, command=(*ENVFIDELITY, "serve"), variables=(), cwd=None):
    """An httpx client for the server, with its `.url` and `.process`."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("MCP_", "ENVIRONMENT_"))}
    options = {"stdout": subprocess.PIPE, "text": True, "env": {**inherited, **dict(variables)}, "cwd": cwd}
    with subprocess.Popen([*command, *map(str, arguments)], **options) as process:
        try:
            url = process.stdout.readline().split()[-1]
            with httpx.Client(base_url=url, trust_env=False, verify=False, timeout=30) as client:
                client.url, client.process = url, process
                yield client
        finally:
            process.kill()


def rpc(server, method, params=None, path="/agentenv"):
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}
    headers = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
    return server.post(path, content=json.dumps(message), headers=headers).json()
