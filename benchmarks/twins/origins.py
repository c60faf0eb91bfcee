"""Faults that keep a value's looks and change its origin: an echo that is none, a time from the wrong moment."""

from __future__ import annotations

import random
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, timezone
from itertools import combinations

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import SAFE_METHODS, Call
from twins.applications import Keys

_STAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)?")
_ID_NAME = re.compile(r"(?i:id|pk)s?$")
_SECOND = timedelta(seconds=1)
_SLIPS = [timedelta(hours=hours) for hours in (1, -1, 9, -5, -24, 0.05)]


class Stamps:
    """The times that each field of each entity has held."""

    def __init__(self) -> None:
        self._held: dict[tuple[Json, ...], tuple[str, str, datetime]] = {}

    def faults(
        self, keys: Keys, live: Json, twin: Json, calls: tuple[Call, Call], chance: random.Random
    ) -> Iterator[tuple[str, Keys, Json]]:
        """For an object of both answers. `calls` are the probe's and the twin's."""
        now, twin_now = (call.started for call in calls)
        if not (isinstance(live, dict) and isinstance(twin, dict) and now and twin_now):
            return
        stamps = {name: pair for name in twin if all(pair := (_read(live.get(name)), _read(twin[name])))}
        writes = calls[0].method not in SAFE_METHODS
        for name, (ours, theirs) in stamps.items():
            at, text = (*keys, name), twin[name]
            slot = (live.get("id"), twin.get("id"), name, *sorted(twin)) if type(live.get("id")) in (int, str) else ()
            before = self._held.get(slot)
            if slot:
                self._held[slot] = live[name], text, now
            if ours == theirs:
                continue
            if before and before[0] != live[name] and before[1] != text:
                if theirs - _read(before[1]) > 2 * _SECOND or "." in text:
                    yield "time stale", at, before[1]
            elif before and (twin_now - theirs > 2 * _SECOND < now - before[2] or "." in text):
                yield "time moved", at, _spelled(twin_now, text)
            if writes and not before and abs(ours - now) < _SECOND > abs(theirs - twin_now):
                yield "time of the call off", at, _spelled(theirs + chance.choice(_SLIPS), text)
            if ours - now > 60 * _SECOND:
                yield "offset", at, _spelled(theirs + chance.choice(_SLIPS), text)
            if text.endswith("+00:00"):
                yield "zone", at, theirs.astimezone(timezone(timedelta(hours=2))).isoformat(text[10])
        for (one, first), (other, second) in combinations(stamps.items(), 2):
            if abs(first[0] - second[0]) > 2 * _SECOND < abs(first[1] - second[1]):
                yield "times swapped", keys, {**twin, one: twin[other], other: twin[one]}


def echo_faults(twin: Json, sent: set[Json], chance: random.Random) -> Iterator[tuple[str, Json]]:
    """For a value that the twin was sent: another of the same look."""
    if isinstance(twin, str) and twin in sent and re.search(r"\d", twin) and not _STAMP.match(twin):
        classes = ("0123456789", "abcdef", "ghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ")
        other = "".join(next((chance.choice(each) for each in classes if mark in each), mark) for mark in twin)
        yield from [("sent value replaced", other)] if other != twin else []
    elif type(twin) is int and twin in sent:
        yield "sent value replaced", twin + chance.choice([1, 7, 100])


def column_faults(live: Json, twin: Json, chance: random.Random) -> Iterator[tuple[str, Json]]:
    """For a list of objects: one field wrong by the same amount in all of them."""
    if not (isinstance(twin, list) and isinstance(live, list) and len(live) == len(twin) > 1):
        return
    if all(isinstance(item, dict) for item in live + twin):
        for name in twin[0]:
            ours, theirs = ([item.get(name) for item in side] for side in (live, twin))
            if ours == theirs and {*map(type, theirs)} == {int} and not _ID_NAME.search(name):
                gap = chance.choice([2, 4, 100, 273])
                yield "column at a constant gap", [{**item, name: item[name] + gap} for item in twin]


def scalars_of(value: Json) -> set[Json]:
    if isinstance(value, dict | list):
        return set().union(*map(scalars_of, value.values() if isinstance(value, dict) else value))
    return {value} if type(value) in (int, str) else set()


def _read(value: Json) -> datetime | None:
    if not (isinstance(value, str) and _STAMP.fullmatch(value) and value > "1971"):
        return None
    moment = datetime.fromisoformat(value)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _spelled(moment: datetime, like: str) -> str:
    """In the layout and the zone of another time."""
    zone = re.search(r"Z$|[+-]\d\d:\d\d$|$", like)
    assert zone is not None
    wall = moment.astimezone(datetime.fromisoformat(like).tzinfo or UTC).replace(tzinfo=None)
    return wall.isoformat(like[10], "microseconds")[: zone.start()].ljust(zone.start(), "0") + zone[0]
