"""Instants in an application's own spelling: ISO text, a bare date, an HTTP date, or an epoch number."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime, parsedate_to_datetime

from pytest_envfidelity.core.clocks import ISO_TIME, instant_of, parse_iso
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.values import number

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DAY = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
_HTTP_DATE = re.compile(r"[A-Z][a-z]{2}, \d\d [A-Z][a-z]{2} \d{4} \d\d:\d\d:\d\d (?:GMT|\+0000)", re.ASCII)
_UNITS = (1, 10**3, 10**6, 10**9)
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
    return next((unit for unit in _UNITS if 10**9 <= count / unit < 4 * 10**9), None)


def is_now(value: Json, now: datetime | None) -> bool:
    """Whether a value is the time of a call, give or take clock drift and a time zone left unsaid."""
    moment = instant(value)
    if moment is None or now is None:
        return False
    if isinstance(value, str) and _DAY.fullmatch(value):
        return moment.date() == now.date()
    return abs(moment - now) < _NEARBY


def spell(moment: datetime, like: Json) -> Json:
    """`moment`, written the way that `like` is."""
    if isinstance(like, str) and _DAY.fullmatch(like):
        return moment.date().isoformat()
    if isinstance(like, str) and _HTTP_DATE.fullmatch(like):
        return format_datetime(moment.astimezone(UTC), usegmt=like.endswith("GMT"))
    found = ISO_TIME.fullmatch(_with_t(like)) if isinstance(like, str) else None
    if found and (model := instant_of(found)):
        local = moment.astimezone(model.tzinfo)
        clock = f"{local:%H:%M:%S}" if found["second"] else f"{local:%H:%M}"
        if found["fraction"]:
            clock += "." + f"{local.microsecond:06}".ljust(len(found["fraction"]), "0")[: len(found["fraction"])]
        return f"{local.date().isoformat()}{like[10]}{clock}{found['zone'] or ''}"
    count = number(like) or 0
    ticks = (moment - _EPOCH) // timedelta(microseconds=1) * (_unit(count) or 1)
    value = ticks / 10**6 if isinstance(count, float) else ticks // 10**6
    return str(value) if isinstance(like, str) else value


def respell(value: Json, like: Json) -> Json:
    """A clock in the spelling of another. Anything else stays as it is."""
    moment = instant(value)
    try:
        return spell(moment, like) if moment and instant(like) else value
    except OverflowError:
        return value
