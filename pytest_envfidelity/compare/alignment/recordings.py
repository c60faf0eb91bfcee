"""The aligner's view of a recording."""

from __future__ import annotations

from collections.abc import Sequence

from pytest_envfidelity.compare.alignment.aligner import Aligner
from pytest_envfidelity.compare.alignment.shape import Shape, shape_of
from pytest_envfidelity.core.jsonvalue import texts_in
from pytest_envfidelity.core.messages import Call
from pytest_envfidelity.recording.model import Exchange, Recording


def own_calls(recording: Recording) -> list[tuple[Exchange, Call]]:
    """The calls to the application, answered or not."""
    return [(each, each.call) for each in recording.own if each.call]


def aligner_for(shapes: Sequence[Shape], recording: Recording) -> Aligner:
    """Aligns `shapes` with the recording's `own_calls`."""
    names = texts_in([answer.body.value for _, _, answer in recording.answered])
    return Aligner(shapes, [shape_of(call) for _, call in own_calls(recording)], names)


def pair_calls(left: Recording, right: Recording) -> list[tuple[int, int]]:
    """Indexes into the `own_calls` of both, also of calls that were made in another order."""
    shapes = [shape_of(call) for _, call in own_calls(left)]
    aligner = aligner_for(shapes, right)
    in_order = {row: column for row in range(len(shapes)) if (column := aligner.partner(row)) is not None}
    pairs = {row: column for row, column in in_order.items() if aligner.is_same_call(row, column)}
    free_columns = set(range(len(own_calls(right)))) - set(pairs.values())
    pairs.update(aligner.moved([row for row in range(len(shapes)) if row not in pairs], sorted(free_columns)))
    # A pair of unlike calls stands only if neither was found elsewhere.
    taken = set(pairs.values())
    pairs.update({row: column for row, column in in_order.items() if row not in pairs and column not in taken})
    return sorted(pairs.items())
