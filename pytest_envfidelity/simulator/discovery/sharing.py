"""Holds once what a long capture says many times. An entity is spelled out again by each call that touches it."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from operator import is_

from pytest_envfidelity.core.jsonvalue import CONTAINERS, Json
from pytest_envfidelity.simulator.state.schema import Record

_RECENT = 4096


def scalar_sharer() -> Callable[[Json], None]:
    """A function that swaps each text and integer in a value for an equal one that it met lately, in place."""
    recent = lru_cache(maxsize=_RECENT)(lambda scalar: scalar)

    def share(value: Json) -> None:
        pending = [value] if isinstance(value, CONTAINERS) else []
        for holder in pending:
            for step, member in holder.items() if isinstance(holder, dict) else enumerate(holder):
                if type(member) is str or type(member) is int:
                    holder[step] = recent(member)
                elif isinstance(member, CONTAINERS):
                    pending.append(member)

    return share


def are_twins(one: Record, other: Record) -> bool:
    """Whether either can stand for the other. `==` would take 1 for true, and overlook the order of members."""
    return len(one) == len(other) and all(map(is_, one.values(), other.values())) and list(one) == list(other)
