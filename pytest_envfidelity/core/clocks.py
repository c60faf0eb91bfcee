"""ISO 8601 times, as recorders and applications write them."""

from __future__ import annotations

import re
from datetime import datetime

ISO_TIME = re.compile(
    r"(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)(?P<separator>[T ])(?P<hour>\d\d):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d)(?:\.(?P<fraction>\d+))?)?(?P<zone>Z|[+-](?:[01]\d|2[0-3]):?[0-5]\d)?",
    re.ASCII,
)


def parse_iso(text: str) -> datetime | None:
    """The instant that `text` spells, to the microsecond. No zone means UTC."""
    found = ISO_TIME.fullmatch(text)
    return instant_of(found) if found else None


def instant_of(found: re.Match[str]) -> datetime | None:
    """The instant of an ISO_TIME match, unless the calendar has no such day or time."""
    if found["hour"] == "24":  # the next midnight to Python 3.14, and no time to earlier ones
        return None
    try:
        return datetime.fromisoformat(found[0] if found["zone"] else f"{found[0]}Z")
    except ValueError:
        return None
