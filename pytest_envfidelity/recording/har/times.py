"""Start times, which decide the order of a recording."""

from __future__ import annotations

from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import TypeAlias

from pytest_envfidelity.core.clocks import ISO_TIME, instant_of

_YEARS = range(1900, 9000)  # beyond these, a time is a language's zero value and not a measurement


Start: TypeAlias = tuple[datetime, str]
"""An instant and the digits after its microseconds, so that it sorts by every recorded digit."""


def parse_start(text: str) -> Start | None:
    found = ISO_TIME.fullmatch(text)
    instant = instant_of(found) if found else _other_spelling(text.strip())
    if instant is None or instant.year not in _YEARS:
        return None
    return instant, (found["fraction"] or "")[6:].rstrip("0") if found else ""


def _other_spelling(text: str) -> datetime | None:
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        try:
            instant = parse(text.upper())
        except (ValueError, OverflowError, IndexError):
            continue
        return instant if instant.tzinfo else instant.replace(tzinfo=UTC)
    return None
