"""The three spellings of a path: dotted keys, a JSON pointer, and a subset of JSONPath."""

from __future__ import annotations

import enum
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, TypeAlias

from pytest_envfidelity.core import pointer
from pytest_envfidelity.core.jsonvalue import Json


class Wildcard(enum.Enum):
    ANY = "*"
    """Any member or item."""
    EACH = "[*]"
    """The same, and also an XML element that happens not to repeat."""
    ITEMS = "[]"
    DESCEND = ".."
    """Any number of levels, none included."""


Key: TypeAlias = str | int
Selector: TypeAlias = Key | Wildcard


@dataclass(frozen=True, slots=True)
class RulePath:
    part: Literal["body", "headers", "status", "record"]
    """`record` is `$`: the whole step for an accepted change, the whole body for a rule."""
    selectors: tuple[Selector, ...] = ()
    """For `headers`, a lower-case name or a wildcard, or nothing for all of them."""


_NAME = r"[^.\[\]*\s$](?:[^.\[\]*]*[^.\[\]*\s])?|\$[^.\[\]*\s]+"
_SELECTOR = re.compile(
    rf"""(?P<dots>\.\.?)(?:(?P<any>\*)|(?P<name>{_NAME}))
    | (?P<descend>\.\.)?\[(?: (?P<index>[0-9]{{1,9}}) | (?P<double>"(?:[^"\\]|\\.)*") | '(?P<single>(?:[^'\\]|\\.)*)'
                            | \*? )\]""",
    re.VERBOSE,
)
_PLAIN_NAME = re.compile(r"[\w@-]+")


def parse_path(text: str) -> RulePath:
    """Raises ValueError, whose message says where the path goes wrong."""
    if not text:
        raise ValueError("it is empty, and the whole body is written $")
    if text == "$":
        return RulePath("record")
    if text.startswith("/"):
        return RulePath("body", _pointer_selectors(text))
    if text.startswith("$"):
        return RulePath("body", _selectors(text, 1))
    selectors = _selectors(text, 0) if text.startswith("[") else _selectors("." + text, 0, shift=-1)
    if Wildcard.DESCEND in selectors or text.startswith("."):
        raise ValueError("a key is empty, and any depth is written $..name")
    return _in_record(selectors)


def _in_record(selectors: tuple[Selector, ...]) -> RulePath:
    """A dotted path starts at a record of status, headers and body. With any other first key, it starts in the body."""
    first, rest = selectors[0], selectors[1:]
    if first in ("body", Wildcard.ANY, Wildcard.EACH):
        return RulePath("body", rest)
    if first == "status" and not rest:
        return RulePath("status")
    if first == "headers":
        if len(rest) > 1 or (rest and not isinstance(rest[0], str) and rest[0] not in (Wildcard.ANY, Wildcard.EACH)):
            raise ValueError("a header is written headers.name, and a member of the body body.headers")
        return RulePath("headers", tuple(name.lower() if isinstance(name, str) else name for name in rest))
    return RulePath("body", selectors)


def _pointer_selectors(text: str) -> tuple[Selector, ...]:
    if stray := re.search(r"~(?![01])", text):
        raise ValueError(f"the ~ at character {stray.start() + 1} must be written ~0")
    return tuple(Wildcard.ANY if key == "*" else key for key in pointer.split(text))


def _selectors(text: str, position: int, shift: int = 0) -> tuple[Selector, ...]:
    selectors: list[Selector] = []
    while position < len(text):
        found = _SELECTOR.match(text, position)
        if not found:
            start = max(position + shift, 0)
            raise ValueError(f"it cannot be read from character {start + 1} on")
        if found["dots"] == ".." or found["descend"]:
            selectors.append(Wildcard.DESCEND)
        selectors.append(_selector(found))
        position = found.end()
    return tuple(selectors)


def _selector(found: re.Match[str]) -> Selector:
    if found["any"]:
        return Wildcard.ANY
    if found["index"]:
        return int(found["index"])
    if found["double"]:
        try:
            return str(json.loads(found["double"]))
        except ValueError:
            raise ValueError("a key in double quotes must be a JSON string") from None
    if found["single"] is not None:
        return re.sub(r"\\(.)", r"\1", found["single"])
    if found["name"]:
        return found["name"]
    return Wildcard.EACH if found[0].endswith("*]") else Wildcard.ITEMS


def spell_path(selectors: Iterable[Selector]) -> str:
    """A path into the body that `parse_path` reads back: dotted, unless it needs JSONPath's any depth."""
    text, descend = "", False
    for selector in selectors:
        if selector is Wildcard.DESCEND:
            descend = True
            text += ".."
        elif selector is Wildcard.ANY or (isinstance(selector, str) and _PLAIN_NAME.fullmatch(selector)):
            text += ("" if text.endswith("..") else ".") + ("*" if selector is Wildcard.ANY else str(selector))
        else:
            text += selector.value if isinstance(selector, Wildcard) else f"[{json.dumps(selector)}]"
    return ("$" if descend else "body") + text


def keys_along(json_pointer: str, value: Json) -> tuple[Key, ...]:
    """The keys of a pointer into `value`, with indexes as numbers wherever `value` has an array."""
    keys: list[Key] = []
    for key in pointer.split(json_pointer):
        if isinstance(value, list) and key.isascii() and key.isdigit():
            keys.append(int(key))
            value = value[int(key)] if int(key) < len(value) else None
        else:
            keys.append(key)
            value = value.get(key) if isinstance(value, dict) else None
    return tuple(keys)
