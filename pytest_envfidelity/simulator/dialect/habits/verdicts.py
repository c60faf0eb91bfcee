"""Applications that answer 200 to everything, and say how it went in a member that every answer has."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.dialect.habits.base import Habit
from pytest_envfidelity.simulator.dialect.messages import Event, Reply, Request
from pytest_envfidelity.simulator.structs import struct
from pytest_envfidelity.simulator.values import ABSENT, Place, dig, is_scalar, spread, text, whole
from pytest_envfidelity.simulator.words import squash

_NAMES = frozenset(
    [
        "code",
        "status",
        "statuscode",
        "errcode",
        "errorcode",
        "errno",
        "retcode",
        "ret",
        "resultcode",
        "result",
        "stat",
        "success",
        "ok",
        "error",
    ]
)
_GOOD = frozenset(["0", "ok", "success", "successful", "succeeded", "true", "none", "created"])


@struct
class Verdicts(Habit):
    at: Place
    good: str

    def neutral(self, request: Request, reply: Reply) -> Reply:
        said = dig(reply.body, self.at)
        is_good = said is ABSENT or not is_scalar(said) or _verdict(said) == self.good
        return reply if is_good or _has_entity(reply.body) else replace(reply, failed=True)


def learn_verdicts(events: Sequence[Event]) -> Verdicts | None:
    bodies = [event.reply.body for event in spread(events, 100) if not event.reply.failed and event.reply.body]
    counts = Counter(each for body in bodies for each in _said(body, ()))
    (at, good), count = next(iter(counts.most_common(1)), (((), ""), 0))
    return Verdicts(at, good) if count >= max(0.7 * len(bodies), 5) else None


def _said(body: Json, at: Place) -> Iterator[tuple[Place, str]]:
    for name, value in body.items() if isinstance(body, dict) and "id" not in body else ():
        if isinstance(value, dict) and len(at) < 2:
            yield from _said(value, (*at, name))
        elif is_scalar(value) and squash(name) in _NAMES:
            yield (*at, name), _verdict(value)


def _verdict(value: Json) -> str:
    """All the ways to say yes are one."""
    return "ok" if text(value).lower() in _GOOD or 200 <= (whole(value) or 0) < 300 else text(value)


def _has_entity(body: Json, depth: int = 3) -> bool:
    return (
        isinstance(body, dict) and depth > 0 and ("id" in body or any(_has_entity(m, depth - 1) for m in body.values()))
    )
