"""Replacing values in a request. What is not replaced keeps its spelling."""

from __future__ import annotations

import re
from collections.abc import Callable
from itertools import islice
from urllib.parse import quote

from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.forms import form_fields, with_form_values
from pytest_envfidelity.core.messages import Call
from pytest_envfidelity.core.urls import Pairs, decode_segment, encode_segment, join_path
from pytest_envfidelity.core.words import word_set
from pytest_envfidelity.manifest.formats import REST_OF_PATH
from pytest_envfidelity.manifest.model import Tool
from pytest_envfidelity.redaction.names import without_credentials

PAGING_NAMES = word_set("""
    limit offset page size start _start _end per_page perpage page_size pagesize max_results maxresults maxsize
""")

_NEEDS_NO_QUOTING = re.compile(r"[A-Za-z0-9_~-]+")


def to_send(call: Call, path: str, query_string: str, body: Body, headers: Pairs) -> Call:
    """`call` with these parts, and without credentials."""
    headers = without_credentials(headers)
    if headers == call.headers and path == call.path and query_string == call.query_string and body is call.body:
        return call
    return Call(call.method, path, query_string, body, headers, call.started, host=call.host)


def with_path_values(call: Call, tool: Tool | None, translate: Callable[[int, str], str]) -> str:
    """The path after `translate` had the index and the decoded value of each parameter, or of each segment."""
    segments = list(call.segments)
    for index, param in [(param.index, param) for param in tool.params] if tool else enumerate([None] * len(segments)):
        segment, raw = call.segments[index], param.value_of(call) if param else call.segments[index]
        value = decode_segment(raw)
        translated = translate(index, value)
        if translated == value:
            continue
        if param and param.rule == REST_OF_PATH:
            segments[index:] = _respelled(translated, call.segments[index:])
        else:
            start = segment.find(raw, len(param.prefix)) if param and param.suffix else len(segment) - len(raw)
            segments[index] = segment[:start] + keeping_punctuation(translated, raw) + segment[start + len(raw) :]
    return call.path if tuple(segments) == call.segments else join_path(segments)


def with_query_values(call: Call, translate: Callable[[str, str], str]) -> str:
    """The query string after `translate` had each decoded name and value."""
    if not call.query_string:
        return ""
    changed = {at: new for at, (name, value) in enumerate(call.query) if (new := translate(name, value)) != value}
    if not changed:
        return call.query_string
    pieces = call.query_string.split("&")
    filled = [index for index, piece in enumerate(pieces) if piece]
    for at, value in changed.items():
        spelled_name, _, raw = pieces[filled[at]].partition("=")
        pieces[filled[at]] = f"{spelled_name}={keeping_punctuation(value, raw)}"
    return "&".join(pieces)


def with_form(body: Body, translate: Callable[[str, str], str]) -> Body:
    """A form after `translate` had each name and value. Any other body stays as it is."""
    fields = form_fields(body) or ()
    values = [translate(name, value) for name, value in fields]
    return body if values == [value for _, value in fields] else with_form_values(body, values)


def _respelled(value: str, recorded: tuple[str, ...]) -> list[str]:
    """The segments of a value that spans several. Those that did not change keep their spelling."""
    parts, segments = value.split("/"), []
    if len(parts) != sum(decode_segment(raw).count("/") + 1 for raw in recorded):
        return list(map(encode_segment, parts))
    left = iter(parts)
    for raw in recorded:
        old = decode_segment(raw)
        new = "/".join(islice(left, old.count("/") + 1))
        segments.append(raw if new == old else keeping_punctuation(new, raw))
    return segments


def keeping_punctuation(value: str, model: str) -> str:
    """`value` quoted, but for the harmless punctuation that `model` leaves unquoted."""
    if _NEEDS_NO_QUOTING.fullmatch(value):
        return value
    safe = "".join(mark for mark in "!$'()*,:=@" if mark in model)
    return quote(value, safe=safe, errors="surrogatepass") if safe else encode_segment(value)
