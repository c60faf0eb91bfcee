"""Making differences: their short values and their severity."""

from __future__ import annotations

import base64
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from pytest_envfidelity.compare.places import Place
from pytest_envfidelity.compare.results import Category, Difference, Severity
from pytest_envfidelity.core import jsonvalue, pointer
from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.excerpts import common_start, excerpts
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import cut

SHORT_UNITS = 120
REASON_UNITS = 200

_LAST_ARRAY_INDEX = 2**32 - 2
_SHORT_START = 24
"""Bodies of two kinds that share more bytes than this are shown where they part, not by their kinds."""
_BYTES_AROUND = 20


def short(value: Json) -> str:
    """Compact JSON for people, cut short."""
    return cut(jsonvalue.dumps_text(_shown(value)), SHORT_UNITS)


def contrasted(difference: Difference) -> Difference:
    """A difference between two strings, shown where they part."""
    live, env = difference.values or (None, None)
    if not (isinstance(live, str) and isinstance(env, str)):
        return difference
    if len(both := live + env) < SHORT_UNITS // 2 and both.isascii() and both.isprintable() and "  " not in both:
        return difference
    return _between(difference, jsonvalue.dumps_text(live), jsonvalue.dumps_text(env))


def _between(difference: Difference, live: str, env: str) -> Difference:
    ours, theirs = excerpts(live, env, SHORT_UNITS)
    return replace(difference, live=ours, env=theirs, whole=(live, env))


def member_order(members: dict[str, Json]) -> list[str]:
    """The keys as JavaScript orders them, and so REA's reports: array indexes first, the rest as written."""
    indexes = sorted(filter(_is_index, members), key=int)
    return indexes + [key for key in members if not _is_index(key)] if indexes else list(members)


def changed(place: Place, category: Category = "value", note: str = "") -> Difference:
    """Two values that differ."""
    retyped = jsonvalue.type_name(place.live) != jsonvalue.type_name(place.env)
    difference = Difference(
        category,
        place.pointer,
        short(place.live),
        short(place.env),
        "major" if retyped or category == "clock-format" else "minor",
        note=note,
        env_pointer=_elsewhere(place),
        values=(place.live, place.env),
    )
    return contrasted(difference)


def missing(holder: Place, key: str) -> Difference:
    value = holder.live[key]
    shown = short(value)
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
    shown = short(value)
    at = pointer.child(holder.pointer, key)
    return Difference("extra-field", at, env=shown, env_pointer=_elsewhere(holder, key), values=(None, value))


def missing_lines(live: Sequence[str], start: int, end: int) -> Difference:
    text = "\n".join(live[start:end])
    return Difference("missing-field", f"/{start}", short(text), severity="major", values=(text, None))


def extra_lines(env: Sequence[str], start: int, end: int) -> Difference:
    text = "\n".join(env[start:end])
    return Difference("extra-field", f"/{start}", env=short(text), values=(None, text))


def numbered(difference: Difference) -> Difference:
    """Says that its pointer is the number of a line, and whose."""
    first = int(difference.pointer[1:])
    more = max(text.count("\n") for text in difference.values or ("",) if text is not None)
    lines = f"lines {first} to {first + more}" if more else f"line {first}"
    whose = "the environment's " if difference.category == "extra-field" else ""
    return replace(difference, note="; ".join(filter(None, (whose + lines, difference.note))))


def length(array: Place, pairs: Sequence[Sequence[int]]) -> Difference:
    paired = len(pairs)
    return Difference(
        "length",
        array.pointer,
        f"{len(array.live)} items",
        f"{len(array.env)} items ({paired} paired)",
        "major" if paired < len(array.live) else "minor",
        env_pointer=_elsewhere(array),
        values=(array.live, array.env),
        pairs=tuple((pair[0], pair[1]) for pair in pairs),
    )


def order(array: Place, pairs: Sequence[Sequence[int]]) -> Difference:
    return replace(length(array, pairs), category="order", live=None, env=None, severity="minor")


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
    difference = Difference(
        "value",
        "",
        short(_described(live)),
        short(_described(env)),
        severity,
        note=note,
        values=(live.value, env.value),
    )
    at = common_start(live.data, env.data)
    if live.kind == env.kind == "bytes" and max(len(live.data), len(env.data)) > 2 * _BYTES_AROUND:
        note = f"they part at byte {at}, of {len(live.data)} and {len(env.data)}"
        return replace(difference, live=_hex_around(live.data, at), env=_hex_around(env.data, at), note=note)
    if at > _SHORT_START and "text" in (live.kind, env.kind):  # JSON that broke off, or text in another encoding
        return _between(difference, *(body.data.decode("utf-8", "backslashreplace") for body in (live, env)))
    return difference


def _hex_around(data: bytes, at: int) -> str:
    start, end = max(0, at - _BYTES_AROUND), at + _BYTES_AROUND
    return "…" * bool(start) + data[start:end].hex(" ") + "…" * (end < len(data))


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


def _elsewhere(place: Place, key: str | None = None) -> str | None:
    if all(holder.key == holder.env_key for holder in place.lineage()):
        return None
    return place.env_pointer if key is None else pointer.child(place.env_pointer, key)
