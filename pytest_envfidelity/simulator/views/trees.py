"""The trees of names in `fields` and `expand` parameters, in any of the usual spellings."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.dialect.messages import Selection
from pytest_envfidelity.simulator.dialect.parameters import role_of
from pytest_envfidelity.simulator.state.schema import EntityType
from pytest_envfidelity.simulator.values import as_list, grouped, text
from pytest_envfidelity.simulator.words import noun

ONLY = "\0only"
"""In an expansion, the branch that holds the fields to which the expanded entity is cut down."""

_PIECE = re.compile(r"[(){};]|[^(){},;]+")
_YES, _NO = ("1", "true", "*"), ("0", "false")
_DEEPEST = 6


def selection_in(value: Json, kind: EntityType) -> Selection:
    """A name that is to be left out starts with `-`. `fields[books]=...` applies only to its own type."""
    if isinstance(value, dict) and all(isinstance(each, str) and each not in (*_YES, *_NO) for each in value.values()):
        value = next((each for name, each in value.items() if is_named(kind, name)), "*")
    return _tree(path[:_DEEPEST] for path in _paths(value))


def is_named(kind: EntityType, name: str) -> bool:
    return noun(name)[-1:] == kind.noun[-1:]


def _paths(value: Json) -> Iterator[list[str]]:
    for item in as_list(value):
        if not isinstance(item, dict):
            yield from _spelled(text(item))
        elif name := next((item[key] for key in ("relation", "path", "association") if key in item), None):
            yield from _branch(text(name), item.get("scope", item))
        else:
            for name, wanted in item.items():
                yield from [[f"-{name}"]] if text(wanted).lower() in _NO else _branch(name, wanted)


def _branch(name: str, options: Json) -> Iterator[list[str]]:
    path = name.split(".")
    yield path
    for option, value in options.items() if isinstance(options, dict) else ():
        role = role_of((option,))
        if role in ("fields", "expand"):
            yield from ([*path, *[ONLY] * (role == "fields"), *below] for below in _paths(value))
        elif role is None:
            yield from ([*path, *below] for below in _paths({option: value}))


def _spelled(source: str) -> Iterator[list[str]]:
    """`a,b.c`, `a,b(c)` and `b($select=c;$expand=d)`."""
    outer: list[list[str]] = [[]]
    last: list[str] = []
    option: list[str] = []
    for piece in filter(None, map(str.strip, _PIECE.findall(source))):
        if piece in "({":
            outer, option = [*outer, last], []
        elif piece in ")};":
            outer, option = outer if piece == ";" else outer[:-1] or [[]], []
        else:
            name, has_value, value = piece.partition("=")
            if has_value:
                option = {"fields": [ONLY], "expand": []}.get(role_of((name,)) or "", ["\0other"])
            last = [*outer[-1], *option, *re.split(r"[./]", value if has_value else piece)]
            yield last


def _tree(paths: Iterable[list[str]]) -> Selection:
    branches = grouped((path for path in paths if path), lambda path: path[0])
    return tuple((name, _tree(path[1:] for path in same)) for name, same in branches.items())
