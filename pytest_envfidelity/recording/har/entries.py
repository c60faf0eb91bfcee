"""HAR entries become exchanges. REA's records are brought into the same shape first."""

from __future__ import annotations

import re
from collections.abc import Iterable
from datetime import datetime
from operator import itemgetter
from pathlib import Path

from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import Answer, Call, Facts, find_header
from pytest_envfidelity.core.text import shared
from pytest_envfidelity.core.urls import origin_of
from pytest_envfidelity.recording.har.bodies import UNFINISHED, BodyReader
from pytest_envfidelity.recording.har.headers import HeaderReader
from pytest_envfidelity.recording.har.times import Start, parse_start
from pytest_envfidelity.recording.large import too_many
from pytest_envfidelity.recording.members import count_at, text_at
from pytest_envfidelity.recording.model import Exchange

MAX_ENTRIES = 500_000

_URL = re.compile(
    r"(?P<base>(?i:https?|wss?|ftp)://[^/?#\\\t\r\n]++)(?P<path>/[^?#]*+)?(?:\?(?P<query>[^#]*+))?(?:#|\Z)"
)
_STATUSES = range(100, 1000)
_BODILESS_STATUSES = (204, 205, 304)
_FAILURE_MARKERS = ("_error", "_failureText", "_errorMessage")
_LONGEST_ELAPSED_MS = 1e10


def read_entries(
    entries: Iterable[tuple[int, Json]], source: Path, bodies: BodyReader, *, by_time: bool = True
) -> tuple[Exchange, ...]:
    """The exchanges of numbered entries: `by_time`, or by number alone if any of them has no start time."""
    reader = _EntryReader(bodies)
    timed: list[tuple[Start | None, int, Exchange]] = []
    for ordinal, entry in entries:
        if len(timed) == MAX_ENTRIES:
            raise too_many(source, MAX_ENTRIES)
        start = parse_start(text_at(entry, "startedDateTime"))
        timed.append((start, ordinal, reader.exchange(ordinal, entry, start[0] if start else None)))
    if not timed:
        raise InputError(source, "the recording has no entries", "Make some requests while recording, then export it.")
    timed.sort(key=itemgetter(0, 1) if by_time and all(map(itemgetter(0), timed)) else itemgetter(1))
    return tuple(map(itemgetter(2), timed))


class _EntryReader:
    def __init__(self, bodies: BodyReader) -> None:
        self._bodies = bodies
        self._headers = HeaderReader()

    def exchange(self, ordinal: int, entry: Json, started: datetime | None) -> Exchange:
        request = entry.get("request") if isinstance(entry, dict) else None
        if not isinstance(request, dict):
            return Exchange(ordinal, None, None, unusable="request-unavailable")
        address, method = request.get("url", ""), request.get("method")
        url = _URL.match(address) if isinstance(address, str) else None
        origin = origin_of(url["base"]) if url else None
        if not url or not origin:
            return Exchange(ordinal, None, None, unusable="url-redacted" if address is None else "url-unparseable")
        if not method or not isinstance(method, str):
            return Exchange(ordinal, None, None, unusable="method-unavailable")
        headers, credentials = self._headers.apart(self._headers.read(request.get("headers")))
        if request.get("cookies") and find_header(credentials, "cookie") is None:  # some recorders keep only this list
            credentials += (("Cookie", "; ".join(map("=".join, self._headers.read(request["cookies"])))),)
        body = self._bodies.sent(request, headers)
        call = Call(shared(method), shared(url["path"] or "/"), url["query"] or "", body, headers, started)
        return Exchange(ordinal, call, self._answer(entry, method), origin, None, _elapsed_ms(entry), credentials)

    def _answer(self, entry: dict[str, Json], method: str) -> Answer | None:
        response = entry.get("response")
        status = count_at(response, "status")
        if response is None or status is None or status not in _STATUSES:
            return None
        for marker in _FAILURE_MARKERS:
            if response.get(marker) or entry.get(marker):
                return None
        headers = self._headers.read(response.get("headers"))
        if 300 <= status < 400 and find_header(headers, "location") is None:
            headers += (("Location", target),) if (target := text_at(response, "redirectURL")) else ()
        bodiless = status in _BODILESS_STATUSES or method == "HEAD"
        body = self._bodies.received(content := response.get("content"), headers, bodiless=bodiless)
        if isinstance(content, dict) and content.get(UNFINISHED) is True:
            return Answer(status, body, headers, Facts(unfinished=True))
        return Answer(status, body, headers)


def _elapsed_ms(entry: dict[str, Json]) -> float | None:
    elapsed = entry.get("time")
    return float(elapsed) if isinstance(elapsed, (int, float)) and 0 <= elapsed < _LONGEST_ELAPSED_MS else None
