"""The values by which a request may name an entity."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from pytest_envfidelity.compare.strangers.words import Kinds, collection, holds_ids, kinds_in, subject
from pytest_envfidelity.core.forms import form_fields
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import Call
from pytest_envfidelity.core.urls import decode_segment

_PIECE = re.compile(r"[^\s,;|()\[\]{}'\":=/.]+")
_ID_BEFORE_A_TITLE = re.compile(r"^\d+(?=-[A-Za-z]{2})")
_NAMED_IN_TEXT = re.compile(r"""(?<!\w)(\w++)(?:\\?"?\s*+[:=]\s*+\[?\\?["']?|>)([\w-]++)""")
_DEEPEST_PATH = 32


class Mention(NamedTuple):
    value: str
    kinds: Kinds
    is_id: bool
    """Whether its place is one for ids."""
    under: tuple[str, ...] = ()
    """In a path, the segments before it."""


def mentions(call: Call) -> Iterator[Mention]:
    yield from _in_path(call.path)
    own, fields = subject(call), form_fields(call.body)
    for name, text in (*call.query, *(fields or ())):
        yield from _in_value(name, text, own)
    if call.body.kind == "json":
        yield from _in_value("id", call.body.value, own)
    elif call.body.kind == "text" and fields is None:
        yield from _in_value("query", call.body.value, own)


def _in_path(path: str) -> Iterator[Mention]:
    segments = tuple(decode_segment(segment) for segment in path.split("/")[:_DEEPEST_PATH] if segment)
    for at, segment in enumerate(segments):
        pieces = _PIECE.findall(segment)  # 5.json, 4,5 and Notes(5)
        kinds = collection(segments[:at]) | kinds_in(pieces[0] if "(" in segment and pieces else "")
        for value in dict.fromkeys((segment, *pieces, *_ID_BEFORE_A_TITLE.findall(segment))):
            yield Mention(value, kinds, True, segments[:at])


def _in_value(name: str, value: Json, owner: Kinds) -> Iterator[Mention]:
    if isinstance(value, dict):
        declared = value.get("type")
        owner |= kinds_in(name) | kinds_in(declared if isinstance(declared, str) else "")
        for key, member in value.items():
            if key != "id" or "jsonrpc" not in value:
                yield from _in_value(key, member, owner)
    elif isinstance(value, list):
        for item in value:
            yield from _in_value(name, item, owner)
    elif name == "query" and isinstance(value, str):
        kinds = owner | kinds_in(value)
        for key, text in _NAMED_IN_TEXT.findall(value):
            yield Mention(text, kinds_in(key) or kinds, holds_ids(key))
    elif type(value) in (str, int):
        text, is_id = str(value), holds_ids(name)
        if text.startswith(("/", "http")):
            yield from _in_path(text)
        for piece in dict.fromkeys((text, *(_PIECE.findall(text) if is_id else ()))):
            yield Mention(piece, kinds_in(name) or owner, is_id)
