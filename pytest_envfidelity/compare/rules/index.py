"""Many paths, matched in one walk."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Generic, TypeVar

from pytest_envfidelity.compare.rules.paths import Key, Selector, Wildcard
from pytest_envfidelity.core.jsonvalue import CONTAINERS, Json

Entry = TypeVar("Entry")


class _Node:
    """A node of the trie of all paths."""

    __slots__ = ("children", "ends", "repeats")

    def __init__(self, *, repeats: bool = False) -> None:
        self.children: dict[Selector, _Node] = {}
        self.ends: list[int] = []
        self.repeats = repeats


class Place(Generic[Entry]):
    """How far the paths have come at one place in a value."""

    __slots__ = ("_all", "_nodes", "entries")

    def __init__(self, nodes: Iterable[_Node], all_entries: Sequence[Entry]) -> None:
        reached = list(nodes)
        reached += [deeper for node in reached if (deeper := node.children.get(Wildcard.DESCEND))]
        self._nodes = tuple(dict.fromkeys(reached))
        self._all = all_entries
        self.entries = [all_entries[number] for number in sorted(end for node in self._nodes for end in node.ends)]
        """Those whose path ends here, in the order of their file."""

    def below(self, key: Key) -> Place[Entry] | None:
        """The place of a member or item. None if no path leads through it."""
        fitting = (key, Wildcard.ANY) if isinstance(key, str) else (key, str(key), Wildcard.ANY, Wildcard.ITEMS)
        nodes = [node for node in self._nodes if node.repeats]
        nodes += [node.children[each] for node in self._nodes for each in fitting if each in node.children]
        return Place(nodes, self._all) if nodes else None

    def along(self, keys: Sequence[Key]) -> Iterator[tuple[Entry, bool]]:
        """The entries for the place that `keys` lead to (True), and for those that hold it (False)."""
        place: Place[Entry] | None = self
        depth = 0
        while place:
            yield from ((entry, depth == len(keys)) for entry in place.entries)
            place = place.below(keys[depth]) if depth < len(keys) else None
            depth += 1

    def within(self, value: Json) -> Iterator[tuple[Entry, Json]]:
        """Each entry whose path names something in `value`, with what it names."""
        yield from ((entry, value) for entry in self.entries)
        if isinstance(value, CONTAINERS):
            for key, member in value.items() if isinstance(value, dict) else enumerate(value):
                if place := self.below(key):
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
