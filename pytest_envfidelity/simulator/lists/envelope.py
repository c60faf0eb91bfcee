"""What surrounds a list: totals, page numbers, links and cursors, in the body and in headers."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import field, replace
from functools import partial
from itertools import islice
from typing import TypeAlias

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.core.urls import Pairs
from pytest_envfidelity.simulator.conventions import SIDE_LOADS
from pytest_envfidelity.simulator.dialect.messages import Reply
from pytest_envfidelity.simulator.lists.guards import Guard, always, guards
from pytest_envfidelity.simulator.lists.page_formulas import Formula, formulas
from pytest_envfidelity.simulator.lists.page_links import PageLink
from pytest_envfidelity.simulator.lists.paging import Cursor, Page
from pytest_envfidelity.simulator.structs import struct
from pytest_envfidelity.simulator.values import (
    ABSENT,
    Place,
    commonest,
    constant,
    dig,
    grouped,
    planted,
    spread,
    text,
    whole,
)
from pytest_envfidelity.simulator.words import words

Sample: TypeAlias = tuple[Page, dict[Place, Json]]
"""A page, and the leaves of the envelope that it came in."""

_HEADER = "\0header"
_STATUS: Place = (_HEADER, "\0status")
_BY_RELATION = "\0rel"
"""Stands for an array of links, whose items are then placed by their `rel`."""
_PAGING_HEADERS = frozenset(
    {"total", "count", "page", "pages", "range", "next", "prev", "more", "pagination", "cursor"}
)
_LINK = re.compile(r'<([^>]*)>\s*;\s*rel="?(\w+)')


@struct
class _Part:
    formula: Formula
    guard: Guard = always
    otherwise: Json = ABSENT
    is_exact: bool = True

    @property
    def fixed(self) -> Json:
        """Its value, if that is the same on every page."""
        if self.guard is always and isinstance(self.formula, partial) and self.formula.func is constant:
            return self.formula.args[0]
        return ABSENT

    def __call__(self, page: Page) -> Json:
        return self.formula(page) if self.guard is always or self.guard(page) else self.otherwise


@struct
class Envelope:
    parts: dict[Place, _Part]
    empty: Json = field(default_factory=list)
    """What stands for a list without entities. JSON that is made from protocol buffers leaves it out."""

    @cached_property
    def is_exact(self) -> bool:
        return all(part.is_exact for _, part in self._in_body)

    @property
    def is_computed(self) -> bool:
        """Whether any part of the body depends on the list."""
        return any(_varies(part) for _, part in self._in_body)

    @cached_property
    def _link_arrays(self) -> list[Place]:
        return list(dict.fromkeys(at[: at.index(_BY_RELATION)] for at in self.parts if _BY_RELATION in at))

    @cached_property
    def _in_body(self) -> list[tuple[Place, _Part]]:
        return [(place, part) for place, part in self.parts.items() if place[:1] != (_HEADER,)]

    @cached_property
    def _in_headers(self) -> list[tuple[str, Place, _Part, str | None]]:
        """Each header's name, the relation if it is a link, its rule, and its text if that never changes."""
        parts = ((place, part) for place, part in self.parts.items() if place[:1] == (_HEADER,) and place != _STATUS)
        return [(str(place[1]), place[2:], part, _header(place[2:], part.fixed)) for place, part in parts]

    def around(self, page: Page, at: Place | None, items: Json) -> Reply:
        body: Json = [[]] if at == (0,) else ABSENT
        for place, part in self._in_body:
            if (value := part(page)) is not ABSENT:
                body = planted(body, place, str(value) if isinstance(value, Cursor) else value)
        for holder in self._link_arrays:
            if links := dig(body, (*holder, _BY_RELATION)):
                body = planted(body, holder, list(links.values()))
        if at is not None and (items or self.empty is not ABSENT or not at):
            body = planted(body, at, None if not items and self.empty is None else items)
        return Reply(self.parts[_STATUS](page), {} if body is ABSENT else body, self._headers(page))

    def _headers(self, page: Page) -> Pairs:
        headers: dict[str, str] = {}
        for name, relation, part, fixed in self._in_headers:
            if (value := fixed or _header(relation, part(page))) is not None:
                headers[name] = f"{headers[name]}, {value}" if name in headers else value
        return tuple(headers.items())


def _header(relation: Place, value: Json) -> str | None:
    return None if value is ABSENT else f'<{value}>; rel="{relation[0]}"' if relation else str(text(value))


def envelope_leaves(reply: Reply, at: Place | None) -> dict[Place, Json]:
    found = {**dict(_leaves(reply.body, (), at)), _STATUS: reply.status}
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
    elif isinstance(value, list) and value and all(isinstance(dig(each, ("rel",)), str) for each in value):
        yield from _leaves({each["rel"]: each for each in value}, (*place, _BY_RELATION), at)
    elif isinstance(value, list) and at and at[:-1] == place:
        for index, item in enumerate(value):
            yield from _leaves(item, (*place, index), at)
    elif isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict):
        yield from _leaves(value[0], (*place, 0), at)
    else:
        yield place, value


class Family:
    """Routes with the same kind of envelope. A rule for all of them serves each route that does not contradict it."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        places = dict.fromkeys(place for _, leaves in samples for place in leaves)
        self._shared = {place: _fit(place, samples) for place in list(places)[:80]}
        by_route = grouped(
            samples, lambda sample: (sample[0].kind, sample[0].request.method, len(sample[0].request.segments))
        )
        self._optional = {
            place
            for same in by_route.values()
            for place in self._shared
            if len({place in leaves for _, leaves in same}) > 1
        }
        """The members that one route has at times and lacks at others. Only such can turn up on another route."""
        links = {place: part.formula for place, part in self._shared.items() if isinstance(part.formula, PageLink)}
        teachers = [link for link in links.values() if link.target]
        teacher = max(
            teachers, key=lambda link: (len(link.sequence) + len(link.dropped), link.target != "self"), default=None
        )
        for place, link in links.items():
            part = self._shared[place]
            taught = replace(part, formula=link.taught_by(teacher)) if teacher and link is not teacher else part
            if taught is not part and _hits(taught, place, samples) >= _hits(part, place, samples):
                self._shared[place] = taught

    def envelope(self, samples: Sequence[Sample]) -> Envelope:
        places = dict.fromkeys(place for _, leaves in samples for place in leaves)
        parts = {place: self._part(place, samples, place in places) for place in (*places, *self._shared)}
        return Envelope({place: part for place, part in parts.items() if part})

    def _part(self, place: Place, samples: Sequence[Sample], is_shown: bool) -> _Part | None:
        shared = self._shared.get(place)
        if not is_shown and not (shared and place in self._optional and _hits(shared, place, samples) == len(samples)):
            return None
        if shared and not (shared.is_exact or shared.guard is not always or _varies(shared)):
            shared = None
        if shared and _hits(shared, place, samples) == len(samples):
            return replace(shared, is_exact=True)
        own = _fit(place, samples)
        return shared if shared and _hits(shared, place, samples) >= _hits(own, place, samples) else own


def _varies(part: _Part) -> bool:
    return getattr(part.formula, "func", None) is not constant


def _hits(part: _Part, place: Place, samples: Sequence[Sample]) -> int:
    return sum(_agree(part(page), leaves.get(place, ABSENT)) for page, leaves in samples)


def _agree(made: Json, recorded: Json) -> bool:
    if isinstance(made, Cursor):
        return isinstance(recorded, str) and bool(recorded)
    return bool(made == recorded) and isinstance(made, bool) == isinstance(recorded, bool)


def _is_filler(values: Sequence[Json], place: Place) -> bool:
    """Whether one value, met so often, may stand where a rule does not apply."""
    is_often = len(values) > 2 and not isinstance(values[0], str)
    return not values or not values[0] or values[0] == -1 or place == _STATUS or is_often


def _fit(place: Place, samples: Sequence[Sample]) -> _Part:
    pairs = [(page, leaves.get(place, ABSENT)) for page, leaves in samples]
    hints = {word for step in place[-3:] for word in words(str(step))}
    usual = commonest(value for _, value in pairs)
    if place[:1] == (_HEADER,) and len(place) == 2 and not hints & _PAGING_HEADERS and place != _STATUS:
        return _Part(partial(constant, usual))
    neighbours = [other for _, leaves in samples[:20] for other in leaves if other[:-1] == place[:-1]]
    gaps = [value is ABSENT or value in (None, "") or (place == _STATUS and value == usual) for _, value in pairs]
    having, lacking = (
        [page for (page, _), gap in zip(pairs, gaps, strict=True) if gap is side] for side in (False, True)
    )
    candidates = list(guards(having, lacking, hints))
    for guard in candidates:
        inside = [(page, value) for page, value in pairs if guard(page)]
        outside = [value for page, value in pairs if not guard(page)]
        is_steady = all(value == outside[0] for value in outside) and _is_filler(outside, place)
        if inside and is_steady and all(value is not ABSENT for _, value in inside):
            for formula in formulas(inside, place, hints, neighbours):
                if all(_agree(formula(page), value) for page, value in inside):
                    return _Part(formula, guard, outside[0] if outside else ABSENT)
    guard = max(candidates, key=lambda guard: sum(map(guard, having)) - sum(map(guard, lacking)))
    present = [pair for pair, gap in zip(pairs, gaps, strict=True) if not gap] or pairs
    options = islice(formulas(present, place, hints, neighbours), 200)
    nearest = max(options, key=lambda formula: sum(_agree(formula(page), value) for page, value in spread(present, 16)))
    if 8 * (sum(map(guard, lacking)) + len(having) - sum(map(guard, having))) > len(pairs):
        return _Part(nearest if len(having) >= len(lacking) else partial(constant, usual), is_exact=False)
    otherwise = commonest((value for (_, value), gap in zip(pairs, gaps, strict=True) if gap), ABSENT)
    return _Part(nearest, guard, otherwise, is_exact=False)
