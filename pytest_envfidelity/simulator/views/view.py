"""A route's shapes: the recorded one for a request's variant, or one put together for it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.conventions import SIDE_LOADS
from pytest_envfidelity.simulator.dialect.parameters import Variant, role_of
from pytest_envfidelity.simulator.dialect.subjects import Subject
from pytest_envfidelity.simulator.discovery.bags import Bag
from pytest_envfidelity.simulator.state.schema import EntityType, Record
from pytest_envfidelity.simulator.state.turn import Turn
from pytest_envfidelity.simulator.structs import struct
from pytest_envfidelity.simulator.values import Place, frozen
from pytest_envfidelity.simulator.views.expansion import Expander
from pytest_envfidelity.simulator.views.gallery import Gallery
from pytest_envfidelity.simulator.views.selection import Selector, selection_at
from pytest_envfidelity.simulator.views.shape import Shape
from pytest_envfidelity.simulator.views.trees import selection_in


class Studio:
    """Makes the views of one application."""

    def __init__(self, gallery: Gallery) -> None:
        self.gallery, self.expander = gallery, Expander(gallery)
        self.selector = Selector(gallery, self.expander)

    def view(self, bags: Sequence[Bag]) -> View | None:
        kind = bags[0].kind
        assert kind is not None
        shapes = {bag.variant: self.gallery.shapes[bag] for bag in bags if bag in self.gallery.shapes}
        shapes = {variant: shape for variant, shape in shapes.items() if shape.slots and not self._is_composed(variant)}
        fullest = max(shapes.values(), key=lambda shape: len(shape.slots), default=None)
        base = shapes.get(()) or fullest or self.gallery.standalone(kind)
        return View(self, bags[0].subject, base, shapes) if base else None

    def _is_composed(self, variant: Variant) -> bool:
        """Whether a recorded form holds copies that would not follow the store."""
        return self.expander.has_holder and any(role_of(name) == "expand" for name, _ in variant)


@struct
class View:
    studio: Studio
    subject: Subject
    base: Shape
    recorded: dict[Variant, Shape]

    @property
    def kind(self) -> EntityType:
        return self.base.kind

    def shape_for(self, turn: Turn) -> Shape:
        variant = turn.request.variant
        if shape := self.recorded.get(variant, None if variant else self.base):
            return shape
        selector, expander = self.studio.selector, self.studio.expander
        if selection := turn.request.selection:
            below = selection_at(selection, self.subject.at) if self.subject.many else selection
            return selector.covering(self.base, below or (), turn)
        turn.doubt("the capture has no answer in this form", unfamiliar=True)
        sent = turn.request.parameters
        named = sorted(sent)
        detail = tuple((name, frozen(sent[name])) for name in named if role_of(name) == "detail")
        shape = self.recorded.get(detail) or expander.deepened(self.base, detail) if detail else self.base
        plain = shape.slots
        for name in named:
            if role_of(name) == "expand" and not expander.side_loads:
                narrow = partial(selector.narrowed, many=self.subject.many)
                shape = expander.expanded(shape, selection_in(sent[name], self.kind), narrow)
        expanded = [slot.place for slot in shape.slots if slot.inner and not any(slot is each for each in plain)]
        return self._narrowed(shape, turn, expanded)

    def _narrowed(self, shape: Shape, turn: Turn, expanded: Sequence[Place] = ()) -> Shape:
        for name, value in turn.request.parameters.items():
            if role_of(name) == "fields" and (shape.kind is self.kind or isinstance(value, dict)):
                shape = self.studio.selector.narrowed(
                    shape, selection_in(value, shape.kind), self.subject.many, expanded
                )
        return shape

    def show(self, record: Record, turn: Turn) -> Json:
        """The whole answer for one entity."""
        shape = self.shape_for(turn)
        turn.subject_at = shape.root
        turn.field_places = shape.plain_places
        return self.with_side_loads(shape.render(record, turn), [record], turn)

    def with_side_loads(self, body: Json, records: Sequence[Record], turn: Turn) -> Json:
        expander = self.studio.expander
        for name, value in turn.request.parameters.items() if expander.side_loads else ():
            if role_of(name) == "expand" and isinstance(body, dict):
                loaded = expander.side_loaded(
                    self.kind, records, selection_in(value, self.kind), turn, partial(self._narrowed, turn=turn)
                )
                return {**body, SIDE_LOADS: loaded} if loaded else body
        return body
