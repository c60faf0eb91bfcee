"""A hint for a failed list whose items have no key: which item is nearest to which, and what changed in it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

from pytest_envfidelity.core import jsonvalue, pointer, secrets
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import counted, cut, printable

MAX_ITEMS = 200
MAX_UNMATCHED = 20
MAX_VALUES = 2000
"""Limits on a list, on its items without an equal, and on the values in those: deepdiff is slow."""

_ITEMS_SHOWN = 2
_CHANGES_SHOWN = 3
_NEAREST_TRIED = 2
_VALUE_UNITS = 40


def explain(live_items: list[Json], env_items: list[Json]) -> str | None:
    """One line for people, with credentials masked. None if no two items are near, or the lists are too large."""
    if max(len(live_items), len(env_items)) > MAX_ITEMS:
        return None
    ours, theirs = _unmatched(live_items, env_items), _unmatched(env_items, live_items)
    if not ours or not theirs or max(len(ours), len(theirs)) > MAX_UNMATCHED:
        return None
    our_values = {index: set(_values(live_items[index])) for index in ours}
    their_values = {index: set(_values(env_items[index])) for index in theirs}
    if sum(map(len, (*our_values.values(), *their_values.values()))) > MAX_VALUES:
        return None
    # Shared values shortlist the pairs, and deepdiff decides among them.
    shared = {one: Counter({other: len(our_values[one] & their_values[other]) for other in theirs}) for one in ours}
    hints: list[str] = []
    for one in ours:
        shortlist = [other for other, count in shared[one].most_common() if count and other in theirs]
        changes = {other: _changes(live_items[one], env_items[other]) for other in shortlist[:_NEAREST_TRIED]}
        nearest = min(changes, key=lambda other: len(changes[other]), default=None)
        if nearest is not None and changes[nearest]:
            theirs.remove(nearest)
            hints.append(f"item {one} is nearest to the environment's item {nearest}: {_listed(changes[nearest])}")
        if len(hints) == _ITEMS_SHOWN:
            break
    return printable("; ".join(hints)) or None


def _unmatched(items: list[Json], others: list[Json]) -> list[int]:
    """The indexes of the objects and arrays that have no equal among `others`."""
    left = Counter(jsonvalue.dumps(item, sort_keys=True) for item in others)
    indexes = []
    for index, item in enumerate(items):
        text = jsonvalue.dumps(item, sort_keys=True)
        left[text] -= 1
        if left[text] < 0 and isinstance(item, dict | list):
            indexes.append(index)
    return indexes


def _values(value: Json, place: str = "") -> Iterator[tuple[str, bytes]]:
    if isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _values(member, pointer.child(place, key))
    else:
        yield place, jsonvalue.dumps(value)


def _changes(live: Json, env: Json) -> list[str]:
    from deepdiff import DeepDiff

    try:
        found: Any = DeepDiff(
            live,
            env,
            view="tree",
            ignore_private_variables=False,
            threshold_to_diff_deeper=0,
            zip_ordered_iterables=True,
            ignore_nan_inequality=True,
        )
    except RecursionError:
        return []
    changes = []
    for kind, levels in found.items():
        for level in levels:
            keys = level.path(output_format="list")
            place, secret = pointer.join(keys) or "the item", any(secrets.is_secret_name(str(key)) for key in keys)
            if kind.endswith("_removed"):
                changes.append(f"{place} is missing")
            elif kind.endswith("_added"):
                changes.append(f"{place} is extra")
            elif not jsonvalue.same(level.t1, level.t2):
                changes.append(f"{place} is {_short(level.t2, secret)}, not {_short(level.t1, secret)}")
    return sorted(changes)


def _short(value: Json, secret: bool) -> str:
    return cut(jsonvalue.dumps_text(secrets.mask(value, secret)), _VALUE_UNITS)


def _listed(changes: list[str]) -> str:
    more = len(changes) - _CHANGES_SHOWN
    return ", ".join(changes[:_CHANGES_SHOWN]) + (f", and {counted(more, 'more change')}" if more > 0 else "")
