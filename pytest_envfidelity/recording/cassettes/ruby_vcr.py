"""Ruby's VCR, and Betamax, which took over its layout."""

from __future__ import annotations

from contextlib import suppress

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.recording.cassettes.interaction import Interaction, Message, bytes_of, headers_of, text_of
from pytest_envfidelity.recording.har.bodies import decode_base64
from pytest_envfidelity.recording.members import count_at, member


def interaction(item: Json) -> Interaction:
    request, response = member(item, "request"), member(item, "response")
    return Interaction(
        text_of(member(request, "method")).removeprefix(":"),  # a symbol in VCR 1
        text_of(member(request, "uri")),
        _message(request),
        count_at(response, "status", "code") or count_at(response, "status_code"),  # the second in early Betamax
        _message(response),
        text_of(member(item, "recorded_at")),
    )


def _message(message: Json) -> Message:
    return Message(headers_of(member(message, "headers")), _body(member(message, "body")))


def _body(body: Json) -> bytes | None:
    if not isinstance(body, dict):
        return bytes_of(body)
    if encoded := text_of(body.get("base64_string")):
        return decode_base64(encoded)
    string = body.get("string")
    if isinstance(string, str) and not string.isascii():
        with suppress(LookupError, ValueError):  # Ruby's ASCII-8BIT says only that these are bytes
            return string.encode(text_of(body.get("encoding")))
    return bytes_of(string)
