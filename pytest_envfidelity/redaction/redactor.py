"""The redactor. It first learns from everything that a file or report draws on, and then rewrites any piece of that.

Two passes, since a secret may be recognised only by a later call that sends it as a credential.
"""

from __future__ import annotations

import codecs
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.authored import AuthoredCall
from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.core.patterns import JSON_STRING
from pytest_envfidelity.core.urls import Pairs, parse_query
from pytest_envfidelity.redaction.digests import digests_in, may_hold_digest
from pytest_envfidelity.redaction.finder import finder_for
from pytest_envfidelity.redaction.finds import Find
from pytest_envfidelity.redaction.judging import Scene, looks_random
from pytest_envfidelity.redaction.links import login_token
from pytest_envfidelity.redaction.names import Rank, describes
from pytest_envfidelity.redaction.secrets import Secrets

_MEDIA = ("image/", "audio/", "video/", "font/")
_SETTING = re.compile(r"(?i)accept.*|content-.*|user-agent|origin|referer|cache-control|prefer|x-forwarded-.*|.*-with")
_PLAIN_PATH = re.compile(r"(?:/(?:[a-z]{0,8}+[0-9]?+|[0-9]{1,5}+)(?=/|$))*+")
_PLAIN_WORDS = re.compile(r"(?:(?:[A-Za-z][a-z]{0,11}+|[0-9]{1,2}+)(?:[ ,.'-]++|$))*+")
_LABELLED = re.compile(r"(?i)(?:values?|content|#text)$")
_UNGUESSABLE = 24
_DIGITS = re.compile(r"[0-9]*")
_SHOWN_VALUE = re.compile(rf"{JSON_STRING.pattern}|(?<![\w/.-])[0-9]{{3,}}(?![\w/.-])")


class Redactor:
    """`keep` names what stays. `redact` names what also goes: `email`, `card`, or a member."""

    def __init__(self, keep: Collection[str] = (), redact: Collection[str] = ()) -> None:
        self._finder = finder_for(frozenset(keep), frozenset(redact))
        self._known = Secrets()
        self._unread: list[tuple[Call | None, Answer | None, Pairs]] = []
        self._sources: list[Redactor] = []

    @property
    def _secrets(self) -> Secrets:
        """Messages are read only once something is to be shown, which in a passing run is little."""
        unread, self._unread = self._unread, []
        for call, answer, credentials in unread:
            path = call.path if call else ""
            if call:
                self._known.learn(call.target, self._finder.in_text(call.target), Scene(path))
                own = call.own_headers if isinstance(call, AuthoredCall) else ()
                self._read(call.headers + own + credentials, call.body, Scene(path))
                self._borrow(call.target)
                if token := answer and login_token(call, own + credentials, answer):
                    self._note(token)
            for secret in call.secrets if isinstance(call, AuthoredCall) else ():
                self._known.learn(secret, [Find(0, len(secret), secret, Rank.FAINT, in_link=True)], Scene())
            if answer:
                self._read(answer.headers, answer.body, Scene(path, answer.status))
        messages = (message for pair in unread for message in pair[:2] if message and may_hold_digest(message.headers))
        for digest in [digest for message in messages for digest in self._telling_digests(message)]:
            self._note(digest)
        return self._known

    def _note(self, secret: str) -> None:
        self._known.learn(secret, [Find(0, len(secret), secret, Rank.CERTAIN)], Scene())

    def _borrow(self, text: str) -> None:
        """Only those that a message repeats are taken over, so that a large capture is read once for all probes."""
        for source in self._sources:
            for echo in source._secrets.echoes.in_text(text):
                self._note(echo.value)

    def _telling_digests(self, message: Call | Answer) -> list[str]:
        """A body that also hides a long random token cannot be guessed, so its digest tells nothing."""
        if not (digests := list(digests_in(message.headers, message.body.data))):
            return []
        text = message.body.data.decode(*_encoding(message.body))
        finds = [*self._known.among(self._in_body(message.body, text)), *self._known.echoes.in_text(text)]
        return digests if finds and not any(looks_random(find.value, _UNGUESSABLE) for find in finds) else []

    @property
    def names(self) -> list[str]:
        """The members, fields and query values in which secrets were found."""
        return sorted({self.text(name) for name in self._secrets.names})

    def give(self, secret: str, name: str = "") -> None:
        """A value that the user gave us, for the header, member or variable of that name."""
        if self._finder.names.rank(name) is Rank.KEPT:
            return
        parts = [find.value for find in self._finder.in_header(name, secret) if find.rank is Rank.USED]
        for value in parts or [secret.strip()]:  # without `Bearer`, and cookie by cookie
            self._known.give(value)

    def give_header(self, name: str, value: str) -> None:
        """The same, unless it is a setting such as `Accept` or `X-Tenant-Id`, whose value the data may well hold."""
        if self._finder.names.rank(name) or not (_SETTING.fullmatch(name) or describes(name)):
            self.give(value, name)

    def give_address(self, text: str) -> None:
        """A URL or a command from an option, which may hold a login or a key."""
        self._known.learn(text, self._finder.in_text(text), Scene())
        for name, value in parse_query(text.partition("?")[2].partition(" ")[0]):
            if looks_random(value):
                self.give_header(name, value)

    def learn(self, call: Call | None, answer: Answer | None = None, credentials: Pairs = ()) -> None:
        """`credentials` are the headers that were taken off the call."""
        self._unread.append((call, answer, credentials))

    def draw_on(self, source: Redactor) -> None:
        """`source` knows a recording from which the messages may repeat a secret, without what shows it to be one."""
        self._sources.append(source)

    def learn_value(self, value: Json) -> None:
        """JSON that is no message's body."""
        self.learn(None, Answer(200, Body.of_json(value)))

    def _read(self, headers: Pairs, body: Body, scene: Scene) -> None:
        for name, value in headers:
            if finds := self._finder.in_header(name, value):
                self._known.learn(value, finds, scene)
            self._borrow(value)
        if body.data:
            text = body.data.decode(*_encoding(body))
            self._known.learn(text, self._in_body(body, text), scene)
            self._borrow(text)
            bare = text.strip('"\r\n') if len(text) < 4096 else ""
            if scene.status and looks_random(bare, 20) and scene.is_login:  # the whole answer is the token
                self._known.learn(bare, [Find(0, len(bare), bare, Rank.FAINT)], scene)

    def _in_body(self, body: Body, text: str) -> Sequence[Find]:
        if body.kind == "json":
            return self._finder.in_json(text)
        return () if body.kind == "bytes" and (body.media_type or "").startswith(_MEDIA) else self._finder.in_text(text)

    def text(self, text: str) -> str:
        return self._replaced(text, self._finder.in_text(text))

    def path(self, path: str) -> str:
        """As `text`, but a path of short words and small numbers needs no message to be read."""
        return path if _PLAIN_PATH.fullmatch(path) and not self._finder.in_text(path) else self.text(path)

    def remark(self, text: str) -> str:
        """As `excerpt`, but a sentence of plain words needs no message to be read."""
        return text if _PLAIN_WORDS.fullmatch(text) else self.excerpt(text)

    def whole(self, value: str) -> str:
        """A value that has lost its name. It goes if it is a secret, however short, or a piece of one."""
        secret = value if value in self._secrets else self._secrets.echoes.holding(value)
        return self._secrets.placeholder(secret) if secret else self.text(value)

    def excerpt(self, text: str) -> str:
        """Text of ours that quotes values without their names, and may have cut them short."""
        quoted = [
            Find(found.start() + is_string, found.end() - is_string, value, Rank.CERTAIN)
            for found in _SHOWN_VALUE.finditer(text)
            for is_string in [found[0][0] == '"']
            if (value := found[0][1:-1] if is_string else found[0]) in self._secrets
        ]
        return self._replaced(text, self._finder.in_text(text), [*quoted, *self._secrets.echoes.at_cuts(text)])

    def value(self, value: Json, *keys: str) -> Json:
        """A JSON value. `keys` lead to it from the root of its body."""
        if keys and _LABELLED.search(keys[-1]) and type(value) in (str, int) and str(value) in self._secrets:
            return self._secrets.placeholder(str(value))  # the name that goes with it is not at hand
        wrapped = value
        for key in reversed(keys):
            wrapped = [wrapped] if key.isdecimal() else {key: wrapped}
        text = jsonvalue.dumps_text(wrapped)
        redacted = self._replaced(text, self._finder.in_json(text), is_json=True)
        if redacted == text:
            return value
        wrapped = jsonvalue.loads(redacted)
        for _ in keys:
            [wrapped] = wrapped.values() if isinstance(wrapped, dict) else wrapped
        return wrapped

    def header(self, name: str, value: str) -> str:
        return self._replaced(value, self._finder.in_header(name, value))

    def body(self, body: Body) -> Body:
        """The same object, if it holds no secret."""
        if not body.data:
            return body
        encoding = _encoding(body)
        text = body.data.decode(*encoding)
        redacted = self._replaced(text, self._in_body(body, text), is_json=body.kind == "json")
        return body if redacted == text else Body(redacted.encode(*encoding), body.content_type)

    def call(self, call: Call) -> Call:
        body, query = self.body(call.body), call.query_string and self.text(f"?{call.query_string}")[1:]
        headers = self._headers(call.headers, None if body is call.body else body)
        return Call(call.method, self.text(call.path), query, body, headers, call.started, host=call.host)

    def answer(self, answer: Answer) -> Answer:
        body = self.body(answer.body)
        return replace(answer, body=body, headers=self._headers(answer.headers, None if body is answer.body else body))

    def _headers(self, headers: Pairs, new_body: Body | None) -> Pairs:
        """The old Content-Length would tell a secret's length."""
        return tuple(
            (
                name,
                str(len(new_body.data)) if new_body and name.lower() == "content-length" else self.header(name, value),
            )
            for name, value in headers
        )

    def _replaced(self, text: str, finds: Sequence[Find], known: Iterable[Find] = (), *, is_json: bool = False) -> str:
        echoes = self._secrets.echoes.in_text(text)
        if not (finds or echoes or known):
            return text
        if is_json and any(echo.value.isdigit() for echo in echoes):
            echoes = _with_quotes(echoes, text)
        pieces, copied = [], 0
        for find in sorted([*self._secrets.among(finds), *echoes, *known], key=lambda find: (find.start, -find.end)):
            if find.start < copied:
                copied = max(copied, find.end)
                continue
            # Digits right after a placeholder would read as part of its number, so they go with it.
            digits = _DIGITS.match(text, find.end)[0]  # type: ignore[index]
            stand_in = self._secrets.placeholder(find.value + digits, find.kind)
            pieces += [text[copied : find.start], find.quote, stand_in, find.quote]
            copied = find.end + len(digits)
        return "".join([*pieces, text[copied:]])


def _with_quotes(echoes: list[Find], text: str) -> list[Find]:
    """JSON stays JSON: an echo outside any string is replaced only if it is a whole number, and then gets quotes."""
    outline = JSON_STRING.sub(lambda string: '"' * len(string[0]), text)
    return [
        echo if outline[echo.start] == '"' else echo._replace(quote='"')
        for echo in echoes
        if outline[echo.start] == '"'
        or not (outline[echo.start - 1 : echo.start] + outline[echo.end : echo.end + 1]).strip(" \t\r\n,:[]{}")
    ]


def _encoding(body: Body) -> tuple[str, str]:
    """A codec and its handler of errors, with which the bytes come back unchanged."""
    if len(body.data) % 2 == 0:
        if body.data.startswith(codecs.BOM_UTF16_BE) or body.data[:4:2] == b"\0\0":
            return "utf-16-be", "surrogatepass"
        if body.data.startswith(codecs.BOM_UTF16_LE) or body.data[1:4:2] == b"\0\0":
            return "utf-16-le", "surrogatepass"
    is_latin = body.kind == "bytes" and re.search(r"(?i)8859|1252|latin", body.content_type or "")
    return ("latin-1", "strict") if is_latin else ("utf-8", "surrogateescape")
