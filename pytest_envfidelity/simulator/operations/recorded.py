"""A route that the state does not explain. It answers as its nearest recording did."""

from __future__ import annotations

from pytest_envfidelity.simulator.dialect.messages import Event, Reply
from pytest_envfidelity.simulator.operations.base import Operation
from pytest_envfidelity.simulator.state.paths import walk
from pytest_envfidelity.simulator.state.turn import Turn
from pytest_envfidelity.simulator.structs import keyword_struct
from pytest_envfidelity.simulator.values import leaves, map_scalars, substitute


@keyword_struct
class Recorded(Operation):
    events: tuple[Event, ...]
    reason: str

    effect = "recorded"

    def run(self, turn: Turn) -> Reply:
        walk(turn, self.steps, to_parent=not self.route.ends_in_value)
        request = turn.request
        sent = set(leaves(request.arguments))

        def closeness(event: Event) -> tuple[int, int]:
            same_path = sum(a == b for a, b in zip(event.request.segments, request.segments, strict=False))
            return same_path, -len(sent ^ set(leaves(event.request.arguments)))

        exact = [
            e
            for e in self.events
            if e.request.segments == request.segments and e.request.arguments == request.arguments
        ]
        usable = exact or [event for event in self.events if not event.reply.failed] or self.events
        event = max(usable, key=closeness)
        turn.doubt(self.reason)
        turn.replayed = "exact" if exact else "nearest"
        swaps = {old: new for old, new in zip(event.request.segments, request.segments, strict=False) if old != new}
        if not swaps:
            return event.reply
        body = map_scalars(
            event.reply.body, lambda value: substitute(value, swaps) if isinstance(value, str) else value
        )
        return event.reply.with_body(body)
