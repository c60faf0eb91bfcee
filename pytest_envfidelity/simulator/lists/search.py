"""Search boxes: words, quoted phrases, `field:value` terms, and negation with `-` or `!`."""

from __future__ import annotations

import re

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.conventions import NEVER_GROUPS
from pytest_envfidelity.simulator.lists.conditions import Condition, comparison, joined, negated
from pytest_envfidelity.simulator.lists.expressions import read_expression
from pytest_envfidelity.simulator.lists.fields import FieldPath, plain_paths, resolve
from pytest_envfidelity.simulator.lists.filters import Filters
from pytest_envfidelity.simulator.state.schema import EntityType
from pytest_envfidelity.simulator.structs import struct
from pytest_envfidelity.simulator.values import is_date, is_token, is_url, leaves, text

_TERM = re.compile(r"""([-!]?)(?:([\w.]+):\s?|(\#))?([<>=~!-]*)("[^"]*"|'[^']*'|\[[^\]]*\]|[^\s+]+)""")
_RANGE = re.compile(r"\.\.| TO ")


def text_paths(kind: EntityType) -> tuple[FieldPath, ...]:
    """The fields that hold words, other than the same in every entity."""
    return tuple(
        path
        for path in plain_paths(kind)
        if path[0] not in kind.links
        and path[0] not in NEVER_GROUPS
        and (kind.examples[path[0]].count(kind.example(path[0])) < max(len(kind.examples[path[0]]), 3))
        and any(
            isinstance(value, str) and not (is_url(value) or is_date(value) or is_token(value) or value.isdigit())
            for _, value in leaves(kind.example(path[0]))
        )
    )


@struct
class Search:
    filters: Filters
    paths: tuple[FieldPath, ...]
    term_operator: str = "contains"
    """What `field:text` does."""
    word_operator: str = "contains"
    is_settled: bool = False
    """Whether a recorded search has shown which fields count."""

    def __call__(self, value: Json) -> Condition:
        if isinstance(value, list):
            return joined(map(self, value))
        source = text(value)
        if "||$" in source and (condition := self.filters.read(("filter",), source.split("||"))):
            return condition
        return read_expression(self.filters, source) or joined(map(self._terms, source.split(" OR ")), any)

    def _terms(self, source: str) -> Condition:
        return joined(self._term(found) for found in _TERM.finditer(source) if found[0] not in ("AND", "&&"))

    def _term(self, found: re.Match[str]) -> Condition:
        negative, name, value = found[1], found[2] or (found[3] and "tag"), found[4] + found[5].strip("\"'[]")
        condition = self._flag(value) if name in ("is", "has") else self._field(name, value) if name else None
        if condition is None:
            phrase = f"{name}:{value}" if found[2] else value
            phrase = phrase.strip("*%")
            places = (comparison(self.filters.kind, path, self.word_operator, phrase) for path in self.paths)
            condition = Condition(joined(places, any).holds)
        return negated(condition) if negative else condition

    def _field(self, name: str, value: str) -> Condition | None:
        found = self.filters.split((name,))
        if not found:
            return None
        if len(ends := _RANGE.split(value)) == 2:
            bounds = zip(("ge", "le"), ends, strict=True)
            return joined(comparison(self.filters.kind, found[0], how, end) for how, end in bounds if end != "*")
        example = self.filters.kind.example(found[0][0])
        is_exact = value[:1] in "<>~!" or "," in value or isinstance(example, int | float)
        operator = "eq" if value[:1] == "=" else None if is_exact else self.term_operator
        value = value.removeprefix("=")
        condition = self.filters.compare(found[0], operator, value.removeprefix("-"))
        return negated(condition) if value.startswith("-") else condition

    def _flag(self, word: str) -> Condition | None:
        """`is:read`, `is:unread`, `is:tagged`, `has:attachment`, or a state such as `is:open`."""
        kind = self.filters.kind
        for base, wanted in ((word, True), (word.removeprefix("un"), False)):
            for name in (base, base.removesuffix("ed"), base[:-3]):
                if path := resolve(kind, (name,)):
                    return comparison(kind, path, "truthy", wanted)
        states = (path for path in plain_paths(kind) if word in kind.examples[path[0]])
        return next((comparison(kind, path, "eq", word) for path in states), None)
