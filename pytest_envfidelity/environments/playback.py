"""One recording, played against one probe's requests."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, takewhile
from typing import NamedTuple

from pytest_envfidelity.compare.alignment.aligner import Aligner
from pytest_envfidelity.compare.alignment.overlap import Overlaps
from pytest_envfidelity.compare.alignment.recordings import aligner_for, in_order_of, own_calls, shapes_of
from pytest_envfidelity.compare.alignment.shape import Shape, shape_of
from pytest_envfidelity.compare.polling.waits import repeats_in
from pytest_envfidelity.core.errors import NotServed
from pytest_envfidelity.core.messages import Answer, Call, Facts
from pytest_envfidelity.recording.model import Recording

_MOST_AT_ONCE = 200
"""How far from its place an overlapping read is looked for."""


class Script(NamedTuple):
    """A probe's requests and their times."""

    shapes: Sequence[Shape]
    overlaps: Overlaps

    @classmethod
    def of(cls, probe: Recording) -> Script:
        return cls(shapes_of(probe), Overlaps(probe.own))


class Playback:
    def __init__(self, script: Script, recording: Recording) -> None:
        self._script, self.recording = script, recording
        self._aligner: Aligner | None = None

    def rewind(self) -> None:
        self._position = self._column = 0
        self._used: set[int] = set()
        self._reached: dict[Hashable, int] = {}
        """For each series of identical reads, the latest that `answer_again` has given."""
        self._last: int | None = None
        if self._aligner:
            self._aligner.rewind()
            return
        recording = in_order_of(*self._script, self.recording)
        self._recorded, self._overlaps = own_calls(recording), Overlaps(recording.own)
        self._aligner = aligner_for(self._script.shapes, recording)
        columns = {exchange.ordinal: at for at, (exchange, _) in enumerate(self._recorded)}
        repeats = [sorted(columns[ordinal] for ordinal in series) for series in repeats_in(self.recording.own)]
        self._series = {at: series for series in repeats for at in series}

    def answer(self, call: Call) -> Answer:
        assert self._aligner is not None
        sent, self._last = shape_of(call), None
        index = self._place_in_script(sent)
        partner = None if index is None else self._among_overlapping(index, sent, self._aligner.partner(index, sent))
        if partner is None:
            name = self.recording.path.name
            raise NotServed(f"{name} has no such call at this point; `envfidelity diff` shows how the two line up")
        self._column = partner
        self._used.add(partner)
        if partner in self._series:  # time does not go back
            partner = max(partner, self._reached.get(self._series[partner][0], partner))
        return self._played(partner)

    def answer_again(self) -> Answer | None:
        """The next answer that the same caller got to the last call, with no write between."""
        if self._last is None or self._last not in self._series:
            return None
        series = self._series[self._last]
        if self._last == series[-1]:
            return None
        self._reached[series[0]] = series[bisect_right(series, self._last)]
        return self._played(self._reached[series[0]])

    def _played(self, column: int) -> Answer:
        exchange, name = self._recorded[column][0], self.recording.path.name
        if exchange.answer is None:
            raise NotServed(f"{name} holds no answer to this call (entry {exchange.ordinal})")
        self._last = column
        facts = Facts(
            asked=exchange.call,
            answered=exchange.span,
            origin=exchange.origin,
            origins=self.recording.origins,
            prefix=exchange.answer.facts.prefix,
            source="recorded",
            unfinished=exchange.answer.facts.unfinished,
            reason=f"entry {exchange.ordinal} of {name}",
        )
        return replace(exchange.answer, facts=facts)

    def _place_in_script(self, sent: Shape) -> int | None:
        """The next request, unless the caller left some out."""
        shapes = self._script.shapes
        for index in range(self._position, len(shapes)):
            if shapes[index].route == sent.route:
                self._position = index + 1
                return index
        return None

    def _among_overlapping(self, index: int, sent: Shape, partner: int | None) -> int | None:
        """Overlapping reads that differ only in random ids cannot be put in order until those are translated."""
        is_crowded = index in self._script.overlaps.crowded
        if not (is_crowded or self._overlaps.crowded) or (partner is not None and self._fits(partner, sent)):
            return partner
        near = (at for at in self._reads_around(self._column) if is_crowded or at in self._overlaps.crowded)
        return (
            next((at for at in near if self._fits(at, sent)), partner)
            if self._script.overlaps.reads[index]
            else partner
        )

    def _fits(self, column: int, sent: Shape) -> bool:
        call = self._recorded[column][1]
        return column not in self._used and len(call.segments) == len(sent.segments) and shape_of(call) == sent

    def _reads_around(self, column: int) -> Iterator[int]:
        """Those with no write between them and the call that was played last."""
        reads = self._overlaps.reads
        later = range(column + 1, min(column + _MOST_AT_ONCE, len(reads)))
        earlier = range(column, max(column - _MOST_AT_ONCE, -1), -1)
        return chain(takewhile(reads.__getitem__, later), takewhile(reads.__getitem__, earlier))
