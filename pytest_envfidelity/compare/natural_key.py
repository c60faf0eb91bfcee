"""Pairing the objects of two arrays by a text field that tells them apart."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import utf16_order
from pytest_envfidelity.redaction.placeholders import REDACTED


def all_objects(live: Sequence[Json], env: Sequence[Json]) -> bool:
    return {*map(type, live), *map(type, env)} == {dict}


def keyed_pairings(
    live: Sequence[Json], env: Sequence[Json], eligible: Callable[[str, str], bool]
) -> Iterator[list[tuple[int, int]]]:
    """For each field that is a key on both sides, in the order of their names: the indexes that it pairs.

    `eligible` gets a field's name and its first value.
    """
    if not live or not env:
        return
    names = [name for name, value in live[0].items() if type(value) is str and eligible(name, value)]
    for name in sorted(names, key=utf16_order):
        ours = _index(live, name)
        theirs = ours and _index(env, name)
        if ours and theirs:
            yield [(index, theirs[value]) for value, index in ours.items() if value in theirs]


def _index(items: Sequence[Json], name: str) -> dict[str, int] | None:
    """Where each value of a field is, if every item has a text of its own there."""
    index: dict[str, int] = {}
    for position, item in enumerate(items):
        value = item.get(name)
        if type(value) is not str or not value or value in index:
            return None
        index[value] = position
    return None if REDACTED in index else index
