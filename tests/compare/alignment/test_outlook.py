from functools import cache

from hypothesis import given
from hypothesis import strategies as st

from pytest_envfidelity.compare.alignment.outlook import Outlook

COLUMNS = 9


@given(st.lists(st.dictionaries(st.integers(0, COLUMNS - 1), st.integers(1, 9)), max_size=8))
def test_agrees_with_trying_every_chain(rows):
    @cache
    def best(row, first):
        if row == len(rows):
            return 0
        taking = (score + best(row + 1, column + 1) for column, score in rows[row].items() if column >= first)
        return max([best(row + 1, first), *taking])

    outlook = Outlook(rows, COLUMNS)
    for row in range(len(rows)):
        assert [outlook.best_from(first) for first in range(COLUMNS + 1)] == [best(row, n) for n in range(COLUMNS + 1)]
        outlook.pass_row()
