"""Numbers in places that have no id-like name, and the evidence on whether they are ids."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

from pytest_envfidelity.compare.inferred.ledger import Ledger, offset_of
from pytest_envfidelity.compare.inferred.names import Field

ColumnName: TypeAlias = tuple[str, str, str]

_MOST_KEYS_CHECKED = 100


@dataclass(slots=True)
class Number:
    """Two numbers in the same place of two answers."""

    live: str
    env: str
    field: Field
    style: Literal["field", "key", "url", "prose"]
    owner: str
    """The kind of the entity that holds it. For prose, the field that holds the text."""
    scope: Hashable = None
    """Within one scope, a column's ids are one-to-one."""
    identifies: bool = False
    """It is all that identifies a new entity, or a link's target."""
    pair: tuple[str, str] = dataclasses.field(init=False)
    column: ColumnName = dataclasses.field(init=False)

    def __post_init__(self) -> None:
        self.pair = self.live, self.env
        self.column = self.style, self.field.kind, self.field.column

    @property
    def kinds(self) -> tuple[str, ...]:
        """The kinds that its name points to."""
        return self.field.kind, *self.field.likely_kinds(self.owner)


@dataclass(slots=True)
class Column:
    """All that one field, or one place in URLs or messages, has held."""

    forward: dict[tuple[Hashable, str], str] = field(default_factory=dict)
    backward: dict[tuple[Hashable, str], str] = field(default_factory=dict)
    unequal: set[tuple[str, str]] = field(default_factory=set)
    equal: set[str] = field(default_factory=set)
    offsets: Counter[int | None] = field(default_factory=Counter)
    """How many of the unequal pairs are that far apart. Sequences that started apart stay apart."""
    plain: int = 0
    """How many of the equal values are no known id."""
    witnessed: int = 0
    """How many of the unequal pairs were known ids."""
    addressed: bool = False
    """A request named an entity by one of its values."""

    def is_literal(self, *, adjacent: bool = False) -> bool:
        """A field that also holds equal numbers which are no ids holds amounts."""
        return bool(self.equal) if adjacent else self.plain >= max(1, len(self.unequal))


class Columns:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._columns: dict[ColumnName, Column] = {}
        self._showing: dict[tuple[str, str], set[ColumnName]] = {}
        self._holding: dict[str, dict[tuple[ColumnName, Hashable], Number]] = {}
        self._equal_serials: set[str] = set()
        self._offsets: set[int | None] = set()
        """Those of the columns that are taken for ids."""

    def of(self, number: Number) -> Column:
        return self._columns.get(number.column) or Column()

    def record(self, number: Number) -> None:
        live, env, name = number.live, number.env, number.column
        column = self._columns.get(name) or self._columns.setdefault(name, Column())
        is_first = (number.scope, live) not in column.forward and (number.scope, env) not in column.backward
        if is_first:
            column.forward[number.scope, live], column.backward[number.scope, env] = env, live
        if live == env:
            if live not in column.equal:
                column.equal.add(live)
                column.plain += (live, env) not in self._ledger.pairs
                if number.field.role == "serial":
                    self._equal_serials.add(live)
        elif (is_first or number.field.any_kind or number.style == "prose") and number.field.role != "measure":
            self._holding.setdefault(live, {}).setdefault((name, number.scope), number)
            self._showing.setdefault(number.pair, set()).add(name)
            if number.pair not in column.unequal:
                column.unequal.add(number.pair)
                column.witnessed += number.pair in self._ledger.pairs
                column.offsets[offset := offset_of(live, env)] += 1
                if column.addressed or self._is_steady(number, column):
                    self._offsets.add(offset)

    def address(self, number: Number) -> None:
        """A request names an entity by this number."""
        self.of(number).addressed = True
        self._offsets.add(offset_of(*number.pair))

    def holds(self, live: str) -> bool:
        return live in self._holding

    def holding(self, live: str) -> Iterator[Number]:
        """Where this value of the application had another partner, the latest first."""
        return reversed(self._holding.get(live, {}).values())

    def is_id(self, number: Number, *, nearby: bool = False) -> bool:
        """For unequal numbers. `nearby` says that the request or the entity itself has this pair as an id."""
        offset, column = offset_of(*number.pair), self.of(number)
        if number.field.role == "measure" or not offset:
            return False
        # Two counts are often one apart, so such ids need more evidence than others.
        adjacent = abs(offset) == 1
        known = number.pair in self._ledger.pairs or self._shown_elsewhere(number, adjacent=adjacent)
        in_step = offset in self._ledger.offsets or offset in self._offsets
        if number.env in self._partners_without_id(number):
            return True
        if number.style == "prose":
            return self._is_id_in_prose(number, known=known, in_step=in_step, adjacent=adjacent, nearby=nearby)
        if self._contradicted(number, column):
            return False
        if column.addressed and (known or in_step or not column.equal):
            return True
        refers, several = self.refers(number) or number.style != "field", len(column.unequal) > 1
        if self._is_steady(number, column):
            return True
        if not refers and not number.field.any_kind and column.is_literal(adjacent=adjacent):
            return False
        if known:
            identifies = number.identifies and not column.equal
            return refers or several or nearby or identifies or number.field.any_kind or not adjacent
        likely = refers or number.field.role == "serial"
        if in_step and ((several and not (adjacent and column.plain)) or (likely and not adjacent)):
            return True
        return not column.equal and (number.identifies or (several and (likely or column.witnessed > 0)))

    def expected(self, number: Number) -> str | None:
        """For equal numbers: the other value that the environment should have given, if this is a mapped id."""
        column = self.of(number)
        if number.field.any_kind or number.field.role == "measure":
            return None
        env = column.forward.get((number.scope, number.live), number.live)
        if env != number.live:
            return env if self.is_id(replace(number, env=env)) else None
        if partners := self._partners_without_id(number):
            return None if number.live in partners else partners[0]
        mostly_equal = len(column.equal) > len(column.unequal) + 1
        if number.live in self._equal_serials or (mostly_equal and not self._is_keyed_by_ids(number, column)):
            return None
        if number.style == "field" and not (self.refers(number) and (column.unequal or not number.field.person)):
            return None
        partner = self._ledger.partner(number.live, number.kinds)
        return None if partner == number.live else partner

    def _is_keyed_by_ids(self, number: Number, column: Column) -> bool:
        """Whether the object is named after a kind of entity, and every key seen there is an id of that kind."""
        if number.style != "key" or not self.refers(number) or len(column.equal) > _MOST_KEYS_CHECKED:
            return False
        return all(self._ledger.partner(key, number.kinds) for key in column.equal)

    def refers(self, number: Number) -> bool:
        """Whether its name is that of a kind of entity, or of a role that one plays."""
        name = number.field
        return name.person or name.relative or (name.role != "measure" and name.kind in self._ledger.kinds)

    def _is_steady(self, number: Number, column: Column) -> bool:
        """Whether several of the column's pairs are as far apart as this one. One planted slip cannot look so."""
        offset = offset_of(*number.pair) or 0
        likely = number.field.role in ("id", "serial") or number.style in ("url", "key") or self.refers(number)
        steady = column.offsets[offset]
        return abs(offset) > 1 and (steady >= 2 if likely else steady >= 3 and not column.is_literal())

    def _shown_elsewhere(self, number: Number, *, adjacent: bool) -> bool:
        """Whether a link, or a column that is taken for ids, has the same pair."""
        others = self._showing.get(number.pair, set()) - {number.column}
        if number.style == "url" and any(style == "field" for style, _, _ in others):
            return True
        return any(
            name[0] == "url" or self._columns[name].addressed or (not adjacent and name[0] == "field" and name[2])
            for name in others
        )

    def _contradicted(self, number: Number, column: Column) -> bool:
        if number.field.any_kind:
            return False
        if column.forward.get((number.scope, number.live), number.env) != number.env:
            return True
        if column.backward.get((number.scope, number.env), number.live) != number.live:
            return True
        # A link may name an entity by its number, which is not its id.
        serials = (name for name in self._showing.get(number.pair, ()) if name[0] == "field" and name[2])
        if number.style == "url" and any(serials):
            return False
        if number.style == "url" and self._partners_without_id(number):
            return True
        return self._ledger.partner(number.live, number.kinds) not in (None, number.env)

    def _partners_without_id(self, number: Number) -> list[str]:
        """The environment's names for the entity that this refers to, if its kind has a `uid` or `number` and no id."""
        kind = number.field.kind
        if not kind or kind in self._ledger.kinds:
            return []
        if partner := self._ledger.partner(number.live, (f"{kind}:uid",)):
            return [partner]
        own = (each for each in self.holding(number.live) if each.identifies and not each.field.kind)
        return [
            each.env for each in own if each.owner == kind and each.live not in self.of(each).equal and self.is_id(each)
        ]

    def _is_id_in_prose(self, number: Number, *, known: bool, in_step: bool, adjacent: bool, nearby: bool) -> bool:
        column, kind_named = self.of(number), number.field.kind in self._ledger.kinds
        id_named = number.field.role in ("id", "serial")
        partner = self._ledger.partner(number.live, number.kinds)
        if known:
            return nearby or id_named or not adjacent or (kind_named and partner == number.env)
        if adjacent or partner is not None:
            return False
        if column.offsets[offset_of(*number.pair)] > 1 and not column.equal:
            return True
        return in_step and (nearby or ((id_named or kind_named) and not column.equal))
