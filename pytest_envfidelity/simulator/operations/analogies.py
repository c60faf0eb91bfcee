"""Operations that one type has and another lacks, under the name that the other would give them.

`party.search_count` suggests `address.search_count`, and `deletePetById` suggests `deleteVetById`.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import permutations

from pytest_envfidelity.simulator.dialect.messages import Route, Template
from pytest_envfidelity.simulator.operations.base import Operation
from pytest_envfidelity.simulator.operations.reads import ItemRead, ListRead
from pytest_envfidelity.simulator.operations.writes import Create, Delete, Update
from pytest_envfidelity.simulator.state.address import Address
from pytest_envfidelity.simulator.state.schema import EntityType
from pytest_envfidelity.simulator.values import Place, grouped
from pytest_envfidelity.simulator.views.view import View
from pytest_envfidelity.simulator.words import spellings
from pytest_envfidelity.simulator.writes.effects import Effects, usual_stamps
from pytest_envfidelity.simulator.writes.writer import Writer

_MOST_TYPES = 12


def analogies(known: Mapping[Route, Operation], writers: Mapping[EntityType, Writer]) -> Iterator[Operation]:
    """For routes without values in their paths."""
    of_kind = grouped((each for each in known.values() if not each.steps), lambda each: each.kind)
    lists = (
        next((each for each in same if isinstance(each, ListRead) and each.view), None) for same in of_kind.values()
    )
    taken = set(known)
    for source, target in permutations([each for each in lists if each and len(each.kind.key) == 1][:_MOST_TYPES], 2):
        analogy = _Analogy(source, target)
        for donor in of_kind[source.kind] if analogy.holds else ():
            route = Route(donor.route.method, analogy.template(donor.route.template))
            if route not in taken and (operation := analogy.operation(donor, route, writers[target.kind])):
                taken.add(route)
                yield operation


class _Analogy:
    def __init__(self, source: ListRead, target: ListRead) -> None:
        self._source, self._target = source.kind, target
        pairs = list(zip(source.route.template, target.route.template, strict=False))
        unlike = [(old, new) for old, new in pairs if old and new and old != new]
        self.holds = len(unlike) == 1 and len(source.route.template) == len(target.route.template)
        self._swaps = [*unlike, *zip(spellings(source.kind.noun), spellings(target.kind.noun), strict=True)]

    def _renamed(self, name: str) -> str:
        return next((name.replace(old, new, 1) for old, new in self._swaps if old and old in name), name)

    def template(self, template: Template) -> Template:
        return tuple(segment and self._renamed(segment) for segment in template)

    def _place(self, place: Place) -> Place:
        return tuple(self._renamed(step) if isinstance(step, str) else step for step in place)

    def operation(self, donor: Operation, route: Route, writer: Writer) -> Operation | None:
        kind = self._target.kind
        if isinstance(donor, ListRead):
            is_count = donor.view is None and "count" in route.last_words
            counting = replace(self._target, view=None, envelope=donor.envelope, always_sent=())
            return replace(counting, route=route, borrowed=True) if is_count else None
        if not isinstance(donor, ItemRead | Create | Update | Delete):
            return None
        address, view = self._address(donor.address), donor.view and self._view(donor.view)
        if (address is None and not isinstance(donor, Create)) or (donor.view and not view):
            return None
        if isinstance(donor, ItemRead):
            assert view is not None
            return replace(donor, route=route, kind=kind, address=address, view=view, marks={}, borrowed=True)
        write = replace(donor, route=route, kind=kind, writer=writer, address=address, view=view, borrowed=True)
        if isinstance(write, Update):
            writer.effects.setdefault(route, Effects(usual_stamps(kind)))
            write = replace(write, creating=None)
        return replace(write, listing=None)

    def _address(self, address: Address | None) -> Address | None:
        kind = self._target.kind
        places = [place for place, name in address.arguments if (name,) == self._source.key] if address else []
        return Address(kind, ((self._place(places[0]), kind.key[0]),)) if places else None

    def _view(self, view: View) -> View | None:
        shape, root = view.studio.gallery.standalone(self._target.kind), self._place(view.base.root)
        if shape is None:
            return None
        shape = replace(shape, slots=tuple(replace(slot, place=root + slot.place) for slot in shape.slots))
        return View(view.studio, view.subject._replace(at=self._place(view.subject.at)), shape, {})
