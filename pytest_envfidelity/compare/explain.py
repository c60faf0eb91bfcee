"""A hint for a failed list whose items have no key: which item is nearest to which, and what changed in it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any, TypeAlias

from pytest_envfidelity.core import jsonvalue, pointer
from pytest_envfidelity.core.excerpts import value_excerpts
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import counted, printable

_Keys: TypeAlias = tuple[str, ...]

MAX_ITEMS = 200
MAX_UNMATCHED = 20
MAX_VALUES = 2000
"""Limits on a list, on its items without an equal, and on the values in those: deepdiff is slow."""

_ITEMS_SHOWN = 2
_CHANGES_SHOWN = 3
_NEAREST_TRIED = 2
_VALUE_UNITS = 40


class _Item:
    """An object or an array, taken apart."""

    def __init__(self, value: Json) -> None:
        self.value = value
        self.containers: dict[_Keys, type] = {}
        self.scalars: dict[_Keys, Json] = {}
        self._add(value, ())
        self.spelled = {(keys, repr(scalar)) for keys, scalar in self.scalars.items()}

    def _add(self, container: Json, keys: _Keys) -> None:
        self.containers[keys] = type(container)
        for key, member in container.items() if isinstance(container, dict) else enumerate(container):
            if isinstance(member, jsonvalue.CONTAINERS):
                self._add(member, (*keys, str(key)))
            else:
                self.scalars[*keys, str(key)] = member


def explain(live_items: list[Json], env_items: list[Json]) -> str | None:
    """One line for people. None if no two items are near, or the lists are too large."""
    if max(len(live_items), len(env_items)) > MAX_ITEMS:
        return None
    texts, env_texts = ([jsonvalue.dumps(item, sort_keys=True) for item in side] for side in (live_items, env_items))
    unmatched, env_unmatched = _unmatched(texts, env_texts), _unmatched(env_texts, texts)
    if not unmatched or not env_unmatched or max(len(unmatched), len(env_unmatched)) > MAX_UNMATCHED:
        return None
    ours = {index: _Item(live_items[index]) for index in unmatched}
    theirs = {index: _Item(env_items[index]) for index in env_unmatched}
    if sum(len(item.scalars) for item in (*ours.values(), *theirs.values())) > MAX_VALUES:
        return None
    hints: list[str] = []
    for one, item in ours.items():
        # Shared values shortlist the pairs, and the number of changes decides among them.
        shared = Counter({other: len(item.spelled & theirs[other].spelled) for other in theirs})
        changes = {other: _changes(item, theirs[other]) for other, count in shared.most_common(_NEAREST_TRIED) if count}
        nearest = min(changes, key=lambda other: len(changes[other]), default=None)
        if nearest is not None and changes[nearest]:
            del theirs[nearest]
            hints.append(f"item {one} is nearest to the environment's item {nearest}: {_listed(changes[nearest])}")
        if len(hints) == _ITEMS_SHOWN:
            break
    return printable("; ".join(hints)) or None


def _unmatched(texts: list[bytes], others: list[bytes]) -> list[int]:
    """The indexes of the objects and arrays that have no equal among `others`."""
    left = Counter(others)
    indexes = []
    for index, text in enumerate(texts):
        left[text] -= 1
        if left[text] < 0 and text.startswith((b"{", b"[")):
            indexes.append(index)
    return indexes


def _changes(live: _Item, env: _Item) -> list[str]:
    if live.containers != env.containers or live.scalars.keys() != env.scalars.keys():
        return _changes_in_structure(live.value, env.value)
    values = ((keys, live.scalars[keys], env.scalars[keys]) for keys, _ in live.spelled - env.spelled)
    return sorted(_changed(keys, ours, theirs) for keys, ours, theirs in values if not jsonvalue.same(ours, theirs))


def _changes_in_structure(live: Json, env: Json) -> list[str]:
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
            if kind.endswith(("_removed", "_added")):
                changes.append(f"{pointer.join(keys)} is {'extra' if kind.endswith('_added') else 'missing'}")
            elif not jsonvalue.same(level.t1, level.t2):
                changes.append(_changed(keys, level.t1, level.t2))
    return sorted(changes)


def _changed(keys: Sequence[str | int], live: Json, env: Json) -> str:
    ours, theirs = value_excerpts(live, env, _VALUE_UNITS)
    return f"{pointer.join(keys) or 'the item'} is {theirs}, not {ours}"


def _listed(changes: list[str]) -> str:
    more = len(changes) - _CHANGES_SHOWN
    return ", ".join(changes[:_CHANGES_SHOWN]) + (f", and {counted(more, 'more change')}" if more > 0 else "")
