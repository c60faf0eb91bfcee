"""An answer as a tool's reply, in REA's shape: `status`, `content_type`, `body`, and where it came from."""

from __future__ import annotations

import base64
from collections.abc import Iterator
from contextlib import suppress

from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import Answer, Call, Facts


def reply_of(answer: Answer, evidence_id: str, has_state: bool) -> dict[str, Json]:
    body, facts = answer.body, answer.facts
    is_binary = body.kind == "bytes"
    reply = {
        "status": answer.status,
        "content_type": body.content_type,
        "body": base64.b64encode(body.data).decode() if is_binary else body.text if body.kind == "deep" else body.value,
        "replay": {
            "evidence_id": evidence_id,
            "exact_match": facts.this_call,
            "body_recorded": body.kind != "unknown",
            "body_encoding": "base64" if is_binary else "utf-8",
            "truncated": False,
        },
    }
    if has_state:
        source = "recording" if facts.source == "recorded" else "state"
        reply["state"] = {"source": source, "guessed": facts.source == "guessed", "reason": facts.reason}
    return reply


def find_reply(result: dict[str, Json]) -> dict[str, Json] | None:
    """The reply in an MCP tool result. The text comes first, since it keeps every number exact."""
    candidates = []
    for text in texts_of(result):
        with suppress(ValueError, RecursionError):
            candidates.append(jsonvalue.loads(text))
    return next(filter(_is_reply, [*candidates, result.get("structuredContent")]), None)


def texts_of(result: dict[str, Json]) -> Iterator[str]:
    content = result.get("content")
    for part in content if isinstance(content, list) else ():
        if isinstance(part, dict) and isinstance(part.get("text"), str):
            yield part["text"]


def answer_of(reply: dict[str, Json], call: Call, origin: str, body_kind: Json = None) -> Answer:
    """`origin` is the capture's. `body_kind` is from our own server's note. Raises ValueError for broken base64."""
    replay, state = object_at(reply, "replay"), object_at(reply, "state")
    from_state = state.get("source") == "state"
    # REA's exact_match speaks of the request line only.
    same_call = not replay or (replay.get("exact_match") is True and call.body.kind == "none")
    facts = Facts(
        this_call=from_state or same_call,
        held_ids=(str(state["id"]),) if "id" in state and state.get("view") not in ("delete", "missing") else (),
        origin=origin,
        source="confirmed" if from_state else "recorded" if replay else None,
    )
    return Answer(reply["status"], _body_of(reply, replay, body_kind), facts=facts)


def object_at(value: Json, *names: str) -> dict[str, Json]:
    """The object under these nested names, or an empty one if a foreign server put something else there."""
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def _is_reply(value: Json) -> bool:
    if not isinstance(value, dict) or type(value.get("status")) is not int:
        return False
    return "body" in value or value.keys() <= {"status", "content_type", "replay", "state"}


def _body_of(reply: dict[str, Json], replay: dict[str, Json], kind: Json) -> Body:
    value = reply.get("body")
    content_type = reply["content_type"] if isinstance(reply.get("content_type"), str) else None
    if replay.get("body_recorded") is False or replay.get("truncated") is True:
        return Body.unknown(content_type)
    if value is None and kind != "json":
        return Body(b"", content_type)
    if kind == "json" or not isinstance(value, str):
        return Body(jsonvalue.dumps(value), content_type)
    if replay.get("body_encoding") == "base64":
        return Body(base64.b64decode(value, validate=True), content_type)
    # A string is either the body's text, which REA also gives for JSON with large numbers, or a JSON string.
    as_text = Body(value, content_type)
    if kind is None and as_text.kind == "text" and (as_text.media_type or "").endswith("json"):
        return Body.of_json(value, content_type)
    return as_text
