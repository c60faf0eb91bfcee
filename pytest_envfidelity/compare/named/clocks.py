"""Clocks by the specification's rules: ISO 8601 strings anywhere, and epoch numbers under time-named fields."""

from __future__ import annotations

import re
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.patterns import DIGITS_AS_ZEROS

_SHAPE = re.compile(r"0000-00-00([T ])00:00:00(?:\.(0{1,9}))?(Z|[+-]00:?00)?")
_LONGEST = 35
_TIME_WORDS = ("at", "time", "date", "timestamp", "created", "updated", "modified")
_TIME_SUFFIXES = tuple(joint + word for word in _TIME_WORDS for joint in "_-")
_CAMEL_SUFFIXES = tuple(word.capitalize() for word in _TIME_WORDS)


class ClockFormat(NamedTuple):
    notation: str
    """The epoch unit, or the separator between date and time."""
    zone: str = ""
    fraction_digits: int = 0


def clock_format(name: str, value: Json) -> ClockFormat | None:
    """None if `value` is no clock under that field."""
    if type(value) is str:
        return _iso_format(value)
    if (type(value) is int or (type(value) is float and value.is_integer())) and _is_time_named(name):
        if 10**9 <= value < 10**10:
            return ClockFormat("seconds")
        if 10**12 <= value < 10**13:
            return ClockFormat("milliseconds")
    return None


def _iso_format(text: str) -> ClockFormat | None:
    if len(text) > _LONGEST or text[4:5] != "-" or not text.isascii():
        return None
    found = _format_of_shape(text.encode().translate(DIGITS_AS_ZEROS))
    if found is None or (text[-2] > "5" and found.zone == "offset") or text[11:13] > "23":
        return None
    try:
        # Python has no year 0. The year 2000 has the same calendar.
        datetime.fromisoformat(text if text >= "0001" else "2" + text[1:])
    except ValueError:
        return None
    return found


@lru_cache(maxsize=256)
def _format_of_shape(shape: bytes) -> ClockFormat | None:
    found = _SHAPE.fullmatch(shape.decode())
    if not found:
        return None
    separator, fraction, zone = found.groups("")
    return ClockFormat(separator, "offset" if len(zone) > 1 else zone, len(fraction))


@lru_cache(maxsize=1024)
def _is_time_named(name: str) -> bool:
    return name.lower() in _TIME_WORDS or name.lower().endswith(_TIME_SUFFIXES) or name.endswith(_CAMEL_SUFFIXES)
