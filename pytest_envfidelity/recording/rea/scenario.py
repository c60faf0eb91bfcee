"""REA's browser scenarios, whose network events are put together into HAR entries."""

from __future__ import annotations

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import METHODS_WITH_BODY
from pytest_envfidelity.recording.har.bodies import BODY_LOST, decode_base64
from pytest_envfidelity.recording.large import ARRAYS
from pytest_envfidelity.recording.members import count_at, member, text_at
from pytest_envfidelity.recording.rea.envelope import damaged

_Event = dict[str, Json]
_ENDINGS = ("request-finished", "request-failed")


def selects(result: Json, part: str) -> bool:
    """Whether the scenario was told to keep `request_body` or `response_body`."""
    return member(result, "scenario", "network_content", part) is True


def scenario_entries(result: Json, source: Path) -> Iterator[tuple[int, Json]]:
    """One numbered entry for each request event."""
    events = member(result, "events", "items")
    if not isinstance(events, ARRAYS):
        raise damaged(source, "the scenario has no list of events")
    places: defaultdict[str, list[int]] = defaultdict(list)  # not the events themselves, which may be too many to hold
    requests: list[str] = []
    for index, event in enumerate(events):
        if isinstance(event, dict):
            name = text_at(event, "transaction_id")
            places[name].append(index)
            if event.get("kind") == "request":
                requests.append(name)
    repeated = {name for name, count in Counter(requests).items() if count > 1}
    for ordinal, name in enumerate(requests):
        yield ordinal, {} if name in repeated else _Transaction((events[at] for at in places[name]), source).entry()


class _Transaction:
    """The events around one request event."""

    def __init__(self, events: Iterable[_Event], source: Path) -> None:
        self._source = source
        self._events: defaultdict[str, list[_Event]] = defaultdict(list)
        self._contents: defaultdict[str, list[_Event]] = defaultdict(list)
        for event in events:
            self._add(event)

    def _add(self, event: _Event) -> None:
        kind = text_at(event, "kind")
        if kind == "network-content":
            self._contents[text_at(event, "phase")].append(event)
        else:
            self._events["ending" if kind in _ENDINGS else kind].append(event)

    def entry(self) -> Json:
        """Empty if it is not clear which events belong together."""
        requests, responses, endings = (self._events[kind] for kind in ("request", "response", "ending"))
        if any(len(events) > 1 for events in (responses, *self._contents.values())):
            return {}
        ending = endings[0] if len(endings) == 1 else {}
        return {
            "startedDateTime": ending.get("started_at") or requests[0].get("observed_at"),
            "time": ending.get("elapsed_ms"),
            "request": self._request(requests[0]),
            "response": self._response(responses[0]) if responses else None,
        }

    def _request(self, event: _Event) -> Json:
        content, method = self._content_of(event), event.get("method")
        state, body = member(content, "body", "state"), self._body(content)
        expected = state in ("captured", "unavailable") or (state != "not_exposed" and method in METHODS_WITH_BODY)
        return {
            "method": method,
            "url": None if member(event, "url", "redacted") is True else text_at(event, "url", "url"),
            "headers": member(content, "headers", "items"),
            "postData": body,
            BODY_LOST: expected and "text" not in body and method not in ("GET", "HEAD"),
        }

    def _response(self, event: _Event) -> Json:
        content = self._content_of(event)
        headers = member(content, "headers", "items")
        return {"status": event.get("status"), "headers": headers, "content": self._body(content)}

    def _content_of(self, event: _Event) -> _Event | None:
        sequence = event.get("sequence")
        contents = self._contents[event["kind"]]
        return next((content for content in contents if content.get("source_event_sequence") == sequence), None)

    def _body(self, content: _Event | None) -> dict[str, Json]:
        body = member(content, "body")
        described = {"mimeType": member(body, "media_type")}
        if member(body, "state") != "captured" or (body.get("redacted") is True and body.get("bytes") == 0):
            return described
        data = decode_base64(text_at(body, "content"))
        if (
            data is None
            or len(data) != count_at(body, "bytes")
            or hashlib.sha256(data).hexdigest() != body.get("sha256")
        ):
            raise damaged(self._source, "a body does not match its size and digest")
        return {**described, "text": text_at(body, "content"), "encoding": "base64", "size": len(data)}
