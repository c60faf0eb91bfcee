"""Credentials taken out of a new recording: by their names, and then by their values wherever else they stand."""

from __future__ import annotations

import base64
import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from urllib.parse import unquote_plus

from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.forms import form_fields, with_form_values
from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.core.secrets import REDACTED, is_credential_header, is_secret_name
from pytest_envfidelity.core.urls import Pairs
from pytest_envfidelity.live.concealment import JSON_STRING, Concealer
from pytest_envfidelity.recording.model import Exchange

_QUERY_PAIR = re.compile(r"(?:^|(?<=[?&#]))(?P<name>[^=&?#\s]{1,100})=(?P<value>[^&#\s>]+)")
_SESSION_COOKIE = re.compile(r"sess|sid$|remember", re.IGNORECASE)
_LINK_HEADERS = ("location", "referer", "content-location")
_BARE_TOKEN = re.compile(r"[_$]?token", re.IGNORECASE)
_ANSWERS_REMEMBERED = 8


class Redactor:
    """Give it a recording's exchanges in order. `keep` names members and query values that are data after all."""

    def __init__(self, keep: Collection[str] = (), secrets: Iterable[str] = ()) -> None:
        self.names: set[str] = set()
        """The members and query values that were redacted."""
        self._keep = {name.lower() for name in keep}
        self._secrets = set(secrets)
        self._latest: deque[Answer] = deque(maxlen=_ANSWERS_REMEMBERED)

    def by_name(self, exchange: Exchange) -> Exchange:
        """Also notes each value, for `by_value`. The HAR writer redacts the credential headers themselves."""
        call, answer = exchange.call, exchange.answer
        if call:
            query, body = self._query(call.query_string), self._body(call.body, is_answer=False)
            call = Call(call.method, call.path, query, body, self._headers(call.headers), call.started)
        if answer:
            answer = Answer(answer.status, self._body(answer.body, is_answer=True), self._headers(answer.headers))
            self._latest.append(answer)
        return replace(exchange, call=call, answer=answer)

    def by_value(self) -> Concealer:
        return Concealer(self._secrets)

    def note_headers(self, headers: Pairs) -> None:
        self._secrets.update(secret for header in headers for secret in _secrets_in_header(*header))

    def _headers(self, headers: Pairs) -> Pairs:
        self.note_headers(headers)
        return tuple((name, self._query(value) if name.lower() in _LINK_HEADERS else value) for name, value in headers)

    def _query(self, text: str) -> str:
        def redacted(found: re.Match[str]) -> str:
            name, value = unquote_plus(found["name"]), unquote_plus(found["value"])
            is_page = _BARE_TOKEN.fullmatch(name) and self._was_handed_out(found["value"], value)
            return found[0] if is_page or not self._takes(name, value) else f"{found['name']}={REDACTED}"

        return _QUERY_PAIR.sub(redacted, text)

    def _was_handed_out(self, *spellings: str) -> bool:
        """A token that an answer gave openly, as in a link to the next page, is no credential of the caller's."""
        return spellings[-1] not in self._secrets and any(
            spelling in text
            for answer in self._latest
            for text in (*(value for name, value in answer.headers if not is_credential_header(name)), answer.body.text)
            for spelling in spellings
        )

    def _body(self, body: Body, *, is_answer: bool) -> Body:
        if body.kind == "json":
            text = body.data.decode("utf-8", "surrogatepass")
            redacted = "".join(self._json_pieces(text, is_answer))
            return body if redacted == text else Body(redacted, body.content_type)
        fields = form_fields(body) or ()
        values = [REDACTED if self._takes(name, value) else value for name, value in fields]
        return body if values == [value for _, value in fields] else with_form_values(body, values)

    def _json_pieces(self, text: str, is_answer: bool) -> Iterator[str]:
        """The text is edited in place, so that all else keeps its spelling."""
        copied, name, name_end = 0, "", 0
        for found in JSON_STRING.finditer(text):
            if found["colon"]:
                name, name_end = found["string"][1:-1], found.end()
                continue
            if name and is_secret_name(name) and not text[name_end : found.start()].strip():
                value = jsonvalue.loads(found["string"])
                is_message = is_answer and " " in value and not value.lower().startswith(("bearer ", "basic ", "-----"))
                if not is_message and self._takes(name, value):  # a message is "password": "is too short"
                    yield f'{text[copied : found.start()]}"{REDACTED}"'
                    copied = found.end()
            name = ""
        yield text[copied:]

    def _takes(self, name: str, value: str) -> bool:
        if not value or not is_secret_name(name) or name.lower() in self._keep:
            return False
        self.names.add(name)
        self._secrets.add(value)
        return True


def _secrets_in_header(name: str, value: str) -> Iterator[str]:
    if name.lower() in ("cookie", "set-cookie"):
        for cookie in value.split(";")[: 1 if name.lower() == "set-cookie" else None]:
            key, _, content = cookie.strip().partition("=")
            if is_secret_name(key) or _SESSION_COOKIE.search(key):  # any other may be an id that the API needs
                yield content
    elif is_credential_header(name):
        scheme, _, credential = value.partition(" ")
        yield credential or scheme
        if scheme.lower() == "basic":
            with suppress(ValueError):
                yield base64.b64decode(credential).decode().partition(":")[2]
