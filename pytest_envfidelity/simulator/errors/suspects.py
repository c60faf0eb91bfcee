"""Everything about a write for which an application might refuse it. The rule book says which it does."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from pytest_envfidelity.core.jsonvalue import Json, type_name
from pytest_envfidelity.simulator.clocks import instant
from pytest_envfidelity.simulator.state.profile import NO_VALUES, Profile
from pytest_envfidelity.simulator.state.schema import KEY, RETIRED, EntityType, Record
from pytest_envfidelity.simulator.state.store import Store
from pytest_envfidelity.simulator.state.turn import Concern, Fault, Turn, any_fault
from pytest_envfidelity.simulator.values import ABSENT, is_key, number, text
from pytest_envfidelity.simulator.writes.codecs import Sent, operated
from pytest_envfidelity.simulator.writes.consequences import referrers
from pytest_envfidelity.simulator.writes.members import Member
from pytest_envfidelity.simulator.writes.references import find_target, named_in, references

if TYPE_CHECKING:
    from pytest_envfidelity.simulator.writes.writer import Writer

_MOST_CLASHES = 100


def in_members(
    writer: Writer, turn: Turn, members: list[Member], held: Record, matters: Concern = any_fault
) -> Iterator[Fault]:
    """`held` is the entity being updated, or for a create the fields that its path gives it."""
    kind = writer.kind
    for member in members:
        name, value = member.field or member.name, member.value
        if member.field is None and name not in writer.accepted:
            yield Fault("unknown-member", kind, name, value, member.place)
        elif value in ("", None, []):
            yield Fault("blank", kind, name, value, member.place)
        elif not isinstance(value, dict) or operated(Sent(kind, name, value, ABSENT, turn.store)) is NotImplemented:
            for cause in _objections(writer, member, name, held):
                if matters(cause, kind, name):
                    yield Fault(cause, kind, name, value, member.place)
            if member.field in kind.links:
                yield from _broken(writer, turn, member, name)
    yield from _clashes(writer, turn, members, held, matters)


def absent(writer: Writer, members: list[Member], held: Record, matters: Concern) -> Iterator[Fault]:
    sent: set[object] = set(held)
    for member in members:
        sent.update((member.field, *member.place))
    for name, place in writer.expected[matters]:
        if name not in sent:
            yield Fault("required", writer.kind, name, member=place)


def _objections(writer: Writer, member: Member, name: str, held: Record) -> tuple[str, ...]:
    kind, value = writer.kind, member.value
    known = NO_VALUES if member.inside else kind.profile(name)
    is_link, is_text = name in kind.links, isinstance(value, str)
    if not is_link and _is_mistyped(value, writer.accepted.get(name, set()), known):
        return ("type",)
    if is_text and kind.profile(name).is_date and not instant(value):
        return ("format",)
    if name in kind.key and KEY in held and text(value) != text(held.get(name)):
        return ("mismatch",)
    if is_text:
        for pattern in known.address_patterns if name in kind.key or name in kind.aliases else known.patterns:
            if not pattern.fullmatch(value):
                return ("pattern",)
    if is_link:
        return ()
    if is_text and member.field:
        return (
            ()
            if value in known.choices
            else ("choice", "length")
            if _is_outside(len(value), known.lengths)
            else ("choice",)
        )
    amount = number(value)
    return ("range",) if amount is not None and _is_outside(amount, known.numbers) else ()


def _is_outside(amount: float, rising: Sequence[float]) -> bool:
    return bool(rising) and not rising[0] <= amount <= rising[-1]


def _is_mistyped(value: Json, accepted: set[str], profile: Profile) -> bool:
    if isinstance(value, str) and profile.are_amounts and number(value) is None:
        return True
    given = type_name(value)
    if given in accepted or given in profile.types or len(known := (accepted | profile.types) - {"null"}) != 1:
        return False
    if known == {"number"} or isinstance(value, int | float):
        return (
            number(value) is None
            or bool(known & {"array", "object"})
            or (known == {"string"} and number(profile.values[0] if profile.values else None) is None)
        )
    return not (known == {"boolean"} and text(value).lower() in ("true", "false", "0", "1")) and (
        known != {"object"} or bool(accepted)
    )


def _broken(writer: Writer, turn: Turn, member: Member, name: str) -> Iterator[Fault]:
    link = writer.kind.links[name]
    target = link.target
    for mention in () if target in writer.offspring.nested else named_in(member.value, link):
        if not find_target(mention, link, turn.store):
            sent = mention.items() if isinstance(mention, dict) else ()
            names = (each for key, each in sent if target.field_named(key) in (*target.key, *target.labels))
            yield Fault("broken", writer.kind, name, next(names, mention), member.place, other_kind=target)


def _clashes(writer: Writer, turn: Turn, members: list[Member], held: Record, matters: Concern) -> Iterator[Fault]:
    """Each sent value that another entity has, with the links that the two share."""
    kind, own = writer.kind, None
    for place, value, field, _, _ in members:
        may_clash = field and (field not in kind.links or (field,) == kind.key) and is_key(value)
        if field and may_clash and matters("duplicate", kind, field):
            for other in islice(turn.store.find(kind, field, value), _MOST_CLASHES):
                if other[KEY] != held.get(KEY) and RETIRED not in other:
                    own = held | _links_in(members, kind, turn.store) if own is None else own
                    shared = frozenset(name for name in kind.links if text(other.get(name)) == text(own.get(name)))
                    yield Fault("duplicate", kind, field, value, place, other, kind, shared=shared)


def _links_in(members: list[Member], kind: EntityType, store: Store) -> Record:
    return {m.field: references(m.value, kind.links[m.field], store) for m in members if m.field in kind.links}


def dependants(writer: Writer, turn: Turn, record: Record) -> Iterator[Fault]:
    for kind, name in writer.ripples.referrers.get(writer.kind, ()):
        found = referrers(turn.store, kind, name, record)
        if found:
            yield Fault("in-use", writer.kind, name, len(found), other=found[0], other_kind=kind)


def in_headers(turn: Turn, writer: Writer) -> Iterator[Fault]:
    if turn.request.call.header("if-match") is None:
        yield Fault("precondition", writer.kind, "If-Match")
