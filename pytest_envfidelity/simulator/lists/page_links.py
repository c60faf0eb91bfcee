"""Links to other pages: the request's own URL with its paging parameters rewritten."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from urllib.parse import quote, quote_plus

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.urls import parse_query
from pytest_envfidelity.simulator.dialect.messages import nested
from pytest_envfidelity.simulator.dialect.parameters import flattened, role_of
from pytest_envfidelity.simulator.lists.paging import Page, cursor_like

TARGETS = ("next", "prev", "self", "first", "last")
_POSITIONS = ("page", "offset", "cursor")


@dataclass(frozen=True)
class PageLink:
    target: str
    base: str | None
    """What stands before the path. None if the link is a bare query."""
    names: tuple[tuple[str, str], ...]
    """The paging parameters that links carry, with their roles, in their recorded order."""
    order: str
    drops_start: bool
    """Whether a link to the first page leaves its position out."""
    safe: str
    cursor: tuple[str, int]

    def __call__(self, page: Page) -> Json:
        size = page.limit or 0
        starts = {"next": page.end, "prev": max(page.offset - size, 0), "last": max(page.pages - 1, 0) * size}
        offset = starts.get(self.target, page.offset if self.target == "self" else 0)
        values = {"offset": offset, "page": offset // (size or 1) + page.first_page, "limit": page.limit}
        paging = {
            name: cursor_like(*self.cursor, offset) if role == "cursor" else str(values[role])
            for name, role in self.names
            if (page.limit if role == "limit" else offset or not self.drops_start)
        }
        asked = [(name, value) for name, value in page.request.query if _role(name) not in _POSITIONS or name in paging]
        others = [pair for pair in asked if pair[0] not in paging and self.order != "alone"]
        if self.order == "kept":
            pairs = [(name, paging.pop(name, value)) for name, value in asked] + list(paging.items())
        else:
            pairs = [*paging.items(), *others] if self.order == "first" else [*others, *paging.items()]
        if self.order == "sorted":
            pairs.sort(key=lambda pair: pair[0])
        encode = quote if " " in self.safe else quote_plus
        safe = self.safe.strip()
        query = "&".join(f"{encode(n, safe, errors='replace')}={encode(v, safe, errors='replace')}" for n, v in pairs)
        path = "" if self.base is None else self.base + page.request.call.path
        return f"{path}?{query}" if query else path


def _role(name: str) -> str | None:
    return role_of(next(flattened(nested(((name, "1"),)), ()))[0])


def page_links(samples: list[tuple[Page, str]], hint: str) -> Iterator[PageLink]:
    """The ways of writing links that the samples suggest. `hint` is the name under which they stand."""
    page, url = max(samples, key=lambda sample: sample[1].count("="))
    location, _, query = url.partition("?")
    path = page.request.call.path
    if location and not location.endswith(path):
        return
    base = location.removesuffix(path) if location else None
    roles = [(name, role, value) for name, value in parse_query(query) if (role := _role(name) or "")]
    names = tuple((name, role) for name, role, _ in roles if role in (*_POSITIONS, "limit"))
    cursor = next((value for _, role, value in roles if role == "cursor"), "")
    targets = [target for target in TARGETS if target in hint] or TARGETS
    lean = tuple(pair for pair in names if pair[1] != "limit")
    drf = base and not any(role == "cursor" for _, role in names)
    for target, kept, order, drops, safe in product(
        targets,
        (names, lean, ()),
        ("sorted", "kept", "last", "first", "alone"),
        (True, False) if drf else (False, True),
        ("", " ", "@,:$[]/*"),
    ):
        yield PageLink(target, base, kept, order, drops, safe, (cursor, page.end))
