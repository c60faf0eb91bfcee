"""A reverse proxy on loopback that records what passes through it to one origin."""

from __future__ import annotations

import re
import selectors
import socket
import socketserver
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import quote, urlsplit

import httpx

from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.errors import EnvironmentFailure, InputError
from pytest_envfidelity.core.urls import origin_of, parse_query
from pytest_envfidelity.environments.wire.headers import PER_HOP, overridden
from pytest_envfidelity.environments.wire.limits import MAX_ANSWER_BYTES, packings
from pytest_envfidelity.environments.wire.streams import is_stream
from pytest_envfidelity.environments.wire.target import Target, is_loopback, parse_url
from pytest_envfidelity.live.recorder.client import call_of
from pytest_envfidelity.live.recorder.links import Links, may_change
from pytest_envfidelity.live.recorder.passage import Passage
from pytest_envfidelity.live.recorder.reel import Reel
from pytest_envfidelity.live.recorder.sequence import Application
from pytest_envfidelity.recording.model import Exchange
from pytest_envfidelity.redaction.placeholders import REDACTED

NEXT_SEQUENCE = "/_envfidelity/next"

_HOST = "127.0.0.1"
_UNPACKED = ("gzip", "deflate")
_COOKIE_DOMAIN = re.compile(r";\s*domain=[^;]*", re.IGNORECASE)
_COOKIE_NEEDS_TLS = re.compile(r";\s*(?:secure|samesite=none|partitioned)\s*(?=;|$)", re.IGNORECASE)
_PRINTABLE = "".join(map(chr, range(0x21, 0x7F))).replace("#", "")
_LAST_ANSWERS_SECONDS = 2.0
_BODILESS = (HTTPStatus.NO_CONTENT, HTTPStatus.NOT_MODIFIED)


class _Rejected(Exception):
    def __init__(self, status: HTTPStatus, reason: str) -> None:
        self.status, self.reason = status, reason


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True
    allow_reuse_address = sys.platform != "win32"
    request_queue_size = 128

    def __init__(self, application: Application, port: int, reel: Reel, warn: Callable[[str], None]) -> None:
        self.upstream = parse_url(application.url, "--env-http")
        self.origin = origin_of(str(self.upstream)) or ""
        self.own_headers, self.reel, self.warn = application.own_headers, reel, warn
        self.target = Target(self.upstream, application.timeout)
        self._environment = application.environment()
        self._under_way: set[Passage] = set()
        self._one_at_a_time = threading.Lock()
        try:
            super().__init__((_HOST, port), _Handler)
        except (OSError, OverflowError) as error:
            why = getattr(error, "strerror", None) or error
            raise InputError("--port", f"cannot listen on {port} ({why})", "Choose another, or 0 for any.") from None

    @property
    def url(self) -> str:
        return f"http://{_HOST}:{self.server_address[1]}"

    def reset(self) -> None:
        self._environment.reset(self.reel.path.name)

    def next_sequence(self, name: str | None) -> str:
        with self._one_at_a_time:
            self.reel.start(self.reel.path_for(name))
            self.reset()
            return self.reel.path.name

    def run_until(self, is_over: Callable[[], bool]) -> None:
        """Serve, and keep the file up to date."""
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        try:
            while not is_over():
                time.sleep(0.05)
                self.reel.save_now_and_then()
        finally:
            self.shutdown()
        deadline = time.monotonic() + _LAST_ANSWERS_SECONDS
        while not all(each.is_stream for each in self._under_way.copy()) and time.monotonic() < deadline:
            time.sleep(0.02)
        self.reel.finish()

    @contextmanager
    def recording(self, exchange: Exchange) -> Iterator[Passage]:
        self._under_way.add(passage := Passage(exchange, self.reel.tape))
        try:
            yield passage
        finally:
            self._under_way.discard(passage)

    def server_close(self) -> None:
        super().server_close()
        self.target.close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # a client that hangs up is no news
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Proxy

    def __getattr__(self, name: str) -> Callable[[], None]:
        if name.startswith("do_"):  # any method
            return self._handle
        raise AttributeError(name)

    def log_message(self, format: str, *args: Any) -> None:
        """A request line may hold a credential."""

    def _handle(self) -> None:
        self._has_answered = False
        try:
            target = self._checked_target()
            body = self._read_body()
            if target.partition("?")[0] == NEXT_SEQUENCE:
                self._next_sequence(dict(parse_query(target.partition("?")[2])).get("name"))
            else:
                self._forward(target, body)
        except _Rejected as rejection:
            self._say(rejection.status, {"error": rejection.reason})
        except (InputError, httpx.InvalidURL) as error:
            self._say(HTTPStatus.BAD_REQUEST, {"error": str(error)})
        except EnvironmentFailure as failure:
            self.server.warn(str(failure))
            self._say(HTTPStatus.BAD_GATEWAY, {"error": str(failure)})

    def _checked_target(self) -> str:
        """Only this machine's own programs and pages may use the proxy, since it can add the user's credentials."""
        target = self.requestline.split()[1]  # `self.path` has lost a leading double slash
        if not target.startswith("/"):
            raise _Rejected(HTTPStatus.BAD_REQUEST, f"this is a reverse proxy: use {self.server.url} as the base URL")
        if not _is_local(f"//{self.headers.get('host', _HOST)}"):
            raise _Rejected(HTTPStatus.FORBIDDEN, "the Host header must name this machine")
        page = self.headers.get("origin")
        is_foreign = not _is_local(page) if page else self.headers.get("sec-fetch-site") == "cross-site"
        if is_foreign and (
            self.server.own_headers or self.server.upstream.userinfo or target.startswith(NEXT_SEQUENCE)
        ):
            raise _Rejected(HTTPStatus.FORBIDDEN, "a page of another site may not make this call")
        if self.headers.get("upgrade", "").lower() == "websocket":
            raise _Rejected(HTTPStatus.NOT_IMPLEMENTED, "WebSockets are neither passed on nor recorded")
        return quote(target, safe=_PRINTABLE, encoding="latin-1")

    def _read_body(self) -> bytes:
        try:
            if "chunked" not in self.headers.get("transfer-encoding", "").lower():
                return self._read(int(self.headers.get("content-length", 0)), MAX_ANSWER_BYTES)
            body = bytearray()
            while size := int(self.rfile.readline(1024).partition(b";")[0], 16):
                body += self._read(size, MAX_ANSWER_BYTES - len(body))
                self.rfile.readline(2)
            while self.rfile.readline(8192).strip():  # trailers
                pass
        except ValueError:
            raise _Rejected(HTTPStatus.BAD_REQUEST, "the body does not fit its stated length") from None
        return bytes(body)

    def _read(self, size: int, room: int) -> bytes:
        if size > room:
            raise _Rejected(HTTPStatus(413), f"the body is above the limit of {MAX_ANSWER_BYTES >> 20} MiB")
        if size < 0 or len(data := self.rfile.read(size)) < size:
            raise ValueError
        return data

    def _next_sequence(self, name: str | None) -> None:
        if self.command != "POST":
            raise _Rejected(HTTPStatus.METHOD_NOT_ALLOWED, "POST here to start the next sequence")
        self._say(HTTPStatus.OK, {"recording": self.server.next_sequence(name)})

    def _forward(self, target: str, body: bytes) -> None:
        """The recording holds what the application got and gave, whatever the client is shown."""
        proxy = self.server
        inward, outward = _links(
            f"http://{self.headers['host']}" if "host" in self.headers else proxy.url, proxy.origin
        )
        own = tuple((name, value.encode().decode("latin-1")) for name, value in proxy.own_headers)
        passed_on = overridden(self._passed_on(inward), own)
        headers = httpx.Headers([(name.encode(), value.encode("latin-1")) for name, value in passed_on])
        if may_change(headers) and "content-encoding" not in headers:
            body = inward.moved(body)
        path = inward.moved(target.encode())
        url = proxy.upstream.copy_with(raw_path=path, fragment=None)
        request = httpx.Request(self.command, url, headers=headers, content=body, extensions={"target": path})
        call = call_of(request, datetime.now(UTC))
        call = replace(call, headers=overridden(call.headers, tuple((name, REDACTED) for name, _ in own)))
        with (
            proxy.recording(Exchange(0, call, None, proxy.origin)) as passage,
            proxy.target.stream(request, _is_open_ended) as (response, chunks),
        ):
            if _is_open_ended(response):
                self._relay(response, chunks, passage, outward)
                return
            content = b"".join(chunks)
            passage.answered(response, content)
            content = outward.moved(content) if may_change(response.headers) else content
            length = str(len(content)) if _has_body(response) else _length_of_absent_body(response)
            framing = [("Content-Length", length)] if length else []
            self._begin(response.status_code, [*_passed_back(response, outward), *framing])
            self.wfile.write(content)

    def _relay(self, response: httpx.Response, chunks: Iterator[bytes], passage: Passage, links: Links) -> None:
        """Each piece as it comes. If the application breaks off, the client misses the last chunk, and can tell."""
        is_chunked = self.request_version >= "HTTP/1.1"
        can_leave = not self._has_left()  # some clients close their half as soon as they have asked

        def recorded() -> Iterator[bytes]:
            for chunk in chunks:
                if can_leave and self._has_left() and passage.is_stream:
                    raise ConnectionAbortedError
                passage.add(chunk)
                yield chunk
            passage.end()

        passage.begin(response)
        pieces = filter(None, links.moved_in(recorded()) if may_change(response.headers) else recorded())
        framing = ("Transfer-Encoding", "chunked") if is_chunked else ("Connection", "close")
        try:
            self._begin(response.status_code, [*_passed_back(response, links), framing])
            for piece in pieces:
                self.wfile.write(b"%x\r\n%b\r\n" % (len(piece), piece) if is_chunked else piece)
            self.wfile.write(b"0\r\n\r\n" if is_chunked else b"")
        except OSError:  # a document is recorded whole, though the client wanted only its start
            deadline = time.monotonic() + self.server.target.timeout
            while not passage.is_stream and time.monotonic() < deadline and next(pieces, None):
                pass
            raise

    def _has_left(self) -> bool:
        """A write would still succeed once, and record an event that nobody was listening for."""
        with selectors.DefaultSelector() as selector, suppress(OSError):
            selector.register(self.connection, selectors.EVENT_READ)
            return bool(selector.select(0)) and not self.connection.recv(1, socket.MSG_PEEK)
        return True

    def _passed_on(self, links: Links) -> Iterator[tuple[str, str]]:
        dropped = {"host", "accept-encoding", "proxy-authorization", *_per_hop(self.headers.get_all("connection", []))}
        for name, folded in self.headers.items():
            if name.lower() not in dropped:
                yield name, links.moved_text(re.sub(r"\r?\n", "", folded).strip())
        # Only what can be unpacked piece by piece. No header at all would allow any coding.
        accepted = ",".join(self.headers.get_all("accept-encoding", [])).lower()
        yield "Accept-Encoding", ", ".join(coding for coding in _UNPACKED if coding in accepted) or "identity"

    def _begin(self, status: int, headers: Iterable[tuple[str, str]]) -> None:
        self._has_answered = True
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()

    def _say(self, status: HTTPStatus, message: dict[str, str]) -> None:
        """The proxy's own answer. It ends the connection, on which an unread body may be waiting."""
        self.close_connection = True
        if not self._has_answered:
            data = jsonvalue.dumps(message) + b"\n"
            length = str(len(data))
            self._begin(
                status, (("Content-Type", "application/json"), ("Content-Length", length), ("Connection", "close"))
            )
            self.wfile.write(b"" if self.command == "HEAD" else data)


def _is_local(url: str) -> bool:
    try:
        return is_loopback(urlsplit(url).hostname or "")
    except ValueError:
        return False


@lru_cache(maxsize=8)
def _links(proxy: str, application: str) -> tuple[Links, Links]:
    """For what a client sends, and for what it is shown."""
    return Links(proxy, application, encoded=True), Links(application, proxy)


def _has_body(response: httpx.Response) -> bool:
    return response.request.method != "HEAD" and response.status_code not in _BODILESS


def _is_open_ended(response: httpx.Response) -> bool:
    headers = response.headers
    return _has_body(response) and ("content-length" not in headers or is_stream(headers.get("content-type")))


def _length_of_absent_body(response: httpx.Response) -> str | None:
    """It must be that of the body which GET would give, and we cannot know that if we would unpack or change it."""
    return None if packings(response) or may_change(response.headers) else response.headers.get("content-length")


def _per_hop(connection: Iterable[str]) -> set[str]:
    return {*PER_HOP, *(name.strip().lower() for value in connection for name in value.split(","))}


def _passed_back(response: httpx.Response, links: Links) -> Iterator[tuple[str, str]]:
    """Redirects, links and cookies point to the proxy, so that the client stays on it."""
    dropped = _per_hop(response.headers.get_list("connection")) | {"alt-svc"}
    if packings(response):
        dropped.add("content-encoding")
    for raw_name, raw_value in response.headers.raw:
        name, value = raw_name.decode("latin-1"), raw_value.decode("latin-1")
        if name.lower() == "set-cookie":
            # The proxy speaks plain HTTP. Browsers refuse a `__Host-` or `__Secure-` cookie that is not `Secure`.
            cookie = _COOKIE_DOMAIN.sub("", value)
            yield name, cookie if cookie.startswith(("__Host-", "__Secure-")) else _COOKIE_NEEDS_TLS.sub("", cookie)
        elif name.lower() not in dropped:
            yield name, links.moved_text(value)
