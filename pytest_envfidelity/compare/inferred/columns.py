"""Numbers in places that have no id-like name, and the evidence on whether they are ids."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from pytest_envfidelity.compare.inferred.ledger import Ledger, offset_of
from pytest_envfidelity.compare.inferred.names import Field


@dataclass(slots=True)
class Number:
    """Two numbers in the same place of two answers."""

    live: str
    env: str
    field: Field
    style: Literal["field", "key", "url", "prose"]
    owner: str
    """The kind of the entity that holds it."""
    scope: Hashable = None
    """Within one scope, a column's ids are one-to-one."""
    kinds: tuple[str, ...] = ()
    """The kinds that its name points to."""
    identifies: bool = False
    """It is all that identifies a new entity, or a link's target."""

    @property
    def pair(self) -> tuple[str, str]:
        return self.live, self.env

    @property
    def column(self) -> tuple[str, str, str]:
        general = self.field.kind and not self.field.relative and self.style != "key"
        return self.style, self.field.kind + self.field.column, "" if general else self.owner


@dataclass(slots=True)
class Column:
    """All that one field, or one place in URLs or messages, has held."""

    first: Number
    forward: dict[tuple[Hashable, str], str] = field(default_factory=dict)
    backward: dict[tuple[Hashable, str], str] = field(default_factory=dict)
    unequal: set[tuple[str, str]] = field(default_factory=set)
    equal: set[str] = field(default_factory=set)
    plain: int = 0
    """How many of the equal values are no known id."""
    witnessed: int = 0
    """How many of the unequal pairs were known ids."""
    addressed: bool = False
    """A request named an entity by one of its values."""


class Columns:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._columns: dict[tuple[str, str, str], Column] = {}
        self._styles: dict[tuple[str, str], set[str]] = {}
        self._holding: dict[str, list[tuple[Column, Number]]] = {}
        self._equal_serials: set[str] = set()

    def record(self, number: Number) -> None:
        live, env, name = number.live, number.env, number.column
        column = self._columns.get(name) or self._columns.setdefault(name, Column(number))
        is_first = (number.scope, live) not in column.forward and (number.scope, env) not in column.backward
        if is_first:
            column.forward[number.scope, live], column.backward[number.scope, env] = env, live
        if live == env:
            if live not in column.equal:
                column.equal.add(live)
                column.plain += number.pair not in self._ledger.pairs
                if number.field.role == "serial":
                    self._equal_serials.add(live)
        elif is_first or number.field.any_kind:
            column.witnessed += number.pair not in column.unequal and number.pair in self._ledger.pairs
            column.unequal.add(number.pair)
            self._styles.setdefault(number.pair, set()).add(number.style)
            if is_first:
                self._holding.setdefault(live, []).append((column, number))

    def holding(self, live: str) -> Iterator[tuple[Column, Number]]:
        """Where this value of the application had another partner, the latest first."""
        return reversed(self._holding.get(live, ()))

    def is_id(self, number: Number, *, nearby: bool = False) -> bool:
        """For unequal numbers. `nearby` says that the request or the entity itself has this pair as an id."""
        offset = offset_of(*number.pair) or 0
        column = self._columns.get(number.column) or Column(number)
        if number.field.role == "measure" or not offset:
            return False
        known = number.pair in self._ledger.pairs or self._styles.get(number.pair, set()) >= {"url", "field"}
        # Two counts are often one apart, so such ids need more evidence than others.
        adjacent = abs(offset) == 1
        if number.style == "prose":
            return self._is_id_in_prose(number, column, known=known, adjacent=adjacent, nearby=nearby)
        if self._contradicted(number, column, nearby=nearby):
            return False
        if column.addressed:
            return True
        refers = self.refers(number) or number.style != "field"
        several = len(column.unequal) > 1
        if not refers and not number.field.any_kind and _is_literal(column, adjacent=adjacent):
            return False
        if known:
            return refers or several or nearby or not adjacent
        if number.identifies and not column.equal:
            return True
        likely = refers or number.field.role == "serial"
        if offset in self._ledger.offsets:
            return (several and not (adjacent and column.plain)) or (likely and not adjacent)
        return not column.equal and (several and (likely or column.witnessed > 0))

    def expected(self, number: Number) -> str | None:
        """For equal numbers: the other value that the environment should have given, if this is a mapped id."""
        column = self._columns.get(number.column)
        if number.style == "prose" or number.field.any_kind or number.field.role == "measure":
            return None
        env = column.forward.get((number.scope, number.live)) if column else None
        if env in (None, number.live) and number.live not in self._equal_serials:
            holds_ids = number.style != "field" or (column is not None and len(column.unequal) > column.plain - 1 >= 0)
            env = self._ledger.partner(number.live, number.kinds) if holds_ids or self.refers(number) else None
            return env if env != number.live and not (column and len(column.equal) > len(column.unequal) + 1) else None
        if env is None or env == number.live:
            return None
        first = Number(number.live, env, number.field, number.style, number.owner, number.scope, number.kinds)
        return env if self.is_id(first) else None

    def is_literal(self, number: Number) -> bool:
        column = self._columns.get(number.column)
        return column is not None and _is_literal(column, adjacent=False)

    def refers(self, number: Number) -> bool:
        """Whether its name is that of a kind of entity, or of a role that one plays."""
        field = number.field
        return field.person or field.relative or (field.role == "other" and field.kind in self._ledger.kinds)

    def _contradicted(self, number: Number, column: Column, *, nearby: bool) -> bool:
        if number.field.any_kind:
            return False
        if column.forward.get((number.scope, number.live), number.env) != number.env:
            return True
        if column.backward.get((number.scope, number.env), number.live) != number.live:
            return True
        if nearby or number.field.role == "serial" or "field" in self._other_styles(number):
            return False
        return self._ledger.partner(number.live, number.kinds) not in (None, number.env)

    def _other_styles(self, number: Number) -> set[str]:
        return self._styles.get(number.pair, set()) - {number.style}

    def _is_id_in_prose(self, number: Number, column: Column, *, known: bool, adjacent: bool, nearby: bool) -> bool:
        named = number.field.role in ("id", "serial") or number.field.kind in self._ledger.kinds
        if known:
            return nearby or (named and number.field.role != "other") or not adjacent or (named and not column.equal)
        in_step = offset_of(*number.pair) in self._ledger.offsets and not adjacent
        if not in_step or self._ledger.partner(number.live, number.kinds) is not None:
            return False
        return nearby or (named and not column.equal) or (len(column.unequal) > 1 and not column.equal)


def _is_literal(column: Column, *, adjacent: bool) -> bool:
    """A field that also holds equal numbers which are no ids holds amounts."""
    return bool(column.equal) if adjacent else column.plain >= max(1, len(column.unequal))
