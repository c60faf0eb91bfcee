"""Filters written as arrays: `[["age", ">", 3], ["OR", [...], [...]]]`, with `|`, `&` and `!` as prefixes too."""

from __future__ import annotations

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.conventions import OPERATOR_OF, SYMBOLS
from pytest_envfidelity.simulator.words import squash

_PREFIXES = {"|": ("or", 2), "&": ("and", 2), "!": ("not", 1)}


def is_domain(value: list[Json]) -> bool:
    return any(isinstance(item, list) and (_is_condition(item) or is_domain(item)) for item in value[:4])


def domain_trees(domain: list[Json]) -> list[Json]:
    """The conditions that must all hold, as objects."""
    if domain[:1] in (["OR"], ["AND"]):
        return [{domain[0].lower(): domain_trees(domain[1:])}]
    trees: list[Json] = []
    for item in reversed(domain):
        if isinstance(item, str) and item in _PREFIXES:
            logic, count = _PREFIXES[item]
            trees[-count:] = [{logic: trees[-count:]}]
        elif isinstance(item, list) and _is_condition(item):
            trees.append(dict(zip(("field", "operator", "value"), item[-3:], strict=True)))
        elif isinstance(item, list) and item:
            trees.append({"and": domain_trees(item)})
    return trees[::-1]


def _is_condition(item: list[Json]) -> bool:
    """A field, an operator and a value, perhaps after the name of the type."""
    if len(item) not in (3, 4) or not all(isinstance(each, str) for each in item[:-1]):
        return False
    return item[-2] in SYMBOLS or squash(item[-2]) in OPERATOR_OF
