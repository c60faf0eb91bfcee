"""How much of two bodies agrees, counted in leaves: scalars, and arrays and objects with nothing in them."""

from __future__ import annotations

from collections.abc import Iterable

from pytest_envfidelity.compare.results import Difference
from pytest_envfidelity.core import pointer
from pytest_envfidelity.core.jsonvalue import CONTAINERS, Json
from pytest_envfidelity.trees.lines import Lines


def agreeing_share(live: Json, differences: Iterable[Difference]) -> float:
    """Of the leaves that either side has. Where one part stands in another's place, the larger of the two counts."""
    lost: dict[str, int] = {}
    filled: set[str] = set()  # empty in the application's body, and so no longer a leaf once both are laid together
    surplus = 0
    for difference in differences:
        sides: tuple[Json, Json] = difference.values or (None, None)
        at, (ours, theirs) = difference.pointer, sides
        if difference.category == "extra-field":
            surplus += _count([theirs])
            if pointer.resolve(live, holder := at.rpartition("/")[0]) == {}:
                filled.add(holder)
        elif difference.category == "length":
            alone, env_alone = difference.unpaired
            items = {f"{at}/{index}": _count([ours[index]]) for index in alone}
            lost |= items
            surplus += max(0, _count(theirs[index] for index in env_alone) - sum(items.values()))
            if not ours:
                filled.add(at)
        elif difference.category != "order":
            lost[at] = _count([pointer.resolve(live, at)])  # a wrong key loses all that it holds
            surplus += max(0, _count([theirs]) - lost[at])
    if not (lost or surplus):
        return 1.0
    own = _count([live]) - len(filled)
    if isinstance(live, Lines):
        own -= 1  # item 0 is no line
        if not live[-1] and f"/{len(live) - 1}" not in lost:
            own -= 1  # nothing follows the last line break
    wrong = sum(count for at, count in lost.items() if not _is_inside(at, lost))
    return max(0, own - wrong) / (own + surplus)


def _count(values: Iterable[Json]) -> int:
    count, waiting = 0, list(values)
    while waiting:
        value = waiting.pop()
        if value and isinstance(value, CONTAINERS):
            waiting += value.values() if isinstance(value, dict) else value
        else:
            count += 1
    return count


def _is_inside(at: str, parts: dict[str, int]) -> bool:
    while at:
        if (at := at.rpartition("/")[0]) in parts:
            return True
    return False
