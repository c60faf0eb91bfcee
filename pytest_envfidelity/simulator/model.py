"""All that is learned from a capture."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import field
from datetime import datetime

from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.core.messages import Span
from pytest_envfidelity.simulator.dialect.dialect import Dialect
from pytest_envfidelity.simulator.dialect.messages import Recollection, Route
from pytest_envfidelity.simulator.dialect.routes import Router
from pytest_envfidelity.simulator.errors.book import RuleBook
from pytest_envfidelity.simulator.operations.base import Operation
from pytest_envfidelity.simulator.state.schema import EntityType
from pytest_envfidelity.simulator.state.store import Table
from pytest_envfidelity.simulator.structs import struct
from pytest_envfidelity.simulator.trust import Trust


@struct
class Verdict:
    """How a route fared when the capture was played against the model."""

    confirmed: bool
    reason: str = ""
    ordinal: int | None = None
    """The record that contradicts it."""

    @classmethod
    def untried(cls) -> Verdict:
        return cls(False, "it never succeeded in the capture")


@struct
class Model:
    kinds: tuple[EntityType, ...]
    start: Mapping[EntityType, Table]
    operations: Mapping[Route, Operation]
    dialect: Dialect
    router: Router
    book: RuleBook
    reads: frozenset[Route]
    first_answers: Recollection
    """The reads that were made before any write."""
    unexplained: Recollection
    """The recorded errors whose cause we did not find."""
    routes_of: Mapping[int, tuple[Route, ...]]
    """The routes of each record's operations, by its ordinal."""
    origin: str
    span: Span | None
    clock: datetime
    """The time of a call that has none."""
    verdicts: Mapping[Route, Verdict] = field(default_factory=dict)
    trust: Trust = field(default_factory=Trust)

    def verdict(self, route: Route) -> Verdict:
        return self.verdicts.get(route) or Verdict.untried()

    @cached_property
    def near(self) -> Mapping[EntityType | None, frozenset[EntityType]]:
        """The types whose answers a write to each type may show in. For an unexplained write, all."""
        near: dict[EntityType | None, set[EntityType]] = {None: set(self.kinds)} | {kind: {kind} for kind in self.kinds}
        for kind in self.kinds:
            for link in kind.links.values():
                near.setdefault(link.target, {link.target}).add(kind)
        return {kind: frozenset(kinds) for kind, kinds in near.items()}
