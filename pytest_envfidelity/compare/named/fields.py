"""What a field's name says about its value."""

from __future__ import annotations

import math
from functools import lru_cache

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.redaction.placeholders import REDACTED

IDENTITY_FIELDS = ("id", "uuid", "guid")
ID_LISTS = ("ids", "uuids", "guids")


@lru_cache(maxsize=8192)
def is_identifier(name: str) -> bool:
    return name in IDENTITY_FIELDS or name.endswith(("_id", "Id", "ID", "_uuid", "Uuid"))


def id_text(value: Json) -> str | None:
    """An id as the maps hold it, so that 7 and "7" are one. None if `value` cannot be an id."""
    kind = type(value)
    if kind is str:
        return value if value and value != REDACTED else None
    if kind is int:
        return str(value)
    if kind is float and math.isfinite(value):
        return str(int(value) if value.is_integer() else value)
    return None
