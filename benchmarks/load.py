"""Many clients at once against `envfidelity serve`, on loopback.

    python benchmarks/load.py [--clients 32] [--calls 20000]

Half the clients speak MCP and half plain HTTP. Each creates, changes, reads and deletes notes of its own and checks
every answer; at the end the server must hold exactly what they believe it holds. The peer is the least that could do
the job: a dictionary behind the official MCP server, on the same uvicorn. Exits 1 if a write was lost.
"""

from __future__ import annotations

import argparse
import http.client
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

TOOLS = {"POST": "post_notes", "GET": "get_notes_by_id", "PATCH": "patch_notes_by_id", "DELETE": "delete_notes_by_id"}
MIX = {"GET": 50, "POST": 20, "PATCH": 20, "DELETE": 10}
HEADERS = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}


class Notes:
    """The application: recorded for our server to learn from, and served as it is for the peer."""

    def __init__(self) -> None:
        self.held: dict[str, Any] = {}
        self.last_id = 0

    def answer(self, method: str, key: str | None, body: Any) -> tuple[int, Any]:
        if method == "POST":
            self.last_id += 1
            self.held[str(self.last_id)] = {"id": self.last_id, **body}
            return 201, self.held[str(self.last_id)]
        if key is None:
            return 200, list(self.held.values())
        if key not in self.held:
            return 404, {"error": "not found"}
        if method == "DELETE":
            return 200, self.held.pop(key)
        self.held[key].update(body or {})
        return 200, self.held[key]


def write_capture(path: Path) -> None:
    notes, entries = Notes(), []
    script: list[tuple[str, str | None, Any]] = [("GET", None, None)]
    for new in "123":
        script += [("POST", None, {"text": f"note {new}", "stars": 0}), ("GET", new, None), ("GET", None, None)]
        script += [("PATCH", new, {"stars": 4 + int(new)}), ("GET", new, None)]
    script += [("DELETE", "2", None), ("GET", "2", None), ("GET", None, None)]
    for method, key, body in script:
        status, answer = notes.answer(method, key, body)
        request: dict[str, Any] = {"method": method, "url": f"http://notes.test{path_of(key)}"}
        if body:
            request["postData"] = {"mimeType": "application/json", "text": json.dumps(body)}
        content = {"mimeType": "application/json", "text": json.dumps(answer)}
        entries.append({"request": request, "response": {"status": status, "content": content}})
    path.write_text(json.dumps({"log": {"entries": entries}}), encoding="utf-8")


def path_of(key: str | None) -> str:
    return f"/api/notes/{key}" if key else "/api/notes"


def serve_peer() -> None:
    from mcp.server import MCPServer
    from starlette.requests import Request
    from starlette.responses import JSONResponse

    from pytest_envfidelity.serving.web.listen import bind, run_server, url_of

    notes, server = Notes(), MCPServer("notes", log_level="WARNING")

    def add_tool(method: str) -> None:
        @server.tool(TOOLS[method])
        async def tool(id: str | None = None, body: dict[str, Any] | None = None) -> dict[str, Any]:
            return dict(zip(("status", "body"), notes.answer(method, id, body), strict=True))

    async def route(request: Request) -> JSONResponse:
        body = json.loads(await request.body() or "null")
        status, answer = notes.answer(request.method, request.path_params.get("id"), body)
        return JSONResponse(answer, status)

    for method in TOOLS:
        add_tool(method)
    app = server.streamable_http_app(json_response=True, stateless_http=True)
    for key in (None, "{id}"):
        app.add_route(path_of(key), route, list(TOOLS))
    listener = bind("127.0.0.1", 0)
    run_server(app, listener, lambda: print(url_of(listener), flush=True))


class Client:
    def __init__(self, port: int, number: int) -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
        self._number = number
        self.believes: dict[str, Any] = {}
        self.seconds: list[float] = []
        self.wrong = 0

    def send(self, method: str, path: str, body: Any = None) -> tuple[int, Any]:
        self._connection.request(method, path, body and json.dumps(body).encode(), HEADERS)
        response = self._connection.getresponse()
        return response.status, json.loads(response.read())

    def work(self, calls: int) -> None:
        chance = random.Random(self._number)
        for turn in range(calls):
            method = chance.choices(list(MIX), list(MIX.values()))[0] if self.believes else "POST"
            key = None if method == "POST" else chance.choice(list(self.believes))
            body: Any = {"POST": {"text": f"{self._number} {turn}", "stars": 0}, "PATCH": {"stars": turn}}.get(method)
            started = time.perf_counter()
            status, note = self._call(method, key, body)
            self.seconds.append(time.perf_counter() - started)
            key = key or str(note["id"])
            self.believes[key] = {"id": int(key), **self.believes.get(key, {}), **(body or {})}
            self.wrong += status >= 300 or note != self.believes[key]
            if method == "DELETE":
                del self.believes[key]

    def _call(self, method: str, key: str | None, body: Any) -> tuple[int, Any]:
        if self._number % 2:
            return self.send(method, path_of(key), body)
        params = {"name": TOOLS[method], "arguments": {name: v for name, v in (("id", key), ("body", body)) if v}}
        _, reply = self.send("POST", "/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
        return reply["result"]["structuredContent"]["status"], reply["result"]["structuredContent"]["body"]


def measure(label: str, command: list[str], client_count: int, calls: int) -> tuple[float, int]:
    """The server's CPU seconds, start-up included, and the number of faults."""
    before = os.times()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            assert server.stdout
            port = int(server.stdout.readline().rpartition(":")[2])
            clients = [Client(port, number) for number in range(client_count)]
            started = time.perf_counter()
            with ThreadPoolExecutor(client_count) as pool:
                list(pool.map(lambda client: client.work(calls // client_count), clients))
            elapsed = time.perf_counter() - started
            held = Client(port, 0).send("GET", path_of(None))[1]
        finally:
            server.terminate()
    after = os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    believed = {json.dumps(note, sort_keys=True) for client in clients for note in client.believes.values()}
    lost = len(believed ^ {json.dumps(note, sort_keys=True) for note in held})
    wrong = sum(client.wrong for client in clients)
    seconds = sorted(second for client in clients for second in client.seconds)
    p50, p99 = (1000 * seconds[int(len(seconds) * share)] for share in (0.5, 0.99))
    print(
        f"{label}: {client_count} clients, {len(seconds):,} calls, {len(seconds) / elapsed:,.0f} calls/s, "
        f"p50 {p50:.0f} ms, p99 {p99:.0f} ms, server CPU {cpu:.1f} s; "
        f"{len(held):,} notes held, {lost} lost writes, {wrong} wrong answers",
        flush=True,
    )
    return cpu, lost + wrong


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--calls", type=int, default=20_000)
    parser.add_argument("--env-mode", default="predict", choices=["confirmed", "predict"])
    parser.add_argument("--be-the-peer", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.be_the_peer:
        serve_peer()
        return 0
    with tempfile.TemporaryDirectory() as folder:
        write_capture(capture := Path(folder, "capture.har"))
        serve = [sys.executable, "-m", "pytest_envfidelity", "serve", str(capture), "--host=127.0.0.1", "--port=0"]
        ours, faults = measure("ours", [*serve, f"--env-mode={arguments.env_mode}"], arguments.clients, arguments.calls)
    peer, _ = measure("peer", [sys.executable, __file__, "--be-the-peer"], arguments.clients, arguments.calls)
    print(f"server CPU, ours to the peer's: {ours / max(peer, 0.01):.2f}")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
