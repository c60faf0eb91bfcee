"""The verdict on a poll that found its subject pending."""

from __future__ import annotations

from dataclasses import replace

from pytest_envfidelity.compare.polling.goal import Goal
from pytest_envfidelity.compare.polling.poller import Poller
from pytest_envfidelity.compare.polling.states import ITEM, LENGTH
from pytest_envfidelity.compare.results import Difference, StepResult
from pytest_envfidelity.core import pointer


def lasting(differences: tuple[Difference, ...], goal: Goal) -> tuple[Difference, ...]:
    """Of two pending answers in one state, the differences that are no matter of timing, as `progress` is."""
    if not differences or any(difference.category == "status" for difference in differences):
        return differences
    moving = goal.moving
    growing = {place[:-1] for place in moving if place[-1:] == (LENGTH,)}

    def is_timing(difference: Difference) -> bool:
        place = tuple(ITEM if key.isdecimal() else key for key in pointer.split(difference.pointer))
        if any(place[:depth] in growing for depth in range(len(place) + 1)):
            return True
        if difference.header:
            return difference.header != "content-type"
        if difference.category in ("missing-field", "extra-field"):
            return any(each[: len(place)] == place and not is_always_there for each, is_always_there in moving.items())
        return place in moving or any(type(value) in (int, float) for value in difference.values or ())

    return tuple(difference for difference in differences if not is_timing(difference))


def with_polls_folded(results: list[StepResult], poller: Poller) -> list[StepResult]:
    """Gives each outcome that was not reached its note, and each poll its verdict."""
    notes = poller.notes
    results = [_noted(each, notes[each.step.ordinal]) if each.step.ordinal in notes else each for each in results]
    by_ordinal = {result.step.ordinal: result for result in results}
    for at, result in enumerate(results):
        if (wait := poller.folding(result.step.ordinal)) and wait.outcome in by_ordinal:
            results[at] = _folded(result, by_ordinal[wait.outcome])
    return results


def _folded(poll: StepResult, outcome: StepResult) -> StepResult:
    """A poll with no fault of its own has the verdict of its outcome, and then shows the outcome's answers."""
    if poll.differences or not poll.compared or outcome.step.unobserved:
        return poll
    if outcome.equal:
        return replace(poll, agreeing_leaves=outcome.agreeing_leaves)
    if outcome.error:
        return replace(poll, error=outcome.error)
    note = f"This poll folds into step {outcome.step.ordinal}."
    return replace(
        _noted(outcome, note),
        step=replace(poll.step, exchange=replace(poll.step.exchange, answer=outcome.step.exchange.answer)),
        position=poll.position,
        normalised={},
        ids_mapped=poll.ids_mapped,
        id_conflicts=poll.id_conflicts,
    )


def _noted(result: StepResult, note: str) -> StepResult:
    """With the note on the first difference that is shown."""
    first = next(iter(result.remaining or result.differences), None)

    def marked(differences: tuple[Difference, ...]) -> tuple[Difference, ...]:
        return tuple(
            replace(each, note=f"{note} {each.note}".strip()) if each == first else each for each in differences
        )

    return replace(result, differences=marked(result.differences), remaining=marked(result.remaining))
