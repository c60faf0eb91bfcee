"""Which row of the baseline's table is which row of the environment's, and in which columns they differ."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from itertools import islice, starmap

from pytest_envfidelity.compare.rules.allowances import Allowances
from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.live.database.model import Row, Table
from pytest_envfidelity.live.database.origins import marks
from pytest_envfidelity.live.database.values import Cell, Reading, is_random

_TRIES, _LEAST_TRIES_PER_ROW = 40_000, 4
"""How many pairs are tried among rows that have no exact partner: all of a few hundred, and neighbours of more."""


def spelled(values: Iterable[Json]) -> bytes:
    """Equal for equal JSON values."""
    whole = [int(value) if isinstance(value, float) and value.is_integer() else value for value in values]
    return jsonvalue.dumps(whole, sort_keys=True)


class RowMatch:
    """The rows of one table: those that pair, and those that only the baseline (`lost`) or the environment has."""

    def __init__(
        self, name: str, live: Table, env: Table, reading: Reading, rules: Allowances, references: Mapping[str, str]
    ) -> None:
        self.name, self._reading, self._rules = name, reading, rules
        self._references = {column: references.get(column) for column in live.columns}
        self.shared = [column for column in live.columns if column in env.columns]
        self._columns = [column for column in self.shared if not rules.ignores_column(name, column)]
        keys = (table.key for table in (live, env) if table.key and set(table.key) <= set(self._columns))
        self.key = next(keys, ())
        self._is_numbered = live.is_numbered and self.key == live.key and not reading.exact
        if self._is_numbered:
            self._references[self.key[0]] = name
        self._content = [column for column in self._columns if column not in self.key]
        self._ruled = {
            column
            for column in (self._columns if rules.rule_labels else ())
            if rules.used_in_column(name, column, *(row[column] for row in (*live.rows, *env.rows)))
        }
        self.pairs: list[tuple[Row, Row]] = []
        self._guessed: set[int] = set()
        """The `id` of each baseline row that has its partner only as one of several like rows."""
        self.lost, self.added = self._in_order(live), self._in_order(env)

    def match(self) -> None:
        """From the surest evidence to the weakest. Each way gets only the rows that are still unmatched."""
        identity = self.key or self._columns
        if self._is_numbered:
            self._follow_numbering(self.key[0])
        self._pair_equal(
            lambda row: spelled(self._translated(row, column) for column in identity),
            lambda row: spelled(row[column] for column in identity),
        )
        self._pair_equal(lambda row: self._loose(row, of_env=False), lambda row: self._loose(row, of_env=True))
        if self._ruled:
            self._pair_nearest([column for column in self._columns if column not in self._ruled])
        for column in self._telling_columns():
            self._pair_nearest([column])
        self._pair_nearest([])

    def differing(self, live: Row, env: Row, gaps: list[float]) -> list[str]:
        """The verdict on one pair, once all tables are matched. The times that it lets through go to `gaps`."""
        reading, is_sure, found, stamps = self._reading, id(live) not in self._guessed, [], {}
        for column in self._columns:
            cell = Cell(live, env)
            if not self._same_value(column, cell) or (is_sure and not all(starmap(reading.made_up.add, cell.made_up))):
                found.append(column)
            elif cell.gaps:
                gaps += cell.gaps
                if (ours := reading.stamp(live[column], column)) and (theirs := reading.stamp(env[column], column)):
                    stamps[column] = ours, theirs
        found += reading.clocks.out_of_step(stamps) if is_sure and len(stamps) > 1 else ()
        return [column for column in found if not self._is_excused(column, Cell(live, env))]

    def _same(self, column: str, cell: Cell) -> bool:
        return self._same_value(column, cell) or self._is_excused(column, cell)

    def _same_value(self, column: str, cell: Cell) -> bool:
        live, env = cell.live_row[column], cell.env_row[column]
        if self._references[column] and type(live) is int:
            return jsonvalue.same(self._translated(cell.live_row, column), env)
        return self._reading.same(live, env, column, cell)

    def _is_excused(self, column: str, cell: Cell) -> bool:
        values = cell.live_row[column], cell.env_row[column]
        return column in self._ruled and self._rules.equal_in_column(self.name, column, *values)

    def _translated(self, live: Row, column: str) -> Json:
        return self._reading.translated(live[column], self._references[column])

    def _in_order(self, table: Table) -> list[Row]:
        """Storage order means nothing. Like rows come oldest first, which pairs them in the order of writing."""

        def rank(row: Row) -> tuple[list[Json], list[float], bytes]:
            values = spelled(row[column] for column in self._columns)
            times = [mark for mark in marks(values.decode(errors="replace")) if isinstance(mark, float)]
            return [row[column] for column in self.key if type(row[column]) is int], times, values

        return sorted(table.rows, key=rank)

    def _outline(self, row: Row, columns: Iterable[str], *, of_env: bool) -> bytes:
        return spelled(
            self._translated(row, column)
            if not of_env and self._references[column] and type(row[column]) is int
            else self._reading.outline(row[column], column, of_env=of_env)
            for column in columns
        )

    def _follow_numbering(self, column: str) -> None:
        """A counter may stand elsewhere on the two sides. New rows then pair at one distance."""
        numbers = self._reading.numbers[self.name]
        live, env = (
            {
                row[column]: self._outline(row, self._content, of_env=of_env)
                for row in rows
                if type(row[column]) is int and row[column] not in paired
            }
            for rows, paired, of_env in ((self.lost, numbers.forward, False), (self.added, numbers.backward, True))
        )
        distance = self._distance(live, env)
        for number in live:
            if number + distance in env:
                numbers.add(number, number + distance)
                if distance:
                    self._reading.number_pairs.add((str(number), str(number + distance)))

    def _distance(self, live: dict[int, bytes], env: dict[int, bytes]) -> int:
        if not live or not env or live.keys() == env.keys():
            return 0
        by_content = {content: number for number, content in env.items()}
        votes = Counter(by_content[content] - number for number, content in live.items() if content in by_content)
        choices = [0, min(env) - min(live), max(env) - max(live), *(distance for distance, _ in votes.most_common(3))]

        def explained(distance: int) -> int:
            return sum(
                env.get(number + distance) == content
                or (str(number), str(number + distance)) in self._reading.number_pairs
                for number, content in live.items()
            )

        return max(choices, key=explained)

    def _has_firm_key(self, row: Row, *, of_env: bool) -> bool:
        """Whether its partner must have this very key, which holds nothing random and no clock."""
        plain = spelled(row[column] if of_env else self._translated(row, column) for column in self.key)
        return bool(self.key) and plain == self._outline(row, self.key, of_env=of_env)

    def _loose(self, row: Row, *, of_env: bool) -> bytes | None:
        return None if self._has_firm_key(row, of_env=of_env) else self._outline(row, self._columns, of_env=of_env)

    def _pair_equal(self, of_live: Callable[[Row], bytes | None], of_env: Callable[[Row], bytes | None]) -> None:
        waiting: defaultdict[bytes | None, deque[int]] = defaultdict(deque)
        for index, row in enumerate(self.added):
            waiting[of_env(row)].append(index)
        waiting.pop(None, None)
        alone = {mark for mark, indexes in waiting.items() if len(indexes) == 1}
        own = [of_live(row) for row in self.lost]
        counts = Counter(own)
        lost, added = [], dict(enumerate(self.added))
        for row, mark in zip(self.lost, own, strict=True):
            if waiting.get(mark):
                self._pair(row, added.pop(waiting[mark].popleft()), is_sure=mark in alone and counts[mark] == 1)
            else:
                lost.append(row)
        self.lost, self.added = lost, list(added.values())

    def _telling_columns(self) -> list[str]:
        """The columns that tell most rows apart, best first, if the rows are too many to try each against each."""
        if not self.key or len(self.lost) * len(self.added) <= _TRIES:
            return []
        kinds = {name: len({self._outline(row, [name], of_env=True) for row in self.added}) for name in self._content}
        return sorted((name for name in kinds if 2 * kinds[name] > len(self.added)), key=lambda name: -kinds[name])

    def _pair_nearest(self, columns: list[str]) -> None:
        """Try the rows that are alike in `columns` against each other."""
        alike: defaultdict[bytes, deque[int]] = defaultdict(deque)
        for index, row in enumerate(self.added):
            alike[self._outline(row, columns, of_env=True)].append(index)
        tries = max(_TRIES // max(len(self.lost), 1), _LEAST_TRIES_PER_ROW)
        lost, added = [], dict(enumerate(self.added))
        for row in self.lost:
            others = alike[self._outline(row, columns, of_env=False)]
            distances = ((self._differences(row, added[index]), index) for index in islice(others, tries))
            near = sorted((count, index) for count, index in distances if count is not None)
            if near:
                (fewest, index), *further = near
                others.remove(index)
                self._pair(row, added.pop(index), is_sure=not further or further[0][0] > fewest)
            else:
                lost.append(row)
        self.lost, self.added = lost, list(added.values())

    def _differences(self, live: Row, env: Row) -> int | None:
        """None if they cannot be one row. Without a key they must be the same; under a random key, mostly so."""
        cell = Cell(live, env)
        if not all(self._same(column, cell) for column in self.key):
            return None
        allowed = len(self._content) // 2 if self.key else 0
        differing = (column for column in self._content if not self._same(column, cell))
        count = len(list(islice(differing, allowed + 1)))
        return count if count <= allowed else None

    def _pair(self, live: Row, env: Row, *, is_sure: bool) -> None:
        """Among like rows the pairing is a guess, which must not make a reference to one of them look wrong."""
        self.pairs.append((live, env))
        if not is_sure:
            self._guessed.add(id(live))
        elif len(self.key) == 1 and self._same(self.key[0], Cell(live, env)):
            left, right = live[self.key[0]], env[self.key[0]]
            if isinstance(left, str) and isinstance(right, str) and (left != right or is_random(left)):
                self._reading.tokens.add(left, right)
