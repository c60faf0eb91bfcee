"""What a member of an envelope may be, as a function of the page: the candidates, likeliest first."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeAlias

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.dialect.parameters import parameters
from pytest_envfidelity.simulator.lists.page_links import page_links
from pytest_envfidelity.simulator.lists.paging import EDGE_CURSOR, Page, cursor_like
from pytest_envfidelity.simulator.state.schema import KEY
from pytest_envfidelity.simulator.values import (
    ABSENT,
    Place,
    as_list,
    commonest,
    is_blank,
    is_key,
    is_url,
    text,
    whole,
)
from pytest_envfidelity.simulator.words import words

Formula: TypeAlias = Callable[[Page], Json]

# Each formula, after the words that suggest it.
_FORMULAS: tuple[tuple[str, Formula], ...] = (
    ("pages pagecount last", lambda page: max(page.pages, 1)),
    ("pages pagecount", lambda page: page.pages),
    ("next", lambda page: page.index + page.first_page + 1),
    ("prev previous", lambda page: page.index + page.first_page - 1),
    ("next", lambda page: page.end),
    ("prev previous", lambda page: max(page.offset - (page.limit or 0), 0)),
    ("total count hits found", lambda page: len(page.matched)),
    ("count size length returned elements", lambda page: len(page.shown)),
    ("total", lambda page: len(page.pool)),
    ("limit size per take", lambda page: page.limit),
    ("offset start skip", lambda page: page.offset),
    ("page number current", lambda page: page.index + page.first_page),
    ("page number", lambda page: page.index + 1),
    ("from counter", lambda page: page.offset + 1),
    ("to end", lambda page: page.offset + len(page.shown)),
    ("next more truncated", lambda page: page.has_next),
    ("prev previous", lambda page: page.offset > 0),
    ("last", lambda page: not page.has_next),
    ("first", lambda page: page.offset == 0),
    ("empty", lambda page: not page.shown),
    ("sorted", lambda page: "sort" in page.asked),
    ("unsorted empty", lambda page: "sort" not in page.asked),
    ("ids", lambda page: [page.kind.reference(record) for record in page.shown]),
    ("last end cursor after", lambda page: page.kind.reference(page.shown[-1]) if page.shown else None),
    ("next from", lambda page: page.kind.reference(page.matched[page.end]) if page.has_next else None),
    ("range", lambda page: f"{page.offset}-{page.offset + len(page.shown) - 1}/*" if page.shown else "*/*"),
    ("range", lambda page: f"{page.offset}-{page.offset + len(page.shown) - 1}/{len(page.matched)}"),
)
GUARDS: tuple[Formula, ...] = (
    lambda page: True,
    lambda page: page.has_next,
    lambda page: page.offset > 0,
    lambda page: page.has_next or page.offset > 0,
    lambda page: page.limit is not None,
    lambda page: bool(page.shown),
    lambda page: page.limit is not None and len(page.shown) == page.limit,
    lambda page: not page.has_next,
    lambda page: page.offset == 0,
)


def guards(pairs: list[tuple[Page, Json]]) -> Iterator[Formula]:
    yield from GUARDS
    page = next((page for page, value in pairs if not is_blank(value)), pairs[0][0])
    yield from (partial(_is_sent, name) for name in parameters(page.request))


def formulas(pairs: list[tuple[Page, Json]], place: Place, hints: set[str]) -> Iterator[Formula]:
    page, value = next((pair for pair in pairs if not is_blank(pair[1])), pairs[0])
    last = set(words(str(place[-1]))) if place else set()
    if value is not None:
        yield from (formula for names, formula in _FORMULAS if last.intersection(names.split()))
    if whole(value) is not None and isinstance(value, str):
        yield from (partial(_as_text, formula) for _, formula in _FORMULAS[:13])
    if isinstance(value, int) and value > 1:
        yield from (formula for _, formula in _FORMULAS[6:9])
        for name, examples in page.kind.examples.items():
            if examples and isinstance(examples[0], bool):
                yield from (partial(_count, name, flag, side) for flag in (False, True) for side in ("matched", "pool"))
    if value and isinstance(value, list):
        yield from (partial(_distinct, name) for name in page.kind.examples)
    if isinstance(value, str) and (is_url(value) or value.startswith("?")):
        yield from page_links([pair for pair in pairs if isinstance(pair[1], str)], " ".join(sorted(hints)))
    is_cursor = (
        isinstance(value, str) and hints & {"next", "cursor", "token", "after", "bookmark"} and not is_url(value)
    )
    if is_cursor and EDGE_CURSOR in page.kind.examples:
        yield lambda each: each.cursor_of(len(each.shown) - 1, value) if each.shown else None
        yield lambda each: each.cursor_of(0, value) if each.shown else None
    if is_cursor and cursor_like(value, page.end, page.end) == value:
        yield lambda each: cursor_like(value, page.end, each.end)
    yield partial(constant, value)
    yield from (formula for _, formula in _FORMULAS)
    for sent in parameters(page.request):
        yield partial(_echo, sent, commonest((v for p, v in pairs if sent not in parameters(p.request)), ABSENT))
    if is_cursor:
        yield lambda each: Cursor(cursor_like(value, page.end, each.end))


class Cursor(str):
    """A cursor of ours. It stands for any of the application's."""

    __slots__ = ()


def constant(value: Json, page: Page) -> Json:
    return value


def _as_text(formula: Formula, page: Page) -> str:
    return text(formula(page))


def _is_sent(name: tuple[str, ...], page: Page) -> bool:
    return name in parameters(page.request)


def _echo(name: tuple[str, ...], default: Json, page: Page) -> Json:
    return parameters(page.request).get(name, default)


def _count(name: str, flag: bool, side: str, page: Page) -> int:
    return sum(record.get(name) is flag for record in getattr(page, side))


def _distinct(name: str, page: Page) -> list[Json]:
    values = {value for record in page.pool for value in as_list(record.get(name)) if is_key(value) and name != KEY}
    return sorted(values, key=text)
