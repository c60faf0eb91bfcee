"""Text that is spelled from other values: URLs, slugs, display names, markup."""

from __future__ import annotations

from collections.abc import Callable
from hashlib import md5, sha256
from typing import NamedTuple, TypeAlias
from urllib.parse import quote

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.simulator.state.schema import EntityType, Formula, Paths, Record
from pytest_envfidelity.simulator.state.store import Store
from pytest_envfidelity.simulator.structs import struct
from pytest_envfidelity.simulator.values import (
    ABSENT,
    Place,
    dig,
    is_blank,
    is_key,
    leaves,
    text,
)
from pytest_envfidelity.simulator.words import slug

Sample: TypeAlias = tuple[Record, Store]

SPELLINGS: dict[str, Callable[[str], str]] = {
    "plain": str,
    "slug": slug,
    "lower": str.lower,
    "snake": lambda value: slug(value, "_"),
    "dotted": lambda value: value.replace("@", "."),
    "quoted": lambda value: quote(value, safe="", errors="replace"),
    "upper": str.upper,
    "short": lambda value: value[:4],
    "prefix": lambda value: value[:8],
    "md5": lambda value: md5(value.lower().encode(errors="replace"), usedforsecurity=False).hexdigest(),
    "sha256": lambda value: sha256(value.lower().encode(errors="replace")).hexdigest(),
}


class Source(NamedTuple):
    """A field or part of one, of the entity or of one that it links to, in some spelling. `count` is a length."""

    path: tuple[str, ...]
    spelling: str = "plain"

    def value(self, kind: EntityType, record: Record, store: Store) -> Json:
        for name in self.path[:-1]:
            if name not in kind.links:
                record = record[name] if isinstance(record.get(name), dict) else {}
                continue
            target = store.target(kind.links[name], record.get(name))
            if not target:
                return ABSENT
            kind, record = kind.links[name].target, target
        value = record.get(self.path[-1], ABSENT)
        if self.spelling == "count":
            return len(value) if isinstance(value, list) else ABSENT
        return value if self.spelling == "plain" or not is_key(value) else SPELLINGS[self.spelling](text(value))


class Text(NamedTuple):
    pieces: tuple[str | Source, ...]


@struct
class Template(Formula):
    """A value with holes. Of several forms, the first whose holes can all be filled is used."""

    kind: EntityType
    forms: tuple[Json, ...]

    @cached_property
    def _with_holes(self) -> list[tuple[Json, list[Source]]]:
        return [(form, list(dict.fromkeys(holes_in(form)))) for form in self.forms]

    @cached_property
    def paths(self) -> Paths:
        return tuple(hole.path for _, holes in self._with_holes for hole in holes)

    def fills(self, place: Place) -> bool:
        """Whether a part of the value comes from a hole."""
        parts = (dig(self.forms[0], place[:depth]) for depth in range(len(place) + 1))
        return any(isinstance(part, Source | Text) and holes_in(part) for part in parts)

    @cached_property
    def spelled_from(self) -> tuple[str, ...]:
        """Literal text and names of fields, in turns. Empty unless the text holds just those, unchanged."""
        (form, holes), *others = self._with_holes
        if others or not isinstance(form, Text) or any(hole != Source(hole.path[:1]) for hole in holes):
            return ()
        return tuple(piece if isinstance(piece, str) else piece.path[0] for piece in form.pieces)

    def __call__(self, record: Record, store: Store) -> Json:
        form: Json = None
        values: dict[Source, Json] = {}
        for form, holes in self._with_holes:
            values = {hole: hole.value(self.kind, record, store) for hole in holes}
            if not any(map(is_blank, values.values())):
                return _filled(form, values)
        # A part that comes through a link which is not set is left empty.
        unset = [hole for hole, value in values.items() if is_blank(value)]
        if unset and all(len(hole.path) > 1 for hole in unset) and len(unset) < len(values) - 1:
            return _filled(form, values | dict.fromkeys(unset, ""))
        return self._in_parts(form, values) if isinstance(form, dict) and len(unset) < len(values) else ABSENT

    def _in_parts(self, form: dict[str, Json], values: dict[Source, Json]) -> Json:
        """An object in which a copy of a blank field is blank, and a member that needs one is left out."""
        shown = {}
        for name, part in form.items():
            holes = holes_in(part)
            if not any(is_blank(values[hole]) for hole in holes):
                shown[name] = _filled(part, values)
            elif part in (holes[0], Text(("", holes[0], ""))) and values[holes[0]] is not ABSENT:
                shown[name] = values[holes[0]]
            elif isinstance(part, dict) and (inner := self._in_parts(part, values)):
                shown[name] = inner
        return shown


def holes_in(form: Json) -> list[Source]:
    pieces = (piece for _, leaf in leaves(form) for piece in (leaf.pieces if isinstance(leaf, Text) else (leaf,)))
    return [piece for piece in pieces if isinstance(piece, Source)]


def _filled(form: Json, values: dict[Source, Json]) -> Json:
    if isinstance(form, Text):
        return "".join([piece if isinstance(piece, str) else text(values[piece]) for piece in form.pieces])
    if isinstance(form, dict):
        return {name: _filled(member, values) for name, member in form.items()}
    if isinstance(form, list):
        return [_filled(item, values) for item in form]
    return values[form] if isinstance(form, Source) else form
