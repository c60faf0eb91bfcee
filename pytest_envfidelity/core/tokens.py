"""Text as a row of tokens, in which what every run makes anew stands out: clocks, UUIDs and random words."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple, TypeAlias

from pytest_envfidelity.core.patterns import UUID

Kind: TypeAlias = Literal["time", "day", "clock", "uuid", "random", "port", "number", "text"]
"""A `time` has a date and a time of day, a `day` only the one, and a `clock` only the other, or an age in words."""

_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}"
_DAY = (
    r"\d{4}[-/]\d\d[-/]\d\d|\d\d?[./]\d\d?[./]\d{4}"
    rf"|(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{{0,6}},? )?(?:\d\d?[ -]{_MONTH}[ -]|{_MONTH}\.? \d\d?, )\d{{4}}"
)
_CLOCK = r"\d\d?(?::|%3A)\d\d(?:(?::|%3A)\d\d(?:\.\d+)?)?(?: ?[AaPp]\.?[Mm]\b\.?)?"
_AGO = r"(?:\d+|an?|a few) (?:moment|second|minute|hour|day|week|month|year)s? ago|just now"
_ZONE = r"Z| ?(?:GMT|UTC)| ?(?:[+-]|%2B)\d\d(?::|%3A)?\d\d"
_TOKEN = re.compile(
    r"(?P<text>\\u[0-9a-f]{4}|\\.|%[0-9A-F]{2}| +)"
    rf"|(?P<uuid>{UUID.pattern})"
    rf"|(?P<time>(?:{_DAY})(?:T|,? ){_CLOCK}(?:{_ZONE})?|20\d{{6}}T\d{{6}}Z?)"
    rf"|(?P<day>(?:{_DAY})(?!\d))"
    r"|(?P<port>(?:(?<=localhost:)|(?<=127\.0\.0\.1:)|(?<=\[::1\]:))\d+)"
    rf"|(?P<clock>{_CLOCK}(?!\d)|{_AGO})"
    r"|(?P<number>\d+\.\d+(?![\w-]*[A-Za-z]\d))"
    r"|(?P<encoded>(?<![\w/:.+])[A-Za-z0-9+][A-Za-z0-9+/]{21,}+={0,2}(?![\w-]))"
    r"|(?P<run>[A-Za-z0-9_-]+)"
    r"|[^\W\d_]+|.",
    re.DOTALL,
)
_PIECE = re.compile(r"(?P<number>[0-9]+)|[A-Za-z]+|.")
_EMBEDDED = re.compile(rf"{UUID.pattern}|\d{{4}}-\d\d-\d\d|20\d{{6}}T\d{{6}}")
_TURN = re.compile(r"(?=[A-Za-z][0-9]|[0-9][A-Za-z]|[a-z][A-Z](?![a-z]{2})|[A-Z]{2}[a-z](?![a-z]{2}))")
_HEX = re.compile(r"(?<![A-Za-z0-9])(?=[a-f]*[0-9])(?=[0-9]*[a-f]|[0-9]{17})[0-9a-f]{7,}(?![A-Za-z0-9])", re.IGNORECASE)
_NO_WORD = re.compile(r"[b-df-hj-np-tv-xz]{6}|(?<![A-Za-z0-9])(?=[A-Za-z]*[0-9])(?=[0-9]*[A-Za-z])[A-Za-z0-9]{16}")
_NAME = r"[A-Z]*+[a-z]{2,}+(?:[A-Z]++[a-z]{2,}+|Id|At|By|Of|To|In|On|Is|Up)*+[A-Z]*+[0-9]*+"
_MIXED = re.compile(rf"(?=.*[a-z])(?=.+[A-Z])(?!{_NAME}$)[A-Za-z0-9]{{8,15}}")
_SHORTEST_RANDOM = 6


class Token(NamedTuple):
    text: str
    kind: Kind
    start: int

    @property
    def is_fresh(self) -> bool:
        """Whether the next run is bound to have another text here."""
        return self.kind not in ("number", "text")


def tokens(text: str, start: int = 0) -> Iterator[Token]:
    """They join to `text[start:]`."""
    while found := _TOKEN.match(text, start):
        word, kind = found[0], found.lastgroup or "text"
        if kind == "run" and (inside := _EMBEDDED.search(word, 1)):  # as in export-2026-03-02
            word = word[: inside.start()]
        if kind in ("run", "encoded") and not _is_random(word, kind):
            for part in re.finditer(r"[^+/=]+|.", word):
                yield from _run(part[0], start + part.start())
        else:
            yield Token(word, "random" if kind in ("run", "encoded") else kind, start)  # type: ignore[arg-type]
        start += len(word)


def _run(word: str, start: int) -> Iterator[Token]:
    if _is_random(word, "run"):
        yield Token(word, "random", start)
    elif _is_slug(word):
        for part in re.finditer(r"[^_-]+|.", word):
            yield from _run(part[0], start + part.start())
    else:
        for piece in _PIECE.finditer(word):
            yield Token(piece[0], "number" if piece.lastgroup else "text", start + piece.start())


def _is_slug(word: str) -> bool:
    """In `lake-view_3d91f0a` only the last part is random."""
    return sum(len(part) > 2 and part.isalpha() and part.islower() for part in re.split("[_-]", word)) > 1


def _is_random(word: str, kind: str) -> bool:
    """Names turn from letters to digits or to capitals once or twice, as `sha256` does. Random text keeps turning."""
    if len(word) < _SHORTEST_RANDOM or (kind == "run" and _is_slug(word)):
        return False
    turns = len(_TURN.findall(word))
    if kind == "encoded":
        return 8 * turns >= len(word) and not (word.islower() and "/" in word)
    return turns >= max(2, len(word) // 8) or bool(_HEX.search(word) or _NO_WORD.search(word) or _MIXED.fullmatch(word))
