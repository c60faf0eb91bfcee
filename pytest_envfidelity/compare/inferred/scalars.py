"""Reading two scalars as claims."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from pytest_envfidelity.compare.addresses import are_partners, as_mounted, is_applications
from pytest_envfidelity.compare.inferred.claims import Claim, Clocks, Name, Readings, Scrap
from pytest_envfidelity.compare.inferred.codes import Code
from pytest_envfidelity.compare.inferred.columns import Number, Style
from pytest_envfidelity.compare.inferred.context import Context
from pytest_envfidelity.compare.inferred.echoes import as_echo, echoed_code
from pytest_envfidelity.compare.inferred.entities import segment_kind
from pytest_envfidelity.compare.inferred.ledger import Sighting
from pytest_envfidelity.compare.inferred.masks import masked
from pytest_envfidelity.compare.inferred.names import (
    Field,
    among_kinds,
    field_as,
    field_named,
    is_unit,
    without_operators,
)
from pytest_envfidelity.compare.inferred.spots import ORIGIN_PATTERN, Spot, spots_between
from pytest_envfidelity.compare.inferred.time.clocks import DAY, HOUR, Clock, clock_in_parts, read_clock
from pytest_envfidelity.compare.inferred.time.origins import SEEDED_WITHIN
from pytest_envfidelity.compare.inferred.time.stopwatches import as_stopwatch, as_whole_reading
from pytest_envfidelity.compare.inferred.time.timeline import SLACK
from pytest_envfidelity.compare.inferred.time.today import are_today
from pytest_envfidelity.compare.inferred.tokens import UUID_LENGTH, are_other_uuids, differ_widely, is_words
from pytest_envfidelity.compare.places import KeyPlace, Place
from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.decimals import NUMBERS
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.urls import origin_of
from pytest_envfidelity.redaction.placeholders import REDACTED, is_placeholder, stood_for_number

_URL_BEFORE = re.compile(rf"(?:({ORIGIN_PATTERN})|(?<![^\s<\"'(:]))((?:[\w.]++)?/[^\s<>\"']*+)\Z")
_LAST_NAME = re.compile(r"(?<![A-Za-z_\[\].])([A-Za-z_\[\].]++)[^A-Za-z]{0,6}\Z")
_NEXT_WORD = re.compile(r" ?([A-Za-z]+)")
_EPOCH_BEFORE_FRACTION = re.compile(r"(?<![0-9])([0-9]{10})\.\Z")
_PERSONAL = re.compile(f"{REDACTED}-(?:email|card)-")
_CODE = re.compile(r"[^\s/]{1,128}")
_SHORTEST_CLOCK, _LONGEST_SEQUENCE, _LONGEST_AMOUNT, _LONGEST_NUMBER = 8, 10, 15, 40
"""In digits."""
_SEQUENCES_END = 10**_LONGEST_SEQUENCE
_LONGEST_ID = 2000
_ANSWERS = ("", "result", "data", "response")
"""Where an answer that is no more than the new id has it."""
_SURELY_RANDOM = 16
"""Of shorter ids, some pairs look random and some do not, and their kind must see them all."""
_LARGEST_NUMBER = 10**_LONGEST_NUMBER


def claims_of(context: Context, place: Place) -> list[Claim] | None:
    """All that must hold for the two values to agree. None if nothing could make them agree."""
    live, env = place.live, place.env
    if live == env:
        return _by_looks(context, place)
    if (type(live) is str and REDACTED in live) or (type(env) is str and REDACTED in env):
        return _with_secrets(context, place)
    claims = _by_looks(context, place)
    return as_echo(context, place, claims) or claims


def _with_secrets(context: Context, place: Place) -> list[Claim] | None:
    live, env = place.live, place.env
    if type(live) is not type(env):
        text, number = (live, env) if type(live) is str else (env, live)
        return [] if is_placeholder(text) and stood_for_number(text) and type(number) in NUMBERS else None
    if is_placeholder(live) and _PERSONAL.match(live) and env:  # the same person is the same on the other side too
        return [context.token(place, live, env)]
    live, env = masked(live, env)
    return [] if live == env else _texts(context, place, live, env)


def _by_looks(context: Context, place: Place) -> list[Claim] | None:
    live, env = place.live, place.env
    kind = type(live)
    if kind is type(env) is str:
        if live.isdigit() and env.isdigit() and (live + env).isascii() and len(live + env) < 2 * _LONGEST_NUMBER:
            return _numbers(context, place, live, env)
        if live != env:
            if len(live) == UUID_LENGTH and are_other_uuids(live, env):
                return [context.token(place, live, env)]
            if claims := _clocks(live, env) or as_stopwatch(context, place):
                return claims
            return _as_code(context, place, _texts(context, place, live, env))
        return (field_named(place.name).time and _clocks(live, env)) or _texts(context, place, live, env)
    if kind is type(env) is int and abs(live) < _LARGEST_NUMBER > abs(env):
        field = field_named(place.name)
        if field.role == "id" and live < _SEQUENCES_END and place.key == place.name and not context.is_rpc:
            return [context.sighting(place, field, f"{live}", f"{env}")]  # the usual case, by a short way
        return _numbers(context, place, f"{live}", f"{env}")
    return [] if jsonvalue.same(live, env) else _clocks(live, env) or as_stopwatch(context, place)


def _as_code(context: Context, place: Place, claims: list[Claim] | None) -> list[Claim] | None:
    """Where the name of its field does not make it an id, a value must behave like one."""
    live, env, field = str(place.live), str(place.env), _field_at(place)
    if claims == [] or field.role == "id" or field.person or field.relative or field.cursor or field.link:
        return claims
    if not (_CODE.fullmatch(live) and _CODE.fullmatch(env)) or (claims and {Name, Clocks} & {*map(type, claims)}):
        return claims
    entity = context.entity_of(place)
    return [Code(live, env, field, entity, claims, context.is_written(entity), context.ordinal)]


def _clocks(live: Json, env: Json, *, is_whole: bool = True) -> list[Claim] | None:
    ours = read_clock(live)
    theirs = ours and read_clock(env)
    if not ours or not theirs or (ours.is_epoch and ours == theirs):  # they differ in digits that no clock has
        return None
    return [Clocks(ours, theirs, is_whole)]


def _numbers(context: Context, place: Place, live: str, env: str) -> list[Claim] | None:
    field = among_kinds(_field_at(place), context.kinds)
    if field.role != "id" and live != env and (clocks := _part_of_a_clock(place) or as_whole_reading(context, place)):
        return clocks
    if field.role != "id" and live != env and are_today(context, live, env, field.name):
        return [Readings(field, is_whole=True)]
    if len(live) >= _SHORTEST_CLOCK and (large := _large_numbers(context, place, field, place.live, place.env)):
        return large
    if field.role == "measure" or context.is_call_id(place):
        return [] if live == env else None
    if field.role == "id":
        return [context.sighting(place, field, live, env)]
    entity = context.entity_of(place)
    created = context.writes and context.is_created(entity, live)
    is_bare = created and place.name in _ANSWERS and not entity.has_id
    if is_bare and (context.is_rpc or live not in context.requested) and context.creates:
        return [Sighting(live, env, entity.kind, context.ordinal, created=True)]
    style: Style = "key" if type(place) is KeyPlace else "field"
    scope = None if field.person else (entity.kind, context.route.parents if field.role == "serial" else None)
    identifies = created and field.role == "serial" and not field.kind and not entity.has_id
    key = context.route.values[len(context.route.parents) :]
    is_named = entity.has_id or (bool(key) and not entity.listed and live not in key)
    return [Number(live, env, field, style, entity.kind, scope, identifies, is_named)]


def _part_of_a_clock(place: Place) -> list[Claim] | None:
    """One number of a clock that is spelled as an object or an array."""
    holder = place.parent
    ours = holder and clock_in_parts(holder.live, place.key)
    theirs = holder and ours and clock_in_parts(holder.env, place.env_key)
    return [Clocks(ours, theirs)] if ours and theirs else None


def _large_numbers(context: Context, place: Place, field: Field, live: Json, env: Json) -> list[Claim] | None:
    """An epoch, or an id that is drawn at random or from the time."""
    ours, theirs = (read_clock(live), read_clock(env)) if live != env and field.role != "id" else (None, None)
    if ours and theirs and ours != theirs:
        if field.counter and ours.layout != theirs.layout:  # a store may number its writes by its clock, in any unit
            seen = context.token(place, str(live), str(env))
            seen.is_own = True
            return [seen]
        named = field.time or field_named(place.name).time
        if named or ours.layout != theirs.layout or _is_near(context, ours):
            return [Clocks(ours, theirs, live == place.live)]
    live, env = str(live), str(env)
    longest = _LONGEST_AMOUNT if field.role == "other" else _LONGEST_SEQUENCE
    if field.role != "measure" and len(live) == len(env) > longest and (live == env or differ_widely(live, env)):
        token = context.token(place, live, env)
        if live != env and live == str(place.live):
            return _as_code(context, place, [token])
        return [token, context.sighting(place, field, live, env)] if live == env and field.role == "id" else [token]
    return None


def _texts(context: Context, place: Place, live: str, env: str) -> list[Claim] | None:
    if not live or not env or (live == env and is_placeholder(live)):
        return [] if live == env else None
    if live != env and (env := as_mounted(context.scene, live, env)) == live:
        return []
    field, spots = _field_at(place), spots_between(live, env)
    claims = None if spots is None else _of_spots(context, place, field, spots)
    if len(live) > _LONGEST_ID or " " in live or " " in env or "://" in live:
        return claims
    sorts = {Scrap} if claims is None else set(map(type, claims))
    if (
        field.role == "id"
        and not context.is_call_id(place)
        and (live == env or len(live) < _SURELY_RANDOM or Scrap in sorts or Number in sorts)
    ):
        return [Name(context.sighting(place, field, live, env), claims)]
    if field.role == "serial" and live != env and sorts == {Number}:
        return [Name(context.sighting(place, field, live, env), claims, doubtful=True)]
    if Scrap in sorts and field.cursor and differ_widely(live, env) and not (is_words(live) or is_words(env)):
        return [context.token(place, live, env)]
    ours, theirs = context.origins
    return [] if live != env and live == ours.partition("://")[2] and env == theirs.partition("://")[2] else claims


def _of_spots(context: Context, place: Place, field: Field, spots: Sequence[Spot]) -> list[Claim] | None:
    claims: list[Claim] = []
    for spot in spots:
        sort = spot.sort
        if spot.live != spot.env and sort not in ("origin", "clock") and (echoed := echoed_code(context, *spot[1:3])):
            claims.append(echoed)
        elif sort == "token":
            claims.append(context.token(place, spot.live, spot.env))
        elif sort == "number":
            claims += _number_in_text(context, place, field, spot)
        elif sort == "origin":
            if not are_partners(context.scene, origin_of(spot.live), origin_of(spot.env)):
                return None
        elif sort == "scrap":
            claims.append(Scrap(spot.live, spot.env, field))
        elif clocks := _clocks(spot.live, spot.env, is_whole=False):
            claims += clocks
        else:
            return None
    return claims


def _number_in_text(context: Context, place: Place, field: Field, spot: Spot) -> list[Claim]:
    _, live, env, before, after, _ = spot
    name, url = _name_and_url(before)
    if len(live) >= _SHORTEST_CLOCK and (large := _large_numbers(context, place, field_as("serial", name), live, env)):
        return large
    if live != env and are_today(context, live, env, before=before):
        return [Readings(field, is_whole=True)]
    if live != env and before.endswith(".") and _ends_a_present_epoch(context, before):
        return []
    if url and (url.is_relative or is_applications(context.scene, url.origin)):
        owner = context.entity_of(place)
        own_link = field.link and not owner.has_id and not before.endswith("=") and not after.strip("/")
        identifies = own_link and (context.writes or abs(int(live) - int(env)) > 1)
        return [Number(live, env, url.field, "url", owner.kind, url.path, identifies)]
    if live == env and context.scene.live.status < 400 and not is_about_the_call(context, place.name):
        return []
    if len(live) == len(env) and live != env and "0" in (live[0], env[0]) and field.role != "other":
        live, env = str(int(live)), str(int(env))
    return [Number(live, env, _field_in_prose(name, spot), "prose", field.name)]


def is_about_the_call(context: Context, name: str) -> bool:
    """Whether a text is the application's word on what it just did. People type numbers into any other."""
    return context.changes and (field_named(name).message or not name)


class _Url(NamedTuple):
    is_relative: bool
    origin: str | None
    path: str
    field: Field
    """What the last segment, or the last name of the query, says about a number after it."""


@lru_cache(maxsize=2048)
def _name_and_url(before: str) -> tuple[str, _Url | None]:
    """The last name in the text before a number, and the URL that the number continues."""
    named = _LAST_NAME.search(before[-60:])
    name, url = named[1] if named else "", _URL_BEFORE.search(before) if "/" in before else None
    if url is None:
        return name, None
    if before.endswith("="):
        path, field = url[2].partition("?")[0], field_named(without_operators(name) or name, True)
    else:
        path, field = url[2], Field(name, "measure" if name == "page" else "other", segment_kind(name))
    return name, _Url(url[1] is None, url[1] and origin_of(url[1]), path, field)


def _field_in_prose(name: str, spot: Spot) -> Field:
    """What the words around a number say: `#5` and `id 5` are ids, and `5 items` is a count."""
    field = field_named("id" if spot.encoded or spot.before.endswith("#") else name, True)
    following = _NEXT_WORD.match(spot.after)
    if field.role not in ("id", "serial") and following and is_unit(following[1]):
        return field_named("count")
    # An order is an entity more often than a rank, and `order-5` is a name whatever the word means.
    is_label = name.lower() == "order" or not spot.before.endswith((":", "=", " "))
    return field_as("other", field.name, True) if field.role == "measure" and is_label else field


def _ends_a_present_epoch(context: Context, before: str) -> bool:
    found = _EPOCH_BEFORE_FRACTION.search(before[-12:])
    clock = found and read_clock(found[1])
    return bool(clock and _is_near(context, clock))


def _is_near(context: Context, clock: Clock) -> bool:
    """A large number so close to the application's time is a time, whatever its name."""
    if context.step is None:
        return False
    distance = clock.instants[0] - context.stamps.timeline.live[0].ends[context.step]
    return -SEEDED_WITHIN <= distance <= DAY or (distance > 0 and (distance + 2 * SLACK) % HOUR < 3 * SLACK)


def _field_at(place: Place) -> Field:
    if place.key == place.name:
        return field_named(place.name)
    if type(place) is KeyPlace:
        return field_as("other", place.name, True)
    if not place.is_item and place.parent and field_named(place.name).role == "other":  # the name is about the keys
        return field_named("value")
    if place.is_item and place.parent and place.parent.is_item:
        return replace(field_named(place.name, True), column=f"[{place.key}]", any_kind=False)
    return field_named(place.name, True)
