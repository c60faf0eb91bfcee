"""The value of a field that a create leaves out, by analogy with the recorded create that is most like it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.state.schema import EntityType, Record
from pytest_envfidelity.simulator.state.turn import Turn
from pytest_envfidelity.simulator.values import ABSENT, Place, dig, frozen, grouped, is_blank, planted
from pytest_envfidelity.simulator.words import words
from pytest_envfidelity.simulator.writes.dependents import condition
from pytest_envfidelity.simulator.writes.generators import Generator
from pytest_envfidelity.simulator.writes.templates import Template


@dataclass(frozen=True)
class Default:
    """What one recorded create got."""

    record: Record
    sent: set[str]
    value: Json
    template: Template | None = None
    """Set if the value holds what the create sent or was given."""
    fresh: tuple[tuple[Place, Generator], ...] = ()
    """The parts that are made anew for each entity."""

    @property
    def pattern(self) -> Hashable:
        """The same for two creates that got their values in the same way."""
        value = self.template.forms[0] if self.template else self.value
        for place, _ in self.fresh:
            value = planted(value, place, ABSENT)
        return frozen(value)

    def value_for(self, record: Record, turn: Turn) -> Json:
        value = self.template(record, turn.store) if self.template else self.value
        for place, generator in self.fresh:
            if dig(value, place) is not ABSENT:
                value = planted(value, place, generator(turn, record))
        return value


def by_analogy(
    kind: EntityType, name: str, cases: Sequence[Default], record: Record, turn: Turn, sent: Collection[str]
) -> Json:
    """Each sent field that tells the recorded outcomes apart votes for one. Without a vote, the commonest wins."""
    alike = list(grouped(cases, lambda case: case.pattern).values()) if len(cases) > 1 else [list(cases)]
    votes = Counter({index: len(same) for index, same in enumerate(alike)})
    for other in sorted({each for case in cases for each in case.sent}) if len(alike) > 1 else ():
        outcomes = {
            (condition(kind, other, case.record.get(other, 1) if other in case.sent else None), index)
            for index, same in enumerate(alike)
            for case in same
        }
        if len(dict(outcomes)) == len(outcomes):
            index = dict(outcomes).get(condition(kind, other, record.get(other, 1 if other in sent else None)))
            if index is not None:
                votes[index] += 1000 if set(words(name)) & set(words(other)) else 100
    if sum(count >= 100 for count in votes.values()) > 1:
        turn.doubt(f"recorded creates got different defaults for `{name}`")
    for index, _ in votes.most_common():
        value = alike[index][0].value_for(record, turn)
        if value is not ABSENT or is_blank(alike[index][0].value):
            return value
    return type(cases[0].value)()
