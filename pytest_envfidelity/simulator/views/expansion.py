"""Expansion: linked entities shown in full, in their link's place or beside the answer."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.conventions import SIDE_LOADS
from pytest_envfidelity.simulator.dialect.messages import Selection
from pytest_envfidelity.simulator.dialect.parameters import Variant, role_of
from pytest_envfidelity.simulator.state.schema import KEY, EntityType, Record
from pytest_envfidelity.simulator.state.turn import Turn
from pytest_envfidelity.simulator.values import dig
from pytest_envfidelity.simulator.views.gallery import Gallery, rehomed
from pytest_envfidelity.simulator.views.shape import Shape, Slot
from pytest_envfidelity.simulator.words import last_word, noun


class Expander:
    def __init__(self, gallery: Gallery) -> None:
        self._gallery = gallery
        self._recorded: dict[tuple[EntityType, str], tuple[Slot, Shape]] = {}
        self._marks: dict[str, Slot] = {}
        """Members that an expanded entity always has, with the same value."""
        self._deepening: set[Variant] = set()
        """The levels of detail that were seen to expand links."""
        side_loads = []
        for bag, shape in gallery.shapes.items():
            plain = gallery.shapes[gallery.bags_of[shape.kind][0]]
            if bag.variant and bag.is_read and not bag.events[0].request.selection:
                side_loads += [found for event in bag.events if (found := dig(event.reply.body, (SIDE_LOADS,)))]
                self._learn(bag.variant, shape, plain)
        self.side_loads = bool(side_loads)
        self._sorts_side_loads = all(isinstance(each, list) and each == sorted(each, key=_label) for each in side_loads)

    def _learn(self, variant: Variant, shape: Shape, plain: Shape) -> None:
        roles = {role_of(name) for name, _ in variant}
        for slot in shape.slots:
            before = plain.by_name.get(slot.name)
            stub = before.inner.slots if before and before.inner else ()
            if before and not (slot.inner and len(slot.inner.slots) > len(stub)):
                continue
            if roles == {"expand"}:
                self._recorded.setdefault((shape.kind, slot.name), (slot, shape))
                self._marks.update((each.name, each) for each in (slot.inner.slots if slot.inner else ()) if each.fixed)
            elif roles == {"detail"} and slot.inner and len(slot.inner.slots) > len(stub) + 2:
                self._deepening.add(variant)

    def deepened(self, shape: Shape, variant: Variant) -> Shape:
        """The shape at a level of detail that was recorded only on other routes."""
        same = (bag for bag in self._gallery.bags_of.get(shape.kind, ()) if bag.variant == variant)
        other = self._gallery.shapes.get(next(same, None))  # type: ignore[arg-type]
        slots = []
        for slot in shape.slots:
            known = other.by_name.get(slot.name) if other else None
            if known and known.inner and (known.varies or known.filler):
                slot = replace(slot, inner=known.inner)
            elif slot.inner and variant in self._deepening:
                slot = self._in_full(slot, slot.inner.kind)
            slots.append(slot)
        return replace(shape, slots=tuple(slots))

    def expanded(self, shape: Shape, selection: Selection) -> Shape:
        slots = {slot.place: slot for slot in shape.slots}
        for asked, below in selection:
            for name in [name for name in shape.by_name if name in shape.kind.links] if asked == "*" else [asked]:
                slot = self._expansion(shape, name)
                if slot:
                    slots[slot.place] = replace(slot, inner=self.expanded(slot.inner, below)) if slot.inner else slot
        return replace(shape, slots=tuple(slots.values()))

    def _expansion(self, shape: Shape, asked: str) -> Slot | None:
        name = shape.kind.field_named(asked) or ""
        if recorded := self._recorded.get((shape.kind, name)):
            return rehomed(*recorded, shape)
        slot, link = self._gallery.slot(name, shape), shape.kind.links.get(name)
        if slot and link:
            beside = last_word(name) in ("id", "ids") and name != asked
            return self._in_full(replace(slot, place=(*slot.place[:-1], asked)) if beside else slot, link.target)
        for child in self._gallery.bags_of if slot is None else ():
            back = next(
                (each for each, link in child.links.items() if link.target is shape.kind and not link.embedded), None
            )
            if back and child.noun == noun(asked):
                return Slot(asked, (*shape.home, asked), inner=self._gallery.standalone(child), backlink=back)
        return slot

    def _in_full(self, slot: Slot, target: EntityType) -> Slot:
        full = self._gallery.standalone(target)
        if full is None:
            return slot
        stub = (each for each in (slot.inner.slots if slot.inner else ()) if each.name not in full.by_name)
        return replace(slot, inner=replace(full, slots=(*full.slots, *(self._marks.get(s.name, s) for s in stub))))

    def side_loaded(self, kind: EntityType, records: Sequence[Record], selection: Selection, turn: Turn) -> list[Json]:
        """The linked entities that go beside an answer, each once."""
        found = {(target, record[KEY]): record for target, record in _reached(kind, records, selection, turn)}
        for record in records:
            found.pop((kind, record[KEY]), None)
        shapes = {target: self._gallery.standalone(target) for target, _ in found}
        shown = [shape.render(record, turn) for (target, _), record in found.items() if (shape := shapes[target])]
        return sorted(shown, key=_label) if self._sorts_side_loads else shown


def _reached(
    kind: EntityType, records: Sequence[Record], selection: Selection, turn: Turn
) -> Iterator[tuple[EntityType, Record]]:
    for asked, below in selection:
        name = kind.field_named(asked) or ""
        if link := kind.links.get(name):
            targets = [target for record in records for target in turn.store.follow(link, record.get(name))]
            yield from ((link.target, target) for target in targets)
            yield from _reached(link.target, targets, below, turn)


def _label(entity: Json) -> tuple[str, str]:
    return str(dig(entity, ("type",))), str(dig(entity, ("id",)))
