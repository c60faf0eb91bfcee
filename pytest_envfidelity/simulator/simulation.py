"""A model with a live state: calls in, labelled answers out."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from pytest_envfidelity.core import pointer
from pytest_envfidelity.core.errors import NotServed, Refused
from pytest_envfidelity.core.messages import Answer, Call, Facts, Generated, Source
from pytest_envfidelity.simulator.dialect.messages import Reply
from pytest_envfidelity.simulator.engine import perform
from pytest_envfidelity.simulator.model import Model
from pytest_envfidelity.simulator.operations.base import Operation
from pytest_envfidelity.simulator.state.schema import EntityType
from pytest_envfidelity.simulator.state.store import Store
from pytest_envfidelity.simulator.state.turn import Turn
from pytest_envfidelity.simulator.writes.provenance import generated_values


@dataclass(frozen=True)
class Draft:
    """An answer, and the state that holds if it is given."""

    answer: Answer
    store: Store
    is_read: bool
    route_is_confirmed: bool
    is_borne_out: bool
    """False if its route is unconfirmed, or it uses a parameter, member or error that the capture lacks."""
    doubts: tuple[str, ...]
    """What the capture does not bear out about this call itself, whatever came before it."""


def draft(model: Model, store: Store, call: Call) -> Draft:
    """Works out the answer to a call and leaves `store` as it is."""
    opened = model.dialect.open(call)
    before = store
    replies: list[Reply] = []
    turns: list[Turn] = []
    reservations: list[str] = []
    generated: tuple[Generated, ...] = ()
    is_read, is_confirmed, inherited = True, True, False
    for request in opened.requests:
        route = model.router.match(request.method, request.segments)
        if route is None:
            raise NotServed(f"the capture has no route like {request.method} /{'/'.join(request.segments)}")
        operation = model.operations[route]
        turn = Turn(request, store.fork(), call.started or model.clock)
        reply = _reply(model, operation, turn)
        reservations += model.trust.reservations(operation, turn, reply)
        if reply.failed and not model.verdict(route).confirmed:
            reservations.append(model.verdict(route).reason)
        is_read = is_read and route in model.reads
        is_confirmed = is_confirmed and model.verdict(route).confirmed
        inherited = inherited or operation.kind in store.doubted
        written = turn.store.touched
        store = store.fork() if reply.failed else turn.store
        if route not in model.reads and (turn.doubts or (route in model.trust.missed and not reply.failed)):
            store.doubted |= written | _near(model, operation)
        if operation.writes and operation.kind and not replies:
            generated = tuple(generated_values(operation.kind, turn, opened.place))
        replies.append(reply)
        turns.append(turn)
    if opened.protocol.is_atomic and any(reply.failed for reply in replies):
        doubted, store = store.doubted, before.fork()
        store.doubted = doubted
    first, doubts = turns[0], tuple(doubt for turn in turns for doubt in turn.doubts)
    source, reason = _label(first, doubts, inherited, reservations)
    facts = Facts(
        this_call=first.replayed != "nearest",
        entities_at=pointer.join(opened.place(first.subject_at)),
        identity_at=None if first.identity_at is None else pointer.join(opened.place(first.identity_at)),
        held_ids=_HeldIds(model, store),
        generated=generated,
        clock_span=model.span,
        origin=model.origin,
        source=source,
        reason=reason,
    )
    is_borne_out = is_confirmed and not any(turn.is_unfamiliar for turn in turns)
    return Draft(replace(opened.answer(replies), facts=facts), store, is_read, is_confirmed, is_borne_out, doubts)


def _reply(model: Model, operation: Operation, turn: Turn) -> Reply:
    verdict = model.verdict(operation.route)
    untouched = turn.store.is_initial
    if operation.kind and not verdict.confirmed:
        untouched = operation.kind not in turn.store.written and not turn.store.loaded
    recorded = model.first_answers.get(turn.request.signature) if untouched else None
    reply = perform(model, operation, turn)
    if recorded:
        turn.doubts.clear()
        turn.replayed = "exact"
        return recorded.reply
    if not verdict.confirmed and not reply.failed and not operation.borrowed:
        turn.doubt(verdict.reason)
    return reply


def reach_of(model: Model, store: Store, call: Call) -> frozenset[EntityType]:
    """The types that a call may change."""
    reach: frozenset[EntityType] = frozenset()
    for request in model.dialect.open(call).requests:
        route = model.router.match(request.method, request.segments)
        if route is None:
            reach |= frozenset(() if request.method in ("GET", "HEAD", "OPTIONS") else model.kinds)
        elif route not in model.reads:
            operation, turn = model.operations[route], Turn(request, store.fork(), call.started or model.clock)
            with suppress(Refused):
                perform(model, operation, turn)
            reach |= turn.store.touched | _near(model, operation)
            reach |= {link.target for link in operation.kind.links.values()} if operation.kind else set()
    return reach


def _near(model: Model, operation: Operation) -> frozenset[EntityType]:
    """The types whose answers a write of this kind may show in. For an unexplained write, all."""
    if operation.kind is None:
        return frozenset(model.kinds)
    embedding = (kind for kind in model.kinds if any(link.target is operation.kind for link in kind.links.values()))
    return frozenset({operation.kind, *embedding})


def _label(turn: Turn, doubts: tuple[str, ...], inherited: bool, reservations: list[str]) -> tuple[Source, str]:
    if turn.replayed == "exact" and not doubts and not inherited:
        return "recorded", "the capture has this very call, and nothing has changed since"
    if doubts:
        return "guessed", "; ".join(doubts[:3])
    if inherited:
        return "guessed", "an earlier write to this type was a guess"
    if reservations:
        return "guessed", reservations[0]
    return "confirmed", "the capture bears out every rule that this answer uses"


@dataclass(frozen=True)
class _HeldIds(Collection[str]):
    model: Model
    store: Store

    def __contains__(self, value: object) -> bool:
        return any(value in self.store.table(kind) for kind in self.model.kinds if kind.key)

    def __iter__(self) -> Iterator[str]:
        return (key for kind in self.model.kinds if kind.key for key in self.store.table(kind))

    def __len__(self) -> int:
        return sum(1 for _ in self)
