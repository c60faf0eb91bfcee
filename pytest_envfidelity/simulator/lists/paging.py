"""One page of a list, and the cursors that lead to others."""

from __future__ import annotations

import base64
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.simulator.dialect.messages import Request
from pytest_envfidelity.simulator.dialect.parameters import Name, role_of
from pytest_envfidelity.simulator.state.schema import KEY, EntityType, Record
from pytest_envfidelity.simulator.state.store import Store
from pytest_envfidelity.simulator.values import is_key, text, whole

EDGE_CURSOR = "~cursor"
"""The field that holds an entity's cursor in a connection."""

_OWN_CURSOR = re.compile(r"offset\D{0,4}(\d{1,9})|^\D*:(\d{1,9})$")


class Cursor(str):
    """A cursor of ours, or a link with one. It stands for any of the application's."""

    __slots__ = ()


@dataclass
class Page:
    request: Request
    store: Store
    kind: EntityType
    pool: list[Record]
    """The entities that the list draws from."""
    matched: list[Record]
    offset: int = 0
    limit: int | None = None
    first_page: int = 1
    asked: dict[str, Json] = field(default_factory=dict)
    """The value of each paging role that the request used."""
    role: Callable[[Name, Json], str | None] = lambda name, value: role_of(name)
    """What a parameter does on this route."""

    @cached_property
    def shown(self) -> list[Record]:
        return self.matched[self.offset : self.end]

    @property
    def end(self) -> int:
        return len(self.matched) if self.limit is None else min(self.offset + self.limit, len(self.matched))

    @property
    def index(self) -> int:
        """The page's number, from zero."""
        return self.offset // self.limit if self.limit else 0

    @property
    def pages(self) -> int:
        return -(-len(self.matched) // self.limit) if self.limit else min(len(self.matched), 1)

    @property
    def has_next(self) -> bool:
        return self.end < len(self.matched)

    def cursor_of(self, index: int, like: Json) -> Json:
        """The cursor of a shown entity. Unless cursors count positions, it is the one recorded for that entity."""
        found = _OWN_CURSOR.search(decoded(text(like)))
        if found and found[2] and decoded(like).startswith(("array", "cursor")):
            return cursor_like(like, int(found[2]), self.offset + index)
        return self.shown[index].get(EDGE_CURSOR) or cursor_like("", 0, self.offset + index + 1)


def decoded(cursor: str) -> str:
    """The text inside a base64 cursor, or nothing."""
    try:
        return base64.urlsafe_b64decode(cursor + "=" * (-len(cursor) % 4)).decode()
    except ValueError:
        return ""


def cursor_like(sample: str, sample_offset: int, offset: int) -> str:
    """A cursor for an offset. Where the application's holds the offset, ours is the same to the byte."""
    inside = decoded(sample)
    found = _OWN_CURSOR.search(inside)
    if found and (not found[1] or int(found[1]) == sample_offset):
        group = 1 if found[1] else 2
        inside = (
            f"{inside[: found.start(group)]}{offset + int(found[group]) - sample_offset}{inside[found.end(group) :]}"
        )
    else:
        inside = f"offset:{offset}"
    cursor = base64.urlsafe_b64encode(inside.encode()).decode()
    return cursor.rstrip("=") if len(sample) % 4 else cursor


def offset_of(cursor: Json, matched: list[Record], kind: EntityType) -> int | None:
    """Where a cursor points: after the entity that it names, or at the offset that it holds."""
    spelled = text(cursor)
    inside = decoded(spelled)
    keys = [record[KEY] for record in matched]
    if spelled in keys:
        return keys.index(spelled) + 1
    cursors = [record.get(EDGE_CURSOR) for record in matched]
    if spelled in cursors and not inside.startswith(("array", "cursor")):
        return cursors.index(spelled) + 1
    for name in (*kind.key, *kind.labels):
        values = (record.get(name) for record in matched)
        named = [index for index, value in enumerate(values) if is_key(value) and f'"{value}"' in inside]
        if len(named) == 1:
            return named[0] + 1
    found = _OWN_CURSOR.search(inside)
    return (
        whole(spelled)
        if not found
        else int(found[1])
        if found[1]
        else int(found[2]) + (not inside.startswith("offset"))
    )
