"""Start times, which decide the order of a recording."""

from __future__ import annotations

from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import NamedTuple

from pytest_envfidelity.core.clocks import ISO_TIME, instant_of

_YEARS = range(1900, 9000)  # beyond these, a time is a language's zero value and not a measurement


class Start(NamedTuple):
    """Sorts by every recorded digit."""

    instant: datetime
    finer_digits: str = ""
    """The digits after the microseconds."""


def parse_start(text: str) -> Start | None:
    found = ISO_TIME.fullmatch(text)
    instant = instant_of(found) if found else _other_spelling(text.strip())
    if instant is None or instant.year not in _YEARS:
        return None
    return Start(instant, (found["fraction"] or "")[6:].rstrip("0") if found else "")


def _other_spelling(text: str) -> datetime | None:
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        try:
            instant = parse(text.upper())
        except (ValueError, OverflowError, IndexError):
            continue
        return instant if instant.tzinfo else instant.replace(tzinfo=UTC)
    return None
