"""Field selection: `fields=a,b.c`, `select=a,b(c)`, and GraphQL's selection sets."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from pytest_envfidelity.simulator.dialect.layout import OUTER
from pytest_envfidelity.simulator.dialect.messages import Selection
from pytest_envfidelity.simulator.dialect.parameters import role_of
from pytest_envfidelity.simulator.state.turn import Turn
from pytest_envfidelity.simulator.values import Place
from pytest_envfidelity.simulator.views.expansion import Expander
from pytest_envfidelity.simulator.views.gallery import Gallery
from pytest_envfidelity.simulator.views.relatives import relative_named
from pytest_envfidelity.simulator.views.shape import Shape, Slot
from pytest_envfidelity.simulator.views.trees import selection_in


class Selector:
    def __init__(self, gallery: Gallery, expander: Expander) -> None:
        self._gallery, self._expander = gallery, expander
        self._adds = False
        """Whether named fields come on top of the usual ones."""
        self._unasked: dict[bool, set[str]] = {}
        """The fields that come whether asked for or not, in lists and in single entities."""
        for bag, shape in gallery.shapes.items():
            for name, value in bag.events[0].request.parameters.items() if bag.variant and bag.is_read else ():
                names = [each for each, _ in selection_in(value, shape.kind)] if role_of(name) == "fields" else []
                if names and not any(each[:1] in ("*", "-") for each in names):
                    asked = {shape.kind.field_named(each.rpartition(":")[2]) for each in names}
                    asked |= {slot.name for slot in shape.slots if slot.inner and len(bag.variant) > 1}
                    unasked = {name for name in bag.fields if name.partition(".")[0] not in asked}
                    usual = {slot.name for slot in gallery.shapes[gallery.bags_of[shape.kind][0]].slots}
                    self._adds |= len(unasked) > 3 and usual <= bag.fields.keys() and not usual <= asked
                    self._unasked[bag.subject.many] = self._unasked.get(bag.subject.many, unasked) & unasked

    def narrowed(self, shape: Shape, selection: Selection, many: bool, expanded: Collection[Place] = ()) -> Shape:
        """The shape with the selected fields only, and those at the places that were expanded."""
        kept = self._unasked.get(many, self._unasked.get(not many, set()))
        if not self._unasked and shape.home != shape.root:
            kept = {slot.name for slot in shape.slots if slot.place[:-1] == shape.root}
        unwanted = {shape.kind.field_named(name[1:]) for name, _ in selection if name[:1] == "-"}
        everything = self._adds or all(name[:1] == "-" for name, _ in selection) or "*" in dict(selection)
        slots = [
            slot
            for slot in shape.slots
            if slot.name not in unwanted
            and (everything or slot.name in kept or slot.name.startswith(OUTER) or slot.place in expanded)
        ]
        for asked, below in selection:
            if asked == "*" and below:
                slots += [self._slot(shape, name, below, many) for name in shape.by_name if name in shape.kind.links]
            elif asked[:1] not in ("*", "-", "\0"):
                slot = self._slot(shape, asked, below, many)
                slots += [slot, *(each for each in shape.slots if each.name.startswith(f"{slot.name}."))]
        return replace(shape, slots=tuple({slot.place: slot for slot in slots}.values()), open=everything)

    def _slot(self, shape: Shape, asked: str, below: Selection, many: bool) -> Slot:
        """`asked` may be `alias:name`, and may end in a hint after `!`."""
        alias, _, asked = asked.partition("::")[0].partition("!")[0].rpartition(":")
        name = shape.kind.field_named(asked)
        slot = self._gallery.slot(name, shape) if name else None
        if below and (slot is None or slot.name in shape.kind.links):
            slot = self._expander.expansion(shape, asked) or slot
        if slot is None:
            slot = Slot(asked, (*shape.home, asked), required=False)
        elif below and slot.inner:
            inner = self.narrowed(slot.inner, below, many)
            slot = replace(slot, inner=inner, place=(*slot.place[:-1], asked) if name != asked else slot.place)
        elif below:
            slot = replace(slot, only=below)
        return replace(slot, place=(*slot.place[:-1], alias)) if alias else slot

    def covering(self, shape: Shape, selection: Selection, turn: Turn) -> Shape:
        """A shape with a slot for each member of a GraphQL selection that the capture shows anywhere."""
        slots = []
        for name in shape.kind.examples:
            slot = self._gallery.slot(name, shape)
            below = selection_at(selection, slot.place) if slot else None
            if slot and below is not None:
                slots.append(replace(slot, inner=self.covering(slot.inner, below, turn)) if slot.inner else slot)
        asked = selection_at(selection, shape.home) or ()
        covered = {step for slot in slots for step in slot.place if "." not in slot.name}
        extra = [self._unknown(shape, name, below, turn) for name, below in asked if name not in covered]
        return replace(shape, slots=(*extra, *slots), open=False)

    def _unknown(self, shape: Shape, name: str, below: Selection, turn: Turn) -> Slot:
        place = (*shape.home, name)
        relative = relative_named(name, shape.kind, self._gallery.bags_of) if below else None
        inner = self._gallery.standalone(relative.kind) if relative else None
        if relative is None or inner is None:
            if not any(field.startswith(f"{name}.") for field in shape.kind.examples):
                turn.doubt(f"the capture never shows `{name}`")
            return Slot(name, place, required=False)
        if relative.is_backward and {"edges", "totalCount"}.intersection(each for each, _ in below):
            place, below = (*place, "edges"), selection_at(below, ("edges",)) or ()
            inner = replace(inner, slots=tuple(replace(slot, place=("node", *slot.place)) for slot in inner.slots))
        if not any(field.startswith(f"{name}.") for field in shape.kind.examples) or below:
            turn.doubt(f"the capture never shows `{name}`, so it is taken for a link")
        inner = self.covering(inner, below, turn)
        if relative.is_backward:
            return Slot(name, place, inner=inner, backlink=relative.link)
        return Slot(relative.link, place, inner=inner)


def selection_at(selection: Selection, place: Place) -> Selection | None:
    for step in place:
        if isinstance(step, str):
            found = [below for name, below in selection if name == step]
            if not found:
                return None
            selection = sum(found, ())
    return selection
