"""The digest profile sorted-json-sha256-v1: JSON as JavaScript writes it, with keys in UTF-16 order."""

from __future__ import annotations

import hashlib
import math
from decimal import Decimal

from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import utf16_order

PROFILE = "sorted-json-sha256-v1"


def digest(value: Json) -> str:
    return hashlib.sha256(canonical(value)).hexdigest()


def canonical(value: Json) -> bytes:
    """Unlike in JavaScript, an integer keeps all its digits, and NaN does not become null."""
    if isinstance(value, dict):
        keys = sorted(value, key=utf16_order)
        return b"{" + b",".join([jsonvalue.dumps(key) + b":" + canonical(value[key]) for key in keys]) + b"}"
    if isinstance(value, list):
        return b"[" + b",".join(map(canonical, value)) + b"]"
    if isinstance(value, float) and math.isfinite(value):
        return _number(value).encode()
    return jsonvalue.dumps(value)


def _number(value: float) -> str:
    if not value:
        return "0"
    return format(Decimal(repr(value)).normalize(), "f" if 1e-6 <= abs(value) < 1e21 else "e")
