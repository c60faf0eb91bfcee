"""The aligner's view of a recording."""

from __future__ import annotations

from collections.abc import Sequence

from pytest_envfidelity.compare.alignment.aligner import Aligner
from pytest_envfidelity.compare.alignment.shape import Shape, shape_of, texts_in
from pytest_envfidelity.core.messages import Call
from pytest_envfidelity.recording.model import Exchange, Recording


def own_calls(recording: Recording) -> list[tuple[Exchange, Call]]:
    """The calls to the application, answered or not."""
    return [(each, each.call) for each in recording.exchanges if each.call and each.origin == recording.origin]


def aligner_for(shapes: Sequence[Shape], recording: Recording) -> Aligner:
    """Aligns `shapes` with the recording's `own_calls`."""
    names = texts_in([answer.body.value for _, _, answer in recording.answered])
    return Aligner(shapes, [shape_of(call) for _, call in own_calls(recording)], names)
