"""The rules that say which segments a path parameter takes."""

from __future__ import annotations

import re
from datetime import date

from pytest_envfidelity.core.patterns import DAY, UUID

ANY_VALUE = "any"
"""Our rule for a parameter that takes every non-empty segment, as do all of REA's rules but the formats."""

REST_OF_PATH = "path"
"""Our rule for a last parameter that takes all remaining segments, such as a key or a file name with slashes."""

FORMAT_NAMES = {"numeric": "id", "uuid": "uuid", "hex": "hash", "iso-date": "date"}
"""Each format rule, and what its parameter is called."""

_FORMATS = re.compile(
    r"(?P<numeric>[0-9]+)"
    rf"|(?P<uuid>{UUID.pattern})"
    r"|(?P<hex>[0-9a-f]{32,})"
    rf"|(?P<date>{DAY.pattern})",
    re.IGNORECASE | re.ASCII,
)


def format_of(value: str) -> str | None:
    """The first format rule that fits the whole of a decoded value."""
    found = _FORMATS.fullmatch(value)
    if found is None or found.lastgroup != "date":
        return found.lastgroup if found else None
    try:
        date.fromisoformat(value)
    except ValueError:
        return None
    return "iso-date"


def fits(rule: str, value: str) -> bool:
    if rule == "numeric":  # by far the most common
        return value.isascii() and value.isdigit()
    return format_of(value) == rule if rule in FORMAT_NAMES else bool(value)
