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
from pytest_envfidelity.simulator.values import UUID, is_token, map_scalars, text, whole

Generator: TypeAlias = Callable[[Turn, Record], Json]

_RUN = re.compile(rf"{UUID.pattern}|[A-Za-z0-9]{{8,}}")
_GLOBAL_ID = re.compile(r"\w+:\d+")
_TRAILING_NUMBER = re.compile(r"(.*?)(\d{1,18})")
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

    def __call__(self, turn: Turn, record: Record) -> Json:
        # Each write is a little later than the last, so that writes in one instant still have an order.
        now = turn.now + timedelta(milliseconds=turn.store.writes)
        return map_scalars(self.like, lambda like: spell(now, like) if instant(like) else like)


@dataclass(frozen=True)
class Serial:
    kind: EntityType
    name: str
    as_text: bool
    within: str | None = None

    def __call__(self, turn: Turn, record: Record) -> Json:
        value = turn.store.next_number(self.kind, self.name, self.within, record)
        return str(value) if self.as_text else value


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
    name: str

    def __call__(self, turn: Turn, record: Record) -> Json:
        held = record.get(self.name)
        if isinstance(held, str):
            count, dash, rest = held.partition("-")
            return f"{(whole(count) or 0) + 1}{dash}{_random_like(rest, held)}"
        return (whole(held) or 0) + 1


def has_token(value: Json) -> bool:
    return isinstance(value, str) and any(is_token(run) for run in _RUN.findall(value))


def key_generator(kind: EntityType, name: str, examples: Sequence[Json], within: str | None) -> Generator:
    if all(whole(example) is not None for example in examples):
        return Serial(kind, name, bool(examples) and isinstance(examples[0], str), within)
    return Token(kind, name, text(next((each for each in examples if has_token(each)), examples[-1])))


def _random_like(like: str, seed: str) -> str:
    noise = hashlib.shake_128(f"{seed} {like}".encode(errors="replace")).digest(max(len(like), 16))
    if UUID.fullmatch(like):
        return str(Uuid(bytes=noise[:16], version=4))
    is_hex = all(letter in "0123456789abcdef" for letter in like)
    classes = ("abcdef", string.digits) if is_hex else _CLASSES
    pools = (next((each for each in classes if letter in each), letter) for letter in like)
    return "".join(pool[byte % len(pool)] for pool, byte in zip(pools, noise, strict=False))
