"""Instants in an application's own spelling: ISO text, a bare date, an HTTP date, or an epoch number."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from email.utils import format_datetime, parsedate_to_datetime
from functools import lru_cache, partial

from pytest_envfidelity.core.clocks import ISO_TIME, parse_iso
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.patterns import DAY
from pytest_envfidelity.simulator.values import is_scalar, number

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_HTTP_DATE = re.compile(r"[A-Z][a-z]{2}, \d\d [A-Z][a-z]{2} \d{4} \d\d:\d\d:\d\d (?:GMT|\+0000)", re.ASCII)
_UNITS = (1, 10**3, 10**6, 10**9)
_ISO_LENGTH = len("2020-01-01T00:00:00.000000")
_NEARBY = timedelta(minutes=10)


def instant(value: Json) -> datetime | None:
    """The instant that a value spells. Numbers count from 2001 to 2096, in seconds or thousandths of them."""
    if isinstance(value, str) and len(value) >= 10 and value[4] == "-":
        return parse_iso(value + "T00:00" if len(value) == 10 else _with_t(value))
    if isinstance(value, str) and _HTTP_DATE.fullmatch(value):
        with suppress(ValueError):
            return parsedate_to_datetime(value)
    count = number(value)
    unit = _unit(count) if count else None
    return _EPOCH + timedelta(seconds=count / unit) if count and unit else None


def _with_t(value: str) -> str:
    return f"{value[:10]}T{value[11:]}"


def _unit(count: float) -> int | None:
    if count < 10**9:
        return None
    return next((unit for unit in _UNITS if 10**9 <= count / unit < 4 * 10**9), None)


def is_now(value: Json, now: datetime | None) -> bool:
    """Whether a value is the time of a call, give or take clock drift and a time zone left unsaid."""
    moment = instant(value)
    if moment is None or now is None:
        return False
    if isinstance(value, str) and DAY.fullmatch(value):
        return moment.date() == now.date()
    return abs(moment - now) < _NEARBY


def spell(moment: datetime, like: Json) -> Json:
    """`moment`, written the way that `like` is. If that is no clock, it stays as it is."""
    write = _speller(like) if is_scalar(like) else None
    return write(moment) if write else like


@lru_cache(maxsize=4096, typed=True)
def _speller(like: Json) -> Callable[[datetime], Json] | None:
    model = instant(like)
    if model is None:
        return None
    if isinstance(like, str) and DAY.fullmatch(like):
        return lambda moment: moment.date().isoformat()
    if isinstance(like, str) and _HTTP_DATE.fullmatch(like):
        return lambda moment: format_datetime(moment.astimezone(UTC), usegmt=like.endswith("GMT"))
    if (count := number(like)) is not None:
        return partial(_as_count, _unit(count) or 1, isinstance(count, float), isinstance(like, str))
    found = ISO_TIME.fullmatch(_with_t(like))
    assert found is not None
    length, zone = found.start("zone") if found["zone"] else found.end(), found["zone"] or ""
    return partial(_as_iso, model.tzinfo, like[10], length, zone)


def _as_iso(offset: tzinfo | None, separator: str, length: int, zone: str, moment: datetime) -> str:
    spelled = moment.astimezone(offset).isoformat(separator, "microseconds")[:_ISO_LENGTH]
    return spelled[:length].ljust(length, "0") + zone


def _as_count(unit: int, has_fraction: bool, as_text: bool, moment: datetime) -> Json:
    ticks = (moment - _EPOCH) // timedelta(microseconds=1) * unit
    value = ticks / 10**6 if has_fraction else ticks // 10**6
    return str(value) if as_text else value


def respell(value: Json, like: Json) -> Json:
    """A clock in the spelling of another. Anything else stays as it is."""
    moment = instant(value)
    try:
        return spell(moment, like) if moment and is_scalar(like) and _speller(like) else value
    except OverflowError:
        return value
