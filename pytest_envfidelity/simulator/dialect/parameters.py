"""A read's arguments as named parameters, and the role that convention gives each name."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import TypeAlias

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.conventions import ROLES
from pytest_envfidelity.simulator.dialect.domains import domain_trees, is_domain
from pytest_envfidelity.simulator.values import as_list, text
from pytest_envfidelity.simulator.words import squash

Name: TypeAlias = tuple[str, ...]
Variant: TypeAlias = tuple[tuple[Name, object], ...]
"""What a request says about the form of its answer. Empty for the plain form."""

ROLE_MARK = " as "
"""Stands between a parameter's name and a role that was learned for it."""
LOGIC = ("and", "or", "not")
_ROLE_OF = {name: role for role, names in ROLES.items() for name in names}
_FILTER_TREES = frozenset({"filter", "filters", "where", "selector"})
_OPTION_TREES = frozenset({"options", "params", "pagination", "paging", "input", "filter", "query", "q", "page"})
_TAKES_TREES = ("sort", "fields", "expand")


def flattened(tree: dict[str, Json], prefix: Name) -> Iterator[tuple[Name, Json]]:
    """Every argument by its path. Sorts, selections, logical groups and typed literals stay whole."""
    for key, value in tree.items():
        name = (*prefix, key)
        if isinstance(value, list) and is_domain(value):
            value = domain_trees(value)
        is_leaf = not isinstance(value, dict) or "__type" in value or squash(key) in LOGIC[:2]
        if is_leaf or role_of(name) in _TAKES_TREES:
            if value is not None or len(name) > 2:
                yield name, value
        else:
            yield from flattened(value, name)


@lru_cache(maxsize=4096)
def role_of(name: Name) -> str | None:
    if ROLE_MARK in name[-1]:
        return name[-1].rpartition(ROLE_MARK)[2]
    *outer, last = map(squash, name)
    if _FILTER_TREES.intersection(outer[1:]) or not _OPTION_TREES.issuperset(outer):
        return None
    return _ROLE_OF.get("".join(outer[-1:]) + last) or _ROLE_OF.get(last)


def names_in(value: Json) -> list[str]:
    """The field names that a selection lists, in any of the usual spellings."""
    if isinstance(value, dict):
        if "relation" in value:
            return [text(value["relation"])]
        return [name for name, wanted in value.items() if wanted not in (0, "0", "false")]
    names = [names_in(item) if isinstance(item, dict) else text(item).split(",") for item in as_list(value)]
    return [name.strip() for group in names for name in group if name.strip()]
