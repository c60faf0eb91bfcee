"""Fields that go with a state, as roles do with a flag or a closing time with `closed`. Every entity is an example."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.clocks import instant
from pytest_envfidelity.simulator.dialect.layout import HIDDEN
from pytest_envfidelity.simulator.state.schema import KEY, EntityType, Record
from pytest_envfidelity.simulator.values import ABSENT, frozen, is_blank, is_date, is_scalar
from pytest_envfidelity.simulator.words import words
from pytest_envfidelity.simulator.writes.generators import Clock, Constant, Generator

Triggers = dict[tuple[str, Hashable], dict[str, Generator]]
"""What else is set when a field comes into a condition."""

_SET = ("set",)
_FEW = 6
_STATES = frozenset({"state", "status"})


def condition(kind: EntityType, name: str, value: Json) -> Hashable:
    """A state as it is. Of any other field, only whether it is set."""
    return None if is_blank(value) else frozen(value) if is_state(kind, name, value) else _SET


def is_state(kind: EntityType, name: str, value: Json) -> bool:
    """Whether a field takes one of a few values."""
    if isinstance(value, bool) or not _STATES.isdisjoint(words(name)):
        return value is not None
    return isinstance(value, str) and kind.profile(name).are_few


def triggered_by(triggers: Triggers, name: str, value: Json) -> dict[str, Generator]:
    general = triggers.get((name, _SET if value else None), {})
    return general | triggers.get((name, frozen(value)), {})


def learn_dependents(kind: EntityType, records: Sequence[Record], born: Sequence[Record], sent: set[str]) -> Triggers:
    """`records` has each entity's versions in order, and `born` those that creates made."""
    triggers: Triggers = {}
    causes = {each: list(_readings(kind, each, records)) for each in sorted(sent) if each in kind.examples}
    for name in kind.examples if causes else ():
        if name in sent or name in kind.key or name in kind.formulas or name[0] == HIDDEN or name in kind.links:
            continue
        known = [index for index, record in enumerate(records) if name in record]
        outcomes = [_outcome(records[index][name]) for index in known]
        if not 1 < len(set(outcomes)) <= _FEW:
            continue
        shown = [records[index] for index in known]
        moved = any(a[KEY] == b[KEY] and _outcome(a[name]) != _outcome(b[name]) for a, b in pairwise(shown))
        differed = len({_outcome(record[name]) for record in born if name in record}) > 1
        entities = len({record[KEY] for record in shown})
        for cause in sorted(causes, key=lambda cause: not _are_akin(name, cause)):
            spare = 1 if _are_akin(name, cause) else 2 if moved or differed else 8
            readings = ([reading[index] for index in known] for reading in causes[cause])
            fits = (each for each in readings if len(set(zip(each, outcomes, strict=True))) == len(set(each)))
            if found := next((each for each in fits if entities >= len(set(each)) + spare), None):
                for state, record in zip(found, shown, strict=True):
                    value = record[name]
                    made = Clock(name, value) if _is_moment(value) else Constant(value)
                    triggers.setdefault((cause, state), {})[name] = made
                break
    return triggers


def _readings(kind: EntityType, name: str, records: Sequence[Record]) -> Iterator[list[Hashable]]:
    """A field's condition in each record: whether it is set, and then which of a few values it has."""
    values = [record.get(name, ABSENT) for record in records]
    yield [_SET if value else None for value in values]
    if all(map(is_scalar, values)) and len(set(values)) <= _FEW and (name not in kind.links or is_state(kind, name, 0)):
        yield [None if is_blank(value) else frozen(value) for value in values]


def _outcome(value: Json) -> Hashable:
    return _SET if _is_moment(value) else frozen(value)


def _is_moment(value: Json) -> bool:
    """A clock, and neither a bare day, which people choose, nor the zero time that stands for none."""
    moment = instant(value)
    return bool(moment and moment.year > 1970) and not (is_date(value) and len(value) == 10)


def _are_akin(name: str, other: str) -> bool:
    return bool(set(words(name)) & set(words(other)) - {"is", "id", "at", "on"})
