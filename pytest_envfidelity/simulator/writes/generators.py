"""Values that the application makes up: ids, numbers in a sequence, tokens and clocks. Ours are seeded."""

from __future__ import annotations

import base64
import hashlib
import re
import string
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeAlias
from uuid import UUID as Uuid

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.clocks import instant, spell
from pytest_envfidelity.simulator.lists.paging import decoded
from pytest_envfidelity.simulator.state.schema import EntityType, Record
from pytest_envfidelity.simulator.state.turn import Turn
from pytest_envfidelity.simulator.values import UUID, Place, dig, is_token, map_scalars, planted, text, whole

Generator: TypeAlias = Callable[[Turn, Record], Json]

_RUN = re.compile(rf"{UUID.pattern}|[A-Za-z0-9]{{8,}}")
_GLOBAL_ID = re.compile(r"\w+:\d+")
_TRAILING_NUMBER = re.compile(r"(.*?)(\d{1,18})")
_COUNT = re.compile(r"(?<![0-9])[0-9]{1,18}(?![0-9A-Za-z])")
_FRACTION = re.compile(r"(?<=:\d\d\.)\d+")
_CLASSES = (string.ascii_lowercase, string.ascii_uppercase, string.digits)


@dataclass(frozen=True)
class Constant:
    value: Json

    def __call__(self, turn: Turn, record: Record) -> Json:
        return self.value


@dataclass(frozen=True)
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
        return map_scalars(self.like, lambda like: spell(now, like) if instant(like) else like)


@dataclass(frozen=True)
class Token:
    """A recorded value with fresh characters in each of its random parts."""

    kind: EntityType
    name: str
    like: str

    def __call__(self, turn: Turn, record: Record) -> Json:
        seed = f"{self.kind.name} {self.name} {turn.store.writes} {len(turn.store.table(self.kind))}"
        if _GLOBAL_ID.fullmatch(decoded(self.like)):
            held = (
                decoded(text(each.get(self.name))).rpartition(":")[2] for each in turn.store.table(self.kind).values()
            )
            slot = (self.kind, self.name, "")
            last = max((turn.store.highest.get(slot, 0), *(whole(each) or 0 for each in held)))
            turn.store.highest[slot] = last + 1
            return base64.b64encode(f"{decoded(self.like).rpartition(':')[0]}:{last + 1}".encode()).decode()
        if UUID.fullmatch(self.like) or is_token(self.like):
            turn.generated[self.name] = "uuid" if UUID.fullmatch(self.like) else "token"
        fresh = _RUN.sub(lambda run: _random_like(run[0], seed) if is_token(run[0]) else run[0], self.like)
        if fresh != self.like:
            return fresh
        numbered = _TRAILING_NUMBER.fullmatch(self.like)
        if numbered and not numbered[1].isalnum():
            return f"{numbered[1]}{int(numbered[2]) + turn.store.writes + 1:0{len(numbered[2])}}"
        return _random_like(self.like, seed)


@dataclass(frozen=True)
class Increment:
    """A count, alone or as the first number in a text such as `W/"3"` or `3-9f2c…`."""

    name: str

    def __call__(self, turn: Turn, record: Record) -> Json:
        held = record.get(self.name)
        if isinstance(held, str) and (found := _COUNT.search(held)):
            rest = _RUN.sub(lambda run: _random_like(run[0], held), held[found.end() :])
            return f"{held[: found.start()]}{int(found[0]) + 1}{rest}"
        return (whole(held) or 0) + 1


@dataclass(frozen=True)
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
    is_hex = all(letter in "0123456789abcdef" for letter in like)
    classes = ("abcdef", string.digits) if is_hex else _CLASSES
    pools = (next((each for each in classes if letter in each), letter) for letter in like)
    return "".join(pool[byte % len(pool)] for pool, byte in zip(pools, noise, strict=False))
