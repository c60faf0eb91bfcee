"""Which path segments are values. A segment is one if answers give it, or if it looks like an id."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.patterns import UUID
from pytest_envfidelity.core.words import singular
from pytest_envfidelity.simulator.conventions import NEVER_GROUPS, READ_VERBS, TYPE_MEMBERS, VERBS, WILDCARD_SEGMENTS
from pytest_envfidelity.simulator.dialect.messages import Event, Route, Template
from pytest_envfidelity.simulator.dialect.tables import in_tables
from pytest_envfidelity.simulator.values import dig, grouped, is_key, leaves, name_at, spread, text
from pytest_envfidelity.simulator.words import last_word, squash

_ID_LIKE = re.compile(r"\d+|[0-9a-fA-F]{12,}|(?=(?:.*\d){2})(?=.*[A-Za-z])[A-Za-z0-9]{10,}|.+@.+|.* .*|[@!#].+:.+")
_CODE = re.compile(r"(?=.*\d|(?:.*[A-Z]){4})\S{6,}")
"""What may be an id, such as `cus_Hq-x3` or `TASK-12`, if an answer gives it as one."""
_ID_WORDS = ("id", "uid", "uuid", "key", "token", "slug", "code", "name")
_DEEPEST_PATH = 24


def assign_routes(events: Sequence[Event]) -> None:
    """Give each event its route. What is a value in one place helps to tell the values in another."""
    tags = _tags(events)
    known = _assign(events, set(), tags)
    literals = {segment for event in events for segment in event.route.template if segment}
    known |= _given_as_ids(set(filter(_CODE.fullmatch, literals)) - known, events)
    if not known.isdisjoint(literals):
        _assign(events, known, tags)


def _assign(events: Sequence[Event], known: set[str], tags: set[tuple[str, str]]) -> set[str]:
    """Returns the segments that are values in calls that succeeded."""
    found: set[str] = set()
    routes: dict[Route, Route] = {}
    pending: list[tuple[Template, Sequence[Event]]] = [((), events)]
    while pending:
        prefix, group = pending.pop()
        depth = len(prefix)
        here, deeper = [], []
        for event in group:
            if len(event.request.segments) == depth or depth == _DEEPEST_PATH:
                route = Route(event.request.method, prefix + event.request.segments[depth:])
                event.route = routes.setdefault(route, route)  # one object for all its events
                here.append(event)
            else:
                deeper.append(event)
        branches = grouped(deeper, lambda event: event.request.segments[depth])  # noqa: B023
        values = _values_among(branches, group, depth, known)
        values.update(name for name in branches if prefix and (prefix[-1], name) in tags)
        tabled = in_tables({name: each for name, each in branches.items() if name in values}, depth, here)
        below: dict[str | None, list[Event]] = {}
        for event in deeper:
            name = event.request.segments[depth]
            is_value = name in values and event not in tabled
            below.setdefault(None if is_value else name, []).append(event)
            if is_value and not event.reply.failed and not name.isdigit():
                found.add(name)
        pending += [((*prefix, name), branch) for name, branch in below.items()]
    return found - VERBS


def _given_as_ids(codes: set[str], events: Sequence[Event]) -> set[str]:
    answers = (event.reply.body for event in (spread(events, 200) if codes else ()) if not event.reply.failed)
    found = ((place, value) for body in answers for place, value in leaves(body) if value in codes)
    return {value for place, value in found if singular(last_word(name_at(place))) in _ID_WORDS}


def _tags(events: Sequence[Event]) -> set[tuple[str, str]]:
    """`PUT /images/1/tags/hot`, where some answer has `"tags": ["hot"]`."""
    sent = {event.request.segments[-2:] for event in events if event.request.method in ("PUT", "DELETE")}
    sent = {pair for pair in sent if len(pair) == 2 and not _looks_like_id(pair[1])}
    reads = [event for event in events if event.request.method == "GET"] if sent else []
    return {pair for event in spread(reads, 100) for pair in _listed(event.reply.body, 3) if pair in sent}


def _listed(value: Json, depth: int) -> Iterator[tuple[str, str]]:
    """Each text in an array, after the array's name."""
    for name, member in value.items() if isinstance(value, dict) and depth else ():
        if isinstance(member, dict):
            yield from _listed(member, depth - 1)
        elif isinstance(member, list):
            yield from ((name, item) for item in member[:50] if isinstance(item, str))


def _values_among(branches: dict[str, list[Event]], group: Sequence[Event], depth: int, known: set[str]) -> set[str]:
    if len(branches) == 1 and depth < 2 and all(len(event.request.segments) > depth + 1 for event in group):
        return set()  # the API's base, even if it is a number
    values = {name for name in branches if _looks_like_id(name)}
    undecided = [name for name in branches if name not in values and name not in WILDCARD_SEGMENTS]
    if not undecided:
        return values
    given = {value for event in spread(_about_collection(group, depth), 200) for value in _held(event)}
    values.update(name for name in undecided if name in given or _echoed(name, branches[name], depth))
    values.update(_alike(branches, undecided, values, depth))
    made = [name for name in undecided if _is_put_there(branches[name][0], depth)]
    values.update(made if len(made) > 1 else ())
    values.update(name for name in undecided if name in known and _CODE.fullmatch(name))
    refused = {name for name in undecided if name not in VERBS and all(e.reply.failed for e in branches[name])}
    if values or (depth > 1 and known.issuperset(set(undecided) - refused)):
        values.update(known.intersection(undecided))
    if values or given:
        return values | refused
    return {name for name in refused if all(_is_unknown(event, depth) for event in branches[name])}


def _is_put_there(first: Event, depth: int) -> bool:
    """Whether the first call to a name makes something of that name."""
    request = first.request
    return request.method == "PUT" and len(request.segments) == depth + 1 and first.reply.status == 201


def _is_unknown(event: Event, depth: int) -> bool:
    """Whether a call shows what the application says to a name that it does not know."""
    request = event.request
    return request.call.method == "GET" and len(request.segments) == depth + 1 and event.reply.status in (403, 404)


def _about_collection(group: Sequence[Event], depth: int) -> list[Event]:
    """Calls to the prefix itself, or to a search just below it."""
    return [
        event
        for event in group
        if not event.reply.failed
        and len(segments := event.request.segments) <= depth + 1
        and (len(segments) == depth or squash(segments[depth]) in READ_VERBS)
    ]


def _held(event: Event) -> Iterator[str]:
    """The values of the entities in a collection's answer, and the last segment of the links among them."""
    members = dig(event.reply.body, event.request.segments[-1:])
    if isinstance(members, dict) and all(isinstance(member, dict) for member in members.values()):
        yield from members
    if _echoes(event):
        return  # one entity, whose fields are not what lies below it
    for body in (event.reply.body, event.request.body):
        if event.request.method != "GET" or _has_array(body):
            for value in _scalars(body, 4):
                yield value
                if value.startswith(("http", "/")) and event.request.segments[-1:] == tuple(value.split("/")[-2:-1]):
                    yield value.rpartition("/")[2]


def _echoes(event: Event) -> bool:
    last = event.request.segments[-1:]
    return any(_looks_like_id(name) and name in _scalars(event.reply.body, 2, arrays=0) for name in last)


def _looks_like_id(segment: str) -> bool:
    return bool(_ID_LIKE.fullmatch(segment) or UUID.fullmatch(segment))


def _has_array(body: Json, depth: int = 2) -> bool:
    if isinstance(body, dict) and depth:
        return (all(isinstance(member, dict) for member in body.values()) and len(body) > 2) or any(
            _has_array(member, depth - 1) for name, member in body.items() if name not in NEVER_GROUPS
        )
    return isinstance(body, list)


def _scalars(value: Json, depth: int, arrays: int = 1) -> Iterator[str]:
    if is_key(value):
        yield text(value)
    elif isinstance(value, dict) and depth:
        for name, member in value.items():
            if squash(name) not in TYPE_MEMBERS:
                yield from _scalars(member, depth - 1, arrays)
    elif isinstance(value, list) and arrays:
        for item in value:
            yield from _scalars(item, depth, arrays - 1)


def _echoed(name: str, branch: list[Event], depth: int) -> bool:
    """Whether the thing at this very path says that it is called so."""
    here = [event for event in branch if len(event.request.segments) == depth + 1 and event.request.method != "POST"]
    answers = [event.reply.body for event in here[:5] if not event.reply.failed]
    below = {each for event in branch for each in event.request.segments[depth + 1 : depth + 2] if _looks_like_id(each)}
    if below and any(not below.isdisjoint(_scalars(body, 3)) for body in answers if _has_array(body)):
        return False  # a list that says what it lists
    return depth > 0 and any(name in _scalars(body, 3, arrays=0) for body in answers)


def _alike(branches: dict[str, list[Event]], undecided: list[str], values: set[str], depth: int) -> set[str]:
    """Siblings that lead to the same kind of answer, and that their answers name or that stand beside known values."""

    @cache
    def kinds(name: str) -> set[tuple[object, ...]]:
        return {
            (event.request.segments[depth + 1 :][:1], _outline(event.reply.body))
            for event in branches[name][:8]
            if event.request.method == "GET" and not event.reply.failed and _names_something(event.reply.body)
        }

    if values.issuperset(undecided):
        return set()
    known = {kind for name in sorted(values)[:20] for kind in kinds(name)}
    found = {name for name in undecided if name not in values and kinds(name) & known}
    named = [
        name
        for name in undecided
        if depth and any(name in _scalars(event.reply.body, 3) for event in branches[name][:3])
    ]
    owners = grouped(((kind, name) for name in named for kind in kinds(name)), lambda pair: pair[0])
    return found | {name for pairs in owners.values() if len(pairs) > 1 for _, name in pairs}


def _names_something(body: Json) -> bool:
    return next(_scalars(body, 3), None) is not None


def _outline(value: Json, depth: int = 4) -> object:
    if isinstance(value, dict) and depth:
        return frozenset((name, _outline(member, depth - 1)) for name, member in value.items())
    return (_outline(value[0], depth - 1),) if isinstance(value, list) and value and depth > 2 else None


@dataclass
class _Node:
    children: dict[str | None, _Node] = field(default_factory=dict)
    routes: dict[str, Route] = field(default_factory=dict)


class Router:
    """Finds the route of a request. A literal segment beats a value."""

    def __init__(self, routes: Iterable[Route]) -> None:
        self._root = _Node()
        self._literal: dict[Template, _Node] = {}
        for route in routes:
            node = self._root
            for segment in route.template:
                node = node.children.setdefault(segment, _Node())
            node.routes[route.method] = route
            if None not in route.template:
                self._literal[route.template] = node

    def match(self, method: str, segments: tuple[str, ...]) -> Route | None:
        if segments in self._literal:
            return self._literal[segments].routes.get(method)
        untried = [(self._root, 0)]
        while untried:
            node, depth = untried.pop()
            for segment in segments[depth:]:
                depth += 1
                literal, value = node.children.get(segment), node.children.get(None)
                if literal and value:
                    untried.append((value, depth))
                if not (below := literal or value):
                    break
                node = below
            else:
                if node.routes:
                    return node.routes.get(method)
        return None
