"""Ids of the exchange itself, which an answer carries so that people can find it in the server's logs."""

from __future__ import annotations

import re

from pytest_envfidelity.compare.inferred.context import Context
from pytest_envfidelity.compare.inferred.knowledge import Knowledge
from pytest_envfidelity.compare.inferred.names import field_named
from pytest_envfidelity.compare.places import Place
from pytest_envfidelity.core.patterns import UUID

_TRACE_HEADER = re.compile(r"(?:request|trace|correlation)-?id$|-id-2$", re.IGNORECASE)
_TRACED = ("request", "trace", "correlation")
_SHORTEST = 12


def names_the_exchange(known: Knowledge, context: Context, place: Place) -> bool:
    """A stand-in has no logs, and may put one word there, as in `<requestId>request-id</requestId>`.

    The application shows such an id by also stating it in a header. Failing that, it is a new UUID under that name,
    outside any list, in the answer to a call that is not about requests.
    """
    live, scene, field = place.live, context.scene, field_named(place.name)
    if not (type(live) is type(place.env) is str and place.env and len(live) >= _SHORTEST and field.role == "id"):
        return False
    if not field.kind or live in known.sent.texts or any(live == value for _, value in scene.call.headers):
        return False  # an entity's own id, or the caller's, which must come back
    first = known.ledger.tokens.forward.get(live)
    if live in known.equal_texts or (first and first.ordinal != context.ordinal):
        return False
    if any(live == value and _TRACE_HEADER.search(name) for name, value in scene.live.headers):
        return True
    is_traced = field.kind in _TRACED and field.kind not in f"{scene.call.path.lower()} {context.route.kind}"
    return is_traced and bool(UUID.fullmatch(live)) and not any(each.is_item for each in (place, *place.lineage()))
