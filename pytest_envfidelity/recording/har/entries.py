"""HAR entries become exchanges. REA's records are brought into the same shape first."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.core.secrets import REDACTED, without_credentials
from pytest_envfidelity.core.urls import Pairs, origin_of
from pytest_envfidelity.recording.har.bodies import BodyReader
from pytest_envfidelity.recording.har.times import Start, parse_start
from pytest_envfidelity.recording.members import count_at, member, objects_at, text_at
from pytest_envfidelity.recording.model import Exchange

MAX_ENTRIES = 500_000

_URL = re.compile(
    r"(?P<base>(?:https?|wss?|ftp)://[^/?#\\\t\r\n]+)(?P<path>/[^?#]*)?(?:\?(?P<query>[^#]*))?(?:#.*)?",
    re.IGNORECASE | re.DOTALL,
)
_STATUSES = range(100, 1000)
_BODILESS_STATUSES = (204, 205, 304)
_FAILURE_MARKERS = ("_error", "_failureText", "_errorMessage")
_LONGEST_ELAPSED_MS = 1e10

_Item = TypeVar("_Item")
_origin_of = lru_cache(maxsize=256)(origin_of)


def read_entries(entries: Iterable[tuple[int, Json]], source: Path, bodies: BodyReader) -> tuple[Exchange, ...]:
    """The exchanges of numbered entries: by start time, or by number alone if any of them has no start time."""
    reader = _EntryReader(bodies)
    timed: list[tuple[Start | None, Exchange]] = []
    for ordinal, entry in within_limit(entries, source):
        start = parse_start(text_at(entry, "startedDateTime"))
        timed.append((start, reader.exchange(ordinal, entry, start.instant if start else None)))
    if not timed:
        raise InputError(source, "the recording has no entries", "Make some requests while recording, then export it.")
    all_timed = all(start for start, _ in timed)
    timed.sort(key=lambda pair: (pair[0] if all_timed else 0, pair[1].ordinal))
    return tuple(exchange for _, exchange in timed)


def within_limit(entries: Iterable[_Item], source: Path) -> Iterator[_Item]:
    for count, entry in enumerate(entries):
        if count == MAX_ENTRIES:
            raise InputError(source, f"holds more than the limit of {MAX_ENTRIES:,} entries", "Split or trim it.")
        yield entry


class _EntryReader:
    def __init__(self, bodies: BodyReader) -> None:
        self._bodies = bodies
        self._known_headers: dict[tuple[str, str], tuple[str, str]] = {}

    def exchange(self, ordinal: int, entry: Json, started: datetime | None) -> Exchange:
        request = member(entry, "request")
        if not isinstance(request, dict):
            return Exchange(ordinal, None, None, unusable="request-unavailable")
        if request.get("url", "") is None:
            return Exchange(ordinal, None, None, unusable="url-redacted")
        url = _URL.fullmatch(text_at(request, "url"))
        origin = _origin_of(url["base"]) if url else None
        if not url or not origin:
            return Exchange(ordinal, None, None, unusable="url-unparseable")
        method = text_at(request, "method")
        if not method:
            return Exchange(ordinal, None, None, unusable="method-unavailable")
        headers = self._headers(request)
        body = self._bodies.sent(request, headers)
        call = Call(method, url["path"] or "/", url["query"] or "", body, without_credentials(headers), started)
        return Exchange(ordinal, call, self._answer(entry, method), origin, elapsed_ms=_elapsed_ms(entry))

    def _answer(self, entry: dict[str, Json], method: str) -> Answer | None:
        response, status = entry.get("response"), count_at(entry, "response", "status")
        if response is None or status is None or status not in _STATUSES:
            return None
        if any(response.get(marker) or entry.get(marker) for marker in _FAILURE_MARKERS):
            return None
        headers = self._headers(response)
        bodiless = status in _BODILESS_STATUSES or method == "HEAD"
        return Answer(status, self._bodies.received(response.get("content"), headers, bodiless=bodiless), headers)

    def _headers(self, message: dict[str, Json]) -> Pairs:
        """Without HTTP/2's pseudo headers. Most headers repeat from entry to entry, and are then held only once."""
        headers = []
        for header in objects_at(message, "headers"):
            name, value = header.get("name"), header.get("value")
            if isinstance(name, str) and name and name[0] != ":":
                pair = (name, REDACTED if value is None else str(value))
                headers.append(self._known_headers.setdefault(pair, pair))
        return tuple(headers)


def _elapsed_ms(entry: dict[str, Json]) -> float | None:
    elapsed = entry.get("time")
    return float(elapsed) if isinstance(elapsed, int | float) and 0 <= elapsed < _LONGEST_ELAPSED_MS else None
