"""Parts of today's date that stand alone or inside a name, as in `INV-2026-0001` or `/uploads/2026/05/`."""

from __future__ import annotations

from datetime import UTC, datetime

from pytest_envfidelity.compare.inferred.context import Context
from pytest_envfidelity.compare.inferred.names import plain_words

_WHOLE = ("%Y", "%Y%m")
_AFTER = {"%m": "%Y", "%d": "%Y%m"}
"""Two digits are too few to tell, so the larger parts must stand before them."""
_NAMED = ("year", "month", "day")
_LONGEST = 6


def are_today(context: Context, live: str, env: str, name: str = "", before: str = "") -> bool:
    """Whether two numbers are the same part of each side's date. `name` is the field, and `before` the text before."""
    if len(live) > _LONGEST or len(env) > _LONGEST or context.step is None:
        return False
    digits = "".join(filter(str.isdigit, before[-10:])) if before[-2:-1].isdigit() else ""
    part = next((word for word in _NAMED if plain_words(name) in ([word], ["current", word])), None)
    if not (part or digits or live.startswith("20")):
        return False
    timeline = context.stamps.timeline
    for zone in timeline.zones:
        ours = _day(timeline.live[0].starts[context.step] + zone)
        for theirs in (_day(watch.starts[context.step] + zone) for watch in timeline.env):
            layouts = [*_WHOLE, *(layout for layout, lead in _AFTER.items() if digits.endswith(f"{ours:{lead}}"))]
            if any((live, env) == (f"{ours:{layout}}", f"{theirs:{layout}}") for layout in layouts):
                return True
            if part and (int(live), int(env)) == (getattr(ours, part), getattr(theirs, part)):
                return True
    return False


def _day(instant: float) -> datetime:
    return datetime.fromtimestamp(min(max(instant, 0), 2e10), UTC)
