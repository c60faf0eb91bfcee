"""What a time in a wrong value has in common with the same fault on another day: its layout, and its place in time."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from urllib.parse import unquote

from pytest_envfidelity.core.clocks import ISO_TIME, parse_iso
from pytest_envfidelity.core.messages import Span
from pytest_envfidelity.core.patterns import DAY

Placed = tuple[tuple[str, ...], bool]
"""The words that describe a time, and whether its text is worth keeping, since it may come again."""

_EPOCH_UNITS = {10: "s", 13: "ms", 16: "us", 19: "ns"}
_HOUR, _DAY = 3600, 86_400
_ROUND_OFFSET = 1800
"""Zones and lifetimes are multiples of half an hour."""
_SLACK = 20
_OLDEST_STAMP = 30 * _DAY
_FARTHEST_EPOCH = 3 * 365 * _DAY
"""A number farther than this from the present is more likely no time at all."""


def placed(text: str, clocks: Sequence[Span]) -> Placed:
    """`clocks` are the times that the side may take for its present."""
    text = unquote(text)
    if DAY.fullmatch(text):
        layout, instant = "day", parse_iso(f"{text}T00:00:00")
    elif found := ISO_TIME.fullmatch(text):
        zone = {None: "local", "Z": "utc"}.get(found["zone"], "offset")
        layout, instant = f"{'iso' if found['separator'] == 'T' else 'sql'}-{zone}", parse_iso(text)
    else:
        layout, instant = "written", None
        with suppress(ValueError):
            written = parsedate_to_datetime(text)
            instant = written.replace(tzinfo=written.tzinfo or UTC)
    return _placed(layout, instant, clocks) if instant else (("time", layout), False)


def placed_epoch(number: str, clocks: Sequence[Span]) -> Placed | None:
    """None for a number that is no count of seconds, or of parts of them, near the present."""
    unit = _EPOCH_UNITS.get(len(number.partition(".")[0]))
    if unit is None:
        return None
    instant = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=int(number[:10]))
    is_near = abs(_offset(instant, clocks)) < _FARTHEST_EPOCH
    return _placed(f"epoch-{unit}", instant, clocks) if is_near else None


def _placed(layout: str, instant: datetime, clocks: Sequence[Span]) -> Placed:
    offset = _offset(instant, clocks)
    halves = round(offset / _ROUND_OFFSET)
    is_round = abs(offset - halves * _ROUND_OFFSET) <= _SLACK
    direction = "future" if offset > _SLACK else "past"
    words: tuple[str, ...]
    if layout == "day" or (abs(offset) > _SLACK and instant.hour == instant.minute == instant.second == 0):
        return ("time", layout, f"today{-int(-offset // _DAY):+}d"), True
    if is_round or offset < -_OLDEST_STAMP or (abs(offset) > _HOUR and instant.minute == instant.second == 0):
        words = (direction, f"{abs(halves) / 2:.1f}".removesuffix(".0") + "h")
    else:  # an earlier step or the seeding made it, and those take longer in one run than in another
        words = (direction,)
    return ("time", layout, *words), not -_HOUR < offset <= _SLACK


def _offset(instant: datetime, clocks: Sequence[Span]) -> float:
    return min(((instant - min(max(instant, start), end)).total_seconds() for start, end in clocks), key=abs)
