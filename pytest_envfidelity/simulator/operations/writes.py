"""Creates, updates, deletes, and changes to an entity's links."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.dialect.messages import Reply, Request
from pytest_envfidelity.simulator.dialect.parameters import role_of
from pytest_envfidelity.simulator.errors import suspects
from pytest_envfidelity.simulator.operations.base import Operation
from pytest_envfidelity.simulator.operations.reads import ListRead, pool_of
from pytest_envfidelity.simulator.state.address import Address
from pytest_envfidelity.simulator.state.paths import parent_fields, walk
from pytest_envfidelity.simulator.state.schema import EntityType, Record
from pytest_envfidelity.simulator.state.turn import Fault, Turn
from pytest_envfidelity.simulator.values import ABSENT, as_list, dig, planted
from pytest_envfidelity.simulator.views.view import View
from pytest_envfidelity.simulator.writes.codecs import Sent, added, conformed, removed
from pytest_envfidelity.simulator.writes.consequences import Edit, recomputed
from pytest_envfidelity.simulator.writes.members import Member, payload
from pytest_envfidelity.simulator.writes.receipts import Outcome, Receipt
from pytest_envfidelity.simulator.writes.writer import Writer


def asks_for_entity(request: Request) -> bool:
    return "representation" in (request.call.header("prefer") or "")


@dataclass(frozen=True, kw_only=True)
class Write(Operation):
    kind: EntityType
    writer: Writer
    receipt: Receipt
    view: View | None = None
    """Set if the answer shows the entity."""
    brief: Receipt | None = None
    """Set if the entity is shown only to a call that asks for it."""
    address: Address | None = None
    listing: ListRead | None = None
    """The list at the same path, whose filters choose the entities if nothing else does."""
    guarded: bool = False
    """Whether every recorded call sent If-Match."""

    writes = True

    def members(self, turn: Turn) -> list[Member]:
        return self.writer.intake.members(
            payload(turn.request) if turn.request.body is not ABSENT or not self.listing else {}, self.address
        )

    def targets(self, turn: Turn) -> list[Record]:
        named = self.address and any(dig(turn.request.arguments, place) for place, _ in self.address.arguments)
        if self.listing and not named:
            if turn.request.call.body.kind == "unknown":
                turn.doubt("the request's body was not recorded, so nothing is changed")
                return []
            searches = {m.name: m.value for m in self.members(turn) if not m.field and role_of((m.name,)) == "search"}
            asked = replace(turn, request=replace(turn.request, body=searches))
            for fault in self.listing.suspects(asked):
                if fault.cause == "no-parameter":
                    raise fault  # without its filter, the call would hit every entity
            return self.listing.query.run(asked, pool_of(turn, self.kind, self.steps, self.listing.relation)).matched
        if self.address:
            walk(turn, self.steps, to_parent=True)
            return self.address.find(turn)
        above = walk(turn, self.steps)
        if self.kind.key:
            return [above[self.kind.name]] if self.kind.name in above else []
        key = self.kind.key_of(parent_fields(self.kind, above)) or ""
        return [turn.store.table(self.kind).get(key) or {"^key": key, **parent_fields(self.kind, above)}]

    def answer(self, turn: Turn, members: list[Member], before: Record, records: list[Record]) -> Reply:
        outcome = Outcome(turn, self.kind, members, before, records)
        if self.brief and not asks_for_entity(turn.request):
            return self.brief(outcome)
        reply = self.receipt(outcome)
        if self.view is None:
            return reply
        if not self.view.subject.many:
            return replace(reply, body=self.view.show(records[0], turn)) if records else reply
        shape = self.view.shape_for(turn)
        turn.subject_at = self.view.subject.at
        return replace(reply, body=planted(reply.body, turn.subject_at, [shape.render(each, turn) for each in records]))


@dataclass(frozen=True, kw_only=True)
class Create(Write):
    existing: Receipt | None = None
    """Set if a create of what exists is answered with that entity."""

    effect = "create"

    def _fixed(self, turn: Turn) -> Record:
        """The fields that the path gives."""
        if not self.route.ends_in_value or self.steps[-1].kind is not self.kind:
            return parent_fields(self.kind, walk(turn, self.steps, to_parent=True))
        above = walk(turn, self.steps[:-1], to_parent=True)
        return {**parent_fields(self.kind, above), self.steps[-1].fields[0]: turn.request.segments[-1]}

    def _batch(self, turn: Turn) -> list[list[Member]]:
        """The members of each new entity. There are several where the answer is a list."""
        sent: Json = payload(turn.request)
        first = self.writer.intake.members(sent)
        place = first[0].place if first else ()
        if 0 not in place or not (isinstance(sent, list) or (self.view and self.view.subject.many)):
            return [first]
        at = place[: place.index(0)]
        return [self.writer.intake.members(planted(sent, at, [item])) for item in as_list(dig(sent, at))]

    def suspects(self, turn: Turn) -> Iterator[Fault]:
        fixed = self._fixed(turn)
        for members in self._batch(turn):
            yield from suspects.absent(self.writer, members, fixed)
            for fault in suspects.in_members(self.writer, turn, members, fixed):
                if not (fault.cause == "duplicate" and self._returns_existing(turn)):
                    yield fault

    def _returns_existing(self, turn: Turn) -> bool:
        return self.existing is not None and not turn.request.call.header("if-none-match")

    def run(self, turn: Turn) -> Reply:
        fixed, batch = self._fixed(turn), self._batch(turn)
        if self.existing and self._returns_existing(turn):
            for fault in suspects.in_members(self.writer, turn, batch[0], fixed):
                if fault.other and fault.name in (*self.kind.key, *self.kind.aliases) and fault.shared >= fixed.keys():
                    return replace(self, receipt=self.existing).answer(turn, batch[0], {}, [fault.other])
        records = [self.writer.create(turn, self.route, members, fixed) for members in batch]
        return self.answer(turn, batch[0], {}, records)


@dataclass(frozen=True, kw_only=True)
class Update(Write):
    whole: bool = False
    """Whether a call must send what a create must."""
    creating: Create | None = None
    """Set if a missing entity is created."""

    effect = "update"

    def _is_new(self, turn: Turn) -> bool:
        try:
            return self.creating is not None and not self.targets(turn)
        except Fault as fault:
            return fault.cause == "missing"

    def suspects(self, turn: Turn) -> Iterator[Fault]:
        if self.creating and self._is_new(turn):
            yield from self.creating.suspects(turn)
            return
        targets, members = self.targets(turn), self.members(turn)
        if self.guarded:
            yield from suspects.in_headers(turn, self.writer)
        for record in targets[:1]:
            if self.whole:
                yield from suspects.absent(self.writer, members, dict.fromkeys(self.kind.key))
            yield from suspects.in_members(self.writer, turn, members, record)

    def run(self, turn: Turn) -> Reply:
        if self.creating and self._is_new(turn):
            return self.creating.run(turn)
        targets, members = self.targets(turn), self.members(turn)
        records = [self.writer.update(turn, self.route, members, record) for record in targets]
        return self.answer(turn, members, next(iter(targets), {}), records)


@dataclass(frozen=True, kw_only=True)
class Delete(Write):
    effect = "delete"

    def suspects(self, turn: Turn) -> Iterator[Fault]:
        targets = self.targets(turn)
        if self.guarded:
            yield from suspects.in_headers(turn, self.writer)
        for record in targets[:20]:
            yield from suspects.dependants(self.writer, turn, record)

    def run(self, turn: Turn) -> Reply:
        targets = self.targets(turn)
        reply = self.answer(turn, [], next(iter(targets), {}), targets)
        for record in targets:
            self.writer.delete(turn, record)
        return reply


@dataclass(frozen=True, kw_only=True)
class Relink(Write):
    """Adds to, removes from or replaces the entities that one link names, or the value of one plain field."""

    link: str
    shows: ListRead | None = None
    """Set if the answer lists the linked entities."""

    effect = "relink"

    def run(self, turn: Turn) -> Reply:
        by_path = self.route.ends_in_value
        before = walk(turn, self.steps[: len(self.steps) - by_path], to_parent=True)[self.kind.name]
        mentions = turn.request.segments[-1] if by_path else turn.request.body
        method = self.route.method
        if method == "DELETE" and not mentions:
            mentions = before.get(self.link) if turn.request.call.body.kind == "none" else []
        link = self.kind.links.get(self.link)
        many = link.many if link else isinstance(self.kind.example(self.link), list)
        if many and not link and isinstance(mentions, dict):
            mentions = next(iter(mentions.values()), [])
        adds = many and (method == "POST" or by_path)
        codec = removed if method == "DELETE" else added if adds else conformed
        value = codec(Sent(self.kind, self.link, mentions, before.get(self.link), turn.store))
        value = self.writer.codecs.get((None, self.link), conformed)(Sent(self.kind, self.link, value, [], turn.store))
        after = recomputed(self.kind, before, before | {self.link: value}, turn.store, turn.store)
        self.writer.ripples.commit(turn.store, Edit(self.kind, before, after))
        if self.shows:
            return replace(
                self.shows.run(replace(turn, request=replace(turn.request, body=ABSENT))),
                status=self.receipt.recorded.status,
            )
        return self.answer(turn, [], before, [after])
