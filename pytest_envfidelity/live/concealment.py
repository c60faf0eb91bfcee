"""Known secrets, taken out of whatever a server says back."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby
from urllib.parse import quote, quote_plus

from pytest_envfidelity.core import jsonvalue, patterns
from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.environment import Environment, ToolSet, pass_over
from pytest_envfidelity.core.errors import EnvironmentFailure, Refused
from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.core.secrets import REDACTED
from pytest_envfidelity.core.urls import Pairs

_ANCHOR = 6
"""A secret is looked up by this many of its first characters, so the search does not slow down with their number."""


def is_distinctive(secret: str) -> bool:
    """Whether it can be replaced wherever it stands. `admin` or `123456` is as likely to be ordinary data."""
    return len(secret) >= (9 if secret.isalpha() else 12 if secret.isdigit() else _ANCHOR)


class Concealer:
    """Replaces each distinctive secret, also where JSON or a URL has quoted it."""

    def __init__(self, secrets: Iterable[str]) -> None:
        self._by_start: dict[str, list[str]] = {}
        spellings = {spelling for secret in map(str.strip, secrets) for spelling in _spellings(secret)}
        for spelling in sorted(spellings, key=lambda text: (-len(text), text)):
            self._by_start.setdefault(spelling[:_ANCHOR], []).append(spelling)
        self._starts = re.compile(_any_of(sorted(self._by_start))) if spellings else None

    def __bool__(self) -> bool:
        return self._starts is not None

    def text(self, text: str) -> str:
        pieces, copied, position = [], 0, 0
        while self._starts and (found := self._starts.search(text, position)):
            secret = next((each for each in self._by_start[found[0]] if text.startswith(each, found.start())), "")
            position = found.start() + (len(secret) or 1)
            if secret:
                pieces += [text[copied : found.start()], REDACTED]
                copied = position
        return "".join([*pieces, text[copied:]])

    def headers(self, headers: Pairs) -> Pairs:
        return tuple((name, self.text(value)) for name, value in headers)

    def body(self, body: Body) -> Body:
        if body.kind in ("none", "unknown"):
            return body
        text = body.data.decode("utf-8", "surrogateescape")
        if body.kind == "json":  # only inside values, so that the document stays whole
            concealed = JSON_STRING.sub(lambda found: found[0] if found["colon"] else self.text(found[0]), text)
        else:
            concealed = self.text(text)
        return body if concealed == text else Body(concealed.encode("utf-8", "surrogateescape"), body.content_type)

    def call(self, call: Call) -> Call:
        path, query = self.text(call.path), self.text(call.query_string)
        return Call(call.method, path, query, self.body(call.body), self.headers(call.headers), call.started)

    def answer(self, answer: Answer) -> Answer:
        return replace(answer, body=self.body(answer.body), headers=self.headers(answer.headers)) if self else answer


JSON_STRING = re.compile(rf"(?P<string>{patterns.JSON_STRING.pattern})(?P<colon>\s*+:)?")
"""A string in valid JSON. With `colon` it is a member's name."""


def _spellings(secret: str) -> set[str]:
    if not is_distinctive(secret):
        return set()
    in_json = jsonvalue.dumps_text(secret)[1:-1]
    in_url = (encode(secret, safe="", errors="replace") for encode in (quote, quote_plus))
    return {secret, in_json, in_json.replace("/", "\\/"), json.dumps(secret)[1:-1], *in_url}


def _any_of(words: list[str]) -> str:
    """A pattern for sorted words of one length, as a tree of their characters."""
    branches = (
        re.escape(first) + _any_of([word[1:] for word in group])
        for first, group in groupby(words, lambda word: word[:1])
    )
    return f"(?:{'|'.join(branches)})" if words[0] else ""


class Concealed:
    def __init__(self, environment: Environment, concealer: Concealer) -> None:
        self._environment, self._concealer = environment, concealer
        self.last_answer: Answer | None = None
        """As it was given."""

    def reset(self, probe: str, /) -> None:
        self._environment.reset(probe)

    def answer(self, call: Call, /) -> Answer:
        try:
            self.last_answer = answer = self._environment.answer(call)
        except (EnvironmentFailure, Refused) as error:
            raise type(error)(self._concealer.text(str(error))) from None
        return self._concealer.answer(answer) if isinstance(answer, Answer) else answer


class _ConcealedTools(Concealed):
    def offers(self, tool: str, /) -> bool:
        return isinstance(self._environment, ToolSet) and self._environment.offers(tool)

    def passed_over(self, call: Call, /) -> None:
        pass_over(self._environment, call)


def concealed(environment: Environment, concealer: Concealer) -> Concealed:
    """The same environment, whose answers hold no secret."""
    return (_ConcealedTools if isinstance(environment, ToolSet) else Concealed)(environment, concealer)
