"""Objects that are entities of a known type, though they do not show its key under its name."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.conventions import LABELS
from pytest_envfidelity.simulator.discovery.bags import Bag
from pytest_envfidelity.simulator.values import grouped, text
from pytest_envfidelity.simulator.words import squash


def rename_field(bag: Bag, old: str, new: str) -> None:
    """Answers keep their spelling, because the field keeps its place."""
    for row in bag.rows:
        row.flat.fields = {new if name == old else name: value for name, value in row.flat.fields.items()}
        row.flat.places = {new if name == old else name: place for name, place in row.flat.places.items()}
    _forget_fields(bag)


def copy_field(bag: Bag, shown: str, hidden: str) -> None:
    for row in bag.rows:
        row.flat.set(hidden, row.flat.fields.get(shown))
    _forget_fields(bag)


def key_by_label(
    bag: Bag, key: str, known: Mapping[str, Mapping[str, Collection[str]]], keys: Mapping[str, Json]
) -> bool:
    """Gives each row the key of the one entity that has its label, if all have one."""
    for name in (name for name in bag.fields if squash(name) in LABELS):
        holders = grouped(((label, each) for each in known for label in known[each].get(name, ())), lambda p: p[0])
        found = [holders.get(text(row.flat.fields.get(name)), []) for row in bag.rows]
        if all(len(each) == 1 for each in found):
            for row, ((_, identity),) in zip(bag.rows, found, strict=True):
                row.flat.set(key, keys[identity])
            _forget_fields(bag)
            return True
    return False


def _forget_fields(bag: Bag) -> None:
    for cached in ("fields", "own_fields"):
        vars(bag).pop(cached, None)
