"""What the spelling of one segment tells."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from pytest_envfidelity.core.urls import decode_segment
from pytest_envfidelity.manifest.formats import format_of
from pytest_envfidelity.manifest.templates.words import is_version

_LONGEST_SPLIT = 256
_KEYED = re.compile(r"""([A-Za-z_]\w*=)([^=].*)()|([A-Za-z_][\w.]*\((?:\w+=)?['"]?)([^'"()]+)(['"]?\))""", re.ASCII)
_AFFIXED = re.compile(r"(@?)(.+?)((?:\.[A-Za-z][A-Za-z0-9]{1,6}|:[a-z][A-Za-z]+)?)", re.DOTALL)
_FORMAT_SUFFIXES = (".json", ".jsonld", ".geojson", ".xml", ".yaml", ".yml", ".csv", ".atom", ".rss", ".txt")
_OPAQUE = re.compile(r"(?=.*[a-z])(?=.*[0-9])[a-z0-9]{12,}")
_NUMBERED = re.compile(r"[A-Za-z]+[-_][0-9]+|-[0-9]+|[^@]+@[^@.]+\.[^@]+")
_DIGITS_THEN_LETTER = re.compile(r"[0-9][A-Za-z]")


class Piece(NamedTuple):
    """A decoded segment, split into what may be a value and the literal text around it."""

    value: str
    prefix: str = ""
    suffix: str = ""

    @property
    def whole(self) -> str:
        return self.prefix + self.value + self.suffix

    @property
    def is_keyed(self) -> bool:
        """Whether the text around it announces a value: `name=x`, `Books(3)`."""
        return self.prefix not in ("", "@")


@lru_cache(maxsize=4096)
def piece_of(segment: str) -> Piece:
    text = decode_segment(segment)
    if len(text) > _LONGEST_SPLIT:
        return Piece(text)
    if keyed := _KEYED.fullmatch(text):
        prefix, value, suffix = (group for group in keyed.groups() if group is not None)
        return Piece(value, prefix, suffix)
    if affixed := _AFFIXED.fullmatch(text):
        prefix, value, suffix = affixed.groups()
        if suffix.startswith(".") and suffix not in _FORMAT_SUFFIXES and not format_of(value):
            return Piece(value + suffix, prefix)  # a dot is common inside names
        return Piece(value, prefix, suffix)
    return Piece(text)


def is_opaque_token(value: str) -> bool:
    """REA's rule: twelve or more lower-case letters and digits, with some of each."""
    return len(value) <= _LONGEST_SPLIT and bool(_OPAQUE.fullmatch(value)) and not is_version(value)


def without_id(segment: str) -> str | tuple[str, ...]:
    """The same for two segments that are sure to become the same parameter. A lone digit may be a version."""
    value, prefix, suffix = piece_of(segment)
    kind = format_of(value) or ("token" if is_opaque_token(value) else None)
    return (kind, prefix, suffix) if kind and len(value) > 1 and "%" not in segment else segment


@lru_cache(maxsize=4096)
def looks_made_up(value: str) -> bool:
    """Whether no one would give a route this name: a format, a token, `TASK-12`, an e-mail address."""
    if format_of(value) or is_opaque_token(value) or len(value) > _LONGEST_SPLIT:
        return True
    is_scrambled = len(value) >= 8 and len(_DIGITS_THEN_LETTER.findall(value)) >= 2
    return is_scrambled or bool(_NUMBERED.fullmatch(value))
