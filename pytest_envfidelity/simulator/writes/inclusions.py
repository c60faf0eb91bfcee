"""Arrays that always include another field's value, as watchers include the assignee or tags repeat the name."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.dialect.layout import HIDDEN
from pytest_envfidelity.simulator.state.schema import EntityType, Record
from pytest_envfidelity.simulator.structs import struct
from pytest_envfidelity.simulator.values import as_list, is_key, number


@struct
class Inclusion:
    array: str
    source: str
    frame: dict[str, Json] | None = None
    """The other members of the element, if it is an object."""
    member: str = ""

    def element(self, record: Record) -> Json:
        value = record.get(self.source)
        return value if self.frame is None else {**self.frame, self.member: value}

    def apply(self, before: Record, record: Record) -> None:
        held = as_list(record.get(self.array))
        is_new = is_key(record.get(self.source)) and record[self.source] != before.get(self.source)
        if is_new and self.element(record) not in held:
            stale = [self.element(before)] if self.frame is not None else []
            grown = [self.element(record) if item in stale else item for item in held]
            record[self.array] = grown if grown != held else [*held, self.element(record)]


def learn_inclusions(kind: EntityType, records: Sequence[Record]) -> list[Inclusion]:
    found = []
    for array in (name for name in kind.examples if isinstance(kind.example(name), list) and name not in kind.formulas):
        having = [record for record in records if array in record]
        for candidate in _candidates(kind, array, having):
            cases = [record for record in having if is_key(record.get(candidate.source))]
            holds = sum(candidate.element(record) in as_list(record[array]) for record in cases)
            if len({record[candidate.source] for record in cases}) > 2 and holds >= 0.9 * len(cases):
                found.append(candidate)
    return found


def _candidates(kind: EntityType, array: str, records: Sequence[Record]) -> Iterator[Inclusion]:
    if link := kind.links.get(array):
        singles = (name for name, other in kind.links.items() if other.target is link.target and not other.many)
        yield from (Inclusion(array, name) for name in singles if name not in kind.formulas)
        return
    record = next((record for record in records if record[array]), {})
    for item in as_list(record.get(array))[:10]:
        for member, value in item.items() if isinstance(item, dict) and len(item) == 2 else ():
            frame = {name: each for name, each in item.items() if name != member}
            sources = (name for name, held in record.items() if held == value and is_key(held) and number(held) is None)
            yield from (Inclusion(array, name, frame, member) for name in sources if name[0] != HIDDEN)
