"""Names for positional arguments, going by what they look like."""

from __future__ import annotations

import re

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.conventions import DELETE_VERBS, READ_VERBS, VERBS
from pytest_envfidelity.simulator.dialect.domains import is_domain
from pytest_envfidelity.simulator.values import ABSENT, dig, is_blank, is_key, is_token
from pytest_envfidelity.simulator.words import words

_SORT = re.compile(r"[\w.]+ (?:asc|desc)\b.*", re.IGNORECASE)
_MOST_PARTS = 100


def changes_state(verb: str) -> bool:
    return any(word in VERBS and word not in READ_VERBS and word != "post" for word in words(verb))


def named(params: Json, verb: str) -> tuple[list[Json], bool]:
    """The arguments of each operation in a call, and whether the call lists what it is about.

    A call that starts with an array of ids or of new entities is one operation for each.
    """
    if not isinstance(params, list):
        return [params], False
    writes, removes = changes_state(verb), not DELETE_VERBS.isdisjoint(words(verb))
    if writes and len(params) > (not removes) and all(map(_is_id, params)):
        return [{"ids": params} if removes else params], False
    first = params[0] if params else None
    rest: dict[str, Json] = {}
    for position, value in enumerate(params[1:], 1):
        if isinstance(value, dict) and not (writes and "values" in rest):
            rest |= (
                {"values": _with_operators(value)}
                if writes and value
                else {k: v for k, v in value.items() if k != "context"}
            )
        elif not is_blank(value) and not isinstance(value, dict):
            name, value = _named(position, value, searches=isinstance(first, list) and not writes)
            rest[name] = value
    if isinstance(first, list) and 0 < len(first) <= _MOST_PARTS:
        if all(map(_is_id, first)):
            return [{"id": each, **rest} for each in first], True
        if writes and all(isinstance(each, dict) for each in first):
            return list(map(_with_operators, first)), True
    if isinstance(first, dict):
        return [{**first, **rest}], False
    if is_blank(first):
        return [rest], False
    return [{"where" if isinstance(first, list) and is_domain(first) else "0": first, **rest}], False


def _with_operators(values: dict[str, Json]) -> dict[str, Json]:
    """`[["add", [4]]]` as `{"add": [4]}`."""

    def is_command(value: Json) -> bool:
        verb = dig(value, (0, 0))
        return isinstance(verb, str) and verb in VERBS and len(value) == 1 and len(value[0]) == 2

    return {name: dict(value) if is_command(value) else value for name, value in values.items()}


def _is_id(value: Json) -> bool:
    return is_key(value) and (isinstance(value, int) or value.isdigit() or is_token(value))


def _named(position: int, value: Json, *, searches: bool) -> tuple[str, Json]:
    if isinstance(value, list) and is_domain(value):
        return "where", value
    if isinstance(value, list) and all(isinstance(each, list) and len(each) == 2 for each in value):
        value = ",".join(f"{name} {direction or 'asc'}" for name, direction in value)
    if isinstance(value, str) and _SORT.fullmatch(value):
        return "sort", value
    if searches and isinstance(value, list) and all(isinstance(each, str) for each in value):
        return "fields", value
    if searches and type(value) is int and position <= 2:
        return ("offset", "limit")[position - 1], value
    return str(position), value


def in_order(parts: list[Json], results: list[Json]) -> list[Json]:
    """The result that belongs to each part of a call, or ABSENT."""
    by_id = {each["id"]: each for each in results if isinstance(each, dict) and is_key(each.get("id"))}
    if by_id and all(is_key(dig(part, ("id",))) for part in parts):
        return [by_id.get(part["id"], ABSENT) for part in parts]
    return [dig(results, (index,)) for index in range(len(parts))]
