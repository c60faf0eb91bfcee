"""Numbers in a sequence: where it starts, which types share it, and whether a freed number is given again."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.discovery.history import History
from pytest_envfidelity.simulator.state.schema import EntityType, Record
from pytest_envfidelity.simulator.state.store import Numbering, Store, Table
from pytest_envfidelity.simulator.state.turn import Turn
from pytest_envfidelity.simulator.structs import struct
from pytest_envfidelity.simulator.values import is_token, text
from pytest_envfidelity.simulator.words import last_word

_NUMBERED = re.compile(r"(|\D|.*\D)(\d{1,20})", re.ASCII)
_MOST_TYPES = 30
_RANDOM_FROM = 10**9

Tables = Callable[[EntityType], Table]
Column = tuple[EntityType, str]
Draw = tuple[int, Record]
"""A record that was given a number, and the epoch before it was."""


@struct
class Serial:
    kind: EntityType
    name: str
    prefix: str | None = None
    """The text before the number, if the field is text."""
    width: int = 0
    within: str | None = None
    """The link under which each sequence starts anew."""
    floor: int = 1
    step: int = 1
    reuses: bool | None = None
    """Whether the highest number is given again once its entity is gone. None if the capture does not show it."""
    sharers: tuple[Column, ...] = ()

    def __call__(self, turn: Turn, record: Record) -> Json:
        store, slot = turn.store, self._slot(record)
        last = store.highest(slot)
        if last is None or self.sharers or (self.reuses and not self._is_held(store, last)):
            found = self._top(record, store.table, *(() if self.reuses else (store.initial,)))
            last = found if self.reuses else max(found, last or 0)
        number = max(last + self.step, self.floor)
        store.set_highest(slot, number)
        if number > _RANDOM_FROM:
            turn.generated[self.name] = "integer"
        return self._spelled(number)

    def note(self, store: Store, record: Record) -> None:
        """A number that the caller chose moves the sequence on."""
        if (last := store.highest(slot := self._slot(record))) is not None:
            store.set_highest(slot, max(last, self.number(record.get(self.name))))

    def number(self, value: Json) -> int:
        if type(value) is int:
            return value
        found = _NUMBERED.fullmatch(value) if isinstance(value, str) else None
        return int(found[2]) if found and found[1] == (self.prefix or "") else 0

    def highest_in(self, records: Iterable[Record], name: str, beside: Record) -> int:
        group = self._slot(beside)
        peers = (each for each in records if not self.within or self._slot(each) == group)
        return max((self.number(peer.get(name)) for peer in peers), default=0)

    @property
    def columns(self) -> tuple[Column, ...]:
        return ((self.kind, self.name), *self.sharers)

    def _top(self, record: Record, *tables: Tables) -> int:
        return max(self.highest_in(of(kind).values(), name, record) for kind, name in self.columns for of in tables)

    def _is_held(self, store: Store, number: int) -> bool:
        return self.kind.key == (self.name,) and text(self._spelled(number)) in store.table(self.kind)

    def _spelled(self, number: int) -> Json:
        return number if self.prefix is None else f"{self.prefix}{number:0{self.width}}"

    def _slot(self, record: Record) -> Numbering:
        return self.kind, self.name, text(record.get(self.within)) if self.within else ""


def plain_serial(kind: EntityType, name: str, values: Sequence[Json]) -> Serial | None:
    """The sequence that these values look like, if they are all numbers behind one prefix."""
    if values and all(type(value) is int for value in values):
        return Serial(kind, name)
    found = [match for value in values if isinstance(value, str) and (match := _NUMBERED.fullmatch(value))]
    if not found or len(found) < len(values) or len({match[1] for match in found}) > 1:
        return None
    if found[0][1] and is_token(found[0][0]) and not found[0][1].isalpha():
        return None
    return Serial(kind, name, found[0][1], max((len(match[2]) for match in found if match[2][0] == "0"), default=0))


def key_serial(plain: Serial, draws: Sequence[Draw], history: History) -> Serial:
    """A key is numbered whatever the capture shows. It starts where the recorded creates did."""
    floor = 1 if plain.within or not draws else plain.number(draws[0][1].get(plain.name))
    return fitted(plain, draws, history) or replace(plain, floor=floor)


def fitted(plain: Serial, draws: Sequence[Draw], history: History) -> Serial | None:
    """The first reading that gives every recorded number."""
    numbers = [plain.number(record.get(plain.name)) for _, record in draws]
    for serial in _readings(plain, numbers, history) if numbers and min(numbers) > 0 else ():
        fits = [reuses for reuses in (False, True) if _gives(replace(serial, reuses=reuses), draws, numbers, history)]
        if fits:
            return replace(serial, reuses=fits[0] if len(fits) == 1 else None)
    return None


def _readings(plain: Serial, numbers: list[int], history: History) -> Iterator[Serial]:
    kind, name = plain.kind, plain.name
    is_key = name in kind.key
    singles = (each for each, link in kind.links.items() if not link.many)
    for within in dict.fromkeys((plain.within, None) if is_key else (*kind.parents.values(), None, *singles)):
        if is_key or max(numbers) > 1:
            yield replace(plain, within=within)
    if plain.within or max(numbers) == 1:
        return
    kinds = list(islice(history.lives, _MOST_TYPES))
    if is_key:
        own = history.lives[kind].keys()
        sharers = [(each, name) for each in kinds if each.key == kind.key and own.isdisjoint(history.lives[each])]
        yield from (replace(plain, sharers=(each,)) for each in sharers)
    else:
        fields = ((each, field) for each in kinds for field in each.examples if field not in (*each.key, *each.links))
        sharers = [each for each in fields if last_word(each[1]) == last_word(name) and each != (kind, name)]
    if sharers and (is_key or len(numbers) > 1):
        yield replace(plain, sharers=tuple(sharers))
    if len(numbers) > 1:
        yield replace(plain, floor=numbers[0])
        if not is_key and numbers[1] > numbers[0]:
            yield replace(plain, step=numbers[1] - numbers[0])


def _gives(serial: Serial, draws: Sequence[Draw], numbers: list[int], history: History) -> bool:
    for (epoch, record), number in zip(draws, numbers, strict=True):
        last = 0
        for kind, name in serial.columns:
            lives = history.lives[kind].values()
            if serial.reuses:
                held = (life.at(epoch) for life in lives)
            else:
                held = (
                    each for life in lives for at, each in zip(life.epochs, life.records, strict=True) if at <= epoch
                )
            last = max(last, serial.highest_in(filter(None, held), name, record))
        if max(last + serial.step, serial.floor) != number:
            return False
    return True
