"""One probe's visit to an HTTP application: calls become requests, responses become answers, and cookies last."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from http.cookiejar import CookieJar, DefaultCookiePolicy
from urllib.parse import quote

import httpx

from pytest_envfidelity.core.authored import AuthoredCall
from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.errors import EnvironmentFailure, Refused
from pytest_envfidelity.core.messages import Answer, Call, Facts
from pytest_envfidelity.core.urls import Pairs, origin_of
from pytest_envfidelity.environments.wire import notes
from pytest_envfidelity.environments.wire.headers import authored, encoded, overridden, repeatable
from pytest_envfidelity.environments.wire.target import is_loopback

_SAFE_IN_TARGET = "".join(chr(code) for code in range(0x21, 0x7F) if chr(code) != "#")
_ORIGIN = re.compile(r"^[a-z][a-z0-9+.-]*://[^/?#]*", re.IGNORECASE)
_CHARSET = re.compile(r'charset="?(?!utf-?8)([\w-]+)', re.IGNORECASE)
# Narrower than the names that reports mask: a plain `token` or `key` is as often a page or the thing asked for.
_CREDENTIAL_IN_QUERY = re.compile(
    r"(?:(?:access|auth|api|private|oauth|bearer|session)[-_]?token|api[-_]?key|client[-_]?secret|jwt)=", re.IGNORECASE
)
_DECODABLE = ("gzip", "deflate", "identity")
_ROUTING = ("host", "forwarded", "x-forwarded-", "envfidelity-")


class Visit:
    """`base` is the application's URL; `headers` are the user's own, which replace recorded ones."""

    def __init__(self, base: httpx.URL, headers: Pairs) -> None:
        self._base, self._headers = base, headers
        self._origin = origin_of(str(base))
        self._prefix = base.raw_path.partition(b"?")[0].decode().rstrip("/")
        # Like a browser, count loopback as secure.
        secure = ("https", "http") if is_loopback(base.host) else ("https",)
        self._cookies = httpx.Cookies(CookieJar(DefaultCookiePolicy(secure_protocols=secure)))
        self._server: notes.Note | None = None
        self._asked = datetime.now(UTC)

    @property
    def accepts_unknown_bodies(self) -> bool:
        return self._server is not None and self._server.get("unknown_bodies") is True

    def request(self, call: Call) -> httpx.Request:
        if call.body.kind == "unknown" and not self.accepts_unknown_bodies:
            raise Refused("the request's body was not recorded, so the call cannot be sent")
        target, self._asked = self._target(call), datetime.now(UTC)
        try:
            url = self._base.copy_with(raw_path=target, fragment=None)
        except httpx.InvalidURL as error:
            raise Refused(f"the request line cannot be sent ({error})") from None
        request = httpx.Request(call.method, url, content=_sent_bytes(call.body))
        if url.raw_path != target:  # httpx resolves dot segments and quotes more than some clients do
            request.extensions = {"target": target}
        self._cookies.set_cookie_header(request)
        request.headers = httpx.Headers(encoded(self._request_headers(call, request.headers)))
        return request

    def notice(self, response: httpx.Response) -> None:
        """Keep a response's cookies, and see whether the server is ours. No other server is ever sent a note."""
        self._cookies.extract_cookies(response)
        with suppress(KeyError, ValueError):
            self._server = notes.unpack(response.headers[notes.SERVER_HEADER])

    def answer(self, response: httpx.Response, content: bytes) -> Answer:
        self.notice(response)
        body = received_body(content, response.headers.get("content-type"))
        headers = tuple((name.decode("latin-1"), _header_text(value)) for name, value in response.headers.raw)
        facts = Facts(origin=self._origin, prefix=self._prefix, answered=(self._asked, datetime.now(UTC)))
        answer = Answer(response.status_code, body, headers, facts)
        if self._server is None or notes.ANSWER_HEADER not in response.headers:
            return answer
        try:
            note = notes.unpack(response.headers[notes.ANSWER_HEADER])
            notes.raise_for_outcome(note)
            return notes.with_answer_note(answer, note)
        except ValueError as error:
            raise EnvironmentFailure(f"the {notes.ANSWER_HEADER} header cannot be read ({error})") from None

    def _target(self, call: Call) -> bytes:
        prefix = self._prefix
        path = call.path if f"{call.path}/".startswith(f"{prefix}/") else prefix + call.path
        query = call.query_string if isinstance(call, AuthoredCall) else _without_credentials(call.query_string)
        query = "&".join(filter(None, (query, self._base.query.decode())))
        target = replace(call, path=path or "/", query_string=query).target
        return quote(target, safe=_SAFE_IN_TARGET, errors="surrogatepass").encode()

    def _request_headers(self, call: Call, computed: httpx.Headers) -> Pairs:
        """`computed` has the host, the length and the cookies."""
        headers = [(name.decode(), _header_text(value)) for name, value in computed.raw]
        for name, recorded in repeatable(call.headers):
            if (value := self._for_target(name.lower(), recorded, call.body)) is not None:
                headers.append((name, value))
        if call.body.content_type and call.body.data and call.header("content-type") is None:
            headers += repeatable((("Content-Type", call.body.content_type),))
        if self._server is not None:
            headers.append((notes.CALL_HEADER, notes.pack(notes.call_note(call))))
        own = tuple(
            (name, f"{value}; {computed['cookie']}" if name.lower() == "cookie" and "cookie" in computed else value)
            for name, value in overridden(self._headers, authored(call))
        )
        return overridden(headers, own)

    def _for_target(self, name: str, value: str, body: Body) -> str | None:
        """What a recorded header says to this server, or None if it is left out."""
        if name.startswith(_ROUTING):
            return None
        if name in ("origin", "referer"):
            page, _, query = _ORIGIN.sub(self._origin or "", value).partition("?")
            return "?".join(filter(None, (page, _without_credentials(query))))
        if name == "accept-encoding":
            codings = (coding.strip() for coding in value.split(","))
            return ", ".join(coding for coding in codings if coding.startswith(_DECODABLE)) or "identity"
        if name == "content-encoding" and body.kind != "bytes":  # the recorder has unpacked it
            return None
        if (
            name == "content-type"
            and (body.media_type or "").startswith("multipart/")
            and "=" in str(body.content_type)
        ):
            return dict(repeatable(((name, str(body.content_type)),))).get(name)  # it names the body's own boundary
        return value


def _without_credentials(query_string: str) -> str:
    return "&".join(pair for pair in query_string.split("&") if not _CREDENTIAL_IN_QUERY.match(pair))


def _sent_bytes(body: Body) -> bytes:
    """Recordings hold text as UTF-8, whatever character set it travelled in."""
    if body.kind in ("json", "text") and (charset := _CHARSET.search(body.content_type or "")):
        with suppress(LookupError, UnicodeError):
            return body.text.encode(charset[1])
    return body.data


def received_body(content: bytes, content_type: str | None) -> Body:
    body = Body(content, content_type)
    if (charset := _CHARSET.search(content_type or "")) and body.kind != "json":
        with suppress(LookupError, UnicodeError):
            return Body(content.decode(charset[1]), content_type)
    return body


def _header_text(value: bytes) -> str:
    try:
        return value.decode()
    except UnicodeDecodeError:
        return value.decode("latin-1")
