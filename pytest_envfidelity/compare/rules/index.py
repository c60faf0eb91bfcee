"""Many paths, matched in one walk."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Generic, TypeVar

from pytest_envfidelity.compare.rules.paths import Key, Selector, Wildcard
from pytest_envfidelity.core import pointer
from pytest_envfidelity.core.jsonvalue import CONTAINERS, Json

Entry = TypeVar("Entry")

_ANY = (Wildcard.ANY, Wildcard.EACH)
_FIRST_ITEM = (0, "0", Wildcard.ITEMS, Wildcard.EACH)


class _Node:
    """A node of the trie of all paths."""

    __slots__ = ("children", "ends", "repeats")

    def __init__(self, *, repeats: bool = False) -> None:
        self.children: dict[Selector, _Node] = {}
        self.ends: list[int] = []
        self.repeats = repeats


class Place(Generic[Entry]):
    """How far the paths have come at one place in a value.

    With `optional_indexes`, as in XPath, a path without an index reaches every item, and a value that stands alone is
    also the first item of a list.
    """

    __slots__ = ("_all", "_is_root", "_nodes", "_optional_indexes", "entries")

    def __init__(self, nodes: Iterable[_Node], all_entries: Sequence[Entry], optional_indexes: bool = False) -> None:
        self._optional_indexes, self._is_root = optional_indexes, False
        reached = list(nodes)
        reached += [deeper for node in reached if (deeper := node.children.get(Wildcard.DESCEND))]
        self._nodes = tuple(dict.fromkeys(reached))
        self._all = all_entries
        self.entries = [all_entries[number] for number in sorted(end for node in self._nodes for end in node.ends)]
        """Those whose path ends here, in the order of their file."""

    def with_optional_indexes(self, optional_indexes: bool) -> Place[Entry]:
        """For the root of a record. A whole body is no element, so `body[0]` never names it."""
        if not optional_indexes:
            return self
        root = Place(self._nodes, self._all, optional_indexes)
        root._is_root = True
        return root

    def below(self, key: Key, value: Json = None) -> Place[Entry] | None:
        """The place of a member or item, which holds `value`. None if no path leads through it."""
        is_member = isinstance(key, str)
        fitting = (key, *_ANY) if is_member else (key, str(key), *_ANY, Wildcard.ITEMS)
        nodes = [node for node in self._nodes if node.repeats or (self._optional_indexes and not is_member)]
        nodes += [node.children[each] for node in self._nodes for each in fitting if each in node.children]
        if self._optional_indexes and is_member and not (self._is_root or isinstance(value, list)):
            nodes += [node.children[each] for node in nodes for each in _FIRST_ITEM if each in node.children]
        return Place(nodes, self._all, self._optional_indexes) if nodes else None

    def along(self, keys: Sequence[Key], value: Json = None) -> Iterator[tuple[Entry, bool]]:
        """The entries for the place in `value` that `keys` lead to (True), and for those that hold it (False)."""
        place: Place[Entry] | None = self
        for key in keys:
            if place is None:
                return
            yield from ((entry, False) for entry in place.entries)
            value = pointer.resolve(value, pointer.child("", key)) if self._optional_indexes else None
            place = place.below(key, value)
        yield from ((entry, True) for entry in (place.entries if place else ()))

    def within(self, value: Json) -> Iterator[tuple[Entry, Json]]:
        """Each entry whose path names something in `value`, with what it names."""
        yield from ((entry, value) for entry in self.entries)
        if isinstance(value, CONTAINERS):
            for key, member in value.items() if isinstance(value, dict) else enumerate(value):
                if place := self.below(key, member):
                    yield from place.within(member)


def root_of(paths: Iterable[tuple[Sequence[Selector], Entry]]) -> Place[Entry]:
    """The place at which all these paths start."""
    root = _Node()
    entries: list[Entry] = []
    for selectors, entry in paths:
        node = root
        for selector in selectors:
            node = node.children.setdefault(selector, _Node(repeats=selector is Wildcard.DESCEND))
        node.ends.append(len(entries))
        entries.append(entry)
    return Place([root], entries)
