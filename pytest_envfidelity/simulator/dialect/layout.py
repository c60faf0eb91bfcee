"""An entity's members as flat fields, whatever groups the API puts them in."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator import conventions
from pytest_envfidelity.simulator.dialect.messages import Event, Template
from pytest_envfidelity.simulator.structs import Memo
from pytest_envfidelity.simulator.values import Place, dig, is_date, is_key, is_scalar, is_token, is_url, leaves, text
from pytest_envfidelity.simulator.words import last_word, squash

OUTER = "~"
"""Marks a field that stands outside the object that holds the entity's id."""
HIDDEN = "^"
"""Marks a field that we keep and no answer shows."""
MARKS = (HIDDEN, OUTER)
"""A field without either is one of the entity's own members."""
LINKED_ID = "^id"
"""The id of an entity that shows it only at the end of a link to itself."""
_PAYLOADS = ("payload", "result", "properties")
_IDENTITIES = ("id", "_id", "sys", "metadata", "meta", "_meta")
_SIZES = frozenset({"totalcount", "totalitems"})


@dataclass(eq=False, slots=True)
class Flat:
    """Both mappings may be shared with answers or other objects, so they are replaced and not changed."""

    fields: dict[str, Json] = field(default_factory=dict)
    places: dict[str, Place] = field(default_factory=dict)

    def set(self, name: str, value: Json) -> None:
        self.fields = self.fields | {name: value}

    def add(self, name: str, place: Place, value: Json) -> None:
        """Only while it is being put together."""
        if name in self.fields:
            name = ".".join(map(str, place))
        self.fields[name], self.places[name] = value, place


class Layout:
    """Knows an application's names for ids: the usual ones, and those that its paths turn out to hold."""

    def __init__(self, events: Iterable[Event]) -> None:
        self._id_names = dict.fromkeys(conventions.ID_NAMES)
        self.collections: set[Template] = set()
        """The paths directly below which single entities are read."""
        for event in events:
            if event.route.ends_in_value and event.route.method == "GET" and not event.reply.failed:
                self.collections.add(event.route.template[:-1])
                self._learn_id_name(event.request.segments[-1], event.reply.body)
        self._rank = {name: rank for rank, name in enumerate(self._id_names)}
        self._is_id = Memo[str, bool](lambda name: squash(name) in self._rank)
        self._may_name = Memo(self._is_like_a_name)

    def _learn_id_name(self, segment: str, body: Json) -> None:
        if segment.isdigit() or is_token(segment):
            places = [place for place, value in leaves(body) if len(place) <= 3 and place and text(value) == segment]
            place = min(places, key=len, default=("",))
            holder, name = dig(body, place[:-1]), str(place[-1])
            is_unnamed = isinstance(holder, dict) and not any(squash(member) in self._id_names for member in holder)
            if name and is_unnamed and last_word(name) != "id":
                self._id_names[squash(name)] = None

    def id_name(self, members: dict[str, Json]) -> str | None:
        """The member that is plainly the object's own id."""
        names = [name for name in filter(self._is_id.__getitem__, members) if is_key(members[name])]
        if len(names) < 2:
            return names[0] if names else None
        return min(names, key=lambda name: (is_url(members[name]), self._rank[squash(name)]))

    def is_named(self, members: dict[str, Json]) -> bool:
        """Whether any member might identify the object."""
        return any(map(is_key, map(members.get, filter(self._may_name.__getitem__, members))))

    def _is_like_a_name(self, name: str) -> bool:
        is_usual = self._is_id[name] or last_word(name) == "id" or squash(name) in conventions.NATURAL_KEYS
        return is_usual and not name.startswith(OUTER)

    def flatten(self, members: dict[str, Json], wrapper: str = "") -> Flat:
        """`wrapper` is a member that is known to hold the entity."""
        flat = Flat()
        self._lift(members, (), flat, wrapper)
        if not self.id_name(flat.fields):
            links = (dig(members, place) for place in conventions.SELF_LINKS)
            last = next((link.rstrip("/").rpartition("/")[2] for link in links if is_url(link)), "")
            if last.isdigit() or is_token(last):
                flat.set(LINKED_ID, last)
        return flat

    def _lift(self, members: dict[str, Json], at: Place, flat: Flat, wrapper: str = "") -> None:
        objects = {name: value for name, value in members.items() if isinstance(value, dict)}
        wrappers = [wrapper] if wrapper in objects else self._wrappers(members, objects) if objects and not at else []
        groups = wrappers or (self._groups(members, objects) if objects else [])
        opened: dict[str, str | None] = {}
        for name, value in objects.items():
            if name not in groups and ((carrier := self._carrier(value)) or _only_counts(name, value)):
                opened[name] = carrier
        if not (at or groups or opened):
            flat.fields, flat.places = members, _own_places(tuple(members))
            return
        for name in wrappers:
            self._lift(members[name], (*at, name), flat)
        for name, value in members.items():
            if not (wrappers or name in objects or name in flat.fields):
                flat.fields[name], flat.places[name] = value, (*at, name)  # most members, so without a call
                continue
            if name in groups:
                continue
            if name in opened:
                if carrier := opened[name]:
                    flat.add(name, (*at, name, carrier), value[carrier])
                for other in value:
                    if other != carrier:
                        flat.add(f"{name}.{other}", (*at, name, other), value[other])
            else:
                flat.add(OUTER + name if wrappers else name, (*at, name), value)
        for name in () if wrappers else groups:
            self._lift(members[name], (*at, name), flat)

    def _wrappers(self, members: dict[str, Json], objects: dict[str, Json]) -> list[str]:
        """The members that hold the entity, where the object itself has no name."""
        names = [name for name in objects if name in conventions.ENTITY_WRAPPERS]
        if not names or self.is_named(members):
            return []
        names[:0] = [name for name in self._identities(objects) if name not in names]
        if not any(self.is_named(objects[name]) for name in names):
            return []
        return sorted(names, key=lambda name: not self.is_named(objects[name]))

    def _identities(self, objects: dict[str, Json]) -> list[str]:
        """The member that holds the object's id among other data about it."""
        return [name for name in objects if name in _IDENTITIES and self.id_name(objects[name])][:1]

    def _groups(self, members: dict[str, Json], objects: dict[str, Json]) -> list[str]:
        """The members that hold the entity's fields, beside its id."""
        own = self.id_name(members)
        if own is None and (identities := self._identities(objects)):
            return identities + [name for name in objects if name in conventions.FIELD_GROUPS]
        for name in _PAYLOADS:
            if own and name in objects and _holds_the_fields(objects[name], members, own):
                return [name]
        bare = own is not None and all(
            name == own or not is_scalar(value) or is_url(value) or squash(name) in conventions.TYPE_MEMBERS
            for name, value in members.items()
        )
        return [
            name
            for name, value in objects.items()
            if (value and name in conventions.FIELD_GROUPS)
            or (
                bare
                and len(value) > 1
                and name not in conventions.NEVER_GROUPS
                and not self.id_name(value)
                and not self._carrier(value)
            )
        ]

    def _carrier(self, value: dict[str, Json]) -> str | None:
        """The member of a relationship or connection object that holds the related entities."""
        for name in conventions.CARRIERS:
            if name in value and not self.id_name(value):
                held = value[name]
                first = held[0] if isinstance(held, list) and held else held
                if (
                    first is None
                    or first == []
                    or (isinstance(first, dict) and (self.id_name(first) or "node" in first))
                ):
                    return name
        return None


@lru_cache(maxsize=1024)
def _own_places(names: tuple[str, ...]) -> dict[str, Place]:
    return {name: (name,) for name in names}


def _only_counts(name: str, members: dict[str, Json]) -> bool:
    """A connection of which only the size was selected, or a `_count` of related entities."""
    counts = name == "_count" or _SIZES.issuperset(map(squash, members))
    return bool(members) and counts and all(type(value) is int for value in members.values())


def _holds_the_fields(inner: dict[str, Json], members: dict[str, Json], own: str) -> bool:
    beside = [name for name, value in members.items() if _says_something(name, value)]
    is_labelled = any(squash(name) in conventions.NATURAL_KEYS for name in beside)
    return (
        len(inner) > len(beside) <= 3 and not is_labelled and text(inner.get(own, members[own])) == text(members[own])
    )


def _says_something(name: str, value: Json) -> bool:
    """Whether a member is a plain field, and more than the bookkeeping around an entity."""
    is_plain = is_scalar(value) and value is not None and not is_date(value)
    return is_plain and squash(name) not in conventions.TYPE_MEMBERS and name != "class"
