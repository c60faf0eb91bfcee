"""The capture as operations, each with its route, split into reads and writes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from zlib import crc32

from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import SAFE_METHODS
from pytest_envfidelity.recording.model import Recording
from pytest_envfidelity.simulator import conventions
from pytest_envfidelity.simulator.dialect.dialect import Dialect, learn_dialect
from pytest_envfidelity.simulator.dialect.layout import Layout
from pytest_envfidelity.simulator.dialect.messages import Event, Reply, Route
from pytest_envfidelity.simulator.dialect.parameters import role_of
from pytest_envfidelity.simulator.dialect.protocols import open_call
from pytest_envfidelity.simulator.dialect.routes import assign_routes
from pytest_envfidelity.simulator.dialect.subjects import find_subject
from pytest_envfidelity.simulator.discovery.sharing import scalar_sharer
from pytest_envfidelity.simulator.values import grouped, is_blank, leaves
from pytest_envfidelity.simulator.words import words

_AMPLE = 1500
"""Past this many operations, a request that was made before teaches too little to be worth its memory."""
_VAST = 10_000
"""Past this many different answers, the application's own spelling of their JSON is not worth its memory either."""
_WRITE_VERBS = conventions.VERBS - conventions.READ_VERBS


@dataclass
class Timeline:
    events: list[Event]
    dialect: Dialect
    layout: Layout
    successes: dict[Route, list[Event]]
    reads: set[Route]
    """The routes that change nothing, including those that only ever failed."""
    writes: list[Event] = field(default_factory=list)
    """The calls that changed something. The one at index n ends epoch n."""

    def set_epochs(self, writes: set[Event]) -> None:
        self.writes = []
        epoch = 0
        for event in self.events:
            event.epoch = epoch
            if event in writes:
                self.writes.append(event)
                epoch += 1


def read_timeline(capture: Recording) -> Timeline:
    events: list[Event] = []
    asked: set[tuple[str, str, int]] = set()
    bodies: dict[bytes, Body] = {}
    share_scalars = scalar_sharer()
    for exchange, call, answer in capture.answered:
        line = (call.method, call.target, crc32(call.body.data))
        if answer.status < 200 or answer.status == 304 or (len(events) > _AMPLE and line in asked):
            continue
        asked.add(line)
        twin = bodies.setdefault(answer.body.data, answer.body)  # one parsed value serves equal answers
        if twin is not answer.body and twin.data and twin.content_type == answer.body.content_type:
            answer = replace(answer, body=twin)
        if len(events) > _AMPLE:
            share_scalars(call.body.value)
            share_scalars(answer.body.value)
        opened = open_call(call)
        for request, reply in zip(opened.requests, opened.replies(answer), strict=True):
            index = exchange.ordinal if exchange.ordinal == len(events) else len(events)  # one object, if it can be
            events.append(Event(index, exchange.ordinal, request, reply, Route(request.method, ())))
    for body in islice(bodies.values(), _VAST, None):  # only now, since neighbouring records may share a body
        body.keep_value_only()
    bodies.clear()
    dialect = learn_dialect(events)
    assign_routes(events)
    _mark_empty_items(events)
    _mark_messages(events)
    layout = Layout(events)
    successes = grouped((event for event in events if not event.reply.failed), lambda event: event.route)
    routes = dict.fromkeys(event.route for event in events)
    reads = {route for route in routes if _only_reads(route, successes.get(route, ()), layout)}
    timeline = Timeline(events, dialect, layout, successes, reads)
    timeline.set_epochs({event for event in events if not event.reply.failed and event.route not in reads})
    return timeline


def _mark_empty_items(events: Sequence[Event]) -> None:
    """Where a route gives objects, an empty answer is how it says that there is none."""
    items = (event for event in events if event.route.method == "GET" and event.route.ends_in_value)
    for same in grouped(items, lambda event: event.route).values():
        if any(event.reply.body and isinstance(event.reply.body, dict) and not event.reply.failed for event in same):
            for event in same:
                if _shows_nothing(event.reply):
                    event.reply = replace(event.reply, failed=True)


def _shows_nothing(reply: Reply) -> bool:
    if reply.body == {"data": None}:
        return True
    return is_blank(reply.body) and (reply.raw is None or reply.raw.kind == "none")


def _is_message(body: Json) -> bool:
    return isinstance(body, dict) and bool(body) and body.keys() <= {"message", "msg", "detail"}


def _mark_messages(events: Sequence[Event]) -> None:
    """Where a route mostly gives entities, a bare message is a refusal, whatever its status."""
    for same in grouped((event for event in events if not event.reply.failed), lambda event: event.route).values():
        messages = [event for event in same if _is_message(event.reply.body)]
        others = [event for event in same if isinstance(event.reply.body, dict) and len(event.reply.body) > 2]
        for event in messages if 2 * len(others) >= len(same) else ():
            event.reply = replace(event.reply, failed=True)


def verb_of(route: Route) -> str:
    """The verb in a route's last segment. A name such as `list_items_delete` has it at one of its ends."""
    parts = route.last_words
    if len(parts) == 1 and parts[0] == "post":
        return ""
    ends = [word for word in (*parts[:1], *parts[-1:]) if word in conventions.VERBS]
    if route.method == "POST" and not ends:  # after a prefix, as in `core_get_items`
        ends = [word for word in parts if word in ("get", "list", "create", "update", "delete")]
    return next((word for word in ends if word in _WRITE_VERBS and word != "post"), ends[0] if ends else "")


def removes(route: Route) -> bool:
    return route.method == "DELETE" or verb_of(route) in conventions.DELETE_VERBS


def _only_reads(route: Route, events: Sequence[Event], layout: Layout) -> bool:
    if route.method != "POST":
        return route.method in SAFE_METHODS
    verb = verb_of(route)
    if any(event.reply.status == 201 for event in events) or verb in _WRITE_VERBS:
        return False
    if route.template in layout.collections and (made := find_subject(events, layout)) and not made.many:
        return False  # a collection that is called `view` or `saved-search`
    if verb == "read" and route.last_words[0] != verb:
        return False  # marks something as read
    if verb or conventions.SIGN_IN.intersection(words(route.template[-1] or "") if route.template else ()):
        return True
    subject = find_subject(events, layout)
    if subject and not subject.many and route.last_words[-1:] in (("info",), ("detail",), ("details",), ("load",)):
        return all(len(event.request.parameters) <= 1 for event in events[:10])
    asking = [_asks_only(event) for event in events[:10]]
    return bool(subject and subject.many) and not route.ends_in_value and 2 * sum(asking) >= len(asking)


def _asks_only(event: Event) -> bool:
    """Whether a call that is answered with a list sends nothing but list options."""
    names = event.request.parameters
    return not any(leaves(event.request.body)) or any(role_of(name) or role_of(name[:1]) for name in names)
