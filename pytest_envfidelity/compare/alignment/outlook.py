"""The best that the calls still to come can reach."""

from __future__ import annotations

from collections.abc import Mapping, Sequence


class Outlook:
    """For rows of scores by column: the highest sum of a chain that goes on in both row and column.

    A Fenwick tree of maxima takes in the rows from last to first. Undoing them one by one then answers for each row
    in turn, in memory that grows with the scores given, not with rows times columns.
    """

    def __init__(self, rows: Sequence[Mapping[int, int]], columns: int) -> None:
        self._tree = [0] * (columns + 1)
        self._undo: list[dict[int, int]] = []
        for row in reversed(rows):
            totals = [(column, score + self.best_from(column + 1)) for column, score in row.items()]
            self._undo.append(self._raise(totals))

    def pass_row(self) -> None:
        """From now on, count only the rows after the first one left."""
        for node, total in self._undo.pop().items():
            self._tree[node] = total

    def best_from(self, column: int) -> int:
        """The highest sum that uses no earlier column."""
        tree, best = self._tree, 0
        node = len(tree) - 1 - column
        while node > 0:
            if tree[node] > best:
                best = tree[node]
            node &= node - 1
        return best

    def _raise(self, totals: list[tuple[int, int]]) -> dict[int, int]:
        """Gives the earlier value of each node that changed."""
        tree, size = self._tree, len(self._tree)
        earlier: dict[int, int] = {}
        for column, total in totals:
            node = size - 1 - column
            while node < size and tree[node] < total:
                earlier.setdefault(node, tree[node])
                tree[node] = total
                node += node & -node
        return earlier
