"""Values that the application makes up: ids, numbers in a sequence, tokens and clocks. Ours are seeded."""

from __future__ import annotations

import base64
import hashlib
import re
import string
from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import partial
from typing import TypeAlias
from uuid import UUID as Uuid

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.core.patterns import UUID
from pytest_envfidelity.simulator.clocks import spell
from pytest_envfidelity.simulator.lists.paging import decoded
from pytest_envfidelity.simulator.state.schema import EntityType, Record
from pytest_envfidelity.simulator.state.store import Store
from pytest_envfidelity.simulator.state.turn import Turn
from pytest_envfidelity.simulator.structs import struct
from pytest_envfidelity.simulator.values import Place, dig, is_token, map_scalars, planted, text, whole
from pytest_envfidelity.simulator.writes.templates import Source

Generator: TypeAlias = Callable[[Turn, Record], Json]

_RUN = re.compile(rf"({UUID.pattern}|[A-Za-z0-9]{{8,}})")
_GLOBAL_ID = re.compile(r"\w+:\d+")
_TRAILING_NUMBER = re.compile(r"(.*?)(\d{1,18})")
_COUNT = re.compile(r"(?<![0-9])[0-9]{1,18}(?![0-9A-Za-z])")
_FRACTION = re.compile(r"(?<=:\d\d\.)\d+")
_CLASSES = {each: pool for pool in (string.ascii_lowercase, string.ascii_uppercase, string.digits) for each in pool}
_HEX_CLASSES = {each: pool for pool in ("abcdef", string.digits) for each in pool}


@struct
class Constant:
    value: Json

    def __call__(self, turn: Turn, record: Record) -> Json:
        return self.value


@struct
class Clock:
    """The call's time, in the spelling of a recorded value, or of each clock inside one."""

    name: str
    like: Json
    trimmed: bool = False
    """Whether the application drops trailing zeros, so that its fractions vary in length."""

    def __call__(self, turn: Turn, record: Record) -> Json:
        if self.trimmed:
            turn.generated[self.name] = "trimmed-clock"
        # Each write is a little later than the last, so that writes in one instant still have an order.
        now = turn.now + timedelta(milliseconds=turn.store.writes)
        return map_scalars(self.like, partial(spell, now))


@struct
class Token:
    """A recorded value with fresh characters in each of its random parts."""

    kind: EntityType
    name: str
    like: str

    def __call__(self, turn: Turn, record: Record) -> Json:
        if self._global_prefix:
            return self._next_global_id(turn.store)
        if self._label:
            turn.generated[self.name] = self._label
        seed = f"{self.kind.name} {self.name} {turn.store.writes} {len(turn.store.table(self.kind))}"
        fresh = "".join([_random_like(piece, seed) if is_random else piece for piece, is_random in self._pieces])
        if fresh != self.like:
            return fresh
        numbered = _TRAILING_NUMBER.fullmatch(self.like)
        if numbered and not numbered[1].isalnum():
            return f"{numbered[1]}{int(numbered[2]) + turn.store.writes + 1:0{len(numbered[2])}}"
        return _random_like(self.like, seed)

    @cached_property
    def _label(self) -> str | None:
        return "uuid" if UUID.fullmatch(self.like) else "token" if is_token(self.like) else None

    @cached_property
    def _pieces(self) -> list[tuple[str, bool]]:
        """The recorded value in pieces, and whether each is random."""
        return [(piece, index % 2 == 1 and is_token(piece)) for index, piece in enumerate(_RUN.split(self.like))]

    @cached_property
    def _global_prefix(self) -> str:
        """The `Book` of an id that is `Book:12` in base64."""
        inside = decoded(self.like)
        return inside.rpartition(":")[0] if _GLOBAL_ID.fullmatch(inside) else ""

    def _next_global_id(self, store: Store) -> str:
        slot = (self.kind, self.name, "")
        last = store.highest(slot) or 0
        if not last or any(store.find(self.kind, self.name, self._global_id(last + 1))):  # a caller chose that one
            held = (decoded(text(each.get(self.name))).rpartition(":")[2] for each in store.table(self.kind).values())
            last = max((last, *(whole(each) or 0 for each in held)))
        store.set_highest(slot, last + 1)
        return self._global_id(last + 1)

    def _global_id(self, number: int) -> str:
        return base64.b64encode(f"{self._global_prefix}:{number}".encode()).decode()


@struct
class SpelledKey:
    """A key that is a field in another spelling, as `opening-hours` is of the title `Opening hours`."""

    source: Source
    otherwise: Token
    """For a create that lacks the field, or whose key is taken."""

    def __call__(self, turn: Turn, record: Record) -> Json:
        kind, name = self.otherwise.kind, self.otherwise.name
        key = self.source.value(kind, record, turn.store)
        is_free = key and isinstance(key, str) and not any(turn.store.find(kind, name, key))
        return key if is_free else self.otherwise(turn, record)


@struct
class Increment:
    """A count, alone or as the first number in a text such as `W/"3"` or `3-9f2c…`."""

    name: str

    def __call__(self, turn: Turn, record: Record) -> Json:
        held = record.get(self.name)
        if isinstance(held, str) and (found := _COUNT.search(held)):
            rest = _RUN.sub(lambda run: _random_like(run[0], held), held[found.end() :])
            return f"{held[: found.start()]}{int(found[0]) + 1}{rest}"
        return (whole(held) or 0) + 1


@struct
class Inside:
    """Renews some parts of a field's object and keeps the rest."""

    name: str
    parts: tuple[tuple[Place, Generator], ...]

    def __call__(self, turn: Turn, record: Record) -> Json:
        value = record.get(self.name)
        for place, generator in self.parts:
            value = planted(value, place, generator(turn, {self.name: dig(value, place)}))
        return value


def count_in(value: Json) -> int | None:
    """The number that `Increment` would raise."""
    found = _COUNT.search(value) if isinstance(value, str) else None
    return int(found[0]) if found else whole(value)


def clock_of(kind: EntityType, name: str, values: Sequence[Json]) -> Clock:
    """The clock that gave these values."""
    fractions = {
        found[0] for each in (*values, *kind.examples.get(name, ())) if (found := _FRACTION.search(text(each)))
    }
    trimmed = len(set(map(len, fractions))) > 1 and not any(each.endswith("0") for each in fractions)
    return Clock(name, max(values, key=lambda value: len(text(value))), trimmed and isinstance(values[0], str))


def has_token(value: Json) -> bool:
    return isinstance(value, str) and any(is_token(run) for run in _RUN.findall(value))


def _random_like(like: str, seed: str) -> str:
    noise = hashlib.shake_128(f"{seed} {like}".encode(errors="replace")).digest(max(len(like), 16))
    if UUID.fullmatch(like):
        return str(Uuid(bytes=noise[:16], version=4))
    pools = map((_HEX_CLASSES if _HEX_CLASSES.keys() >= set(like) else _CLASSES).get, like, like)
    return "".join([pool[byte % len(pool)] for pool, byte in zip(pools, noise, strict=False)])
