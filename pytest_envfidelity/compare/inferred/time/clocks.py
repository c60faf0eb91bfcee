"""Clocks in the spellings that applications use: ISO 8601 and its kin, mail and HTTP dates, words, and epochs."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache

from pytest_envfidelity.core.decimals import NUMBERS
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.patterns import DIGITS_AS_ZEROS

MINUTE, HOUR, DAY = 60, 3600, 86400
TIME_OF_DAY, RELATIVE = "time of day", "relative"

IN_PARTS = _FIELDS, _SECONDS_AND_FRACTION = "parts", "seconds and a fraction"

_AGES = {"second": 1, "minute": MINUTE, "hour": HOUR, "day": DAY, "week": 7 * DAY, "month": 30 * DAY, "year": 365 * DAY}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\.?"
_WEEKDAY = r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{0,6}\.?"
_DAY_NUMBER = r"\d\d?(?:st|nd|rd|th)?"
_ZONE = r"(?:Z| ?(?:UTC|[A-Z]{2,3}T)\b)?(?: ?[+-]\d\d(?::?\d\d)?(?!\d))?"
_TIME = rf"\d\d?(?::\d\d(?::\d\d(?:[.,]\d+)?)?|[-.]\d\d[-.]\d\d(?:[-.]\d{{3,9}})?)(?: ?[AaPp](?:[Mm]\b|\.m\.))?{_ZONE}"
_DATE = (
    r"\d{4}[-/.]\d\d[-/.]\d\d|\d\d?[-/.]\d\d?[-/.]\d{4}"
    rf"|{_DAY_NUMBER}[-/ ]{_MONTH},?[-/ ]\d{{4}}|{_MONTH} {{1,2}}{_DAY_NUMBER},? \d{{4}}"
)
_CLOCK_PATTERN = (
    rf"(?<![0-9])(?:(?:{_WEEKDAY},? )?(?:{_MONTH} {{1,2}}\d\d? {_TIME} \d{{4}}"
    rf"|(?:{_DATE})(?:(?:[T_.:-]|,? (?:at )?){_TIME})?)"
    rf"|(?:19|20)\d{{6}}[T_-]\d{{6}}(?:\.\d+)?{_ZONE}|\d\d:\d\d:\d\d(?:\.\d+)?"
    rf"|(?:about |less than |over |almost )?(?:\d{{1,6}}|an?|a few) (?:{'|'.join(_AGES)})s? ago|just now)(?![0-9])"
)
CLOCK = re.compile(f"({_CLOCK_PATTERN})", re.ASCII)
"""Finds a clock inside text. Its one group is the whole clock."""
MAY_HOLD_CLOCK = re.compile(
    r"\d(?::\d\d(?!\d)|[-/.]\d\d?[-/.]\d\d|[T_-]\d{6})|[a-z\d][-/,. ]{1,2}[12]\d{3}\b| ago| now"
)

_ISO_SHAPE = re.compile(rb"0000-00-00[T ]00:00:00(?:\.0+)?(?:Z|[+-]00:00)?")
_AFTER_TIME = r"(?: ?([AaPp])(?:[Mm]\b|\.m\.))?(Z| ?(?:UTC|GMT))?(?: ?([+-])(\d\d):?(\d\d)?)?"
_TIME_WITH_COLONS = re.compile(r"(?<![\d+])(\d\d?):(\d\d)(?::(\d\d)([.,]\d+)?)?" + _AFTER_TIME)
_TIME_WITHOUT_COLONS = re.compile(r"(?<=\d[T_. -])(\d\d)[-.]?(\d\d)[-.]?(\d\d)(\.\d+|-\d{3,})?(?!\d)" + _AFTER_TIME)
_LAYOUT_RULES = (
    (re.compile(r"(:\d\d:\d\d|\d{6})[.,]\d+"), r"\1"),
    (re.compile(r"(:\d\d ?(?:[A-Z]{3})?|\d{6})-(?=\d\d(?::?\d\d)?(?: \d{4})?$)"), r"\1+"),
    (re.compile(_MONTH), "M"),
    (re.compile(_WEEKDAY), "W"),
    (re.compile(r"\b(?!GMT)[A-Z]{2,3}T\b"), "zone"),
    (re.compile(r"[AP]M"), "P"),
    (re.compile(r"[ap](?=m|\.m)"), "p"),
    (re.compile(r" ? ?\b\d\d?(?:st|nd|rd|th)\b"), " 0th"),
    (re.compile(r"\d{4}"), "Y"),
    (re.compile(r"\d+"), "0"),
    (re.compile("  "), " "),
)
_EPOCH = re.compile(r"[0-9]{10}(?:\.[0-9]+)?|[0-9]{13}|[0-9]{16}|[0-9]{19}")
_EPOCH_UNITS = (("seconds", 1), ("milliseconds", 10**3), ("microseconds", 10**6), ("nanoseconds", 10**9))
_PARTS = ("year", "month", "day", "hour", "minute", "second")
_FRACTIONS = {"millisecond": 10**3, "microsecond": 10**6, "nano": 10**9, "nanos": 10**9, "nanoseconds": 10**9}
_PART_NAMES = {*_PARTS, *_FRACTIONS, "seconds"}
_MOST_PARTS = 12
_LONGEST = 64


@dataclass(slots=True)
class Clock:
    layout: str
    """Equal for two clocks of one format. The number of fraction digits is no part of it."""
    instants: tuple[float, ...]
    """In seconds since 1970. There are two where the day may come before or after the month.

    A time of day counts from midnight, and a relative time back from the present.
    """
    precision: float
    """The smallest step that it shows, in seconds."""
    offset: float | None = 0
    """From UTC, in seconds. None without a zone: its instants are then read as if in UTC."""
    is_epoch: bool = False


def read_clock(value: Json) -> Clock | None:
    """The clock that the whole value spells."""
    if type(value) is not str:
        return _epoch(value, "") if type(value) in NUMBERS else None
    if not 7 <= len(value) <= _LONGEST or not value.isascii() or "://" in value:
        return None
    layout = _iso_layout(value.encode().translate(DIGITS_AS_ZEROS))
    try:
        if layout:
            moment = datetime.fromisoformat(value)
            precision, offset = _precision(moment.microsecond), moment.utcoffset()
            if offset is None:
                return Clock(layout, (moment.replace(tzinfo=UTC).timestamp(),), precision, None)
            return Clock(layout, (moment.timestamp(),), precision, offset.total_seconds())
        if _EPOCH.fullmatch(value):
            return _epoch(float(value), " as text")
        if value.isdigit():
            return _compact(value)
        return _spelled(value) if CLOCK.fullmatch(value) else None
    except (ValueError, OverflowError):
        return None


def clock_in_parts(holder: Json, key: str | int) -> Clock | None:
    """The clock in `{"year": …, "minute": …}`, `{"seconds": …, "nanos": …}` or `[2026, 3, 2, 10, 0]`.

    None unless `key` is one of its parts.
    """
    if len(holder) > _MOST_PARTS or (type(key) is str and key.strip("_").lower() not in _PART_NAMES):
        return None
    named = holder.items() if type(holder) is dict else zip((*_PARTS, "nanos"), holder, strict=False)
    parts = {name.strip("_").lower(): part for name, part in named if type(part) is int}
    if type(key) is int and len(parts) < max(5, len(holder)):
        return None
    fraction = sum(
        parts[name] / per_second for name, per_second in _FRACTIONS.items() if 0 <= parts.get(name, -1) < per_second
    )
    if 10**9 <= parts.get("seconds", 0) < 5 * 10**9:
        return Clock(_SECONDS_AND_FRACTION, (parts["seconds"] + fraction,), _precision_of(fraction))
    year, month, day, hour, minute, second = (parts.get(name, 0) for name in _PARTS)
    try:
        moment = datetime(year, month, day, hour, minute, second, tzinfo=UTC)
    except (ValueError, OverflowError):
        return None
    precision = _precision_of(fraction) if "second" in parts else MINUTE if "minute" in parts else DAY
    return Clock(_FIELDS, (moment.timestamp() + fraction,), precision, None) if 1970 <= year < 2200 else None


def _epoch(number: float, spelling: str) -> Clock | None:
    for unit, per_second in _EPOCH_UNITS:
        if 10**9 * per_second <= number < 5 * 10**9 * per_second:
            return Clock(unit + spelling, (number / per_second,), _precision_of(number / per_second), is_epoch=True)
    return None


def _precision_of(seconds: float) -> float:
    return _precision(round(seconds % 1 * 10**6))


def _precision(microseconds: int) -> float:
    """Zeros at the end may be padding, as when whole seconds are written with `.000`."""
    if microseconds % 1000:
        return 1e-6
    return 0.001 if microseconds % 10**4 else 0.01 if microseconds % 10**5 else 0.1 if microseconds % 10**6 else 1


@lru_cache(maxsize=512)
def _iso_layout(shape: bytes) -> str | None:
    return _layout(shape.decode()) if _ISO_SHAPE.fullmatch(shape) else None


def _layout(text: str) -> str:
    for pattern, replacement in _LAYOUT_RULES:
        text = pattern.sub(replacement, text)
    return text


def _compact(digits: str) -> Clock | None:
    """20260302 or 20260302100000."""
    if len(digits) not in (8, 14) or not digits.startswith("20"):
        return None
    moment = datetime.fromisoformat(f"{digits[:8]}T{digits[8:] or '000000'}Z")
    return Clock(f"{len(digits)} digits", (moment.timestamp(),), 1 if digits[8:] else DAY, None, is_epoch=True)


@lru_cache(maxsize=1024)
def _spelled(text: str) -> Clock | None:
    if text.endswith((" ago", " now")):
        return _age(text)
    time = _TIME_WITH_COLONS.search(text) or _TIME_WITHOUT_COLONS.search(text, len("20260302T"))
    if time is None:
        return _on_date(text, text, 0.0, DAY, None)
    hour, minute, second, fraction = time.groups("0")[:4]
    half, utc, sign, offset_hours, offset_minutes = time.groups("")[4:]
    hours = int(hour) % 12 + 12 * (half in "Pp") if half else int(hour)
    if hours > 23 or int(minute) > 59 or int(second) > 60:
        return None
    offset = int(offset_hours or 0) * HOUR + int(offset_minutes or 0) * MINUTE
    seconds = hours * HOUR + int(minute) * MINUTE + int(second) + float(f"0.{fraction[1:]}")
    precision = MINUTE if time[3] is None else _precision_of(seconds)
    if time.start() == 0:
        return Clock(TIME_OF_DAY, (seconds,), precision, None)
    date, offset = f"{text[: time.start()]} {text[time.end() :]}", -offset if sign == "-" else offset
    return _on_date(text, date, seconds - offset, precision, offset if utc or sign else None)


def _age(text: str) -> Clock:
    count, unit = ("a few", "second") if text.endswith(" now") else text.removesuffix(" ago").rsplit(" ", 1)
    step, number = _AGES[unit.removesuffix("s")], count.rpartition(" ")[2]
    if number == "few" or count.startswith("less"):
        return Clock(RELATIVE, (0,), max(step * (int(number) if number.isdigit() else 1), MINUTE))
    return Clock(RELATIVE, (step * (int(number) if number.isdigit() else 1),), step)


def _on_date(text: str, date: str, seconds: float, precision: float, offset: float | None) -> Clock | None:
    numbers = re.findall(r"\d+", date)
    month_name = re.search(_MONTH, date)
    if month_name and len(numbers) == 2:
        readings = [(numbers[1], str(_MONTHS.index(month_name[0][:3].lower()) + 1), numbers[0])]
    elif len(numbers) == 1:
        readings = [(numbers[0][:4], numbers[0][4:6], numbers[0][6:])]
    elif len(numbers) == 3:
        first, second, third = numbers
        readings = [(first, second, third)] if len(first) == 4 else [(third, first, second), (third, second, first)]
    else:
        return None
    instants = []
    for year, month, day in readings:
        try:
            instants.append(datetime(int(year), int(month), int(day), tzinfo=UTC).timestamp() + seconds)
        except ValueError:
            continue
    return Clock(_layout(text), tuple(instants), precision, offset) if instants else None
