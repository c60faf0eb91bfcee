"""What surrounds a list: totals, page numbers, links and cursors, in the body and in headers."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import TypeAlias

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.conventions import SIDE_LOADS
from pytest_envfidelity.simulator.dialect.messages import Reply
from pytest_envfidelity.simulator.lists.page_formulas import GUARDS, Cursor, Formula, constant, formulas, guards
from pytest_envfidelity.simulator.lists.paging import Page
from pytest_envfidelity.simulator.values import (
    ABSENT,
    Place,
    commonest,
    planted,
    text,
    whole,
)
from pytest_envfidelity.simulator.words import words

Sample: TypeAlias = tuple[Page, dict[Place, Json]]
"""A page, and the leaves of the envelope that it came in."""

_HEADER = "\0header"
_PAGING_HEADERS = frozenset(
    {"total", "count", "page", "pages", "range", "next", "prev", "more", "pagination", "cursor"}
)
_LINK = re.compile(r'<([^>]*)>\s*;\s*rel="?(\w+)')


@dataclass(frozen=True)
class _Part:
    formula: Formula
    guard: Formula = GUARDS[0]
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
        used = (part.formula for place, part in self.parts.items() if place[:1] != (_HEADER,))
        return any(getattr(formula, "func", None) is not constant for formula in used)

    def around(self, page: Page, at: Place | None, items: Json) -> Reply:
        body: Json = ABSENT
        headers: dict[str, list[str]] = {}
        for place, part in self.parts.items():
            value = part(page)
            value = str(value) if isinstance(value, Cursor) else value
            if value is not ABSENT and place[:1] == (_HEADER,):
                spelled = f'<{value}>; rel="{place[2]}"' if len(place) > 2 else text(value)
                headers.setdefault(str(place[1]), []).append(spelled)
            elif value is not ABSENT:
                body = planted(body, place, value)
        if at is not None and (items or not self.omits_empty or not at):
            body = planted(body, at, items)
        return Reply(
            self.status,
            {} if body is ABSENT else body,
            tuple((name, ", ".join(values)) for name, values in headers.items()),
        )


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
    if isinstance(made, Cursor):
        return isinstance(recorded, str) and bool(recorded)
    return bool(made == recorded) and isinstance(made, bool) == isinstance(recorded, bool)


def _fit(place: Place, samples: Sequence[Sample]) -> _Part:
    pairs = [(page, leaves.get(place, ABSENT)) for page, leaves in samples]
    hints = {word for step in place[-3:] for word in words(str(step))}
    if place[:1] == (_HEADER,) and len(place) == 2 and not hints & _PAGING_HEADERS:
        return _Part(partial(constant, commonest(value for _, value in pairs)))
    for guard in guards(pairs):
        inside = [(page, value) for page, value in pairs if guard(page)]
        outside = [value for page, value in pairs if not guard(page)]
        if inside and all(value == outside[0] for value in outside) and all(value is not ABSENT for _, value in inside):
            for formula in formulas(inside, place, hints):
                if all(_agree(formula(page), value) for page, value in inside):
                    return _Part(formula, guard, outside[0] if outside else ABSENT)
    present = [(page, value) for page, value in pairs if value is not ABSENT] or pairs
    usual: Formula = partial(constant, commonest(value for _, value in pairs))
    options = [usual, *islice(formulas(present, place, hints), 80)]
    nearest = max(options, key=lambda formula: sum(_agree(formula(page), value) for page, value in present))
    return _Part(nearest if 2 * len(present) >= len(pairs) else usual, is_exact=False)
