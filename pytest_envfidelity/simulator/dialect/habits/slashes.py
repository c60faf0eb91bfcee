"""Keys with slashes in them, such as the paths of files: `/contents/docs/a.txt` names one entity."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from pytest_envfidelity.simulator.dialect.habits.base import Habit
from pytest_envfidelity.simulator.dialect.messages import Event, Request
from pytest_envfidelity.simulator.structs import struct
from pytest_envfidelity.simulator.values import as_list, spread

_KEY_NAMES = ("key", "path", "filename", "file_path", "filepath", "title", "slug")


@struct
class SlashedKeys(Habit):
    heads: frozenset[tuple[int, str]]
    """The segments, with their positions, after which the rest of a path is one key."""

    def request(self, request: Request) -> Request:
        segments = request.segments
        for position, segment in enumerate(segments[:-2]):
            if (position, segment) in self.heads:
                return replace(request, segments=(*segments[: position + 1], "/".join(segments[position + 1 :])))
        return request


def learn_slashed_keys(events: Sequence[Event]) -> SlashedKeys | None:
    keys: dict[tuple[int, str], set[str]] = {}
    others: Counter[tuple[int, str]] = Counter()
    for event in spread([e for e in events if e.request.call.method == "GET" and not e.reply.failed], 100):
        segments = event.request.segments
        start = _start_of_key(event) if len(segments) > 2 else None
        if start:
            keys.setdefault((start - 1, segments[start - 1]), set()).add("/".join(segments[start:]))
        else:
            others.update(enumerate(segments[:-2]))
    heads = frozenset(head for head, found in keys.items() if len(found) > 1 and len(found) >= others[head])
    return SlashedKeys(heads) if heads else None


def _start_of_key(event: Event) -> int | None:
    """Where the end of the path begins that the answer gives as its key."""
    segments, body = event.request.segments, event.reply.body
    if isinstance(body, list):
        body = body[:1] if len(body) == 1 else None
    tails = {"/".join(segments[start:]): start for start in range(1, len(segments) - 1)}
    holders = [body, *body.values()] if isinstance(body, dict) else as_list(body)
    for holder in (each for each in holders if isinstance(each, dict)):
        for name, value in holder.items():
            if isinstance(value, str) and value in tails and name.lower() in _KEY_NAMES:
                return tails[value]
    return None
