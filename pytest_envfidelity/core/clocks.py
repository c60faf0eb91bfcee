"""ISO 8601 times, as recorders and applications write them."""

from __future__ import annotations

import re
from datetime import UTC, datetime, timedelta, timezone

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
    year, month, day, hour, minute = map(int, found.group("year", "month", "day", "hour", "minute"))
    microsecond = int((found["fraction"] or "")[:6].ljust(6, "0"))
    try:
        return datetime(year, month, day, hour, minute, int(found["second"] or 0), microsecond, _zone(found["zone"]))
    except ValueError:
        return None


def _zone(text: str | None) -> timezone:
    if text is None or text == "Z":
        return UTC
    offset = timedelta(hours=int(text[1:3]), minutes=int(text[-2:]))
    return timezone(-offset if text[0] == "-" else offset)
