"""Text with one layer of escapes taken off, and the way back to the places in the original.

No format escapes a placeholder, so a secret that is found at any depth is replaced without encoding anything again.
"""

from __future__ import annotations

import html
import json
import re
from bisect import bisect_right
from urllib.parse import unquote

from pytest_envfidelity.core.lazy import cached_property

BACKSLASH = re.compile(
    r"""\\(?:u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|["\\/bfnrt])"""
)
_PERCENT = re.compile(r"%(?:[c-fC-F][0-9a-fA-F](?:%[89abAB][0-9a-fA-F]){1,3}|[0-9a-fA-F]{2})")
_ENTITY = re.compile(r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z]{2,8});")
_BYTES = r"\\x(?:[c-fC-F][0-9a-fA-F](?:\\x[89abAB][0-9a-fA-F]){1,3}|[0-9a-fA-F]{2})"
_ANY = re.compile(rf"{BACKSLASH.pattern}|\\'|{_BYTES}|{_PERCENT.pattern}|{_ENTITY.pattern}")

_QUOTED_VALUE = re.compile(r"=[\w.*~+!()'-]*+%[\w.*~+!()'%-]++")

_LONGEST_TRIED = 8000
DEEPEST = 6
"""Layers. A link in JSON in a query in a page in a JSON string has four."""


def _meaning(found: re.Match[str]) -> str:
    escape = found[0]
    if escape[0] == "%":
        return unquote(escape, errors="surrogateescape")
    if escape[0] == "&":
        return html.unescape(escape)
    if escape[1] == "x" and len(escape) > 4:  # UTF-8, as Python shows bytes
        return unquote(escape.replace("\\x", "%"), errors="surrogateescape")
    if escape[1] in "x'":
        return chr(int(escape[2:], 16)) if escape[1] == "x" else "'"
    return str(json.loads(f'"{escape}"'))


def _with_spaces(value: re.Match[str]) -> str:
    return value[0].replace("+", " ")


class Unescaped:
    def __init__(self, original: str, escapes: re.Pattern[str] = _ANY) -> None:
        self.original, self._escapes = original, escapes
        is_quoted = escapes in (_ANY, _PERCENT) and "+" in original and "%" in original
        self.text = escapes.sub(_meaning, _QUOTED_VALUE.sub(_with_spaces, original) if is_quoted else original)

    def place(self, index: int) -> int:
        """Where the character at `index` starts in the original."""
        ends, shifts = self._shifts
        return index + shifts[bisect_right(ends, index)]

    def spelling(self, piece: str, before: int) -> str:
        """How the original spells the last `piece` before that index."""
        start = self.text.rfind(piece, 0, before)
        return self.original[self.place(start) : self.place(start + len(piece))] if start >= 0 else piece

    @cached_property
    def _shifts(self) -> tuple[list[int], list[int]]:
        ends, shifts = [], [0]
        for found in self._escapes.finditer(self.original):
            shifts.append(shifts[-1] + len(found[0]) - len(_meaning(found)))
            ends.append(found.end() - shifts[-1])
        return ends, shifts


def unescaped(text: str) -> Unescaped | None:
    """None if there is nothing to take off."""
    if "%" not in text and "\\" not in text and "&" not in text:
        return None
    layer = Unescaped(text)
    return layer if layer.text != text else None


def ways_to_unescape(text: str) -> list[Unescaped]:
    """Also one kind of escape at a time: a quote that another kind spells may be part of a value, and not its end."""
    if not (together := unescaped(text)):
        return []
    kinds = [kind for kind in (_ENTITY, BACKSLASH, _PERCENT) if len(text) <= _LONGEST_TRIED and kind.search(text)]
    return [together, *(Unescaped(text, kind) for kind in kinds if len(kinds) > 1)]


def layers_of(text: str) -> list[str]:
    """The text itself, and then with one layer less each time."""
    layers = [text]
    while len(layers) <= DEEPEST and (layer := unescaped(layers[-1])):
        layers.append(layer.text)
    return layers
