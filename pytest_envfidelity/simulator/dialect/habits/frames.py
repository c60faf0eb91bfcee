"""What an application puts beside every result: `"error": null` in JSON-RPC 1.0, `extensions` in GraphQL."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from pytest_envfidelity.simulator.dialect.habits.base import Habit
from pytest_envfidelity.simulator.dialect.messages import Event, Frame, Reply, Request
from pytest_envfidelity.simulator.structs import struct


@struct
class Frames(Habit):
    frames: Mapping[object, Frame]

    def spoken(self, request: Request, reply: Reply) -> Reply:
        return replace(reply, frame=next(self.frames[key] for key in _likenesses(request) if key in self.frames))


def learn_frames(events: Sequence[Event]) -> Frames | None:
    successes = [event for event in events if not event.reply.failed]
    if not any(event.reply.frame for event in successes):
        return None
    return Frames({key: event.reply.frame for event in reversed(successes) for key in _likenesses(event.request)})


def _likenesses(request: Request) -> tuple[object, ...]:
    """What a request may have in common with a recorded one, the closest first."""
    return request.signature, (request.segments, request.selection), request.segments, None
