"""The kinds of rule, and what each does to a value."""

from __future__ import annotations

import decimal
import hashlib
import math
import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import zip_longest
from typing import NamedTuple

from pytest_envfidelity.compare.rules.index import Place
from pytest_envfidelity.compare.rules.paths import RulePath
from pytest_envfidelity.compare.rules.patterns import Substitution
from pytest_envfidelity.compare.rules.times import Clocks
from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.decimals import NUMBERS
from pytest_envfidelity.core.jsonvalue import Json

IGNORED = "<ignored>"
FINGERPRINT = "sha256:"

_DECIMAL = re.compile(r"[+-]?(?:[0-9]{1,400}(?:\.[0-9]{0,400})?|\.[0-9]{1,400})(?:[eE][+-]?[0-9]{1,3})?")
_EXACT = decimal.Context(prec=10_000)  # more digits than any number that is read


class Sides(NamedTuple):
    """What a rule may know of the step in which two values stand."""

    same_id: Callable[[str, str], bool] = operator.eq
    """Whether an id of the application and one of the environment are known as a pair."""
    clocks: Callable[[], Clocks] = lambda: Clocks(0, 0)


_NO_STEP = Sides()


def fingerprint(value: Json) -> str:
    """Stands for a value in `except`, which may be long or secret."""
    return FINGERPRINT + hashlib.sha256(jsonvalue.dumps(value, sort_keys=True)).hexdigest()[:12]


def as_decimal(value: Json) -> Decimal | None:
    """A finite number, or text that spells one, with the digits that it is written with."""
    if type(value) is int or (isinstance(value, str) and _DECIMAL.fullmatch(value)):
        return Decimal(value)
    return Decimal(repr(value)) if isinstance(value, float) and math.isfinite(value) else None


@dataclass(frozen=True, eq=False, kw_only=True)
class Rule:
    label: str
    path: RulePath
    tools: frozenset[str] = frozenset()
    """Empty for every tool, and for database rows."""
    table: str | None = None
    ids: str | None = None
    """The one reading of ids under which the rule holds, if not under both."""
    excepted: frozenset[str] = frozenset()
    """The fingerprints of the application's values for which it does not hold."""

    def holds_for(self, live: Json) -> bool:
        return not self.excepted or fingerprint(live) not in self.excepted

    def matches(self, value: Json) -> bool:
        """Whether the rule has anything to work on in a value at its path."""
        return True

    def works_alone(self, value: Json) -> bool:
        """Whether `rewrite` does all of the rule's work on this value, without the other side's."""
        return True

    def rewrite(self, value: Json) -> Json:
        """The value without the noise."""
        return value

    def rewrite_pair(self, live: Json, env: Json, sides: Sides) -> tuple[Json, Json]:
        """Two texts or two numbers without the noise."""
        return self.rewrite(live), self.rewrite(env)


@dataclass(frozen=True, eq=False, kw_only=True)
class Ignore(Rule):
    def rewrite(self, value: Json) -> Json:
        return IGNORED


@dataclass(frozen=True, eq=False, kw_only=True)
class Only(Rule):
    """One member that the user's code reads. It changes no value: `only.py` excuses what lies elsewhere."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Regex(Rule):
    substitution: Substitution
    drift: Decimal | None = None
    """If the matches are times: how many seconds the environment's may be off."""

    def matches(self, value: Json) -> bool:
        text = as_text(value)
        return text is not None and self.substitution.finds(text)

    def rewrite(self, value: Json) -> Json:
        return self.substitution.apply(value)[0] if self.works_alone(value) and self.holds_for(value) else value

    def works_alone(self, value: Json) -> bool:
        """A number would turn into text and hide a change of type. An id or a time needs its partner."""
        return isinstance(value, str) and not self.substitution.captures_ids and self.drift is None

    def rewrite_pair(self, live: Json, env: Json, sides: Sides) -> tuple[Json, Json]:
        ours, theirs = as_text(live) or "", as_text(env) or ""
        ids = zip_longest(self.substitution.ids_in(ours), self.substitution.ids_in(theirs), fillvalue="")
        if not all(one == other or sides.same_id(one, other) for one, other in ids):
            return live, env
        if self.drift is not None and not self._are_close(ours, theirs, sides.clocks(), self.drift):
            return live, env
        (ours, found_ours), (theirs, found_theirs) = self.substitution.apply(ours), self.substitution.apply(theirs)
        return (ours, theirs) if found_ours or found_theirs else (live, env)

    def _are_close(self, live: str, env: str, clocks: Clocks, most: Decimal) -> bool:
        times = zip_longest(self.substitution.matches_in(live), self.substitution.matches_in(env), fillvalue="")
        drifts = (clocks.drift(one, other) for one, other in times if one != other)
        return all(drift is not None and drift <= most for drift in drifts)


@dataclass(frozen=True, eq=False, kw_only=True)
class OneOf(Rule):
    fingerprints: frozenset[str]

    def matches(self, value: Json) -> bool:
        return not isinstance(value, dict | list) and fingerprint(value) in self.fingerprints

    def works_alone(self, value: Json) -> bool:
        return False


@dataclass(frozen=True, eq=False, kw_only=True)
class Round(Rule):
    digits: int
    mode: str

    def matches(self, value: Json) -> bool:
        return as_decimal(value) is not None

    def rewrite(self, value: Json) -> Json:
        number = as_decimal(value)
        if number is None:
            return value
        rounded = number.quantize(Decimal(f"1e{-self.digits}"), f"ROUND_{self.mode.upper()}", _EXACT)
        if isinstance(value, str):
            return f"{rounded or abs(rounded):f}"
        return int(rounded) if isinstance(value, int) else float(rounded)


@dataclass(frozen=True, eq=False, kw_only=True)
class Tolerance(Rule):
    absolute: Decimal
    relative: Decimal
    least: Decimal = Decimal("-Infinity")
    most: Decimal = Decimal("Infinity")
    whole: bool = False

    def matches(self, value: Json) -> bool:
        return as_decimal(value) is not None

    def works_alone(self, value: Json) -> bool:
        return False

    def allows(self, live: Json, env: Json) -> bool:
        left, right = as_decimal(live), as_decimal(env)
        if left is None or right is None:
            return False
        if not all(
            self.least <= each <= self.most and not (self.whole and each != int(each)) for each in (left, right)
        ):
            return False
        with decimal.localcontext(_EXACT):
            return abs(left - right) <= max(self.absolute, self.relative * max(abs(left), abs(right)))


@dataclass(frozen=True, eq=False, kw_only=True)
class Sort(Rule):
    by: tuple[Place[None], ...]
    """The paths of the sort keys within an item. Without any, items sort by their whole content."""

    def matches(self, value: Json) -> bool:
        return isinstance(value, list)

    def sorted(self, items: list[Json]) -> list[Json]:
        return sorted(items, key=self._key)

    def decides_order(self, items: Sequence[Json]) -> bool:
        """False if unlike items tie: they keep their places, so their order still counts."""
        return len(set(map(self._key, items))) == len(set(map(_rank, items)))

    def _key(self, item: Json) -> tuple[tuple[str, Decimal, bytes], ...]:
        keys = [key for path in self.by for _, key in path.within(item)] if self.by else [item]
        return tuple(map(_rank, keys))


def _rank(value: Json) -> tuple[str, Decimal, bytes]:
    """Numbers by size, also when they come as text, so that sequence ids sort alike on both sides."""
    number = as_decimal(value)
    if number is None:
        return jsonvalue.type_name(value), Decimal("Infinity"), jsonvalue.dumps(value, sort_keys=True)
    return jsonvalue.type_name(value), number, b""


def as_text(value: Json) -> str | None:
    """What a pattern is tried on: text, or a number as JSON writes it."""
    if isinstance(value, str):
        return value
    return jsonvalue.dumps_text(value) if type(value) in NUMBERS else None


def rewritten(value: Json, rules: Sequence[Rule]) -> Json:
    """`value` after the rules for its place: sorting comes last."""
    for rule in rules:
        value = rule.rewrite(value)
    for rule in rules:
        if isinstance(rule, Sort) and isinstance(value, list):
            value = rule.sorted(value)
    return value


def same_under(rules: Sequence[Rule], live: Json, env: Json, sides: Sides = _NO_STEP) -> bool:
    """Whether the rules for one place make its two values the same. Only `ignore` and `one_of` cross JSON types."""
    rules = [rule for rule in rules if rule.holds_for(live)]
    if any(isinstance(rule, Ignore) for rule in rules):
        return True
    if any(isinstance(rule, OneOf) and rule.matches(live) and rule.matches(env) for rule in rules):
        return True
    if jsonvalue.type_name(live) != jsonvalue.type_name(env) or as_text(live) is None:
        return False
    if live == env:  # then the fault is that they are equal, as with an id that was not translated
        return any(isinstance(rule, Regex) and rule.rewrite(live) != live for rule in rules)
    for rule in rules:
        live, env = rule.rewrite_pair(live, env, sides)
    return live == env or any(isinstance(rule, Tolerance) and rule.allows(live, env) for rule in rules)
