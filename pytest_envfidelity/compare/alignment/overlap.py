"""Reads that were under way at the same time, and so have no order."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from pytest_envfidelity.compare.polling.reads import is_read
from pytest_envfidelity.core.messages import Span
from pytest_envfidelity.recording.model import Exchange


class Overlaps:
    """Of one side's calls, by their indexes. It keeps their times, and no answers."""

    def __init__(self, exchanges: Iterable[Exchange]) -> None:
        self._spans: list[Span | None] = []
        self.reads: list[bool] = []
        self.crowded: set[int] = set()
        """The reads that overlap another."""
        longest = None
        for at, exchange in enumerate(exchanges):
            self.reads.append(bool(exchange.call and is_read(exchange.call)))
            self._spans.append(span := exchange.span if self.reads[at] else None)
            if longest is not None and self.overlap(longest, at):
                self.crowded |= {longest, at}
            if span and (longest is None or span[1] > (self._spans[longest] or span)[1]):
                longest = at

    def overlap(self, one: int, other: int) -> bool:
        ours, theirs = self._spans[one], self._spans[other]
        return bool(ours and theirs and ours[0] < theirs[1] and theirs[0] < ours[1])


def untangled(left: Overlaps, right: Overlaps, pairs: Sequence[tuple[int, int]]) -> list[int]:
    """The right side's indexes, with reads in their partners' order wherever they overlapped on either side."""
    partners = {column: row for row, column in pairs}
    order: list[int] = []
    for column in range(len(right.reads)):
        at = place = len(order)
        row = partners.get(column)
        while row is not None and at and right.reads[column] and right.reads[earlier := order[at - 1]]:
            at -= 1
            if earlier in partners:
                if partners[earlier] < row:
                    break
                if not (right.overlap(earlier, column) or left.overlap(partners[earlier], row)):
                    break
                place = at
        order.insert(place, column)
    return order
