"""Whether two times inside texts are the same time, each on its side's clock."""

from __future__ import annotations

import re
from datetime import UTC, datetime
from typing import NamedTuple

from pytest_envfidelity.compare.options import Judged

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_EPOCH = re.compile(r"(?P<seconds>\d{10})(?:\d{3}|\.\d+)?")
_TIME = r"(?:.(?P<hour>\d\d)(?::|%3A|-)(?P<minute>\d\d)(?:(?::|%3A|-)(?P<second>\d\d))?)?"
_LAYOUTS = (
    re.compile(rf"(?P<year>\d{{4}})-(?P<month>\d\d)-(?P<day>\d\d){_TIME}"),
    re.compile(rf"(?P<day>\d\d?) (?P<month>[A-Z][a-z]{{2}}) (?P<year>\d{{4}}){_TIME}"),
    re.compile(rf"(?P<month>[A-Z][a-z]{{2}})[a-z]*\.? (?P<day>\d\d?), (?P<year>\d{{4}}){_TIME}"),
)


class Clocks(NamedTuple):
    """When each side answered, in seconds since 1970."""

    live: float
    env: float

    def drift(self, live: str, env: str) -> float | None:
        """How far `env` is from where it may be. None if either spells no time.

        A time may stay, or move with its side's clock. A past one may also lie between, as a stamp from seeding does.
        """
        ours, theirs = _seconds(live), _seconds(env)
        if ours is None or theirs is None:
            return None
        earlier, later = sorted((ours, ours + self.env - self.live))
        if ours < self.live and earlier <= theirs <= later:
            return 0
        return min(abs(theirs - earlier), abs(theirs - later))


def clocks_of(step: Judged) -> Clocks:
    if not (step.call and step.call.started and step.env):
        return Clocks(0, 0)
    answered = step.env.facts.answered[0] if step.env.facts.answered else datetime.now(UTC)
    return Clocks(step.call.started.timestamp(), answered.timestamp())


def _seconds(text: str) -> float | None:
    """The zone is left aside: it stands outside the piece, and so must be the same on both sides."""
    if found := _EPOCH.fullmatch(text):
        return int(found["seconds"])
    if not (found := next(filter(None, (layout.search(text) for layout in _LAYOUTS)), None)):
        return None
    try:
        month = int(found["month"]) if found["month"].isdigit() else _MONTHS.index(found["month"]) + 1
        day, hour, minute, second = (int(found[name] or 0) for name in ("day", "hour", "minute", "second"))
        return datetime(int(found["year"]), month, day, hour, minute, second, tzinfo=UTC).timestamp()
    except ValueError:
        return None
