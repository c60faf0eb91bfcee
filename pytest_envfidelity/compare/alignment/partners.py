"""Which id of one recording stands for which id of the other, as far as their requests tell."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

from pytest_envfidelity.compare.alignment.shape import Id, Shape, is_sequential

Pairs: TypeAlias = Sequence[tuple[Shape, Shape]]

_OFFSETS_TRIED = 6


class Partners:
    """Three signs, the strongest first.

    A random token that both sides use is itself. Sequence ids under one word often lie a fixed distance apart. And an
    id keeps the partner that it has in calls which can pair in one way only.
    """

    def __init__(self, left: Sequence[Shape], right: Sequence[Shape], sure: Pairs, possible: Pairs) -> None:
        ours, theirs = ({each for shape in side for each in shape.ids.values()} for side in (left, right))
        self._forward = {each: each[1] for each in ours & theirs if not each[0]}
        self._backward = dict(self._forward)
        # Numbers such as a page size, or an id that is meant not to exist, stay put while real ids move.
        fixed = {one for one, other in _id_pairs(sure) if one == other}
        offsets = _offsets(ours - fixed, theirs - fixed, possible)
        for kind, token in ours - fixed:
            if kind in offsets:
                self._forward[kind, token] = str(int(token) + offsets[kind]).zfill(len(token) * token.startswith("0"))
        for (one, other), _ in Counter(_id_pairs(sure)).most_common():
            if one not in self._forward and other not in self._backward:
                self._forward[one], self._backward[other] = other[1], one[1]

    def expected(self, one: Id) -> str | None:
        return self._forward.get(one)

    def agree(self, one: Id, other: Id) -> bool | None:
        """None if nothing is known of either."""
        if one in self._forward:
            return self._forward[one] == other[1]
        return False if other in self._backward else None


def _id_pairs(pairs: Pairs) -> Iterator[tuple[Id, Id]]:
    for one, other in pairs:
        yield from ((each, other.ids[place]) for place, each in one.ids.items() if place in other.ids)


def _offsets(ours: set[Id], theirs: set[Id], possible: Pairs) -> dict[str, int]:
    """For each word, the distance that takes most of its numbers to the other side's, if it takes over half."""
    left, right = _numbers(ours), _numbers(theirs)
    votes: defaultdict[str, Counter[int]] = defaultdict(Counter)
    for (kind, one), (other_kind, other) in dict.fromkeys(_id_pairs(possible)):
        if kind and kind == other_kind:
            votes[kind][int(other) - int(one)] += 1
    overall = Counter(offset for counts in votes.values() for offset in counts if offset)
    usual, offsets = overall.most_common(_OFFSETS_TRIED), {}
    for kind, counts in votes.items():
        tried = [0, *(offset for offset, _ in counts.most_common(_OFFSETS_TRIED) + usual)]
        hits = {offset: sum(number + offset in right[kind] for number in left[kind]) for offset in tried}
        # On a tie, prefer a distance that other words show too, and else none.
        best = max(hits, key=lambda offset: (hits[offset], overall[offset] - (offset in counts) if offset else 0))
        if 2 * hits[best] > min(len(left[kind]), len(right[kind])):
            offsets[kind] = best
    return offsets


def _numbers(ids: Iterable[Id]) -> defaultdict[str, set[int]]:
    numbers = defaultdict[str, set[int]](set)
    for kind, token in ids:
        if is_sequential(token):
            numbers[kind].add(int(token))
    return numbers
