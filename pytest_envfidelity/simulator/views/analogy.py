"""A value that the capture shows only for other entities, made for one more as theirs relate to their fields."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeAlias

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.state.schema import EntityType, Record
from pytest_envfidelity.simulator.values import ABSENT, Place, dig, is_key, is_url, leaves, planted, substitute, text

Example: TypeAlias = tuple[Record, Json]
"""An entity, and the value that it was shown with."""
Rule: TypeAlias = Callable[[Record], Json]

_MOST_LEAVES = 40


class Analogy:
    def __init__(self, kind: EntityType, examples: Sequence[Example], filler: Json, beside: str = "") -> None:
        """`beside` is a field whose members are likely sources. The rules are found when first needed."""
        self._kind, self._examples, self._filler, self._beside = kind, examples, filler, beside
        self._rules: list[tuple[Place, Rule]] | None = None

    def __call__(self, record: Record) -> Json:
        if self._rules is None:
            places = [place for place, leaf in leaves(self._filler) if is_key(leaf)][:_MOST_LEAVES]
            self._rules = [(place, rule) for place in places if (rule := self._rule(place))]
        value = self._filler
        for place, rule in self._rules:
            if (made := rule(record)) is not ABSENT:
                value = planted(value, place, made)
        return value

    def _rule(self, place: Place) -> Rule | None:
        cases = [(record, leaf) for record, value in self._examples if is_key(leaf := dig(value, place))]
        if not cases or (len(cases) > 1 and all(leaf == cases[0][1] for _, leaf in cases)):
            return None
        rules = self._candidates(*cases[0], is_alone=len(cases) == 1)
        return next((rule for rule in rules if all(rule(record) == leaf for record, leaf in cases)), None)

    def _candidates(self, record: Record, leaf: Json, *, is_alone: bool) -> Iterator[Rule]:
        kind = self._kind
        names = [self._beside, *kind.key, *kind.labels, *(() if is_alone else record)]
        if is_alone and not isinstance(leaf, str):
            return
        for name in dict.fromkeys(names):
            for at, held in list(leaves(record.get(name), (name,)))[:_MOST_LEAVES]:
                if is_key(held) and text(held) == text(leaf):
                    yield partial(_copied, at, isinstance(leaf, str))
                elif name == self._beside and isinstance(held, str) and isinstance(leaf, str) and leaf in held:
                    before, _, after = held.partition(leaf)
                    yield partial(_unframed, at, before, after)
        if isinstance(leaf, str):
            named = [name for name in (*kind.key, *kind.labels) if is_key(record.get(name))]
            linked = [name for name in kind.links if is_key(record.get(name))]
            if not is_alone or is_url(leaf) or "/" in leaf:
                yield partial(_reworded, leaf, {name: text(record[name]) for name in named})
            for name in () if is_alone else kind.key[-1:]:
                before, found, after = leaf.rpartition(text(record.get(name)))
                yield from [partial(_framed, name, before, after)] if found else ()
            for name in () if is_alone else linked:
                yield partial(_reworded, leaf, {each: text(record[each]) for each in (name, *named)})


def _copied(at: Place, as_text: bool, record: Record) -> Json:
    value = dig(record, at)
    return text(value) if as_text and is_key(value) else value


def _framed(name: str, before: str, after: str, record: Record) -> Json:
    return f"{before}{text(record.get(name))}{after}"


def _unframed(at: Place, before: str, after: str, record: Record) -> Json:
    value = dig(record, at)
    return value.removeprefix(before).removesuffix(after) if isinstance(value, str) else ABSENT


def _reworded(sentence: str, words: dict[str, str], record: Record) -> Json:
    return substitute(sentence, {word: text(record[name]) for name, word in reversed(words.items()) if name in record})
