"""A difference as an entry records it: where it is, and how wrong the value is."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from itertools import zip_longest

from pytest_envfidelity.core.excerpts import excerpts
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.report.known.sketches import fits
from pytest_envfidelity.trees.formats import LINES

Mark = dict[str, Json]
"""`category`, `pointer`, perhaps `header` or the format that it is `in`, then those of DETAILS that suit it."""

DETAILS = ("live", "env", "lacks", "adds", "parts")
WHOLE_BODY: Mark = {"category": "value", "pointer": ""}
"""How format 1 recorded any difference between two bodies that are no JSON."""

_SUBJECTS = {
    "live": "the application's value",
    "env": "the environment's value",
    "lacks": "what the environment lacks",
    "adds": "what the environment adds",
}
_SHOWN_UNITS = 100
_FIRST = re.compile(r"/0(?=/|$)")
_INDEX = re.compile(r"(?<=/)\d+(?=/|$)")


def is_blind(mark: Mark) -> bool:
    """Whether it fits any value, as those from format 1 do."""
    return mark.keys().isdisjoint(DETAILS)


def place_of(mark: Mark) -> str:
    if "header" in mark:
        return f"{mark['category']} in header {mark['header']}"
    return f"{mark['category']} at {mark['pointer']}" if mark["pointer"] else str(mark["category"])


def matched(known: Sequence[Mark], found: Sequence[Mark], *, reordered: bool) -> list[tuple[Mark | None, Mark | None]]:
    """Each known mark with the one found at its place, if any. Where a place has several, the same faults pair first.

    `reordered` says that the application now gives its items in another order, so that indexes mean nothing.
    """
    pairs: list[tuple[Mark | None, Mark | None]] = []
    if WHOLE_BODY in known and any("in" in mark for mark in found):
        whole = known[known.index(WHOLE_BODY)]
        pairs += [(whole, mark) for mark in found if "in" in mark]
        known, found = [mark for mark in known if mark is not whole], [mark for mark in found if "in" not in mark]
    places: dict[str, tuple[list[Mark], list[Mark]]] = defaultdict(lambda: ([], []))
    for side, marks in enumerate((known, found)):
        for mark in marks:
            places[_lasting_place(mark, reordered=reordered)][side].append(mark)
    for ours, theirs in places.values():
        others = []
        for mark in theirs:
            same = next((each for each in ours if not change(each, mark)), None)
            if same is None:
                others.append(mark)
            else:
                ours.remove(same)
                pairs.append((same, mark))
        pairs += zip_longest(ours, others)
    return pairs


def _lasting_place(mark: Mark, *, reordered: bool) -> str:
    """In the next recording a line may have moved, and an element that stood alone may be the first of several."""
    if mark.get("in") == "xml":
        return without_indexes(place_of(mark)) if reordered else _FIRST.sub("", place_of(mark))
    return _INDEX.sub("*", place_of(mark)) if reordered or mark.get("in") == LINES else place_of(mark)


def without_indexes(place: str) -> str:
    return re.sub(r"/\d+(?=/|$)", "", place)


def change(known: Mark, found: Mark) -> str | None:
    """How the fault at one place differs from the known one. None if it is the same fault."""
    if is_blind(known):
        return None
    if not _equally_far_apart(known, found):
        for name in ("env", "live", "lacks", "adds"):
            if not fits(known.get(name, ""), found.get(name, "")):
                then, now = excerpts(known.get(name, "nothing"), found.get(name, "nothing"), _SHOWN_UNITS)
                return f"{_SUBJECTS[name]} was {then}, now {now}"
    return _change_in_parts(known.get("parts", ()), found.get("parts", ()))


def _equally_far_apart(known: Mark, found: Mark) -> bool:
    """A count that is one too high stays so when both sides have more to count."""
    try:
        then, now = ([Decimal(mark.get(side, "")) for side in ("live", "env")] for mark in (known, found))
        return then[1] - then[0] == now[1] - now[0]
    except ArithmeticError:
        return False


def _change_in_parts(known: Sequence[Json], found: Sequence[Json]) -> str | None:
    waiting = list(known)
    for part in found:
        same = next((each for each in waiting if all(fits(each[name], text) for name, text in part.items())), None)
        if same is None:
            return f"new part: {_described(part)}"
        waiting.remove(same)
    return f"gone: {_described(waiting[0])}" if waiting else None


def _described(part: Json) -> str:
    live, env = excerpts(part["live"], part["env"], _SHOWN_UNITS)
    return f'"{env}" for "{live}"' + (f' after "{part["after"]}"' if part["after"] else "")
