"""Routes that the capture lacks, modelled on those that other types have."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from pytest_envfidelity.simulator.dialect.messages import Route, Template
from pytest_envfidelity.simulator.discovery.events import verb_of
from pytest_envfidelity.simulator.discovery.links import Relation
from pytest_envfidelity.simulator.operations.analogies import analogies
from pytest_envfidelity.simulator.operations.base import Operation
from pytest_envfidelity.simulator.operations.reads import ItemRead, ListRead
from pytest_envfidelity.simulator.operations.writes import Create, Delete, Relink, Update, Write
from pytest_envfidelity.simulator.state.address import Address
from pytest_envfidelity.simulator.state.paths import Step
from pytest_envfidelity.simulator.state.schema import EntityType
from pytest_envfidelity.simulator.values import grouped
from pytest_envfidelity.simulator.views.view import Studio, View
from pytest_envfidelity.simulator.words import noun, squash, words
from pytest_envfidelity.simulator.writes.effects import Effects, usual_stamps
from pytest_envfidelity.simulator.writes.writer import Writer

_MOST_ROUTES = 200


def with_siblings(
    known: Mapping[Route, Operation], writers: Mapping[EntityType, Writer], studio: Studio
) -> dict[Route, Operation]:
    operations = dict(known)
    lists = [each for each in known.values() if isinstance(each, ListRead) and each.view and each.route.method == "GET"]
    items = [each for each in known.values() if isinstance(each, ItemRead) and _names_itself(each)]
    with_item = {each.kind for each in items}
    for listing in lists[:_MOST_ROUTES] if items else ():
        item = None if listing.kind in with_item else _item_beside(listing, items[0], studio)
        if item and operations.setdefault(item.route, item) is item:
            items.append(item)
            with_item.add(item.kind)
    del items[_MOST_ROUTES:]
    donors = [each for each in known.values() if isinstance(each, Write) and not each.address and not each.listing]
    own_donors, first_donors = grouped(donors, lambda each: each.kind), _first_of_each_sort(donors)
    lists_at = grouped(lists, lambda each: (each.kind, each.route.template))
    for item in items:
        homes = lists_at.get((item.kind, item.route.template[:-1]), [])
        for operation in (
            *_writes_on(item, homes, [*own_donors.get(item.kind, ()), *first_donors], writers[item.kind]),
            *_nested_under(item, lists, known),
            *_related_to(item, items, lists, known, writers[item.kind]),
        ):
            operations.setdefault(operation.route, operation)
    for operation in (*_beside_lists(known), *analogies(known, writers), *_creates_under(operations), *_nodes(known)):
        operations.setdefault(operation.route, operation)
    return operations


def _names_itself(operation: Operation) -> bool:
    return operation.route.ends_in_value and operation.steps[-1].kind is operation.kind


def _first_of_each_sort(donors: list[Write]) -> list[Write]:
    """Writes of one sort lend the same route to another type, and only the first counts."""
    sorts = grouped(donors, lambda each: (type(each), each.route.method, each.route.ends_in_value, _names_itself(each)))
    return [same[0] for same in sorts.values()]


def _item_beside(listing: ListRead, donor: ItemRead, studio: Studio) -> ItemRead | None:
    kind, template = listing.kind, (*listing.route.template, None)
    shape = studio.gallery.standalone(kind)
    if not shape or len(kind.key) != 1:
        return None
    root = tuple("_".join(kind.noun) if noun(str(step)) == donor.kind.noun else step for step in donor.view.base.root)
    shape = replace(shape, slots=tuple(replace(slot, place=root + slot.place) for slot in shape.slots))
    steps = (*listing.steps, Step(len(template) - 1, kind.name, kind, kind.key))
    view = View(studio, donor.view.subject, shape, {})
    return replace(donor, route=Route("GET", template), steps=steps, kind=kind, view=view, borrowed=True)


def _writes_on(item: ItemRead, homes: list[ListRead], donors: list[Write], writer: Writer) -> Iterator[Write]:
    for donor in donors:
        template: Template = item.route.template
        steps = item.steps
        if isinstance(donor, Create) and homes and not donor.route.ends_in_value:
            template, steps = homes[0].route.template, homes[0].steps
        elif not (isinstance(donor, Update | Delete) and _names_itself(donor)):
            continue
        view = donor.view if donor.kind is item.kind or donor.view is None else item.view
        route = Route(donor.route.method, template)
        sibling = replace(donor, route=route, steps=steps, kind=item.kind, writer=writer, view=view, borrowed=True)
        if isinstance(sibling, Update):
            if route.method == "DELETE" and donor.kind is not item.kind:
                yield Delete(
                    route=route,
                    steps=steps,
                    kind=item.kind,
                    writer=writer,
                    receipt=donor.receipt,
                    view=view,
                    borrowed=True,
                )
                continue
            sibling = replace(sibling, creating=None)
            effects = donor.writer.effects.get(donor.route) or Effects()
            own = Effects(usual_stamps(item.kind), replaces=effects.replaces)
            writer.effects.setdefault(route, effects if donor.kind is item.kind else own)
        yield sibling


def _nested_under(item: ItemRead, lists: list[ListRead], known: Mapping[Route, Operation]) -> Iterator[Operation]:
    """`/users/1/comments`, for each type that links to this one."""
    if not any(each.relation for each in lists):
        return
    for listing in lists:
        if listing.steps or not listing.route.template:
            continue
        back = [
            name
            for name, link in listing.kind.links.items()
            if link.target is item.kind and not link.many and not link.via
        ]
        route = Route("GET", (*item.route.template, listing.route.template[-1]))
        if back and route not in known:
            yield replace(
                listing, route=route, steps=item.steps, relation=Relation(item.steps[-1], back[0]), borrowed=True
            )


def _related_to(
    item: ItemRead, items: list[ItemRead], lists: list[ListRead], known: Mapping[Route, Operation], writer: Writer
) -> Iterator[Operation]:
    """`/reviews/1/book`, where the application shows some link under its name; and the other ways to edit a link."""
    step = item.steps[-1]
    shows_links = any(
        isinstance(each, ItemRead | ListRead) and each.relation and each.relation.on_parent for each in known.values()
    )
    relink = next((each for each in known.values() if isinstance(each, Relink) and not each.route.ends_in_value), None)
    nests = shows_links or any(each.relation for each in lists)
    for name, link in item.kind.links.items() if nests else ():
        linked = next((each for each in items if each.kind is link.target and len(each.steps) == 1), None)
        if linked and not link.many and words(name)[-1:] == ("id",) and len(words(name)) > 1:
            route = Route("GET", (*item.route.template, name[:-2].rstrip("_")))
            relation = Relation(step, name, on_parent=True)
            yield replace(linked, route=route, steps=item.steps, relation=relation, borrowed=True)
    for name, link in item.kind.links.items() if shows_links else ():
        route, relation = Route("GET", (*item.route.template, name)), Relation(step, name, on_parent=True)
        donor = next((each for each in (lists if link.many else items) if each.kind is link.target), None)
        if isinstance(donor, ItemRead | ListRead) and link.embedded:
            yield replace(donor, route=route, steps=item.steps, relation=relation, borrowed=True)
        for method in ("POST", "PUT", "PATCH", "DELETE") if relink and link.embedded else ():
            assert relink is not None
            route = Route(method, (*item.route.template, *relink.route.tail[:-1], name))
            same = relink.kind is item.kind and relink.link == name
            shows = relink.shows if same else None
            yield replace(
                relink,
                route=route,
                steps=item.steps,
                kind=item.kind,
                writer=writer,
                link=name,
                shows=shows,
                view=None,
                borrowed=True,
            )


def _beside_lists(known: Mapping[Route, Operation]) -> Iterator[Operation]:
    """`/pools/count`, where there is a `/flows/count`."""
    reads = [each for each in known.values() if isinstance(each, ListRead)][:_MOST_ROUTES]
    for summary in (each for each in reads if each.view is None and each.route.tail[-1:] == ("count",)):
        for listing in (each for each in reads if each.view):
            base = listing.route.template[: -1 if verb_of(listing.route) else None]
            route = Route(summary.route.method, (*base, "count"))
            yield replace(listing, route=route, view=None, envelope=summary.envelope, borrowed=True)


def _creates_under(known: Mapping[Route, Operation]) -> list[Operation]:
    """`POST /users/1/posts`, where posts are listed there and made elsewhere."""
    creates = {each.kind: each for each in known.values() if isinstance(each, Create) and not each.steps}
    return [
        replace(creates[each.kind], route=Route("POST", each.route.template), steps=each.steps, borrowed=True)
        for each in known.values()
        if isinstance(each, ListRead) and each.kind in creates and each.route.method == "GET"
        if each.view and each.relation and each.kind.parents.get(each.relation.step.slot) == each.relation.name
    ]


def _nodes(known: Mapping[Route, Operation]) -> Iterator[Operation]:
    """Relay's `node`, which finds an entity of any type by its global id."""
    for item in known.values():
        if isinstance(item, ItemRead) and item.address and any(item.view.recorded) and not item.view.base.root:
            name = next((name for name in item.kind.examples if squash(name) == "nodeid"), item.kind.key[0])
            route = Route("GET", (*item.route.template[:-1], "node", "".join(map(str.capitalize, item.kind.noun))))
            address = Address(item.kind, ((("id",), name), (("nodeId",), name)))
            yield replace(item, route=route, address=address, borrowed=True)
