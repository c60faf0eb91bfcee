"""Columns of CSV, by the names in its first line."""

from __future__ import annotations

import re
from collections.abc import Iterator

from pytest_envfidelity.redaction.finds import Find
from pytest_envfidelity.redaction.names import Names

_HEAD = re.compile(r'\ufeff?"?[\w .-]{1,60}+"?(?P<comma>[,;\t])(?:"?[\w .-]{0,60}+"?(?P=comma)?){1,200}+\r?\n')


def columns_in(text: str, names: Names) -> Iterator[Find]:
    if not (head := _HEAD.match(text)):
        return
    comma = head["comma"]
    columns = [name.strip('\ufeff" \r\n') for name in head[0].split(comma)]
    if not any(map(names.rank, columns)):
        return
    cells = re.compile(rf'(?:"((?:[^"]|"")*+)"|([^{comma}\r\n]*+))(?P<end>{comma}|\r?\n|\Z)')
    index, position = 0, head.end()
    while position < len(text) and (cell := cells.match(text, position)):
        group = 2 if cell[1] is None else 1
        if index < len(columns) and (rank := names.rank(columns[index])):
            yield Find(*cell.span(group), cell[group].replace('""', '"'), rank, columns[index])
        index, position = index + 1 if cell["end"] == comma else 0, cell.end()
