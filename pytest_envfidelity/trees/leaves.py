"""How a reader says where each value stands, so that one can be replaced and every other byte kept."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeAlias

from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.patterns import JSON_STRING

TEXT = "#text"
"""The member for the text of something that has other members too."""

Edit: TypeAlias = tuple[int, int, bytes]
"""Where in a body something starts and ends, and what replaces it."""

_WORD_OR_MARK = re.compile(r"[A-Za-z0-9]+|.", re.DOTALL)
_JSON_SCALAR = re.compile(rf'{JSON_STRING.pattern}|[^\s\[\]{{}}:,"\ufeff]+')


class Mark(Protocol):
    """A reader passes each value through this. `edit(old, new, *where)` would put another in its place."""

    def __call__(self, value: Json, edit: Callable[..., Edit], /, *where: Any) -> Json: ...


def unmarked(value: Json, edit: Callable[..., Edit], /, *where: Any) -> Json:
    return value


class Leaf:
    """The `Mark` for a tree that is to be written back."""

    def __init__(self, value: Json, edit: Callable[..., Edit], /, *where: Any) -> None:
        self.value, self.edit, self.where = value, edit, where


def values_of(marked: Json) -> Json:
    if isinstance(marked, dict):
        return {key: values_of(member) for key, member in marked.items()}
    if isinstance(marked, list):
        return [values_of(item) for item in marked]
    return marked.value if isinstance(marked, Leaf) else marked


def edited(data: bytes, marked: Json, new: Json) -> bytes:
    """`new` has the shape of the marked tree."""
    pieces, position = [], 0
    for start, end, replacement in sorted(_edits(marked, new)):
        pieces += [data[position:start], replacement]
        position = end
    return b"".join([*pieces, data[position:]])


def _edits(marked: Json, new: Json) -> Iterator[Edit]:
    if isinstance(marked, Leaf):
        if new != marked.value:
            yield marked.edit(marked.value, new, *marked.where)
    elif isinstance(marked, dict):
        for key in marked.keys() & new.keys():
            yield from _edits(marked[key], new[key])
    elif isinstance(marked, list):
        for item, new_item in zip(marked, new, strict=True):
            yield from _edits(item, new_item)


class _Unit(NamedTuple):
    meant: str
    spelled: str


@dataclass(frozen=True)
class Escaping:
    """A format's way to spell text."""

    sequence: str
    """The pattern of one escaped character."""
    unescape: Callable[[str], str]
    escape: Callable[[str], str]

    def respelled(self, spelled: str, old: str, new: str) -> str:
        """`new`, in which each word and mark that it shares with the old text keeps its spelling."""
        found = re.finditer(f"(?P<escaped>{self.sequence})|{_WORD_OR_MARK.pattern}", spelled, re.DOTALL)
        units = [_Unit(self.unescape(each[0]) if each["escaped"] else each[0], each[0]) for each in found]
        old_words, words = _WORD_OR_MARK.findall(old), _WORD_OR_MARK.findall(new)
        if len(units) == len(old_words):  # the reader knows best: it has decoded letters and normalised line ends
            units = [_Unit(word, unit.spelled) for word, unit in zip(old_words, units, strict=True)]
        if len(units) == len(words):
            pairs = zip(units, words, strict=True)
            return "".join(unit.spelled if unit.meant == word else self.escape(word) for unit, word in pairs)
        start = _shared(units, words)
        end = _shared(units[start:][::-1], words[start:][::-1])
        before, after = ("".join(unit.spelled for unit in part) for part in (units[:start], units[len(units) - end :]))
        return before + self.escape("".join(words[start : len(words) - end])) + after

    def edit(self, old: str, new: str, data: bytes, start: int, end: int) -> Edit:
        spelled = self.respelled(data[start:end].decode("utf-8", "surrogateescape"), old, new)
        return start, end, spelled.encode("utf-8", "surrogateescape")


def _shared(units: list[_Unit], words: list[str]) -> int:
    unequal = (at for at, (unit, word) in enumerate(zip(units, words, strict=False)) if unit.meant != word)
    return next(unequal, min(len(units), len(words)))


VERBATIM = Escaping("(?!)", str, str)
_IN_JSON = Escaping(
    r"\\u[dD][89abAB]..\\u....|\\u....|\\.",
    lambda spelled: jsonvalue.loads(f'"{spelled}"'),
    lambda text: jsonvalue.dumps_text(text)[1:-1],
)


def edit_json(old: Json, new: Json, data: bytes, start: int, end: int) -> Edit:
    """For a JSON document in which only keys and scalars change."""
    text = data[start:end].decode("utf-8", "replace")
    ours, theirs = list(_scalars(old)), list(_scalars(new))
    if not len(ours) == len(theirs) == len(_JSON_SCALAR.findall(text)):  # a key stands twice
        return start, end, jsonvalue.dumps(new)
    pairs = zip(ours, theirs, strict=True)

    def respelled(found: re.Match[str]) -> str:
        was, now = next(pairs)
        if was is now or was == now:
            return found[0]
        is_text = isinstance(was, str) and isinstance(now, str)
        return f'"{_IN_JSON.respelled(found[0][1:-1], was, now)}"' if is_text else jsonvalue.dumps_text(now)

    return start, end, _JSON_SCALAR.sub(respelled, text).encode("utf-8", "surrogatepass")


def json_with(body: Body, old: Json, new: Json) -> bytes:
    return edit_json(old, new, body.data, 0, len(body.data))[2]


def _scalars(value: Json) -> Iterator[Json]:
    """With the keys, as they are written."""
    if isinstance(value, dict):
        for key, member in value.items():
            yield key
            yield from _scalars(member)
    elif isinstance(value, list):
        for item in value:
            yield from _scalars(item)
    else:
        yield value
