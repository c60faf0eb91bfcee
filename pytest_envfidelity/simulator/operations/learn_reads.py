"""Builds the operation of each route that reads."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.simulator.contained import contained
from pytest_envfidelity.simulator.dialect.layout import HIDDEN
from pytest_envfidelity.simulator.dialect.messages import Event, Route
from pytest_envfidelity.simulator.discovery.bags import Bag, route_noun
from pytest_envfidelity.simulator.discovery.catalog import Catalog
from pytest_envfidelity.simulator.discovery.history import History
from pytest_envfidelity.simulator.discovery.links import Relation
from pytest_envfidelity.simulator.lists.envelope import Family, Sample, envelope_leaves
from pytest_envfidelity.simulator.lists.filters import Filters
from pytest_envfidelity.simulator.lists.fitting import fit
from pytest_envfidelity.simulator.lists.forms import Form, Oddity, learn_forms
from pytest_envfidelity.simulator.lists.habits import Habits
from pytest_envfidelity.simulator.lists.lines import Line
from pytest_envfidelity.simulator.lists.query import QueryModel
from pytest_envfidelity.simulator.lists.search import Search, text_paths
from pytest_envfidelity.simulator.operations.base import Operation
from pytest_envfidelity.simulator.operations.reads import ItemRead, ListRead, pool_of
from pytest_envfidelity.simulator.operations.statistics import Statistics, with_counts
from pytest_envfidelity.simulator.state.address import Address, key_arguments
from pytest_envfidelity.simulator.state.schema import EntityType, Record
from pytest_envfidelity.simulator.state.turn import NO_TIME, Fault, Turn
from pytest_envfidelity.simulator.values import (
    ABSENT,
    Place,
    commonest,
    dig,
    grouped,
    is_key,
    leaves,
    name_at,
    number,
    spread,
    text,
)
from pytest_envfidelity.simulator.views.view import Studio
from pytest_envfidelity.simulator.words import squash

_LINES = 40
_ENTITIES_PER_ROUTE = 20_000
"""Fewer lines are fitted where a type has many entities."""


class ReadLearner:
    def __init__(self, catalog: Catalog, relations: dict[Route, Relation], history: History, studio: Studio) -> None:
        self._catalog, self._relations, self._history, self._studio = catalog, relations, history, studio
        self._queries: dict[Route, QueryModel] = {}
        self._lines: dict[Route, list[Line]] = {}
        self._samples: dict[Route, list[Sample]] = {}

    def learn(self, marks: dict[Route, Record]) -> dict[Route, Operation]:
        routes = {route: bags for route, bags in self._catalog.bags_at.items() if bags[0].is_read}
        lists = {route: bags for route, bags in routes.items() if bags[0].subject.many}
        for route, bags in sorted(lists.items(), key=lambda item: -sum(len(bag.events) for bag in item[1])):
            with contained(route):
                self._fit(route, bags)
        habits = Habits(list(self._queries.values()))
        for route in self._lines:
            with contained(route):
                self._settle(route, lists[route], habits)
        operations: dict[Route, Operation] = {}
        for family in grouped(self._samples, lambda route: _family_of(lists[route][0])).values():
            with contained(family[0]):
                shared = Family(spread([sample for route in family for sample in self._samples[route]], 80))
                operations |= {route: each for route in family if (each := self._list(route, lists[route], shared))}
        for route, bags in routes.items():
            if route not in lists and (item := self._item(route, bags)):
                item = replace(item, marks=marks.get(route, {}))
                operations[route] = with_counts(item, bags[0].events, self._catalog.kinds[:50], self._history)
        for route, events in self._catalog.timeline.successes.items():
            if route in self._catalog.timeline.reads and (summary := self._summary(route, events, operations)):
                operations[route] = summary
        return operations

    def _fit(self, route: Route, bags: list[Bag]) -> None:
        kind = bags[0].kind
        assert kind is not None
        rows = grouped((row for bag in bags for row in bag.rows), lambda row: row.event)
        events = sorted((event for bag in bags for event in bag.events), key=lambda event: event.index)
        count = max(min(_LINES, _ENTITIES_PER_ROUTE // (len(self._catalog.entities[kind]) + 1)), 4)
        lines = []
        for event in spread(events, count):
            keys = [row.key for row in rows.get(event, ()) if row.key is not None]
            is_told = keys or not (dig(event.reply.body, bags[0].subject.at) or _is_odd(event, bags[0]))
            if is_told and (line := self._line(route, event, keys)):
                lines.append(line)
        filters = Filters(kind, others=tuple(self._catalog.kinds[:50]))
        start = Habits(list(self._queries.values())).given_to(
            QueryModel(filters, Search(filters, text_paths(kind))), lines
        )
        self._queries[route] = fit(start, lines, set(self._history.at(0).table(kind)))
        self._lines[route] = lines

    def _line(self, route: Route, event: Event, keys: list[str]) -> Line | None:
        kind, turn = self._catalog.bags_at[route][0].kind, Turn(event.request, self._history.at(event.epoch), NO_TIME)
        assert kind is not None
        try:
            pool = pool_of(turn, kind, self._catalog.steps.of(route), self._relations.get(route))
        except Fault:
            return None
        return Line(event, turn.store, pool, keys)

    def _settle(self, route: Route, bags: list[Bag], habits: Habits) -> None:
        lines = self._lines[route]
        query = self._queries[route] = habits.given_to(self._queries[route], lines, is_fitted=True)
        fitting = [line for line in lines if line.fits(query, in_order=False)] or lines
        at = bags[0].subject.at
        self._samples[route] = [(line.page(query), envelope_leaves(line.event.reply, at)) for line in fitting]

    def _list(self, route: Route, bags: list[Bag], family: Family) -> ListRead | None:
        view, samples = self._studio.view(bags), self._samples[route]
        if view is None or not samples:
            return None
        sent = [event.request.parameters for bag in bags for event in spread(bag.events, 20)]
        return ListRead(
            route=route,
            steps=self._catalog.steps.of(route),
            kind=view.kind,
            view=view,
            relation=self._relations.get(route),
            always_sent=tuple(name for name in sent[0] if all(name in each for each in sent)),
            query=self._queries[route],
            envelope=replace(family.envelope(samples), empty=self._empty_of([route], self._usual_empty)),
            forms=tuple(
                form for form in self._forms if not any(form.trigger.is_in(line.sent) for line in self._lines[route])
            ),
        )

    @cached_property
    def _forms(self) -> list[Form]:
        oddities, usual = [], []
        for route, events in self._catalog.timeline.successes.items():
            name, _, value = (route.template[-1] or "").partition("=") if route.template else ("", "", "")
            home = Route(route.method, route.template[:-1]) if name[:1] == "?" else route
            bags = self._catalog.bags_at[home] if home in self._queries else []
            for event in spread(events, _LINES) if bags else ():
                sent = ({} if home == route else {(name[1:],): value}) | event.request.parameters
                is_odd = home != route or _is_odd(event, bags[0])
                if is_odd and (line := self._line(home, event, [])):
                    oddities.append(Oddity(line.page(self._queries[home]), event.reply, sent))
                    usual += [page for page, _ in self._samples.get(home, ())]
        return list(learn_forms(oddities[:_LINES], usual))

    def _empty_of(self, routes: Iterable[Route], default: Json) -> Json:
        """How the routes spell a list without entities."""
        found = (
            dig(event.reply.body, self._catalog.bags_at[route][0].subject.at)
            for route in routes
            for event in spread(self._catalog.timeline.successes[route], _LINES)
            if event.reply.body is not ABSENT and not _is_odd(event, self._catalog.bags_at[route][0])
        )
        return commonest((each for each in found if not each), default)

    @cached_property
    def _usual_empty(self) -> Json:
        return self._empty_of(self._queries, ABSENT if self._omits_empty else [])

    @cached_property
    def _omits_empty(self) -> bool:
        """No answer has an empty array or a null, though some entities lack an array that others have."""
        kinds = self._catalog.kinds
        bags = [bag for bag in self._catalog.bags if bag.kind and bag.subject.many]
        if any(each is None or each == [] for kind in kinds for values in kind.examples.values() for each in values):
            return False
        if any(dig(event.reply.body, bag.subject.at) == [] for bag in bags for event in bag.events):
            return False
        shapes = self._studio.gallery.shapes.values()
        return sum(isinstance(slot.filler, list) and not slot.required for shape in shapes for slot in shape.slots) > 2

    def _item(self, route: Route, bags: list[Bag]) -> ItemRead | None:
        view, steps = self._studio.view(bags), self._catalog.steps.of(route)
        if view is None:
            return None
        read = ItemRead(route=route, steps=steps, kind=view.kind, view=view, recorded=bags[0].events[0].reply)
        if route.ends_in_value and steps[-1].kind is view.kind:
            return read
        if address := _address(view.kind, bags, self._history):
            return replace(read, address=address)
        if route in self._relations:
            return replace(read, relation=self._relations[route])
        keys = {row.key for bag in bags for row in bag.rows}
        return replace(read, key=keys.pop()) if len(keys) == 1 and not steps else None

    def _summary(self, route: Route, events: list[Event], known: dict[Route, Operation]) -> ListRead | None:
        """A route without entities whose answers follow from a list: a count, or the values of a field."""
        existing = known.get(route)
        if isinstance(existing, Statistics) and len(existing.counts) > 1:
            return None
        if (existing and (existing.kind is None or existing.kind.key)) or any(e.reply.raw for e in events[:5]):
            return None
        steps, best = self._catalog.steps.of(route), None
        lists = [
            each
            for each in islice(known.values(), 50)
            if isinstance(each, ListRead) and each.view and each.steps == steps
        ]
        for listing in sorted(lists, key=lambda each: each.kind.noun != route_noun(route))[:3]:
            samples = []
            for event in spread(events, 12):
                turn = Turn(event.request, self._history.at(event.epoch), NO_TIME)
                try:
                    page = listing.query.run(turn, pool_of(turn, listing.kind, steps, listing.relation))
                except Fault:
                    continue
                samples.append((page, envelope_leaves(event.reply, None)))
            envelope = Family([]).envelope(samples) if samples else None
            related = listing.kind.noun == route_noun(route) or listing.kind.field_named("_".join(route_noun(route)))
            if envelope and related and envelope.is_computed and best is None:
                best = replace(listing, route=route, view=None, envelope=envelope, always_sent=())
        return best


def _is_odd(event: Event, bag: Bag) -> bool:
    """Whether an answer has something else than entities, or than nothing, where the route's list goes."""
    body, at = event.reply.body, bag.subject.at
    found = dig(body, at)
    if isinstance(found, list) and found and isinstance(found[0], dict):
        return bag.kind is not None and len(found) == len(found[0]) == 1 and _is_figure(found[0], bag.kind)
    if found is ABSENT:
        bodies = (row.event.reply.body for row in spread(bag.rows, 20))
        usual = {name for each in bodies if isinstance(each, dict) for name in each}
        return not isinstance(body, dict) or bool(bag.rows and body.keys() - usual)
    return found is not None and not isinstance(found, dict if bag.subject.keyed else list)


def _is_figure(row: dict[str, Json], kind: EntityType) -> bool:
    return all(number(value) is not None for _, value in leaves(row)) and not row.keys() & set(kind.key)


def _family_of(bag: Bag) -> object:
    body = bag.events[0].reply.body
    return len(bag.subject.at), (isinstance(body, dict) and len(body) > 1) or bag.subject.at


def _address(kind: EntityType, bags: list[Bag], history: History) -> Address | None:
    """The arguments whose values the entity in the answer has."""
    found: dict[Place, set[str]] = {}
    for row in spread([row for bag in bags for row in bag.rows], 20):
        record = {**history.at(row.event.epoch).table(kind).get(row.key or "", {}), **row.record}
        for place, values in key_arguments(row.event.request.arguments):
            names = {name for name, value in record.items() if is_key(value) and text(value) == text(values[0])}
            found[place] = found.get(place, names) & names
    arguments = []
    for place, names in found.items():
        ranked = sorted(names, key=lambda name: (squash(name) != squash(name_at(place)), name not in kind.key, name))
        arguments += [(place, name) for name in ranked[:1] if name[0] != HIDDEN or name in kind.key]
    if not kind.key or not arguments or (len(kind.key) > 1 and len(arguments) < len(kind.key)):
        return None
    named = {name for _, name in arguments}
    usual = [((*arguments[0][0][:-1], name), name) for name in (*kind.key, *kind.labels) if name not in named]
    return Address(kind, (*arguments, *usual))
