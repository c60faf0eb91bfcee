"""What the runner needs from a way of reading ids and clocks."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass, field
from typing import Protocol

from pytest_envfidelity.compare.results import NORMALISED, Difference
from pytest_envfidelity.compare.walk import Walk
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import Answer, Call, Span
from pytest_envfidelity.manifest.model import Tool
from pytest_envfidelity.trees.formats import Trees

_NOTHING_YET = dict.fromkeys(NORMALISED, 0)


@dataclass(slots=True)
class Scene:
    """One call and both answers to it."""

    ordinal: int
    call: Call
    """As the application got it."""
    sent: Call
    """As the environment got it."""
    tool: Tool | None
    live: Answer
    env: Answer
    origin: str
    """Where the application got this call."""
    live_time: Span | None
    """From the call to its answer."""
    env_time: Span | None
    origins: Container[str | None] = ()
    """All of the application's."""
    trees: Trees | None = None
    """Both bodies as they were compared, if they are no JSON and have parts. The comparer sets it."""


@dataclass(slots=True)
class Tally:
    """What one step translated or let through."""

    normalised: dict[str, int] = field(default_factory=_NOTHING_YET.copy)
    id_pairs: dict[tuple[str, str], None] = field(default_factory=dict)
    clock_gap: float | None = None
    agreeing_leaves: float | None = None
    unsettled: bool = False
    """Whether later steps may reveal something that changes the verdict."""

    @property
    def counts(self) -> dict[str, int]:
        return {name: count for name, count in self.normalised.items() if count}

    def mapped(self, live: str, env: str) -> None:
        self.normalised["ids"] += 1
        if live != env:
            self.id_pairs[live, env] = None

    def translated(self, live: str, env: str) -> None:
        if live != env:
            self.id_pairs[live, env] = None


class Reading(Protocol):
    """The ids of one probe run: it learns them, translates requests with them, and judges values by them."""

    @property
    def ids_mapped(self) -> int: ...

    @property
    def id_conflicts(self) -> int: ...

    def pair(self, live: Json, env: Json) -> None:
        """Take two values as the same id."""

    def is_mapped(self, env_id: str) -> bool:
        """Whether this id of the environment has a partner."""

    def translate(self, call: Call, tool: Tool | None, tally: Tally) -> Call:
        """`call` in the environment's ids, and without credentials."""

    def learn(self, scene: Scene, live: Json, env: Json, watched: Container[str]) -> Walk | None:
        """Learn from two bodies and the scene's headers. Gives its walk, if that is still right afterwards."""

    def walk(self, scene: Scene, live: Json, env: Json, watched: Container[str]) -> Walk:
        """Pair two bodies by what is known now. Equal strings in `watched` are to be judged too."""

    def judge(self, scene: Scene, walk: Walk, tally: Tally) -> list[Difference]: ...

    def same_header(self, scene: Scene, name: str, live: str, env: str, tally: Tally) -> bool:
        """Whether two values of a header agree once ids and clocks are allowed for."""
