"""Paths to the values that filters and sorts look at: a field, a member of one, or a field of a linked entity."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeAlias

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.dialect.layout import MARKS
from pytest_envfidelity.simulator.state.schema import EntityType, Record
from pytest_envfidelity.simulator.state.store import Store
from pytest_envfidelity.simulator.values import as_list, is_scalar, leaves
from pytest_envfidelity.simulator.words import squash

FieldPath: TypeAlias = tuple[str, ...]

_MOST_WORDS = 24


def resolve(kind: EntityType, parts: tuple[str, ...]) -> FieldPath | None:
    """The path that these words spell, if they spell one."""
    for length in range(min(len(parts), 8), 0, -1) if len(parts) <= _MOST_WORDS else ():
        name = kind.field_named("_".join(parts[:length])) or _hidden_link(kind, parts[:length])
        if name is None:
            continue
        rest, link = parts[length:], kind.links.get(name)
        if not rest:
            return (name,)
        if link and (inner := resolve(link.target, rest)):
            return (name, *inner)
        if not link and not is_scalar(kind.example(name)):
            return (name, "".join(rest))
    return None


def _hidden_link(kind: EntityType, parts: tuple[str, ...]) -> str | None:
    about = parts[:-1] if parts[-1] == "id" else parts
    return next((name for name, link in kind.links.items() if link.target.noun == about), None)


def reach(store: Store, kind: EntityType, record: Record, path: FieldPath, *, labels: bool = False) -> list[Json]:
    """The scalars at a path. With `labels`, a link also gives the names of what it links to."""
    value, link = record.get(path[0]), kind.links.get(path[0])
    if not link and len(path) == 1 and type(value) in (str, int, bool):
        return [value]
    if link and (len(path) > 1 or labels):
        targets = store.follow(link, value)
        if len(path) > 1:
            return [each for target in targets for each in reach(store, link.target, target, path[1:], labels=labels)]
        names = link.target.labels
        return as_list(value) + [each for target in targets for each in map(target.get, names) if each]
    if len(path) > 1:
        value = [found for item in as_list(value) for found in _members(item, path[1])]
    if is_scalar(value):
        return [] if value is None else [value]
    return [each for place, each in leaves(value) if each is not None and place[-1:] != ("__type",)]


def _members(item: Json, wanted: str) -> Iterator[Json]:
    """A member by its squashed path, or the value of a key-and-value pair."""
    if isinstance(item, dict):
        if "value" in item and squash(str(item.get("key", item.get("name")))) == wanted:
            yield item["value"]
        for name, member in item.items():
            if squash(name) == wanted:
                yield member
            elif squash(name) and wanted.startswith(squash(name)):
                yield from _members(member, wanted[len(squash(name)) :])


def plain_paths(kind: EntityType) -> list[FieldPath]:
    return [(name,) for name in kind.examples if name[:1] not in MARKS]


def linked_paths(kind: EntityType) -> list[FieldPath]:
    single = ((name, link) for name, link in kind.links.items() if not link.many)
    return [(name, *inner) for name, link in single for inner in plain_paths(link.target)[:12]]
