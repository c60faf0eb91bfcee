"""What our own client and server tell each other beside a call or an answer, so that serving changes no verdict.

A note is a JSON object. It travels in MCP's `_meta`, or packed into an HTTP header. Unknown members are ignored.
"""

from __future__ import annotations

import base64
import zlib
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any, TypeAlias, get_args

from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.clocks import parse_iso
from pytest_envfidelity.core.errors import EnvFidelityError, EnvironmentFailure, NotServed, Refused
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import Answer, Call, Facts, Generated, Source, Span
from pytest_envfidelity.core.urls import Pairs, decode_segment
from pytest_envfidelity.manifest.model import Tool

Note: TypeAlias = dict[str, Json]

EXTENSION_URI = "urn:envfidelity:notes/v1"
"""On the card of a server that takes notes. Its `params` hold the server's `manifest`."""
CALL_KEY, ANSWER_KEY = "envfidelity/call", "envfidelity/answer"
SERVER_HEADER, CALL_HEADER, ANSWER_HEADER = "Envfidelity-Server", "Envfidelity-Call", "Envfidelity-Answer"

_MAX_UNPACKED_BYTES = 16 << 20
_OUTCOMES = {"refused": Refused, "not_served": NotServed, "failed": EnvironmentFailure}


def server_note(accepts_unknown_bodies: bool) -> Note:
    return {"version": 1, "unknown_bodies": accepts_unknown_bodies}


def call_note(call: Call) -> Note:
    return {
        "started": call.started.isoformat() if call.started else None,
        "headers": [list(header) for header in call.headers],
        "body_unknown": call.body.kind == "unknown",
    }


def with_call_note(call: Call, note: Json) -> Call:
    """`call` as its sender knew it. Raises ValueError for a malformed note."""
    started = _member(note, "started", str)
    return replace(
        call,
        started=_instant(started) if started else None,
        headers=_pairs(note),
        body=Body.unknown(call.body.content_type) if _member(note, "body_unknown", bool) else call.body,
    )


def answer_note(call: Call, answer: Answer, tool: Tool | None) -> Note:
    facts = answer.facts
    return {
        "headers": [list(header) for header in answer.headers],
        "body_kind": answer.body.kind,
        "this_call": facts.this_call,
        "entities_at": facts.entities_at,
        "identity_at": facts.identity_at,
        # The whole state would be too much to send each time, and only these can matter to this step.
        "held_ids": sorted(text for text in set(_mentioned(call, answer, tool)) if text in facts.held_ids),
        "generated": [[made.pointer, made.kind, *made.parts] for made in facts.generated],
        "answered": [instant.isoformat() for instant in facts.answered or ()],
        "clock_span": [instant.isoformat() for instant in facts.clock_span or ()],
        "origin": facts.origin,
        "source": facts.source,
        "reason": facts.reason,
    }


def with_answer_note(answer: Answer, note: Json) -> Answer:
    """`answer` as its environment gave it. Raises ValueError for a malformed note."""
    generated = [_texts(made) for made in _member(note, "generated", list)]
    source: Any = _member(note, "source", str)
    facts = Facts(
        this_call=note.get("this_call") is not False,
        entities_at=_member(note, "entities_at", str),
        identity_at=None if note.get("identity_at") is None else _member(note, "identity_at", str),
        held_ids=frozenset(_texts(_member(note, "held_ids", list))),
        generated=tuple(Generated(pointer, kind, tuple(parts)) for pointer, kind, *parts in generated),
        answered=_span(note, "answered"),
        clock_span=_span(note, "clock_span"),
        origin=_member(note, "origin", str) or None,
        source=source if source in get_args(Source) else None,
        reason=_member(note, "reason", str),
    )
    body = Body.unknown(answer.body.content_type) if note.get("body_kind") == "unknown" else answer.body
    return Answer(answer.status, body, _pairs(note) if "headers" in note else answer.headers, facts)


def outcome_note(error: EnvFidelityError) -> Note:
    """In place of an answer: why there is none."""
    return {next((name for name, kind in _OUTCOMES.items() if isinstance(error, kind)), "failed"): str(error)}


def raise_for_outcome(note: Note) -> None:
    for name, kind in _OUTCOMES.items():
        if name in note:
            raise kind(str(note[name]))


def pack(note: Note) -> str:
    """A header value: the JSON, deflated, in base64."""
    return base64.b64encode(zlib.compress(jsonvalue.dumps(note), 1)).decode()


def unpack(value: str) -> Note:
    """Raises ValueError for what `pack` did not write."""
    try:
        note = jsonvalue.loads(zlib.decompressobj().decompress(base64.b64decode(value), _MAX_UNPACKED_BYTES))
    except (zlib.error, RecursionError):
        note = None
    if not isinstance(note, dict):
        raise ValueError("not a packed JSON object")
    return note


def _mentioned(call: Call, answer: Answer, tool: Tool | None) -> Iterator[str]:
    for raw in (*call.segments, *(tool.path_values(call).values() if tool else ())):
        yield from (raw, decode_segment(raw))
    yield from (value for _, value in call.query)
    pending = [call.body.value, answer.body.value]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            yield from value
            pending += value.values()
        elif isinstance(value, list):
            pending += value
        elif isinstance(value, str | int):
            yield str(value)


def _member(note: Json, name: str, kind: type) -> Any:
    """The member of that type, or the type's empty value if it is absent or null."""
    if not isinstance(note, dict):
        raise ValueError("the note is not an object")
    if not isinstance(value := note.get(name), kind | None):
        raise ValueError(f"the note's {name} has the wrong type")
    return kind() if value is None else value


def _texts(value: Json) -> list[Any]:
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise ValueError("the note holds something other than a list of strings")
    return value


def _pairs(note: Note) -> Pairs:
    return tuple((name, value) for name, value in map(_texts, _member(note, "headers", list)))


def _span(note: Note, name: str) -> Span | None:
    instants = [_instant(text) for text in _texts(_member(note, name, list))]
    return (instants[0], instants[-1]) if instants else None


def _instant(text: str) -> datetime:
    if (instant := parse_iso(text)) is None:
        raise ValueError("the note holds a time that is not ISO 8601")
    return instant
