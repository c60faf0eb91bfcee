"""Finds the templates that a type's entities bear out."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import product

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.simulator.dialect.layout import MARKS, OUTER
from pytest_envfidelity.simulator.state.schema import KEY, EntityType
from pytest_envfidelity.simulator.structs import Memo
from pytest_envfidelity.simulator.values import (
    frozen,
    is_date,
    is_key,
    is_token,
    is_url,
    leaves,
    map_scalars,
    text,
    whole_words,
)
from pytest_envfidelity.simulator.words import words
from pytest_envfidelity.simulator.writes.templates import SPELLINGS, Sample, Source, Template, Text, holes_in

_ORIGIN = re.compile(r"https?://[^/]*")
_TOKEN_SPELLINGS = ("plain", "short", "prefix")
_TEXT_SPELLINGS = ("plain", "slug", "lower", "snake", "quoted", "upper")
_ADDRESS_SPELLINGS = ("plain", "lower", "quoted", "md5", "sha256")


class TemplateFinder:
    def __init__(self, kind: EntityType, samples: Sequence[Sample]) -> None:
        self._kind, self._samples = kind, samples

    @cached_property
    def _spelled(self) -> list[dict[Source, str]]:
        """For each sample, the text that each source gives."""
        kind, found = self._kind, []
        sources = list(map(Source, sorted(_paths(kind, depth=2), key=len)))
        for record, store in self._samples:
            spelled = {}
            for source in sources:
                path, value = source.path, source.value(kind, record, store)
                if isinstance(value, list) and len(path) == 1:
                    spelled[Source(path, "count")] = str(len(value))
                elif is_key(value) and not is_url(value):
                    spelled.update(_spellings_of(path, value))
            found.append(spelled)
        # A field that is the same in every entity explains nothing that fixed text does not.
        own = [each for each in found[0] if len(each.path) == 1] if len({r[KEY] for r, _ in self._samples}) > 3 else []
        links = {*kind.links, *kind.parents.values()}
        idle = {each for each in own if each.path[0] not in links and len({one.get(each) for one in found}) == 1}
        for one, source in product(found, idle):
            del one[source]
        return found

    def find(self, name: str, samples: Sequence[Sample], barred: Collection[str]) -> Template | None:
        """A template that spells the field for most of these samples, from fields that are not `barred`."""
        wanted = {id(record) for record, _ in samples if record.get(name)}
        cases = [index for index, (record, _) in enumerate(self._samples) if id(record) in wanted]
        whole = {case: " ".join([text(leaf) for _, leaf in leaves(self._samples[case][0][name])]) for case in cases}
        form_of = Memo(partial(self._form, name, whole, barred))
        best, best_hits = Template(self._kind, ()), list[int]()
        for _ in range(3):
            missed = [index for index in cases if index not in best_hits]
            forms = (form_of[index] for index in dict.fromkeys((*missed[-2:], *missed[:1])))
            options = [
                self._with(best, form) for form in {frozen(each): each for each in forms}.values() if holes_in(form)
            ]
            hits = [[i for i in cases if each(*self._samples[i]) == self._samples[i][0][name]] for each in options]
            gain = max(map(len, hits), default=0) - len(best_hits)
            if gain < min(2, len(cases)) or not gain:
                break
            best, best_hits = max(zip(options, hits, strict=True), key=lambda pair: len(pair[1]))
        return best if best.forms and len(best_hits) >= 0.6 * len(cases) else None

    def _with(self, template: Template, form: Json) -> Template:
        return Template(self._kind, tuple(sorted((*template.forms, form), key=lambda each: -len(holes_in(each)))))

    def _form(self, name: str, whole: Mapping[int, str], barred: Collection[str], index: int) -> Json:
        """`whole` is the field's text in each of the samples that count."""
        value, cases = self._samples[index][0][name], list(whole)
        chosen: dict[str, tuple[int, Source]] = {}
        for source, spelled in self._spelled[index].items():
            if spelled in whole[index] and spelled and source.path[0] not in barred:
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


def _holed(sentence: str, sources: Mapping[str, Source]) -> Text:
    origin = _ORIGIN.match(sentence)
    pieces: list[str | Source] = []
    position = 0
    for at, word in whole_words(sentence, sources, origin.end() if origin else 0):
        if sources[word].spelling != "count":
            pieces += [sentence[position:at], sources[word]]
            position = at + len(word)
    return Text((*pieces, sentence[position:]))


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
        return Template(kind, (form,)) if holes_in(form) else None


@lru_cache(maxsize=4096)
def _spellings_of(path: tuple[str, ...], value: str | int) -> dict[Source, str]:
    if isinstance(value, int) or is_date(value):
        return {Source(path): text(value)}
    names = _TOKEN_SPELLINGS if is_token(value) else _ADDRESS_SPELLINGS if "@" in value else _TEXT_SPELLINGS
    return {Source(path, name): SPELLINGS[name](value) for name in names}


def _paths(kind: EntityType, depth: int) -> Iterator[tuple[str, ...]]:
    """The entity's own fields, key first, and the names of those that it links to."""
    own = (name for name in kind.examples if name[0] != OUTER and name != KEY)
    names = (*kind.key, *kind.labels, *own) if depth == 2 else (*kind.key, *kind.labels[:3])
    yield from ((name,) for name in dict.fromkeys(names))
    for name in kind.examples if depth == 2 else ():
        if name not in kind.links and name[0] not in MARKS and isinstance(inner := kind.example(name), dict):
            yield from ((name, member) for member in list(inner)[:8])
    for name, link in kind.links.items() if depth else ():
        if not link.many:
            yield from ((name, *rest) for rest in _paths(link.target, depth - 1))
