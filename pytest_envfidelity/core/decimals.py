"""JSON numbers that a double would change."""

from __future__ import annotations

from decimal import Decimal, InvalidOperation
from typing import TypeVar

T = TypeVar("T")

INFINITY = "1e999"
"""JSON has no such word, but this number reads back as it."""

_DOUBLE_DIGITS = 17


class LongDecimal(float):
    """Arithmetic sees the nearest double. Equality, `repr` and the JSON that we write see every digit."""

    def __init__(self, text: str) -> None:
        self._text, self._exact = text, Decimal(text)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, LongDecimal):
            return self._exact == other._exact
        return isinstance(other, int | Decimal) and self._exact == other

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self._exact)

    def __repr__(self) -> str:
        return self._text


NUMBERS = (int, float, LongDecimal)
"""For `type(value) in NUMBERS`, which leaves booleans out."""


def read_decimal(text: str) -> float:
    """A plain float if `text` is how some program prints that double, as `0.1` and `0.10000000000000001` both are."""
    double = float(text)
    if repr(double) == text or text == INFINITY or text == f"-{INFINITY}":
        return double
    try:
        exact = Decimal(text)
    except InvalidOperation:  # an exponent of some twenty digits
        return double
    digits = len(bytes(exact.as_tuple().digits).rstrip(b"\0")) or 1
    if digits > _DOUBLE_DIGITS:
        return LongDecimal(text)
    printed = Decimal(repr(double)), Decimal(f"{double:.{digits - 1}e}")
    return double if exact in printed else LongDecimal(text)


def as_double(value: T) -> T | float:
    """A LongDecimal without its further digits, and anything else as it is."""
    return float(value) if isinstance(value, LongDecimal) else value
