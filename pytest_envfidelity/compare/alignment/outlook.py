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
            self._undo.append({})
            for column, total in totals:
                self._raise(column, total)

    def pass_row(self) -> None:
        """From now on, count only the rows after the first one left."""
        for node, total in self._undo.pop().items():
            self._tree[node] = total

    def best_from(self, column: int) -> int:
        """The highest sum that uses no earlier column."""
        tree, best = self._tree, 0
        node = len(tree) - 1 - column
        while node > 0:
            best = max(best, tree[node])
            node &= node - 1
        return best

    def _raise(self, column: int, total: int) -> None:
        tree, undo = self._tree, self._undo[-1]
        node = len(tree) - 1 - column
        while node < len(tree) and tree[node] < total:
            undo.setdefault(node, tree[node])
            tree[node] = total
            node += node & -node
