"""Serving a WSGI application, and recording what clients do with it."""

import threading
from contextlib import contextmanager
from wsgiref.simple_server import WSGIRequestHandler, make_server

import httpx

from pytest_envfidelity.live.recorder.client import Tap
from pytest_envfidelity.live.recorder.tape import Tape
from tests.support import ORIGIN, write_har


class _Quiet(WSGIRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def serving(app):
    with make_server("127.0.0.1", 0, app, handler_class=_Quiet) as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def record(app, steps, path, *, raw):
    """As a browser exports it, secrets and all, or as our recorder writes it."""
    tape, entries = Tape(), []

    def keep(response):
        request = response.request
        sent = {"method": request.method, "url": str(request.url), "headers": _named(request.headers)}
        if request.content:
            sent["postData"] = {"mimeType": request.headers["content-type"], "text": request.content.decode()}
        content = {"mimeType": response.headers.get("content-type", ""), "text": response.read().decode()}
        answer = {"status": response.status_code, "headers": _named(response.headers), "content": content}
        entries.append({"request": sent, "response": answer})

    def new_client():
        client = httpx.Client(transport=httpx.WSGITransport(app), base_url=ORIGIN, event_hooks={"response": [keep]})
        Tap(client, tape)
        return client

    steps(new_client)
    if raw:
        return write_har(path, entries)
    tape.write(path)
    return path


def _named(headers):
    return [{"name": name, "value": value} for name, value in headers.multi_items()]
