"""What a filter parameter means by convention: a field and an operator in its name, its value, or a tree of both."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import field
from functools import partial

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.simulator import conventions
from pytest_envfidelity.simulator.clocks import instant
from pytest_envfidelity.simulator.conventions import OPERATOR_OF, SYMBOLS
from pytest_envfidelity.simulator.dialect.parameters import Name, flattened
from pytest_envfidelity.simulator.lists.conditions import (
    Condition,
    always,
    comparison,
    joined,
    linked_from,
    negated,
)
from pytest_envfidelity.simulator.lists.fields import FieldPath, plain_paths, resolve
from pytest_envfidelity.simulator.lists.names import Named, bound_in, take_apart
from pytest_envfidelity.simulator.state.schema import EntityType
from pytest_envfidelity.simulator.structs import Memo, struct
from pytest_envfidelity.simulator.values import as_list, is_date, is_token, number, text
from pytest_envfidelity.simulator.words import noun, squash, words

_PREFIXED = re.compile(r"(not\.|\$not:)?\$?([a-z]+)(?:[.:]|(?=\d{4}-\d\d))(.*)|(>=|<=|><|!=|!~|[><~!])(.+)", re.DOTALL)
_GROUP_MEMBER = re.compile(r"(?:[^,()]|\((?:[^()]|\([^()]*\))*\))+")
_TRIPLE = (
    ("field", "name", "col", "column", "key", "property", "attribute", "path"),
    ("op", "opr", "operator", "comparator", "type"),
    ("value", "val", "values"),
)
_GROUPS = {"and": "and", "must": "and", "or": "or", "should": "or", "not": "not", "nor": "nor", "mustnot": "nor"}
_NEGATIONS = ("not", "none", "mustnot")
_BEFORE_EQUALS = {">": "ge", "<": "le", "!": "ne"}
"""In `size>=2`, the name ends in half of the operator."""


@struct
class Filters:
    kind: EntityType
    text_operator: str = "eq"
    """What `field=text` does in this application."""
    operators: dict[str, str] = field(default_factory=dict)
    """The spellings that this application uses for another operator than most do."""
    clock: FieldPath | None = None
    """The field that `since` and `until` are about, if the capture shows it."""
    others: tuple[EntityType, ...] = ()
    """The types that may link to this one."""

    def read(self, name: Name, value: Json) -> Condition | None:
        logic = _GROUPS.get(squash(name[-1]))
        if logic and isinstance(value, str) and value[:1] + value[-1:] == "()":
            value = [_dotted(member) for member in _GROUP_MEMBER.findall(value[1:-1])]
        if logic and isinstance(value, list | dict) and not self.kind.field_named(name[-1]):
            trees = value if isinstance(value, list) else [{key: member} for key, member in value.items()]
            outer = name[:-2] if squash("".join(name[-2:-1])) == "not" else name[:-1]
            whole = _together((self._tree(tree, outer) for tree in trees), is_either=logic in ("or", "nor"))
            return negated(whole) if whole and (logic in ("not", "nor")) == (outer == name[:-1]) else whole
        if isinstance(value, list) and value:
            if all(isinstance(item, dict) and "__type" not in item for item in value):
                return _together(self._tree(tree, name) for tree in value)
            if len(value) == 3 and not self.split(name) and isinstance(value[0], str):
                return self._triple(value[0], text(value[1]), value[2]) or self._fieldless(name, value)
        for at, piece in enumerate(name[:-1]):
            if squash(piece) in _NEGATIONS:
                inner = self.read((*name[:at], *name[at + 1 :]), value)
                return inner and negated(inner)
        found = self.split(name)
        return self.compare(*found, value) if found else self._fieldless(name, value)

    def _tree(self, tree: Json, prefix: Name) -> Condition | None:
        if not isinstance(tree, dict):
            return None
        about, how, what = (next((key for key in keys if key in tree), "") for keys in _TRIPLE)
        if isinstance(tree.get(about), str) and len(tree) > 1 and self.split((tree[about],)):
            if isinstance(tree.get(how), str):
                return self._triple(tree[about], tree[how], tree.get(what, True))
            rest = {key: member for key, member in tree.items() if key != about}
            tree, prefix = {tree[about]: rest.get(what, next(iter(rest.values())))}, ()
        return _together(
            self.read(name, member) for name, member in with_options(dict(flattened(tree, prefix))).items()
        )

    def _triple(self, name: str, spelled: str, value: Json) -> Condition | None:
        found, operator = self.split((name,)), SYMBOLS.get(spelled) or self.operator(squash(spelled))
        return comparison(self.kind, found[0], operator, value) if found and operator else None

    def _fieldless(self, name: Name, value: Json) -> Condition | None:
        """A range, a list of keys, or a field that only a linked type has."""
        kind, last = self.kind, squash(name[-1])
        if bound := bound_in(name):
            path = self.clock or next(self._clocks(), None) if instant(value) else kind.key[-1:]
            is_bound = path and (instant(value) or number(value) is not None)
            return comparison(kind, path, self.operators.get(last, bound), value) if path and is_bound else None
        if last in ("ids", "include", "exclude", "keys") and kind.key and (last == "keys" or lists_keys(value)):
            return comparison(kind, kind.key[-1:], "nin" if last == "exclude" else "in", value)
        parts = tuple(word for piece in name for word in words(piece) if word not in conventions.FILTER_NOISE)
        for through, link in kind.links.items() if parts else ():
            path = None if link.many else resolve(link.target, parts)
            if path and path[0] in link.target.links and link.target is not kind:
                return self.compare((through, *path), None, value)
        for other in self.others:
            back = next((each for each, link in other.links.items() if link.target is kind and not link.via), None)
            if back and parts and noun("_".join(parts[: len(other.noun)])) == other.noun:
                rest = parts[len(other.noun) :]
                rest = (*other.key[-1:], *rest) if not rest or "".join(rest) in OPERATOR_OF else rest
                inner = Filters(other, self.text_operator, self.operators).read(rest, value) if rest else None
                return inner and linked_from(kind, other, back, inner)
        return None

    def _clocks(self) -> Iterator[FieldPath]:
        """The type's dates. One that callers set is likelier to be asked about than one that the server keeps."""
        kept = conventions.CREATED | conventions.UPDATED
        dates = (path for path in plain_paths(self.kind) if instant(self.kind.example(path[0])))
        yield from sorted(dates, key=lambda path: bool(kept.intersection(words(path[0]))))

    @cached_property
    def named(self) -> Memo[Name, Named | None]:
        return Memo(partial(take_apart, self.kind))

    def split(self, name: Name) -> tuple[FieldPath, str | None] | None:
        """The field that a name is about, and the operator that it adds."""
        found = self.named[name]
        if not found:
            return None
        return found.path, self.operator(found.affix) or SYMBOLS.get(name[-1]) or _BEFORE_EQUALS.get(name[-1][-1:])

    def operator(self, spelled: str) -> str | None:
        return self.operators.get(spelled) or OPERATOR_OF.get(spelled)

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


def lists_keys(value: Json) -> bool:
    pieces = [piece for each in as_list(value) for piece in text(each).split(",")]
    return bool(pieces) and all(piece.isdigit() or is_token(piece) for piece in pieces)


def _together(conditions: Iterable[Condition | None], *, is_either: bool = False) -> Condition | None:
    parts = list(conditions)
    return None if None in parts else joined(filter(None, parts), any if is_either and parts else all)


def _dotted(member: str) -> Json:
    """`size.gt.2` or `and(a.eq.1,b.eq.2)`, as the parameter that it would be on its own."""
    name, _, rest = member.partition("(")
    if name in _GROUPS:
        return {name: f"({rest}"}
    name, _, rest = member.partition(".")
    return {name: rest}


def _operator_in(value: Json) -> tuple[bool, str, Json] | None:
    """`gte.5`, `not.in.(a,b)`, `is.null`, `ge2020-01-01`, `~word` and `>=5`, as negation, operator and operand."""
    found = _PREFIXED.fullmatch(value) if isinstance(value, str) else None
    if not found:
        return None
    if found[4] == "><":
        return False, "between", found[5].split("|")
    if found[4]:
        return False, SYMBOLS[found[4]], found[5]
    if found[2] not in OPERATOR_OF:
        return None
    operand = found[3][1:-1].replace('"', "") if found[3][:1] in ("(", "{") else found[3]
    return bool(found[1]), OPERATOR_OF[found[2]], None if found[2] == "is" and operand == "null" else operand


def with_options(sent: dict[Name, Json]) -> dict[Name, Json]:
    """Folds a regular expression's `$options` into the expression, and drops a comparison's `mode`."""
    options = [name for name in sent if len(name) > 1 and (name[-1] == "$options" or sent[name] == "insensitive")]
    if not options:
        return sent
    flags = {name[:-1]: text(sent[name]) for name in options if name[-1] == "$options"}
    return {
        name: [f"(?{flags[name[:-1]]}){text(each)}" for each in as_list(value)] if flags.get(name[:-1]) else value
        for name, value in sent.items()
        if name not in options
    }
