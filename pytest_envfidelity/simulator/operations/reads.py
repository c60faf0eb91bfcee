"""Reads of one entity and of lists."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import field

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.dialect.messages import Reply
from pytest_envfidelity.simulator.dialect.parameters import Name
from pytest_envfidelity.simulator.discovery.links import Relation
from pytest_envfidelity.simulator.lists.envelope import Envelope
from pytest_envfidelity.simulator.lists.forms import Form
from pytest_envfidelity.simulator.lists.paging import EDGE_CURSOR
from pytest_envfidelity.simulator.lists.query import QueryModel
from pytest_envfidelity.simulator.operations.base import Operation
from pytest_envfidelity.simulator.state.address import Address
from pytest_envfidelity.simulator.state.paths import Step, parent_fields, walk
from pytest_envfidelity.simulator.state.schema import KEY, EntityType, Record
from pytest_envfidelity.simulator.state.turn import Concern, Fault, Turn
from pytest_envfidelity.simulator.structs import keyword_struct
from pytest_envfidelity.simulator.values import is_key, planted, text
from pytest_envfidelity.simulator.views.view import View


def pool_of(turn: Turn, kind: EntityType, steps: tuple[Step, ...], relation: Relation | None) -> list[Record]:
    """The entities of a type that lie under the request's path."""
    above = walk(turn, steps, to_parent=True)
    if relation is None:
        return list(turn.store.table(kind).values())
    parent = above[relation.step.slot]
    if relation.on_parent and relation.step.kind:
        if relation.name not in parent:
            turn.doubt("the capture does not show what belongs to this entity")
        return turn.store.follow(relation.step.kind.links[relation.name], parent.get(relation.name))
    wanted = parent_fields(kind, {relation.step.slot: parent}).get(relation.name, parent[KEY])
    if is_key(wanted):
        return list(turn.store.find(kind, relation.name, wanted))
    name, spelled = relation.name, text(wanted)
    return [record for record in turn.store.table(kind).values() if text(record.get(name)) == spelled]


@keyword_struct
class ItemRead(Operation):
    """The entity is named by the path or by arguments, or it is the only one under the path."""

    kind: EntityType
    view: View
    recorded: Reply
    address: Address | None = None
    relation: Relation | None = None
    key: str | None = None
    """Set if the route always shows the same entity."""
    marks: Record = field(default_factory=dict)
    """The fields that being read sets."""

    effect = "item"

    def run(self, turn: Turn) -> Reply:
        record = self.find(turn)
        if not self.marks.items() <= record.items():
            turn.store.put(self.kind, record | self.marks)
        return self.recorded.with_body(self.view.show(record, turn))

    def find(self, turn: Turn) -> Record:
        if self.route.ends_in_value and self.steps[-1].kind is self.kind:
            return walk(turn, self.steps)[self.steps[-1].slot]
        if self.address:
            walk(turn, self.steps, to_parent=True)
            found = self.address.find(turn)
        elif self.key is not None:
            found = [record for record in [turn.store.table(self.kind).get(self.key)] if record]
        else:
            found = pool_of(turn, self.kind, self.steps, self.relation)
        if found:
            return found[0]
        if self.kind.key or not self.steps:
            raise Fault("missing", self.kind)
        turn.doubt("the capture does not show this document, so it is made up from its peers")
        return {KEY: "", **parent_fields(self.kind, walk(turn, self.steps))}


@keyword_struct
class ListRead(Operation):
    """Without a view, the answer is all envelope: a count, or the distinct values of a field."""

    kind: EntityType
    view: View | None
    relation: Relation | None
    query: QueryModel
    envelope: Envelope
    forms: tuple[Form, ...] = ()
    always_sent: tuple[Name, ...] = ()
    """The parameters that every recorded call had."""

    effect = "list"

    def suspects(self, turn: Turn, matters: Concern) -> Iterator[Fault]:
        for name in self.always_sent:
            if not turn.request.parameters.get(name):
                yield Fault("no-parameter", self.kind, name[-1], member=name)

    def run(self, turn: Turn) -> Reply:
        page = self.query.run(turn, pool_of(turn, self.kind, self.steps, self.relation))
        if not self.envelope.is_exact:
            turn.doubt("a member around the list follows no rule that we know")
        if not page.shown and (page.offset or turn.request.parameters):
            turn.doubt("nothing is found, which some applications answer with an error")
        envelope, at = self.envelope, self.view.subject.at if self.view else None
        for form in self.forms if self.view else ():
            if form.trigger.is_in(turn.request.parameters):
                envelope, at = form.envelope, form.at
                break
        if self.view is None or at is None:
            return envelope.around(page, None, None)
        shape = self.view.shape_for(turn)
        items: Json = shape.render_all(page.shown, turn)
        if edge := shape.by_name.get(EDGE_CURSOR):
            items = [planted(item, edge.place, page.cursor_of(index, edge.filler)) for index, item in enumerate(items)]
        if self.view.subject.keyed:
            items = {text(record[self.kind.key[-1]]): item for record, item in zip(page.shown, items, strict=True)}
        reply = envelope.around(page, at, items)
        turn.subject_at = at
        return reply.with_body(self.view.with_side_loads(reply.body, page.shown, turn))
