"""Pairing items that have no natural key, by the features that they share."""

from __future__ import annotations

import re
from collections import Counter, defaultdict, deque
from collections.abc import Hashable
from operator import itemgetter
from typing import TypeAlias

from pytest_envfidelity.compare.inferred.ledger import Ledger
from pytest_envfidelity.compare.inferred.names import field_named
from pytest_envfidelity.compare.inferred.spots import ORIGIN_PATTERN
from pytest_envfidelity.compare.inferred.time.clocks import CLOCK, MAY_HOLD_CLOCK, read_clock
from pytest_envfidelity.compare.inferred.tokens import UUID_LENGTH, is_words
from pytest_envfidelity.compare.places import GUESS, SURE, Trust
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.patterns import UUID

_Cells: TypeAlias = list[tuple[int, Hashable]]
"""One column's values, each with the index of its item."""
_Feature: TypeAlias = tuple[str, Hashable]

_ORIGIN = re.compile(ORIGIN_PATTERN)
_PART = re.compile(rf"({UUID.pattern}|(?<![A-Za-z0-9])[A-Za-z]*+[0-9][A-Za-z0-9]*)")
_DIGIT = re.compile("[0-9]")
_VALUE = itemgetter(1)
_MOST_CANDIDATES = 16
"""A feature that more items share tells too little to be worth following. This keeps the pairing linear."""
_KINDS_TRIED = 8
_TEXT_WEIGHT, _NUMBER_WEIGHT = 4, 1


class _Item:
    __slots__ = ("features", "unmatched")

    def __init__(self) -> None:
        self.features: dict[_Feature, int] = {}
        """How often it has each feature that some item of the other side has too, in the environment's ids."""
        self.unmatched = False
        """It has words that no item of the other side has."""


class Likeness:
    """For the lists of one probe."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._parts: dict[str, list[tuple[str, Hashable]]] = {}

    def pairs(self, live: list[Json], env: list[Json], name: str) -> list[tuple[int, int, Trust]]:
        """Items with the same features first, then the most alike, and then, in equally long lists, the rest."""
        ours, theirs = [_Item() for _ in live], [_Item() for _ in env]
        weights = _describe(self._columns(live, name), self._columns(env, name), ours, theirs, self._ledger)
        pairs = _paired(ours, theirs, weights)
        return _guesses_by_age(pairs, ours, live, env) if any(trust is GUESS for _, _, trust in pairs) else pairs

    def _columns(self, items: list[Json], name: str) -> dict[str, _Cells]:
        columns: defaultdict[str, _Cells] = defaultdict(list)
        for index, item in enumerate(items):
            is_row = type(item) is list and len(set(map(type, item))) > 1
            value = {f"{name}\0{at}": cell for at, cell in enumerate(item)} if is_row else item
            self._add_cells(columns, index, value, name)
        return columns

    def _add_cells(self, columns: defaultdict[str, _Cells], index: int, value: Json, column: str) -> None:
        """Every scalar but the clocks."""
        kind = type(value)
        if kind is str:
            if value not in self._parts:
                self._parts[value] = _parts_of(value)
            for suffix, part in self._parts[value]:
                columns[column + suffix].append((index, part))
        elif kind is dict:
            for key, member in value.items():
                is_id = key.isdigit() or (len(key) == UUID_LENGTH and UUID.fullmatch(key))
                self._add_cells(columns, index, member, column if is_id else f"{column}/{key}")
        elif kind is list:
            columns[f"{column}\0"].append((index, float(len(value))))
            for item in value:
                self._add_cells(columns, index, item, column)
        elif value is None or kind is bool:
            columns[column].append((index, (value,)))
        elif value == value and (value < 10**9 or not read_clock(value)):
            columns[column].append((index, int(value) if kind is float and value.is_integer() else value))


def _parts_of(value: str) -> list[tuple[str, Hashable]]:
    """A text's words, and each part with a digit on its own; each with what tells its column from the others."""
    text = _ORIGIN.sub("", value) if "://" in value else value
    if not _DIGIT.search(value):
        return [("", text)]
    if read_clock(value):
        return []
    parts = _PART.split(CLOCK.sub("", text) if MAY_HOLD_CLOCK.search(text) else text)
    found: list[tuple[str, Hashable]] = [("\0", "\0".join(parts[::2]))]
    for position, part in enumerate(parts[1::2]):
        found.append((f"\0{position}", int(part) if part.isdigit() and len(part) < 40 else part))
    return found


def _paired(ours: list[_Item], theirs: list[_Item], weights: dict[_Feature, int]) -> list[tuple[int, int, Trust]]:
    equally_long = len(ours) == len(theirs)
    pairs, ambiguous = _identical(ours, theirs, equally_long)
    if equally_long and len(pairs) == len(ours) and not ambiguous and not any(item.unmatched for item in ours):
        return [(index, pairs[index], SURE) for index in range(len(ours))]
    sharing: defaultdict[_Feature, list[int]] = defaultdict(list)
    for index, item in enumerate(theirs):
        for feature in item.features:
            sharing[feature].append(index)
    pairs |= _nearest(ours, pairs, sharing, weights)
    if equally_long:
        taken = set(pairs.values())
        rest = (index for index in range(len(theirs)) if index not in taken)
        pairs |= {index: next(rest) for index in range(len(ours)) if index not in pairs}

    def trust(index: int, env_index: int) -> Trust:
        shared = ours[index].features.keys() & theirs[env_index].features.keys()
        telling = any(len(sharing[each]) == 1 < len(theirs) and weights[each] == _TEXT_WEIGHT for each in shared)
        if telling and index not in ambiguous:
            return SURE
        if not equally_long or ours[index].unmatched:
            return Trust.NONE
        return GUESS if index in ambiguous else SURE

    return [(index, pairs[index], trust(index, pairs[index])) for index in sorted(pairs)]


def _guesses_by_age(
    pairs: list[tuple[int, int, Trust]], ours: list[_Item], live: list[Json], env: list[Json]
) -> list[tuple[int, int, Trust]]:
    """Of items that are otherwise alike, the oldest on one side is the oldest on the other."""
    partners = {index: env_index for index, env_index, _ in pairs}
    alike: defaultdict[Hashable, list[int]] = defaultdict(list)
    for index, _, trust in pairs:
        if trust is GUESS:
            alike[frozenset(ours[index].features.items())].append(index)
    for indexes in alike.values():
        ages = {index: _first_time(live[index]) for index in indexes}
        env_ages = {partners[index]: _first_time(env[partners[index]]) for index in indexes}
        if len(set(ages.values())) == len(set(env_ages.values())) == len(indexes):
            partners.update(zip(*(sorted(side, key=side.__getitem__) for side in (ages, env_ages)), strict=True))
    return [(index, partners[index], trust) for index, _, trust in pairs]


def _first_time(item: Json) -> tuple[float, ...]:
    values = (item[key] for key in sorted(item)) if type(item) is dict else (item,)
    return next((clock.instants for clock in map(read_clock, values) if clock), ())


def _identical(ours: list[_Item], theirs: list[_Item], equally_long: bool) -> tuple[dict[int, int], set[int]]:
    """The pairs of items with the same features, and those of our items that have a double."""
    signatures = [frozenset(item.features.items()) for item in ours]
    env_signatures = [frozenset(item.features.items()) for item in theirs]
    doubles: set[int] = set()
    if len(set(signatures)) < len(signatures):
        counts = Counter(signatures)
        doubles = {index for index, signature in enumerate(signatures) if counts[signature] > 1}
    pairs = {at: at for at in range(len(ours)) if equally_long and signatures[at] == env_signatures[at]}
    if len(pairs) == len(ours):
        return pairs, doubles
    waiting: defaultdict[Hashable, deque[int]] = defaultdict(deque)
    for index, signature in enumerate(env_signatures):
        if index not in pairs and (signature or equally_long):
            waiting[signature].append(index)
    for index, signature in enumerate(signatures):
        if index not in pairs and waiting[signature]:
            pairs[index] = waiting[signature].popleft()
    return pairs, doubles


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
    tokens = ledger.tokens.partner
    expected: Hashable
    for column, cells in live.items():
        env_cells = env.get(column, [])
        present = set(map(_VALUE, env_cells))
        known, shifted = (
            _expected(column, cells, env_cells, ledger) if int in map(type, map(_VALUE, cells)) else ({}, {})
        )
        for index, value in cells:
            if type(value) is str:
                expected, weight = tokens.get(value, value), _TEXT_WEIGHT
            elif value in known:
                expected, weight = known[value], _TEXT_WEIGHT
            else:
                expected, weight = shifted.get(value, value), _NUMBER_WEIGHT
            if expected in present:
                feature, features = (column, expected), ours[index].features
                weights[feature], features[feature] = weight, features.get(feature, 0) + 1
            elif type(value) is str and (" " in value or is_words(value)):
                ours[index].unmatched = True
        for index, value in env_cells:
            if (feature := (column, value)) in weights:
                features = theirs[index].features
                features[feature] = features.get(feature, 0) + 1
    return weights


def _expected(
    column: str, cells: _Cells, env_cells: _Cells, ledger: Ledger
) -> tuple[dict[Hashable, Hashable], dict[Hashable, Hashable]]:
    """What a column's integers become on the other side: by a kind of known ids, or else by one offset."""
    numbers = sorted([value for _, value in cells if type(value) is int])
    env_numbers = sorted([value for _, value in env_cells if type(value) is int])
    role = field_named(column.rpartition("/")[2].partition("\0")[0], True).role
    if not numbers or not env_numbers or role == "measure" or (role != "id" and numbers == env_numbers):
        return {}, {}
    present = set(env_numbers)
    offset = env_numbers[0] - numbers[0]
    # Among random codes, one may have no letter by chance.
    in_step = [number + offset for number in numbers] == env_numbers and str not in map(type, map(_VALUE, cells))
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
