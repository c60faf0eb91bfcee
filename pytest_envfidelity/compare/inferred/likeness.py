"""Pairing items that have no natural key, by the features that they share."""

from __future__ import annotations

import re
from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

from pytest_envfidelity.compare.generated import UUID
from pytest_envfidelity.compare.inferred.clocks import CLOCK_PATTERN, MAY_HOLD_CLOCK, read_clock
from pytest_envfidelity.compare.inferred.ledger import Ledger
from pytest_envfidelity.compare.inferred.names import field_named
from pytest_envfidelity.compare.inferred.spots import ORIGIN_PATTERN
from pytest_envfidelity.compare.inferred.tokens import is_words
from pytest_envfidelity.compare.places import Trust
from pytest_envfidelity.core.jsonvalue import Json

_Cells: TypeAlias = list[tuple[int, Hashable]]
"""One column's values, each with the index of its item."""
_Feature: TypeAlias = tuple[str, Hashable]

_CLOCK = re.compile(CLOCK_PATTERN, re.ASCII)
_ORIGIN = re.compile(ORIGIN_PATTERN)
_PART = re.compile(rf"({UUID.pattern}|(?<![A-Za-z0-9])[A-Za-z]*+[0-9][A-Za-z0-9]*)")
_DIGIT = re.compile("[0-9]")
_MOST_CANDIDATES = 16
"""A feature that more items share tells too little to be worth following. This keeps the pairing linear."""
_KINDS_TRIED = 8
_TEXT_WEIGHT, _NUMBER_WEIGHT = 4, 1


@dataclass(slots=True)
class _Item:
    features: Counter[_Feature] = field(default_factory=Counter)
    """Those that some item of the other side has too, in the environment's ids."""
    unmatched: bool = False
    """It has words that no item of the other side has."""


def pair_by_likeness(live: list[Json], env: list[Json], name: str, ledger: Ledger) -> list[tuple[int, int, Trust]]:
    """Items with the same features first, then the most alike, and then, in equally long lists, the rest in order."""
    ours, theirs = [_Item() for _ in live], [_Item() for _ in env]
    weights = _describe(_columns(live, name), _columns(env, name), ours, theirs, ledger)
    sharing: defaultdict[_Feature, list[int]] = defaultdict(list)
    for index, item in enumerate(theirs):
        for feature in item.features:
            sharing[feature].append(index)
    equally_long = len(live) == len(env)
    pairs, ambiguous = _identical(ours, theirs, equally_long)
    pairs |= _nearest(ours, pairs, sharing, weights)
    if equally_long:
        taken = set(pairs.values())
        rest = (index for index in range(len(env)) if index not in taken)
        pairs |= {index: next(rest) for index in range(len(live)) if index not in pairs}

    def trust(index: int, env_index: int) -> Trust:
        shared = ours[index].features.keys() & theirs[env_index].features.keys()
        telling = any(len(sharing[feature]) == 1 < len(env) and weights[feature] == _TEXT_WEIGHT for feature in shared)
        if telling and index not in ambiguous:
            return Trust.SURE
        if not equally_long or ours[index].unmatched:
            return Trust.NONE
        return Trust.GUESS if index in ambiguous else Trust.SURE

    return [(index, pairs[index], trust(index, pairs[index])) for index in sorted(pairs)]


def _identical(ours: list[_Item], theirs: list[_Item], equally_long: bool) -> tuple[dict[int, int], set[int]]:
    """The pairs of items with the same features, and those of our items that have a double."""
    signatures = [frozenset(item.features.items()) for item in ours]
    env_signatures = [frozenset(item.features.items()) for item in theirs]
    pairs = {at: at for at in range(len(ours)) if equally_long and signatures[at] == env_signatures[at]}
    waiting: defaultdict[Hashable, deque[int]] = defaultdict(deque)
    for index, signature in enumerate(env_signatures):
        if index not in pairs and (signature or equally_long):
            waiting[signature].append(index)
    for index, signature in enumerate(signatures):
        if index not in pairs and waiting[signature]:
            pairs[index] = waiting[signature].popleft()
    counts = Counter(signatures)
    return pairs, {index for index, signature in enumerate(signatures) if counts[signature] > 1}


def _nearest(
    ours: list[_Item], paired: dict[int, int], sharing: dict[_Feature, list[int]], weights: dict[_Feature, int]
) -> dict[int, int]:
    taken = set(paired.values())
    scores: defaultdict[tuple[int, int], float] = defaultdict(float)
    for index, item in enumerate(ours):
        for feature in () if index in paired else item.features:
            holders = sharing[feature]
            for env_index in holders if len(holders) <= _MOST_CANDIDATES else ():
                if env_index not in taken:
                    scores[index, env_index] += weights[feature] / len(holders)
    pairs: dict[int, int] = {}
    for index, env_index in sorted(scores, key=lambda pair: (-round(scores[pair], 6), abs(pair[0] - pair[1]), pair)):
        if index not in pairs and env_index not in taken:
            pairs[index] = env_index
            taken.add(env_index)
    return pairs


def _describe(
    live: dict[str, _Cells], env: dict[str, _Cells], ours: list[_Item], theirs: list[_Item], ledger: Ledger
) -> dict[_Feature, int]:
    """Gives the items their features, and returns each feature's weight."""
    weights: dict[_Feature, int] = {}
    for column, cells in live.items():
        env_cells = env.get(column, [])
        present = {value for _, value in env_cells}
        known, shifted = _expected(column, cells, env_cells, ledger)
        for index, value in cells:
            if value in known:
                expected, weight = known[value], _TEXT_WEIGHT
            elif type(value) is str:
                expected, weight = ledger.tokens.partner.get(value, value), _TEXT_WEIGHT
            else:
                expected, weight = shifted.get(value, value), _NUMBER_WEIGHT
            if expected in present:
                weights[column, expected] = weight
                ours[index].features[column, expected] += 1
            elif type(value) is str and (" " in value or is_words(value)):
                ours[index].unmatched = True
        for index, value in env_cells:
            if (column, value) in weights:
                theirs[index].features[column, value] += 1
    return weights


def _expected(
    column: str, cells: _Cells, env_cells: _Cells, ledger: Ledger
) -> tuple[dict[Hashable, Hashable], dict[Hashable, Hashable]]:
    """What a column's integers become on the other side: by a kind of known ids, or else by one offset."""
    numbers = sorted(value for _, value in cells if type(value) is int)
    env_numbers = sorted(value for _, value in env_cells if type(value) is int)
    role = field_named(column.rpartition("/")[2].partition("\0")[0], True).role
    if not numbers or not env_numbers or role == "measure" or (role != "id" and numbers == env_numbers):
        return {}, {}
    present = set(env_numbers)
    offset = env_numbers[0] - numbers[0]
    in_step = len(numbers) == len(env_numbers) and all(map(lambda a, b: b - a == offset, numbers, env_numbers))
    names = dict.fromkeys(name for number in numbers[:_KINDS_TRIED] for name in ledger.holders(str(number)))
    best: dict[Hashable, Hashable] = {}
    for name in list(names)[:_KINDS_TRIED]:
        partners = ((number, ledger.kinds[name].partner.get(str(number), "")) for number in numbers)
        known: dict[Hashable, Hashable] = {
            number: int(partner) for number, partner in partners if partner.isdecimal() and int(partner) in present
        }
        best = max(best, known, key=len)
    distinct = len(set(numbers))
    if in_step and len(best) < distinct:
        return {}, {number: number + offset for number in numbers}
    if role == "id":  # two ids that merely are equal may well be different entities
        return best if 2 * len(best) >= min(distinct, len(present)) else {}, dict.fromkeys(numbers)
    return best if len(best) > len(present.intersection(numbers)) else {}, {}


def _columns(items: list[Json], name: str) -> dict[str, _Cells]:
    columns: defaultdict[str, _Cells] = defaultdict(list)
    for index, item in enumerate(items):
        is_row = type(item) is list and len(set(map(type, item))) > 1
        for column, value in _cells({f"{name}\0{at}": cell for at, cell in enumerate(item)} if is_row else item, name):
            columns[column].append((index, value))
    return columns


def _cells(value: Json, column: str) -> Iterator[tuple[str, Hashable]]:
    """Every scalar but the clocks. Text gives its words, and each part with a digit on its own."""
    kind = type(value)
    if kind is dict:
        for key, member in value.items():
            yield from _cells(member, column if key.isdigit() or UUID.fullmatch(key) else f"{column}/{key}")
    elif kind is list:
        yield f"{column}\0", float(len(value))
        for item in value:
            yield from _cells(item, column)
    elif kind is not str:
        if value is None or kind is bool:
            yield column, (value,)
        elif value == value and (value < 10**9 or not read_clock(value)):
            yield column, int(value) if kind is float and value.is_integer() else value
    elif not _DIGIT.search(value):
        yield column, _ORIGIN.sub("", value) if "://" in value else value
    elif not read_clock(value):
        text = _ORIGIN.sub("", value) if "://" in value else value
        parts = _PART.split(_CLOCK.sub("", text) if MAY_HOLD_CLOCK.search(text) else text)
        yield f"{column}\0", "\0".join(parts[::2])
        for position, part in enumerate(parts[1::2]):
            yield f"{column}\0{position}", int(part) if part.isdigit() and len(part) < 40 else part
