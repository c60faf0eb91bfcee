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
    """Newer versions leave an empty body out."""
    return Message(headers_of(member(message, "headers")), bytes_of(member(message, "body")))
