"""Where the application's time came from, and whether the environment's came from the same place."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from pytest_envfidelity.compare.inferred.time import offsets
from pytest_envfidelity.compare.inferred.time.clocks import DAY, HOUR, MINUTE
from pytest_envfidelity.compare.inferred.time.offsets import Distance
from pytest_envfidelity.compare.inferred.time.timeline import OVERLAP, SKEW, SLACK, Timeline, Watch, Window

Origin: TypeAlias = Literal["call", "seed", "offset"]

SEEDED_WITHIN = 2 * DAY
"""How long before a probe its data may have been made. An older date is fixed."""

_JUST_SEEDED = 10 * MINUTE
_ZONE_STEP, _FURTHEST_ZONE = 15 * MINUTE, 14 * HOUR
_YEAR = 366 * DAY
_UNITS = (DAY, "days"), (HOUR, "hours"), (MINUTE, "minutes")


@dataclass(slots=True)
class Time:
    instant: float
    precision: float
    offset: float | None
    """From UTC. None for a time without a zone, whose instant is read as if in UTC."""


class Standing(NamedTuple):
    """What the place of a time says about it."""

    of_entity: bool = False
    written: bool = False
    """This call made the entity, or the field says when it last changed."""
    is_stamp: bool = False
    """The field says when something happened, so even a round time was not typed."""
    is_stored: bool = False
    """Its entity has an id or a name, unlike the days of a report."""
    is_weekly: bool = False
    is_now: bool = False
    """The field says when this very call wrote the entity, and the application stated no time of its own."""


def seeded_between(timeline: Timeline, step: int) -> tuple[float, float, float, float]:
    """For the usual case: the bounds on each side within which two stamps with a zone are plainly seeds."""
    began = [watch.starts[0] for watch in timeline.live]
    return max(began) - SEEDED_WITHIN, min(began) - 2 * SLACK, _YEAR, timeline.latest(step)


class Origins:
    """The explanations that two unequal times may have at one step."""

    def __init__(self, timeline: Timeline, step: int, live: Time, env: Time, standing: Standing) -> None:
        self._timeline, self._step, self._live, self._env, self._standing = timeline, step, live, env, standing
        watches = timeline.live
        self._watch = next(
            (watch for watch in watches if watch.holds(live.instant, live.precision, 0, step)), watches[0]
        )
        self._began = self._watch.starts[0]

    def shared(self) -> Origin | None:
        if any(self._set_during_the_probe(*zones) for zones in self._zones()):
            return "call"
        if self._standing.is_now and self._shows_a_wrong_recorder():
            return "call"
        if self._is_seeded():
            return "seed" if _YEAR < self._env.instant <= self._latest_seed() else None
        return "offset" if self._at_one_offset_from_a_call() or self._at_one_offset_from_seeding() else None

    def follow(self, anchors: Iterable[tuple[Time, Time]]) -> bool:
        """Whether each keeps the same distance from another time, as an expiry does from its entity's creation."""
        return not self.is_of_the_probe() and any(
            self._at_one_offset(
                _as_window(ours), _as_window(theirs), coarse=max(ours.precision, theirs.precision) >= DAY
            )
            for ours, theirs in anchors
        )

    def is_of_the_probe(self) -> bool:
        """Whether the application's time is that of one of the probe's calls, as far as its precision shows."""
        return self._watch.holds(self._live.instant, self._live.precision, 0, self._step)

    def expectation(self) -> str:
        """What the environment's time would have had to be, for people."""
        live = self._live
        if self._is_seeded():
            return "the application's time is from before the probe, and the environment's is unset or in its future"
        if self.is_of_the_probe():
            return "the application's time is that of its call, and the environment's is not that of its own"
        start, end = self._watch.window(self._step)
        if live.precision < DAY and Distance(live.instant, live.precision, (start, end)).is_round(MINUTE):
            ours, theirs = live.instant - start, self._env.instant - self._timeline.env[0].starts[self._step]
            return f"the application's is {_in_words(ours)} its call, and the environment's {_in_words(theirs)} its own"
        return "neither the same date, nor the same distance from each side's time"

    def _zones(self) -> Iterator[tuple[float, float]]:
        """How far ahead of UTC each side's wall may be. A time with a zone has been corrected already."""
        yield 0.0, 0.0
        live, env = self._live, self._env
        if live.offset is not None:
            return
        if live.precision >= HOUR:
            yield from ((zone, zone) for zone in self._timeline.zones if zone)
            return
        ahead = _zone_near(live.instant - self._watch.ends[self._step])
        env_ahead = _zone_near(env.instant - self._timeline.env[0].ends[self._step])
        if ahead and abs(ahead) <= _FURTHEST_ZONE and not self.is_of_the_probe():
            summer = offsets.are_summer_and_winter(live.instant, ahead, env.instant, env_ahead)
            yield ahead, env_ahead if summer else ahead

    def _set_during_the_probe(self, ahead: float, env_ahead: float) -> bool:
        watch, now, timeline = self._watch, self._step, self._timeline
        live, env = self._live.instant - ahead, self._env.instant - env_ahead
        precision, env_precision = self._live.precision, self._env.precision
        if not watch.holds(live, precision, 0, now):
            return False
        spans = [(now, now)] if watch.holds(live, precision, now, now) else []
        # Work that a write began may end at any later time, on either side. What the write itself set may not.
        reached = watch.step_reaching(live - OVERLAP, 0, now)
        first = timeline.write_until(reached - (watch.starts[reached] > live + precision + OVERLAP)) or 0
        last = timeline.write_until(watch.step_begun(live + precision + OVERLAP, now))
        spans.append((first, last if last is not None and live <= watch.ends[last] + OVERLAP else now))
        agree = any(other.holds(env, env_precision, *span) for other in timeline.env for span in spans)
        if agree and self._standing.is_stamp and precision <= MINUTE:
            timeline.zones[self._live.offset or ahead] = None
        return agree

    def _shows_a_wrong_recorder(self) -> bool:
        """With no `Date` to correct it, a recorder's clock may be off by any amount. A zone is off by a round one."""
        live, env, now = self._live, self._env, self._step
        if Distance(live.instant, live.precision, self._watch.window(now)).is_round(_ZONE_STEP) or live.precision > 1:
            return False
        return any(other.holds(env.instant, env.precision, now, now) for other in self._timeline.env)

    def _is_seeded(self) -> bool:
        live, standing = self._live, self._standing
        here = Distance(live.instant, live.precision, self._watch.window(self._step))
        if live.precision >= DAY:
            reach = DAY if standing.is_stamp else 0
            is_today = any(-DAY - reach < live.instant - self._began - zone <= 0 for zone in self._timeline.zones)
            return is_today and not standing.written
        if standing.written and here.is_round(MINUTE if live.precision <= 1 else _ZONE_STEP):
            return False
        if not standing.is_stamp and live.instant % MINUTE == 0 == self._env.instant % MINUTE and live.precision <= 1:
            return False
        if not standing.of_entity and here.bounds[0] <= 0 <= here.bounds[1] and live.precision <= 1:
            return False
        age = self._began + self._seeds_zone() - live.instant
        return 0 <= age <= SEEDED_WITHIN

    def _seeds_zone(self) -> float:
        """A stamp without a zone that seems to lie ahead may be from just before the probe, in a zone to the east."""
        ahead = self._live.instant - self._began
        zone = -(-ahead // _ZONE_STEP) * _ZONE_STEP
        is_local = self._live.offset is None and 0 < zone <= _FURTHEST_ZONE and not self.is_of_the_probe()
        return zone if is_local and (zone - ahead <= _JUST_SEEDED or self._standing.is_stamp) else 0.0

    def _latest_seed(self) -> float:
        zone = max(self._timeline.zones) if self._live.precision >= DAY else self._seeds_zone()
        return self._timeline.latest(self._step) + (zone and zone + HOUR)

    def _at_one_offset_from_a_call(self) -> bool:
        watch, live = self._watch, self._live
        if self.is_of_the_probe() and live.precision < DAY:
            return False
        steps = self._timeline.anchors(self._step)
        if self._standing.written and Distance(live.instant, live.precision, watch.window(self._step)).is_round(MINUTE):
            steps = steps[:1]
        return any(
            self._at_one_offset(watch.window(step), other.window(step))
            for step in steps
            for other in self._timeline.env
        )

    def _at_one_offset_from_seeding(self) -> bool:
        """An expiry whole hours after a seeding that no stamp shows, if each side was seeded just before its run."""
        live, env = self._live, self._env
        if self._standing.written or live.precision > 1 or live.instant % MINUTE == 0 == env.instant % MINUTE:
            return False
        ahead = -((self._began - live.instant) // HOUR) * HOUR
        if not ahead >= -_YEAR or self._began + ahead - live.instant > _JUST_SEEDED or self.is_of_the_probe():
            return False
        return any(
            -SLACK <= other.starts[0] + ahead - env.instant <= _JUST_SEEDED
            and abs(env.instant - live.instant) > abs(other.starts[0] - self._began) / 4 > SLACK / 4
            and (env.instant - live.instant) % MINUTE != 0
            for other in self._timeline.env
        )

    def _at_one_offset(self, anchor: Window, env_anchor: Window, *, coarse: bool = False) -> bool:
        live, env = self._live, self._env
        ours, theirs = Distance(live.instant, live.precision, anchor), Distance(env.instant, env.precision, env_anchor)
        distance = live.instant - anchor[0]
        if distance < -_YEAR:
            return False
        if live.precision <= 1 and not coarse and offsets.are_equal(ours, theirs):
            # Where the sides' times are close, two fixed dates a little apart would seem to keep their distance too.
            apart = abs(env_anchor[0] - anchor[0]) > 2 * SLACK
            return ours.is_round(HOUR) or (distance > -2 * DAY and ours.is_round(MINUTE)) or (distance > 0 and apart)
        if distance < -2 * DAY and self._standing.is_stored and not self._standing.written:
            return False
        units = (DAY, HOUR, MINUTE) if abs(distance) <= 2 * DAY or live.precision == MINUTE else (DAY,)
        is_weekly = self._standing.is_weekly
        for zone, env_zone in self._walls():
            here, there = ours.shifted(zone), theirs.shifted(env_zone)
            if live.offset is None:  # the time is on the wall already, and so is an anchor that an answer gave
                here, there = here._replace(instant=live.instant), there._replace(instant=env.instant)
            if any(offsets.are_equal_in(unit, here, there) for unit in units):
                return True
            if offsets.are_alike_on_the_calendar(here, there) or (is_weekly and offsets.are_in_one_week(here, there)):
                return True
        return False

    def _walls(self) -> list[tuple[float, float]]:
        """The zones in whose calendar an offset may have been counted."""
        live, env = self._live.offset, self._env.offset
        zones = [(zone, zone) for zone in self._timeline.zones]
        return [(live, env), *zones] if live and env else zones


def stays_unseen(watch: Watch, time: Time, shown: int, again: int) -> bool:
    """Whether a time that one step showed could be set again at another and still read the same."""
    is_old = watch.starts[again] - time.instant - time.precision > (_FURTHEST_ZONE if time.offset is None else SKEW)
    return not is_old and watch.starts[again] - watch.ends[shown] < time.precision


def _as_window(time: Time) -> Window:
    return (time.instant + HOUR,) * 2 if time.precision >= DAY else (time.instant, time.instant + time.precision)


def _zone_near(seconds: float) -> float:
    return round(seconds / _ZONE_STEP) * _ZONE_STEP


def _in_words(seconds: float) -> str:
    size = abs(seconds)
    unit, name = next(((unit, name) for unit, name in _UNITS if size >= 2 * unit - SLACK), (1, "s"))
    return f"{round(size / unit, 1):g} {name} {'after' if seconds >= 0 else 'before'}"
