"""Every shape that the capture shows, from which shapes that it does not show are put together."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from pytest_envfidelity.simulator.dialect.layout import OUTER
from pytest_envfidelity.simulator.discovery.bags import Bag
from pytest_envfidelity.simulator.discovery.catalog import Catalog
from pytest_envfidelity.simulator.discovery.history import History
from pytest_envfidelity.simulator.state.schema import EntityType
from pytest_envfidelity.simulator.structs import Memo
from pytest_envfidelity.simulator.values import Place, spread
from pytest_envfidelity.simulator.views.members import learn_members
from pytest_envfidelity.simulator.views.shape import Shape, Slot, learn_shape


class Gallery:
    def __init__(self, catalog: Catalog, history: History) -> None:
        self.shapes = {bag: learn_shape(bag, history) for bag in catalog.bags if bag.kind and bag.rows}
        self._tell_members_apart()
        self.bags_of: dict[EntityType, list[Bag]] = {}
        self._all: dict[EntityType, list[Shape]] = {}
        for bag in sorted(self.shapes, key=lambda bag: (bool(bag.variant), not bag.is_read, -len(bag.own_fields))):
            self.bags_of.setdefault(self.shapes[bag].kind, []).append(bag)
            self._all.setdefault(self.shapes[bag].kind, []).append(self.shapes[bag])
        for inner in (inner for shape in self.shapes.values() for inner in _inner_shapes(shape)):
            self._all.setdefault(inner.kind, []).append(inner)
        for bag, shape in list(self.shapes.items()):
            self.shapes[bag] = self._widened(bag, shape, history)
        self._standalone = Memo(self._cut_out)

    def _tell_members_apart(self) -> None:
        unsteady: dict[tuple[EntityType, str], dict[Place, None]] = {}
        for shape in self.shapes.values():
            for slot in (slot for slot in shape.slots if slot.unsteady):
                unsteady.setdefault((shape.kind, slot.name), {}).update(dict.fromkeys(slot.unsteady))

        def told(shape: Shape) -> Shape:
            slots = []
            for slot in shape.slots:
                places = list(unsteady.get((shape.kind, slot.name), ()))[:20] if slot.examples else []
                if places:
                    slot = replace(
                        slot, members=learn_members(shape.kind, slot.name, slot.examples, places), spelling={}
                    )
                slots.append(replace(slot, inner=told(slot.inner)) if slot.inner else slot)
            return replace(shape, slots=tuple(slots))

        if unsteady:
            self.shapes = {bag: told(shape) for bag, shape in self.shapes.items()}

    def _widened(self, bag: Bag, shape: Shape, history: History) -> Shape:
        """Adds the fields that other views show and that none of this view's entities happened to have."""
        if any(not slot.place for slot in shape.slots):
            return shape  # a bare name has no room for more
        lives = history.lives[shape.kind]
        records = [
            lives[row.key].at(row.event.epoch + (not bag.is_read)) or {} for row in spread(bag.rows, 60) if row.key
        ]
        slots = {slot.name: self._with_optional(self._with_inner(shape, slot)) for slot in shape.slots}
        is_whole = not bag.variant or (not bag.events[0].request.selection and self._is_whole(shape))
        for other in (self.shapes[each] for each in self.bags_of[shape.kind][:12] if not each.variant and is_whole):
            for slot in other.slots:
                if slot.name not in slots and not slot.required and all(slot.name not in each for each in records):
                    slots[slot.name] = rehomed(slot, other, shape)
                elif slot.name in slots and not slot.required and bag.variant:
                    slots[slot.name] = replace(slots[slot.name], required=False, omitted=slot.omitted)
        return replace(shape, slots=tuple(slots.values()), open=is_whole)

    def _with_optional(self, slot: Slot) -> Slot:
        """An entity that is embedded whole has its optional fields too."""
        inner = slot.inner
        if inner is None or inner.kind not in self.bags_of or not self._is_whole(inner):
            return slot
        plain = self._all[inner.kind][0]
        optional = (rehomed(each, plain, inner) for each in plain.slots if each.name not in inner.by_name)
        lax = {each.name for each in plain.slots if not each.required}
        own = (replace(each, required=False) if each.name in lax else each for each in inner.slots)
        return replace(slot, inner=replace(inner, slots=(*own, *optional), open=True))

    def _is_whole(self, shape: Shape) -> bool:
        return all(slot.name in shape.by_name for slot in self._all[shape.kind][0].slots if slot.required)

    def _with_inner(self, shape: Shape, slot: Slot) -> Slot:
        """A link that was always blank here is embedded as it is elsewhere."""
        link = shape.kind.links.get(slot.name)
        if slot.inner or not link or not link.embedded or slot.varies or slot.filler:
            return slot
        others = (other.by_name.get(slot.name) for other in self._all[shape.kind])
        return replace(
            slot, inner=next((other.inner for other in others if other and (other.inner or other.filler)), None)
        )

    def slot(self, name: str, into: Shape) -> Slot | None:
        """A slot for the field in that shape: its own, or one borrowed from another view of the type."""
        if name in into.by_name:
            return into.by_name[name]
        other = next((shape for shape in self._all.get(into.kind, ()) if name in shape.by_name), None)
        return rehomed(self._with_inner(other, other.by_name[name]), other, into) if other else None

    def standalone(self, kind: EntityType) -> Shape | None:
        """The type's fullest plain shape, without what surrounds it in an answer."""
        return self._standalone[kind]

    def _cut_out(self, kind: EntityType) -> Shape | None:
        bags = self.bags_of.get(kind)
        if not bags:
            return max(self._all.get(kind, ()), key=lambda shape: len(shape.slots), default=None)
        shape = self.shapes[bags[0]]
        cut = len(shape.root)
        inside = (slot for slot in shape.slots if slot.place[:cut] == shape.root and not slot.name.startswith(OUTER))
        return replace(shape, slots=tuple(replace(slot, place=slot.place[cut:]) for slot in inside))


def _inner_shapes(shape: Shape) -> Iterator[Shape]:
    for slot in shape.slots:
        if slot.inner:
            yield slot.inner
            yield from _inner_shapes(slot.inner)


def rehomed(slot: Slot, source: Shape, target: Shape) -> Slot:
    """A slot of one shape, at the matching place in another."""

    def within(holder: Place) -> bool:
        return slot.place[: len(holder)] == holder

    if within(source.home):
        return replace(slot, place=target.home + slot.place[len(source.home) :])
    return replace(slot, place=target.root + slot.place[len(source.root) :]) if within(source.root) else slot
