"""What a filter parameter means by convention: a field and an operator in its name, its value, or a tree of both."""

from __future__ import annotations

import re
from dataclasses import dataclass

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator import conventions
from pytest_envfidelity.simulator.conventions import OPERATOR_OF, SYMBOLS
from pytest_envfidelity.simulator.dialect.parameters import LOGIC, Name, flattened
from pytest_envfidelity.simulator.lists.conditions import Condition, always, comparison, joined, negated
from pytest_envfidelity.simulator.lists.fields import FieldPath, resolve
from pytest_envfidelity.simulator.state.schema import EntityType
from pytest_envfidelity.simulator.values import as_list, is_date, text
from pytest_envfidelity.simulator.words import singular, squash, words

_PREFIXED = re.compile(r"(not\.)?\$?([a-z]+)[.:](.*)|(>=|<=|!~|[><~!])(.+)", re.DOTALL)
_TRIPLE = (("field", "name", "col", "column", "key", "property"), ("op", "opr", "operator"), ("value", "val", "values"))


@dataclass(frozen=True)
class Filters:
    kind: EntityType
    text_operator: str = "eq"
    """What `field=text` does in this application."""

    def read(self, name: Name, value: Json) -> Condition | None:
        logic = squash(name[-1])
        if logic in LOGIC and isinstance(value, list | dict):
            trees = value if isinstance(value, list) else [{key: member} for key, member in value.items()]
            parts = [self._tree(tree, name[:-1]) for tree in trees]
            whole = joined(filter(None, parts), any if logic == "or" else all)
            return None if None in parts else negated(whole) if logic == "not" else whole
        if isinstance(value, list) and value and all(isinstance(item, dict) and "__type" not in item for item in value):
            parts = [self._tree(tree, name) for tree in value]
            return None if None in parts else joined(filter(None, parts))
        found = self.split(name)
        return self.compare(*found, value) if found else None

    def _tree(self, tree: Json, prefix: Name) -> Condition | None:
        if not isinstance(tree, dict):
            return None
        field, operator, value = (next((tree[key] for key in keys if key in tree), None) for keys in _TRIPLE)
        if isinstance(field, str) and isinstance(operator, str):
            return self.read((field, SYMBOLS.get(operator, operator)), value)
        parts = [self.read(name, member) for name, member in with_options(dict(flattened(tree, prefix))).items()]
        return None if None in parts else joined(filter(None, parts))

    def split(self, name: Name) -> tuple[FieldPath, str | None] | None:
        """The field that a name is about, and the operator that it adds."""
        parts = tuple(word for piece in name for word in words(piece))
        while parts:
            for before, after in ((0, 0), (0, 1), (0, 2), (0, 3), (0, 4), (1, 0), (2, 0)):
                affix = "".join(parts[:before] + parts[len(parts) - after :])
                if before + after < len(parts) and (not affix or affix in OPERATOR_OF):
                    path = resolve(self.kind, parts[before : len(parts) - after])
                    if path and (len(path) == 1 or affix or not _ends_in_operator(parts)):
                        return path, OPERATOR_OF.get(affix)
            if parts[0] not in conventions.FILTER_NOISE and singular(parts[0]) not in self._own_words():
                return None
            parts = parts[1:]
        return None

    def _own_words(self) -> set[str]:
        return {*self.kind.noun, *map(singular, words(self.kind.name))}

    def compare(self, path: FieldPath, operator: str | None, value: Json) -> Condition:
        if isinstance(value, list) and operator is None and all(_operator_in(each) for each in value):
            return joined(self.compare(path, None, each) for each in value)
        if operator is None and (found := _operator_in(value)):
            negative, operator, value = found
            condition = comparison(self.kind, path, operator, value)
            return negated(condition) if negative else condition
        example = self.kind.example(path[0])
        if operator is None and value in ("all", "*", "any") and value not in self.kind.examples.get(path[0], ()):
            return always(path[0])
        is_text = (
            isinstance(example, str) and not is_date(example) and path[0] not in (*self.kind.links, *self.kind.key)
        )
        return comparison(self.kind, path, operator or (self.text_operator if is_text else "eq"), value)


def _ends_in_operator(parts: tuple[str, ...]) -> bool:
    return any("".join(parts[-length:]) in OPERATOR_OF for length in (1, 2))


def _operator_in(value: Json) -> tuple[bool, str, Json] | None:
    """`gte.5`, `not.in.(a,b)`, `is.null`, `~word` and `>=5`, as negation, operator and operand."""
    found = _PREFIXED.fullmatch(value) if isinstance(value, str) else None
    if not found:
        return None
    if found[4]:
        return False, SYMBOLS[found[4]], found[5]
    if found[2] not in OPERATOR_OF:
        return None
    operand = found[3][1:-1].replace('"', "") if found[3][:1] in ("(", "{") else found[3]
    return bool(found[1]), OPERATOR_OF[found[2]], None if found[2] == "is" and operand == "null" else operand


def with_options(sent: dict[Name, Json]) -> dict[Name, Json]:
    """Folds a regular expression's `$options` into the expression."""
    flags = {name[:-1]: text(value) for name, value in sent.items() if name[-1] == "$options"}
    if not flags:
        return sent
    return {
        name: [f"(?{flags[name[:-1]]}){text(each)}" for each in as_list(value)] if flags.get(name[:-1]) else value
        for name, value in sent.items()
        if name[-1] != "$options"
    }
