"""VCR.py, and so pytest-recording and pytest-vcr. Its layout varies with its version and with the HTTP client."""

from __future__ import annotations

from itertools import zip_longest

from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.body import media_type_of
from pytest_envfidelity.core.forms import URLENCODED
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import find_header
from pytest_envfidelity.core.urls import Pairs, encode_query
from pytest_envfidelity.recording.cassettes.interaction import (
    Instance,
    Interaction,
    Message,
    bytes_of,
    headers_of,
    text_of,
)
from pytest_envfidelity.recording.members import count_at, items_at, member


def interaction(item: Json) -> Interaction:
    request, response = member(item, "request"), member(item, "response")
    status = count_at(response, "status", "code") or count_at(response, "status_code")  # the second with httpx
    return Interaction(
        text_of(member(request, "method")),
        text_of(member(request, "uri")) or _url_before_1_0(request),
        _request(member(request, "body"), headers_of(member(request, "headers"))),
        status,
        Message(headers_of(member(response, "headers")), _response_body(response)),
    )


def side_by_side(document: Json) -> Json:
    """A custom persister may store the two lists that VCR.py hands it."""
    pairs = zip_longest(items_at(document, "requests"), items_at(document, "responses"))
    return [{"request": request, "response": response} for request, response in pairs]


def _url_before_1_0(request: Json) -> str:
    protocol, host, port, path = (text_of(member(request, name)) for name in ("protocol", "host", "port", "path"))
    if not path.startswith("/"):  # a request to a proxy names the whole URL
        return path
    return f"{protocol}://{host}:{port}{path}" if port else f"{protocol}://{host}{path}"


def _request(body: Json, headers: Pairs) -> Message:
    """With aiohttp the body is the caller's `json` or `data` as it was passed, before the client gave it a type."""
    if not isinstance(body, (list, dict)):
        return Message(headers, bytes_of(body))
    content_type = find_header(headers, "content-type")
    if isinstance(body, Instance):
        return Message(headers, None)
    if isinstance(body, list) and body and all(isinstance(chunk, bytes) for chunk in body):
        return Message(headers, b"".join(body))
    if media_type_of(content_type) == URLENCODED:
        return Message(headers, encode_query(headers_of(body)).encode())
    if content_type is None:
        headers += (("Content-Type", "application/json"),)
    return Message(headers, _as_json(body))


def _response_body(response: Json) -> bytes | None:
    body = member(response, "body")
    if isinstance(body, dict):
        if "string" in body:
            string = body["string"]
            return _as_json(string) if isinstance(string, (list, dict)) else bytes_of(string)
        return _as_json(body["data"]) if "data" in body else None  # a serializer of the project's own parsed it
    if isinstance(response, dict) and "content" in response:
        return bytes_of(response["content"])
    return None if body is None else bytes_of(body)


def _as_json(value: Json) -> bytes | None:
    try:
        return jsonvalue.dumps(value)
    except (TypeError, ValueError):  # it holds binary data
        return None
