"""RFC 8785 canonical JSON, as JavaScript writes it. Strict libraries refuse the lone surrogates that REA hashes."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from decimal import Decimal
from json.encoder import encode_basestring

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import utf16_order
from pytest_envfidelity.recording.large import LazyArray

_EXACT_INTEGERS = 2**53


def canonical_json(value: Json) -> bytes:
    """Raises ValueError or OverflowError for a number that is no finite double."""
    return _text(value).encode("utf-8", "backslashreplace")


def pieces(value: Json, spell: Callable[[Json], bytes]) -> Iterator[bytes]:
    """What `spell` makes of `value`, a little at a time."""
    if isinstance(value, dict):
        yield b"{"
        for index, name in enumerate(_names(value)):
            yield b"," * bool(index) + spell(name) + b":"
            yield from pieces(value[name], spell)
        yield b"}"
    elif isinstance(value, LazyArray):
        yield b"["
        yield from (b"," * bool(index) + spell(item) for index, item in enumerate(value))
        yield b"]"
    else:
        yield spell(value)


def _names(members: dict[str, Json]) -> list[str]:
    return sorted(members) if all(map(str.isascii, members)) else sorted(members, key=utf16_order)


def _text(value: Json) -> str:
    if isinstance(value, str):
        return encode_basestring(value)
    if isinstance(value, dict):
        return "{" + ",".join([f"{encode_basestring(name)}:{_text(value[name])}" for name in _names(value)]) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_text, value)) + "]"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return str(value) if isinstance(value, int) and abs(value) <= _EXACT_INTEGERS else _double(float(value))


def _double(number: float) -> str:
    if not math.isfinite(number):
        raise ValueError("JSON has no such number")
    if number == 0:
        return "0"
    if 1e-6 <= abs(number) < 1e21:
        return format(Decimal(repr(number)), "f").removesuffix(".0")
    digits, _, exponent = repr(number).partition("e")
    return f"{digits}e{int(exponent):+}"
