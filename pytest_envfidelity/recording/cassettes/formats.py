"""Which recorder wrote a cassette, and its interactions as exchanges."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import find_header
from pytest_envfidelity.recording.cassettes import go_vcr, ruby_vcr, vcr_py
from pytest_envfidelity.recording.cassettes.filters import with_placeholders
from pytest_envfidelity.recording.cassettes.interaction import Interaction, Message
from pytest_envfidelity.recording.cassettes.logins import with_tokens
from pytest_envfidelity.recording.har.bodies import BODY_LOST, BodyReader
from pytest_envfidelity.recording.har.entries import read_entries
from pytest_envfidelity.recording.har.times import parse_start
from pytest_envfidelity.recording.large import ARRAYS
from pytest_envfidelity.recording.members import member
from pytest_envfidelity.recording.model import Exchange

LISTS = ("interactions", "http_interactions")
"""The members under which a cassette has its interactions."""

_FILTERED_HOST = re.compile(r"\A(?P<scheme>\w+://(?:[^/@]*@)?)?(?P<host>[^/?#]*<[\w -]+>[^/?#]*)")
_STATUS_MEMBERS = ("status", "status_code", "code")
_LONGEST_PACKED_NOTHING = 32


class Format(NamedTuple):
    items: Callable[[Json], Json]
    """Finds the list of interactions."""
    mark: str
    """A member that its requests have."""
    read: Callable[[Json], Interaction]


def _under(*names: str) -> Callable[[Json], Json]:
    return lambda document: member(document, *names)


FORMATS = (
    Format(_under("interactions"), "uri", vcr_py.interaction),
    Format(_under("interactions"), "url", go_vcr.interaction),
    Format(_under("http_interactions"), "uri", ruby_vcr.interaction),  # and Betamax
    Format(_under(), "protocol", vcr_py.interaction),  # before 1.0
    Format(_under(), "uri", ruby_vcr.interaction),  # VCR 1
    Format(ruby_vcr.keyed_by_symbols, "uri", ruby_vcr.interaction),
    Format(vcr_py.side_by_side, "uri", vcr_py.interaction),
)


def format_of(document: Json) -> Format | None:
    for each in FORMATS:
        items = each.items(document)
        if isinstance(items, ARRAYS) and any(member(item, "request", each.mark) for item in items):
            return each
    return None


def is_empty_cassette(document: Json) -> bool:
    """Betamax and go-vcr write one for a test that made no call."""
    return isinstance(document, dict) and any(name in document and not document[name] for name in LISTS)


def read_cassette(document: Json, source: Path) -> tuple[Exchange, ...] | None:
    """None if the document is no cassette."""
    found = format_of(document)
    if found is None:
        if is_empty_cassette(document):
            raise InputError(source, "the cassette has no interactions", "Record it again, or leave it out.")
        return None
    items = found.items(document)
    if all(member(items[-1], "response", name) is None for name in _STATUS_MEMBERS):  # YAML has no closing bracket
        cause = "the cassette is cut short: its last interaction has no status"
        raise InputError(source, cause, "Record or copy the file again.")
    entries = (_entry(found.read(item)) for item in items)
    # A cassette is in the order of its calls, while its times are whole seconds, perhaps of several clocks.
    exchanges = read_entries(enumerate(entries), source, BodyReader(), by_time=False)
    return tuple(with_tokens(with_placeholders(exchanges, source)))


def _entry(interaction: Interaction) -> Json:
    request = {"method": interaction.method.strip().upper(), "url": _url(interaction.url)}
    date = find_header(interaction.response.headers, "date") or ""
    return {
        "startedDateTime": interaction.recorded_at if parse_start(interaction.recorded_at) else date,
        "request": request | _message(interaction.request, "postData") | {BODY_LOST: interaction.request.body is None},
        "response": {"status": interaction.status} | _message(interaction.response, "content"),
    }


def _url(url: str) -> str:
    """A filter may hide the host, as in `<API_URL>/notes`. Such a one gets a name that no server has."""
    found = _FILTERED_HOST.match(url)
    if found is None or "<" not in found["host"].rpartition("@")[2]:
        return url
    host = re.sub(r"[^a-z0-9.]+", "-", found["host"].lower()).strip("-.")
    return f"{found['scheme'] or 'https://'}{host}.invalid{url[found.end() :]}"


def _message(message: Message, body_member: str) -> dict[str, Json]:
    headers = [{"name": name, "value": value} for name, value in message.headers]
    return {"headers": headers, body_member: {"text": None if _was_emptied(message) else message.body}}


def _was_emptied(message: Message) -> bool:
    """A hook may have taken the body out, and a stream that the test never read is stored as an empty one."""
    if message.body:
        return False
    length = (find_header(message.headers, "content-length") or "").strip()
    least = _LONGEST_PACKED_NOTHING if find_header(message.headers, "content-encoding") else 0
    return length.isdecimal() and float(length) > least
