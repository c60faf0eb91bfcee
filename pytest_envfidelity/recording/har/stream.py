"""Walks a large HAR one entry at a time. Parsed whole, it would take ten times its size in memory."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.jsonvalue import Json

_SPACE = re.compile(r"[ \t\r\n]*")
_DECODER = json.JSONDecoder()


class NotStreamable(Exception):
    """This is no well-formed HAR. Parsing it whole will tell what it is."""


def stream_entries(data: bytes) -> Iterator[Json]:
    """The items of `log.entries` in UTF-8 `data`. The rest of the document is checked and dropped."""
    cursor = _Cursor(data)
    try:
        for _ in cursor.member("log"):
            for _ in cursor.member("entries"):
                for _ in cursor.items("[", "]"):
                    yield cursor.value()
    except (ValueError, RecursionError):
        raise NotStreamable from None
    if cursor.peek():
        raise NotStreamable


class _Cursor:
    def __init__(self, data: bytes) -> None:
        self._data = data
        # One character a byte: positions carry over to `data`, and a single emoji cannot quadruple the text.
        self._text = data.decode("latin-1")
        self._at = 0

    def peek(self) -> str:
        """The next character that is not white space."""
        space = _SPACE.match(self._text, self._at)
        self._at = space.end() if space else self._at
        return self._text[self._at : self._at + 1]

    def value(self) -> Json:
        self.peek()
        start = self._at
        value, self._at = _DECODER.raw_decode(self._text, start)
        source = self._data[start : self._at]
        return value if source.isascii() else jsonvalue.loads(source)

    def items(self, opener: str, closer: str) -> Iterator[None]:
        """Stops before each item of an array or object, for the caller to take it."""
        self._take(opener)
        if self.peek() != closer:
            yield
            while self.peek() == ",":
                self._take(",")
                yield
        self._take(closer)

    def member(self, name: str) -> Iterator[None]:
        """Goes through an object, and stops before the value of its one member of that name."""
        found = False
        for _ in self.items("{", "}"):
            key = self.value()
            self._take(":")
            if not isinstance(key, str) or key == "evidence_id" or (found and key == name):
                raise NotStreamable
            if key == name:
                found = True
                yield
            else:
                self.value()
        if not found:
            raise NotStreamable

    def _take(self, character: str) -> None:
        if self.peek() != character:
            raise NotStreamable
        self._at += 1
