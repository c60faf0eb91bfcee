"""Durations that a server reads from its clock: how long it worked, how old something is, or how long it has left."""

from __future__ import annotations

import re
from itertools import combinations, islice

from pytest_envfidelity.compare.inferred.claims import Claim, Readings
from pytest_envfidelity.compare.inferred.context import Context
from pytest_envfidelity.compare.inferred.names import (
    field_named,
    times_the_server,
)
from pytest_envfidelity.compare.inferred.time.clocks import DAY, MINUTE, read_clock
from pytest_envfidelity.compare.inferred.time.timeline import SKEW, Window, window_of
from pytest_envfidelity.compare.places import Place
from pytest_envfidelity.core.jsonvalue import Json

_READING = re.compile(r"([A-Z0-9:]*?)([0-9]+\.[0-9]{3,})(?:e-[0-9]+)?( ?[A-Za-zµ]{0,7})")
_TICK = 0.05
_MOST_CLOCKS = 10
_ROUNDING = 0.002
"""In seconds: clocks and readings may be cut to milliseconds."""


def as_stopwatch(context: Context, place: Place) -> list[Claim] | None:
    """How long the server worked. Any other duration is data, such as a track's length."""
    field = field_named(place.name)
    if not field.stopwatch or type(place.live) is not type(place.env):
        return None
    ours, theirs = (_READING.fullmatch(str(value)) for value in (place.live, place.env))
    if not ours or not theirs or ours.group(1, 3) != theirs.group(1, 3):
        return None
    fractions = ours[2].partition(".")[2], theirs[2].partition(".")[2]
    if sum(map(str.__ne__, *fractions)) <= 1 or place.parent is None:
        return None
    entity = context.entity_of(place)
    of_the_call = times_the_server(place.name) and not (entity.has_id or entity.listed)
    of_a_task = _lies_between(place.parent.live, ours[2]) and _lies_between(place.parent.env, theirs[2])
    return [Readings(field)] if of_the_call or of_a_task else None


def as_whole_reading(context: Context, place: Place) -> list[Claim] | None:
    """A whole number has too few digits to tell, so each side's must fit its own clock."""
    field, times = field_named(place.name), (context.scene.live_time, context.scene.env_time)
    if not (field.stopwatch or field.countdown) or type(place.live) is not int or place.parent is None:
        return None
    if times[0] is None or times[1] is None:
        return None
    ours, theirs = window_of(times[0]), window_of(times[1])
    if field.countdown:
        holders = [*islice(place.lineage(), 1, 3)]
        units = _units_until([each.live for each in holders], place.live, ours)
        fits = bool(units & _units_until([each.env for each in holders], place.env, theirs))
        fits |= bool(_days_until(holders[0].live, place.live, ours) & _days_until(holders[0].env, place.env, theirs))
        fits |= place.name.lower().endswith("in") and abs(place.live - place.env) <= 1 < place.live // MINUTE
    else:
        entity = context.entity_of(place)
        fits = (
            context.timings
            and times_the_server(place.name)
            and not (entity.has_id or entity.listed)
            and all(
                0 <= milliseconds <= (end - start + _TICK) * 1000
                for milliseconds, (start, end) in ((place.live, ours), (place.env, theirs))
            )
        )
    return [Readings(field, is_whole=True)] if fits else None


def _units_until(holders: list[Json], count: int, call: Window) -> set[int]:
    """In which parts of a second the count is the distance between the call and a clock beside it."""
    values = (value for holder in holders if type(holder) is dict for value in holder.values())
    distances = [
        abs(clock.instants[0] - call[0]) for clock in islice(filter(None, map(read_clock, values)), _MOST_CLOCKS)
    ]
    reach = call[1] - call[0] + SKEW
    return {
        unit
        for unit in (1, 1000)
        if any((distance - reach) * unit <= count <= (distance + reach) * unit for distance in distances)
    }


def _days_until(holder: Json, count: int, call: Window) -> set[int]:
    """By which ways of rounding the count is the number of days between the call and a clock beside it."""
    found: set[int] = set()
    for clock in islice(filter(None, map(read_clock, holder.values() if type(holder) is dict else ())), _MOST_CLOCKS):
        then, now = clock.instants[0], call[0]
        days = abs(then // DAY - now // DAY), abs(then - now) // DAY, -(-abs(then - now) // DAY)
        found |= {way for way, rounded in enumerate(days) if rounded == abs(count)}
    return found


def _lies_between(holder: Json, seconds: str) -> bool:
    """Whether two clocks beside a reading are that far apart, as a task's start and end are."""
    clocks = filter(None, map(read_clock, holder.values() if type(holder) is dict else ()))
    instants = [instant for clock in islice(clocks, _MOST_CLOCKS) for instant in clock.instants]
    return any(abs(abs(one - other) - float(seconds)) < _ROUNDING for one, other in combinations(instants, 2))
