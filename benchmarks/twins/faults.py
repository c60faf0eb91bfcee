"""Faults to plant in a twin, one in each run.

What a value is comes from the probe and its twin, never from the comparer: a value that they share is fixed, and one
that differs is an id or a clock.
"""

from __future__ import annotations

import random
import re
import string
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from itertools import chain

from pytest_envfidelity.compare.results import StepResult
from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.environment import Environment
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import Answer, Call
from twins.applications import Keys, partners, put
from twins.origins import Stamps, column_faults, echo_faults, scalars_of

FIRST_SIGHT = "wrong id, at first sight"
"""Counted apart: where nothing has shown an entity yet, a wrong id is in general just a new pair."""

_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_TIME = re.compile(r"\d{4}-\d\d-\d\d[T .]\d\d:\d\d:\d\d")
_ID_NAME = re.compile(r"(?:^|_)(?:id|pk|u?uid)s?$|[a-z]I[dD]s?$|^ID$")
_PIECE = re.compile(r"([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[A-Za-z0-9]+)")


@dataclass(frozen=True)
class Fault:
    kind: str
    position: int
    keys: Keys
    value: Json
    """What stands at `keys` instead, or the other status."""

    def planted_in(self, answer: Answer) -> Answer:
        if self.kind == "status":
            return replace(answer, status=self.value)
        return replace(answer, body=Body.of_json(put(answer.body.value, self.keys, self.value)))


@dataclass
class FaultyTwin:
    twin: Environment
    fault: Fault
    call_number: int
    """Which of the calls that it gets is answered wrongly."""
    accepts_unknown_bodies = is_recorded = True
    _calls = 0

    def reset(self, probe: str, /) -> None:
        self.twin.reset(probe)
        self._calls = 0

    def answer(self, call: Call, /) -> Answer:
        self._calls += 1
        answer = self.twin.answer(call)
        return self.fault.planted_in(answer) if self._calls - 1 == self.call_number else answer


def possible_faults(results: Sequence[StepResult], chance: random.Random) -> Iterator[Fault]:
    """Every fault that could be planted in the steps that agree."""
    history, stamps = _History(), Stamps()
    for result in results:
        live, twin, started = result.step.exchange.answer, result.answer, result.call and result.call.started
        if not live or not twin:
            continue
        places = list(partners(live.body.value, twin.body.value)) if live.body.kind == twin.body.kind == "json" else []
        call, asked = result.step.exchange.call, twin.facts.asked
        assert call is not None
        assert asked is not None
        timed = [fault for place in places for fault in stamps.faults(*place, (call, asked), chance)]
        if result.equal:
            yield from (Fault(kind, result.position, keys, value) for kind, keys, value in timed)
            sent = scalars_of(asked.body.value) if twin.status < 300 else set()
            status = chance.choice([code for code in (200, 201, 204, 400, 404, 409, 500) if code != twin.status])
            yield Fault("status", result.position, (), status)
            for keys, ours, theirs in places:
                for kind, value in chain(
                    _changes(keys, ours, theirs, history, started, chance),
                    echo_faults(theirs, sent, chance),
                    column_faults(ours, theirs, chance),
                ):
                    yield Fault(kind, result.position, keys, value)
        history.add(places)


class _History:
    """The pairs of values that earlier steps have shown."""

    def __init__(self) -> None:
        self.by_field: defaultdict[Keys, dict[Json, Json]] = defaultdict(dict)
        self.texts: set[tuple[str, str]] = set()

    def add(self, places: list[tuple[Keys, Json, Json]]) -> None:
        for keys, live, twin in places:
            if type(live) is type(twin) and type(live) in (int, str):
                self.by_field[_field(keys)].setdefault(live, twin)
                self.texts.add((str(live), str(twin)))


def _field(keys: Keys) -> Keys:
    return tuple(key for key in keys if isinstance(key, str) and not key[:1].isdigit())


def _changes(
    keys: Keys, live: Json, twin: Json, history: _History, started: datetime | None, chance: random.Random
) -> Iterator[tuple[str, Json]]:
    if keys and twin is not None:
        yield "null", None
    if isinstance(twin, dict):
        yield "member added", {**twin, "surplus": chance.choice([1, "yes", None])}
        if twin:
            dropped = chance.choice(list(twin))
            yield "member dropped", {key: member for key, member in twin.items() if key != dropped}
    elif isinstance(twin, list):
        yield from _list_changes(live, twin, chance)
    elif isinstance(twin, bool):
        yield from [("flag", not twin), ("type", int(twin))]
    elif twin is not None and keys:
        yield "type", (int(twin) if twin.isdecimal() else [twin]) if isinstance(twin, str) else str(twin)
        if live == twin and not _ID_NAME.search(str(_field(keys)[-1:] and _field(keys)[-1])):
            yield from _fixed_changes(twin, started, chance)
        elif type(live) is type(twin) and not (clock := list(_clock_changes(twin, started))):
            yield from _id_changes(keys, live, twin, history, chance)
        elif type(live) is type(twin):
            yield from clock


def _list_changes(live: Json, twin: list[Json], chance: random.Random) -> Iterator[tuple[str, Json]]:
    if twin:
        index = chance.randrange(len(twin))
        yield "list shortened", twin[:index] + twin[index + 1 :]
    if len(twin) > 1 and isinstance(live, list) and len(live) == len(twin):
        one, other = chance.sample(range(len(twin)), 2)
        fixed = [[value for _, ours, value in partners(live[at], twin[at]) if ours == value] for at in (one, other)]
        if fixed[0] != fixed[1]:
            swapped = twin.copy()
            swapped[one], swapped[other] = twin[other], twin[one]
            yield "list swapped", swapped


def _fixed_changes(value: Json, started: datetime | None, chance: random.Random) -> Iterator[tuple[str, Json]]:
    if not isinstance(value, str):
        yield "number", value + chance.choice([1, 1, -1, 2, 4, 10])
    elif _DATE.match(value):
        try:
            day = date.fromisoformat(value[:10]) + timedelta(days=chance.choice([1, -1, 7, 31]))
        except (ValueError, OverflowError):
            return
        if not (started and value[:10] == f"{started:%Y-%m-%d}"):  # a seed's stamp may be of any age
            yield "wrong fixed date", day.isoformat() + value[10:]
        yield from _clock_changes(value, started)
    else:
        words = list(re.finditer(r"[A-Za-z]{3,}", value))
        word = chance.choice(words) if words else None
        other = chance.choice(["other", "Changed", "x"])
        replaced = value[: word.start()] + other + value[word.end() :] if word and word[0] != other else value + "!"
        yield "text", chance.choice([replaced, replaced, value + " changed", value + "x"])
        if digits := [index for index, character in enumerate(value) if character in string.digits]:
            index = chance.choice(digits)
            digit = (int(value[index]) + chance.choice([1, 1, chance.randrange(1, 10)])) % 10
            yield "digit", f"{value[:index]}{digit}{value[index + 1 :]}"


def _clock_changes(value: Json, started: datetime | None) -> Iterator[tuple[str, Json]]:
    if isinstance(value, str) and _TIME.match(value):
        yield "clock format", value[:10]
        yield "clock format", value[:10] + (" " if value[10] == "T" else "T") + value[11:]
        yield "clock format", value[:-1] + "+00:00" if value.endswith("Z") else value[:19] + "Z"
    elif isinstance(value, int | float) and started:
        for unit, other in ((1, 1000), (1000, 1)):
            if abs(value / unit - started.timestamp()) < 400 * 86400:
                yield "clock format", int(value / unit * other)


def _id_changes(
    keys: Keys, live: Json, twin: Json, history: _History, chance: random.Random
) -> Iterator[tuple[str, Json]]:
    if isinstance(twin, float) or not _field(keys):
        return
    earlier = history.by_field[_field(keys)]
    ours, theirs = _PIECE.split(str(live)), _PIECE.split(str(twin))
    if len(theirs) == 3 and theirs[1] == str(twin):
        seen = earlier.get(live) == twin
        others = [value for value in earlier.values() if value != twin and type(value) is type(twin)]
        wrong = chance.choice(others) if others and chance.random() < 0.5 else type(twin)(_another(str(twin), chance))
        yield ("wrong id" if seen else FIRST_SIGHT), wrong
        if seen and live != twin:
            yield "untranslated id", live
    elif len(ours) == len(theirs) and ours[::2] == theirs[::2] and live != twin:
        if twin.startswith("http://"):
            yield "scheme", "https" + twin[4:]
        differing = [index for index in range(1, len(ours), 2) if ours[index] != theirs[index]]
        index = chance.choice(differing)
        is_id = theirs[index].isdigit() or len(theirs[index]) >= 8
        if is_id and (ours[index], theirs[index]) in history.texts and not _TIME.search(twin):
            seen = earlier.get(live) == twin or not theirs[index].isdigit()
            for kind, piece in (("wrong", _another(theirs[index], chance)), ("untranslated", ours[index])):
                text = "".join([*theirs[:index], piece, *theirs[index + 1 :]])
                yield f"{kind} id inside text" if seen else FIRST_SIGHT, text


def _another(id_text: str, chance: random.Random) -> str:
    """Another id of the same look."""
    if id_text.isdigit():
        return str(int(id_text) + chance.choice([1, 1, 2, 7, 100]))
    alphabet = sorted(set(id_text) - {"-"})
    other = "".join(character if character == "-" else chance.choice(alphabet) for character in id_text)
    return other if other != id_text else other + "0"
