"""One probe's visit to an HTTP application: calls become requests, responses become answers, and cookies last."""

from __future__ import annotations

import base64
import re
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from urllib.parse import quote

import httpx

from pytest_envfidelity.core.authored import AuthoredCall
from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.errors import EnvironmentFailure, Refused
from pytest_envfidelity.core.messages import Answer, Call, Facts, find_header
from pytest_envfidelity.core.signatures import is_signed
from pytest_envfidelity.core.urls import Pairs, origin_of
from pytest_envfidelity.credentials.cookies import cookie_header, sent_cookies
from pytest_envfidelity.credentials.kinds import is_query_login
from pytest_envfidelity.environments.wire import notes
from pytest_envfidelity.environments.wire.headers import authored, encoded, overridden, repeatable
from pytest_envfidelity.environments.wire.jars import Jars
from pytest_envfidelity.environments.wire.target import is_local
from pytest_envfidelity.redaction.names import is_credential_header
from pytest_envfidelity.redaction.placeholders import REDACTED

_SAFE_IN_TARGET = "".join(chr(code) for code in range(0x21, 0x7F) if chr(code) != "#")
_ORIGIN = re.compile(r"^[a-z][a-z0-9+.-]*://[^/?#]*", re.IGNORECASE)
_CHARSET = re.compile(r'charset="?(?!utf-?8)([\w-]+)', re.IGNORECASE)
_ANY_CALL = AuthoredCall("", "")
_DECODABLE = ("gzip", "deflate", "identity")
_ROUTING = ("host", "forwarded", "x-forwarded-", "envfidelity-")


class Visit:
    """`base` is the application's URL; `headers` are the user's own, which replace recorded ones."""

    def __init__(self, base: httpx.URL, headers: Pairs) -> None:
        if base.userinfo:  # as a header, a call can go without it
            login = base64.b64encode(f"{base.username}:{base.password}".encode()).decode()
            headers = overridden(headers, (("Authorization", f"Basic {login}"),))
        self._base, self._headers = base.copy_with(userinfo=b""), headers
        self._origin = origin_of(str(base))
        self._prefix = base.raw_path.partition(b"?")[0].decode().rstrip("/")
        self._jars = Jars(base.host)
        self._cookies = self._jars.from_reset
        """Those of the latest call's client."""
        self._sent: Pairs = ()
        self._server: notes.Note | None = None
        self._asked = datetime.now(UTC)

    @property
    def is_ours(self) -> bool:
        return self._server is not None

    @property
    def accepts_unknown_bodies(self) -> bool:
        return self._server is not None and self._server.get("unknown_bodies") is True

    @property
    def own_headers(self) -> frozenset[str]:
        """`query` stands for a login in the URL's query."""
        in_query = any(map(is_query_login, self._base.params))
        return frozenset([*(name.lower() for name, _ in self._headers), *["query"] * in_query])

    def move_to(self, origin: str) -> None:
        """Later calls go to another origin. Each cookie still goes only where it belongs."""
        self._base, self._origin = httpx.URL(origin), origin

    def request(self, call: Call) -> httpx.Request:
        if call.body.kind == "unknown" and not self.accepts_unknown_bodies:
            raise Refused("the request's body was not recorded, so the call cannot be sent")
        terms = call if isinstance(call, AuthoredCall) else _ANY_CALL
        target, self._asked = self._target(call, terms), datetime.now(UTC)
        try:
            url = self._base.copy_with(raw_path=target, fragment=None)
        except httpx.InvalidURL as error:
            raise Refused(f"the request line cannot be sent ({error})") from None
        request = httpx.Request(call.method, url, content=_sent_bytes(call.body))
        if url.raw_path != target:  # httpx resolves dot segments and quotes more than some clients do
            request.extensions = {"target": target}
        self._cookies = self._jars.of(terms.jar, is_anonymous="cookie" in terms.left_out)
        self._cookies.set_cookie_header(request)
        own = self._own_headers(terms, request.headers.pop("cookie", ""))
        request.headers = httpx.Headers(encoded(overridden(self._request_headers(call, request.headers), own)))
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
        span = self._asked, datetime.now(UTC)
        facts = Facts(origin=self._origin, prefix=self._prefix, answered=span, sent=self._sent)
        answer = Answer(response.status_code, body, headers, facts)
        if self._server is None or notes.ANSWER_HEADER not in response.headers:
            return answer
        try:
            note = notes.unpack(response.headers[notes.ANSWER_HEADER])
            notes.raise_for_outcome(note)
            return notes.with_answer_note(answer, note)
        except ValueError as error:
            raise EnvironmentFailure(f"the {notes.ANSWER_HEADER} header cannot be read ({error})") from None

    def _target(self, call: Call, terms: AuthoredCall) -> bytes:
        prefix = self._prefix
        path = call.path if f"{call.path}/".startswith(f"{prefix}/") else prefix + call.path
        query, added = _without_credentials(call.query_string, keep_own=terms is call), self._base.query.decode()
        if "query" in terms.left_out or query != _without_credentials(query):
            added = _without_credentials(added)
        query = "&".join(filter(None, (query, added)))
        target = replace(call, path=path or "/", query_string=query).target
        return quote(target, safe=_SAFE_IN_TARGET, errors="surrogatepass").encode()

    def _request_headers(self, call: Call, computed: httpx.Headers) -> Pairs:
        """`computed` has the host and the length."""
        headers = [(name.decode(), _header_text(value)) for name, value in computed.raw]
        if call.host and self._server is None:
            headers = list(overridden(headers, (("Host", self._host_for(call)),)))
        for name, recorded in repeatable(call.headers):
            if (value := self._for_target(name.lower(), recorded, call.body)) is not None:
                headers.append((name, value))
        if call.body.content_type and call.body.data and call.header("content-type") is None:
            headers += repeatable((("Content-Type", call.body.content_type),))
        if self._server is not None:
            headers.append((notes.CALL_HEADER, notes.pack(notes.call_note(call))))
        return tuple(headers)

    def _host_for(self, call: Call) -> str:
        """A public front may also serve the recorded host, and would pass any other call on to the real thing."""
        has_dummy_key = is_signed(call, call.headers) and find_header(self._headers, "authorization") is None
        if is_local(self._base.host) or "." not in self._base.host or has_dummy_key:
            return call.host
        return f"{call.host.partition('.')[0]}.{self._base.netloc.decode()}"

    def _own_headers(self, terms: AuthoredCall, from_jar: str) -> Pairs:
        """The user's headers, the call's own in their place, and the cookies."""
        users, own = tuple(each for each in self._headers if each[0].lower() not in terms.left_out), authored(terms)
        headers = overridden(users, own)
        written = find_header(headers, "cookie") or ""
        hidden = terms.unsent_cookies | sent_cookies(written).keys()
        held = cookie_header({name: value for name, value in sent_cookies(from_jar).items() if name not in hidden})
        cookie = (("Cookie", "; ".join(filter(None, (written, held)))),) if written or held else ()
        shown = (*(each for each in own if is_credential_header(each[0]) and each[0].lower() != "cookie"), *cookie)
        self._sent = overridden(((name, REDACTED) for name, value in users if (name, value) in headers), shown)
        return overridden(headers, cookie)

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


def _without_credentials(query_string: str, *, keep_own: bool = False) -> str:
    """With `keep_own`, only those go for which no value was found."""
    pairs = query_string.split("&")
    return "&".join(
        pair for pair in pairs if not is_query_login(pair.partition("=")[0]) or (keep_own and REDACTED not in pair)
    )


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
