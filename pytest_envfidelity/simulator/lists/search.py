"""Search boxes: words, quoted phrases, `field:value` terms, and negation with `-` or `!`."""

from __future__ import annotations

import re
from dataclasses import dataclass

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.lists.conditions import Condition, comparison, joined, negated
from pytest_envfidelity.simulator.lists.expressions import read_expression
from pytest_envfidelity.simulator.lists.fields import FieldPath, plain_paths, resolve
from pytest_envfidelity.simulator.lists.filters import Filters
from pytest_envfidelity.simulator.state.schema import EntityType
from pytest_envfidelity.simulator.values import is_date, is_token, is_url, leaves, text

_TERM = re.compile(r"""([-!]?)(?:([\w.]+):)?("[^"]*"|'[^']*'|\[[^\]]*\]|[^\s+]+)""")


def text_paths(kind: EntityType) -> tuple[FieldPath, ...]:
    """The fields that hold words."""
    return tuple(
        path
        for path in plain_paths(kind)
        if path[0] not in kind.links
        and any(
            isinstance(value, str) and not (is_url(value) or is_date(value) or is_token(value) or value.isdigit())
            for _, value in leaves(kind.example(path[0]))
        )
    )


@dataclass(frozen=True)
class Search:
    filters: Filters
    paths: tuple[FieldPath, ...]
    term_operator: str = "contains"
    """What `field:text` does."""

    def __call__(self, value: Json) -> Condition:
        source = text(value)
        return read_expression(self.filters, source) or joined(map(self._term, _TERM.finditer(source)))

    def _term(self, found: re.Match[str]) -> Condition:
        negative, name, value = found[1], found[2], found[3].strip("\"'[]")
        condition = self._flag(value) if name in ("is", "has") else self._field(name, value) if name else None
        if condition is None:
            phrase = f"{name}:{value}" if name else value
            condition = joined((comparison(self.filters.kind, path, "contains", phrase) for path in self.paths), any)
            condition = Condition(condition.holds)
        return negated(condition) if negative else condition

    def _field(self, name: str, value: str) -> Condition | None:
        found = self.filters.split((name,))
        if not found:
            return None
        operator = None if value[:1] in "<>~" or "," in value else self.term_operator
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
