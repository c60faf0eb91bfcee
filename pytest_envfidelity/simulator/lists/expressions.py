"""Filters written as expressions: SQL's `a = 'x' AND b > 2`, and its OData, RSQL and `&&` relatives."""

from __future__ import annotations

import re

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.conventions import OPERATOR_OF, SYMBOLS
from pytest_envfidelity.simulator.lists.conditions import Condition, comparison, joined, negated
from pytest_envfidelity.simulator.lists.filters import Filters

_TOKEN = re.compile(
    r"""'(?:[^']|'')*'|"[^"]*"|`[^`]*`|&&|\|\||=[a-z]+=|[!<>=?]=|<>|[!?]~|[()\[\],;<>=~]|[^\s()\[\],;<>=~!&|'"?]+"""
)
_CASE_FOLDS = re.compile(r"\b(?:to)?(?:lower|upper)\(([\w./]+)\)")
_MOST_TOKENS = 200


class _NoExpression(Exception):
    pass


def read_expression(filters: Filters, source: str) -> Condition | None:
    """None unless all of it parses and names fields of the type."""
    tokens = _TOKEN.findall(_CASE_FOLDS.sub(r"\1", source))
    if not 2 <= len(tokens) <= _MOST_TOKENS:
        return None
    parser = _Parser(filters, tokens)
    try:
        condition = parser.either()
    except _NoExpression:
        return None
    return None if parser.tokens else condition


class _Parser:
    def __init__(self, filters: Filters, tokens: list[str]) -> None:
        self._filters, self.tokens = filters, tokens[::-1]

    def _accept(self, *options: str) -> bool:
        found = bool(self.tokens) and self.tokens[-1].lower() in options
        if found:
            self.tokens.pop()
        return found

    def _next(self) -> str:
        if not self.tokens:
            raise _NoExpression
        return self.tokens.pop()

    def either(self) -> Condition:
        parts = [self._both()]
        while self._accept("or", "||", ","):
            parts.append(self._both())
        return joined(parts, any)

    def _both(self) -> Condition:
        parts = [self._single()]
        while self._accept("and", "&&", ";"):
            parts.append(self._single())
        return joined(parts)

    def _single(self) -> Condition:
        if self._accept("not"):
            return negated(self._single())
        if self._accept("("):
            inner = self.either()
            self._accept(")")
            return inner
        name = self._next()
        if name.lower() in OPERATOR_OF and self._accept("("):
            field, *operands = self._values()
            condition = self._compare(str(field), name, operands)
            return negated(condition) if self._accept("eq") and self._next() == "false" else condition
        negative, operator = self._accept("not"), self._next()
        if operator.lower() in ("pr", "exists"):
            return self._compare(name, "exists", not negative)
        if operator.lower() == "between":
            low, _, high = self._value(), self._accept("and"), self._value()
            return self._compare(name, operator, [low, high])
        negative = negative or (operator.lower() == "is" and self._accept("not"))
        condition = self._compare(name, operator, self._values() if self._accept("(", "[") else self._value())
        return negated(condition) if negative else condition

    def _values(self) -> list[Json]:
        values = [self._value()]
        while self._accept(","):
            values.append(self._value())
        self._accept(")", "]")
        return values

    def _value(self) -> Json:
        token = self._next()
        if token[0] in "'\"":
            return token[1:-1].replace("''", "'")
        return None if token.lower() == "null" else token

    def _compare(self, name: str, spelled: str, value: Json) -> Condition:
        found = self._filters.split((name,))
        operator = SYMBOLS.get(spelled) or self._filters.operator(spelled.strip("=").lower())
        if not found or not operator or name.endswith(":"):
            raise _NoExpression
        if operator == "eq" and isinstance(value, str) and "*" in (value[:1], value[-1:]):
            operator = "contains"
        if spelled.lower() in ("like", "ilike") and "%" not in str(value):
            operator = "ieq"
        return comparison(self._filters.kind, found[0], operator, value)
