"""Whether two clocks follow the times of their sides, or are fixed dates that must be equal."""

from __future__ import annotations

from datetime import datetime, timedelta

from pytest_envfidelity.compare.inferred.clocks import (
    DAY,
    HOUR,
    MINUTE,
    RELATIVE,
    TIME_OF_DAY,
    Clock,
    have_one_iso_shape,
)
from pytest_envfidelity.compare.reading import Scene
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import Span

SEEDED_WITHIN = 2 * DAY
"""How long before a recording its data may have been made."""
AHEAD = HOUR
ZONES_AHEAD = 14 * HOUR
"""A clock without a zone may be local time."""
DRIFT = 10 * MINUTE
"""How much two runs may differ in when they set a date such as "30 days from now"."""

_JITTER = 2
_BEFORE, _AFTER = timedelta(seconds=SEEDED_WITHIN), timedelta(seconds=AHEAD)
_parse = datetime.fromisoformat


class Present:
    """The quick test for the usual case: two unequal ISO times of one shape, each near its side's time."""

    __slots__ = ("_windows",)

    def __init__(self, scene: Scene) -> None:
        started = scene.sent.started or scene.call.started
        live, env = scene.span, scene.env.facts.clock_span or (started and (started, started))
        try:
            self._windows = live and env and (live[0] - _BEFORE, live[1] + _AFTER, env[0] - _BEFORE, env[1] + _AFTER)
        except OverflowError:
            self._windows = None

    def shows(self, live: str, env: Json) -> bool:
        if not (self._windows and type(env) is str and live != env and have_one_iso_shape(live, env)):
            return False
        least, most, env_least, env_most = self._windows
        try:
            ours = _parse(live)
            near = ours.tzinfo is not None and least <= ours <= most and env_least <= _parse(env) <= env_most
        except (ValueError, TypeError):  # no such day, or a span without a zone
            return False
        return near and (ours.second > 0 or ours.microsecond > 0)


class Timeline:
    """The application's time and the environment's, at one step."""

    def __init__(self, scene: Scene) -> None:
        started = scene.sent.started or scene.call.started
        self._live = _seconds(scene.span)
        self._stated = _seconds(scene.env.facts.clock_span)
        self._call = _seconds((started, started) if started else None)
        self._env = [span for span in (self._stated, self._call) if span]

    def follow(self, ours: Clock, theirs: Clock, *, may_move: bool) -> bool:
        """For two unequal clocks of one layout. With `may_move`, also one that keeps its distance from the present."""
        if ours.layout == RELATIVE:
            return True
        if self._live is None or not self._env:  # without start times, only the format can be checked
            return may_move and not _are_round(ours.instants[0], theirs.instants[0], DAY)
        if ours.layout == TIME_OF_DAY:
            live, env = ours.instants[0], theirs.instants[0]
            return _on_any_day(live, self._live) and any(_on_any_day(env, span) for span in self._env)
        for live in ours.instants:
            for env in theirs.instants:
                if self._both_present(live, env, ours.zoned) or (may_move and self._moved(live, env)):
                    return True
        return False

    def is_live_present(self, instant: float) -> bool:
        return self._live is None or self._live[0] - SEEDED_WITHIN <= instant <= self._live[1] + AHEAD

    def _both_present(self, live: float, env: float, zoned: bool) -> bool:
        assert self._live is not None
        ahead = AHEAD if zoned else AHEAD + ZONES_AHEAD
        if not self._live[0] - SEEDED_WITHIN <= live <= self._live[1] + ahead:
            return False
        for first, last in self._env:
            if first - SEEDED_WITHIN <= env <= last + ahead:
                return live % DAY != 0 or env % DAY != 0 or self._moved(live, env)
        return False

    def _moved(self, live: float, env: float) -> bool:
        """Whether the two are as far apart as the sides' times are."""
        assert self._live is not None
        shift = env - live
        # The call's start explains an expiry that was set just now, and no date in the past.
        spans = self._env if live > self._live[0] - SEEDED_WITHIN else [self._stated] if self._stated else []
        for unit in (DAY, HOUR, MINUTE):
            if _are_round(live, env, unit):
                return shift != 0 and any(self._units_apart(span, unit, shift) for span in spans)
        for first, last in spans:
            start_shift = first - self._live[0] if (first, last) == self._stated else 0.0
            if abs(shift - start_shift) <= _JITTER and abs(start_shift) > _JITTER:
                return True
            # A run's timing never gives the same fraction twice, nor whole minutes: an edit or a wrong zone does.
            edited = shift % MINUTE == 0 or (live % 1 != 0 and abs(shift - round(shift)) < 1e-6)
            if not edited and abs(start_shift) / 4 < abs(shift) and abs(shift - start_shift) <= DRIFT + last - first:
                return True
        return False

    def _units_apart(self, span: tuple[float, float], unit: int, shift: float) -> bool:
        assert self._live is not None
        least, most = span[0] // unit - self._live[1] // unit, span[1] // unit - self._live[0] // unit
        slack = abs(span[0] - self._live[0]) > 2 * unit
        return least - slack <= shift / unit <= most + slack


def _seconds(span: Span | None) -> tuple[float, float] | None:
    return (span[0].timestamp(), span[1].timestamp()) if span else None


def _are_round(live: float, env: float, unit: int) -> bool:
    return live % unit == 0 == env % unit


def _on_any_day(time_of_day: float, span: tuple[float, float]) -> bool:
    return (time_of_day - span[0] + DRIFT) % DAY <= span[1] - span[0] + 2 * DRIFT
