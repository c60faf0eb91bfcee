"""Conditions on entities, and what each operator means."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.clocks import instant
from pytest_envfidelity.simulator.lists.fields import FieldPath, reach
from pytest_envfidelity.simulator.state.schema import EntityType, Record
from pytest_envfidelity.simulator.state.store import Store
from pytest_envfidelity.simulator.values import as_list, is_date, is_url, leaves, number, text

_TRUE, _FALSE = ("true", "1", "yes", "on"), ("false", "0", "no", "off")
_ORDERINGS = {"gt": operator.gt, "ge": operator.ge, "lt": operator.lt, "le": operator.le}
_OPPOSITES = {"ne": "eq", "nin": "in", "lacks": "contains"}
_SEPARATOR = re.compile(r"[,|]")
_REGEX_SECONDS = 0.05


class Condition(NamedTuple):
    holds: Callable[[Record, Store], bool]
    fields: frozenset[str] = frozenset()
    """The fields that it is about. A list's unstated filter gives way to a condition on the same field."""


def always(*fields: str) -> Condition:
    return Condition(lambda record, store: True, frozenset(fields))


def joined(conditions: Iterable[Condition], how: Callable[[Iterable[bool]], bool] = all) -> Condition:
    parts = list(conditions)
    fields = frozenset(name for part in parts for name in part.fields)
    return Condition(lambda record, store: how(part.holds(record, store) for part in parts), fields)


def negated(condition: Condition) -> Condition:
    return Condition(lambda record, store: not condition.holds(record, store), condition.fields)


def linked_from(kind: EntityType, other: EntityType, back: str, condition: Condition) -> Condition:
    """Holds for an entity that is named in the field `back` of one of the other type for which the condition holds."""

    @lru_cache(maxsize=1)
    def named(store: Store) -> set[str]:
        holders = (each for each in store.table(other).values() if condition.holds(each, store))
        return {text(value) for each in holders for value in as_list(each.get(back))}

    return Condition(lambda record, store: text(kind.reference(record)) in named(store))


def truth(value: Json) -> bool | None:
    spelled = text(value).lower()
    return True if spelled in _TRUE else False if spelled in _FALSE else None


def comparison(kind: EntityType, path: FieldPath, name: str, wanted: Json) -> Condition:
    """The condition that the values at `path` stand in that relation to `wanted`."""
    if name in _OPPOSITES:
        return negated(comparison(kind, path, _OPPOSITES[name], wanted))
    test = _test(name, wanted)
    labels = name not in _ORDERINGS
    return Condition(lambda record, store: test(reach(store, kind, record, path, labels=labels)), frozenset(path[:1]))


class Clause(NamedTuple):
    """A comparison as data, so that it can be tried on another type."""

    path: FieldPath
    operator: str
    value: Json


@dataclass(frozen=True)
class Meaning:
    """A parameter that compares one field with its value."""

    kind: EntityType
    path: FieldPath
    operator: str

    def __call__(self, value: Json) -> Condition:
        return comparison(self.kind, self.path, self.operator, value)


def _test(name: str, wanted: Json) -> Callable[[list[Json]], bool]:
    if name in ("null", "exists", "truthy"):
        expected = (truth(wanted) is not False) == (name != "null")
        return lambda held: (any(held) if name == "truthy" else any(each != "" for each in held)) == expected
    if wanted is None:
        return lambda held: not held
    if isinstance(wanted, str) and wanted[:1] == wanted[-1:] == '"' and wanted.count('"') == 2:
        wanted = wanted[1:-1]
    options = [_literal(each) for each in as_list(wanted)]
    if wanted == "null" and name == "eq":
        return lambda held: not held or wanted in held
    if isinstance(wanted, str) and _SEPARATOR.search(wanted) and name in ("eq", "in", "all", "between"):
        options = [each.strip(" \"'[]") for each in _SEPARATOR.split(wanted)] + [wanted] * (name == "eq")
    if name == "between":
        return lambda held: (
            len(options) == 2 and any(_ordered("ge", h, options[0]) and _ordered("le", h, options[1]) for h in held)
        )
    if name == "all":
        return lambda held: all(any(_equal(each, option) for each in held) for option in options)
    if name in _ORDERINGS:
        return lambda held: any(_ordered(name, each, option) for each in held for option in options)
    match = _MATCHES.get(name, _equal)
    return lambda held: any(match(each, option) for each in held for option in options)


def _literal(value: Json) -> Json:
    """A typed literal, such as a pointer or a date, stands for its last member."""
    return next((each for _, each in reversed(list(leaves(value)))), None)


def _equal(held: Json, wanted: Json) -> bool:
    if isinstance(held, bool):
        return held is truth(wanted)
    if is_url(held) or is_url(wanted):
        longer, shorter = sorted((text(held).rstrip("/"), text(wanted).rstrip("/")), key=len, reverse=True)
        return longer == shorter or (bool(shorter) and longer.endswith("/" + shorter.lstrip("/")))
    if isinstance(held, str) and isinstance(wanted, str) and not is_date(held):
        return held == wanted or ("." in held and number(held) is not None and number(held) == number(wanted))
    if held in (0, 1) and wanted in ("true", "false"):
        return bool(held) is truth(wanted)
    if is_date(held) and is_date(wanted):
        return instant(held) == instant(wanted) or held.startswith(wanted)
    return number(held) is not None and number(held) == number(wanted)


def _ordered(name: str, held: Json, wanted: Json) -> bool:
    for read in (instant, number) if is_date(held) or is_date(wanted) else (number,):
        left, right = read(held), read(wanted)
        if left is not None and right is not None:
            return bool(_ORDERINGS[name](left, right))
    comparable = isinstance(held, str) and isinstance(wanted, str) and is_date(held) == is_date(wanted)
    return comparable and number(wanted) is None and bool(_ORDERINGS[name](held, wanted))


def _contains(held: Json, wanted: Json, fold: Callable[[str], str] = str.lower) -> bool:
    """A substring, or a pattern where `%` or `*` stands for any text."""
    haystack, pieces = fold(text(held)), fold(text(wanted)).replace("*", "%").split("%")
    if len(pieces) == 1:
        return pieces[0] in haystack
    if not haystack.startswith(pieces[0]) or not haystack.endswith(pieces[-1]):
        return False
    position = 0
    for piece in pieces:
        position = haystack.find(piece, position)
        if position < 0:
            return False
        position += len(piece)
    return True


def _searches(held: Json, wanted: Json) -> bool:
    import regex

    try:
        return bool(regex.search(text(wanted), text(held), timeout=_REGEX_SECONDS))
    except (regex.error, TimeoutError):
        return False


_MATCHES: dict[str, Callable[[Json, Json], bool]] = {
    "ieq": lambda held, wanted: text(held).lower() == text(wanted).lower(),
    "contains": _contains,
    "substring": lambda held, wanted: _contains(held, wanted, text),
    "year": lambda held, wanted: is_date(held) and held[:4] == text(wanted),
    "month": lambda held, wanted: is_date(held) and number(held[5:7]) == number(wanted),
    "starts": lambda held, wanted: text(held).lower().startswith(text(wanted).lower()),
    "ends": lambda held, wanted: text(held).lower().endswith(text(wanted).lower()),
    "regex": _searches,
}
