"""Ruby's VCR, and Betamax, which took over its layout."""

from __future__ import annotations

import re
from contextlib import suppress

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import find_header
from pytest_envfidelity.core.urls import Pairs
from pytest_envfidelity.recording.cassettes.interaction import Interaction, Message, bytes_of, headers_of, text_of
from pytest_envfidelity.recording.har.bodies import decode_base64
from pytest_envfidelity.recording.members import count_at, member

_CONTROL = re.compile(r"[\x00-\x08]")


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


def keyed_by_symbols(document: Json) -> Json:
    """Under Ruby 1.9.1, VCR 1 wrote the members of its structs as `:request`. Gives them their plain names."""
    return (
        [*map(_plain, document)]
        if isinstance(document, list) and member(document and document[0], ":request")
        else None
    )


def _plain(value: Json) -> Json:
    if not isinstance(value, dict):
        return value
    return {key.removeprefix(":"): each if key == ":headers" else _plain(each) for key, each in value.items()}


def _message(message: Json) -> Message:
    headers = headers_of(member(message, "headers"))
    return Message(headers, _body(member(message, "body"), headers))


def _body(body: Json, headers: Pairs) -> bytes | None:
    if not isinstance(body, dict):
        return bytes_of(body)
    if encoded := text_of(body.get("base64_string")):
        return decode_base64(encoded)
    string = body.get("string")
    if isinstance(string, str) and not string.isascii():
        if _was_binary(string, headers):
            return None
        with suppress(LookupError, ValueError):  # Ruby's ASCII-8BIT says only that these are bytes
            return string.encode(text_of(body.get("encoding")))
    return bytes_of(string)


def _was_binary(string: str, headers: Pairs) -> bool:
    """Betamax keeps only gzip exactly. It reads any other body as text, with U+FFFD for what is none."""
    if "\ufffd" not in string:
        return False
    is_packed = find_header(headers, "content-encoding") in ("br", "deflate", "zstd")
    return _CONTROL.search(string) is not None or (is_packed and not string.lstrip().startswith(("{", "[", "<")))
