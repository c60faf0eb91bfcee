"""Exact JSON. orjson does the work, and the standard library takes over wherever orjson would lose something."""

from __future__ import annotations

import json
import math
import re
from contextlib import suppress
from decimal import Decimal
from itertools import accumulate
from typing import Any, TypeAlias
from uuid import uuid4

import orjson

from pytest_envfidelity.core.decimals import INFINITY, LongDecimal, read_decimal
from pytest_envfidelity.core.patterns import JSON_STRING

Json: TypeAlias = Any
"""None, bool, int, float (which may be a LongDecimal), str, or a list or str-keyed dict of these."""

MAX_DEPTH = 100
"""The deepest body that we look into, so that code may recurse over bodies freely."""

MAX_DOCUMENT_DEPTH = 200
"""The deepest file or message, which may have bodies inside it."""

CONTAINERS = (dict, list)

_ORJSON_DEPTH = 254
_SHAPES = bytes.maketrans(b"123456789.E{", b"0000000000e[")
_WORTH_COUNTING = 1 << 14  # for more bytes, looking at the parsed value is quicker
_LONG_NUMBER = re.compile(b"0" * 17 + rb"0*(?:e[-+]?0+)?")  # a double holds any 15 digits
_TINY_NUMBER = re.compile(rb"0e-000(?![^],}\s])")
_DIGITS_IN_64_BITS = 18
_STRING_OR_INFINITY = re.compile(rf"({JSON_STRING.pattern})|Infinity")


def loads(data: bytes | str, max_depth: int = MAX_DOCUMENT_DEPTH) -> Json:
    """Parse JSON, keeping every digit of a number, lone surrogates and NaN.

    Raises ValueError for what is not JSON, and RecursionError for nesting past `max_depth`.
    """
    raw = data.encode("utf-8", "surrogatepass") if isinstance(data, str) else data
    shapes = raw.translate(_SHAPES)
    has_long_number = _would_be_rounded(raw, shapes)
    may_be_deep = len(raw) > _WORTH_COUNTING or shapes.count(b"[") > max_depth
    del shapes
    try:
        value = _exactly(raw, max_depth) if has_long_number else orjson.loads(raw)
    except orjson.JSONDecodeError:
        value = _exactly(raw, max_depth)
    if may_be_deep and too_deep(value, max_depth):
        raise RecursionError
    return value


def _would_be_rounded(raw: bytes, shapes: bytes) -> bool:
    """Whether orjson may change a number, which it does silently. Digits inside a string can say yes too."""
    for found in _LONG_NUMBER.finditer(shapes):
        number = raw[found.start() : found.end()]
        if number.isdigit():
            if len(number) > _DIGITS_IN_64_BITS:
                return True
        else:
            with suppress(ValueError):  # such as a version with several points
                if type(read_decimal(number.decode())) is LongDecimal:
                    return True
    return _TINY_NUMBER.search(shapes) is not None


def _exactly(raw: bytes, max_depth: int) -> Json:
    try:
        return json.loads(raw.decode("utf-8-sig", "surrogatepass"), parse_float=read_decimal)
    except json.JSONDecodeError as error:
        check_depth_before(error, max_depth)
        raise


def check_depth_before(error: json.JSONDecodeError, max_depth: int, start: int = 0) -> None:
    """Raise RecursionError if the text went too deep before its mistake, as one Python notices and another does not."""
    if error.pos - start > max_depth:
        brackets = re.sub(rf'{JSON_STRING.pattern}|[^][{{}}"]+|".*', "", error.doc[start : error.pos], flags=re.DOTALL)
        if any(depth > max_depth for depth in accumulate(1 if bracket in "[{" else -1 for bracket in brackets)):
            raise RecursionError from None


def dumps(value: Json, *, indent: bool = False, sort_keys: bool = False, finite: bool = False) -> bytes:
    """Valid UTF-8 that `loads` reads back to the same value. Compact, or indented by two.

    `finite` promises that no number is NaN or infinite, which saves most of the time and memory.
    """
    try:
        data = orjson.dumps(value, option=indent * orjson.OPT_INDENT_2 | sort_keys * orjson.OPT_SORT_KEYS)
    except TypeError:
        pass
    else:
        # orjson writes NaN as null. A round trip is the quickest proof that it did not.
        if finite or b"null" not in data or orjson.loads(data) == value:
            return data
    separators = (",", ": ") if indent else (",", ":")
    mark = uuid4().hex  # json writes no number as we spell it, so one goes through as a string that no data holds
    text = json.dumps(
        _with_marked_decimals(value, mark),
        ensure_ascii=False,
        indent=2 if indent else None,
        separators=separators,
        sort_keys=sort_keys,
        default=lambda other: orjson.loads(orjson.dumps(other)),  # a date or UUID, as on the quick way
    )
    text = text.replace(f'"{mark}<', "").replace(f'>{mark}"', "")
    if "Infinity" in text:
        text = _STRING_OR_INFINITY.sub(lambda found: found[1] or INFINITY, text)
    return text.encode("utf-8", "backslashreplace")  # a lone surrogate becomes its JSON escape


def _with_marked_decimals(value: Json, mark: str) -> Json:
    if isinstance(value, dict):
        return {key: _with_marked_decimals(member, mark) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [_with_marked_decimals(item, mark) for item in value]
    return f"{mark}<{value}>{mark}" if isinstance(value, LongDecimal | Decimal) else value


def dumps_text(value: Json, *, indent: bool = False, sort_keys: bool = False) -> str:
    """`dumps` as text."""
    return dumps(value, indent=indent, sort_keys=sort_keys).decode()


def as_text(value: Json) -> str:
    """A string as it is, and any other value as JSON."""
    return value if isinstance(value, str) else dumps_text(value)


def clone(value: Json) -> Json:
    """A deep copy."""
    if isinstance(value, dict):
        return {key: clone(member) if isinstance(member, CONTAINERS) else member for key, member in value.items()}
    if isinstance(value, list):
        return [clone(item) if isinstance(item, CONTAINERS) else item for item in value]
    return value


def texts_in(value: Json) -> set[str]:
    """Every string among the values, at any depth."""
    found, pending = set(), [value]
    for each in pending:
        if isinstance(each, str):
            found.add(each)
        elif isinstance(each, CONTAINERS):
            pending += each.values() if isinstance(each, dict) else each
    return found


_TYPE_NAMES: dict[type, str] = {
    type(None): "null",
    bool: "boolean",
    int: "number",
    float: "number",
    LongDecimal: "number",
    str: "string",
    list: "array",
    dict: "object",
}


def type_name(value: Json) -> str:
    """The JSON type: null, boolean, number, string, array or object."""
    return _TYPE_NAMES[type(value)]


def same(left: Json, right: Json) -> bool:
    """JSON equality: 2 is 2.0 and NaN is NaN, but true is not 1."""
    if type(left) is not type(right) and type_name(left) != type_name(right):
        return False
    if isinstance(left, dict):
        return left.keys() == right.keys() and all(map(same, left.values(), map(right.get, left)))
    if isinstance(left, list):
        return len(left) == len(right) and all(map(same, left, right))
    if type(left) is not type(right) and left != right:
        return Decimal(repr(left)) == Decimal(repr(right))  # no double is 10**23, but the one written 1e23 means it
    return bool(left == right) or (type(left) is type(right) is float and math.isnan(left) and math.isnan(right))


def too_deep(value: Json, max_depth: int = MAX_DEPTH) -> bool:
    """Whether more than `max_depth` arrays and objects lie inside one another."""
    # orjson has a nesting limit of its own; padding up to it lets native code clear the usual case.
    padded = value
    for _ in range(_ORJSON_DEPTH - max_depth + 2):
        padded = [padded]
    try:
        orjson.dumps(padded)
    except TypeError:
        level = [value]
        for _ in range(max_depth):
            containers = (item for item in level if isinstance(item, CONTAINERS))
            level = [child for item in containers for child in (item.values() if isinstance(item, dict) else item)]
        return any(isinstance(item, CONTAINERS) for item in level)
    return False
