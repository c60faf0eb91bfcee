"""Whether two times were worked out in the same way, each from a time of its own side."""

from __future__ import annotations

from calendar import monthrange
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from pytest_envfidelity.compare.inferred.time.clocks import DAY, HOUR, MINUTE
from pytest_envfidelity.compare.inferred.time.timeline import SKEW, SLACK, Window

_WEEK = 7 * DAY
_MONTHS_IN_A_PERIOD = (1, 3, 12)
_MOST_MONTHS = 1200
_JITTER = 1.0
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_CALENDAR = (0.0, 2.0e11)
"""The instants on which months can be counted."""


class Distance(NamedTuple):
    """One side's time, and the time that it may have been worked out from."""

    instant: float
    precision: float
    anchor: Window

    @property
    def bounds(self) -> Window:
        return self.instant - self.anchor[1], self.instant + self.precision - self.anchor[0]

    def is_round(self, unit: float) -> bool:
        """People set offsets in whole minutes, hours or days."""
        least, most = self.bounds
        return (most + SKEW) // unit * unit >= least - SKEW

    def shifted(self, seconds: float) -> Distance:
        """The same times, on the wall of another zone."""
        return Distance(self.instant + seconds, self.precision, (self.anchor[0] + seconds, self.anchor[1] + seconds))


def are_equal(live: Distance, env: Distance) -> bool:
    ours, theirs = live.bounds, env.bounds
    return ours[0] - SLACK <= theirs[1] and theirs[0] - SLACK <= ours[1]


def are_equal_in(unit: int, live: Distance, env: Distance) -> bool:
    """In whole minutes, hours or days of the calendar: "in 30 days", or "tomorrow at nine"."""
    if live.instant % unit != env.instant % unit or (unit < DAY and live.instant % unit):
        return False
    ours, theirs = ([side.instant // unit - edge // unit for edge in _edges(side)] for side in (live, env))
    return not set(ours).isdisjoint(theirs)


def are_in_one_week(live: Distance, env: Distance) -> bool:
    """The same time of the coming week, or of the past one. One wrong date in seven would pass for that."""
    weeks = [(side.instant - side.anchor[0]) // _WEEK for side in (live, env)]
    return (env.instant - live.instant) % _WEEK == 0 and weeks[0] == weeks[1] in (-1, 0)


def are_alike_on_the_calendar(live: Distance, env: Distance) -> bool:
    """In a unit whose length varies: "in a month", or "when the quarter ends"."""
    if not all(_CALENDAR[0] < instant < _CALENDAR[1] for side in (live, env) for instant in (side[0], *side.anchor)):
        return False
    months = _months_on(live)
    return bool((months and months == _months_on(env)) or _bounds_of_periods(live) & _bounds_of_periods(env))


def are_summer_and_winter(live: float, live_offset: float, env: float, env_offset: float) -> bool:
    """Whether one place has these offsets from UTC at these instants. A server at offset 0 is taken to run on UTC."""
    if abs(live_offset - env_offset) != HOUR or not live_offset or not env_offset:
        return False
    if not all(_CALENDAR[0] < instant < _CALENDAR[1] for instant in (live, env)):
        return False
    return not _places_at(live // HOUR, live_offset).isdisjoint(_places_at(env // HOUR, env_offset))


@lru_cache(maxsize=256)
def _places_at(hour: float, offset: float) -> frozenset[ZoneInfo]:
    moment, wanted = _moment(hour * HOUR), timedelta(seconds=offset)
    return frozenset(place for place in _places() if moment.astimezone(place).utcoffset() == wanted)


@lru_cache(maxsize=1)
def _places() -> list[ZoneInfo]:
    return list(map(ZoneInfo, available_timezones()))


def _edges(side: Distance) -> Window:
    return side.anchor[0] - _JITTER, side.anchor[1] + _JITTER


def _moment(instant: float) -> datetime:
    return _EPOCH + timedelta(seconds=instant)


def _month(instant: float) -> int:
    moment = _moment(instant)
    return moment.year * 12 + moment.month - 1


def _months_on(side: Distance) -> int | None:
    """How many whole months after its anchor the time lies. A short month ends on its last day."""
    month, start = _month(side.instant), _moment(side.anchor[0])
    months = month - _month(side.anchor[0])
    year, month = month // 12, month % 12 + 1
    then = start.replace(year=year, month=month, day=min(start.day, monthrange(year, month)[1])).timestamp()
    fits = then - SLACK - side.precision < side.instant <= then + side.anchor[1] - side.anchor[0] + SLACK
    return months if fits and abs(months) <= _MOST_MONTHS else None


def _bounds_of_periods(side: Distance) -> set[tuple[int, float, int]]:
    """For the start or end of a month, quarter or year next to the anchor's: its length, which end, and which one."""
    found = set()
    for to_the_start in (0.0, 0.001, 1.0, float(MINUTE), float(DAY)):
        start = round(side.instant + to_the_start, 2)
        if start % DAY == 0 and _moment(start).day == 1:
            month, now = _month(start), _month(side.anchor[0])
            periods = (
                (length, month // length - now // length) for length in _MONTHS_IN_A_PERIOD if not month % length
            )
            found |= {(length, to_the_start, count) for length, count in periods if abs(count) <= 1}
    return found
