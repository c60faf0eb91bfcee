"""Makes the entities that come about on the side of a write."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.clocks import is_now
from pytest_envfidelity.simulator.dialect.messages import Event
from pytest_envfidelity.simulator.discovery.acts import Act
from pytest_envfidelity.simulator.state.schema import KEY, EntityType, Link, Record
from pytest_envfidelity.simulator.state.turn import Turn
from pytest_envfidelity.simulator.writes.members import Member
from pytest_envfidelity.simulator.writes.references import find_target, named_in

if TYPE_CHECKING:
    from pytest_envfidelity.simulator.writes.writer import Writer


@dataclass
class Offspring:
    """Of one type's writes."""

    nested: dict[EntityType, Writer] = field(default_factory=dict)
    """The linked types whose entities are made by being mentioned."""
    children: list[tuple[Writer, str, Record]] = field(default_factory=list)
    """Each child that a new entity comes with: its link to the parent, and its recorded fields."""

    def mention(self, turn: Turn, link: Link, value: Json) -> Json:
        """The sent value, with a reference in place of each entity that it describes and that had to be made."""
        writer = self.nested.get(link.target)
        if not writer:
            return value
        references = []
        for mention in named_in(value, link):
            if not find_target(mention, link, turn.store):
                fields = mention if isinstance(mention, dict) else dict.fromkeys(link.target.labels[:1], mention)
                mention = link.target.reference(_made(turn, writer, writer.intake.members(fields), {}))
            references.append(mention)
        return references if link.many else next(iter(references), None)

    def bear(self, turn: Turn, kind: EntityType, parent: Record) -> Iterator[tuple[str, Json]]:
        """Makes the children, and gives the parent's fields that name one."""
        for writer, name, recorded in self.children:
            child = _made(turn, writer, [], {**recorded, name: kind.reference(parent)})
            own = (each for each, link in kind.links.items() if link.target is writer.kind and not link.many)
            yield from ((each, writer.kind.reference(child)) for each in own)


def _made(turn: Turn, writer: Writer, members: list[Member], fixed: Record) -> Record:
    aside = Turn(turn.request, turn.store, turn.now)
    return writer.create(aside, None, members, fixed, bears=False)


def learn_offspring(spawns: Sequence[Act], causes: Mapping[Event, Act], writers: Mapping[EntityType, Writer]) -> None:
    """`causes` are the writes' own acts, by event. The children are those of the first create that shows any."""
    first: dict[EntityType, Act] = {}
    for spawn in spawns:
        cause, writer = causes[spawn.event], writers[spawn.kind]
        offspring = writers[cause.kind].offspring
        if not spawn.link:
            offspring.nested[spawn.kind] = writer
        elif first.setdefault(cause.kind, cause) is cause and len(offspring.children) < 10:
            made = {KEY, *spawn.kind.key, *spawn.kind.links, *spawn.kind.formulas, *writer.blueprint.generators}
            now = spawn.event.request.call.started
            fields = {
                name: value for name, value in spawn.after[0].items() if name not in made and not is_now(value, now)
            }
            offspring.children.append((writer, spawn.link, fields))
