"""Conditions on entities, and what each operator means."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from itertools import product
from typing import NamedTuple, TypeAlias

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.clocks import instant
from pytest_envfidelity.simulator.lists.fields import FieldPath, reach
from pytest_envfidelity.simulator.state.schema import EntityType, Record
from pytest_envfidelity.simulator.state.store import Store
from pytest_envfidelity.simulator.structs import struct
from pytest_envfidelity.simulator.values import as_list, is_date, is_key, is_scalar, is_url, leaves, number, text

_TRUE, _FALSE = ("true", "1", "yes", "on"), ("false", "0", "no", "off")
_ORDERINGS = {"gt": operator.gt, "ge": operator.ge, "lt": operator.lt, "le": operator.le}
_OPPOSITES = {"ne": "eq", "nin": "in", "lacks": "contains"}
_SEPARATOR = re.compile(r"[,|]")
_NOT_PLAIN = re.compile(r'[,|"]')
_REGEX_SECONDS = 0.05


_Match: TypeAlias = Callable[[Json], bool]
"""Says whether one held value fits. What depends only on the wanted value is worked out before."""


class Condition(NamedTuple):
    holds: Callable[[Record, Store], bool]
    fields: frozenset[str] = frozenset()
    """The fields that it is about. A list's unstated filter gives way to a condition on the same field."""
    likely: Callable[[Store], set[str] | None] | None = None
    """Finds keys that include all for which it holds, where that is quicker than to try each entity."""


def always(*fields: str) -> Condition:
    return Condition(lambda record, store: True, frozenset(fields))


def joined(conditions: Iterable[Condition], how: Callable[[Iterable[bool]], bool] = all) -> Condition:
    parts = list(conditions)
    if len(parts) == 1:
        return parts[0]
    tests, decisive = [part.holds for part in parts], how is any

    def holds(record: Record, store: Store) -> bool:
        for test in tests:
            if bool(test(record, store)) is decisive:
                return decisive
        return not decisive

    return Condition(holds, frozenset().union(*[part.fields for part in parts]))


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
    test, labels = _test(name, wanted), name not in _ORDERINGS
    likely = partial(_likely, kind, path[0], wanted) if name in ("eq", "in") and len(path) == 1 else None
    return Condition(
        lambda record, store: test(reach(store, kind, record, path, labels=labels)), frozenset(path[:1]), likely
    )


def _likely(kind: EntityType, name: str, wanted: Json, store: Store) -> set[str] | None:
    """For one plain value, which a link may also have as a label of its target."""
    is_plain = is_key(wanted) and not (is_date(wanted) or wanted == "null" or _NOT_PLAIN.search(text(wanted)))
    keys = store.likely(kind, name, wanted) if is_plain else None
    if keys is None:
        return None
    values = [wanted] if truth(wanted) is None else [wanted, truth(wanted)]
    if link := kind.links.get(name):
        table, match = store.table(link.target), _equal(wanted)
        for label, value in product(link.target.labels, list(values)):
            named = store.likely(link.target, label, value)
            for target in table.values() if named is None else filter(None, map(table.get, named)):
                if target.get(label) and match(target[label]):
                    values.append(target.get(link.via) if link.via else link.target.reference(target))
    return keys.union(*[store.likely(kind, name, each) or () for each in values[1:]]) if values[1:] else keys


class Clause(NamedTuple):
    """A comparison as data, so that it can be tried on another type."""

    path: FieldPath
    operator: str
    value: Json


@struct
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
    if name == "between" and len(options) != 2:
        return lambda held: False
    if name == "between":
        is_above, is_below = _ordered("ge", options[0]), _ordered("le", options[1])
        return lambda held: any(is_above(each) and is_below(each) for each in held)
    matches = list(map(_MATCHES.get(name, _equal), options))
    if len(matches) == 1:
        return lambda held: any(map(matches[0], held))
    how = all if name == "all" else any
    return lambda held: how(any(map(match, held)) for match in matches)


def _literal(value: Json) -> Json:
    """A typed literal, such as a pointer or a date, stands for its last member."""
    if is_scalar(value):
        return value
    return next((each for _, each in reversed(list(leaves(value)))), None)


def _equal(wanted: Json) -> _Match:
    flag, amount, is_link = truth(wanted), number(wanted), is_url(wanted)
    is_word = isinstance(wanted, str) and amount is None and not is_link and not is_date(wanted)

    def matches(held: Json) -> bool:
        if isinstance(held, bool):
            return held is flag
        if is_link or is_url(held):
            longer, shorter = sorted((text(held).rstrip("/"), text(wanted).rstrip("/")), key=len, reverse=True)
            return longer == shorter or (bool(shorter) and longer.endswith("/" + shorter.lstrip("/")))
        if isinstance(held, str) and isinstance(wanted, str):
            if is_word or not is_date(held):
                return held == wanted or ("." in held and amount is not None and number(held) == amount)
            return is_date(wanted) and (instant(held) == instant(wanted) or held.startswith(wanted))
        if held in (0, 1) and wanted in ("true", "false"):
            return bool(held) is flag
        return amount is not None and number(held) == amount

    return matches


def _ordered(name: str, wanted: Json) -> _Match:
    relation, wants_date = _ORDERINGS[name], is_date(wanted)
    moment, amount = instant(wanted), number(wanted)

    def matches(held: Json) -> bool:
        holds_date = is_date(held)
        if moment and (holds_date or wants_date) and (held_moment := instant(held)):
            return bool(relation(held_moment, moment))
        if amount is not None:
            return (held_amount := number(held)) is not None and bool(relation(held_amount, amount))
        are_texts = isinstance(held, str) and isinstance(wanted, str)
        return are_texts and holds_date == wants_date and bool(relation(held, wanted))

    return matches


def _contains(wanted: Json, fold: Callable[[str], str] = str.lower) -> _Match:
    """A substring, or a pattern where `%` or `*` stands for any text."""
    pieces = fold(text(wanted)).replace("*", "%").split("%")
    if len(pieces) == 1:
        return lambda held: pieces[0] in fold(text(held))
    return lambda held: _has_in_turn(fold(text(held)), pieces)


def _has_in_turn(haystack: str, pieces: list[str]) -> bool:
    if not haystack.startswith(pieces[0]) or not haystack.endswith(pieces[-1]):
        return False
    position = 0
    for piece in pieces:
        position = haystack.find(piece, position)
        if position < 0:
            return False
        position += len(piece)
    return True


def _searches(wanted: Json, held: Json) -> bool:
    import regex

    try:
        return bool(regex.search(text(wanted), text(held), timeout=_REGEX_SECONDS))
    except (regex.error, TimeoutError):
        return False


_MATCHES: dict[str, Callable[[Json], _Match]] = {
    **{name: partial(_ordered, name) for name in _ORDERINGS},
    "ieq": lambda wanted: lambda held: text(held).lower() == text(wanted).lower(),
    "contains": _contains,
    "substring": partial(_contains, fold=str),
    "year": lambda wanted: lambda held: is_date(held) and held[:4] == text(wanted),
    "month": lambda wanted: lambda held: is_date(held) and number(held[5:7]) == number(wanted),
    "starts": lambda wanted: lambda held: text(held).lower().startswith(text(wanted).lower()),
    "ends": lambda wanted: lambda held: text(held).lower().endswith(text(wanted).lower()),
    "regex": lambda wanted: partial(_searches, wanted),
}
