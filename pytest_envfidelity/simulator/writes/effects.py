"""What an update changes besides the members that it sends."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.simulator import conventions
from pytest_envfidelity.simulator.clocks import instant, is_now
from pytest_envfidelity.simulator.dialect.layout import HIDDEN
from pytest_envfidelity.simulator.discovery.acts import Act
from pytest_envfidelity.simulator.discovery.history import History
from pytest_envfidelity.simulator.state.schema import KEY, EntityType, Record
from pytest_envfidelity.simulator.state.turn import Turn
from pytest_envfidelity.simulator.structs import struct
from pytest_envfidelity.simulator.values import (
    ABSENT,
    Place,
    as_list,
    dig,
    frozen,
    is_scalar,
    leaves,
    name_at,
    text,
)
from pytest_envfidelity.simulator.words import squash, words
from pytest_envfidelity.simulator.writes.codecs import Sent, upserted
from pytest_envfidelity.simulator.writes.dependents import Triggers, is_state, triggered_by
from pytest_envfidelity.simulator.writes.generators import (
    Clock,
    Constant,
    Generator,
    Increment,
    Inside,
    Token,
    clock_of,
    count_in,
    has_token,
)
from pytest_envfidelity.simulator.writes.members import Member
from pytest_envfidelity.simulator.writes.serials import fitted, plain_serial

_VERSIONS = frozenset(("version", "revision", "rev", "generation", "etag", "seq", "sequence", "serial", "v", "lock"))
_COUNTERS = frozenset(("version", "revision", "lockversion"))
_COMMANDS = frozenset(("action", "event", "command", "transition", "operation"))


@struct
class Change:
    """One entity through one recorded update."""

    act: Act
    members: list[Member]
    before: Record
    after: Record

    @property
    def named(self) -> set[str]:
        return {member.field for member in self.members if member.field}

    @cached_property
    def sent(self) -> set[str]:
        """Without the fields that the call only sent back as they were."""
        return {each.field for each in self.members if each.field and self.before.get(each.field, ABSENT) != each.value}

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
    commands: Triggers = field(default_factory=dict)
    """What is set when a member that is no field has some value, as `closed` is by `{"action": "close"}`."""
    resets: dict[str, bool] = field(default_factory=dict)
    """The fields that recorded calls left out, and whether they then went back to their defaults."""
    replaces: bool | None = None
    """Whether fields that are not sent go back to their defaults. None if the capture does not show it."""

    def apply(self, kind: EntityType, record: Record, members: list[Member], turn: Turn) -> None:
        sent = {member.name: member.value for member in members}
        for name, like in self.appends.items():
            item = {key: sent.get(key, value) for key, value in like.items()}
            record[name] = upserted(Sent(kind, name, [item], record.get(name), turn.store))
        for member in members if self.commands else ():
            for name, generator in self.commands.get((member.name, frozen(member.value)), {}).items():
                record[name] = generator(turn, record)
        for name, generator in self.always.items():
            record[name] = (
                turn.given[name]
                if name in turn.given and not isinstance(generator, Constant)
                else generator(turn, record)
            )


def learn_effects(
    kind: EntityType,
    changes: Sequence[Change],
    writable: set[str],
    resets: dict[str, bool],
    triggers: Triggers,
    history: History,
) -> Effects:
    """Also adds to the type's `triggers`."""
    effects = Effects(resets=resets)
    moved = dict.fromkeys(name for each in changes for name in (*each.after, *each.before) if each.moved(name))
    for name in moved:
        unsent = [each for each in changes if name not in each.sent]
        movers = [each for each in unsent if each.moved(name)]
        if name == KEY or name in kind.key:
            continue
        if generator := _renewal(kind, name, changes, history):
            effects.always[name] = generator
        elif not movers or name in kind.formulas or (name not in movers[0].before and _unread(kind, name, movers[0])):
            continue
        elif item := _appended(name, movers[0]):
            effects.appends[name] = item
        elif resets.get(name):
            continue
        elif commands := [(each, word) for each in movers if (word := _command(each, changes))]:
            for change, word in commands:
                effects.commands.setdefault((word.name, word.value), {})[name] = _setter(name, change)
        elif not _triggered(kind, name, movers, triggers):
            values = {frozen(each.after.get(name, ABSENT)) for each in unsent}
            if len(values) == 1 and (len(movers) > 1 or not movers[0].named):
                effects.always[name] = _setter(name, movers[0])
            elif len(movers) == len(changes) and all(isinstance(each.after.get(name), bool) for each in movers):
                effects.always[name] = lambda turn, record, name=name: not record.get(name)  # type: ignore[misc]
            elif not movers[0].named and movers[0].stamped(name):
                effects.always[name] = _setter(name, movers[0])
    for name, clock in usual_stamps(kind).items():
        # An update in the same second as the last write leaves a coarse clock as it was.
        if name not in writable and all(each.stamped(name) for each in changes if name in each.after):
            effects.always.setdefault(name, clock)
    return effects


def renewals(kind: EntityType, changes: Sequence[Change], history: History) -> Effects:
    """Only the clocks, counters and tokens that these changes renew."""
    found = ((name, _renewal(kind, name, changes, history)) for name in kind.examples if name not in kind.key)
    return Effects({name: generator for name, generator in found if generator})


def usual_stamps(kind: EntityType) -> dict[str, Generator]:
    """What an update renews, going by names alone."""
    names = (name for name in kind.examples if _says_updated(name))
    clocks = {name: clock_of(kind, name, [kind.example(name)]) for name in names if instant(kind.example(name))}
    counters = (name for name in kind.examples if squash(name) in _COUNTERS and name not in kind.key)
    return {**clocks, **{name: Increment(name) for name in counters if type(kind.example(name)) is int}}


def _unread(kind: EntityType, name: str, change: Change) -> bool:
    """A field that first appears is only a change if it is a mark, a clock or holds what was sent."""
    return not (name[0] == HIDDEN or is_scalar(change.after[name]) or _appended(name, change))


def _renewal(
    kind: EntityType, name: str, changes: Sequence[Change], history: History, at: Place = ()
) -> Generator | None:
    """A clock, counter or token that every update renews, even one that sends it. It may be part of an object."""
    sides = [(each, dig(each.before, (name, *at)), dig(each.after, (name, *at))) for each in changes]
    movers = [(each, old, new) for each, old, new in sides if old != new]
    if not movers or any(m.field == name and dig(m.value, at) == new for each, _, new in movers for m in each.members):
        return None
    _, old, value = movers[0]
    if isinstance(value, dict) and name not in kind.links and not at:
        parts = [(place, _renewal(kind, name, changes, history, place)) for place, _ in islice(leaves(value), 20)]
        found = tuple((place, generator) for place, generator in parts if generator)
        return Inside(name, found) if found and (old or _says_updated(name)) else None
    every = len(movers) == len(changes)
    if all(is_now(new, each.act.event.request.call.started) for each, _, new in movers):
        renewed = _says_updated(name_at((name, *at))) or (every and old)
        return clock_of(kind, name, [new for _, _, new in movers]) if renewed else None
    if not every or name in kind.links or name in kind.formulas:
        return None
    # One step of a number that does not say what it counts may be another write's doing.
    is_telling = len(movers) > 1 or not movers[0][0].named or not _VERSIONS.isdisjoint(words(name_at((name, *at))))
    if is_telling and all(
        (count := count_in(old)) is not None and count_in(new) == count + 1 for _, old, new in movers
    ):
        return Increment(name)
    serial = None if at or any(name in each.sent for each in changes) else plain_serial(kind, name, [value])
    draws = [(each.act.event.epoch, each.after) for each in changes]
    if serial and len(draws) > 1 and (serial := fitted(serial, draws, history)):
        return replace(serial, floor=1)
    return Token(kind, ".".join(map(str, (name, *at))), text(value)) if has_token(value) else None


def _says_updated(name: str) -> bool:
    return not conventions.UPDATED.isdisjoint(words(name))


def _command(change: Change, changes: Sequence[Change]) -> Member | None:
    """The member that says what is to be done, on a route whose calls do different things."""
    for member in change.members:
        is_word = isinstance(member.value, bool) or (isinstance(member.value, str) and member.value.isidentifier())
        if member.field is None and is_word and member.value not in change.after.values():
            says_so = not _COMMANDS.isdisjoint(words(member.name))
            if says_so or (len(change.members) == 1 and any(member not in each.members for each in changes)):
                return member
    return None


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
    if any(name in triggered_by(triggers, cause, movers[0].after.get(cause)) for cause in movers[0].sent):
        return True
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
