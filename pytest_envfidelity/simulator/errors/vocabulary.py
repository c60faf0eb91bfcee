"""The words that the application is known to know."""

from __future__ import annotations

from collections.abc import Sequence

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.simulator.dialect.messages import Event, Request
from pytest_envfidelity.simulator.state.turn import Turn
from pytest_envfidelity.simulator.values import leaves, text


class Vocabulary:
    """Every text that a successful call sent or got."""

    def __init__(self, events: Sequence[Event]) -> None:
        self._events = events

    @cached_property
    def _texts(self) -> set[str]:
        good = [event for event in self._events if not event.reply.failed]
        trees = (tree for e in good for tree in (e.request.arguments, list(e.request.segments), e.reply.body))
        tags = {value.removeprefix("W/").strip('"') for event in good for _, value in event.reply.headers}
        return tags | {text(each) for tree in trees for place, value in leaves(tree) for each in (value, *place[-1:])}

    @cached_property
    def addresses(self) -> set[str]:
        return {segment for event in self._events if not event.reply.failed for segment in event.request.segments}

    def has(self, value: str, turn: Turn) -> bool:
        if all(piece in self._texts for piece in value.split(",")) or value in self._texts:
            return True
        if any(value in spoken(request) for request in turn.store.last_asked):
            return True
        tables = map(turn.store.table, turn.store.written)
        return any(value in record.values() for table in tables for record in table.values())


def spoken(request: Request) -> list[Json]:
    """Every value in a request."""
    return [*request.segments, *(value for _, value in leaves(request.arguments))]
