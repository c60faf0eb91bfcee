"""Lists of bare names, such as `{"keys": ["a", "b"]}`, where a route just below takes each name."""

from __future__ import annotations

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.dialect.layout import LINKED_ID, Flat
from pytest_envfidelity.simulator.dialect.messages import Event, Route
from pytest_envfidelity.simulator.dialect.subjects import Subject
from pytest_envfidelity.simulator.discovery.bags import Bag, Row, route_noun
from pytest_envfidelity.simulator.discovery.events import Timeline
from pytest_envfidelity.simulator.discovery.keys import choose_key, echoed_fields, values_below
from pytest_envfidelity.simulator.values import Place, as_list, dig, grouped, is_key, leaves, spread, text
from pytest_envfidelity.simulator.words import noun


def with_rosters(timeline: Timeline, bags: list[Bag]) -> list[Bag]:
    """Each such list becomes a bag whose rows have only their key."""
    at = grouped(bags, lambda bag: bag.route.template)
    asked = values_below(timeline)
    labels = {noun(name) for bag in bags if bag.subject.many for name in bag.fields}
    rosters: dict[Route, Bag] = {}
    for route, events in timeline.successes.items():
        is_listed = any(bag.subject.many and bag.rows for bag in at.get(route.template, ()))
        if route.method != "GET" or route.template not in asked or is_listed or route.ends_in_value:
            continue
        items = [bag for bag in at.get((*route.template, None), ()) if bag.is_read and bag.rows]
        place = _place_of_names(events, asked[route.template])
        if place is not None and (items or route_noun(route) not in labels):
            rosters[route] = _roster(route, events, place, _key_name(items))
    homes = {bag.noun: bag for bag in (*bags, *rosters.values()) if bag.subject.many and None not in bag.route.template}
    owned = {(bag.noun, noun(name)) for bag in bags for name in bag.fields}
    for route, events in timeline.successes.items():
        nested = route.method == "GET" and route.tail and None in route.template and route not in rosters
        above = route_noun(Route("", route.template[: len(route.template) - len(route.tail)]))
        if nested and (home := homes.get(route_noun(route))) and (above, home.noun) not in owned:
            rosters |= _borrowed(route, events, home, timeline)
    return [*(bag for bag in bags if bag.route not in rosters), *rosters.values()]


def _borrowed(route: Route, events: list[Event], home: Bag, timeline: Timeline) -> dict[Route, Bag]:
    """`/users/1/roles` with only the keys of what `/roles` lists."""
    key = choose_key(home, timeline.layout, (), ()) if home.rows else None
    known = {text(row.flat.fields.get(key[0])) for row in home.rows} if key else set()
    place = _place_of_names(events, known)
    return {route: _roster(route, events, place, key[0])} if key and place is not None else {}


def _place_of_names(events: list[Event], asked: set[str]) -> Place | None:
    for event in spread(events, 8):
        for place, value in leaves(event.reply.body):
            is_outermost = bool(place) and [step for step in place if isinstance(step, int)] == [place[-1]]
            if is_outermost and len(place) <= 4 and text(value) in asked:
                return place[:-1]
    return None


def _key_name(items: list[Bag]) -> str:
    """What the entity's own answer calls the name."""
    return next(iter(echoed_fields(items[0])), LINKED_ID) if items else "name"


def _roster(route: Route, events: list[Event], place: Place, key: str) -> Bag:
    def names(event: Event) -> list[Json]:
        return list(filter(is_key, as_list(dig(event.reply.body, place))))

    rows = [Row(event, Flat({key: name}, {key: ()})) for event in events for name in names(event)]
    return Bag(route, (), Subject(place, many=True), True, events, rows)
