"""What would have to be true for two scalars to agree: that they are one id, one clock, or text around such."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, TypeAlias, final

from pytest_envfidelity.compare.inferred.codes import Code
from pytest_envfidelity.compare.inferred.columns import Number
from pytest_envfidelity.compare.inferred.ledger import Sighting
from pytest_envfidelity.compare.inferred.names import Field
from pytest_envfidelity.compare.inferred.time.clocks import Clock


@final
@dataclass(slots=True)
class Clocks:
    live: Clock
    env: Clock
    is_whole: bool = True
    """False inside a text, which may hold several."""
    pair: ClassVar[None] = None


@final
@dataclass(slots=True)
class Echoed:
    """The application's value is one that it was sent, or a hash of one."""

    live: str
    env: str
    objection: str | None
    """None if the environment's is what that side was sent in its place."""
    parts: list[Claim] | None = None
    """What the two would claim otherwise."""

    @property
    def pair(self) -> tuple[str, str]:
        return self.live, self.env


@final
@dataclass(slots=True)
class Readings:
    """Two numbers that were read from each side's clock: how long the work took, an age, or a part of the date."""

    field: Field
    is_whole: bool = False
    """Whole numbers are often equal by chance."""
    pair: ClassVar[None] = None


@final
@dataclass(slots=True)
class Scrap:
    """Two short runs of letters and digits: known ids, the ends of two tokens, or tokens where the field says so."""

    live: str
    env: str
    field: Field

    @property
    def pair(self) -> tuple[str, str]:
        return self.live, self.env


@final
@dataclass(slots=True)
class Name:
    """Two ids that are neither plain numbers nor random, such as `PROJ-12`."""

    seen: Sighting
    parts: list[Claim] | None
    doubtful: bool = False
    """Its field is named like a serial, such as `key`, and need not hold an id."""

    @property
    def pair(self) -> tuple[str, str]:
        return self.seen.pair


Claim: TypeAlias = Sighting | Number | Clocks | Readings | Scrap | Name | Code | Echoed
"""A `Sighting` claims that two ids are partners, and a `Number` that two numbers are ids at all.

Its `pair` is the two ids, or None for a time.
"""
