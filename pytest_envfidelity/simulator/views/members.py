"""A field that holds a plain object, of which some views show more members than others."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.dialect.messages import Selection
from pytest_envfidelity.simulator.state.schema import EntityType, Record
from pytest_envfidelity.simulator.structs import struct
from pytest_envfidelity.simulator.values import ABSENT, Place, commonest, dig, planted
from pytest_envfidelity.simulator.views.analogy import Analogy, Example


@struct
class Members:
    hidden: tuple[Place, ...]
    added: dict[Place, Analogy]

    def __call__(self, value: Json, record: Record) -> Json:
        for place in self.hidden:
            holder = dig(value, place[:-1])
            if isinstance(holder, dict) and place[-1] in holder:
                value = planted(value, place[:-1], {name: each for name, each in holder.items() if name != place[-1]})
        for place, analogy in self.added.items():
            if dig(value, place) is ABSENT and isinstance(dig(value, place[:-1]), dict):
                value = planted(value, place, analogy(record))
        return value


def selected(value: Json, selection: Selection) -> Json:
    if isinstance(value, list):
        return [selected(item, selection) for item in value]
    asked = dict(selection)
    if not isinstance(value, dict) or not asked or "*" in asked:
        return value
    return {name: selected(member, asked[name]) for name, member in value.items() if name in asked}


def unshared(one: Json, other: Json, at: Place = ()) -> Iterator[Place]:
    """The members that only one of two objects has."""
    if isinstance(one, dict) and isinstance(other, dict) and one != other and len(at) < 3:
        for name in {**one, **other}:
            if name in one and name in other:
                yield from unshared(one[name], other[name], (*at, name))
            else:
                yield (*at, name)


def learn_members(kind: EntityType, name: str, examples: Sequence[Example], unsteady: Sequence[Place]) -> Members:
    """What one view does with the members that differ between views."""
    hidden, added = [], {}
    for place in unsteady:
        shown = [(record, dig(value, place)) for record, value in examples]
        if all(value is ABSENT for _, value in shown):
            hidden.append(place)
        elif all(value is not ABSENT for _, value in shown):
            others = [
                (record | {name: Members(tuple(unsteady), {})(value, record)}, dig(value, place))
                for record, value in examples
            ]
            added[place] = Analogy(kind, others, commonest(value for _, value in shown), beside=name)
    return Members(tuple(hidden), added)
