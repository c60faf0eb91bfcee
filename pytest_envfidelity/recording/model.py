"""A recording, whatever recorder and file format it came from."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.core.messages import Answer, Call, Span
from pytest_envfidelity.core.urls import Pairs
from pytest_envfidelity.redaction.redactor import Redactor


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
    further_origins: tuple[str, ...] = ()
    """The application's other origins, if the user named several."""
    assets: frozenset[int] = frozenset()
    """The ordinals of the static assets that a probe skips."""
    is_cassette: bool = False
    """A cassette holds only calls that a program meant to make: no trackers, and no parts of a page."""

    @property
    def origins(self) -> tuple[str, ...]:
        return self.origin, *self.further_origins

    @cached_property
    def recorded_origins(self) -> tuple[str, ...]:
        return tuple(sorted({exchange.origin for exchange in self.exchanges if exchange.origin}))

    @property
    def other_origins(self) -> tuple[str, ...]:
        """Those that are left out."""
        return tuple(origin for origin in self.recorded_origins if origin not in self.origins)

    @property
    def own(self) -> tuple[Exchange, ...]:
        """The calls to the application, answered or not."""
        origins, assets = self.origins, self.assets
        return tuple(
            each for each in self.exchanges if each.call and each.origin in origins and each.ordinal not in assets
        )

    @property
    def answered(self) -> tuple[tuple[Exchange, Call, Answer], ...]:
        """The calls to the application that got an answer. Made anew each time: kept, it adds a tenth to the memory."""
        return tuple((each, each.call, each.answer) for each in self.own if each.call and each.answer)

    def teach(self, redactor: Redactor) -> None:
        for exchange in self.exchanges:
            redactor.learn(exchange.call, exchange.answer, exchange.credentials)

    def release(self) -> None:
        """Let go of the answers' parsed bodies."""
        for _, _, answer in self.answered:
            answer.body.release()

    @cached_property
    def span(self) -> Span | None:
        """The first and last start time."""
        starts = [exchange.call.started for exchange in self.exchanges if exchange.call and exchange.call.started]
        return (min(starts), max(starts)) if starts else None
