"""When a member of an envelope is there: the candidates, likeliest first."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeAlias

from pytest_envfidelity.simulator.dialect.parameters import Name
from pytest_envfidelity.simulator.lists.paging import Page
from pytest_envfidelity.simulator.words import words

Guard: TypeAlias = Callable[[Page], bool]


def always(page: Page) -> bool:
    return True


def asks_for_count(page: Page) -> bool:
    return any(name.lower() == "prefer" and "count=" in value for name, value in page.request.call.headers)


# Each guard, after the words that suggest it.
_GUARDS: tuple[tuple[str, Guard], ...] = (
    ("next", lambda page: page.has_next),
    ("prev previous", lambda page: page.offset > 0),
    ("first last", lambda page: page.has_next or page.offset > 0),
    ("limit size per", lambda page: page.limit is not None),
    ("from to start end", lambda page: bool(page.shown)),
    ("next", lambda page: page.limit is not None and len(page.shown) == page.limit),
    ("", lambda page: not page.has_next),
    ("", lambda page: page.offset == 0),
    ("status", lambda page: asks_for_count(page) and len(page.shown) < len(page.matched)),
    ("", lambda page: not page.shown),
)


def guards(having: Sequence[Page], lacking: Sequence[Page], hints: set[str]) -> Iterator[Guard]:
    if not lacking or not having:
        yield always
        yield from (guard for _, guard in _GUARDS)
        return
    sent = having[0].request.parameters
    named = [name for name in sent if hints.intersection(words(name[-1]))]
    unknown = [name for name in sent if having[0].role(name, sent[name]) in ("filter", "detail")]
    if not hints & {"next", "prev", "previous"}:
        yield from (partial(_is_sent, name, True) for name in named)
    yield from (guard for names, guard in _GUARDS if hints.intersection(names.split()))
    yield from (partial(_is_sent, name, True) for name in unknown if not having[0].kind.field_named(name[0]))
    yield from (guard for _, guard in _GUARDS)
    yield from (partial(_is_sent, name, True) for name in sent)
    yield from (partial(_is_sent, name, False) for name in lacking[0].request.parameters)
    yield always


def _is_sent(name: Name, expected: bool, page: Page) -> bool:
    return (name in page.request.parameters) == expected
