"""The ids and names that an answer gives its entities."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from pytest_envfidelity.compare.strangers.words import Kinds, collection, is_own_id, kinds_in, subject
from pytest_envfidelity.core.jsonvalue import CONTAINERS, Json
from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.core.urls import decode_segment
from pytest_envfidelity.trees.formats import tree_of

_AROUND_THE_PATH = re.compile(r"^(?:\w+:)?//[^/]*|[?#].*")
_VERSION = re.compile(r"v[\d.]+")


class Identity(NamedTuple):
    place: str
    value: str
    kinds: Kinds
    holder: Json = None
    """The entity's object, if it stands in one."""


def identities(call: Call, answer: Answer) -> Iterator[Identity]:
    sent = call.body.value
    kinds = subject(call) if isinstance(sent, dict) and "jsonrpc" in sent else collection(call.segments)
    segments = [part for part in _AROUND_THE_PATH.sub("", answer.header("location") or "").split("/") if part]
    numbered = [at for at, part in enumerate(segments) if any(map(str.isdigit, part)) and not _VERSION.fullmatch(part)]
    at = len(segments) - 1 if answer.status == 201 else max(numbered, default=0)  # a form leads to /notes/5/edit
    if at > 0:
        yield Identity("location", decode_segment(segments[at]), kinds | kinds_in(segments[at - 1]))
    value = tree_of(answer.body)
    if answer.body.kind == "json" or isinstance(value, CONTAINERS):
        yield from _own(value if isinstance(value, CONTAINERS) else {"id": value}, "", kinds)


def chosen_by(call: Call) -> Iterator[Identity]:
    """The name that a create gives its entity, as in `PUT /buckets/photos`."""
    segments = [decode_segment(segment) for segment in call.segments if segment]
    if call.method != "POST" and segments:
        yield Identity("path", segments[-1], collection(tuple(segments[:-1])))
    else:
        yield from _own(sent_value(call), "sent", collection(call.segments))


def sent_value(call: Call) -> Json:
    value = tree_of(call.body)
    return value if call.body.kind == "json" or isinstance(value, CONTAINERS) else {}


def _own(value: Json, place: str, kinds: Kinds) -> Iterator[Identity]:
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _own(item, f"{place}/{index}", kinds)
    elif isinstance(value, dict) and "jsonrpc" in value:
        result = value.get("result")
        yield from _own(result if isinstance(result, CONTAINERS) else {"id": result}, place, kinds)
    elif isinstance(value, dict):
        ids = [
            Identity(f"{place}/{key}", str(member), kinds, value)
            for key, member in value.items()
            if type(member) in (str, int) and member != "" and is_own_id(key, kinds)
        ]
        yield from ids
        for key, member in value.items():
            if isinstance(member, list) and ids:  # an order's lines are made with it, and its customer is not
                yield from _own(member, f"{place}/{key}", kinds_in(key))
            elif isinstance(member, CONTAINERS) and not ids:
                yield from _own(member, f"{place}/{key}", kinds | kinds_in(key))
