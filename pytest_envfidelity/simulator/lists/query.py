"""Evaluates a list request over the store."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import field, replace
from typing import TypeAlias

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.dialect.parameters import Name, role_of
from pytest_envfidelity.simulator.lists.conditions import Clause, Condition, comparison, joined
from pytest_envfidelity.simulator.lists.filters import Filters, lists_keys, with_options
from pytest_envfidelity.simulator.lists.order import (
    Collation,
    DefaultOrder,
    SortKey,
    directions_in,
    sort_key,
    sort_records,
    sort_terms,
)
from pytest_envfidelity.simulator.lists.paging import Page, offset_of
from pytest_envfidelity.simulator.lists.search import Search
from pytest_envfidelity.simulator.state.schema import KEY, RETIRED, Record
from pytest_envfidelity.simulator.state.turn import Turn
from pytest_envfidelity.simulator.structs import struct
from pytest_envfidelity.simulator.values import as_list, is_blank, is_date, text, whole
from pytest_envfidelity.simulator.words import words

Reader: TypeAlias = Callable[[Json], Condition | None]
"""Turns a parameter's value into a condition."""

PAGING = ("limit", "offset", "page", "end", "cursor", "last")
SORTING = frozenset({"sort", "sort down", "direction"})
_FEW = 20
_ALSO_FIELDS = ("search", "end", "detail", "last", "logic")
"""The roles whose usual names give way to a field of the same name."""


@struct
class QueryModel:
    """What a list's parameters do. Whatever the capture has not settled goes by convention."""

    filters: Filters
    search: Search
    readers: dict[Name, Reader] = field(default_factory=dict)
    roles: dict[Name, str] = field(default_factory=dict)
    sorts: dict[str, SortKey] = field(default_factory=dict)
    checked: frozenset[Name] = frozenset()
    idle: frozenset[Name] = frozenset()
    """The parameters that some list takes without a change to what it holds."""
    unstated: Condition | None = None
    clauses: tuple[Clause, ...] = ()
    """What `unstated` is made of, if it goes by fields."""
    order: DefaultOrder = field(default_factory=DefaultOrder)
    collation: Collation = field(default_factory=Collation)
    page_size: int | None = None
    numbered_page_size: int | None = None
    """The size of a page that is asked for by number alone."""
    first_page: int = 1
    first_offset: int = 0
    zero_means_all: bool = False
    descends: bool = False
    """Whether a sort without a direction goes down."""

    def filtering(self, filters: Filters) -> QueryModel:
        return replace(self, filters=filters, search=replace(self.search, filters=filters))

    def acts_like(self, other: QueryModel) -> bool:
        """Whether the two differ at most in what they are sure of."""
        theirs = vars(other)
        return all(value is theirs[name] or name in ("checked", "idle") for name, value in vars(self).items())

    def hiding(self, clauses: tuple[Clause, ...]) -> QueryModel:
        return replace(self, unstated=joined(comparison(self.filters.kind, *each) for each in clauses), clauses=clauses)

    def role(self, name: Name, value: Json) -> str:
        if name in self.readers:
            return "filter"
        role = self.roles.get(name) or role_of(name)
        if role in ("sort", "direction"):
            return "direction" if directions_in(value) else "sort" if role == "sort" else "sort down"
        if role is None or (role == "expand" and lists_keys(value)):
            return "filter"
        if name not in self.roles and role in _ALSO_FIELDS and self.filters.split(name):
            return "filter"
        if role in PAGING and is_date(value):
            return "filter"
        if role != "search":
            return role
        is_text = all(isinstance(each, str) for each in as_list(value))
        return role if is_text and not self.filters.read(name, value) else "filter"

    def condition(self, name: Name, value: Json, role: str | None = None) -> Condition | None:
        if name in self.readers:
            return self.readers[name](value)
        return self.search(value) if (role or self.role(name, value)) == "search" else self.filters.read(name, value)

    def run(self, turn: Turn, pool: list[Record]) -> Page:
        asked: dict[str, Json] = {}
        conditions = []
        for name, value in with_options(turn.request.parameters).items():
            role = self.role(name, value)
            if name not in self.checked and role not in ("fields", "expand", "detail"):
                turn.doubt(f"the capture does not show what `{'.'.join(name)}` does on this route", unfamiliar=True)
            if role == "direction" and words(name[-1])[-1:] in (("asc",), ("ascending",)):
                asked[role] = not directions_in(value)[0]
            elif role not in ("filter", "search"):
                asked[role] = value
            elif not is_blank(value) and (condition := self.condition(name, value, role)):
                conditions.append(condition)
        if conditions and text(asked.get("logic")).lower() == "or":
            conditions = [joined(conditions, any)]
        if self.unstated and all(self.unstated.fields.isdisjoint(each.fields) for each in conditions):
            conditions.insert(0, self.unstated)
        matched = pool = [record for record in pool if RETIRED not in record]
        for holds, _, likely in conditions:
            if likely and len(matched) > _FEW and (keys := likely(turn.store)) is not None:
                matched = [record for record in matched if record[KEY] in keys]
            matched = [record for record in matched if holds(record, turn.store)]
        return self._page(turn, pool, self._sorted(turn, matched, asked), asked)

    def _sorted(self, turn: Turn, records: list[Record], asked: dict[str, Json]) -> list[Record]:
        kind, keys = self.filters.kind, []
        if SORTING.isdisjoint(asked):
            return self.order.arrange(records, kind, turn.store, self.collation)
        directions = [True] if "sort down" in asked else directions_in(asked.get("direction"))
        direction = directions[0] if directions else None
        for index, (name, descending) in enumerate(sort_terms(asked.get("sort down", asked.get("sort")))):
            direction = directions[index] if index < len(directions) else direction
            key = self.sorts.get(name) or sort_key(self.filters, name)
            if key is None and any(name in record for record in records):
                key = SortKey((name,))
            if key is None:
                turn.doubt(f"no field answers to the sort `{name}`")
                continue
            way = next(each for each in (descending, direction, self.descends) if each is not None)
            keys.append(SortKey(key.path, key.descending != way))
        if not keys and direction is not None:
            keys = [SortKey(key.path, direction) for key in self.order.keys]
            if direction != self.order.newest_first:
                records = self.order.arrange(records, kind, turn.store, self.collation)[::-1]
                return sort_records(records, keys, kind, turn.store, self.collation)
        if not (keys and self.collation.ties_as_stored):
            records = self.order.arrange(records, kind, turn.store, self.collation)
        return sort_records(records, keys, kind, turn.store, self.collation)

    def _page(self, turn: Turn, pool: list[Record], matched: list[Record], asked: dict[str, Json]) -> Page:
        limit, offset, number, end = [whole(asked[role]) if role in asked else None for role in PAGING[:4]]
        offset = offset and offset - self.first_offset
        if "last" in asked and (last := whole(asked["last"])) is not None:
            limit, offset = last, len(matched) - last
        if limit is None and asked.get("limit") != "all":
            limit = self.page_size or (self.numbered_page_size if number is not None else None)
        elif limit is None or limit < 0 or (limit == 0 and self.zero_means_all):
            limit = None
        if number is not None:
            offset = max(number - self.first_page, 0) * (limit or len(matched))
        if asked.get("cursor"):
            offset = offset_of(asked["cursor"], matched, self.filters.kind)
            if offset is None:
                turn.doubt("the cursor is not one of ours, so it is taken to lead to the second page")
                offset = limit
        offset = max(offset or 0, 0)
        limit = limit if end is None else max(end - offset, 0)
        kind = self.filters.kind
        return Page(turn.request, turn.store, kind, pool, matched, offset, limit, self.first_page, asked, self.role)
