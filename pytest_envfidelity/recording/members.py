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
    """The whole number there, even in quotes, unless it is negative, which recorders write for "not known"."""
    found = member(value, *names)
    is_quoted = isinstance(found, str) and len(found) < 16 and found.isdecimal()
    if is_quoted or (isinstance(found, float) and found.is_integer()):
        found = int(found)
    return found if type(found) is int and found >= 0 else None


def items_at(value: Json, *names: str) -> list[Json]:
    """The array there, or an empty one."""
    found = member(value, *names)
    return found if isinstance(found, list) else []


def objects_at(value: Json, *names: str) -> list[dict[str, Json]]:
    return [item for item in items_at(value, *names) if isinstance(item, dict)]
