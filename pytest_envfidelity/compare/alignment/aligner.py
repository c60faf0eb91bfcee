"""Pairing two sequences of calls in order, so that a step without a partner leaves the others in place."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence

from pytest_envfidelity.compare.alignment.outlook import Outlook
from pytest_envfidelity.compare.alignment.partners import Partners
from pytest_envfidelity.compare.alignment.scores import SAME_WORDS, Scorer
from pytest_envfidelity.compare.alignment.shape import Shape

_WHOLE_GROUP = 24
_REACH = 2
"""In a larger group of like calls, only those this near to a likely rank are scored, which keeps the work linear."""


class Aligner:
    """Knows both sides' requests, and finds a partner for each call of the left side in turn."""

    def __init__(self, left: Sequence[Shape], right: Sequence[Shape], names: Collection[str] = ()) -> None:
        self._left, self._right = left, right
        self._scorer = Scorer(left, right, names)
        self._groups = _groups(right)
        self._scorer.partners = self._learn_partners()
        self._rows = _score_rows(left, right, self._scorer)
        self.rewind()

    def rewind(self) -> None:
        self._outlook = Outlook(self._rows, len(self._right))
        self._row = self._column = 0
        self._guess: tuple[Shape, int] | None = None

    def partner(self, index: int, sent: Shape | None = None) -> int | None:
        """The partner of left call `index`, which is later than any asked for before.

        `sent` is that call as it was made, if translation may have changed its ids.
        """
        for _ in range(self._row, index + 1):
            self._outlook.pass_row()
        self._row = index + 1
        recorded, scores = self._left[index], self._rows[index]
        if sent is None or sent == recorded:
            sent = recorded
        else:
            columns = {*scores, *self._next_like(sent)}
            scores = {each: self._scorer.score_translated(recorded, sent, self._right[each]) for each in columns}
        chosen = _choose(scores, self._outlook, self._column)
        if self._guess and sent != recorded and (chosen is None or self._right[chosen] != sent):
            # An earlier call took a partner for want of better. Its owner may have come after all.
            guesser, column = self._guess
            if self._right[column] == sent and guesser != recorded:
                chosen = column
        if chosen is not None:
            self._column = chosen + 1
            self._guess = None if self._right[chosen] == sent else (recorded, chosen)
        return chosen

    def moved(self, left: Iterable[int], right: Iterable[int]) -> Iterator[tuple[int, int]]:
        """Among calls that found no partner in order, those that are the same call made at another time."""
        waiting: defaultdict[Hashable, list[int]] = defaultdict(list)
        for column in right:
            for key in _keys(self._right[column])[1:]:
                waiting[key].append(column)
        taken: set[int] = set()
        for row in left:
            for key in reversed(_keys(self._left[row], self._scorer.partners)[1:]):
                near = waiting[key][:_WHOLE_GROUP]
                waiting[key][:_WHOLE_GROUP] = free = [column for column in near if column not in taken]
                fitting = (each for each in free if self.is_same_call(row, each))
                if (found := next(fitting, None)) is not None:
                    taken.add(found)
                    yield row, found
                    break

    def is_same_call(self, row: int, column: int) -> bool:
        """Whether the two have the same words, and no id that belongs to another call."""
        return self._scorer.score(self._left[row], self._right[column]) >= SAME_WORDS

    def _next_like(self, sent: Shape) -> Iterator[int]:
        for key in _keys(sent):
            group = self._groups.get(key, [])
            start = bisect_left(group, self._column)
            yield from group[start : start + 2 * _REACH]

    def _learn_partners(self) -> Partners:
        """Align by words alone, once as early and once as late as ties allow. What both ways agree on is sure."""
        left, right = self._left, self._right
        if [(shape.route, shape.words) for shape in left] == [(shape.route, shape.words) for shape in right]:
            early = late = [(index, index) for index in range(len(left))]
        else:
            rows = _score_rows(left, right, self._scorer)
            last_row, last_column = len(left) - 1, len(right) - 1
            mirrored = [{last_column - column: score for column, score in row.items()} for row in reversed(rows)]
            early = _chain(rows, len(right))
            late = [(last_row - row, last_column - column) for row, column in _chain(mirrored, len(right))]
        sure = sorted(set(early) & set(late))
        return Partners(
            left,
            right,
            sure=[(left[row], right[column]) for row, column in sure if left[row].words == right[column].words],
            possible=[(left[row], right[column]) for row, column in (*early, *late)],
        )


def _keys(shape: Shape, partners: Partners | None = None) -> tuple[Hashable, ...]:
    """The groups of a call, from wide to narrow. With `partners`, the last is that of its expected partner."""
    ids = frozenset((place, (partners and partners.expected(each)) or each[1]) for place, each in shape.ids.items())
    return shape.route, (shape.route, shape.words), (shape.route, shape.words, ids)


def _groups(shapes: Sequence[Shape]) -> dict[Hashable, list[int]]:
    groups: dict[Hashable, list[int]] = {}
    for index, shape in enumerate(shapes):
        for key in _keys(shape):
            groups.setdefault(key, []).append(index)
    return groups


def _score_rows(left: Sequence[Shape], right: Sequence[Shape], scorer: Scorer) -> list[dict[int, int]]:
    """For each left call, the scores of the right calls that could be its partner."""
    groups = _groups(right)
    keys = [_keys(shape, scorer.partners) for shape in left]
    totals = Counter(key for each in keys for key in each)
    seen = Counter[Hashable]()
    rows = []
    for shape, own_keys in zip(left, keys, strict=True):
        columns: set[int] = set()
        for key in own_keys:
            columns.update(_near(groups.get(key, []), seen[key], totals[key]))
            seen[key] += 1
        rows.append({column: score for column in sorted(columns) if (score := scorer.score(shape, right[column]))})
    return rows


def _near(group: list[int], rank: int, total: int) -> list[int]:
    """The members about as far from the group's start, or from its end, as `rank` is among `total`."""
    if len(group) <= _WHOLE_GROUP:
        return group
    centres = (rank, rank + len(group) - total)
    return [each for centre in centres for each in group[max(centre - _REACH, 0) : max(centre + _REACH + 1, 0)]]


def _chain(rows: Sequence[dict[int, int]], columns: int) -> list[tuple[int, int]]:
    outlook, column, pairs = Outlook(rows, columns), 0, []
    for row, scores in enumerate(rows):
        outlook.pass_row()
        if (chosen := _choose(scores, outlook, column)) is not None:
            pairs.append((row, chosen))
            column = chosen + 1
    return pairs


def _choose(scores: dict[int, int], outlook: Outlook, first: int) -> int | None:
    """The earliest column that leads to the highest sum, or None if going without does better."""
    totals = {each: score + outlook.best_from(each + 1) for each, score in scores.items() if score and each >= first}
    best = min(totals, key=lambda each: (-totals[each], each), default=None)
    return best if best is not None and totals[best] >= outlook.best_from(first) else None
