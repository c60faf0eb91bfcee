"""Members of other people's JSON, where anything may be missing or of another type."""

from __future__ import annotations

from pytest_envfidelity.core.jsonvalue import Json


def member(value: Json, *names: str) -> Json:
    """The value under these names, one inside the other, or None."""
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def text_at(value: Json, *names: str) -> str:
    """The string there, or an empty one."""
    found = member(value, *names)
    return found if isinstance(found, str) else ""


def count_at(value: Json, *names: str) -> int | None:
    """The whole number there, unless it is negative, which recorders write for "not known"."""
    found = member(value, *names)
    if isinstance(found, float) and found.is_integer():
        found = int(found)
    return found if type(found) is int and found >= 0 else None


def objects_at(value: Json, *names: str) -> list[dict[str, Json]]:
    """The objects in the array there."""
    found = member(value, *names)
    return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []
