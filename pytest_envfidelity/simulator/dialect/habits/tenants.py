"""A made-up id that most paths start with, such as an account's. Each installation has its own."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from pytest_envfidelity.simulator.dialect.habits.base import Habit
from pytest_envfidelity.simulator.dialect.messages import Event, Request
from pytest_envfidelity.simulator.structs import struct
from pytest_envfidelity.simulator.values import is_token


@struct
class Tenant(Habit):
    """Takes any such id for the recorded one."""

    base: tuple[str, ...]

    def request(self, request: Request) -> Request:
        segments, length = request.segments, len(self.base)
        if len(segments) < length or segments[: length - 1] != self.base[:-1] or not is_token(segments[length - 1]):
            return request
        return replace(request, segments=self.base + segments[length:])


def learn_tenant(events: Sequence[Event]) -> Tenant | None:
    paths = Counter(event.request.segments for event in events)
    bases: Counter[tuple[str, ...]] = Counter()
    for path, count in paths.items():
        bases[next((path[: at + 1] for at, segment in enumerate(path[:5]) if is_token(segment)), ())] += count
    base, count = next(iter(bases.most_common(1)), ((), 0))
    is_alone = all(other == base or other[:-1] != base[:-1] or not other for other in bases)
    is_listed = len(base) > 1 and base[:-1] in paths and base[-2].endswith("s")
    return Tenant(base) if base and 2 * count > len(events) and is_alone and not is_listed else None
