"""Which recorder wrote a cassette, and its interactions as HAR entries."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import find_header
from pytest_envfidelity.recording.cassettes import go_vcr, ruby_vcr, vcr_py
from pytest_envfidelity.recording.cassettes.interaction import Interaction, Message
from pytest_envfidelity.recording.har.bodies import BODY_LOST
from pytest_envfidelity.recording.har.times import parse_start
from pytest_envfidelity.recording.large import ARRAYS
from pytest_envfidelity.recording.members import member


class Format(NamedTuple):
    place: tuple[str, ...]
    """Where the list of interactions is."""
    mark: tuple[str, ...]
    """A member that its interactions have."""
    read: Callable[[Json], Interaction]


FORMATS = (
    Format(("interactions",), ("request", "uri"), vcr_py.interaction),
    Format(("interactions",), ("request", "url"), go_vcr.interaction),
    Format(("http_interactions",), ("request", "uri"), ruby_vcr.interaction),
    Format((), ("request", "protocol"), vcr_py.interaction),  # before 1.0
    Format((), ("request", "uri"), ruby_vcr.interaction),  # VCR 1
)


def cassette_entries(document: Json, source: Path) -> Iterator[Json] | None:
    """None if the document is no cassette."""
    for place, mark, read in FORMATS:
        items = member(document, *place)
        if not isinstance(items, ARRAYS):
            continue
        if place and not items:
            raise InputError(source, "the cassette has no interactions", "Record it again, or leave it out.")
        if any(member(item, *mark) for item in items):
            return _entries(map(read, items))
    return None


def _entries(interactions: Iterable[Interaction]) -> Iterator[Json]:
    for each in interactions:
        request = {"method": each.method.upper(), "url": each.url, BODY_LOST: each.request.body is None}
        yield {
            "startedDateTime": _time(each),
            "request": request | _message(each.request, "postData"),
            "response": {"status": each.status} | _message(each.response, "content"),
        }


def _time(interaction: Interaction) -> str:
    if parse_start(interaction.recorded_at):
        return interaction.recorded_at
    return find_header(interaction.response.headers, "date") or ""


def _message(message: Message, body_member: str) -> dict[str, Json]:
    headers = [{"name": name, "value": value} for name, value in message.headers]
    return {"headers": headers, body_member: {"text": message.body}}
