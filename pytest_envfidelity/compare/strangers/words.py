"""The words by which requests and answers call a kind of entity: `note` for `/notes`, `noteId` and `createNote`."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import TypeAlias

from pytest_envfidelity.core.messages import Call
from pytest_envfidelity.core.words import word_set

Kinds: TypeAlias = frozenset[str]

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_PLURAL = re.compile(r"(?:ies|(?<=[xh])es|(?<=ss)es|(?<!s)s)$")
_IDS = word_set("id uuid guid pk uid gid oid")
_NAMES = word_set("key slug name number iid index code")
_VAGUE = word_set("""
    api v rest json data item result object record attribute variable input param filter where in eq query mutation
    create add new insert make update edit patch put set delete remove destroy bulk batch rpc graphql by
""")


@lru_cache(maxsize=4096)
def kinds_in(text: str) -> Kinds:
    return frozenset(_words(text)) - _VAGUE - _IDS - _NAMES


@lru_cache(maxsize=1024)
def collection(segments: tuple[str, ...]) -> Kinds:
    """Those of the last segment that names a kind: `note` for `/projects/1/notes/new`."""
    return next(filter(None, map(kinds_in, reversed(segments))), frozenset())


def subject(call: Call) -> Kinds:
    """What a request says that it acts on, in its path or as GraphQL or JSON-RPC."""
    sent = call.body.value if isinstance(call.body.value, dict) else {}
    operation = sent.get("method" if "jsonrpc" in sent else "query")
    return collection(call.segments) | kinds_in(operation if isinstance(operation, str) else "")


def holds_ids(name: str) -> bool:
    return not _IDS.isdisjoint(_words(name))


@lru_cache(maxsize=4096)
def is_own_id(name: str, kinds: Kinds) -> bool:
    """`id` or `slug`, also as `note_id` in a note."""
    *owner, last = _words(name) or ("",)
    return (last in _IDS or last in _NAMES) and (not owner or owner[-1] in (*kinds, "object", "document"))


@lru_cache(maxsize=4096)
def _words(text: str) -> tuple[str, ...]:
    """In the singular, more or less."""
    return tuple(_PLURAL.sub(lambda end: "y" * (end[0] == "ies"), word.lower()) for word in _WORD.findall(text))
