"""Expansion: linked entities shown in full, in their link's place or beside the answer."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.conventions import SIDE_LOADS
from pytest_envfidelity.simulator.dialect.layout import HIDDEN
from pytest_envfidelity.simulator.dialect.messages import Selection
from pytest_envfidelity.simulator.dialect.parameters import Variant, role_of
from pytest_envfidelity.simulator.state.schema import KEY, EntityType, Record
from pytest_envfidelity.simulator.state.turn import Turn
from pytest_envfidelity.simulator.values import dig, is_blank
from pytest_envfidelity.simulator.views.gallery import Gallery, rehomed
from pytest_envfidelity.simulator.views.relatives import relative_named
from pytest_envfidelity.simulator.views.shape import Shape, Slot
from pytest_envfidelity.simulator.views.trees import ONLY, selection_in
from pytest_envfidelity.simulator.words import last_word, noun, words


class Expander:
    def __init__(self, gallery: Gallery) -> None:
        self._gallery = gallery
        self._recorded: dict[tuple[EntityType, str], tuple[Slot, Shape]] = {}
        self._marks: dict[str, Slot] = {}
        """Members that an expanded entity always has, with the same value."""
        self._deepening: set[Variant] = set()
        """The levels of detail that were seen to expand links."""
        self._flattening: set[Variant] = set()
        """And those that were seen to leave only their keys."""
        self._lacking: set[str] = set()
        """Members that an entity has on its own and not where it is expanded."""
        self._holder: Slot | None = None
        """The member in which expanded entities go, if they do not take their link's place."""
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
        asked = [name for _, value in variant if isinstance(value, str) for name, _ in selection_in(value, shape.kind)]
        for slot in shape.slots:
            before = plain.by_name.get(slot.name)
            if roles == {"detail"} and before and before.inner and not slot.inner and not is_blank(slot.filler):
                self._flattening.add(variant)
            if (
                roles == {"expand"}
                and not before
                and isinstance(slot.filler, dict)
                and not slot.inner
                and slot.filler.keys() & asked
            ):
                self._holder = slot
                continue
            if roles in ({"expand"}, {"detail"}) and slot.inner and slot.inner.kind in self._gallery.bags_of:
                alone = self._gallery.standalone(slot.inner.kind)
                usual = {each.name for each in alone.slots if each.required} if alone else set()
                if 2 * len(usual & slot.inner.by_name.keys()) > len(usual) and not (
                    before and before.inner and len(before.inner.slots) >= len(slot.inner.slots)
                ):
                    self._lacking |= usual - slot.inner.by_name.keys()
            stub = before.inner.slots if before and before.inner else ()
            if before and not (slot.inner and len(slot.inner.slots) > len(stub)):
                continue
            if roles == {"expand"}:
                self._recorded.setdefault((shape.kind, slot.name), (slot, shape))
                self._marks.update((each.name, each) for each in (slot.inner.slots if slot.inner else ()) if each.fixed)
            elif roles == {"detail"} and slot.inner and len(slot.inner.slots) > len(stub) + 2:
                self._deepening.add(variant)

    @property
    def has_holder(self) -> bool:
        return self._holder is not None

    def deepened(self, shape: Shape, variant: Variant) -> Shape:
        """The shape at a level of detail that was recorded only on other routes."""
        bags = self._gallery.bags_of.get(shape.kind, ())
        bag = next((bag for bag in bags if bag.variant == variant), None)
        other = self._gallery.shapes[bag] if bag else None
        plain = next(
            (self._gallery.shapes[each] for each in bags if bag and each.route == bag.route and not each.variant), None
        )
        slots = []
        for slot in shape.slots:
            known = other.by_name.get(slot.name) if other else None
            if other and plain and not known and slot.required and slot.name in plain.by_name:
                continue
            if known and known.members:
                slot = replace(slot, members=known.members)
            elif known and known.inner and (known.varies or known.filler):
                slot = replace(slot, inner=known.inner)
            elif variant in self._flattening:
                slot = replace(slot, inner=None)
            elif slot.inner and variant in self._deepening:
                slot = self._in_full(slot, slot.inner.kind)
            slots.append(slot)
        if other and plain:
            known_names = {*plain.by_name, *shape.by_name}
            slots += [rehomed(slot, other, shape) for slot in other.slots if slot.name not in known_names]
        return replace(shape, slots=tuple(slots), shown=other.shown if other else shape.shown)

    def expanded(self, shape: Shape, selection: Selection, narrow: Callable[[Shape, Selection], Shape]) -> Shape:
        slots = {slot.place: slot for slot in shape.slots}
        for asked, below in selection:
            for name in self._links_of(shape) if asked in ("*", "all") else [asked]:
                slot = self.expansion(shape, name)
                if slot and slot.inner:
                    inner = self.expanded(slot.inner, below, narrow)
                    only = dict(below).get(ONLY)
                    slot = replace(
                        slot,
                        inner=narrow(inner, (*only, *(each for each in below if each[0] != ONLY))) if only else inner,
                    )
                if slot and self._holder:
                    slot = replace(
                        slot, place=(*shape.home, self._holder.name, name), required=False, omitted=(None, [], "")
                    )
                if slot:
                    slots[slot.place] = slot
        return replace(shape, slots=tuple(slots.values()))

    def _links_of(self, shape: Shape) -> list[str]:
        recorded = (name for kind, name in self._recorded if kind is shape.kind)
        return list(
            dict.fromkeys(
                (*(name for name in shape.kind.links if name in shape.kind.examples and name[0] != HIDDEN), *recorded)
            )
        )

    def expansion(self, shape: Shape, asked: str) -> Slot | None:
        """The slot that shows in full what a name stands for: a link, or the entities that link here."""
        kind = shape.kind
        by_target = (
            name for name, link in kind.links.items() if link.target.noun == noun(asked) and name in kind.examples
        )
        name = kind.field_named(asked) or next(by_target, "")
        if recorded := self._recorded.get((kind, name)):
            return rehomed(*recorded, shape)
        slot, link = self._gallery.slot(name, shape), kind.links.get(name)
        if slot and link:
            beside = name != asked and (last_word(name) in ("id", "ids") or words(name)[:-1] == words(asked))
            return self._in_full(replace(slot, place=(*slot.place[:-1], asked)) if beside else slot, link.target)
        relative = None if slot else relative_named(asked.replace("_via_", "_by_"), kind, self._gallery.bags_of)
        if relative and relative.is_backward:
            return self._in_full(Slot(asked, (*shape.home, asked), backlink=relative.link), relative.kind)
        return slot

    def _in_full(self, slot: Slot, target: EntityType) -> Slot:
        full = self._gallery.standalone(target)
        if full is None:
            return slot
        own = (each for each in full.slots if each.name not in self._lacking)
        stub = (each for each in (slot.inner.slots if slot.inner else ()) if each.name not in full.by_name)
        return replace(slot, inner=replace(full, slots=(*own, *(self._marks.get(s.name, s) for s in stub))))

    def side_loaded(
        self,
        kind: EntityType,
        records: Sequence[Record],
        selection: Selection,
        turn: Turn,
        narrow: Callable[[Shape], Shape],
    ) -> list[Json]:
        """The linked entities that go beside an answer, each once."""
        found = {(target, record[KEY]): record for target, record in _reached(kind, records, selection, turn)}
        for record in records:
            found.pop((kind, record[KEY]), None)
        shapes = {target: (full := self._gallery.standalone(target)) and narrow(full) for target in dict(iter(found))}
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
