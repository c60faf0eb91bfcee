"""Text that is spelled from other values: URLs, slugs, display names, markup."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from hashlib import md5, sha256
from typing import NamedTuple, TypeAlias
from urllib.parse import quote

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.state.schema import KEY, EntityType, Record
from pytest_envfidelity.simulator.state.store import Store
from pytest_envfidelity.simulator.values import (
    ABSENT,
    Place,
    dig,
    is_blank,
    is_date,
    is_key,
    is_token,
    is_url,
    leaves,
    map_scalars,
    text,
    whole_words,
)
from pytest_envfidelity.simulator.words import slug, words

Sample: TypeAlias = tuple[Record, Store]

_ORIGIN = re.compile(r"https?://[^/]*")
_SPELLINGS: dict[str, Callable[[str], str]] = {
    "plain": str,
    "slug": slug,
    "lower": str.lower,
    "snake": lambda value: slug(value, "_"),
    "quoted": lambda value: quote(value, safe="", errors="replace"),
    "upper": str.upper,
    "short": lambda value: value[:4],
    "prefix": lambda value: value[:8],
    "md5": lambda value: md5(value.lower().encode(errors="replace"), usedforsecurity=False).hexdigest(),
    "sha256": lambda value: sha256(value.lower().encode(errors="replace")).hexdigest(),
}
_TOKEN_SPELLINGS = ("plain", "short", "prefix")
_TEXT_SPELLINGS = ("plain", "slug", "lower", "snake", "quoted", "upper")
_ADDRESS_SPELLINGS = ("plain", "lower", "quoted", "md5", "sha256")


class Source(NamedTuple):
    """A field or part of one, of the entity or of one that it links to, in some spelling. `count` is a length."""

    path: tuple[str, ...]
    spelling: str = "plain"

    def value(self, kind: EntityType, record: Record, store: Store) -> Json:
        for name in self.path[:-1]:
            if name not in kind.links:
                record = record[name] if isinstance(record.get(name), dict) else {}
                continue
            targets = store.follow(kind.links[name], record.get(name))
            if not targets:
                return ABSENT
            kind, record = kind.links[name].target, targets[0]
        value = record.get(self.path[-1], ABSENT)
        if self.spelling == "count":
            return len(value) if isinstance(value, list) else ABSENT
        return value if self.spelling == "plain" or not is_key(value) else _SPELLINGS[self.spelling](text(value))


class _Text(NamedTuple):
    pieces: tuple[str | Source, ...]


@dataclass(frozen=True)
class Template:
    """A value with holes. Of several forms, the first whose holes can all be filled is used."""

    kind: EntityType
    forms: tuple[Json, ...]

    @cached_property
    def _with_holes(self) -> list[tuple[Json, list[Source]]]:
        return [(form, _holes(form)) for form in self.forms]

    @cached_property
    def sources(self) -> frozenset[str]:
        return frozenset(hole.path[0] for form in self.forms for hole in _holes(form))

    def fills(self, place: Place) -> bool:
        """Whether a part of the value comes from a hole."""
        parts = (dig(self.forms[0], place[:depth]) for depth in range(len(place) + 1))
        return any(isinstance(part, Source | _Text) and _holes(part) for part in parts)

    def spelled_from(self, fields: Mapping[str, str]) -> tuple[str, ...]:
        """Literal text and entries of `fields`, in turns. Empty unless the text holds just those, unchanged."""
        (form, holes), *others = self._with_holes
        if (
            others
            or not isinstance(form, _Text)
            or any(hole != Source(hole.path[:1]) or hole.path[0] not in fields for hole in holes)
        ):
            return ()
        return tuple(piece if isinstance(piece, str) else fields[piece.path[0]] for piece in form.pieces)

    def __call__(self, record: Record, store: Store) -> Json:
        form, values = None, dict[Source, Json]()
        for form, holes in self._with_holes:
            values = {hole: hole.value(self.kind, record, store) for hole in holes}
            if not any(map(is_blank, values.values())):
                return map_scalars(form, lambda leaf: _filled(leaf, values))  # noqa: B023
        # A part that comes through a link which is not set is left empty.
        unset = [hole for hole, value in values.items() if is_blank(value)]
        if unset and all(len(hole.path) > 1 for hole in unset) and len(unset) < len(values) - 1:
            return map_scalars(form, lambda leaf: _filled(leaf, values | dict.fromkeys(unset, "")))
        return self._in_parts(form, values) if isinstance(form, dict) and len(unset) < len(values) else ABSENT

    def _in_parts(self, form: dict[str, Json], values: dict[Source, Json]) -> Json:
        """An object in which a copy of a blank field is blank, and a member that needs one is left out."""
        shown = {}
        for name, part in form.items():
            holes = _holes(part)
            if not any(is_blank(values[hole]) for hole in holes):
                shown[name] = map_scalars(part, lambda leaf: _filled(leaf, values))
            elif part in (holes[0], _Text(("", holes[0], ""))) and values[holes[0]] is not ABSENT:
                shown[name] = values[holes[0]]
            elif isinstance(part, dict) and (inner := self._in_parts(part, values)):
                shown[name] = inner
        return shown


def _holes(form: Json) -> list[Source]:
    pieces = (piece for _, leaf in leaves(form) for piece in (leaf.pieces if isinstance(leaf, _Text) else (leaf,)))
    return [piece for piece in pieces if isinstance(piece, Source)]


def _filled(leaf: Json, values: dict[Source, Json]) -> Json:
    if isinstance(leaf, _Text):
        return "".join(piece if isinstance(piece, str) else text(values[piece]) for piece in leaf.pieces)
    return values[leaf] if isinstance(leaf, Source) else leaf


class TemplateFinder:
    def __init__(self, kind: EntityType, samples: Sequence[Sample]) -> None:
        self._kind, self._samples = kind, samples

    @cached_property
    def _spelled(self) -> list[dict[Source, str]]:
        """For each sample, the text that each source gives."""
        kind, found = self._kind, []
        paths = sorted(_paths(kind, depth=2), key=len)
        for record, store in self._samples:
            spelled = {}
            for path in paths:
                value = Source(path).value(kind, record, store)
                if isinstance(value, list) and len(path) == 1:
                    spelled[Source(path, "count")] = str(len(value))
                elif is_key(value) and not is_url(value):
                    spelled.update(_spellings_of(path, value))
            found.append(spelled)
        # A field that is the same in every entity explains nothing that fixed text does not.
        own = [each for each in found[0] if len(each.path) == 1] if len({r[KEY] for r, _ in self._samples}) > 3 else []
        links = {*kind.links, *kind.parents.values()}
        idle = {each for each in own if each.path[0] not in links and len({one.get(each) for one in found}) == 1}
        return [{source: spelled for source, spelled in one.items() if source not in idle} for one in found]

    def find(self, name: str, samples: Sequence[Sample], barred: Collection[str]) -> Template | None:
        """A template that spells the field for most of these samples, from fields that are not `barred`."""
        wanted = {id(record) for record, _ in samples if record.get(name)}
        cases = [index for index, (record, _) in enumerate(self._samples) if id(record) in wanted]
        best, best_hits = Template(self._kind, ()), list[int]()
        for _ in range(3):
            missed = [index for index in cases if index not in best_hits]
            forms = (self._form(name, index, cases, barred) for index in dict.fromkeys((*missed[-2:], *missed[:1])))
            options = [self._with(best, form) for form in forms if _holes(form)]
            hits = [[i for i in cases if each(*self._samples[i]) == self._samples[i][0][name]] for each in options]
            gain = max(map(len, hits), default=0) - len(best_hits)
            if gain < min(2, len(cases)) or not gain:
                break
            best, best_hits = max(zip(options, hits, strict=True), key=lambda pair: len(pair[1]))
        return best if best.forms and len(best_hits) >= 0.6 * len(cases) else None

    def _with(self, template: Template, form: Json) -> Template:
        return Template(self._kind, tuple(sorted((*template.forms, form), key=lambda each: -len(_holes(each)))))

    def _form(self, name: str, index: int, cases: list[int], barred: Collection[str]) -> Json:
        value = self._samples[index][0][name]
        whole = {case: " ".join(text(leaf) for _, leaf in leaves(self._samples[case][0][name])) for case in cases}
        chosen: dict[str, tuple[int, Source]] = {}
        for source, spelled in self._spelled[index].items():
            if spelled and spelled in whole[index] and source.path[0] not in barred:
                support = sum(self._spelled[case].get(source, "\0") in whole[case] for case in cases)
                rival, held = chosen.get(spelled, (min(len(cases), 2) - 1, source))
                is_plainer = source.spelling == "plain" != held.spelling and len(source.path) <= len(held.path)
                if support + is_plainer > rival:
                    chosen[spelled] = (support, source)
        if not chosen:
            return value

        sources = {spelled: source for spelled, (_, source) in chosen.items()}

        def with_holes(leaf: Json) -> Json:
            if not isinstance(leaf, str):
                return sources[text(leaf)] if chosen.get(text(leaf), (0,))[0] == len(cases) else leaf
            return _holed(leaf, sources)

        return map_scalars(value, with_holes)


def _holed(sentence: str, sources: Mapping[str, Source]) -> _Text:
    origin = _ORIGIN.match(sentence)
    pieces: list[str | Source] = []
    position = 0
    for at, word in whole_words(sentence, sources, origin.end() if origin else 0):
        if sources[word].spelling != "count":
            pieces += [sentence[position:at], sources[word]]
            position = at + len(word)
    return _Text((*pieces, sentence[position:]))


class Tracer:
    """Finds templates in one entity alone. Only values too long to be there by accident count, and keys in paths."""

    def __init__(self, kind: EntityType, sample: Sample, names: Collection[str]) -> None:
        self._kind, self._sample, self._names = kind, sample, names

    @cached_property
    def _spelled(self) -> list[tuple[str, Source]]:
        paths = (path for path in _paths(self._kind, depth=2) if path[0] in self._names)
        values = ((path, Source(path).value(self._kind, *self._sample)) for path in paths)
        found = (each for path, value in values if is_key(value) for each in _spellings_of(path, value).items())
        ordered = sorted(found, key=lambda each: (len(each[0].path), each[0].spelling != "plain"))
        return [(spelled, source) for source, spelled in ordered]

    def _twin(self, name: str, barred: Collection[str]) -> str | None:
        """The entity's own id or a link's, where the field repeats it."""
        kind, record = self._kind, self._sample[0]
        for other in (*kind.key, *kind.links):
            if other in self._names and other not in barred and record.get(other) == record[name]:
                target = kind.links[other].target if other in kind.links else kind
                is_named = target.noun[-1:] and target.noun[-1] in words(name)
                if (
                    is_token(record[name])
                    or is_named
                    or (name in kind.links and kind.links[name].target is target is not kind)
                ):
                    return other
        return None

    def trace(self, name: str, barred: Collection[str]) -> Template | None:
        kind, record = self._kind, self._sample[0]
        value = record.get(name)
        if is_key(value) and (twin := self._twin(name, barred)):
            return Template(kind, (Source((twin,)),))
        if not value or not isinstance(value, str | list | dict) or name in kind.links:
            return None
        spoken = repr(value)
        found = [each for each in self._spelled if each[0] in spoken and each[1].path[0] not in barred]
        if "slug" in words(name):
            found.sort(key=lambda each: each[1].spelling != "slug")
        telling = {spelled: source for spelled, source in reversed(found) if len(spelled) > 2}
        keys = {spelled: each for spelled, each in reversed(found) if each.path[-1] in (*kind.key, *kind.links)}
        own = [each for each in record if each in self._names and each not in barred and record[each]]

        def holed(part: Json) -> Json:
            if isinstance(part, str):
                in_path = {each: source for each, source in keys.items() if any(sign + each in part for sign in "/=#(")}
                return part if is_date(part) else _holed(part, in_path | telling)
            if not isinstance(part, list | dict):
                return part
            if copied := next((each for each in own if record[each] == part), None):
                return Source((copied,))
            return (
                list(map(holed, part)) if isinstance(part, list) else {key: holed(each) for key, each in part.items()}
            )

        form = holed(value)
        return Template(kind, (form,)) if _holes(form) else None


@lru_cache(maxsize=4096)
def _spellings_of(path: tuple[str, ...], value: str | int) -> dict[Source, str]:
    if isinstance(value, int) or is_date(value):
        return {Source(path): text(value)}
    names = _TOKEN_SPELLINGS if is_token(value) else _ADDRESS_SPELLINGS if "@" in value else _TEXT_SPELLINGS
    return {Source(path, name): _SPELLINGS[name](value) for name in names}


def _paths(kind: EntityType, depth: int) -> Iterator[tuple[str, ...]]:
    """The entity's own fields, key first, and the names of those that it links to."""
    own = (name for name in kind.examples if name[0] not in "~" and name != "^key")
    names = (*kind.key, *kind.labels, *own) if depth == 2 else (*kind.key, *kind.labels[:3])
    yield from ((name,) for name in dict.fromkeys(names))
    for name in kind.examples if depth == 2 else ():
        if name not in kind.links and name[0] not in "^~" and isinstance(inner := kind.example(name), dict):
            yield from ((name, member) for member in list(inner)[:8])
    for name, link in kind.links.items() if depth else ():
        if not link.many:
            yield from ((name, *rest) for rest in _paths(link.target, depth - 1))
