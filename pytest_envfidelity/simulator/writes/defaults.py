"""The value of a field that a create leaves out, by analogy with the recorded create that is most like it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Hashable, Sequence

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.state.schema import EntityType, Record
from pytest_envfidelity.simulator.state.turn import Turn
from pytest_envfidelity.simulator.structs import struct
from pytest_envfidelity.simulator.values import ABSENT, Place, dig, frozen, grouped, is_blank, planted
from pytest_envfidelity.simulator.words import words
from pytest_envfidelity.simulator.writes.dependents import condition
from pytest_envfidelity.simulator.writes.generators import Generator
from pytest_envfidelity.simulator.writes.templates import Template


@struct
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

    def is_just(self, value: Json) -> bool:
        """Whether the create got this very value, with nothing of its own in it."""
        return not self.template and not self.fresh and value is not ABSENT and frozen(self.value) == frozen(value)

    def value_for(self, record: Record, turn: Turn) -> Json:
        value = self.template(record, turn.store) if self.template else self.value
        for place, generator in self.fresh:
            if dig(value, place) is not ABSENT:
                value = planted(value, place, generator(turn, record))
        return value


class Ballot:
    """Each sent field that tells the recorded outcomes apart votes for one. Without a vote, the commonest wins."""

    def __init__(self, kind: EntityType, name: str, cases: Sequence[Default]) -> None:
        self._kind, self._name = kind, name
        alike = list(grouped(cases, lambda case: case.pattern).values()) if len(cases) > 1 else [list(cases)]
        self._outcomes = [same[0] for same in alike]
        self._counts = {index: len(same) for index, same in enumerate(alike)}
        self._voters: list[tuple[str, dict[Hashable, int], int]] = []
        """A field, the outcome that goes with each of its conditions, and the weight of its vote."""
        for other in sorted({each for case in cases for each in case.sent}) if len(alike) > 1 else ():
            pairs = {
                (condition(kind, other, case.record.get(other, 1) if other in case.sent else None), index)
                for index, same in enumerate(alike)
                for case in same
            }
            if len(dict(pairs)) == len(pairs):
                self._voters.append((other, dict(pairs), 1000 if set(words(name)) & set(words(other)) else 100))

    def value_for(self, record: Record, turn: Turn, sent: Collection[str]) -> Json:
        for outcome in self._ranked(record, turn, sent) if len(self._outcomes) > 1 else self._outcomes:
            value = outcome.value_for(record, turn)
            if value is not ABSENT or is_blank(outcome.value):
                return value
        return type(self._outcomes[0].value)()

    def _ranked(self, record: Record, turn: Turn, sent: Collection[str]) -> list[Default]:
        votes = Counter(self._counts)
        for other, outcomes, weight in self._voters:
            index = outcomes.get(condition(self._kind, other, record.get(other, 1 if other in sent else None)))
            if index is not None:
                votes[index] += weight
        if sum(count >= 100 for count in votes.values()) > 1:
            turn.doubt(f"recorded creates got different defaults for `{self._name}`")
        return [self._outcomes[index] for index, _ in votes.most_common()]
