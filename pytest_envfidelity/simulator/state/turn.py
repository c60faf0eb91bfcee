"""One operation being answered."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal, TypeAlias, TypeVar

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.dialect.messages import Request
from pytest_envfidelity.simulator.state.schema import EntityType, Record
from pytest_envfidelity.simulator.state.store import Store
from pytest_envfidelity.simulator.values import ABSENT, Place

T = TypeVar("T")

NO_TIME = datetime(2020, 1, 1, tzinfo=UTC)
"""The clock where neither the call nor the capture has one."""


@dataclass(eq=False, repr=False, slots=True)
class Turn:
    request: Request
    store: Store
    now: datetime
    doubts: list[str] = field(default_factory=list)
    """Each thing in the answer that the capture does not bear out."""
    given: Record = field(default_factory=dict)
    """When the capture itself is played: the values that the application generated."""
    generated: dict[str, str] = field(default_factory=dict)
    """The fields whose values were made up, and of which kind."""
    is_unfamiliar: bool = False
    """Whether the request asks in a way that the capture never did."""
    replayed: Literal["exact", "nearest"] | None = None
    subject_at: Place = ()
    identity_at: Place | None = None
    field_places: Mapping[str, Place] = field(default_factory=dict)
    _found: dict[object, Any] = field(default_factory=dict, init=False)

    def once(self, work: Callable[[Turn], T]) -> T:
        """For what an operation finds out when it looks for faults, and needs again before it writes."""
        if work not in self._found:
            self._found[work] = work(self)
        found: T = self._found[work]
        return found

    def doubt(self, reason: str, *, unfamiliar: bool = False) -> None:
        self.is_unfamiliar |= unfamiliar
        if reason not in self.doubts:
            self.doubts.append(reason)


Concern: TypeAlias = Callable[[str, EntityType, str], bool]
"""Whether a fault of a cause, in a field of a type, is worth looking for."""


def any_fault(cause: str, kind: EntityType, name: str) -> bool:
    return True


@dataclass(eq=False)
class Fault(Exception):
    """Something about a call for which the application may refuse it."""

    cause: str
    kind: EntityType | None = None
    name: str = ""
    """The field, or else the member or parameter, that is at fault."""
    value: Json = ABSENT
    member: Place = ()
    """Where the request has, or should have, that value."""
    other: Record | None = None
    """The entity that stands in the way."""
    other_kind: EntityType | None = None
    was_deleted: bool = False
    """For a missing entity: whether it once existed."""
    shared: frozenset[str] = frozenset()
    """For a duplicate: the links in which the two entities agree."""

    def kept(self) -> Fault:
        """A caught fault without its traceback, which holds every frame above it and all their values."""
        return self.with_traceback(None)
