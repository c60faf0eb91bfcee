"""The aligner's view of a recording."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from pytest_envfidelity.compare.alignment.aligner import Aligner
from pytest_envfidelity.compare.alignment.overlap import Overlaps, untangled
from pytest_envfidelity.compare.alignment.shape import Shape, shape_of
from pytest_envfidelity.compare.polling.waits import waits_in, without_polls
from pytest_envfidelity.core.jsonvalue import texts_in
from pytest_envfidelity.core.messages import Call
from pytest_envfidelity.recording.model import Exchange, Recording


def own_calls(recording: Recording) -> list[tuple[Exchange, Call]]:
    """The calls to the application, answered or not."""
    return [(each, each.call) for each in recording.own if each.call]


def in_order_of(shapes: Sequence[Shape], overlaps: Overlaps, recording: Recording) -> Recording:
    """The recording, with reads that overlapped on either side in the order in which the other side has them."""
    own = recording.own
    theirs = Overlaps(own)
    if not (overlaps.crowded or theirs.crowded):
        return recording
    order = untangled(overlaps, theirs, _pairs(shapes, recording))
    return replace(recording, exchanges=tuple(own[at] for at in order))


def aligner_for(shapes: Sequence[Shape], recording: Recording) -> Aligner:
    """Aligns `shapes` with the recording's `own_calls`."""
    names = texts_in([answer.body.value for _, _, answer in recording.answered])
    return Aligner(shapes, shapes_of(recording), names)


def pair_calls(left: Recording, right: Recording) -> list[tuple[int, int]]:
    """Indexes into the `own_calls` of both, also of calls that were made in another order."""
    return _pairs(shapes_of(left), right)


def made_comparable(left: Recording, right: Recording) -> tuple[Recording, Recording]:
    """Both without what timing alone decides: the number of polls, and the order of reads that overlapped."""
    ours, theirs = waits_in(left.own), waits_in(right.own)
    left = replace(left, exchanges=without_polls(left.own, ours))
    if any(wait.polls for wait in theirs):  # only where the left side waited too, or else they are stale reads
        folded = replace(right, exchanges=without_polls(right.own, theirs))
        outcomes, one, other = {wait.outcome for wait in ours}, left.own, folded.own
        awaited = {other[column].ordinal for row, column in pair_calls(left, folded) if one[row].ordinal in outcomes}
        right = replace(right, exchanges=without_polls(right.own, (wait for wait in theirs if wait.outcome in awaited)))
    return left, in_order_of(shapes_of(left), Overlaps(left.own), right)


def shapes_of(recording: Recording) -> list[Shape]:
    return [shape_of(call) for _, call in own_calls(recording)]


def _pairs(shapes: Sequence[Shape], right: Recording) -> list[tuple[int, int]]:
    aligner = aligner_for(shapes, right)
    in_order = {row: column for row in range(len(shapes)) if (column := aligner.partner(row)) is not None}
    pairs = {row: column for row, column in in_order.items() if aligner.is_same_call(row, column)}
    free_columns = set(range(len(own_calls(right)))) - set(pairs.values())
    pairs.update(aligner.moved([row for row in range(len(shapes)) if row not in pairs], sorted(free_columns)))
    # A pair of unlike calls stands only if neither was found elsewhere.
    taken = set(pairs.values())
    pairs.update({row: column for row, column in in_order.items() if row not in pairs and column not in taken})
    return sorted(pairs.items())
