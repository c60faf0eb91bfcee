"""What would have to be true for two scalars to agree: that they are one id, one clock, or text around such."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

from pytest_envfidelity.compare.inferred.clocks import Clock, read_clock
from pytest_envfidelity.compare.inferred.columns import Number
from pytest_envfidelity.compare.inferred.entities import Entities, Entity, route_of, segment_kind
from pytest_envfidelity.compare.inferred.ledger import TOKENS, Sighting, likely_kinds
from pytest_envfidelity.compare.inferred.names import Field, field_named, is_unit, without_operators
from pytest_envfidelity.compare.inferred.spots import CHUNK, ORIGIN_PATTERN, RUN, Spot, spots_between
from pytest_envfidelity.compare.inferred.timeline import Timeline
from pytest_envfidelity.compare.inferred.tokens import differ_widely, is_words
from pytest_envfidelity.compare.places import KeyPlace, Place, Trust
from pytest_envfidelity.compare.reading import Scene
from pytest_envfidelity.core.secrets import REDACTED
from pytest_envfidelity.core.urls import decode_segment, origin_of

_URL_BEFORE = re.compile(rf"(?:({ORIGIN_PATTERN})|(?<![^\s<\"'(:]))(/[^\s<>\"']*|[\w.]+/[^\s<>\"']*)\Z")
_LAST_NAME = re.compile(r"([A-Za-z][A-Za-z_\[\].]*)[^A-Za-z]{0,6}\Z")
_NEXT_WORDS = re.compile(r" ?([A-Za-z]+)(?: ([a-z]+))?")
_SHORTEST_RANDOM_NUMBER = 10
_SCANNED = 65536


@dataclass(slots=True)
class Clocks:
    live: Clock
    env: Clock
    text: str
    named: bool
    """Whether its field or its spelling says that it is a time. Otherwise it may be any large number."""


@dataclass(slots=True)
class Scrap:
    """Two short runs of letters and digits: the ends of two tokens, or tokens themselves where the field says so."""

    live: str
    env: str
    field: Field


@dataclass(slots=True)
class Name:
    """Two ids in a field of id-like name that are neither plain numbers nor random."""

    seen: Sighting
    parts: list[Claim] | None


Claim: TypeAlias = Sighting | Number | Clocks | Scrap | Name


class Claims:
    """Reads the scalars of one answer."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.route = route_of(scene.call, scene.tool)
        self.entities = Entities(self.route)
        self._env_origin = scene.env.facts.origin or scene.origin
        self._writes = scene.call.method in ("POST", "PUT") and scene.live.status // 100 == scene.env.status // 100 == 2

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline(self.scene)

    @cached_property
    def requested(self) -> set[str]:
        """The words and numbers of the application's request."""
        call = self.scene.call
        text = f"{decode_segment(call.target)} {call.body.text[:_SCANNED]}"
        return {*RUN.findall(text), *CHUNK.findall(text)}

    @cached_property
    def path_pairs(self) -> list[tuple[str, str]]:
        """The words and numbers of the path, each with what it was translated to."""
        return list(zip(RUN.findall(self.scene.call.path), RUN.findall(self.scene.sent.path), strict=False))

    def was_sent(self, text: str) -> bool:
        """Whether the environment merely repeats what it was sent."""
        sent = self.scene.sent
        return text in sent.body.text or any(text == value for _, value in sent.query)

    def writes_to(self, place: Place) -> bool:
        """Whether the place is in the entity that this call made or changed, whatever its name now is."""
        entity = self.entities.holding(place)
        return self._writes and entity.depth == 0 and not entity.listed

    def of(self, place: Place) -> list[Claim] | None:
        """None if nothing could make the two agree."""
        live, env = place.live, place.env
        kind = type(live)
        if kind is not type(env) or (kind is not str and kind is not int):
            if live == env and (kind is bool) == (type(env) is bool):
                return []
            return self._clocks(place, live, env) or ([] if live != live and env != env else None)
        if kind is int:
            return (
                self._numbers(place, str(live), str(env))
                if abs(live) < 10**40 > abs(env)
                else []
                if live == env
                else None
            )
        if live.isdigit() and env.isdigit() and (live + env).isascii():
            return self._numbers(place, live, env)
        return (live != env and self._clocks(place, live, env)) or self._texts(place, live, env)

    def _clocks(self, place: Place, live: object, env: object) -> list[Claim] | None:
        ours = read_clock(live)
        theirs = ours and read_clock(env)
        if not ours or not theirs:
            return None
        return [
            Clocks(ours, theirs, str(live), not (ours.is_epoch and theirs.is_epoch) or field_named(place.name).time)
        ]

    def _numbers(self, place: Place, live: str, env: str) -> list[Claim] | None:
        field = self._field(place)
        if live != env and len(live) >= 8:
            large = self._large_numbers(place, field, live, env)
            if large:
                return large
        if field.role == "measure":
            return [] if live == env else None
        entity = self.entities.holding(place)
        if field.role == "id":
            return (
                [self._sighting(place, field, entity, live, env)]
                if not _is_call_id(place)
                else []
                if live == env
                else None
            )
        created = self._is_created(entity, live)
        if place.parent is None and created:
            return [Sighting(live, env, entity.kind, self.scene.ordinal, created=True)]
        scope = self.route.parents if field.role == "serial" else None
        style: Literal["key", "field"] = "key" if type(place) is KeyPlace else "field"
        identifies = created and field.role == "serial" and not field.kind and not entity.has_id
        return [Number(live, env, field, style, entity.kind, scope, _kinds(field, entity), identifies)]

    def _large_numbers(self, place: Place, field: Field, live: str, env: str) -> list[Claim] | None:
        """An epoch, or an id that is drawn at random or from the time."""
        clocks = self._clocks(place, live, env) if type(place.live) is str else self._clocks(place, int(live), int(env))
        if clocks and isinstance(clocks[0], Clocks):
            pair = clocks[0]
            if field.role != "id" and (pair.named or self.timeline.follow(pair.live, pair.env, may_move=False)):
                return clocks
            if field.role != "id" and pair.live.layout != pair.env.layout:
                return clocks
        if len(live) == len(env) > _SHORTEST_RANDOM_NUMBER and field.role != "measure" and differ_widely(live, env):
            return [self._token(place, live, env)] if field.role != "other" or len(live) > 15 else None
        return None

    def _texts(self, place: Place, live: str, env: str) -> list[Claim] | None:
        field = self._field(place)
        if REDACTED in (live, env) or not live or not env:
            return [] if live == env else None
        spots = spots_between(live, env)
        claims = None if spots is None else self._of_spots(place, field, spots)
        is_short = len(live) <= 2000 and " " not in live and " " not in env
        if field.role == "id" and is_short and "://" not in live:
            if live == env or claims is None or any(isinstance(claim, Scrap | Number) for claim in claims):
                seen = self._sighting(place, field, self.entities.holding(place), live, env)
                return [Name(seen, claims)]
        elif claims is None or any(type(claim) is Scrap for claim in claims):
            alike = len(live) == len(env) or not (is_words(live) or is_words(env))
            if field.cursor and is_short and alike and differ_widely(live, env) and "://" not in live:
                return [self._token(place, live, env)]
            if claims is None and self._are_own_hosts(live, env):
                return []
        return claims

    def _of_spots(self, place: Place, field: Field, spots: list[Spot]) -> list[Claim] | None:
        claims: list[Claim] = []
        for spot in spots:
            if spot.sort == "token":
                claims.append(self._token(place, spot.live, spot.env))
            elif spot.sort == "scrap":
                claims.append(Scrap(spot.live, spot.env, field))
            elif spot.sort == "origin":
                if (origin_of(spot.live), origin_of(spot.env)) != (self.scene.origin, self._env_origin):
                    return None
            elif spot.sort == "clock":
                clocks = self._clocks(place, spot.live, spot.env)
                if not clocks:
                    return None
                claims += clocks
            else:
                claims += self._number_in_text(place, field, spot)
        return claims

    def _number_in_text(self, place: Place, field: Field, spot: Spot) -> list[Claim]:
        live, env, before = spot.live, spot.env, spot.before
        if live != env and len(live) >= 8:
            large = self._large_numbers(place, field_named("key"), live, env)
            if large:
                return large
        if live != env and before.endswith(".") and _is_fraction_of_epoch(spot):
            return []
        entity = self.entities.holding(place)
        url = _URL_BEFORE.search(before) if "/" in before else None
        named = _LAST_NAME.search(before[-60:])
        name = named[1] if named else ""
        if url and (url[1] is None or origin_of(url[1]) == self.scene.origin):
            in_query = before.endswith("=")
            own = field_named(without_operators(name) or name, True) if in_query else _field_of_segment(name)
            own_link = field.link and not in_query and not spot.after.strip("/") and not entity.has_id
            identifies = own_link and (self._writes or abs(int(live) - int(env)) > 1)
            return [
                Number(
                    live, env, own, "url", entity.kind, None if in_query else url[2], _kinds(own, entity), identifies
                )
            ]
        if live == env and self.scene.live.status < 400:
            return []
        own = field_named("id" if before.endswith("#") or (spot.encoded and field.role == "id") else name, True)
        following = _NEXT_WORDS.match(spot.after)
        if own.role not in ("id", "serial") and following and is_unit(following[1]):
            own = field_named("count")
        elif own.role == "measure" and not before.endswith((": ", ":", "=", " ")):
            own = own._replace(role="other")
        return [Number(live, env, own, "prose", field.name, None, _kinds(own, entity))]

    def _sighting(self, place: Place, field: Field, entity: Entity, live: str, env: str) -> Sighting:
        seen = Sighting(live, env, entity.kind, self.scene.ordinal, guess=place.trust is Trust.GUESS)
        if not field.kind and place.key == place.name:
            seen.label, seen.subtype, seen.created = entity.label, entity.subtype, self._is_created(entity, live)
            if entity.depth:
                seen.refers_to = _likely(field_named(entity.kind), entity)
            else:
                seen.scope = self.route.values if entity.listed else self.route.parents
                seen.vouched = not entity.listed and live in self.route.parents and (live, env) in self.path_pairs
        else:
            seen.kind = _polymorphic_kind(place, field) or field.kind or entity.kind
            seen.refers_to = _likely(field, entity)
            if field.relative or (field.any_kind and seen.kind == field.kind):
                seen.kind, seen.subtype = f"{entity.kind} {field.kind}", entity.subtype
            elif field.kind == entity.kind:
                seen.label, seen.created = entity.label, self._is_created(entity, live)
        if field.column:
            seen.kind += f":{field.column}"
        return seen

    def _token(self, place: Place, live: str, env: str) -> Sighting:
        own = live != env and live == place.live and (field := field_named(place.name)).role == "id" and not field.kind
        entity = self.entities.holding(place) if own else Entity("")
        created = own and self._is_created(entity, live)
        return Sighting(
            live, env, TOKENS, self.scene.ordinal, entity.label, guess=place.trust is Trust.GUESS, created=created
        )

    def _is_created(self, entity: Entity, live: str) -> bool:
        return self._writes and entity.depth == 0 and not entity.listed and live not in self._addressed

    @cached_property
    def _addressed(self) -> set[str]:
        return set(RUN.findall(decode_segment(self.scene.call.target))) | set(self.route.values)

    def _field(self, place: Place) -> Field:
        if type(place) is KeyPlace:
            return field_named(place.name, True)._replace(role="other")
        if place.is_item and place.parent and place.parent.is_item:
            return field_named(place.name, True)._replace(column=f"[{place.key}]", any_kind=False)
        return field_named(place.name, place.key != place.name)

    def _are_own_hosts(self, live: str, env: str) -> bool:
        return (live, env) == (self.scene.origin.partition("://")[2], self._env_origin.partition("://")[2])


def _field_of_segment(name: str) -> Field:
    return field_named("", True)._replace(
        name=name, kind=segment_kind(name), role="measure" if name == "page" else "other"
    )


def _likely(field: Field, entity: Entity) -> tuple[str, ...]:
    return likely_kinds(person=field.person, relative=field.relative, owner=entity.kind)


def _kinds(field: Field, entity: Entity) -> tuple[str, ...]:
    return (*filter(None, [field.kind]), *_likely(field, entity))


def _polymorphic_kind(place: Place, field: Field) -> str:
    """For `target_id`, the kind in `target_type`."""
    members = place.parent.live if place.parent else None
    if type(members) is not dict or not field.kind:
        return ""
    stem = place.name[:-2]
    for name in (stem + "type", stem + "Type", stem + "kind", stem + "model"):
        if type(members.get(name)) is str:
            return segment_kind(members[name].rpartition(".")[2])
    return ""


def _is_call_id(place: Place) -> bool:
    """In JSON-RPC, `id` numbers the call."""
    return place.name == "id" and place.parent is not None and "jsonrpc" in place.parent.live


def _is_fraction_of_epoch(spot: Spot) -> bool:
    return bool(re.search(r"(?<![0-9])1[0-9]{9}\.\Z", spot.before))
