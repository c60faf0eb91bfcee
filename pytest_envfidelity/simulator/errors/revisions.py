"""Optimistic locking: a write must carry the revision that the entity has now."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.errors.lessons import Case, target_of
from pytest_envfidelity.simulator.errors.vocabulary import Vocabulary
from pytest_envfidelity.simulator.operations.base import Operation
from pytest_envfidelity.simulator.state.schema import KEY
from pytest_envfidelity.simulator.state.store import Store
from pytest_envfidelity.simulator.state.turn import Fault, Turn
from pytest_envfidelity.simulator.structs import struct
from pytest_envfidelity.simulator.values import ABSENT, is_key, leaves, name_at, text
from pytest_envfidelity.simulator.words import squash

IF_MATCH = "If-Match"
_STALE = "conflict stale modified etag revision version generation lock precondition if-match out.of.date collision"
_REVISIONS = ("rev", "revision", "version", "etag", "generation", "updatedat", "modified", "index", "seqno")


class Past(NamedTuple):
    start: Store
    vocabulary: Vocabulary


@struct
class Revision:
    carrier: str
    """`If-Match`, or the squashed name of a member or parameter."""
    field: str
    is_demanded: bool
    """Whether it was a call without it that was refused."""
    past: Past | None = None
    """Set outside the capture, where the revisions that callers echo are partly of our own making."""

    def __call__(self, operation: Operation, turn: Turn) -> Fault | None:
        target = target_of(operation, turn)
        if target is None or self.field not in target:
            return None
        sent = dict(_carried(turn)).get(self.carrier, ABSENT)
        if (sent is ABSENT) != self.is_demanded or _bare(sent) in (_bare(target[self.field]), "*"):
            return None
        if self.past and operation.kind and not self.is_demanded:
            first = self.past.start.table(operation.kind).get(target[KEY], {}).get(self.field, ABSENT)
            is_made_up = first == target[self.field] and not self.past.vocabulary.has(_bare(sent), turn)
            if _bare(sent) != _bare(first) and not is_made_up:
                return None
        cause = "unconditional" if self.is_demanded else "stale"
        return Fault(cause, operation.kind, self.field, sent, other=target, other_kind=operation.kind)


def _carried(turn: Turn) -> Iterator[tuple[str, Json]]:
    if tag := turn.request.call.header("if-match"):
        yield IF_MATCH, tag
    for place, value in leaves(turn.request.arguments):
        if is_key(value) and squash(name_at(place)).endswith(_REVISIONS):
            yield squash(name_at(place)), value


def _bare(tag: Json) -> str:
    return text(tag).removeprefix("W/").strip('"')


def revisions_in(operation: Operation, successes: Sequence[Turn]) -> Iterator[tuple[str, str]]:
    """Each carrier in which a success sent what a field of its entity held, with that field."""
    for turn in successes:
        carried = list(_carried(turn))
        target = target_of(operation, turn) if carried else None
        for name, held in target.items() if target else ():
            if squash(name).endswith(_REVISIONS):
                yield from ((carrier, name) for carrier, sent in carried if _bare(sent) == _bare(held))


def draw_revision(case: Case, known: Sequence[tuple[str, str]], start: Store) -> tuple[Revision, Fault] | None:
    if case.status not in (409, 412, 428) and not case.wording.says(_STALE):
        return None
    for rule in (Revision(*pair, is_demanded) for is_demanded in (False, True) for pair in known):
        fault = rule(case.operation, case.turn)
        if fault and not any(rule(case.operation, each) for each in case.successes):
            return replace(rule, past=Past(start, case.vocabulary)), fault
    return None
