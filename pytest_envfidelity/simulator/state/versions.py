"""A mapping of which every version stays readable, though a change copies nothing."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import count
from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class _Shared(Generic[K, V]):
    """The one dictionary of all versions. It holds the version that was last used."""

    def __init__(self, entries: Mapping[K, V]) -> None:
        self.entries = dict(entries)
        self.ranks = dict(zip(entries, count()))
        self.fresh_ranks = count(len(entries))

    def swap(self, key: K, entry: tuple[int, V] | None) -> tuple[int, V] | None:
        """Give a key a rank and a value, or take it out. Returns what it had."""
        old = (self.ranks[key], self.entries[key]) if key in self.entries else None
        if entry:
            self.ranks[key], self.entries[key] = entry
        elif old:
            del self.ranks[key], self.entries[key]
        return old

    def is_last(self, rank: int) -> bool:
        return not self.entries or rank > self.ranks[next(reversed(self.entries))]

    def sort(self) -> None:
        self.entries = {key: self.entries[key] for key in sorted(self.entries, key=self.ranks.__getitem__)}


class Version(Generic[K, V]):
    """Only the version in use has the dictionary. Each other knows how it differs from a neighbour nearer to that one.

    So going to another version costs the changes between the two, and a sort if a removed key comes back.
    """

    __slots__ = ("_difference", "_shared")

    def __init__(self, shared: _Shared[K, V]) -> None:
        self._shared = shared
        self._difference: tuple[Version[K, V], K, tuple[int, V] | None] | None = None

    @classmethod
    def of(cls, entries: Mapping[K, V]) -> Version[K, V]:
        return cls(_Shared(entries))

    def entries(self) -> dict[K, V]:
        """Not to be changed, and valid only until another version is made or used."""
        if self._difference:
            self._restore()
        return self._shared.entries

    def ranks(self) -> dict[K, int]:
        """Numbers that rise in the order of the entries, and are valid as long."""
        self.entries()
        return self._shared.ranks

    def changed(self, key: K, value: V | None) -> Version[K, V]:
        """With this value for the key, which comes last if it is new. None takes it out."""
        shared, ranks = self._shared, self.ranks()
        entry = None if value is None else (ranks[key] if key in ranks else next(shared.fresh_ranks), value)
        later = Version(shared)
        self._difference = (later, key, shared.swap(key, entry))
        return later

    def _restore(self) -> None:
        shared, way, version, is_sorted = self._shared, [], self, True
        while version._difference:
            way.append((version, *version._difference))
            version = version._difference[0]
        for version, neighbour, key, entry in reversed(way):
            if entry and key not in shared.entries:
                is_sorted = is_sorted and shared.is_last(entry[0])
            neighbour._difference, version._difference = (version, key, shared.swap(key, entry)), None
        if not is_sorted:
            shared.sort()
