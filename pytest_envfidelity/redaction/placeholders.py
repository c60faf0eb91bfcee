"""What stands where a secret stood.

`REDACTED-7` is the seventh secret of its file or run. It is letters, digits and hyphens, which no URL, cookie, header,
form, XML or JSON escapes, so it is spelled alike wherever it stands. Plain `REDACTED` has no number: two of them may
or may not be the same secret.
"""

from __future__ import annotations

import re
from typing import Literal, TypeAlias

REDACTED = "REDACTED"

Kind: TypeAlias = Literal["", "number", "email", "card"]
"""`number` was a JSON number, and is a string now. `email` and `card` are personal data, replaced on request."""

PLACEHOLDER = re.compile(rf"{REDACTED}(?:-(?:(?:number|email|card)-)?[0-9]+)?")
"""It has no groups, so `.pattern` can be part of a larger expression."""


def placeholder(number: int, kind: Kind = "") -> str:
    return f"{REDACTED}-{kind}-{number}" if kind else f"{REDACTED}-{number}"


def is_placeholder(value: object) -> bool:
    """Whether the whole value is one, numbered or plain."""
    return isinstance(value, str) and value.startswith(REDACTED) and PLACEHOLDER.fullmatch(value) is not None


def placeholders_in(text: str) -> list[str]:
    """In order, repeats kept."""
    return PLACEHOLDER.findall(text) if REDACTED in text else []


def stood_for_number(value: str) -> bool:
    return value.startswith(f"{REDACTED}-number-")


def bindings(redacted: str, actual: str) -> list[tuple[str, str]] | None:
    """Each placeholder of `redacted` with what `actual` has in its place. None if the text around them differs.

    `bindings("/files?sig=REDACTED-2&v=1", "/files?sig=a%2Fb&v=1")` is `[("REDACTED-2", "a%2Fb")]`: nothing is decoded.
    """
    first, *between = PLACEHOLDER.split(redacted)
    if not between:
        return [] if redacted == actual else None
    last = between.pop()
    start, end = len(first), len(actual) - len(last)
    if not (actual.startswith(first) and actual.endswith(last)):
        return None
    values = []
    for literal in between:
        found = actual.find(literal, start + 1, end)
        if found < 0:
            return None
        values.append(actual[start:found])
        start = found + len(literal)
    if start >= end:  # a placeholder never stands for nothing
        return None
    return list(zip(placeholders_in(redacted), [*values, actual[start:end]], strict=True))
