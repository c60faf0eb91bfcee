"""What an update changes besides the members that it sends."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator import conventions
from pytest_envfidelity.simulator.clocks import instant, is_now
from pytest_envfidelity.simulator.discovery.acts import Act
from pytest_envfidelity.simulator.state.schema import KEY, EntityType, Record
from pytest_envfidelity.simulator.state.turn import Turn
from pytest_envfidelity.simulator.values import ABSENT, as_list, frozen, is_blank, is_scalar, leaves, text, whole
from pytest_envfidelity.simulator.words import words
from pytest_envfidelity.simulator.writes.codecs import Sent, upserted
from pytest_envfidelity.simulator.writes.generators import Clock, Constant, Generator, Increment, Token, has_token
from pytest_envfidelity.simulator.writes.members import Member

Triggers = dict[tuple[str, Hashable], dict[str, Generator]]
"""What else is set when a field takes a value, as a closing time is with the state `closed`."""


@dataclass(frozen=True)
class Change:
    """One entity through one recorded update."""

    act: Act
    members: list[Member]
    before: Record
    after: Record

    @property
    def sent(self) -> set[str]:
        return {member.field for member in self.members if member.field}

    def moved(self, name: str) -> bool:
        return bool(self.before.get(name, ABSENT) != self.after.get(name, ABSENT))

    def stamped(self, name: str) -> bool:
        return any(is_now(leaf, self.act.event.request.call.started) for _, leaf in leaves(self.after.get(name)))


@dataclass
class Effects:
    """Of one route."""

    always: dict[str, Generator] = field(default_factory=dict)
    appends: dict[str, dict[str, Json]] = field(default_factory=dict)
    """Arrays that gain an object made of the sent members, with the recorded object for what is not sent."""
    replaces: bool = False
    """Whether fields that are not sent go back to their defaults."""

    def apply(self, kind: EntityType, record: Record, members: list[Member], turn: Turn) -> None:
        sent = {member.name: member.value for member in members}
        for name, like in self.appends.items():
            item = {key: sent.get(key, value) for key, value in like.items()}
            record[name] = upserted(Sent(kind, name, [item], record.get(name), turn.store))
        for name, generator in self.always.items():
            record[name] = (
                turn.given[name]
                if name in turn.given and not isinstance(generator, Constant)
                else generator(turn, record)
            )


def learn_effects(kind: EntityType, changes: Sequence[Change], writable: set[str], triggers: Triggers) -> Effects:
    """Also adds to the type's `triggers`."""
    effects = Effects()
    moved = dict.fromkeys(name for each in changes for name in (*each.after, *each.before) if each.moved(name))
    for name in moved:
        unsent = [each for each in changes if name not in each.sent]
        movers = [each for each in unsent if each.moved(name)]
        if name == KEY or name in kind.key:
            continue
        if generator := _renewal(kind, name, changes):
            effects.always[name] = generator
        elif not movers or name in kind.formulas or (name not in movers[0].before and _unread(kind, name, movers[0])):
            continue
        elif item := _appended(name, movers[0]):
            effects.appends[name] = item
        elif (
            movers[0].act.event.route.method == "PUT"
            and name in writable
            and is_blank(movers[0].after.get(name) or None)
            and movers[0].sent
        ):
            effects.replaces = True
        elif not _triggered(kind, name, movers, triggers):
            values = {frozen(each.after.get(name, ABSENT)) for each in unsent}
            if len(values) == 1 and (len(movers) > 1 or not movers[0].sent):
                effects.always[name] = _setter(name, movers[0])
            elif len(movers) == len(changes) and all(isinstance(each.after.get(name), bool) for each in movers):
                effects.always[name] = lambda turn, record, name=name: not record.get(name)  # type: ignore[misc]
            elif not movers[0].sent and movers[0].stamped(name):
                effects.always[name] = _setter(name, movers[0])
    if not changes:
        effects.always = usual_stamps(kind)
    return effects


def usual_stamps(kind: EntityType) -> dict[str, Generator]:
    names = (name for name in kind.examples if conventions.UPDATED.intersection(words(name)))
    return {name: Clock(name, kind.example(name)) for name in names if instant(kind.example(name))}


def _unread(kind: EntityType, name: str, change: Change) -> bool:
    """A field that first appears is only a change if it is a mark, a clock or holds what was sent."""
    return not (name[0] == "^" or is_scalar(change.after[name]) or _appended(name, change))


def _renewal(kind: EntityType, name: str, changes: Sequence[Change]) -> Generator | None:
    """A clock, counter or token that every update renews, even one that sends it."""
    movers = [each for each in changes if each.moved(name)]
    if any(member.field == name and member.value == each.after.get(name) for each in movers for member in each.members):
        return None
    every, value = len(movers) == len(changes), movers[0].after.get(name)
    if all(each.stamped(name) for each in movers) and not isinstance(value, list):
        renewed = conventions.UPDATED.intersection(words(name)) or (every and movers[0].before.get(name))
        return Clock(name, max((each.after[name] for each in movers), key=lambda v: len(text(v)))) if renewed else None
    if not every or name in kind.links or name in kind.formulas:
        return None
    counts = [[whole(text(side.get(name)).partition("-")[0]) for side in (each.before, each.after)] for each in movers]
    if all(old is not None and new == old + 1 for old, new in counts):
        return Increment(name)
    return Token(kind, name, text(value)) if has_token(value) else None


def _appended(name: str, change: Change) -> dict[str, Json] | None:
    sent = {member.name: member.value for member in change.members if member.field is None}
    gained = [item for item in as_list(change.after.get(name)) if item not in as_list(change.before.get(name))]
    if not isinstance(change.after.get(name), list):
        return None
    return next((item for item in gained if isinstance(item, dict) and sent and sent.items() <= item.items()), None)


def _setter(name: str, change: Change) -> Generator:
    value = change.after.get(name, ABSENT)
    return Clock(name, value) if change.stamped(name) and is_scalar(value) else Constant(value)


def _triggered(kind: EntityType, name: str, movers: Sequence[Change], triggers: Triggers) -> bool:
    found = False
    for change in movers:
        causes = [
            each for each in sorted(change.sent) if change.moved(each) and is_state(kind, each, change.after.get(each))
        ]
        if causes and is_scalar(change.after.get(name)):
            cause = min(causes, key=lambda each: not {"state", "status"}.intersection(words(each)))
            triggers.setdefault((cause, frozen(change.after[cause])), {})[name] = _setter(name, change)
            undone = triggers.setdefault((cause, frozen(change.before.get(cause))), {})
            undone.setdefault(name, Constant(change.before.get(name, ABSENT)))
            found = True
    return found


def is_state(kind: EntityType, name: str, value: Json) -> bool:
    """Whether a field takes one of a few values."""
    if isinstance(value, bool) or {"state", "status"}.intersection(words(name)):
        return value is not None
    examples = kind.examples.get(name, [])
    return isinstance(value, str) and 2 * len(set(map(frozen, examples))) <= len(examples)
