"""Field selection: `fields=a,b.c`, `select=a,b(c)`, and GraphQL's selection sets."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.dialect.layout import OUTER
from pytest_envfidelity.simulator.dialect.messages import Selection
from pytest_envfidelity.simulator.dialect.parameters import names_in, parameters, role_of
from pytest_envfidelity.simulator.state.schema import EntityType
from pytest_envfidelity.simulator.state.turn import Turn
from pytest_envfidelity.simulator.values import Place, grouped
from pytest_envfidelity.simulator.views.gallery import Gallery
from pytest_envfidelity.simulator.views.relatives import relative_named
from pytest_envfidelity.simulator.views.shape import Shape, Slot
from pytest_envfidelity.simulator.words import noun

_PIECE = re.compile(r"[()]|[^(),]+")


def selection_in(value: Json, kind: EntityType) -> Selection:
    """A parameter's value as a tree of names. `fields[books]=...` applies only to its own type."""
    if isinstance(value, dict) and all(isinstance(each, str) and not each.isdigit() for each in value.values()):
        value = next((each for name, each in value.items() if noun(name)[-1:] == kind.noun[-1:]), value)
    paths: list[list[str]] = []
    outer: list[list[str]] = [[]]
    for piece in _PIECE.findall(",".join(names_in(value))):
        if piece == "(":
            outer.append(paths[-1] if paths else [])
        elif piece == ")":
            outer = outer[:-1] or [[]]
        else:
            paths.append([*outer[-1], *re.split(r"[./]", piece.strip())][:6])
    return _tree(paths)


def _tree(paths: Iterable[list[str]]) -> Selection:
    branches = grouped((path for path in paths if path), lambda path: path[0])
    return tuple((name, _tree(path[1:] for path in same)) for name, same in branches.items())


class Selector:
    def __init__(self, gallery: Gallery) -> None:
        self._gallery = gallery
        self._unasked: dict[bool, set[str]] = {}
        """The fields that come whether asked for or not, in lists and in single entities."""
        for bag, shape in gallery.shapes.items():
            for name, value in parameters(bag.events[0].request).items() if bag.variant and bag.is_read else ():
                if role_of(name) == "fields":
                    asked = {shape.kind.field_named(each) for each, _ in selection_in(value, shape.kind)}
                    unasked = {slot.name for slot in shape.slots if slot.name.partition(".")[0] not in asked}
                    self._unasked[bag.subject.many] = self._unasked.get(bag.subject.many, unasked) & unasked

    @property
    def is_recorded(self) -> bool:
        return bool(self._unasked)

    def narrowed(self, shape: Shape, selection: Selection, many: bool) -> Shape:
        """The shape with the selected fields only."""
        kept = self._unasked.get(many, self._unasked.get(not many, set()))
        everything = any(name == "*" for name, _ in selection)
        slots = [slot for slot in shape.slots if everything or slot.name in kept or slot.name.startswith(OUTER)]
        for asked, below in selection:
            name = shape.kind.field_named(asked)
            slot = self._gallery.slot(name, shape) if name else None
            if slot is None:
                slots.append(Slot(asked, (*shape.home, asked), required=False))
                continue
            link = shape.kind.links.get(slot.name)
            inner = self._gallery.standalone(link.target) if link and below else None
            if inner:
                slot = replace(slot, inner=self.narrowed(inner, below, many), place=(*slot.place[:-1], asked))
            slots += [slot, *(each for each in shape.slots if each.name.startswith(f"{slot.name}."))]
        return replace(shape, slots=tuple({slot.place: slot for slot in slots}.values()), open=everything)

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
