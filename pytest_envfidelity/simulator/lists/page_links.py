"""Links to other pages: the request's own URL with its paging parameters rewritten."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import product
from typing import TypeAlias
from urllib.parse import quote, quote_plus, unquote_plus

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.urls import parse_query
from pytest_envfidelity.simulator.dialect.messages import nested
from pytest_envfidelity.simulator.dialect.parameters import Name, flattened
from pytest_envfidelity.simulator.lists.paging import Cursor, Page, cursor_like
from pytest_envfidelity.simulator.state.schema import KEY
from pytest_envfidelity.simulator.structs import struct
from pytest_envfidelity.simulator.values import T, text

Pairs: TypeAlias = list[tuple[str, str]]

TARGETS = ("next", "prev", "self", "first", "last")
_POSITIONS = ("page", "offset", "cursor")
_ORDERS = ("kept", "last", "around", "sorted", "position first", "first", "known")
_SAFE = ("", "as sent", " ", "@,:$[]/*", "@,:$/*", " @,:$[]/*'()", "[]", "all")
"""What is left unescaped. With a space, spaces are written `%20`."""
_TEMPLATE = re.compile(r"\{[?&][\w,*]+\}$")


@struct
class PageLink:
    prefix: str
    cut: str | None
    """The start of the path that `prefix` stands for. None if the link does not repeat the path."""
    suffix: str
    known: tuple[tuple[str, str, str], ...]
    """The parameters that links add to the request's, each with its role and a recorded value."""
    sequence: tuple[str, ...]
    """The names of all parameters, in the order in which links had them."""
    cursor_end: int
    cursor_field: str | None
    """The field of the page's last entity that serves as the cursor."""
    dropped: frozenset[str]
    """The parameters that links leave out."""
    keeps_others: bool
    """False if links were seen to leave out all but paging."""
    target: str = "self"
    """Empty for the bare address of the list."""
    adds: tuple[str, ...] = ()
    """The roles of the known parameters that are added."""
    drops_start: bool = False
    """Whether a link to the first page leaves its position out."""
    order: str = "kept"
    safe: str = ""

    def __call__(self, page: Page) -> Json:
        path = "" if self.cut is None else page.request.call.path.removeprefix(self.cut)
        pairs = self.pairs(page)
        query = "&".join(self._spelled(pairs, page))
        link = self.prefix + path + ("?" + query if query else "") + self.suffix
        is_opaque = not self.cursor_field and any(_role(page, *pair) == "cursor" for pair in pairs)
        return Cursor(link) if is_opaque else link

    def taught_by(self, other: PageLink) -> PageLink:
        """This link with the habits of one whose recorded pages had more parameters."""
        return replace(
            self,
            sequence=other.sequence if set(self.sequence) <= set(other.sequence) else self.sequence,
            dropped=self.dropped | other.dropped.difference(self.sequence),
            keeps_others=self.keeps_others and other.keeps_others,
            order=other.order,
            safe=other.safe,
        )

    def pairs(self, page: Page) -> Pairs:
        if not self.target:
            return []
        asked = [(name, _role(page, name, value), value) for name, value in page.request.query]
        asked = [
            each for each in asked if each[0] not in self.dropped and (self.keeps_others or _group(each[1]) != "other")
        ]
        if self.target == "self" and not self.adds and not self.drops_start:
            return [(name, value) for name, _, value in asked]
        size = page.limit or 0
        starts = {"next": page.end, "prev": max(page.offset - size, 0), "last": max(page.pages - 1, 0) * size}
        offset = starts.get(self.target, page.offset if self.target == "self" else 0)
        taken = {"position" if role in _POSITIONS else role if role == "limit" else name for name, role, _ in asked}
        added = [each for each in self.known if _group(each[1]) in self.adds and not {each[0], _group(each[1])} & taken]
        is_late = self.order == "kept" and asked[-1:] and asked[-1][1] in _POSITIONS
        made = []
        for name, role, value in (*asked[:-1], *added, asked[-1]) if is_late else (*asked, *added):
            if role in _POSITIONS and not offset and (self.drops_start or role == "cursor"):
                continue
            if role in _POSITIONS:
                made.append((name, role, self._position(page, role, offset)))
            elif role == "limit" and page.limit:
                made.append((name, role, str(page.limit)))
            else:
                made.append((name, role, value))
        return [(name, value) for name, _, value in sorted(made, key=lambda each: self._rank(*each[:2]))]

    def _position(self, page: Page, role: str, offset: int) -> str:
        if role != "cursor":
            return str(offset if role == "offset" else offset // (page.limit or 1) + page.first_page)
        if self.cursor_field and offset <= len(page.matched):
            record = page.matched[offset - 1]
            return text(page.kind.reference(record) if self.cursor_field == KEY else record.get(self.cursor_field))
        return cursor_like(next((value for _, each, value in self.known if each == role), ""), self.cursor_end, offset)

    def _rank(self, name: str, role: str) -> tuple[int, str]:
        paging = 1 if role == "limit" else 2 if role in _POSITIONS else 0
        if self.order in ("known", "first", "last") and (paging or self.order == "known") and name in self.sequence:
            return self.sequence.index(name) + (-100 if self.order == "first" else 1), ""
        if self.order == "position first":
            return -(paging == 2), ""
        if self.order == "around":
            return (0, -1, 1)[paging], ""
        return 0, name if self.order == "sorted" else ""

    def _spelled(self, pairs: Pairs, page: Page) -> Iterator[str]:
        raw = page.request.call.query_string.split("&") if self.safe == "as sent" else ()
        as_sent = {tuple(map(unquote_plus, each.partition("=")[::2])): each for each in raw}
        encode = quote if " " in self.safe else quote_plus
        safe = "" if raw else self.safe.strip()
        for name, value in pairs:
            if self.safe == "all":
                yield f"{name}={value}"
            else:
                plain = f"{encode(name, safe, errors='replace')}={encode(value, safe, errors='replace')}"
                yield as_sent.get((name, value), plain)


def _group(role: str) -> str:
    return "position" if role in _POSITIONS else role if role == "limit" else "other"


def _role(page: Page, name: str, value: str) -> str:
    return page.role(_parameter(name), value) or ""


@lru_cache(maxsize=1024)
def _parameter(name: str) -> Name:
    return next((found for found, _ in flattened(nested(((name, "1"),)), ())), (name,))


def is_page_link(page: Page, value: Json) -> bool:
    """Whether a value is the list's own address, whole or in part, or has a query that pages."""
    if not isinstance(value, str):
        return False
    location, _, query = _TEMPLATE.sub("", value).partition("?")
    roles = (_role(page, *pair) for pair in parse_query(query))
    return _split(location, page.request.call.path)[1] is not None or any(role in _POSITIONS for role in roles)


def _split(location: str, path: str) -> tuple[str, str | None]:
    """What a link has in place of the start of the path, and that start."""
    starts = [0, *(at + 1 for at, letter in enumerate(path[:-1]) if letter == "/")]
    for start in starts:
        if location.endswith(path[start:]) and (not start or location.removesuffix(path[start:])[-1:] in ("", "/")):
            return location.removesuffix(path[start:]), path[:start]
    return location, None


def learn_link(samples: Sequence[tuple[Page, str]], hint: str) -> PageLink:
    """The way of writing links that gives most of the samples. `hint` is the name under which they stand."""
    distinct = {(*dict(page.request.query), page.offset, page.has_next): (page, url) for page, url in samples}
    samples = sorted(distinct.values(), key=lambda sample: -len(sample[0].request.query))[:24]
    parsed = [(page, list(parse_query(_TEMPLATE.sub("", url).partition("?")[2]))) for page, url in samples]
    link = _outline(samples, parsed)
    if not link.sequence and (samples[0][0].request.query or "self" not in hint):
        return replace(link, target="")
    targets = [target for target in TARGETS if target in hint] or ("self", "next", "prev", "first", "last")
    adding: tuple[tuple[str, ...], ...] = (("position",), ("position", "limit"), ("position", "limit", "other"))
    if any(role == "offset" for _, role, _ in link.known):
        adding = (*adding[1:], adding[0])
    options = (
        replace(link, target=target, adds=adds, drops_start=drops)
        for target, drops in product(targets, (False, True))
        for adds in (((), *adding) if target == "self" else adding)
    )
    link = _best(
        options, parsed, lambda each, page, pairs: _content(page, each, each.pairs(page)) == _content(page, each, pairs)
    )
    # Where the samples cannot tell: frameworks that write whole URLs under plain names mostly sort the query.
    sorts = link.prefix.startswith("http") and link.target != "self" and not re.search("url|href", hint)
    orders = (replace(link, order=order) for order in ("sorted", *_ORDERS)[not sorts :])
    link = _best(orders, parsed, lambda each, page, pairs: [n for n, _ in each.pairs(page)] == [n for n, _ in pairs])
    spellings = (replace(link, safe=safe) for safe in (("as sent", *_SAFE) if link.target == "self" else _SAFE))
    return _best(spellings, samples, lambda each, page, url: each(page) == url)


def _best(
    options: Iterator[PageLink], samples: Sequence[tuple[Page, T]], gives: Callable[[PageLink, Page, T], bool]
) -> PageLink:
    scored = []
    for option in options:
        scored.append((sum(gives(option, *sample) for sample in samples), option))
        if scored[-1][0] == len(samples):
            break
    return max(scored, key=lambda each: each[0])[1]


def _content(page: Page, link: PageLink, pairs: Pairs) -> Pairs:
    return sorted((n, "" if not link.cursor_field and _role(page, n, v) == "cursor" else v) for n, v in pairs)


def _outline(samples: Sequence[tuple[Page, str]], parsed: Sequence[tuple[Page, Pairs]]) -> PageLink:
    page, url = samples[0]
    template = _TEMPLATE.search(url)
    prefix, cut = _split(_TEMPLATE.sub("", url).partition("?")[0], page.request.call.path)
    known: dict[str, tuple[str, str, str]] = {}
    sequence: list[str] = []
    end, field = 0, None
    for page, pairs in sorted(parsed, key=lambda each: -len(each[1])):
        sent = dict(page.request.query)
        for at, (name, value) in enumerate(pairs):
            role = _role(page, name, value)
            if name not in sequence:
                sequence.insert(sequence.index(pairs[at - 1][0]) + 1 if at else 0, name)
            is_first = _group(role) not in {_group(each) for _, each, _ in known.values()}
            if name not in known and (name not in sent if _group(role) == "other" else is_first):
                known[name] = (name, role, value)
                if role == "cursor":
                    end, field = page.end, _field_holding(page, value)
    roles = {name: _role(page, name, value) for page, _ in parsed for name, value in page.request.query}
    others = {name: role for name, role in roles.items() if _group(role) == "other"}
    dropped = frozenset(name for name in roles if name not in sequence and roles[name] not in _POSITIONS)
    keeps_others = not others.keys() <= dropped or not {"filter", "search", "sort"}.intersection(others.values())
    suffix = template[0] if template else ""
    return PageLink(prefix, cut, suffix, tuple(known.values()), tuple(sequence), end, field, dropped, keeps_others)


def _field_holding(page: Page, value: str) -> str | None:
    for record in page.shown[-1:]:
        if text(page.kind.reference(record)) == value:
            return KEY
        return next((name for name, held in record.items() if text(held) == value), None)
    return None
