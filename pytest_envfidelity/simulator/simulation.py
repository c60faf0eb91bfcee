"""A model with a live state: calls in, labelled answers out."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from pytest_envfidelity.core.errors import NotServed, Refused
from pytest_envfidelity.core.messages import SAFE_METHODS, Answer, Call, Facts, Generated, Source
from pytest_envfidelity.simulator.dialect.messages import Reply
from pytest_envfidelity.simulator.engine import perform
from pytest_envfidelity.simulator.model import Model, Verdict
from pytest_envfidelity.simulator.operations.base import Operation
from pytest_envfidelity.simulator.state.schema import EntityType
from pytest_envfidelity.simulator.state.store import Store
from pytest_envfidelity.simulator.state.turn import Turn
from pytest_envfidelity.simulator.structs import struct
from pytest_envfidelity.simulator.writes.provenance import generated_values, pointer_to


@struct
class Draft:
    """An answer, and the state that holds if it is given."""

    answer: Answer
    store: Store
    is_read: bool
    route_is_confirmed: bool
    is_borne_out: bool
    """False if its route is unconfirmed, or it uses a parameter, member or error that the capture lacks."""
    doubts: Sequence[str]
    """What the capture does not bear out about this call itself, whatever came before it."""


def draft(model: Model, store: Store, call: Call) -> Draft:
    """Works out the answer to a call and leaves `store` as it is."""
    opened = model.dialect.open(call)
    before = store
    replies: list[Reply] = []
    turns: list[Turn] = []
    doubts: list[str] = []
    generated: tuple[Generated, ...] = ()
    is_read, is_confirmed, is_familiar, inherited, reservation = True, True, True, False, ""
    for request in opened.requests:
        route = model.router.match(request.method, request.segments)
        if route is None:
            raise NotServed(f"the capture has no route like {request.method} /{'/'.join(request.segments)}")
        operation, verdict, reads = model.operations[route], model.verdict(route), route in model.reads
        turn = Turn(request, store.fork(), call.started or model.clock)
        reply = _reply(model, operation, verdict, turn)
        reservation = reservation or model.trust.reservation(operation, turn, reply)
        if reply.failed and not verdict.confirmed:
            reservation = reservation or verdict.reason
        is_read &= reads
        is_confirmed &= verdict.confirmed
        is_familiar &= not turn.is_unfamiliar
        inherited |= operation.kind in store.doubted
        store = store.fork() if reply.failed else turn.store
        if not reads and (turn.doubts or (route in model.trust.missed and not reply.failed)):
            store.doubted |= turn.store.touched | model.near[operation.kind]
        if operation.writes and operation.kind and not replies:
            generated = generated_values(operation.kind, turn, opened.protocol.place(()))
        replies.append(reply)
        turns.append(turn)
        doubts += turn.doubts
    if opened.protocol.is_atomic and any(reply.failed for reply in replies):
        doubted, store = store.doubted, before.fork()
        store.doubted = doubted
    first, place = turns[0], opened.protocol.place
    source, reason = _label(first, doubts, inherited, reservation)
    facts = Facts(
        this_call=first.replayed != "nearest",
        entities_at=pointer_to(place(first.subject_at)),
        identity_at=None if first.identity_at is None else pointer_to(place(first.identity_at)),
        held_ids=store.held_ids(),
        generated=generated,
        answered=model.span if first.replayed else (first.now, first.now),
        clock_span=model.span,
        origin=model.origin,
        source=source,
        reason=reason,
    )
    return Draft(opened.answer(replies, facts), store, is_read, is_confirmed, is_confirmed and is_familiar, doubts)


def _reply(model: Model, operation: Operation, verdict: Verdict, turn: Turn) -> Reply:
    untouched = turn.store.is_initial
    if operation.kind and not verdict.confirmed:
        untouched = operation.kind not in turn.store.written and not turn.store.loaded
    recorded = model.first_answers.find(turn.request) if untouched else None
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
            reach |= frozenset(() if request.method in SAFE_METHODS else model.kinds)
        elif route not in model.reads:
            operation, turn = model.operations[route], Turn(request, store.fork(), call.started or model.clock)
            with suppress(Refused):
                perform(model, operation, turn)
            reach |= turn.store.touched | model.near[operation.kind]
            reach |= {link.target for link in operation.kind.links.values()} if operation.kind else set()
    return reach


def _label(turn: Turn, doubts: list[str], inherited: bool, reservation: str) -> tuple[Source, str]:
    if turn.replayed == "exact" and not doubts and not inherited:
        return "recorded", "the capture has this very call, and nothing has changed since"
    if doubts:
        return "guessed", "; ".join(doubts[:3])
    if inherited:
        return "guessed", "an earlier write to this type was a guess"
    if reservation:
        return "guessed", reservation
    return "confirmed", "the capture bears out every rule that this answer uses"
