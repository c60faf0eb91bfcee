"""JSON pointers (RFC 6901)."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache

from pytest_envfidelity.core.jsonvalue import Json


def child(pointer: str, key: str | int) -> str:
    """The pointer one step below `pointer`."""
    if isinstance(key, str) and ("~" in key or "/" in key):
        key = key.replace("~", "~0").replace("/", "~1")
    return f"{pointer}/{key}"


def join(keys: Iterable[str | int]) -> str:
    """The pointer that these keys spell."""
    pointer = ""
    for key in keys:
        pointer = child(pointer, key)
    return pointer


@lru_cache(maxsize=1024)
def split(pointer: str) -> tuple[str, ...]:
    """The keys of a pointer, unescaped. Array indexes stay text."""
    return tuple(key.replace("~1", "/").replace("~0", "~") for key in pointer.split("/")[1:])


def resolve(value: Json, pointer: str, default: Json = None) -> Json:
    """What `pointer` names in `value`, or `default`."""
    for key in split(pointer):
        if isinstance(value, dict) and key in value:
            value = value[key]
        elif isinstance(value, list) and key.isascii() and key.isdigit() and int(key) < len(value):
            value = value[int(key)]
        else:
            return default
    return value
