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
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value if isinstance(value, str) else ""


def count_at(value: Json, *names: str) -> int | None:
    """The whole number there, even in quotes, unless it is negative, which recorders write for "not known"."""
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    if type(value) is not int:
        is_quoted = isinstance(value, str) and len(value) < 16 and value.isdecimal()
        if not is_quoted and not (isinstance(value, float) and value.is_integer()):
            return None
        value = int(value)
    return value if value >= 0 else None


def items_at(value: Json, *names: str) -> list[Json]:
    """The array there, or an empty one."""
    found = member(value, *names)
    return found if isinstance(found, list) else []


def objects_at(value: Json, *names: str) -> list[dict[str, Json]]:
    return [item for item in items_at(value, *names) if isinstance(item, dict)]
