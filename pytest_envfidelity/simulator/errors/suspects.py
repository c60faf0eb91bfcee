"""Everything about a write for which an application might refuse it. The rule book says which it does."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from pytest_envfidelity.core.jsonvalue import Json, type_name
from pytest_envfidelity.simulator.clocks import instant
from pytest_envfidelity.simulator.state.schema import KEY, RETIRED, Record
from pytest_envfidelity.simulator.state.turn import Fault, Turn
from pytest_envfidelity.simulator.values import ABSENT, is_date, is_key, number, text
from pytest_envfidelity.simulator.writes.codecs import Sent, operated
from pytest_envfidelity.simulator.writes.consequences import referrers
from pytest_envfidelity.simulator.writes.members import Member
from pytest_envfidelity.simulator.writes.references import find_target, named_in, references

if TYPE_CHECKING:
    from pytest_envfidelity.simulator.writes.writer import Writer

_PATTERNS = (re.compile(r"[^@\s]+@[^@\s]+"), re.compile(r"#?(?:[0-9a-fA-F]{3}){1,2}"), re.compile(r"\w+://\S+"))
_MOST_CLASHES = 100
_IDENTIFIER = re.compile(r"[^\s!]+")


def in_members(writer: Writer, turn: Turn, members: list[Member], held: Record) -> Iterator[Fault]:
    """`held` is the entity being updated, or for a create the fields that its path gives it."""
    kind = writer.kind
    for member in members:
        name, value = member.field or member.name, member.value
        if member.field is None and name not in writer.accepted:
            yield Fault("unknown-member", kind, name, value, member.place)
        elif value in ("", None, []):
            yield Fault("blank", kind, name, value, member.place)
        elif operated(Sent(kind, name, value, ABSENT, turn.store)) is NotImplemented:
            yield from (Fault(cause, kind, name, value, member.place) for cause in _objections(writer, member, held))
            yield from _broken(writer, turn, member)
    yield from _clashes(writer, turn, members, held)


def absent(writer: Writer, members: list[Member], held: Record) -> Iterator[Fault]:
    sent = {member.field or member.name for member in members} | {step for member in members for step in member.place}
    home = next((place[:-1] for place in writer.places.values()), ())
    for name in dict.fromkeys((*writer.places, *writer.kind.examples)):
        if name not in sent and name not in held and name[0] not in "^~":
            yield Fault("required", writer.kind, name, member=writer.places.get(name, (*home, name)))


def _objections(writer: Writer, member: Member, held: Record) -> Iterator[str]:
    kind, name, value = writer.kind, member.field or member.name, member.value
    examples = [] if member.inside else kind.examples.get(name, [])
    if name not in kind.links and _is_mistyped(value, writer.accepted.get(name, set()), examples):
        yield "type"
    elif isinstance(value, str) and is_date(kind.example(name)) and not instant(value):
        yield "format"
    elif name in kind.key and KEY in held and text(value) != text(held.get(name)):
        yield "mismatch"
    elif isinstance(value, str) and _breaks_pattern(value, examples, name in (*kind.key, *kind.aliases)):
        yield "pattern"
    elif isinstance(value, str) and name not in kind.links and member.field:
        if not any(value == each or (isinstance(each, dict) and value in each.values()) for each in examples):
            yield "choice"
            lengths = [len(each) for each in examples if each and isinstance(each, str)]
            if lengths and not min(lengths) <= len(value) <= max(lengths):
                yield "length"
    elif (amount := number(value)) is not None and name not in kind.links:
        seen = [found for each in examples if (found := number(each)) is not None]
        if seen and not min(seen) <= amount <= max(seen):
            yield "range"


def _breaks_pattern(value: str, examples: list[Json], is_address: bool) -> bool:
    texts = [each for each in examples if each and isinstance(each, str)]
    patterns = (*_PATTERNS, _IDENTIFIER) if is_address else _PATTERNS
    return len(texts) > 2 and any(not each.fullmatch(value) and all(map(each.fullmatch, texts)) for each in patterns)


def _is_mistyped(value: Json, accepted: set[str], examples: list[Json]) -> bool:
    amounts = [each for each in examples if each is not None]
    if isinstance(value, str) and number(value) is None and amounts and all(map(_is_amount, amounts)):
        return True
    known = (accepted | set(map(type_name, examples))) - {"null"}
    if len(known) != 1 or type_name(value) in known:
        return False
    if known == {"number"} or isinstance(value, int | float):
        return (
            number(value) is None
            or bool(known & {"array", "object"})
            or (known == {"string"} and number(examples[0] if examples else None) is None)
        )
    return not (known == {"boolean"} and text(value).lower() in ("true", "false", "0", "1")) and (
        known != {"object"} or bool(accepted)
    )


def _is_amount(value: Json) -> bool:
    """A number, or a decimal in quotes. Whole numbers in quotes may be codes."""
    return number(value) is not None and (not isinstance(value, str) or "." in value)


def _broken(writer: Writer, turn: Turn, member: Member) -> Iterator[Fault]:
    link = writer.kind.links.get(member.field or "")
    for mention in named_in(member.value, link) if link and link.target not in writer.offspring.nested else ():
        if link and not find_target(mention, link, turn.store):
            names = (
                [
                    each
                    for name, each in mention.items()
                    if link.target.field_named(name) in (*link.target.key, *link.target.labels)
                ]
                if isinstance(mention, dict)
                else [mention]
            )
            yield Fault(
                "broken",
                writer.kind,
                member.field or "",
                next(iter(names), mention),
                member.place,
                other_kind=link.target,
            )


def _clashes(writer: Writer, turn: Turn, members: list[Member], held: Record) -> Iterator[Fault]:
    """Each sent value that another entity has, with the links that the two share."""
    kind = writer.kind
    links = {m.field: references(m.value, kind.links[m.field], turn.store) for m in members if m.field in kind.links}
    own = held | links
    for member in members:
        if member.field and is_key(member.value) and (member.field not in kind.links or (member.field,) == kind.key):
            for other in islice(turn.store.find(kind, member.field, member.value), _MOST_CLASHES):
                if other[KEY] != held.get(KEY) and RETIRED not in other:
                    shared = frozenset(name for name in kind.links if text(other.get(name)) == text(own.get(name)))
                    yield Fault("duplicate", kind, member.field, member.value, member.place, other, kind, shared=shared)


def dependants(writer: Writer, turn: Turn, record: Record) -> Iterator[Fault]:
    for kind, name in writer.ripples.referrers.get(writer.kind, ()):
        found = referrers(turn.store, kind, name, record)
        if found:
            yield Fault("in-use", writer.kind, name, len(found), other=found[0], other_kind=kind)


def in_headers(turn: Turn, writer: Writer) -> Iterator[Fault]:
    if turn.request.call.header("if-match") is None:
        yield Fault("precondition", writer.kind, "If-Match")
