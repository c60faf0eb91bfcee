"""Small questions about JSON values."""

from __future__ import annotations

import re
import string
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from operator import ne
from types import MappingProxyType
from typing import Any, TypeAlias, TypeVar

from pytest_envfidelity.core.decimals import NUMBERS
from pytest_envfidelity.core.jsonvalue import CONTAINERS, Json
from pytest_envfidelity.core.patterns import UUID

T = TypeVar("T")
K = TypeVar("K")
Place: TypeAlias = tuple[str | int, ...]
"""The keys and indexes that lead to a part of a value."""


class _Absent:
    def __repr__(self) -> str:
        return "ABSENT"

    def __bool__(self) -> bool:
        return False


ABSENT: Json = _Absent()
"""Stands for a member that is not there, which is not the same as null."""

_TOKEN = re.compile(r"[0-9a-fA-F]{12,}|(?=.*\d)(?=.*[A-Za-z])[A-Za-z0-9]{10,}|(?:[a-z]*[A-Z]){4}[A-Za-z]*")
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:$|[T .]\d\d:)")
_ALPHANUMERIC = frozenset(string.ascii_letters + string.digits)
_NOTHING: Mapping[Any, Any] = MappingProxyType({})
_SIZED = (str, dict, list)
_NUMBER = re.compile(r"-?\d{1,30}(\.\d+)?", re.ASCII)


def nothing() -> Mapping[Any, Any]:
    """The one empty mapping, for fields that most of very many objects leave empty."""
    return _NOTHING


def constant(value: T, _: object) -> T:
    """For `partial`: a rule that gives the same whatever it is asked about."""
    return value


def text(value: Json) -> str:
    """A scalar as a URL would spell it."""
    if isinstance(value, str):
        return value
    return "null" if value is None else "true" if value is True else "false" if value is False else str(value)


def number(value: Json) -> int | float | None:
    """The number that a value is or spells."""
    if isinstance(value, str):
        found = _NUMBER.fullmatch(value)
        return None if not found else float(value) if found[1] else int(value)
    return value if type(value) in NUMBERS and -1e300 < value < 1e300 else None


def whole(value: Json) -> int | None:
    found = number(value)
    return found if isinstance(found, int) else None


def is_key(value: Json) -> bool:
    """Whether a value could name an entity."""
    return type(value) is int or (type(value) is str and 0 < len(value) < 300)


def is_scalar(value: Json) -> bool:
    return not isinstance(value, CONTAINERS)


def is_blank(value: Json) -> bool:
    return value is None or value is ABSENT or (not value and isinstance(value, _SIZED))


def is_token(value: Json) -> bool:
    """Whether a value looks made up by a machine, so that meeting it twice is no accident."""
    return isinstance(value, str) and 8 <= len(value) < 200 and bool(UUID.fullmatch(value) or _TOKEN.fullmatch(value))


def is_url(value: Json) -> bool:
    return isinstance(value, str) and value.startswith(("http://", "https://", "/"))


def is_date(value: Json) -> bool:
    return isinstance(value, str) and bool(_DATE.match(value))


def as_list(value: Json) -> list[Json]:
    return value if isinstance(value, list) else [] if value is None or value is ABSENT else [value]


def has_array(value: Json) -> bool:
    """Whether a value is an array, or an object with one as a member."""
    return isinstance(value, list) or (isinstance(value, dict) and any(isinstance(v, list) for v in value.values()))


def frozen(value: Json) -> Hashable:
    """A hashable twin that keeps true apart from 1."""
    if not isinstance(value, CONTAINERS):
        return (bool, value) if type(value) is bool else value
    if isinstance(value, list):
        return tuple(map(frozen, value))
    return frozenset(zip(value, map(frozen, value.values()), strict=True))


def commonest(values: Iterable[Json], default: Json = None) -> Json:
    """The most frequent value; among equals, the first."""
    listed = list(values)
    if len(listed) < 3:
        return listed[0] if listed else default
    keys = list(map(frozen, listed))
    counts = Counter(keys)
    return listed[keys.index(max(counts, key=counts.__getitem__))]


def dig(value: Json, place: Place) -> Json:
    for step in place:
        if isinstance(value, dict):
            value = value.get(step, ABSENT)
        elif isinstance(value, list) and isinstance(step, int) and step < len(value):
            value = value[step]
        else:
            return ABSENT
    return value


def planted(root: Json, place: Place, value: Json) -> Json:
    """`root` with `value` at `place`. Only the containers on the way are copied, or made."""
    if not place:
        return value
    step, rest = place[0], place[1:]
    if isinstance(step, int):
        items = root if isinstance(root, list) else []
        return [*items[:step], planted(dig(items, (step,)), rest, value), *items[step + 1 :]]
    members = root if isinstance(root, dict) else {}
    return {**members, step: planted(members.get(step), rest, value) if rest else value}


def leaves(value: Json, place: Place = ()) -> Iterator[tuple[Place, Json]]:
    """Every scalar, with its place."""
    if isinstance(value, CONTAINERS):
        for step, member in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(member, CONTAINERS):
                yield from leaves(member, (*place, step))
            elif member is not ABSENT:
                yield (*place, step), member
    elif value is not ABSENT:
        yield place, value


def name_at(place: Place) -> str:
    """The innermost member name of a place."""
    for step in reversed(place):
        if isinstance(step, str):
            return step
    return ""


def map_scalars(value: Json, change: Callable[[Json], Json]) -> Json:
    if isinstance(value, dict):
        return {key: map_scalars(member, change) for key, member in value.items()}
    return [map_scalars(item, change) for item in value] if isinstance(value, list) else change(value)


def whole_words(sentence: str, candidates: Iterable[str], start: int = 0) -> list[tuple[int, str]]:
    """Where candidates stand with no letter or digit touching them. Of two that overlap, the longer counts."""
    found = []
    for word in filter(None, candidates):
        at = sentence.find(word, start)
        while at >= 0:
            if (
                sentence[at - 1 : at] not in _ALPHANUMERIC
                and sentence[at + len(word) : at + len(word) + 1] not in _ALPHANUMERIC
            ):
                found.append((at, -len(word), word))
            at = sentence.find(word, at + 1)
    apart: list[tuple[int, str]] = []
    for at, _, word in sorted(found):
        if not apart or at >= apart[-1][0] + len(apart[-1][1]):
            apart.append((at, word))
    return apart


def substitute(sentence: str, swaps: Mapping[str, str]) -> str:
    """Swap whole words, all at once."""
    if not any(map(ne, swaps, swaps.values())):
        return sentence
    pieces, position = [], 0
    for at, word in whole_words(sentence, swaps):
        pieces += [sentence[position:at], swaps[word]]
        position = at + len(word)
    return "".join([*pieces, sentence[position:]])


def spread(items: Sequence[T], count: int) -> Sequence[T]:
    """At most `count` items, evenly spaced: the sample that keeps learning linear."""
    return items if len(items) <= count else [items[index * len(items) // count] for index in range(count)]


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: defaultdict[K, list[T]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)
