"""RFC 8785 canonical JSON, as JavaScript writes it. Strict libraries refuse the lone surrogates that REA hashes."""

from __future__ import annotations

import math
from decimal import Decimal
from json.encoder import encode_basestring

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import utf16_order

_EXACT_INTEGERS = 2**53


def canonical_json(value: Json) -> bytes:
    """Raises ValueError or OverflowError for a number that is no finite double."""
    return _text(value).encode("utf-8", "backslashreplace")


def _text(value: Json) -> str:
    if isinstance(value, str):
        return encode_basestring(value)
    if isinstance(value, dict):
        names = sorted(value) if all(map(str.isascii, value)) else sorted(value, key=utf16_order)
        return "{" + ",".join([f"{encode_basestring(name)}:{_text(value[name])}" for name in names]) + "}"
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
