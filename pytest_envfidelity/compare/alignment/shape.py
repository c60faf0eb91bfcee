"""A call split into its words, which two recordings share, and its ids, which they need not."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TypeAlias

from pytest_envfidelity.core.forms import form_fields
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import Call
from pytest_envfidelity.core.operations import operation_of
from pytest_envfidelity.core.patterns import UUID
from pytest_envfidelity.core.urls import decode_segment

Id: TypeAlias = tuple[str, str]
"""The word that an id stands under, and the id. Any number may be one. A random token stands under no word."""

Route: TypeAlias = tuple[str, int, str]
"""Method, number of path segments and RPC operation: calls that differ in these never pair."""

_MAX_VALUES = 200
_MAX_CHARACTERS = 20_000
_MAX_DIGITS = 30
_RUN = re.compile(rf"{UUID.pattern}|[^\W_]+")
_DIGITS = re.compile(r"[0-9]+")
_CASE_CHANGE = re.compile(r"[a-z][A-Z]|[A-Z]{2}[a-z]")
_VERSION = re.compile(r"v[0-9]{1,2}")


@dataclass(frozen=True, slots=True)
class Shape:
    route: Route
    segments: tuple[str, ...]
    words: frozenset[tuple[str, str]]
    """Each place of path, query and body, and its text with `#` for ids."""
    ids: dict[tuple[str, int], Id]
    """By place, and by position in the text there."""


def shape_of(call: Call) -> Shape:
    segments = tuple(map(decode_segment, call.segments))
    words: list[tuple[str, str]] = []
    ids: dict[tuple[str, int], Id] = {}
    for place, kind, text in islice(_values(call, segments), _MAX_VALUES):
        masked, tokens = _masked(text[:_MAX_CHARACTERS])
        words.append((place, masked))
        for position, token in enumerate(tokens[:_MAX_VALUES]):
            ids[place, position] = (kind if is_sequential(token) else "", token)
    operation = operation_of(call)
    return Shape((call.method, len(segments), operation.name if operation else ""), segments, frozenset(words), ids)


def is_sequential(token: str) -> bool:
    return len(token) <= _MAX_DIGITS and token.isascii() and token.isdigit()


def looks_like_id(segment: str) -> bool:
    """Whether a path segment could be an id on its looks alone."""
    if _VERSION.fullmatch(segment):
        return False
    return bool(_DIGITS.search(segment)) or any(map(_is_random, _RUN.findall(segment)))


def _values(call: Call, segments: tuple[str, ...]) -> Iterator[tuple[str, str, str]]:
    """Each place, the word that it stands under, and its text."""
    for index, segment in enumerate(segments):
        yield f"path {index}", f"/{segments[index - 1] if index else ''}", segment
    for part, fields in (("query", call.query), ("form", form_fields(call.body) or ())):
        for name, text in fields:
            yield f"{part} {name}", name or part, text
    if call.body.kind == "json" or (call.body.kind == "text" and form_fields(call.body) is None):
        for place, kind, leaf in _leaves(call.body.value, "body", "body"):
            yield place, kind, str(leaf)


def _leaves(value: Json, place: str, kind: str) -> Iterator[tuple[str, str, Json]]:
    if isinstance(value, dict):
        for key in sorted(value):
            yield from _leaves(value[key], f"{place}/{key}", key or kind)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _leaves(item, f"{place}/{index}", kind)
    else:
        yield place, kind, value


def _masked(text: str) -> tuple[str, list[str]]:
    tokens: list[str] = []

    def mask(run: re.Match[str]) -> str:
        if _is_random(run[0]):
            tokens.append(run[0])
            return "#"
        tokens.extend(_DIGITS.findall(run[0]))
        return _DIGITS.sub("#", run[0])

    return _RUN.sub(mask, text), tokens


def _is_random(run: str) -> bool:
    """Long, and with digits among its letters or more changes of case than a name has."""
    if len(run) < 8 or run.isdigit():
        return False
    return bool(_DIGITS.search(run)) or 5 * len(_CASE_CHANGE.findall(run)) >= len(run)
