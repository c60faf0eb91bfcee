"""A recording, whatever recorder and file format it came from."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.core.messages import Answer, Call, Span
from pytest_envfidelity.core.urls import Pairs


@dataclass(slots=True)
class Exchange:
    """One record: a call to the application and what it answered."""

    ordinal: int
    """The record's index in its file."""
    call: Call | None
    """None if the record has no usable request line."""
    answer: Answer | None
    """None if no answer was recorded."""
    origin: str | None = None
    unusable: str | None = None
    """Why `call` is None: url-redacted, url-unparseable, request-unavailable or method-unavailable."""
    elapsed_ms: float | None = None
    credentials: Pairs = field(default=(), repr=False)
    """The call's credential headers. They are kept off the call, so that no environment sees them."""

    @property
    def span(self) -> Span | None:
        """From the call to its answer."""
        started = self.call and self.call.started
        if not started:
            return None
        try:
            return started, started + timedelta(milliseconds=max(self.elapsed_ms or 0, 0))
        except (OverflowError, ValueError):
            return started, started


@dataclass(frozen=True)
class Recording:
    """The exchanges of one file, in the order in which they were made."""

    path: Path
    evidence_id: str
    origin: str
    """The application's origin, chosen among those recorded. Empty if no record is usable."""
    exchanges: tuple[Exchange, ...]
    is_evidence: bool = False
    """Whether REA wrote the file."""
    request_bodies_selected: bool = True
    """False for a browser scenario that was told to leave request bodies out."""
    response_bodies_selected: bool = True

    @property
    def answered(self) -> tuple[tuple[Exchange, Call, Answer], ...]:
        """The calls to the application that got an answer. Made anew each time: kept, it adds a tenth to the memory."""
        return tuple(
            (exchange, exchange.call, exchange.answer)
            for exchange in self.exchanges
            if exchange.call and exchange.answer and exchange.origin == self.origin
        )

    def release(self) -> None:
        """Let go of the answers' parsed bodies."""
        for _, _, answer in self.answered:
            answer.body.release()

    @cached_property
    def span(self) -> Span | None:
        """The first and last start time."""
        starts = [exchange.call.started for exchange in self.exchanges if exchange.call and exchange.call.started]
        return (min(starts), max(starts)) if starts else None
