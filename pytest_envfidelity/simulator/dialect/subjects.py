"""Where in a route's answers the entity, or the array of entities, sits."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.words import singular
from pytest_envfidelity.simulator import conventions
from pytest_envfidelity.simulator.dialect.layout import LINKED_ID, OUTER, Flat, Layout
from pytest_envfidelity.simulator.dialect.messages import Event
from pytest_envfidelity.simulator.values import Place, as_list, dig, is_key, is_token, is_url, name_at, spread, text
from pytest_envfidelity.simulator.words import last_word, noun, squash, words

_DEEPEST = 4
_ASIDE = conventions.NEVER_GROUPS | {
    conventions.SIDE_LOADS,
    "pagination",
    "pageInfo",
    "errors",
    "warnings",
    "columns",
    "facets",
}
_MORE_LISTS = ("entry", "features")
_ABOUT_THE_CALL = frozenset({"code", "requestid", "traceid", "correlationid", "logid", "path", "title"})


class Subject(NamedTuple):
    at: Place
    many: bool
    keyed: bool = False
    """Whether the list is an object whose member names are the entities' keys."""
    wrapper: str = ""
    """The member of each item of the list that holds the entity."""

    def entities(self, body: Json, layout: Layout) -> list[Flat]:
        """The entities of an answer. What surrounds a single one counts among its fields."""
        found = dig(body, self.at)
        if self.keyed and isinstance(found, dict):
            flats = {key: layout.flatten(item) for key, item in found.items() if isinstance(item, dict)}
            for key, flat in flats.items():
                if key not in map(text, flat.fields.values()):
                    flat.set(LINKED_ID, key)
            return list(flats.values())
        if self.many:
            return [layout.flatten(item, self.wrapper) for item in as_list(found) if isinstance(item, dict)]
        if not isinstance(found, dict):
            return []
        if not self.at:
            is_alone = conventions.SIDE_LOADS not in found
            return [
                layout.flatten(found if is_alone else {k: v for k, v in found.items() if k != conventions.SIDE_LOADS})
            ]
        inner = layout.flatten(found)
        flat = Flat(dict(inner.fields), {name: (*self.at, *place) for name, place in inner.places.items()})
        for depth, step in enumerate(self.at):
            holder = dig(body, self.at[:depth])
            for name in holder if isinstance(holder, dict) else ():
                if name not in (step, conventions.SIDE_LOADS):
                    flat.add(OUTER + name, (*self.at[:depth], name), holder[name])
        return [flat]


def find_subject(events: Sequence[Event], layout: Layout) -> Subject | None:
    """The reading that most of a route's successful answers support."""
    votes: Counter[Subject] = Counter()
    for event in spread(events, 12):
        found = _Search(event, layout).within(event.reply.body, ())
        if found:
            votes[found[1]] += found[0]
    if not votes:
        return None
    subject = votes.most_common(1)[0][0]
    if subject.many and not subject.keyed and all(_echoes_alone(event, subject, layout) for event in events):
        return Subject((*subject.at, 0), many=False)
    return subject._replace(wrapper=_wrapper(events, subject, layout)) if subject.many else subject


def _wrapper(events: Sequence[Event], subject: Subject, layout: Layout) -> str:
    """`[{"book": {...}}]`: the only member of a nameless item, or the one that is called what the route is."""
    items = (dig(event.reply.body, (*subject.at, 0)) for event in events)
    item = next((each for each in items if isinstance(each, dict)), {})
    if layout.is_named(layout.flatten(item).fields):
        return ""
    nouns = {noun(segment) for segment in events[0].route.template[-2:] if segment}
    names = [name for name, member in item.items() if isinstance(member, dict) and layout.is_named(member)]
    return next((name for name in names if len(item) == 1 or noun(name) in nouns or name == "document"), "")


def _echoes_alone(event: Event, subject: Subject, layout: Layout) -> bool:
    """Whether the array holds just the entity that the path names, last or before a verb that changes it."""
    template, segments = event.route.template, event.request.segments
    position = -2 if template[-1:] and template[-1] in conventions.UPDATE_VERBS | conventions.DELETE_VERBS else -1
    if template[position:][:1] != (None,):
        return False
    found = subject.entities(event.reply.body, layout)
    return len(found) == 1 and segments[position] in map(text, filter(is_key, found[0].fields.values()))


def _is_keyed(node: dict[str, Json]) -> bool:
    return len(node) > 1 and all(
        isinstance(item, dict) and len(item) > 1 and (key.isdigit() or is_token(key) or key in item.values())
        for key, item in node.items()
    )


def _are_alike(node: dict[str, Json]) -> bool:
    """Whether the members are objects with the same fields."""
    first = next(iter(node.values()), None)
    if not isinstance(first, dict) or len(first) < 2 or len(node) < 2:
        return False
    return all(isinstance(each, dict) and each.keys() == first.keys() for each in node.values())


class _Search:
    def __init__(self, event: Event, layout: Layout) -> None:
        route, self._layout = event.route, layout
        self._asked = event.request.segments[-1] if route.ends_in_value else None
        self._nouns = {word for segment in route.template[-2:] if segment for word in noun(segment)}
        spoken = [singular(word) for segment in route.template[-2:] for word in words(segment or "")]
        self._noun = next((word for word in reversed(spoken) if word not in conventions.VERBS), "")
        self._is_collection = route.method == "GET" and route.template in layout.collections and not self._asked

    def within(self, node: Json, at: Place) -> tuple[int, Subject] | None:
        """The likeliest subject at or below `node`, and how likely it is."""
        if isinstance(node, list):
            if not at and len(node) == 2 and isinstance(node[0], list) and type(node[1]) is int:
                return 8, Subject((0,), many=True)  # the items and their total
            if not all(isinstance(item, dict) for item in node[:5]):
                return None
            is_likely = not at or self._names_list(str(at[-1]))
            has_ids = self._is_collection and bool(node) and self._layout.id_name(node[0]) is not None
            return (4 if node else 1) + 4 * is_likely + 3 * has_ids, Subject(at, many=True)
        if not isinstance(node, dict) or len(at) > _DEEPEST:
            return None
        if _is_keyed(node) or (self._is_collection and _are_alike(node)):
            return 8, Subject(at, many=True, keyed=True)
        fields = {k: v for k, v in self._layout.flatten(node).fields.items() if not k.startswith(OUTER)}
        own = self._layout.id_name(fields)
        echoes = any(is_key(value) and text(value) == self._asked for value in fields.values())
        if echoes or (own and not self._is_envelope(node, own)):
            return 7, Subject(at, many=False)
        inner = [self.within(member, (*at, name)) for name, member in node.items() if name not in _ASIDE]
        best = max(
            filter(None, inner), key=lambda found: (found[0], self._is_about(found[1]), found[1].many), default=None
        )
        if (best and best[0] > 5) or (at and len(fields) == 1 and last_word(next(iter(fields))) == "id"):
            fields = {name: value for name, value in fields.items() if squash(name) not in _ABOUT_THE_CALL}
        if best and (own or (best[1].many and not self._asked and (best[0] > 4 or self._is_collection))):
            return best
        return (6, Subject(at, many=False)) if self._layout.is_named(fields) else best

    def _is_about(self, subject: Subject) -> bool:
        return noun(name_at(subject.at))[-1:] == (self._noun,)

    def _is_envelope(self, node: dict[str, Json], own: str) -> bool:
        """Whether an object with an id only carries what the call is about."""
        for name, member in node.items() if own in node else ():
            if isinstance(member, list) and (self._is_collection or (is_url(node[own]) and not self._asked)):
                if squash(name) in conventions.LIST_MEMBERS or name in _MORE_LISTS or noun(name)[-1:] == (self._noun,):
                    return all(isinstance(item, dict) for item in member[:1])
            elif isinstance(member, dict) and (name in ("data", "result") or noun(name) == (self._noun,)):
                if self._layout.id_name(member) and len(member) >= len(node):
                    return True
                if self._is_collection and any(isinstance(each, list) for each in member.values()):
                    return True
        return False

    def _names_list(self, name: str) -> bool:
        is_usual = squash(name) in conventions.LIST_MEMBERS or name in _MORE_LISTS
        return is_usual or bool(self._nouns.intersection(noun(name)[-1:]))
