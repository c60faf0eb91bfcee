"""When each step of a probe happened, on each side's own clock."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from typing import TypeAlias

from pytest_envfidelity.compare.inferred.time.clocks import read_clock
from pytest_envfidelity.compare.reading import Scene
from pytest_envfidelity.core.messages import SAFE_METHODS, Answer, Span

Window: TypeAlias = tuple[float, float]
"""A first and a last instant, in seconds since 1970."""

SLACK = 5.0
"""How far from a call a time that it set may lie."""

OVERLAP = 1.0
"""How closely a time must fit a call to have been set by that one, and not by its neighbour."""

SKEW = 2.0
"""How far a server's clock may be off unnoticed: `Date` is cut to seconds, and renewed only once a second."""
_MOST_ANCHORS = 64


class Watch:
    """The steps as one clock saw them."""

    def __init__(self) -> None:
        self.starts: list[float] = []
        self.ends: list[float] = []
        self.is_off = False
        """Whether it has ever differed from the clock that timed the calls."""
        self._skew = 0.0

    def add(self, timed: Window, own: Window) -> None:
        self.starts.append(own[0])
        self.ends.append(own[1])
        self.is_off |= own != timed

    def add_dated(self, timed: Window, date: float | None) -> None:
        """`Date` tells whole seconds only, so it corrects the timing clock and does not replace it."""
        start, end = timed
        if date is not None and not start + self._skew - SKEW <= date <= end + self._skew + SKEW:
            self._skew = date + 0.5 - end
        self.add(timed, (start + self._skew, end + self._skew))

    def window(self, step: int) -> Window:
        return self.starts[step], self.ends[step]

    def holds(self, instant: float, precision: float, first: int, last: int) -> bool:
        """Whether the instant may have been read between the start of one step and the end of another."""
        return self.starts[first] - SLACK - precision < instant <= self.ends[last] + SLACK

    def step_reaching(self, instant: float, first: int, last: int) -> int:
        """The first of these steps that had not ended by then."""
        return bisect_left(self.ends, instant, first, last)

    def step_begun(self, instant: float, last: int) -> int:
        """The latest step that had begun by then, or else the first."""
        return max(bisect_right(self.starts, instant, 0, last + 1) - 1, 0)


class Timeline:
    """A side may have several clocks that its times could come from. The likeliest is the first."""

    def __init__(self) -> None:
        self.zones: dict[float, None] = {0.0: None}
        """The offsets from UTC in which a date without a zone may have been read."""
        self._seeded_until = float("-inf")
        """The time of the environment's starting state, if it states one."""
        self._live, self._live_dated = Watch(), Watch()
        self._env, self._env_dated, self._env_told = Watch(), Watch(), Watch()
        self._steps: dict[int, int] = {}
        self._writes: list[int] = []

    @property
    def live(self) -> list[Watch]:
        return [self._live_dated, self._live] if self._live_dated.is_off else [self._live]

    @property
    def env(self) -> list[Watch]:
        return [watch for watch in (self._env_dated, self._env, self._env_told) if watch.is_off or watch is self._env]

    def step_of(self, scene: Scene) -> int | None:
        """The scene's index in every watch. None if a side's time is not known."""
        if scene.ordinal in self._steps or not (scene.live_time and scene.env_time):
            return self._steps.get(scene.ordinal)
        step = self._steps[scene.ordinal] = len(self._steps)
        live, env, facts = window_of(scene.live_time), window_of(scene.env_time), scene.env.facts
        date = _date_of(scene.env)
        self._live.add(live, live)
        self._live_dated.add_dated(live, _date_of(scene.live))
        self._env.add(env, env)
        self._env_dated.add_dated(env, date)
        # A fake that states no time of its own may have taken the call's start for the present.
        told = scene.sent.started if facts.answered is None and date is None else None
        self._env_told.add(env, window_of((told, told)) if told else env)
        if scene.call.method not in SAFE_METHODS:
            self._writes.append(step)
        if facts.clock_span:
            self._seeded_until = facts.clock_span[1].timestamp()
        if offset := scene.live_time[0].utcoffset():
            self.zones[offset.total_seconds()] = None
        return step

    def latest(self, step: int) -> float:
        """The last time at which the environment may have seeded what this step shows."""
        return max(self._seeded_until, *(watch.ends[step] for watch in self.env)) + SLACK

    def write_until(self, step: int) -> int | None:
        """The latest write among the steps up to this one."""
        index = bisect_right(self._writes, step)
        return self._writes[index - 1] if index else None

    def write_from(self, step: int) -> int | None:
        index = bisect_left(self._writes, step)
        return self._writes[index] if index < len(self._writes) else None

    def anchors(self, step: int) -> list[int]:
        """The steps from whose time a value in this one may have been worked out."""
        before = bisect_left(self._writes, step)
        return [step, *reversed(self._writes[max(0, before - _MOST_ANCHORS) : before]), 0]


def window_of(span: Span) -> Window:
    return span[0].timestamp(), span[1].timestamp()


def _date_of(answer: Answer) -> float | None:
    """A cache repeats the date of its first answer, and adds how long ago that was."""
    clock = read_clock(answer.header("date")) if answer.headers else None
    if clock is None or clock.offset is None:
        return None
    age = answer.header("age") or ""
    return clock.instants[0] + (int(age) if age.isdecimal() and len(age) < 10 else 0)
