"""Reading a value as one that the caller sent."""

from __future__ import annotations

from dataclasses import replace

from pytest_envfidelity.compare.addresses import is_applications
from pytest_envfidelity.compare.inferred.claims import Claim, Echoed
from pytest_envfidelity.compare.inferred.context import Context
from pytest_envfidelity.compare.inferred.names import (
    field_named,
)
from pytest_envfidelity.compare.inferred.sent import SHORTEST_CODE, folded, subject_of, text_of
from pytest_envfidelity.compare.places import KeyPlace, Place
from pytest_envfidelity.core.urls import origin_of


def as_echo(context: Context, place: Place, claims: list[Claim] | None) -> list[Claim] | None:
    """If the application's value is one that it was sent, nothing else explains it."""
    sent = context.sent
    if not sent.texts and not sent.digests.are_possible:
        return None
    live, env = text_of(place.live), text_of(place.env)
    if live is None or env is None or type(place.live) is not type(place.env) or type(place) is KeyPlace:
        return None
    if "://" in live and is_applications(context.scene, origin_of(live)):
        return None  # a link to an entity is no value of the caller's
    if live in sent.texts and not context.is_known(live, env):
        entity = context.entity_of(place)
        echoes = sent.under(subject_of(place.name, entity.kind), live, context.ordinal, entity.kind)
        if echo := next((each for each in echoes if each.env == env), None):
            return [Echoed(live, env, None, claims)] if echo.is_own else None
        if echoes and not _is_shown_beside(place, live, echoes[0].env):
            return [Echoed(live, env, echoes[0].objection)]
    echoed = echoed_code(context, live, env) if len(live) >= SHORTEST_CODE else None
    return [replace(echoed, parts=None if echoed.objection else claims)] if echoed else None


def echoed_code(context: Context, live: str, env: str) -> Echoed | None:
    echo = context.sent.code(live, context.ordinal)
    if echo and not context.is_known(live, env):
        agrees = echo.is_own and (env == echo.env if live == echo.live else folded(env) == folded(echo.env))
        return Echoed(live, env, None if agrees else echo.objection)
    hashed = context.sent.digests.agree(live, env)
    return None if hashed is None else Echoed(live, env, None if hashed else "it is a hash of what was sent")


def _is_shown_beside(place: Place, live: str, env: str) -> bool:
    """An entity that was asked for by its number may have the same id by chance."""
    holder = place.parent
    if holder is None or type(holder.live) is not dict or field_named(place.name).role != "id":
        return False
    serials = (key for key in holder.live if key != place.key and field_named(key).role in ("id", "serial"))
    return any(
        (text_of(holder.live[key]), text_of(holder.env.get(key))) == (live, env) and not field_named(key).kind
        for key in serials
    )
