"""Numbers in places that have no id-like name, and the evidence on whether they are ids."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import Literal, TypeAlias, final

from pytest_envfidelity.compare.inferred.ledger import Ledger, offset_of
from pytest_envfidelity.compare.inferred.names import Field

Style: TypeAlias = Literal["field", "key", "url", "prose"]
ColumnName: TypeAlias = tuple[str, str, str]

_MOST_KEYS_CHECKED = 100
_REFERENCES = ("ref", "reference", "key")
_RARE = 5
"""In digits: so long a number is no id by chance."""


@final
class Number:
    """Two numbers in the same place of two answers."""

    __slots__ = ("column", "env", "field", "identifies", "is_named", "live", "owner", "pair", "scope", "style")

    def __init__(
        self,
        live: str,
        env: str,
        field: Field,
        style: Style,
        owner: str,
        scope: Hashable = None,
        identifies: bool = False,
        is_named: bool = False,
    ) -> None:
        self.live, self.env, self.pair = live, env, (live, env)
        self.field, self.style = field, style
        self.column: ColumnName = style, field.kind, field.column
        self.owner = owner
        """The kind of the entity that holds it. For prose, the field that holds the text."""
        self.scope = scope
        """Within one scope, a column's ids are one-to-one."""
        self.identifies = identifies
        """It is all that identifies a new entity, or a link's target."""
        self.is_named = is_named
        """Its entity has an id already, in a field or in the path."""

    @property
    def kinds(self) -> tuple[str, ...]:
        """The kinds that its name points to."""
        field = self.field
        return (field.kind, *field.likely_kinds(self.owner)) if field.person or field.relative else (field.kind,)


class Column:
    """All that one field, or one place in URLs or messages, has held."""

    def __init__(self) -> None:
        self.forward: dict[tuple[Hashable, str], str] = {}
        self.backward: dict[tuple[Hashable, str], str] = {}
        self.unequal: set[tuple[str, str]] = set()
        self.equal: set[str] = set()
        self.offsets: dict[int | None, int] = {}
        """How many of the unequal pairs are that far apart. Sequences that started apart stay apart."""
        self.plain = 0
        """How many of the equal values are no known id."""
        self.witnessed = 0
        """How many of the unequal pairs were known ids."""
        self.addressed = False
        """A request named an entity by one of its values."""

    @property
    def holds_ids(self) -> bool:
        """Whether the answers have shown that the field refers to entities, whatever its name."""
        return self.addressed or (self.witnessed > 1 and not self.is_literal())

    def is_literal(self, *, adjacent: bool = False) -> bool:
        """A field that also holds equal numbers which are no ids holds amounts."""
        return bool(self.equal) if adjacent else self.plain >= max(1, len(self.unequal))


class Columns:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._columns: dict[ColumnName, Column] = {}
        self._showing: dict[tuple[str, str], set[ColumnName]] = {}
        self.by_value: dict[str, dict[tuple[ColumnName, Hashable], Number]] = {}
        """Where each value of the application had another partner."""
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
            self.by_value.setdefault(live, {}).setdefault((name, number.scope), number)
            self._showing.setdefault(number.pair, set()).add(name)
            if number.pair not in column.unequal:
                column.unequal.add(number.pair)
                column.witnessed += number.pair in self._ledger.pairs
                offset = offset_of(live, env)
                column.offsets[offset] = column.offsets.get(offset, 0) + 1
                if column.addressed or (number.style == "url" and column.offsets[offset] > 1):
                    self._offsets.add(offset)

    def address(self, number: Number) -> None:
        """A request names an entity by this number."""
        self.of(number).addressed = True
        self._offsets.add(offset_of(*number.pair))

    def holding(self, live: str) -> Iterator[Number]:
        """The places of this value, the latest first."""
        return reversed(self.by_value.get(live, {}).values())

    def is_id(self, number: Number, *, nearby: bool = False) -> bool:
        """For unequal numbers. `nearby` says that the request or the entity itself has this pair as an id."""
        offset, column = offset_of(*number.pair), self.of(number)
        if number.field.role == "measure" or not offset:
            return False
        partners = self._partners_without_id(number)
        if number.env in partners:
            return True
        if number.style != "prose" and self._contradicted(number, column, partners):
            return False
        # Two counts are often one apart, so such ids need more evidence than others.
        adjacent = abs(offset) == 1
        known = number.pair in self._ledger.pairs or self._shown_elsewhere(number, adjacent=adjacent)
        in_step = offset in self._ledger.offsets or offset in self._offsets
        if number.style == "prose":
            return self._is_id_in_prose(number, known=known, in_step=in_step, adjacent=adjacent, nearby=nearby)
        if column.addressed and (known or in_step or not column.equal):
            return True
        refers, several = number.style != "field" or self.refers(number), len(column.unequal) > 1
        if not refers and not number.field.any_kind and column.is_literal(adjacent=adjacent):
            return False
        if known:
            identifies = number.identifies and not column.equal
            by_name = (
                refers
                or number.field.any_kind
                or ((number.field.role == "serial" or number.field.in_list) and not adjacent)
            )
            return by_name or several or nearby or identifies or (not adjacent and len(number.live) >= _RARE)
        digits = min(map(len, number.pair))
        if number.field.counter and not adjacent and (digits > 1 if several else digits > 2 and not column.equal):
            return True
        if column.equal and not (in_step and refers and not adjacent):
            return False
        # A gap that stays the same is no evidence: a wrong unit or base gives one too.
        if refers:
            return number.identifies or several or (in_step and not adjacent)
        is_only_name = not (number.field.kind or number.is_named)
        if number.field.role == "serial" and several and (is_only_name or number.field.column in _REFERENCES):
            return True
        if number.field.role == "serial" or number.field.in_list:
            return number.identifies or (in_step and (several or not adjacent))
        return number.identifies or (several and column.witnessed > 0)

    def expected(self, number: Number) -> str | None:
        """For equal numbers: the other value that the environment should have given, if this is a mapped id."""
        column = self.of(number)
        if number.field.any_kind or number.field.role == "measure":
            return None
        env = column.forward.get((number.scope, number.live), number.live)
        if env != number.live:
            mapped = Number(number.live, env, number.field, number.style, number.owner, number.scope, number.identifies)
            return env if self.is_id(mapped) else None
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
        is_kind = name.kind in self._ledger.kinds or name.kind.rpartition(" ")[2] in self._ledger.nouns
        return name.person or name.relative or (name.role != "measure" and is_kind)

    def _shown_elsewhere(self, number: Number, *, adjacent: bool) -> bool:
        """Whether a link, or a column that is taken for ids, has the same pair."""
        others = self._showing.get(number.pair, set()) - {number.column}
        if number.style == "url" and any(style == "field" for style, _, _ in others):
            return True
        return any(
            name[0] == "url" or self._columns[name].addressed or (not adjacent and name[0] == "field" and name[2])
            for name in others
        )

    def _contradicted(self, number: Number, column: Column, partners_without_id: list[str]) -> bool:
        if number.field.any_kind:
            return False
        if column.forward.get((number.scope, number.live), number.env) != number.env:
            return True
        if column.backward.get((number.scope, number.env), number.live) != number.live:
            return True
        by_kind = self._ledger.partner(number.live, number.kinds) not in (None, number.env)
        if number.style != "url" or not (by_kind or partners_without_id):
            return by_kind
        # A link may name an entity by its number, which is not its id.
        return not any(name[0] == "field" and name[2] for name in self._showing.get(number.pair, ()))

    def _partners_without_id(self, number: Number) -> list[str]:
        """The environment's names for the entity that this refers to, if its kind has a `uid` or `number` and no id."""
        kind = number.field.kind
        if not kind or kind in self._ledger.kinds:
            return []
        if partner := self._ledger.partner(number.live, (f"{kind}:uid",)):
            return [partner]
        return [
            each.env
            for each in self.holding(number.live)
            if each.identifies and not each.field.kind and each.owner == kind
            if each.live not in self.of(each).equal and self.is_id(each)
        ]

    def _is_id_in_prose(self, number: Number, *, known: bool, in_step: bool, adjacent: bool, nearby: bool) -> bool:
        column, kind_named = self.of(number), number.field.kind in self._ledger.kinds
        id_named = number.field.role in ("id", "serial")
        partner = self._ledger.partner(number.live, number.kinds)
        if known:
            return nearby or id_named or not adjacent or (kind_named and partner == number.env)
        if adjacent or partner is not None:
            return False
        if column.offsets.get(offset_of(*number.pair), 0) > 1 and not column.equal:
            return True
        return in_step and (nearby or ((id_named or kind_named) and not column.equal))
