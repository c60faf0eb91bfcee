"""Where a stored UUID or time can have come from: the caller, the seed data, or one side during the probe."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cached_property, lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.clocks import ISO_TIME, instant_of
from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.core.patterns import UUID
from pytest_envfidelity.live.database.model import Snapshot

ANY_UUID = re.compile(UUID.pattern + r"|[0-9a-f]{12}[47][0-9a-f]{3}[89ab][0-9a-f]{15}", re.I)
TIME = re.sub(r"\?P<\w+>", "?:", ISO_TIME.pattern)
SLACK = 5.0
"""The seconds by which two readings of one moment may differ, as between an application and its database."""

_MARK = re.compile(rf"(?P<uuid>(?i:{ANY_UUID.pattern}))|{TIME}|(?<!\w)\d{{10,19}}(?:\.\d+)?(?!\w)", re.ASCII)
_CODE = re.compile(r"[\w-]{16,}", re.ASCII)
_DIGEST = re.compile(r"[0-9a-f]{32}|[0-9a-f]{40}|[0-9a-f]{64}|[0-9a-f]{128}", re.I)
_WORD_BREAK = re.compile(r"[-_]|(?<=[a-z]{2})(?=[A-Z][a-z]{2})")
_RUN = re.compile(r"[0-9]+|[A-Z]?[a-z]+|[A-Z]+")
_EPOCH_SECONDS = (1e9, 4e9)
_EPOCH_UNITS = (1, 1e3, 1e6, 1e9)
_TICK = max(0.001, time.get_clock_info("time").resolution)


class Stamp(NamedTuple):
    at: float
    precision: float
    """The seconds that its last digit stands for."""
    unit: float | None = None
    """For an epoch number, how many make a second."""


@lru_cache(maxsize=1 << 16)
def iso_stamp(text: str) -> Stamp | None:
    found = ISO_TIME.fullmatch(text)
    if not found or not (instant := instant_of(found)):
        return None
    digits = len((found["fraction"] or "").rstrip("0"))
    return Stamp(instant.timestamp(), 10.0**-digits if found["second"] else 60.0)


def epoch_stamp(number: float) -> Stamp | None:
    for unit in _EPOCH_UNITS:
        if _EPOCH_SECONDS[0] * unit <= number <= _EPOCH_SECONDS[1] * unit:
            return Stamp(number / unit, _TICK if number % unit else 1.0, unit)
    return None


def plain_uuid(text: str) -> str:
    return text.replace("-", "").lower()


def marks(text: str) -> Iterator[str | float]:
    """Each UUID and each instant in `text`, whatever its spelling."""
    for found in _MARK.finditer(text):
        if found["uuid"]:
            yield plain_uuid(found[0])
        elif stamp := (iso_stamp(found[0]) if ":" in found[0] else epoch_stamp(float(found[0]))):
            yield stamp.at


def text_of(snapshot: Snapshot) -> str:
    return jsonvalue.dumps_text([[*row.values()] for table in snapshot.tables.values() for row in table.rows])


def code_keys(snapshot: Snapshot) -> set[str]:
    """The primary keys that a generator makes, such as cuids: all of one length, and neither words nor digests."""
    found: set[str] = set()
    for table in (table for table in snapshot.tables.values() if len(table.key) == 1):
        keys = [row[table.key[0]] for row in table.rows]
        if not all(isinstance(key, str) and _CODE.fullmatch(key) and len(key) == len(keys[0]) for key in keys):
            continue
        if not any(_DIGEST.fullmatch(key) or ANY_UUID.fullmatch(key) for key in keys) and any(map(_is_jumbled, keys)):
            found.update(keys)
    return found


def _is_jumbled(code: str) -> bool:
    """Whether digits and letters alternate within it, as they do not in `summer-sale-2026` or `orderWasPaid`."""
    return sum(len(_RUN.findall(word)) - 1 for word in _WORD_BREAK.split(code) if word) >= 2


class History:
    """What one side held when the probe began, what it was sent, and when."""

    def __init__(self, before: Snapshot, started: float) -> None:
        self.before, self.started = before, started
        self.given: set[str | float] = set()
        """The marks and codes that the caller chose. One that it only repeats from an answer is the side's own."""
        self.skew = 0.0
        """How far the side's clock is ahead of ours, if by more than the slack."""
        self.turns: list[tuple[float, float]] = []
        """From when to when, by our clock, each step was this side's."""
        self._answered: set[str | float] = set()

    def note(self, call: Call | None, answer: Answer | None, since: float) -> None:
        """Take the step that has just ended."""
        self.turns.append((since, now := time.time()))
        if call:
            texts = (call.path, call.query_string.replace("+", " "), call.query_string, call.body.text)
            text = " ".join([*texts, *(value for _, value in call.headers)])
            self.given |= {*marks(text), *marks(unquote(text)), *_CODE.findall(text)} - self._answered
        if answer:
            self._answered.update(marks(text := answer.body.text), _CODE.findall(text))
            with suppress(ValueError, OverflowError):
                skew = parsedate_to_datetime(answer.header("date") or "").timestamp() - now
                self.skew = skew if abs(skew) > SLACK else 0.0

    @cached_property
    def seeded(self) -> frozenset[str | float]:
        return frozenset({*marks(text_of(self.before)), *code_keys(self.before)})

    def turns_at(self, stamp: Stamp) -> set[int]:
        """The steps in which the side can have read this time off a clock that shows ours."""
        blur = max(stamp.precision, _TICK)
        return {step for step, (start, end) in enumerate(self.turns) if start - blur <= stamp.at <= end + _TICK}
