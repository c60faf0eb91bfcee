"""A wrong value as the known file keeps it: its words, with a blank for whatever the next run makes anew.

`/invoice/{{id number}}` fits that link with any id. A blank that may as well be a fixed value keeps its text, as in
`{{id number = 41}}`, and then fits that text too.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import counted, printable
from pytest_envfidelity.core.tokens import Token, tokens
from pytest_envfidelity.redaction.placeholders import PLACEHOLDER
from pytest_envfidelity.report.known.anchors import ID_NAME, digest
from pytest_envfidelity.report.known.sides import MADE_UP, Side
from pytest_envfidelity.report.known.times import placed, placed_epoch

_MOST_WORDS = 48
_LONGEST_WORD = 60
_LOOK_BACK = 48
_SIZE_SLACK = 0.02
"""Packed bytes grow and shrink a little with the ids and clocks inside them."""

_WRITTEN = re.compile(
    r"\{\{((?:id|time|port|measure|about)\b[^={}]*?)(?: = ([^{}]+))?\}\}|[0-9]+(?:\.[0-9]+)?|.", re.DOTALL
)
_NAME_BEFORE = re.compile(r"""[\s\\"'\[]*[:=> ]\s?["']?\\?([\w-]*[A-Za-z_])""")
_LINK_BEFORE = re.compile(r"/[A-Za-z]|#")
"""Both match the text before a number read backwards, which spares a search."""
_MEASURE = re.compile(
    r"took|elapsed|duration|latency|uptime|(?:exec|query|process|response|run)[a-z]*_?time|^pid$", re.IGNORECASE
)
_AMOUNT = re.compile(r"count|total|sum|amount|price|quantity|qty|size|length|stock|page|limit|offset", re.IGNORECASE)
_UNIT_AFTER = re.compile(r" ?(?:ms|s|secs?|seconds)\b")
_RUNS = (re.compile(r"[A-Za-z0-9]+"), re.compile(r"[A-Za-z0-9_-]+"))
_LONG_NUMBER = re.compile(r"[0-9]{7,}")
_HASH = re.compile(r"[0-9a-f]{16,}")


class Word(NamedTuple):
    text: str | None
    """None in a blank whose text never comes again."""
    blank: tuple[str, ...] = ()
    """What stands here, from the general to the particular."""

    def fits(self, other: Word) -> bool:
        if self.text is not None and self.text == other.text:
            return True
        if self.blank[:1] == other.blank[:1] == ("about",):
            sizes = [int(word.text) for word in (self, other) if word.text and word.text.isdecimal()]
            return len(sizes) == 2 and max(sizes) - min(sizes) <= max(2, _SIZE_SLACK * min(sizes))
        if _ID in (self, other) and _LONG_NUMBER.fullmatch(self.text or other.text or ""):
            return True  # a short hash has no letter now and then
        return bool(self.blank and other.blank) and all(a == b for a, b in zip(self.blank, other.blank, strict=False))

    @property
    def outline(self) -> str:
        """What is the same in every run, for a digest. Any whole number may be an id."""
        return "#" if self.blank or (self.text or "").isdecimal() else self.text or ""

    def __str__(self) -> str:
        if not self.blank:
            return self.text or ""
        return "{{" + " ".join(self.blank) + (f" = {self.text}" if self.text else "") + "}}"


_ID = Word(None, ("id",))


def fits(known: str, found: str) -> bool:
    """Whether two sketches show one value, but for ids and clocks."""
    if known == found:
        return True
    ours, theirs = _read(known), _read(found)
    return len(ours) == len(theirs) and all(map(Word.fits, ours, theirs))


def _read(sketch: str) -> list[Word]:
    return [Word(each[2], tuple(each[1].split())) if each[1] else Word(each[0]) for each in _WRITTEN.finditer(sketch)]


def sketch(value: Json, side: Side, name: str = "") -> str:
    """`value` is masked already, and `name` is its member's."""
    if isinstance(value, str):
        if ID_NAME.search(name) and MADE_UP.fullmatch(value):
            side = side._replace(ids=frozenset([value]))
        return f'"{written(words(value, side, name))}"'
    if type(value) is float and value.is_integer():
        value = int(value)
    return written(words(jsonvalue.dumps_text(_in_fixed_order(value, side)), side, name))


def outline(value: Json, side: Side) -> list[str]:
    return [word.outline for word in words(jsonvalue.as_text(value), side)]


def _in_fixed_order(value: Json, side: Side) -> Json:
    """Random ids shuffle the items and the members that they name."""
    if isinstance(value, dict):
        members = [(key, _in_fixed_order(member, side)) for key, member in value.items()]
        return dict(sorted(members, key=lambda member: outline(member[0], side)))
    if isinstance(value, list):
        return sorted((_in_fixed_order(item, side) for item in value), key=lambda item: outline(item, side))
    return value


def written(row: Sequence[Word]) -> str:
    """The start of a long row stands for people, and a digest for the rest."""
    text, rest = "".join(map(str, row[:_MOST_WORDS])), row[_MOST_WORDS:]
    if rest:
        text += f"... ({counted(len(rest), 'more token')}, digest {digest([word.outline for word in rest])})"
    return printable(text.replace("\n", "\\n"))


def words(text: str, side: Side, name: str = "") -> list[Word]:
    return list(_words(text, side, name))


def _words(text: str, side: Side, name: str) -> Iterator[Word]:
    ends = {
        run.start(): run.end()
        for pattern in _RUNS
        for run in pattern.finditer(text)
        if run[0] in side.ids and not run[0].isdecimal()
    }
    ends |= {found.start(): found.end() for found in PLACEHOLDER.finditer(text)}
    done = 0
    for token in tokens(text):
        if token.start >= done:
            done = ends.get(token.start, 0)
            is_plain = not done or (token.is_fresh and done <= token.start + len(token.text))
            yield _word(token, text, side, name) if is_plain else _ID


def _word(token: Token, text: str, side: Side, name: str) -> Word:
    if token.kind in ("time", "day", "clock"):
        blank, may_return = placed(token.text, side.clocks)
        return Word(token.text if may_return else None, blank)
    if token.text.replace(".", "", 1).isdecimal() and (epoch := placed_epoch(token.text, side.clocks)):
        return Word(token.text if epoch[1] else None, epoch[0])
    if token.kind == "number":
        return _number(token, text, side, name)
    if token.kind == "random":
        return Word(None, ("id", f"hex{len(token.text)}")) if _HASH.fullmatch(token.text) else _ID
    if token.kind == "uuid":
        return Word(None, ("id", "uuid"))
    if token.is_fresh:
        return Word(None, (token.kind,))
    return Word(
        token.text if len(token.text) <= _LONGEST_WORD else f"({len(token.text)} letters, {digest([token.text])})"
    )


def _number(token: Token, text: str, side: Side, name: str) -> Word:
    before = text[max(0, token.start - _LOOK_BACK) : token.start][::-1]
    named = _NAME_BEFORE.match(before)
    name = named[1][::-1] if named else name if token.start <= 1 else ""
    is_whole = token.text.isdecimal()
    if _MEASURE.search(name) or (not is_whole and _UNIT_AFTER.match(text, token.start + len(token.text))):
        return Word(None, ("measure",))
    number = token.text.lstrip("0")
    if is_whole and number and not (token.start == 1 and text[0] == "-"):  # 0 and -1 stand for no entity
        if ID_NAME.search(name) or _LINK_BEFORE.match(before):
            return Word(None, ("id", "number"))
        if number in side.ids and not _AMOUNT.search(name):
            return Word(token.text, ("id", "number"))
    return Word(token.text)
