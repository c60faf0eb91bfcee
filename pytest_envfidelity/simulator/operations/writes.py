"""Creates, updates, deletes, and changes to an entity's links."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import field, replace

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.dialect.messages import Reply, Request
from pytest_envfidelity.simulator.dialect.parameters import role_of
from pytest_envfidelity.simulator.errors import suspects
from pytest_envfidelity.simulator.operations.base import Operation
from pytest_envfidelity.simulator.operations.reads import ItemRead, ListRead, pool_of
from pytest_envfidelity.simulator.state.address import Address
from pytest_envfidelity.simulator.state.paths import parent_fields, walk
from pytest_envfidelity.simulator.state.schema import KEY, RETIRED, EntityType, Record
from pytest_envfidelity.simulator.state.turn import Concern, Fault, Turn, any_fault
from pytest_envfidelity.simulator.structs import keyword_struct
from pytest_envfidelity.simulator.values import ABSENT, Place, dig, has_array, planted
from pytest_envfidelity.simulator.views.view import View
from pytest_envfidelity.simulator.writes.codecs import Sent, added, conformed, removed
from pytest_envfidelity.simulator.writes.consequences import Edit, recomputed
from pytest_envfidelity.simulator.writes.members import Member, payload
from pytest_envfidelity.simulator.writes.patches import edits_in
from pytest_envfidelity.simulator.writes.receipts import Outcome, Receipt
from pytest_envfidelity.simulator.writes.writer import Writer

_EMPTY_BATCH = "the capture does not show how an empty batch is answered"
_OFF = (None, False, "false", "0")


def asks_for_entity(request: Request, by: str = "") -> bool:
    """By a `Prefer` header, or by the argument `by`."""
    return "representation" in (request.call.header("prefer") or "") or bool(request.arguments.get(by))


def named_by(members: list[Member], kind: EntityType, fixed: Record, turn: Turn) -> Record | None:
    """The entity whose key is among the members."""
    key = kind.key_of({member.field or "": member.value for member in members} | fixed) if kind.key else None
    return None if key is None else turn.store.table(kind).get(key)


@keyword_struct
class Write(Operation):
    kind: EntityType
    writer: Writer
    receipt: Receipt
    view: View | None = None
    """Set if the answer shows the entity."""
    brief: Receipt | None = None
    """Set if the entity is shown only to a call that asks for it."""
    asked_by: str = ""
    """The argument that asks for it, if a header does not."""
    several: tuple[Receipt, Place | None] | None = None
    """Set if a batch is answered in another form: that answer, and where it has the entities."""
    address: Address | None = None
    listing: ListRead | None = None
    """The list at the same path, whose filters choose the entities if nothing else does."""
    item: ItemRead | None = None
    """The read at the same path, if only that knows which entity the path stands for."""
    guarded: bool = False
    """Whether every recorded call sent If-Match."""

    writes = True

    def members(self, turn: Turn) -> list[Member]:
        if turn.request.body is ABSENT and self.listing:
            return []
        return self.writer.intake.sent_by(turn.request, self.address)

    def targets(self, turn: Turn) -> list[Record]:
        if turn.request.body == [] and (self.address or self.listing) and not turn.request.query:
            turn.doubt(_EMPTY_BATCH, unfamiliar=True)
            return []
        named = self.address and any(dig(turn.request.arguments, place) for place, _ in self.address.arguments)
        if self.listing and not named:
            if turn.request.call.body.kind == "unknown":
                turn.doubt("the request's body was not recorded, so nothing is changed")
                return []
            searches = {
                m.name: m.value for m in turn.once(self.members) if not m.field and role_of((m.name,)) == "search"
            }
            asked = replace(turn, request=replace(turn.request, body=searches))
            for fault in self.listing.suspects(asked, any_fault):
                if fault.cause == "no-parameter":
                    raise fault  # without its filter, the call would hit every entity
            return self.listing.query.run(asked, pool_of(turn, self.kind, self.steps, self.listing.relation)).matched
        if self.address:
            walk(turn, self.steps, to_parent=True)
            return self.address.find(turn)
        above = walk(turn, self.steps)
        if self.item and self.kind.name not in above:
            return [self.item.find(turn)]
        if self.kind.key:
            return [above[self.kind.name]] if self.kind.name in above else []
        key = self.kind.key_of(parent_fields(self.kind, above)) or ""
        return [turn.store.table(self.kind).get(key) or {KEY: key, **parent_fields(self.kind, above)}]

    def answer(self, turn: Turn, members: list[Member], before: Record, records: list[Record]) -> Reply:
        outcome = Outcome(turn, self.kind, members, before, records)
        if self.brief and not asks_for_entity(turn.request, self.asked_by):
            return self.brief(outcome)
        receipt, at = self.receipt, self.view.subject.at if self.view and self.view.subject.many else None
        is_batch = len(records) != 1 or (isinstance(turn.request.body, list) and not edits_in(turn.request.body))
        if is_batch and self.several:
            receipt, at = self.several
        reply = receipt(outcome)
        if self.view is None:
            return reply
        if self.view.subject.many and at is not None:
            shape, turn.subject_at = self.view.shape_for(turn), at
            return reply.with_body(planted(reply.body, at, shape.render_all(records, turn)))
        if not records or (is_batch and self.several and at is None):
            return reply
        bodies = [self.view.show(record, turn) for record in records[: None if is_batch else 1]]
        if not is_batch or (at is None and len(records) == 1 and self.effect != "create"):
            return reply.with_body(bodies[0])
        if at is None:
            turn.doubt("the capture has no batch on this route", unfamiliar=True)
        root, turn.field_places = turn.subject_at, {}
        turn.subject_at = root if at is None else at
        entities = [dig(body, root) for body in bodies]
        return reply.with_body(planted(bodies[0] if at is None else reply.body, turn.subject_at, entities))


@keyword_struct
class Create(Write):
    existing: Receipt | None = None
    """Set if a create of what exists is answered with that entity."""

    constants: Record = field(default_factory=dict)
    """What sets this route's entities apart from those that the type's other routes make."""

    effect = "create"

    def _fixed(self, turn: Turn) -> Record:
        """The fields that the path gives."""
        if not self.route.ends_in_value or self.steps[-1].kind is not self.kind:
            return self.constants | parent_fields(self.kind, walk(turn, self.steps, to_parent=True))
        above = walk(turn, self.steps[:-1], to_parent=True)
        return {**parent_fields(self.kind, above), self.steps[-1].fields[0]: turn.request.segments[-1]}

    def _batch(self, turn: Turn) -> list[list[Member]]:
        intake, sent = self.writer.intake, payload(turn.request)
        return [] if not self.route.ends_in_value and intake.is_empty_batch(sent) else intake.batch(sent)

    def suspects(self, turn: Turn, matters: Concern) -> Iterator[Fault]:
        fixed = turn.once(self._fixed)
        for members in turn.once(self._batch):
            if self._merges(turn) and (held := named_by(members, self.kind, fixed, turn)):
                yield from suspects.in_members(self.writer, turn, members, held, matters)
                continue
            if self.route.ends_in_value and (other := named_by([], self.kind, fixed, turn)) and RETIRED not in other:
                name = self.kind.key[-1]
                yield Fault("duplicate", self.kind, name, other[name], other=other, other_kind=self.kind)
            yield from suspects.absent(self.writer, members, fixed, matters)
            for fault in suspects.in_members(self.writer, turn, members, fixed, matters):
                if not (fault.cause == "duplicate" and self._returns_existing(turn)):
                    yield fault

    def _merges(self, turn: Turn) -> bool:
        """Whether the call says that an entity which exists is to be updated."""
        return "upsert" in self.route.last_words or "merge-duplicates" in (turn.request.call.header("prefer") or "")

    def _written(self, turn: Turn, members: list[Member], fixed: Record) -> Record:
        if self._merges(turn) and (held := named_by(members, self.kind, fixed, turn)):
            return self.writer.update(turn, self.route, members, held)
        return self.writer.create(turn, self.route, members, fixed)

    def _returns_existing(self, turn: Turn) -> bool:
        return self.existing is not None and not turn.request.call.header("if-none-match")

    def _nothing_made(self, turn: Turn) -> Reply:
        """The answer to a batch, with no entity in it."""
        turn.doubt(_EMPTY_BATCH, unfamiliar=True)
        receipt, at = self.several or (
            self.receipt,
            self.view.subject.at if self.view and self.view.subject.many else None,
        )
        reply = replace(
            receipt.recorded,
            headers=tuple(each for each in receipt.recorded.headers if each[0] not in receipt.locations),
        )
        if at is None:
            return reply if reply.body is ABSENT else reply.with_body([])
        return reply.with_body(planted(receipt.body(Outcome(turn, self.kind, [], {}, [])), at, []))

    def run(self, turn: Turn) -> Reply:
        fixed, batch = turn.once(self._fixed), turn.once(self._batch)
        if not batch:
            return self._nothing_made(turn)
        if self.existing and self._returns_existing(turn):
            for fault in suspects.in_members(self.writer, turn, batch[0], fixed):
                if fault.other and fault.name in (*self.kind.key, *self.kind.aliases) and fault.shared >= fixed.keys():
                    return replace(self, receipt=self.existing).answer(turn, batch[0], {}, [fault.other])
        records = [self._written(turn, members, fixed) for members in batch]
        return self.answer(turn, batch[0], {}, records)


@keyword_struct
class Update(Write):
    whole: bool = False
    """Whether a call must send what a create must."""
    creating: Create | None = None
    """Set if a missing entity is created."""

    effect = "update"

    def _each_its_own(self, turn: Turn) -> list[tuple[Record, list[Member]]]:
        """For a list of objects that each name an entity: those entities, and what is sent for each."""
        batch = self.writer.intake.batch(payload(turn.request)) if not self.route.ends_in_value else []
        if not batch or not all(
            any(each.field in self.kind.key and 0 in each.place for each in item) for item in batch
        ):
            return []
        fixed = parent_fields(self.kind, walk(turn, self.steps, to_parent=True))
        found = [(named_by(members, self.kind, fixed, turn), members) for members in batch]
        return [(record, members) for record, members in found if record]

    def _is_new(self, turn: Turn) -> bool:
        try:
            return self.creating is not None and not turn.once(self.targets)
        except Fault as fault:
            return fault.cause == "required" or (fault.cause == "missing" and self._caller_names_it)

    @property
    def _caller_names_it(self) -> bool:
        """Whether creates say what the entity is to be called. If not, to name a missing one is an error."""
        return not self.address or any(self.address.arguments[0][1] in sent for sent in self.writer.births)

    def suspects(self, turn: Turn, matters: Concern) -> Iterator[Fault]:
        if self.creating and self._is_new(turn):
            yield from self.creating.suspects(turn, matters)
            return
        if changes := turn.once(self._each_its_own):
            for record, members in changes:
                yield from suspects.in_members(self.writer, turn, members, record, matters)
            return
        targets, members = turn.once(self.targets), turn.once(self.members)
        if self.guarded:
            yield from suspects.in_headers(turn, self.writer)
        for record in targets[:1]:
            if self.whole:
                yield from suspects.absent(self.writer, members, dict.fromkeys(self.kind.key), matters)
            yield from suspects.in_members(self.writer, turn, members, record, matters)

    def run(self, turn: Turn) -> Reply:
        if self.creating and self._is_new(turn):
            return self.creating.run(turn)
        if changes := turn.once(self._each_its_own):
            records = [self.writer.update(turn, self.route, members, record) for record, members in changes]
            return self.answer(turn, changes[0][1], changes[0][0], records)
        targets, members = turn.once(self.targets), turn.once(self.members)
        records = [self.writer.update(turn, self.route, members, record) for record in targets]
        return self.answer(turn, members, next(iter(targets), {}), records)


@keyword_struct
class Delete(Write):
    softly: Update | None = None
    """Set if the entity only gets a mark, unless the call sends one of `forced_by`."""
    forced_by: frozenset[str] = frozenset()

    effect = "delete"

    def suspects(self, turn: Turn, matters: Concern) -> Iterator[Fault]:
        targets = turn.once(self.targets)
        if self.guarded:
            yield from suspects.in_headers(turn, self.writer)
        for record in targets[:20]:
            yield from suspects.dependants(self.writer, turn, record)

    def run(self, turn: Turn) -> Reply:
        if self.softly and not any(turn.request.arguments.get(name) not in _OFF for name in self.forced_by):
            return self.softly.run(turn)
        targets = turn.once(self.targets)
        reply = self.answer(turn, [], next(iter(targets), {}), targets)
        for record in targets:
            self.writer.delete(turn, record)
        return reply


@keyword_struct
class Relink(Write):
    """Adds to, removes from or replaces the entities that one link names, or the value of one plain field."""

    link: str
    shows: ListRead | None = None
    """Set if the answer lists the linked entities."""

    takes_away: bool = False
    """Set for an action that removes what it is sent."""

    effect = "relink"

    def _unwrapped(self, body: dict[str, Json], many: bool) -> Json:
        """The member that holds the field's value, unless the body is that value."""
        if named := next((name for name in body if self.kind.field_named(name) == self.link), None):
            return body[named]
        if self.link in self.kind.links or isinstance(self.kind.example(self.link), dict):
            return body
        return next(iter(body.values()), []) if many or len(body) == 1 else body

    def run(self, turn: Turn) -> Reply:
        by_path = self.route.ends_in_value
        before = walk(turn, self.steps[: len(self.steps) - by_path], to_parent=True)[self.kind.name]
        mentions = turn.request.segments[-1] if by_path else turn.request.body
        method = self.route.method
        if method == "DELETE" and not mentions:
            mentions = before.get(self.link) if turn.request.call.body.kind == "none" else []
        link = self.kind.links.get(self.link)
        many = link.many if link else isinstance(self.kind.example(self.link), list)
        if isinstance(mentions, dict):
            mentions = self._unwrapped(mentions, many)
        adds = many and (method == "POST" or by_path or not has_array(turn.request.body))
        codec = removed if method == "DELETE" or self.takes_away else added if adds else conformed
        value = codec(Sent(self.kind, self.link, mentions, before.get(self.link), turn.store))
        value = self.writer.codecs.get((None, self.link), conformed)(Sent(self.kind, self.link, value, [], turn.store))
        after = before | {self.link: value}
        if effects := self.writer.effects.get(self.route):
            effects.apply(self.kind, after, [], turn)
        after = recomputed(self.kind, before, after, turn.store, turn.store)
        self.writer.ripples.commit(turn.store, Edit(self.kind, before, after))
        if self.shows:
            return replace(
                self.shows.run(replace(turn, request=replace(turn.request, body=ABSENT))),
                status=self.receipt.recorded.status,
            )
        return self.answer(turn, [], before, [after])
