"""Making differences: their short values and their severity."""

from __future__ import annotations

import base64
from itertools import islice

from pytest_envfidelity.compare.places import Place
from pytest_envfidelity.compare.results import Category, Difference, Severity
from pytest_envfidelity.core import jsonvalue, pointer, secrets
from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import cut

SHORT_UNITS = 120
REASON_UNITS = 200

_LAST_ARRAY_INDEX = 2**32 - 2


def short(value: Json, secret: bool = False) -> str:
    """Compact JSON for people, cut short and with credentials masked."""
    return cut(jsonvalue.dumps_text(secrets.mask(_shown(value), secret)), SHORT_UNITS)


def member_order(members: dict[str, Json]) -> list[str]:
    """The keys as JavaScript orders them, and so REA's reports: array indexes first, the rest as written."""
    indexes = sorted(filter(_is_index, members), key=int)
    return indexes + [key for key in members if not _is_index(key)] if indexes else list(members)


def changed(place: Place, category: Category = "value", note: str = "") -> Difference:
    """Two values that differ."""
    retyped = jsonvalue.type_name(place.live) != jsonvalue.type_name(place.env)
    secret = _is_secret(place)
    return Difference(
        category,
        place.pointer,
        short(place.live, secret),
        short(place.env, secret),
        "major" if retyped or category == "clock-format" else "minor",
        note="" if secret else note,
        env_pointer=_elsewhere(place),
        values=(place.live, place.env),
    )


def missing(holder: Place, key: str) -> Difference:
    value = holder.live[key]
    shown = short(value, _is_secret(holder) or secrets.is_secret_name(key))
    return Difference(
        "missing-field",
        pointer.child(holder.pointer, key),
        live=shown,
        severity="major",
        env_pointer=_elsewhere(holder, key),
        values=(value, None),
    )


def extra(holder: Place, key: str) -> Difference:
    value = holder.env[key]
    shown = short(value, _is_secret(holder) or secrets.is_secret_name(key))
    at = pointer.child(holder.pointer, key)
    return Difference("extra-field", at, env=shown, env_pointer=_elsewhere(holder, key), values=(None, value))


def length(array: Place, paired: int) -> Difference:
    return Difference(
        "length",
        array.pointer,
        f"{len(array.live)} items",
        f"{len(array.env)} items ({paired} paired)",
        "major" if paired < len(array.live) else "minor",
        env_pointer=_elsewhere(array),
        values=(array.live, array.env),
    )


def order(array: Place) -> Difference:
    return Difference("order", array.pointer, env_pointer=_elsewhere(array), values=(array.live, array.env))


def status(live: int, env: int) -> Difference:
    severity: Severity = "major"
    if env >= 400 and env // 100 > live // 100:
        severity = "critical"
    elif live >= 400 > env:
        severity = "minor"
    return Difference("status", "", str(live), str(env), severity, values=(live, env))


def other_body(live: Body, env: Body) -> Difference:
    """Bodies of two kinds, or different bytes."""
    severity: Severity = "major"
    if live.kind == env.kind or live.kind == "none":
        severity = "minor"
    elif live.kind == "json" and env.kind in ("text", "bytes") and (env.media_type or "").endswith("json"):
        severity = "critical"
    note = "the environment's body was not recorded" if env.kind == "unknown" else ""
    return Difference(
        "value",
        "",
        short(_described(live)),
        short(_described(env)),
        severity,
        note=note,
        values=(live.value, env.value),
    )


def unanswered(category: Category, reason: str = "") -> Difference:
    """`no-tool`, `not-served` or `refused`."""
    if category == "refused":
        return Difference(category, env=cut(reason, REASON_UNITS, mark=""), severity="critical")
    return Difference(category, severity="critical", note=reason)


def _described(body: Body) -> Json:
    if body.kind == "json":
        return {"kind": "json", "value": body.value}
    if body.kind in ("text", "deep"):
        return {"kind": "text", "text": body.text}
    if body.kind == "bytes":
        return {"kind": "base64", "encoded": base64.b64encode(body.data[:SHORT_UNITS]).decode(), "whole": True}
    return {"kind": "none"}


def _shown(value: Json) -> Json:
    """No more of `value` than a short value can show, with members and numbers as JavaScript writes them."""
    if isinstance(value, dict):
        return {key: _shown(value[key]) for key in islice(member_order(value), SHORT_UNITS // 4)}
    if isinstance(value, list):
        return [_shown(item) for item in value[: SHORT_UNITS // 2 + 1]]
    if type(value) is float and value.is_integer() and abs(value) < 2**53:
        return int(value)
    return value


def _is_index(key: str) -> bool:
    return key.isdigit() and key.isascii() and len(key) <= 10 and key == str(min(int(key), _LAST_ARRAY_INDEX))


def _is_secret(place: Place) -> bool:
    return any(secrets.is_secret_name(holder.name) for holder in place.lineage())


def _elsewhere(place: Place, key: str | None = None) -> str | None:
    if all(holder.key == holder.env_key for holder in place.lineage()):
        return None
    return place.env_pointer if key is None else pointer.child(place.env_pointer, key)
