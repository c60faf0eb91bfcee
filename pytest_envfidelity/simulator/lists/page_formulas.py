"""What a member of an envelope may be, as a function of the page: the candidates, likeliest first."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeAlias

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.lists.guards import asks_for_count
from pytest_envfidelity.simulator.lists.page_links import PageLink, is_page_link, learn_link
from pytest_envfidelity.simulator.lists.paging import EDGE_CURSOR, Cursor, Page, cursor_like
from pytest_envfidelity.simulator.state.schema import KEY
from pytest_envfidelity.simulator.values import (
    Place,
    as_list,
    commonest,
    constant,
    is_blank,
    is_key,
    is_url,
    text,
    whole,
)
from pytest_envfidelity.simulator.words import words

Formula: TypeAlias = Callable[[Page], Json]
_Hinted: TypeAlias = tuple[tuple[str, Formula], ...]
"""Formulas, each after the words that suggest it."""

_COUNTS: _Hinted = (
    ("total count hits found", lambda page: len(page.matched)),
    ("count size length returned elements", lambda page: len(page.shown)),
    ("total", lambda page: len(page.pool)),
)
_NUMBERS: _Hinted = (
    ("pages pagecount last", lambda page: max(page.pages, 1)),
    ("pages pagecount", lambda page: page.pages),
    ("next", lambda page: page.index + page.first_page + 1),
    ("prev previous", lambda page: page.index + page.first_page - 1),
    ("next", lambda page: page.end),
    ("prev previous", lambda page: max(page.offset - (page.limit or 0), 0)),
    *_COUNTS,
    ("limit size per take", lambda page: page.limit),
    ("offset start skip", lambda page: page.offset),
    ("page number current", lambda page: page.index + page.first_page),
    ("page number", lambda page: page.index + 1),
)
_KEYS: _Hinted = (
    ("last end cursor after next", lambda page: page.kind.reference(page.shown[-1]) if page.shown else None),
    ("next from", lambda page: page.kind.reference(page.matched[page.end]) if page.has_next else None),
)
_FORMULAS: _Hinted = (
    *_NUMBERS,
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
    *_KEYS,
    ("range", lambda page: _range(page)),
    ("range", lambda page: f"{page.offset}-{page.offset + len(page.shown) - 1}/{len(page.matched)}"),
    ("all", lambda page: [page.kind.reference(record) for record in page.matched]),
    ("remaining", lambda page: len(page.matched) - page.end),
    ("last", lambda page: max(page.pages - 1, 0)),
)
_LINK_WORDS = frozenset({"href", "url", "uri", "link", "links", "self", "next", "prev", "previous", "first", "last"})
_CURSOR_WORDS = frozenset({"next", "cursor", "token", "after", "bookmark"})
_MOST_BUTTONS = 15


def formulas(
    pairs: list[tuple[Page, Json]], place: Place, hints: set[str], neighbours: Sequence[Place]
) -> Iterator[Formula]:
    page, value = next((pair for pair in pairs if not is_blank(pair[1])), pairs[0])
    last = set(words(str(place[-1]))) if place else set()
    if "total" in last and any("filter" in text(other) for other in neighbours):
        yield lambda each: len(each.pool)
    if isinstance(value, str) and value and whole(value) is None:
        yield from (echo for echo in _echoes(page, pairs) if echo(page) == value)
    if value is not None:
        if last & {"next", "after"} and any(each.asked.get("cursor") for each, _ in pairs):
            yield from (formula for _, formula in _KEYS)
        yield from (formula for names, formula in _FORMULAS if last.intersection(names.split()))
    if whole(value) is not None and isinstance(value, str):
        hinted = sorted((*_NUMBERS, *_KEYS), key=lambda each: not last.intersection(each[0].split()))
        keyed = [each for each in _KEYS if any(p.asked.get("cursor") for p, _ in pairs) and "next" in last]
        yield from (partial(_as_text, formula) for _, formula in (*keyed, *hinted))
    if isinstance(value, int) and value > 1:
        yield from (formula for _, formula in _COUNTS)
        for name, examples in page.kind.examples.items():
            if examples and isinstance(examples[0], bool):
                yield from (partial(_count, name, flag, side) for flag in (False, True) for side in ("matched", "pool"))
    if value and isinstance(value, list):
        yield from (partial(_distinct, name) for name in page.kind.examples)
    if _are_buttons(value):
        links = [(each, buttons[-1]["url"]) for each, buttons in pairs if _are_buttons(buttons) and buttons[-1]["url"]]
        links = links or [(page, value[1]["url"])] if len(value) > 2 else []
        if links:
            yield partial(_buttons, learn_link(links, "next" if links[0][0].has_next else "first"), value)
    is_link = is_page_link(page, value) and (hints & _LINK_WORDS or is_url(value) or "?" in value)
    if is_link:
        yield learn_link([pair for pair in pairs if isinstance(pair[1], str)], " ".join(sorted(hints)))
    is_cursor = isinstance(value, str) and hints & _CURSOR_WORDS and not (is_url(value) or is_link)
    is_cursor = is_cursor and not last & {"title", "rel", "label", "method"}
    if is_cursor and EDGE_CURSOR in page.kind.examples:
        yield lambda each: each.cursor_of(len(each.shown) - 1, value) if each.shown else None
        yield lambda each: each.cursor_of(0, value) if each.shown else None
    if is_cursor and cursor_like(value, page.end, page.end) == value:
        yield lambda each: cursor_like(value, page.end, each.end)
    yield partial(constant, commonest(each for _, each in pairs))
    yield from (formula for _, formula in _FORMULAS)
    yield from _echoes(page, pairs)
    if is_cursor:
        yield lambda each: Cursor(cursor_like(value, page.end, each.end))


def _as_text(formula: Formula, page: Page) -> str:
    return text(formula(page))


def _echoes(page: Page, pairs: list[tuple[Page, Json]]) -> Iterator[Formula]:
    for sent in page.request.parameters:
        yield partial(_echo, sent, commonest((v for p, v in pairs if sent not in p.request.parameters), ""))


def _are_buttons(value: Json) -> bool:
    items = value if isinstance(value, list) else []
    return bool(items) and all(isinstance(item, dict) and {"url", "label"} <= item.keys() for item in items)


def _buttons(link: PageLink, recorded: list[Json], page: Page) -> list[Json]:
    """A pager's buttons: back, one for each page, and on."""

    def button(like: dict[str, Json], index: int, **members: Json) -> Json:
        exists = 0 <= index < max(page.pages, 1)
        url = replace(link, target="self")(replace(page, offset=index * (page.limit or 0))) if exists else None
        number = {"page": index + page.first_page if exists else None} if "page" in like else {}
        return {**like, "url": url, **number, **members}

    numbered = (
        button(recorded[1], index, label=str(index + 1), active=index == page.index)
        for index in range(max(min(page.pages, _MOST_BUTTONS), 1))
    )
    return [button(recorded[0], page.index - 1), *numbered, button(recorded[-1], page.index + 1)]


def _range(page: Page) -> str:
    total = len(page.matched) if asks_for_count(page) else "*"
    return f"{page.offset}-{page.end - 1}/{total}" if page.shown else f"*/{total}"


def _echo(name: tuple[str, ...], default: Json, page: Page) -> Json:
    return page.request.parameters.get(name, default)


def _count(name: str, flag: bool, side: str, page: Page) -> int:
    return sum(record.get(name) is flag for record in getattr(page, side))


def _distinct(name: str, page: Page) -> list[Json]:
    values = {value for record in page.pool for value in as_list(record.get(name)) if is_key(value) and name != KEY}
    return sorted(values, key=text)
