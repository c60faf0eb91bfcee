"""A large document, whose long arrays stay unparsed. Parsed whole, it would take ten times its size in memory."""

from __future__ import annotations

import json
import re
from array import array
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TypeAlias

from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.files import json_mistakes
from pytest_envfidelity.core.jsonvalue import MAX_DOCUMENT_DEPTH, Json

Place: TypeAlias = tuple[str, ...]
"""The names of members, one inside the other."""

_SPACE = re.compile(r"[ \t\r\n]*")
_DECODER = json.JSONDecoder()
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))


class LazyArray:
    """An array of valid JSON, each of whose items is parsed anew when it is asked for."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._starts, self._ends = array("Q"), array("Q")

    def append(self, start: int, end: int) -> None:
        self._starts.append(start)
        self._ends.append(end)

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, index: int) -> Json:
        return jsonvalue.loads(self._data[self._starts[index] : self._ends[index]])

    def __iter__(self) -> Iterator[Json]:
        return map(self.__getitem__, range(len(self)))


ARRAYS = (list, LazyArray)


def parse_large(data: bytes, source: Path, limits: Mapping[Place, int]) -> Json:
    """The JSON in UTF-8 `data`, with a LazyArray at each place for which `limits` gives the most items."""
    with json_mistakes(source):
        try:
            return _Parser(data, source, limits).document()
        except json.JSONDecodeError as error:
            line = data[error.pos - error.colno + 1 : error.pos]  # the parser counts bytes
            error.colno = len(line.translate(None, _CONTINUATION_BYTES)) + 1
            raise


def too_many(source: Path, limit: int) -> InputError:
    return InputError(source, f"holds more than the limit of {limit:,} entries", "Split or trim it.")


class _Parser:
    def __init__(self, data: bytes, source: Path, limits: Mapping[Place, int]) -> None:
        self._data, self._source, self._limits = data, source, limits
        self._on_the_way = {place[:length] for place in limits for length in range(len(place))}
        # One character a byte: positions carry over to `data`, and a single emoji cannot quadruple the text.
        self._text = data.decode("latin-1")
        self._at = 0

    def document(self) -> Json:
        document = self._value(())
        if self._peek():
            raise json.JSONDecodeError("Extra data", self._text, self._at)
        return document

    def _value(self, place: Place) -> Json:
        if place in self._on_the_way and self._peek() == "{":
            return dict(self._member(place) for _ in self._items("}"))
        if place in self._limits and self._peek() == "[":
            return self._array(place)
        return jsonvalue.loads(self._data[slice(*self._skip(len(place)))])

    def _member(self, place: Place) -> tuple[str, Json]:
        if self._peek() != '"':
            raise json.JSONDecodeError("Expecting property name enclosed in double quotes", self._text, self._at)
        name = jsonvalue.loads(self._data[slice(*self._skip(0))])
        self._take(":")
        return name, self._value((*place, name))

    def _array(self, place: Place) -> LazyArray:
        items = LazyArray(self._data)
        for _ in self._items("]"):
            if len(items) == self._limits[place]:
                raise too_many(self._source, len(items))
            items.append(*self._skip(len(place) + 1))
        return items

    def _skip(self, depth: int) -> tuple[int, int]:
        """Check the next value, which lies `depth` levels down, and give where it starts and ends."""
        self._peek()
        start, room = self._at, MAX_DOCUMENT_DEPTH - depth
        try:
            value, self._at = _DECODER.raw_decode(self._text, start)
            text = self._data[start : self._at].decode("utf-8", "surrogatepass")
        except json.JSONDecodeError as error:
            jsonvalue.check_depth_before(error, room, start)
            raise
        except UnicodeDecodeError as error:
            raise UnicodeDecodeError("utf-8", self._data, start + error.start, self._at, error.reason) from None
        if text.count("[") + text.count("{") > room and jsonvalue.too_deep(value, room):
            raise RecursionError
        return start, self._at

    def _items(self, closer: str) -> Iterator[None]:
        """Enters an array or object, and stops before each item for the caller to take it."""
        self._at += 1
        if self._peek() != closer:
            yield
            while self._peek() != closer:
                self._take(",")
                yield
        self._at += 1

    def _take(self, character: str) -> None:
        if self._peek() != character:
            raise json.JSONDecodeError(f"Expecting {character!r} delimiter", self._text, self._at)
        self._at += 1

    def _peek(self) -> str:
        """The next character that is not white space."""
        space = _SPACE.match(self._text, self._at)
        self._at = space.end() if space else self._at
        return self._text[self._at : self._at + 1]
