"""Recorded text, made safe and short for people."""

from __future__ import annotations

import re
from functools import lru_cache

# Controls, line and paragraph separators, direction overrides, lone surrogates, and what XML forbids.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")

shared = lru_cache(maxsize=1024)(str)
"""An equal text that was given lately, so that a name which a recording repeats is held once."""


def printable(text: str) -> str:
    """One line on which no character can steer a terminal or break an encoder."""
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def cut(text: str, units: int, mark: str = "…") -> str:
    """At most that many UTF-16 units of `text`, with `mark` after a cut. No character is split."""
    if len(text) <= units // 2:
        return text
    head = text[:units]
    if not head.isascii():
        while len(head.encode("utf-16-le", "surrogatepass")) > 2 * units:
            head = head[:-1]
    return text if len(head) == len(text) else head + mark


def utf16_order(name: str) -> bytes:
    """A sort key that orders text as JavaScript does."""
    return name.encode("utf-16-be", "surrogatepass")


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """`1 step`, `2 steps`."""
    return f"{number} {noun if number == 1 else plural or noun + 's'}"
