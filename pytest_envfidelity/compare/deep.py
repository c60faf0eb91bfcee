"""JSON that is nested too deeply to recurse over, folded so that it can be compared like any other."""

from __future__ import annotations

import re
from dataclasses import replace

from pytest_envfidelity.compare.results import Difference
from pytest_envfidelity.core import jsonvalue, pointer
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.patterns import JSON_STRING

FOLD_DEPTH = jsonvalue.MAX_DEPTH - 3
"""Folding adds three levels: the list, its items, and the empty marks inside them."""

_STRING_OR_MARK = re.compile(rf'{JSON_STRING.pattern}|[][{{}}"]')
_NOTE = "somewhere inside this part, which is nested too deeply to say where"


def folded(text: str) -> Json:
    """The value, with each part below FOLD_DEPTH as a flat list of all its arrays and objects, level by level.

    Two parts are equal exactly if their lists are, and every scalar keeps the name of its member.
    Raises ValueError for what is not JSON.
    """
    *containers, root = _shallow(text)

    def build(value: Json, depth: int) -> Json:
        if not isinstance(value, list):
            return value
        container = containers[value[0]]
        if depth == FOLD_DEPTH:
            return _flat(container, containers)
        if isinstance(container, list):
            return [build(item, depth + 1) for item in container]
        return {key: build(member, depth + 1) for key, member in container.items()}

    return build(root, 0)


def unfolded(difference: Difference) -> Difference:
    """A place inside a folded part exists in neither body, so the difference points at the part."""
    keys, env_keys = pointer.split(difference.pointer), pointer.split(difference.env_pointer or "")
    if len(keys) <= FOLD_DEPTH:
        return difference
    at, env_at = pointer.join(keys[:FOLD_DEPTH]), pointer.join(env_keys[:FOLD_DEPTH])
    return replace(difference, pointer=at, env_pointer=env_at or None, note=_NOTE)


def _shallow(text: str) -> list[Json]:
    """Each array and object as it closes, and last the whole. `[7]` inside one stands for the eighth of them."""
    closed: list[Json] = []
    open_parts: list[list[str]] = [[]]
    taken = 0
    for found in _STRING_OR_MARK.finditer(text):
        mark = found[0]
        if mark in ("[", "{"):
            open_parts[-1].append(text[taken : found.start()])
            open_parts.append([])
            taken = found.start()
        elif mark in ("]", "}") and len(open_parts) > 1:
            closed.append(jsonvalue.loads("".join(open_parts.pop()) + text[taken : found.end()]))
            open_parts[-1].append(f"[{len(closed) - 1}]")
            taken = found.end()
        elif len(mark) == 1:
            raise ValueError(f"{mark} has no partner")
    if len(open_parts) > 1:
        raise ValueError("an array or object does not end")
    return [*closed, jsonvalue.loads("".join(open_parts[0]) + text[taken:])]


def _flat(top: Json, containers: list[Json]) -> list[Json]:
    """An inner array or object leaves an empty one behind. Keys are sorted, since their order means nothing."""
    flat = [top]
    for container in flat:
        for key in sorted(container) if isinstance(container, dict) else range(len(container)):
            if isinstance(container[key], list):
                inner = containers[container[key][0]]
                flat.append(inner)
                container[key] = type(inner)()
    return flat
