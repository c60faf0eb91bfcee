"""The table of formats, and reading and writing a body through it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.trees import forms, multipart, records, tables, xml
from pytest_envfidelity.trees.leaves import Leaf, Mark, edited, json_with, unmarked, values_of
from pytest_envfidelity.trees.lines import Lines


class Format(NamedTuple):
    name: str
    claims: Callable[[Body], bool]
    read: Callable[[Sequence[Body], Mark], list[Json]]
    """One tree for each body. Raises ValueError if one of them is not of the format."""
    kinds: tuple[str, ...] = ("text",)
    """What its bodies can pass for: a stream of one record is JSON too."""


class Trees(NamedTuple):
    """Two bodies of one format."""

    format: str
    live: Json
    env: Json

    @property
    def has_optional_indexes(self) -> bool:
        """Whether one value stands bare where several make a list, so that a path must fit both."""
        return self.format in ("xml", "form", "multipart", "ndjson")


LINES = "text"


def trees_of(live: Body, env: Body) -> Trees | None:
    """None for JSON, for two texts of one line, and where only the application's body has a format."""
    is_same = live.content_type == env.content_type and live.kind == env.kind == "text" and live.data == env.data
    if found := _read([live] if is_same else [live, env], unmarked):
        return Trees(found[0], found[1][0], found[1][-1])
    if live.kind == env.kind == "text" and any("\n" in body.value.rstrip("\n") for body in (live, env)):
        return None if format_of(live) else Trees(LINES, Lines.of(live.value), Lines.of(env.value))
    return None


def format_of(body: Body) -> str | None:
    found = _read([body], unmarked)
    return found[0] if found else None


def tree_of(body: Body) -> Json:
    """The tree of a body that has a format, and otherwise its `value`."""
    found = _read([body], unmarked)
    return found[1][0] if found else body.value


def rewritten(body: Body, change: Callable[[Json], Json]) -> Body:
    """The body after `change` gave its tree other scalars. Every other byte stays. So does a body without a tree."""
    if found := _read([body], Leaf):
        marked = found[1][0]
    elif body.kind == "json":
        new = change(body.value)
        return body if new == body.value else Body(json_with(body, body.value, new), body.content_type)
    else:
        return body
    try:
        data = edited(body.data, marked, change(values_of(marked)))
    except ValueError:  # its encoding cannot be written
        return body
    return body if data == body.data else Body(data, body.content_type)


def _read(bodies: Sequence[Body], mark: Mark) -> tuple[str, list[Json]] | None:
    """One body's claim is enough, since the other may have lost its label."""
    if all(body.kind == "none" or (body.kind == "json" and not records.is_ndjson(body)) for body in bodies):
        return None
    for name, claims, read, kinds in FORMATS:
        if all(body.kind in kinds for body in bodies) and any(map(claims, bodies)):
            with suppress(ValueError):
                return name, read(bodies, mark)
    return None


_NESTED = multipart.Nested(
    read=lambda bodies: found[1] if (found := _read(bodies, unmarked)) else None,
    write=lambda body, tree: rewritten(body, lambda _: tree),
)

FORMATS = (
    Format("multipart", multipart.is_multipart, partial(multipart.read_multipart, _NESTED), ("text", "bytes")),
    Format("xml", xml.is_xml, xml.read_xml, ("text", "bytes")),
    Format("ndjson", records.is_ndjson, records.read_ndjson, ("text", "json", "none")),
    Format("events", records.is_event_stream, records.read_events, ("text", "none")),
    Format("csv", tables.is_table, tables.read_tables, ("text", "bytes")),
    Format("form", forms.is_form, forms.read_forms),
)
