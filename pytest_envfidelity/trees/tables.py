"""CSV and its kin as `{"columns": [...], "rows": [{...}, ...]}`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from string import ascii_uppercase

from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.trees.leaves import Edit, Escaping, Mark, unmarked

_TYPE = re.compile(r"[/+-]csv$|separated-values$")
_QUOTED = re.compile(rb'"[^"]*"')
_BOM = b"\xef\xbb\xbf"
_ESCAPING = Escaping('""', lambda _: '"', lambda text: text.replace('"', '""'))
_MOST_DIGITS_IN_A_NAME = 4


def is_table(body: Body) -> bool:
    return bool(_TYPE.search(body.media_type or ""))


def read_tables(bodies: Sequence[Body], mark: Mark) -> list[Json]:
    """The first body's delimiter holds for all: a client that expects commas cannot read semicolons."""
    first_line = _QUOTED.sub(b"", bodies[0].data.partition(b"\n")[0])
    delimiter = b"\t" if "/tab-" in (bodies[0].media_type or "") else max(b",", b";", b"\t", b"|", key=first_line.count)
    tables = [_rows(body, delimiter, mark) for body in bodies]
    headers = [next(iter(_rows(body, delimiter, unmarked, most=1)), []) for body in bodies]
    if "header=absent" in (bodies[0].content_type or "") or not all(map(_is_header, headers)):
        return [{"rows": [_row([], cells) for cells in rows]} for rows in tables]
    return [
        {"columns": header, "rows": [_row(header, cells) for cells in rows[1:]]}
        for header, rows in zip(headers, tables, strict=True)
    ]


def _rows(body: Body, delimiter: bytes, mark: Mark, most: int | None = None) -> list[list[Json]]:
    """The standard library's reader does not say where a cell stands, and refuses a long one."""
    data, encoding = body.data, "latin-1" if body.kind == "bytes" else "utf-8"
    cell = re.compile(rb'(?:"((?:[^"]++|"")*+)"|(?!")([^%b\r\n]*+))(?:([%b])|[\r\n]+|\Z)' % (delimiter, delimiter))
    rows: list[list[Json]] = []
    cells: list[Json] = []
    position = len(_BOM) if data.startswith(_BOM) else 0
    while (cells or position < len(data)) and len(rows) != most:
        found = cell.match(data, position)
        if found is None:
            raise ValueError("a quote does not end its cell")
        text = found[2] if found[1] is None else found[1].replace(b'""', b'"')
        cells.append(mark(text.decode(encoding), _edit, found, delimiter))
        position = found.end()
        if not found[3]:
            rows.append(cells)
            cells = []
    return rows


def _is_header(cells: list[str]) -> bool:
    """A row that holds a number, a date or an id is data. A table with an index leaves its first name empty."""
    return len(set(cells)) == len(cells) and not any(
        name.lstrip("-+")[:1].isdigit() or sum(map(str.isdigit, name)) > _MOST_DIGITS_IN_A_NAME for name in cells
    )


def _row(header: list[str], cells: list[Json]) -> dict[str, Json]:
    row = dict(zip(header, cells, strict=False))
    for at in range(len(header), len(cells)):
        name = _letters(at)
        row[f"#{name}" if name in row else name] = cells[at]
    return row


def _letters(column: int) -> str:
    """A column without a name goes by its letters in a spreadsheet."""
    before, last = divmod(column, len(ascii_uppercase))
    return (_letters(before - 1) if before else "") + ascii_uppercase[last]


def _edit(old: str, new: str, cell: re.Match[bytes], delimiter: bytes) -> Edit:
    is_quoted = cell[1] is not None
    start, end, spelled = _ESCAPING.edit(old, new, cell.string, *cell.span(1 if is_quoted else 2))
    needs_quotes = not is_quoted and any(mark in spelled for mark in (delimiter, b'"', b"\n"))
    return start, end, b'"%b"' % spelled if needs_quotes else spelled
