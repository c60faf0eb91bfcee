"""The objects in the capture's answers, gathered by the place where they turn up."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, pairwise

from pytest_envfidelity.core.jsonvalue import CONTAINERS
from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.simulator import conventions
from pytest_envfidelity.simulator.contained import contained
from pytest_envfidelity.simulator.dialect.layout import LINKED_ID, OUTER, Flat, Layout
from pytest_envfidelity.simulator.dialect.messages import Event, Route
from pytest_envfidelity.simulator.dialect.parameters import Variant
from pytest_envfidelity.simulator.dialect.subjects import Subject, find_subject
from pytest_envfidelity.simulator.discovery.events import Timeline
from pytest_envfidelity.simulator.state.schema import EntityType, Record
from pytest_envfidelity.simulator.values import as_list, dig, grouped, is_key, name_at, nothing
from pytest_envfidelity.simulator.words import noun, squash, words

_DEEPEST = 3
_FILLERS = conventions.VERBS | {"by", "id", "pk", "many", "bulk", "batch", "multiple", "one", "single", "api"}
_CONTENTS = ("records", "rows", "documents", "docs", "data", "index")
_WAYS = ("page", "detail", "info", "save", "upsert")
_BASE = re.compile(r"api|rest|v?[\d.]+\w*")


@dataclass(eq=False, slots=True)
class Row:
    """One object in one answer."""

    event: Event
    flat: Flat
    children: Mapping[str, list[Row]] = field(default_factory=nothing)
    record: Record = field(default_factory=dict)
    """Its fields, with embedded entities reduced to references. Rows may share it, so it is never changed."""
    key: str | None = None
    parents: Mapping[str, str] = field(default_factory=nothing)
    """The key of each entity that the path puts above it, by the path step's slot."""


@dataclass(eq=False)
class Bag:
    """The rows at one place of one route's answers, in one variant."""

    route: Route
    variant: Variant
    subject: Subject
    is_read: bool
    events: list[Event]
    rows: list[Row]
    holder: Bag | None = None
    name: str = ""
    """The holder's field in which these rows are embedded."""
    children: dict[str, Bag] = field(default_factory=dict)
    kind: EntityType | None = None
    wrapper: str = ""
    """The member around the rows, if it is named after what they are."""

    @cached_property
    def fields(self) -> dict[str, None]:
        return dict.fromkeys(chain.from_iterable(row.flat.fields for row in self.rows))

    @cached_property
    def own_fields(self) -> set[str]:
        return {name for name in self.fields if not name.startswith(OUTER)}

    @cached_property
    def noun(self) -> tuple[str, ...]:
        if self.holder:
            return noun(self.name)
        return noun(self.wrapper) or route_noun(self.route)

    def walk(self) -> Iterator[Bag]:
        yield self
        for child in self.children.values():
            yield from child.walk()


def route_noun(route: Route) -> tuple[str, ...]:
    """What a route is about, going by its last segment that is more than a verb."""
    for before, segment in reversed(list(pairwise((None, *route.template)))):
        parts = words(segment or "")
        if (
            (segment in _CONTENTS or (route.method == "POST" and segment in _WAYS))
            and before
            and not _BASE.fullmatch(before)
        ):
            continue  # `/tables/books/records` is about books
        if (len(parts) == 1 and parts[0] in ("post", "link")) or (parts[-1:] == ("post",) and parts[0] in _FILLERS):
            return parts[-1:]
        kept = [word for word in parts if word not in _FILLERS]
        if kept and not (segment or "").endswith("="):
            return noun("_".join(kept))
    return ()


def gather_bags(timeline: Timeline) -> list[Bag]:
    bags = []
    for route, events in timeline.successes.items():
        with contained(route):
            bags += _bags_of(route, events, route in timeline.reads, timeline.layout)
    _name_after_wrappers(bags)
    return bags


def _bags_of(route: Route, events: list[Event], is_read: bool, layout: Layout) -> list[Bag]:
    events = [event for event in events if isinstance(event.reply.body, dict | list)]
    if not is_read:  # beside single writes, a batch is answered in another form
        events = [event for event in events if not isinstance(event.request.body, list)] or events
    subject = find_subject(events, layout) if events else None
    if (
        subject
        and subject.many
        and any(is_key(each) for event in events for each in as_list(dig(event.reply.body, subject.at))[:1])
    ):
        subject = None  # only its empty answers looked like a list of entities
    if subject is None and is_read and events and all(isinstance(event.reply.body, dict) for event in events):
        subject = Subject((), many=False)
    if subject is None or route.method in ("HEAD", "OPTIONS"):
        return []
    bags = []
    for variant, group in grouped(events, lambda event: event.request.variant).items():
        rows: list[Row] = []
        for event in group:
            _add_rows(rows, event, subject.entities(event.reply.body, layout))
        bags.append(Bag(route, variant, subject, is_read, group, rows))
        _gather_embedded(bags[-1], layout, _DEEPEST)
    return bags


def _add_rows(rows: list[Row], event: Event, flats: Iterable[Flat]) -> list[Row]:
    """Returns the new ones. Neighbours mostly have their fields in the same places, and then share those."""
    start = len(rows)
    for flat in flats:
        if rows and flat.places is not rows[-1].flat.places and flat.places == rows[-1].flat.places:
            flat.places = rows[-1].flat.places
        rows.append(Row(event, flat))
    return rows[start:]


def _name_after_wrappers(bags: list[Bag]) -> None:
    """A wrapper that serves routes about different things says nothing about any of them."""
    for wrapper, same in grouped(bags, lambda bag: name_at(bag.subject.at)).items():
        about = {route_noun(bag.route) for bag in same}
        is_generic = squash(wrapper) in conventions.LIST_MEMBERS | conventions.ENTITY_WRAPPERS
        if not is_generic and (len(about) == 1 or noun(wrapper) in about):
            for bag in same:
                bag.wrapper = wrapper


def _gather_embedded(bag: Bag, layout: Layout, depth: int) -> None:
    found: dict[str, list[Row]] = {}
    plain: set[str] = set()
    for row in bag.rows:
        for name, value in row.flat.fields.items():
            if value and isinstance(value, CONTAINERS) and name not in plain:
                flats = [layout.flatten(item) for item in as_list(value) if isinstance(item, dict)]
                if not all(LINKED_ID in flat.fields or layout.is_named(flat.fields) for flat in flats):
                    plain.add(name)
                elif len(flats) == len(as_list(value)):
                    row.children = {**row.children, name: _add_rows(found.setdefault(name, []), row.event, flats)}
    for name, rows in found.items():
        if name not in plain and name not in conventions.NEVER_GROUPS and "." not in name and name[0] != OUTER:
            child = bag.children[name] = Bag(bag.route, bag.variant, bag.subject, bag.is_read, [], rows, bag, name)
            if depth > 1:
                _gather_embedded(child, layout, depth - 1)
