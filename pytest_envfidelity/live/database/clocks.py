"""Two stored times agree if each side came by its own in the same way."""

from __future__ import annotations

import time
from collections.abc import Mapping
from functools import cached_property

from pytest_envfidelity.live.database.origins import SLACK, History, Stamp

_QUARTER_HOUR = 900


class Clocks:
    """`window` says how long before the probe the seeding may have run, and under `exact` how far apart any two lie."""

    def __init__(self, live: History, env: History, *, exact: bool, window: float) -> None:
        self._live, self._env, self._exact, self._window = live, env, exact, window
        self._given, self._ended = live.given & env.given, time.time()
        longest = max((end - start for (start, _), (_, end) in zip(live.turns, env.turns, strict=False)), default=0.0)
        self._slack = min(SLACK + longest, window)
        # A stamp may come from the application's clock, or from a database that shares ours.
        self._skews = {0.0, env.skew - live.skew}

    def is_current(self, stamp: Stamp, *, within: float) -> bool:
        sides = (self._live, self._env)
        return any(
            self._live.started - within <= stamp.at - skew <= self._ended + within
            for skew in (0.0, *(side.skew for side in sides))
        )

    def agree(self, live: Stamp, env: Stamp) -> bool:
        if live.unit != env.unit:
            return False
        if live.at == env.at:
            return True
        if live.at in self._given or env.at in self._given:
            return False
        seeded = live.at in self._live.seeded, env.at in self._env.seeded
        if seeded[0] != seeded[1] and _stayed(*((live, self._live) if seeded[0] else (env, self._env))):
            return False
        if self._exact:
            return abs(env.at - live.at) <= self._window
        if all(seeded) and self._are_both_from_seeding(live, env):
            return True
        if self.is_current(live, within=SLACK + live.precision):
            lags = self._skews
        elif live.at % _QUARTER_HOUR == 0 or env.at % _QUARTER_HOUR == 0 or env.at in (live.at // 1, round(live.at)):
            return False  # a date that someone chose, or the same instant with its fraction lost
        else:
            lags = self._skews | self._seeding_lags  # an offset, from this call or from the seeding
        return any(abs(env.at - live.at - lag) < self._slack + max(live.precision, env.precision) for lag in lags)

    def out_of_step(self, stamps: Mapping[str, tuple[Stamp, Stamp]]) -> list[str]:
        """The columns of one row that the two sides stamped in different steps, as when an update leaves one out.

        Steps are milliseconds apart. So another column must show that both clocks can tell them apart.
        """
        shared = {}
        for column, (live, env) in stamps.items():
            if max(live.precision, env.precision) < 1:
                ours, theirs = self._live.turns_at(live), self._env.turns_at(env)
                if ours and theirs:
                    shared[column] = ours & theirs
        return [column for column in shared if not shared[column]] if any(shared.values()) else []

    def _are_both_from_seeding(self, live: Stamp, env: Stamp) -> bool:
        if not (_is_past(live.at, self._live) and _is_past(env.at, self._env)):
            return False
        if self.is_current(live, within=self._window):
            return True
        # Older ones are fixed, unless their fractions show two readings of a clock. A migration would keep those.
        gap = abs(env.at - live.at)
        return max(live.precision, env.precision) < 1 and gap <= self._window and round(gap, 5) % 1 != 0

    @cached_property
    def _seeding_lags(self) -> set[float]:
        """How much later the environment was seeded, by each side's latest stamp. A wrong zone is no lag."""
        live, env = (
            max((at for at in side.seeded if isinstance(at, float) and _is_past(at, side)), default=0.0)
            for side in (self._live, self._env)
        )
        is_recent = self.is_current(Stamp(live, 1.0), within=self._window) and abs(env - live) <= self._window
        return {env - live} if is_recent and (env - live + SLACK) % _QUARTER_HOUR > 2 * SLACK else set()


def _is_past(at: float, side: History) -> bool:
    return at <= side.started + max(side.skew, 0.0) + SLACK


def _stayed(stamp: Stamp, side: History) -> bool:
    """Whether a time that was there before the probe cannot have been written again, as within the same second."""
    return stamp.precision < 1 or stamp.at + stamp.precision <= side.started + min(side.skew, 0.0)
