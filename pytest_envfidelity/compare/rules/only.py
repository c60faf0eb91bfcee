"""The rule `only`: the members that a user's code reads. Whatever else an answer holds may differ."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from pytest_envfidelity.compare.results import Difference
from pytest_envfidelity.compare.rules.index import Place, root_of
from pytest_envfidelity.compare.rules.paths import Key, Selector, Wildcard
from pytest_envfidelity.core import pointer
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.trees.lines import Lines

_READ, _ON_THE_WAY = "read", "on the way"


class Wanted:
    """Paths into one part of an answer, its body or its headers."""

    def __init__(self, paths: Sequence[Sequence[Selector]], optional_indexes: bool) -> None:
        ways = [(way, _ON_THE_WAY) for path in paths for way in _ways_to(path)]
        self._root = root_of([*((path, _READ) for path in paths), *ways]).with_optional_indexes(optional_indexes)

    def is_in(self, value: Json) -> bool:
        """Whether a path names something, or ends early for want of items, as in the last page of a list."""
        return any(kind == _READ or found == [] for kind, found in self._root.within(value))

    def is_touched_by(self, difference: Difference, keys: Sequence[Key], live: Json) -> bool:
        """Code that reads `items[].id` also notices a lost item, and a missing `items`."""
        place: Place[str] | None = self._root
        for key in keys:
            if place is None or _READ in place.entries:
                break
            live = pointer.resolve(live, pointer.child("", key))
            place = place.below(key, live)
        if place is None:
            return False
        return bool(place.entries) or any(_holds_read(place, value) for value in difference.values or ())

    def picked_from(self, value: Json) -> Json:
        """Without the other members. Items keep their indexes."""
        return _picked(value, self._root)


def _ways_to(path: Sequence[Selector]) -> Iterator[Sequence[Selector]]:
    """The places that code must pass. Under `*` or at any depth, only the values show whether it passes."""
    yield ()
    for end, selector in enumerate(path[:-1], 1):
        if selector is Wildcard.DESCEND:
            return
        if selector not in (Wildcard.ANY, Wildcard.EACH):
            yield path[:end]


def _holds_read(place: Place[str], value: Json) -> bool:
    return any(kind == _READ for kind, _ in place.within(value))


def _picked(value: Json, place: Place[str] | None) -> Json:
    if place is None:
        return None
    if _READ in place.entries or isinstance(value, Lines):
        return value
    if isinstance(value, list):
        return [_picked(item, place.below(index)) for index, item in enumerate(value)]
    if isinstance(value, dict):
        return {
            key: _picked(member, below)
            for key, member in value.items()
            if (below := place.below(key, member)) and (below.entries or _holds_read(below, member))
        }
    return value if place.entries else None
