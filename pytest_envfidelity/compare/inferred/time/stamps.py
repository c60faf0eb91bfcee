"""The verdict on two times: by their origin, by what their field held before, and by the times around them."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from operator import attrgetter
from typing import TypeAlias

from pytest_envfidelity.compare.inferred.time import offsets
from pytest_envfidelity.compare.inferred.time.clocks import DAY, MINUTE, RELATIVE, TIME_OF_DAY, Clock
from pytest_envfidelity.compare.inferred.time.origins import Origin, Origins, Standing, Time, stays_unseen
from pytest_envfidelity.compare.inferred.time.timeline import OVERLAP, SLACK, Timeline, Watch

_FIRST = attrgetter("first")
_Beside: TypeAlias = Callable[[], Iterable[tuple[Clock, Clock]]]

Slot: TypeAlias = tuple[Hashable, Hashable]
"""A field, and the entity that has it."""


@dataclass(slots=True)
class Ruling:
    """The verdict on two times, which a slot held from one step to another."""

    clocks: tuple[Clock, Clock]
    live: Time
    env: Time
    origin: Origin | None = None
    objection: str | None = None
    first: int = 0
    last: int = 0


class Stamps:
    """The times of one probe run."""

    def __init__(self) -> None:
        self.timeline = Timeline()
        self._held: dict[Slot | None, list[Ruling]] = {}
        self._set_last: dict[Hashable, Ruling] = {}
        """For each field, the latest time that a write gave it in any entity."""

    def recall(self, slot: Slot | None, step: int, clocks: tuple[Clock, Clock]) -> Ruling | None:
        """Two times that the slot has held keep their verdict. A mere day gets a second one, once zones are known."""
        held = self._before(slot, step + (clocks[0].precision < DAY))
        if held is None or held.clocks != clocks:
            return None
        held.last = max(held.last, step)
        return held

    def first_seed(self, slot: Slot | None, step: int, clocks: tuple[Clock, Clock]) -> Ruling | None:
        """The usual case, by a short way: two plain seeds, unless the slot has been seen before."""
        if slot in self._held:
            return None
        ours, theirs = clocks
        live, env = Time(ours.instants[0], ours.precision, 0), Time(theirs.instants[0], theirs.precision, 0)
        ruling = Ruling(clocks, live, env, "seed", None, step, step)
        if slot:
            self._held[slot] = [ruling]
        return ruling

    def rule(
        self, slot: Slot | None, step: int, clocks: tuple[Clock, Clock], standing: Standing, beside: _Beside
    ) -> Ruling:
        """`slot` is None where nothing says whose time it is. `beside` gives the entity's other times."""
        before = self._before(slot, step)
        readings = self._readings(step, *clocks)
        rulings = [
            Ruling(clocks, *times, *self._by_origin(step, *times, standing, before, beside)) for times in readings
        ]
        ruling = next((each for each in rulings if each.objection is None), rulings[0])
        if slot is None or clocks[0].layout == RELATIVE:
            return ruling
        ruling.first = ruling.last = step
        if standing.written and ruling.origin == "call":
            latest = self._set_last.get(slot[0])
            # A clock that stands still gives every new entity the same time.
            if before is None and latest and latest.last < step and latest.env == ruling.env:
                before = latest
            self._set_last[slot[0]] = ruling
        if before and before.objection is None and ruling.objection is None:
            ruling.objection = self._to_movement(step, before, ruling)
        history = self._held.setdefault(slot, [])
        at = bisect_left(history, step, key=_FIRST)
        beside_it = history[at] if at < len(history) and history[at].first == step else None
        if beside_it and beside_it.live == ruling.live and abs(beside_it.env.instant - ruling.env.instant) > SLACK:
            ruling.objection = "the same entity has another time elsewhere in this answer"
        else:
            history[at : at + bool(beside_it)] = [ruling]
        return ruling

    def hides_a_gap(self, step: int, one: Ruling, other: Ruling) -> bool:
        """Whether the environment gives one time for what two calls set, although its precision would show both."""
        if one.env != other.env or not one.origin == other.origin == "call":
            return False
        watch = self.timeline.live[0]
        earlier, later = sorted((one.live.instant, other.live.instant))
        first = watch.step_begun(earlier + one.live.precision + OVERLAP / 2, step)
        second = watch.step_reaching(later - OVERLAP / 2, 0, step)
        is_set_by_a_write = self.timeline.write_until(second) == second > first
        own = [each for each in self.timeline.env if each.holds(one.env.instant, one.env.precision, 0, step)]
        return is_set_by_a_write and not any(stays_unseen(each, one.env, first, second) for each in own)

    def _before(self, slot: Slot | None, step: int) -> Ruling | None:
        history = self._held.get(slot)
        at = bisect_left(history, step, key=_FIRST) if history else 0
        return history[at - 1] if history and at else None

    def is_of_the_probe(self, step: int, ours: Clock) -> bool:
        return any(
            watch.holds(instant, ours.precision, 0, step) for watch in self.timeline.live for instant in ours.instants
        )

    def _readings(self, step: int, ours: Clock, theirs: Clock) -> Iterator[tuple[Time, Time]]:
        """A day may come before or after its month, and some spellings count from the present."""
        for watch, other in product(self.timeline.live, self.timeline.env) if _is_partial(ours) else [(None, None)]:
            yield from product(_times(ours, watch, step), _times(theirs, other, step))

    def _by_origin(
        self, step: int, live: Time, env: Time, standing: Standing, before: Ruling | None, beside: _Beside
    ) -> tuple[Origin | None, str | None]:
        """The origin that the two share, or the objection."""
        ours, theirs = live.offset or 0, env.offset or 0
        if ours != theirs and not offsets.are_summer_and_winter(live.instant, ours, env.instant, theirs):
            return None, "the two are in different zones"
        if live.instant == env.instant and ours == theirs:
            return None, None
        origins = Origins(self.timeline, step, live, env, standing)
        origin = origins.shared() or (
            "offset" if origins.follow(self._anchors(step, standing, before, beside)) else None
        )
        return origin, None if origin else origins.expectation()

    def _anchors(
        self, step: int, standing: Standing, before: Ruling | None, beside: _Beside
    ) -> Iterator[tuple[Time, Time]]:
        """The times that another may count from. Each needs an origin of its own, or two wrong ones would pass."""
        if before and before.origin:
            yield before.live, before.env
        as_stamp = Standing(of_entity=True, written=standing.written, is_stamp=True)
        for clocks in beside():
            for live, env in self._readings(step, *clocks):
                if live != env and Origins(self.timeline, step, live, env, as_stamp).shared():
                    yield live, env

    def _to_movement(self, step: int, before: Ruling, now: Ruling) -> str | None:
        moved = now.live.instant != before.live.instant
        if moved == (now.env.instant != before.env.instant):
            return None
        timeline = self.timeline
        sides = (timeline.live, now.live), (timeline.env, now.env)
        (watches, time), (still_watches, still) = sides if moved else sides[::-1]
        one, other = ("application's", "environment's")[:: 1 if moved else -1]
        objection = f"the {one} time has moved since it was last seen, and the {other} has not"
        if time.instant < (before.live if moved else before.env).instant:
            return objection
        write = timeline.write_from(before.last + 1)
        again = min(write if write is not None and write <= step else before.last + 1, step)
        setting = [watch for watch in watches if watch.holds(time.instant, time.precision, again, step)]
        again = min((watch.step_reaching(time.instant - OVERLAP, again, step) for watch in setting), default=again)
        own = [watch for watch in still_watches if watch.holds(still.instant, still.precision, 0, step)]
        return (
            None if any(stays_unseen(each, still, before.first, again) for each in own or still_watches) else objection
        )


def are_out_of_order(one: Ruling, other: Ruling, *, of_one_entity: bool) -> bool:
    """Whether one time plainly precedes the other on one side, and does not on the other side."""
    gap, env_gap = one.live.instant - other.live.instant, one.env.instant - other.env.instant
    if gap * env_gap > 0 or one.origin != other.origin or (one.live.offset is None) != (other.live.offset is None):
        return False
    precision = max(time.precision for time in (one.live, one.env, other.live, other.env))
    least, most = sorted((abs(gap), abs(env_gap)))
    if precision > 1 or most < 1:
        return False
    return least >= precision or (of_one_entity and one.origin == "seed" and most > MINUTE)


def _is_partial(clock: Clock) -> bool:
    return clock.layout in (RELATIVE, TIME_OF_DAY)


def _times(clock: Clock, watch: Watch | None, step: int) -> list[Time]:
    if watch is None:
        return [Time(instant, clock.precision, clock.offset) for instant in clock.instants]
    now, seconds = watch.ends[step], clock.instants[0]
    if clock.layout == RELATIVE:
        return [Time(now - seconds - clock.precision, clock.precision, 0)]
    return [Time(now + SLACK - (now + SLACK - seconds) % DAY, clock.precision, None)]
