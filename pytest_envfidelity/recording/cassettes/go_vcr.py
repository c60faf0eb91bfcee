"""go-vcr, in versions 1 and 2 of its format."""

from __future__ import annotations

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.recording.cassettes.interaction import Interaction, Message, bytes_of, headers_of, text_of
from pytest_envfidelity.recording.members import count_at, member


def interaction(item: Json) -> Interaction:
    request, response = member(item, "request"), member(item, "response")
    return Interaction(
        text_of(member(request, "method")),
        text_of(member(request, "url")),
        _message(request),
        count_at(response, "code"),
        _message(response),
    )


def _message(message: Json) -> Message:
    """Newer versions leave an empty body out, and note a length that no header gives."""
    body = bytes_of(member(message, "body"))
    is_lost = not body and count_at(message, "content_length")
    return Message(headers_of(member(message, "headers")), None if is_lost else body)
