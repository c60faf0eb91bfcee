"""The best that the calls still to come can reach."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence


class Outlook:
    """For rows of scores by column: the highest sum of a chain that goes on in both row and column.

    That sum rises in steps as the first column moves left. The rows are taken in from last to first, and undoing them
    one by one then answers for each row in turn, in memory that grows with the scores given.
    """

    def __init__(self, rows: Sequence[Mapping[int, int]], columns: int) -> None:
        self._edges, self._totals = [-columns], [0]
        """Where each step is, as its column negated, and how high. Both ascend, so most changes are at the end."""
        self._undo: list[list[tuple[int, list[int], list[int]]]] = []
        for row in reversed(rows):
            totals = [(column, score + self.best_from(column + 1)) for column, score in row.items()]
            self._undo.append(
                [self._raise(column, total) for column, total in totals if total > self.best_from(column)]
            )

    def pass_row(self) -> None:
        """From now on, count only the rows after the first one left."""
        for at, edges, totals in reversed(self._undo.pop()):
            self._edges[at : at + 1], self._totals[at : at + 1] = edges, totals

    def best_from(self, column: int) -> int:
        """The highest sum that uses no earlier column."""
        return self._totals[bisect_right(self._edges, -column) - 1]

    def _raise(self, column: int, total: int) -> tuple[int, list[int], list[int]]:
        """Adds a step. Gives its index, and the steps that it covers."""
        at = bisect_left(self._edges, -column)
        covered = slice(at, bisect_right(self._totals, total, at))
        earlier = at, self._edges[covered], self._totals[covered]
        self._edges[covered], self._totals[covered] = [-column], [total]
        return earlier
