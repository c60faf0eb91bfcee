"""How strictly answers are compared."""

from __future__ import annotations

from collections.abc import Callable, Container
from dataclasses import dataclass, field, replace
from typing import Literal, Protocol

from pytest_envfidelity.compare.results import Difference
from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.credentials.supplied import Supplied
from pytest_envfidelity.trees.formats import Trees


@dataclass(frozen=True, slots=True)
class Judged:
    """One compared step, as rules and accepted changes see it."""

    probe: str
    """The probe's file name."""
    ordinal: int
    tool: str | None
    live: Answer
    env: Answer | None
    differences: tuple[Difference, ...]
    compare_bodies: Callable[[Body, Body], list[Difference]]
    """Compares two rewritten bodies with the ids known now. It learns and counts nothing."""
    ids: str = "inferred"
    """The reading in force."""
    call: Call | None = None
    """As the application got it."""
    id_pairs: Container[tuple[str, str]] = ()
    """The unequal (application, environment) ids that the probe has shown so far."""
    written: tuple[Body, Body] | None = None
    """Where two bodies were read as trees: the bodies themselves. The answers then hold the trees, as JSON."""
    has_optional_indexes: bool = False

    def with_trees(self, trees: Trees | None) -> Judged:
        if trees is None or self.env is None:
            return self
        live, env = (
            replace(answer, body=Body.of_json(tree, answer.body.content_type))
            for answer, tree in ((self.live, trees.live), (self.env, trees.env))
        )
        written = self.live.body, self.env.body
        return replace(self, live=live, env=env, written=written, has_optional_indexes=trees.has_optional_indexes)


@dataclass(frozen=True, slots=True)
class Excused:
    remaining: tuple[Difference, ...]
    rules_used: tuple[str, ...] = ()
    accepted_used: tuple[str, ...] = ()


class Leniency(Protocol):
    """The user's rules and accepted changes. It sees every compared step, equal or not, and keeps no state."""

    def excuse(self, step: Judged, /) -> Excused: ...


@dataclass(frozen=True, slots=True)
class CompareOptions:
    ids: Literal["named", "inferred"] = "inferred"
    headers: bool = False
    """Also compare response headers."""
    exact: bool = False
    """For two copies of one database: sequence ids must be equal, and clocks lie within `clock_window`."""
    clock_window: float = 3600.0
    """In seconds."""
    timeout: float = 30.0
    """How many seconds to wait for the outcome of polls, or for the events of a stream."""
    timings: bool = True
    """Let a whole number that times the server differ, if it fits into its call."""
    leniency: Leniency | None = None
    secrets: Supplied = field(default_factory=Supplied)
