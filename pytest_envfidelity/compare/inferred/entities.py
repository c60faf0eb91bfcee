"""Which entity an object in an answer is: its kind, its name, and whether both sides show the same one."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from pytest_envfidelity.compare.inferred.names import (
    ATTRIBUTE_HOLDERS,
    DISCRIMINATORS,
    field_named,
    is_label,
    kind_named,
    plain_words,
)
from pytest_envfidelity.compare.inferred.spots import spots_between
from pytest_envfidelity.compare.places import Place
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import Call
from pytest_envfidelity.core.operations import operation_of
from pytest_envfidelity.core.urls import decode_segment
from pytest_envfidelity.core.words import singular
from pytest_envfidelity.manifest.model import Tool

_RPC_MEMBERS = frozenset(("id", "method", "params"))
_RESOURCE_MEMBERS = frozenset(("type", "id", "attributes", "relationships", "links", "link", "meta"))


class Route(NamedTuple):
    """What a call's path says about the entities in its answer."""

    kind: str
    parents: tuple[str, ...]
    """The values in the path before the segment that names the kind."""
    values: tuple[str, ...]


def route_of(call: Call, tool: Tool | None) -> Route:
    operation = tool.operation if tool and tool.operation else operation_of(call) if call.method == "POST" else None
    params = tool.param_indexes if tool else ()
    if tool and len(call.segments) > len(tool.segments):  # the last parameter spans segments
        params += tuple(range(len(tool.segments), len(call.segments)))
    return _route(call.segments, params, operation.name if operation else "")


@lru_cache(maxsize=256)
def _route(segments: tuple[str, ...], params: tuple[int, ...], operation: str) -> Route:
    kind, parents, values = "", 0, []
    for index, segment in enumerate(map(decode_segment, segments)):
        name, bracket, key = segment.partition("(")
        if name and not bracket and (index in params or not _is_word(name)):
            values.append(segment)
        elif name and segment_kind(name):
            kind, parents = segment_kind(name), len(values)
            values += [key] if bracket else []
    return Route(segment_kind(operation) or kind, tuple(values[:parents]), tuple(values))


@lru_cache(maxsize=4096)
def segment_kind(segment: str) -> str:
    """In a path, `items` and `records` are kinds like any other. Only a verb is not."""
    name = segment.removesuffix(".json")
    plain = " ".join(map(singular, plain_words(name)))
    return kind_named(name) or (plain if name.endswith("s") else "")


def is_rpc_call(message: Json) -> bool:
    """In JSON-RPC, `id` numbers the call. A batch is a list of calls."""
    first = message[0] if type(message) is list and message else message
    return type(first) is dict and "method" in first and ("jsonrpc" in first or first.keys() == _RPC_MEMBERS)


def declared_kind(members: dict[str, Json]) -> str:
    """The kind that an object says it is."""
    name = _shape(tuple(members)).discriminator
    return segment_kind(members[name]) if name and type(members[name]) is str else ""


@dataclass(slots=True)
class Entity:
    kind: str
    label: str | None = None
    subtype: str | None = None
    has_id: bool = False
    depth: int = 0
    """0 for the answer's own entities, and 1 more for each entity that this one is embedded in."""
    listed: bool = False
    foreign: bool = False
    """The two sides call it by different names, so they may show different entities."""
    identity: Hashable = None
    """What tells it from others of its kind on the application's side: its id, or else its name."""
    place: Place | None = None
    """The object that has that identity. It may be one that holds this one."""


class Entities:
    """The entities of one walk."""

    def __init__(self, route: Route, *, is_rpc: bool) -> None:
        self._is_rpc = is_rpc
        self._outside = Entity(route.kind)
        self._known: dict[Place | None, Entity] = {None: self._outside}

    def holding(self, place: Place) -> Entity:
        """The entity of the nearest object around `place`."""
        holder = place.parent
        entity = self._known.get(holder)
        if entity is None:
            assert holder is not None
            entity = self._known[holder] = self._entity(holder) if type(holder.live) is dict else self.holding(holder)
        return entity

    def is_rpc_envelope(self, holder: Place | None) -> bool:
        return self._is_rpc and holder is not None and not holder.name

    def _entity(self, holder: Place) -> Entity:
        if self._is_rpc and self.is_rpc_envelope(holder):
            return self._outside
        outer, members = self.holding(holder), holder.live
        if outer.has_id and holder.key in ATTRIBUTE_HOLDERS:
            return outer
        shape = _shape(tuple(members))
        declared = members[shape.discriminator] if shape.discriminator else None
        kind = (segment_kind(declared) if type(declared) is str else "") or kind_named(holder.name)
        subtype = members.get("type") or members.get("kind")
        entity = Entity(
            kind or (f"{outer.kind} {segment_kind(holder.name)}".rstrip() if outer.has_id else outer.kind),
            None,
            subtype if type(subtype) is str else None,
            shape.own_id is not None,
            outer.depth + outer.has_id,
            outer.listed or type(holder.key) is int,
            outer.foreign,
        )
        own = members[key] if (key := shape.own_id or shape.label) else None
        if type(own) in (str, int):
            entity.identity, entity.place = own, holder
        elif not (holder.is_item or holder.key != holder.name):
            entity.identity, entity.place = outer.identity, outer.place
        ours, theirs = members, holder.env
        if not shape.label and shape.attributes:
            ours, theirs = members[shape.attributes], holder.env.get(shape.attributes)
            if type(ours) is not dict or type(theirs) is not dict:
                return entity
            shape = _shape(tuple(ours))
        if shape.label:
            label, env_label = ours[shape.label], theirs.get(shape.label)
            if type(label) is type(env_label) is str and label:
                entity.label = label if label == env_label else None
                entity.foreign = label != env_label and _name_others(label, env_label)
        return entity


@dataclass(slots=True)
class _Shape:
    own_id: str | None
    label: str | None
    discriminator: str | None
    attributes: str | None


@lru_cache(maxsize=2048)
def _shape(keys: tuple[str, ...]) -> _Shape:
    is_resource = "type" in keys and "id" in keys and _RESOURCE_MEMBERS.issuperset(keys)
    return _Shape(
        next(filter(_is_own_id, keys), None),
        next(filter(is_label, keys), None),
        "type" if is_resource else next((key for key in DISCRIMINATORS if key in keys), None),
        next((key for key in ATTRIBUTE_HOLDERS if key in keys), None),
    )


@lru_cache(maxsize=8192)
def _is_own_id(name: str) -> bool:
    return field_named(name).role == "id" and not field_named(name).kind


def _name_others(live: str, env: str) -> bool:
    """A name that is itself an id, or holds one, differs without naming another entity."""
    spots = spots_between(live, env)
    return spots is None or any(spot.sort == "scrap" for spot in spots)


def _is_word(segment: str) -> bool:
    return segment.isalpha() or not any(map(str.isdigit, segment))
