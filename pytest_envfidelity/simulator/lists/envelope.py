"""What surrounds a list: totals, page numbers, links and cursors, in the body and in headers."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import TypeAlias

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.conventions import SIDE_LOADS
from pytest_envfidelity.simulator.dialect.messages import Reply
from pytest_envfidelity.simulator.dialect.parameters import parameters
from pytest_envfidelity.simulator.lists.page_links import page_links
from pytest_envfidelity.simulator.lists.paging import EDGE_CURSOR, Page, cursor_like
from pytest_envfidelity.simulator.state.schema import KEY
from pytest_envfidelity.simulator.values import ABSENT, Place, as_list, commonest, is_blank, is_key, is_url, planted, text, whole
from pytest_envfidelity.simulator.words import words

Formula: TypeAlias = Callable[[Page], Json]
Sample: TypeAlias = tuple[Page, dict[Place, Json]]
"""A page, and the leaves of the envelope that it came in."""

_HEADER = "\0header"
_PAGING_HEADERS = frozenset({"total", "count", "page", "pages", "range", "next", "prev", "more", "pagination", "cursor"})
_LINK = re.compile(r'<([^>]*)>\s*;\s*rel="?(\w+)')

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
_GUARDS: tuple[Formula, ...] = (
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


@dataclass(frozen=True)
class _Part:
    formula: Formula
    guard: Formula = _GUARDS[0]
    otherwise: Json = ABSENT
    is_exact: bool = True

    def __call__(self, page: Page) -> Json:
        return self.formula(page) if self.guard(page) else self.otherwise


@dataclass(frozen=True)
class Envelope:
    status: int
    parts: dict[Place, _Part]
    omits_empty: bool = False
    """Whether an empty list is left out, as in JSON that is made from protocol buffers."""

    @property
    def is_exact(self) -> bool:
        return all(part.is_exact for place, part in self.parts.items() if place[:1] != (_HEADER,))

    @property
    def is_computed(self) -> bool:
        """Whether any part of the body depends on the list."""
        formulas = (part.formula for place, part in self.parts.items() if place[:1] != (_HEADER,))
        return any(getattr(formula, "func", None) is not _constant for formula in formulas)

    def around(self, page: Page, at: Place | None, items: Json) -> Reply:
        body: Json = ABSENT
        headers: dict[str, list[str]] = {}
        for place, part in self.parts.items():
            value = part(page)
            value = str(value) if isinstance(value, _Cursor) else value
            if value is not ABSENT and place[:1] == (_HEADER,):
                spelled = f'<{value}>; rel="{place[2]}"' if len(place) > 2 else text(value)
                headers.setdefault(str(place[1]), []).append(spelled)
            elif value is not ABSENT:
                body = planted(body, place, value)
        if at is not None and (items or not self.omits_empty or not at):
            body = planted(body, at, items)
        return Reply(self.status, {} if body is ABSENT else body, tuple((name, ", ".join(values)) for name, values in headers.items()))


def envelope_leaves(reply: Reply, at: Place | None) -> dict[Place, Json]:
    found = dict(_leaves(reply.body, (), at))
    for name, value in reply.headers:
        if name.lower() == "link":
            found |= {(_HEADER, name, relation): url for url, relation in _LINK.findall(value)}
            continue
        count = whole(value)
        found[_HEADER, name] = value if count is None else count
    return found


def _leaves(value: Json, place: Place, at: Place | None) -> Iterator[tuple[Place, Json]]:
    if place in (at, (SIDE_LOADS,)):
        return
    if value and isinstance(value, dict):
        for name, member in value.items():
            yield from _leaves(member, (*place, name), at)
    elif isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict):
        yield from _leaves(value[0], (*place, 0), at)
    else:
        yield place, value


class Family:
    """Routes with the same kind of envelope. What holds on all of them is learned from all of them."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        places = dict.fromkeys(place for _, leaves in samples for place in leaves)
        parts = {place: _fit(place, samples) for place in list(places)[:80]}
        self._shared = {place: part for place, part in parts.items() if part.is_exact}

    def envelope(self, status: int, samples: Sequence[Sample]) -> Envelope:
        places = dict.fromkeys(place for _, leaves in samples for place in leaves)
        shared = {place: part for place, part in self._shared.items() if _holds(part, place, samples)}
        return Envelope(status, {place: shared.get(place) or _fit(place, samples) for place in (*places, *shared)})


def _holds(part: _Part, place: Place, samples: Sequence[Sample]) -> bool:
    return all(_agree(part(page), leaves.get(place, ABSENT)) for page, leaves in samples)


def _agree(made: Json, recorded: Json) -> bool:
    if isinstance(made, _Cursor):
        return isinstance(recorded, str) and bool(recorded)
    return bool(made == recorded) and isinstance(made, bool) == isinstance(recorded, bool)


def _fit(place: Place, samples: Sequence[Sample]) -> _Part:
    pairs = [(page, leaves.get(place, ABSENT)) for page, leaves in samples]
    hints = {word for step in place[-3:] for word in words(str(step))}
    if place[:1] == (_HEADER,) and len(place) == 2 and not hints & _PAGING_HEADERS:
        return _Part(partial(_constant, commonest(value for _, value in pairs)))
    for guard in _guards(pairs):
        inside = [(page, value) for page, value in pairs if guard(page)]
        outside = [value for page, value in pairs if not guard(page)]
        if inside and all(value == outside[0] for value in outside) and all(value is not ABSENT for _, value in inside):
            for formula in _formulas(inside, place, hints):
                if all(_agree(formula(page), value) for page, value in inside):
                    return _Part(formula, guard, outside[0] if outside else ABSENT)
    present = [(page, value) for page, value in pairs if value is not ABSENT] or pairs
    usual = partial(_constant, commonest(value for _, value in pairs))
    nearest = max((usual, *islice(_formulas(present, place, hints), 80)), key=lambda f: sum(_agree(f(p), v) for p, v in present))
    return _Part(nearest if 2 * len(present) >= len(pairs) else usual, is_exact=False)


def _guards(pairs: list[tuple[Page, Json]]) -> Iterator[Formula]:
    yield from _GUARDS
    page = next((page for page, value in pairs if not is_blank(value)), pairs[0][0])
    yield from (partial(_is_sent, name) for name in parameters(page.request))


def _formulas(pairs: list[tuple[Page, Json]], place: Place, hints: set[str]) -> Iterator[Formula]:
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
    is_cursor = isinstance(value, str) and hints & {"next", "cursor", "token", "after", "bookmark"} and not is_url(value)
    if is_cursor and EDGE_CURSOR in page.kind.examples:
        yield lambda each: each.cursor_of(len(each.shown) - 1, value) if each.shown else None
        yield lambda each: each.cursor_of(0, value) if each.shown else None
    if is_cursor and cursor_like(value, page.end, page.end) == value:
        yield lambda each: cursor_like(value, page.end, each.end)
    yield partial(_constant, value)
    yield from (formula for _, formula in _FORMULAS)
    for name in parameters(page.request):
        yield partial(_echo, name, commonest((v for p, v in pairs if name not in parameters(p.request)), ABSENT))
    if is_cursor:
        yield lambda each: _Cursor(cursor_like(value, page.end, each.end))


class _Cursor(str):
    """A cursor of ours. It stands for any of the application's."""

    __slots__ = ()


def _constant(value: Json, page: Page) -> Json:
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
