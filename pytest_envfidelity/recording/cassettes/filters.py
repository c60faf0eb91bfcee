"""What a recorder's filters put in place of secrets becomes our placeholders, so that it is never taken for one.

`<API_KEY>` names one secret, and gets a number. `DUMMY` may stand for several, and becomes plain `REDACTED`.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.patterns import JSON_STRING
from pytest_envfidelity.core.urls import Pairs
from pytest_envfidelity.recording.model import Exchange
from pytest_envfidelity.redaction.names import Rank, is_credential_header, is_secret_name, rank_of
from pytest_envfidelity.redaction.placeholders import REDACTED, Kind, placeholder

_NAMED = re.compile(r"(?:<|%3[Cc]|\\u003[Cc])([A-Za-z][\w-]{1,60}?)(?:>|%3[Ee]|\\u003[Ee])")
_STRING_OR_NAMED = re.compile(rf"{JSON_STRING.pattern}?|{_NAMED.pattern}")  # a cut string ends with the text
_END_TAG = re.compile(r"(?:<|%3[Cc]|\\u003[Cc])(?:\\?/|%2[Ff])([\w-]{2,61})")
_WORDS = "redacted|filtered|scrubbed|sanitized|censored|masked|obfuscated|placeholder|removed|hidden|dummy"
_MASK = (
    rf"(?:[][<>{{}}*_-]|%5[BD]|%3[CE]|%2A){{0,4}}(?:[a-z]{{1,20}}[_-]){{0,3}}(?:{_WORDS})(?:[_-][a-z]{{1,20}}){{0,3}}"
    r"(?:[][<>{}*_-]|%5[BD]|%3[CE]|%2A){0,4}?|x{3,}+(?:-x++)*+|(?:\*|%2A){3,}+"
)
_MASKED_VALUE = re.compile(
    r"""(?<![\w.-])(?P<name>[\w.-]{1,80}+)(?:%5D|\])?(?:=|\\?["']\s?:\s?\\?["']|>|"\r\n\r\n)"""
    rf"""(?P<value>{_MASK}|(?-i:[A-Z]++(?:_[A-Z]++)*+))(?=[&;"'\r]|\\"|</|\Z)""",
    re.IGNORECASE,
)
_MASKED_HEADER = re.compile(rf"(?:\w+ )?({_MASK}|<[^<>]+>)", re.IGNORECASE)
_IS_MASK = re.compile(_MASK, re.IGNORECASE).fullmatch
_CREDENTIALS = (Rank.MAYBE, Rank.LIKELY, Rank.SURE)
_VALUE_STARTS, _VALUE_ENDS = '"=/ ', '"&/?;'


def with_placeholders(exchanges: Sequence[Exchange], source: Path) -> tuple[Exchange, ...]:
    _check_dates(exchanges, source)
    return tuple(map(_Filters().exchange, exchanges))


def _check_dates(exchanges: Sequence[Exchange], source: Path) -> None:
    """A date holds no secret. A filter that hit one was given a value such as `1`, and has hit every other too."""
    for exchange in exchanges:
        if exchange.answer and (found := _NAMED.search(date := exchange.answer.header("date") or "")):
            bodies = (each.answer.body.data for each in exchanges if each.answer)
            if found[0] != date and any(found[0].encode() in data for data in bodies):
                cause = f"the recorder's filter put {found[0]} in place of ordinary text, in bodies and even in dates"
                raise InputError(source, cause, "Record it again with a longer value for that secret.")


class _Filters:
    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self._header = lru_cache(maxsize=4096)(self._new_header)

    def exchange(self, exchange: Exchange) -> Exchange:
        call, answer = exchange.call, exchange.answer
        if call is None:
            return exchange
        path, query = self._named(call.path), self._text(call.query_string, (Rank.FAINT, *_CREDENTIALS))
        credentials = self._headers(exchange.credentials)
        call = replace(
            call, path=path, query_string=query, headers=self._headers(call.headers), body=self._body(call.body)
        )
        answer = answer and replace(answer, headers=self._headers(answer.headers), body=self._body(answer.body))
        return replace(exchange, call=call, answer=answer, credentials=credentials)

    def _headers(self, headers: Pairs) -> Pairs:
        return tuple(map(self._header, headers))

    def _new_header(self, header: tuple[str, str]) -> tuple[str, str]:
        name, value = header[0], self._text(header[1])
        if is_credential_header(name) and REDACTED not in value and (found := _MASKED_HEADER.fullmatch(value)):
            value = value[: found.start(1)] + REDACTED
        return name, value

    def _body(self, body: Body) -> Body:
        try:
            recorded = text = body.data.decode()
        except UnicodeDecodeError:
            return body
        if text.startswith(("{", "[")) and _NAMED.search(text) and body.kind == "text":  # {"id": <ACCOUNT_ID>}
            quoted = _STRING_OR_NAMED.sub(self._number, text)
            text = quoted if Body(quoted).kind == "json" else text
        text = self._text(text)
        return body if text == recorded else Body(text, body.content_type)

    def _number(self, found: re.Match[str]) -> str:
        return found[0] if found[0].startswith('"') else f'"{self._placeholder(found[0][1:-1], "number")}"'

    def _text(self, text: str, ranks: tuple[Rank, ...] = _CREDENTIALS) -> str:
        def masked(found: re.Match[str]) -> str:
            rank, value = rank_of(found["name"]), found["value"]
            # `api_key=API_KEY` is a filter's work, while `"auth": "API_KEY"` may name a kind of login.
            is_filtered = (rank in ranks and _IS_MASK(value)) or (rank is Rank.SURE and _names_a_secret(value))
            return found[0].removesuffix(value) + REDACTED if is_filtered else found[0]

        return _MASKED_VALUE.sub(masked, self._named(text))

    def _named(self, text: str) -> str:
        if not _NAMED.search(text):
            return text
        elements = set(_END_TAG.findall(text))

        def named(found: re.Match[str]) -> str:
            name, start, end = found[1], found.start(), found.end()
            is_whole = text[max(start - 1, 0) : start] in _VALUE_STARTS and text[end : end + 1] in _VALUE_ENDS
            signs = (name.isupper(), "_" in name and name.isupper(), is_whole, is_secret_name(name))
            if name in elements or sum(signs) < 2 or len(name) < 3:  # markup, or `<name>` in a help text
                return found[0]
            return REDACTED if name.lower() in _WORDS.split("|") else self._placeholder(name)

        return _NAMED.sub(named, text)

    def _placeholder(self, name: str, kind: Kind = "") -> str:
        return placeholder(self._numbers.setdefault(name, len(self._numbers) + 1), kind)


def _names_a_secret(value: str) -> bool:
    """Not `PASSWORD` alone, which may be one."""
    return "_" in value and is_secret_name(value)
