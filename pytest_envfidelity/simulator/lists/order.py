"""Sorting: what a sort parameter says, and the order of a list that has none."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import field
from functools import lru_cache
from itertools import pairwise, product
from operator import itemgetter
from typing import NamedTuple, TypeAlias

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator import conventions
from pytest_envfidelity.simulator.clocks import instant
from pytest_envfidelity.simulator.lists.fields import FieldPath, linked_paths, plain_paths, reach
from pytest_envfidelity.simulator.lists.filters import Filters
from pytest_envfidelity.simulator.state.schema import KEY, EntityType, Record
from pytest_envfidelity.simulator.state.store import Store
from pytest_envfidelity.simulator.structs import struct
from pytest_envfidelity.simulator.values import as_list, is_scalar, is_token, is_url, number, spread, text
from pytest_envfidelity.simulator.words import words

_DIRECTIONS = {"asc": False, "ascending": False, "1": False, "false": False}
_DIRECTIONS |= {"desc": True, "descending": True, "-1": True, "true": True}
_SUFFIX = re.compile(r"(?:^|[\s:._|-]+)(asc|desc)(?:ending)?(?:[\s._]+nulls[\s_]?\w+)?$", re.IGNORECASE)


_Rank: TypeAlias = tuple[int, Json]


class SortKey(NamedTuple):
    path: FieldPath
    descending: bool = False


class Collation(NamedTuple):
    """The defaults are SQLite's."""

    ignores_case: bool = False
    nulls_last: bool = False
    links_by_label: bool = False
    ties_as_stored: bool = False
    """Whether ties fall back on the order of storage, and not on the list's default order."""


def is_descending(value: Json) -> bool | None:
    return _DIRECTIONS.get(text(value).lower()) if is_scalar(value) else None


def directions_in(value: Json) -> list[bool]:
    """For `desc` or `desc,asc`, whether each goes down. Empty if the value is anything else."""
    ways = [is_descending(piece) for each in as_list(value) for piece in text(each).split(",")]
    return [] if None in ways else list(map(bool, ways))


def sort_terms(value: Json) -> list[tuple[str, bool | None]]:
    """The names in a sort value, each with its direction if it has one."""
    terms: list[tuple[str, bool | None]] = []
    for item in as_list(value):
        if isinstance(item, dict):
            terms += _terms_of_object(item)
            continue
        for piece in filter(None, map(str.strip, text(item).split(","))):
            found = _SUFFIX.search(piece)
            name = piece[: found.start()] if found else piece
            descending = found[1].lower() == "desc" if found else True if piece[0] == "-" else None
            terms[len(terms) - (not name) :] = [(name.lstrip("+-") or (terms[-1][0] if terms else ""), descending)]
    return terms


def _terms_of_object(item: dict[str, Json]) -> list[tuple[str, bool | None]]:
    named = next((item[key] for key in ("field", "property", "column", "key") if isinstance(item.get(key), str)), None)
    if named and is_descending(named) is None:
        return [(named, any(map(is_descending, item.values())))]
    return [
        term
        for name, way in item.items()
        for term in (
            [(f"{name}.{n}", d) for n, d in sort_terms(way)] if isinstance(way, dict) else [(name, is_descending(way))]
        )
    ]


def sort_key(filters: Filters, name: str) -> SortKey | None:
    """A field's name, or one of the words that applications use for a whole order."""
    if found := filters.split((name,)):
        return SortKey(found[0])
    kind, spelled = filters.kind, name.lower()
    if "primary" in spelled and kind.key:
        return SortKey(kind.key[-1:])
    if "alpha" in spelled and kind.labels:
        return SortKey((kind.labels[0],), spelled.startswith("reverse"))
    clocks = (path for path in plain_paths(kind) if conventions.CREATED.intersection(words(path[0])))
    if spelled in ("newest", "latest", "oldest", "created"):
        return SortKey(next(clocks, kind.key), spelled in ("newest", "latest"))
    return None


def sort_records(
    records: list[Record], keys: Sequence[SortKey], kind: EntityType, store: Store, collation: Collation
) -> list[Record]:
    for key in reversed(keys) if len(records) > 1 else ():
        name, *below = key.path
        are_whole = not (below or name in kind.links) and {type(each.get(name)) for each in records} == {int}
        rank = itemgetter(name) if are_whole else _ranking(key.path, kind, store, collation)
        records = sorted(records, key=rank, reverse=key.descending)
    return records


def _ranking(path: FieldPath, kind: EntityType, store: Store, collation: Collation) -> Callable[[Record], _Rank]:
    if len(path) == 1 and path[0] in kind.links and collation.links_by_label:
        path = (*path, *kind.links[path[0]].target.labels[:1])
    name, is_own = path[0], len(path) == 1

    def rank(record: Record) -> _Rank:
        value = record.get(name)
        if not is_own or type(value) not in (str, int):
            found = reach(store, kind, record, path)
            if not found:
                return (9 if collation.nulls_last else -1), 0
            value = found[0]
        return _text_rank(value, collation.ignores_case) if isinstance(value, str) else (0, value)

    return rank


@lru_cache(maxsize=4096)
def _text_rank(value: str, ignores_case: bool) -> _Rank:
    if (amount := number(value)) is not None:
        return 0, amount
    if moment := instant(value):
        return 1, moment
    return 2, value.lower() if ignores_case else value


@struct
class DefaultOrder:
    """Entities go as they were once listed, new ones at one end, and then by the keys."""

    keys: tuple[SortKey, ...] = ()
    newest_first: bool = False
    listed: dict[str, int] = field(default_factory=dict)

    def arrange(self, records: list[Record], kind: EntityType, store: Store, collation: Collation) -> list[Record]:
        is_by_number = self.keys and self.keys[0].path == kind.key and type(kind.example(kind.key[0])) is int
        if (self.listed or self.newest_first) and (kind.scope or not is_by_number):  # else there are no ties
            unlisted = -1 if self.newest_first else len(self.listed)
            stored = records[::-1] if self.newest_first else records
            records = sorted(stored, key=lambda record: self.listed.get(record[KEY], unlisted))
        return sort_records(records, self.keys, kind, store, collation)


def learn_order(
    kind: EntityType, lines: Sequence[tuple[list[Record], Store]], initial: set[str], collation: Collation
) -> DefaultOrder:
    """The likeliest order that all the unsorted lists are in."""
    lines = [(records, store) for records, store in lines if len(records) > 1]
    longest: list[Record] = max((records for records, _ in lines), key=len, default=[])
    listed = {key: rank for rank, key in enumerate(record[KEY] for record in longest if record[KEY] in initial)}
    ends = [records[0][KEY] not in initial for records, _ in lines if any(each[KEY] not in initial for each in records)]
    newest_first = sum(ends) * 2 > len(ends)
    if not lines:
        return DefaultOrder()
    lines = spread(list({tuple(record[KEY] for record in line[0]): line for line in lines}.values()), 10)
    varying = {
        name
        for records, _ in lines
        for record in records
        for name, value in record.items()
        if value != records[0].get(name)
    }
    candidates = [key for key in _order_candidates(kind) if key.path[0] in varying]
    as_made = DefaultOrder((), newest_first, listed)
    if kind.key and is_token(kind.example(kind.key[-1])) and all(_is_in(as_made, kind, *line) for line in lines):
        # Such keys grow with time, which ours do not.
        candidates = [key for key in candidates if key.path != kind.key]
    ranks = _Ranks(kind, lines, collation)
    fitting = [key for key in candidates if ranks.follow((key,))]
    for share, key in product((0.999, 0.8), fitting):
        if ranks.decide((key,), share) and (
            share < 0.9 or key is fitting[0] or not ranks.decide(fitting[:1]) or _has_gaps(lines, fitting[0])
        ):
            return DefaultOrder((key,), key.descending, listed)
    for first in [key for key in fitting if ranks.decide((key,), share=0)][:3]:
        both = ((first, key) for key in candidates if key.path != first.path and ranks.follow((first, key)))
        return DefaultOrder(next((keys for keys in both if ranks.decide(keys)), (first,)), newest_first, listed)
    return as_made


def _is_in(order: DefaultOrder, kind: EntityType, records: list[Record], store: Store) -> bool:
    keys = {record[KEY] for record in records}
    stored = [record for key, record in store.table(kind).items() if key in keys]
    return order.arrange(stored, kind, store, Collation()) == records


def _has_gaps(lines: Sequence[tuple[list[Record], Store]], key: SortKey) -> bool:
    return any(record.get(key.path[0]) is None for records, _ in lines for record in records)


def _order_candidates(kind: EntityType) -> Iterator[SortKey]:
    def likelihood(path: FieldPath) -> int:
        name, example = path[0], kind.example(path[0])
        if path == kind.key and number(example) is not None:
            return 0
        if conventions.CREATED.intersection(words(name)) and instant(example):
            return 1
        return 2 if name in kind.labels[:2] else 3 if instant(example) else 4

    usable = (path for path in plain_paths(kind) if is_scalar(example := kind.example(path[0])) and not is_url(example))
    paths = sorted((path for path in usable if kind.example(path[0]) is not None), key=likelihood)
    labelled = [path for path in linked_paths(kind) if path[1] in kind.links[path[0]].target.labels[:1]]
    for path in (*paths, *labelled):
        if path == kind.key or not is_token(kind.example(path[0])) or len(path) > 1:
            yield from (SortKey(path), SortKey(path, descending=True))


class _Ranks:
    """How each field orders the neighbours in recorded lists."""

    def __init__(self, kind: EntityType, lines: Sequence[tuple[list[Record], Store]], collation: Collation) -> None:
        self._kind, self._lines, self._collation = kind, lines, collation
        self._rises: dict[FieldPath, list[int]] = {}

    def _rises_of(self, path: FieldPath) -> list[int]:
        if path not in self._rises:
            ranks = (map(_ranking(path, self._kind, store, self._collation), records) for records, store in self._lines)
            self._rises[path] = [(a < b) - (a > b) for line in ranks for a, b in pairwise(line)]
        return self._rises[path]

    def _steps(self, keys: Sequence[SortKey]) -> list[int]:
        """For each two neighbours: 1 if the keys put them so, 0 if they tie, and -1 if they are out of order."""
        steps: list[int] = []
        for key in keys:
            rises = self._rises_of(key.path)
            way = [-rise for rise in rises] if key.descending else rises
            steps = [step or rise for step, rise in zip(steps, way, strict=True)] if steps else way
        return steps

    def follow(self, keys: Sequence[SortKey]) -> bool:
        return -1 not in self._steps(keys)

    def decide(self, keys: Sequence[SortKey], share: float = 0.8) -> bool:
        steps = self._steps(keys)
        return sum(steps) > share * len(steps)
