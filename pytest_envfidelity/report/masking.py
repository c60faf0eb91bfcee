"""Hiding credentials wherever a report would show them: in members, queries, forms and inside text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote, unquote_plus

from pytest_envfidelity.compare.results import StepResult
from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.forms import form_fields
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.core.secrets import REDACTED, is_credential_header, is_secret_name

_SHORTEST_ECHO = 6
"""A shorter credential is hidden under its name only: elsewhere it would match ordinary words."""
_MOST_ECHOES = 200

_NAME = re.compile(r"""(?<![\w.\[\]%-])([\w.\[\]%-]{2,80}+)(?:\\*+["'])?(?:\s{0,8}+[:=]\s{0,8}+|(>))""")
_QUOTE = re.compile(r"""\\*+["']""")
_WORD = re.compile(r"""(?:(?:Bearer|Basic|Token) )?[^\s&;,"'<>\\)}\]]*""", re.IGNORECASE)
_ELEMENT_TEXT = re.compile(r"[^<]*")
_BRACKET = re.compile(r"[\[\]{}]")
_USER_INFO = re.compile(r"(?<=://)[^\s/@:\"']*+:[^\s/@\"']*+(?=@)")
_ENCODED = re.compile(r"""(?<==)[^\s&"'<>=%]*+%[^\s&"'<>]*+""")
_MAY_NAME = re.compile(r"[:=>]")
_NOT_SECRET = ("", "null", "true", "false")


def mask_text(text: str) -> str:
    """Hide what follows a credential-like name, as URLs, forms, JSON, GraphQL and XML spell it, even in cut text."""
    if not _MAY_NAME.search(text):
        return text
    text = _mask_named(text)
    return _ENCODED.sub(_mask_encoded, text) if "%" in text else text


def _mask_named(text: str) -> str:
    pieces, done = [], 0
    for name in _NAME.finditer(text):
        if name.start() >= done and is_secret_name(unquote_plus(name[1])):
            start, end = _value_after(text, name)
            if text[start:end].strip() not in _NOT_SECRET:
                pieces += [text[done:start], REDACTED]
                done = end
    text = "".join([*pieces, text[done:]])
    return _USER_INFO.sub(REDACTED, text) if "@" in text else text


def _mask_encoded(value: re.Match[str]) -> str:
    """A query value may itself be a URL or JSON."""
    decoded = unquote_plus(value[0])
    masked = _mask_named(decoded)
    return value[0] if masked == decoded else quote(masked, safe="", errors="replace")


def _value_after(text: str, name: re.Match[str]) -> tuple[int, int]:
    start = name.end()
    if name[2]:
        opens_element = text[name.start() - 1 : name.start()] == "<"
        return _span(_ELEMENT_TEXT, text, start) if opens_element else (start, start)
    if opening := _QUOTE.match(text, start):
        return opening.end(), _closing_quote(text, opening)
    if text.startswith(("{", "["), start):
        return start, _closing_bracket(text, start)
    return _span(_WORD, text, start)


def _span(pattern: re.Pattern[str], text: str, start: int) -> tuple[int, int]:
    found = pattern.match(text, start)
    return found.span() if found else (start, start)


def _closing_quote(text: str, opening: re.Match[str]) -> int:
    """JSON inside JSON escapes its quotes, so the closing one has as many backslashes as the opening one."""
    closing = re.compile(r"(?<!\\)" + re.escape(opening[0])).search(text, opening.end())
    return closing.start() if closing else len(text)


def _closing_bracket(text: str, start: int) -> int:
    depth = 0
    for bracket in _BRACKET.finditer(text, start):
        depth += 1 if bracket[0] in "[{" else -1
        if depth == 0:
            return bracket.end()
    return len(text)


def holds_secret(parent: dict[str, Json], key: str) -> bool:
    """Whether this member is a credential, by its own name or as in `{"name": "password", "value": ...}`."""
    if key == "value":
        label = parent.get("name", parent.get("key"))
        return isinstance(label, str) and is_secret_name(label)
    return is_secret_name(key)


class Masker:
    """Masks the text of one step. A credential that the step names once is also hidden where it is echoed."""

    def __init__(self, result: StepResult | None = None) -> None:
        self._result = result

    def text(self, text: str) -> str:
        for secret in self._echoes:
            text = text.replace(secret, REDACTED)
        return mask_text(text)

    def value(self, value: Json, secret: bool = False) -> Json:
        if isinstance(value, dict):
            return {key: self.value(member, secret or holds_secret(value, key)) for key, member in value.items()}
        if isinstance(value, list):
            return [self.value(item, secret) for item in value]
        if secret and value is not None and not isinstance(value, bool):
            return REDACTED
        return self.text(value) if isinstance(value, str) else value

    def is_secret(self, text: str) -> bool:
        """Whether the step has this very value under a credential-like name, however short it is."""
        return text in self._secrets

    @cached_property
    def _echoes(self) -> list[str]:
        long = [secret for secret in self._secrets if len(secret) >= _SHORTEST_ECHO and secret != REDACTED]
        return sorted(long, key=lambda secret: (-len(secret), secret))[:_MOST_ECHOES]

    @cached_property
    def _secrets(self) -> set[str]:
        result = self._result
        if result is None:
            return set()
        sent: set[str] = set()
        answered: set[str] = set()
        for call in (result.step.exchange.call, result.call):
            if call:
                sent.update(_named_secrets(call.query))
                _gather_body(call.body, sent)
        for answer in (result.step.exchange.answer, result.answer):
            if answer:
                answered.update(value for name, value in answer.headers if is_credential_header(name))
                _gather_body(answer.body, answered)
        # A sentence under such a name in an answer is a message about that field, and other fields may share it.
        return sent | {secret for secret in answered if " " not in secret}


def _named_secrets(pairs: Iterable[tuple[str, str]]) -> Iterator[str]:
    return (value for name, value in pairs if is_secret_name(name))


def _gather_body(body: Body, found: set[str]) -> None:
    if body.kind == "json":
        _gather(body.value, False, found)
    elif body.kind != "none":
        found.update(_named_secrets(form_fields(body) or ()))


def _gather(value: Json, secret: bool, found: set[str]) -> None:
    if type(value) is dict:
        for key, member in value.items():
            if secret or (holds_secret(value, key) if key == "value" else is_secret_name(key)):
                _gather(member, True, found)
            elif type(member) is dict or type(member) is list:
                _gather(member, False, found)
    elif type(value) is list:
        for item in value:
            _gather(item, secret, found)
    elif secret and type(value) in (str, int):
        found.add(str(value))
