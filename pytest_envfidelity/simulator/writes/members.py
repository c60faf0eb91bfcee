"""Which field each member of a request body is meant for."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator import conventions
from pytest_envfidelity.simulator.dialect.layout import HIDDEN
from pytest_envfidelity.simulator.dialect.messages import Request
from pytest_envfidelity.simulator.discovery.acts import Act
from pytest_envfidelity.simulator.state.address import Address
from pytest_envfidelity.simulator.state.schema import EntityType, Record
from pytest_envfidelity.simulator.values import ABSENT, Place, dig, is_key, is_url, leaves, name_at, planted, text
from pytest_envfidelity.simulator.words import noun, squash, words
from pytest_envfidelity.simulator.writes.patches import Patch, edits_in, parts, whole_fields

_WRAPPERS = conventions.ENTITY_WRAPPERS | {"input", "$set", "_set", "patch", "object", "values", "params"}
_EDITS = {"add": "add", "append": "add", "remove": "remove", "delete": "remove"}
_URL = re.compile(r"(?P<scheme>\w+)://(?P<host>[^/:?]+)(?::(?P<port>[0-9]{1,5}))?(?P<path>/[^?]*)?")
_SIGNS = {"+": "add", "-": "remove"}


class Member(NamedTuple):
    place: Place
    value: Json
    field: str | None = None
    inside: Place = ()
    """Where in the field's value the member goes, if it is only a part of it."""
    patch: Patch | None = None
    """Set if the member is an edit to the field's value."""

    @property
    def name(self) -> str:
        last = self.place[-1] if self.place else ""
        return last if isinstance(last, str) else name_at(self.place)

    @property
    def edit(self) -> str | None:
        """`add` or `remove`, if the name says that the value is only a change: `tags+`, `remove_labels`."""
        if self.name == self.field or not self.field:
            return None
        spoken = (_EDITS[word] for word in words(self.name) if word in _EDITS and word not in words(self.field))
        return _SIGNS.get(self.name[-1:]) or _SIGNS.get(self.name[:1]) or next(spoken, None)


def payload(request: Request) -> Json:
    """What a write sends: its body, or else its query. A JSON Patch counts as the members that it sets."""
    body = request.body
    if edits := edits_in(body):
        return whole_fields(edits)
    if isinstance(body, list) and not all(isinstance(item, dict) for item in body):
        return request.arguments
    return request.options if body is ABSENT else body


@dataclass
class Intake:
    kind: EntityType
    wrappers: set[str] = field(default_factory=set)
    aliases: dict[str, tuple[str | None, Place]] = field(default_factory=dict)
    """Members that are not named after the field that they go to."""

    spreads: dict[str, str] = field(default_factory=dict)
    """Members that list one value for each of several new entities, and the field that takes it."""

    url_parts: dict[str, dict[str, str]] = field(default_factory=dict)
    """Members whose URL is taken apart, and the field that takes each part."""

    def sent_by(self, request: Request, address: Address | None = None) -> list[Member]:
        """The members for the one entity that a request writes, or for the first of several."""
        found = self.batch(payload(request), address)[0]
        for patch in parts(edits_in(request.body)):
            start = next((at for at, step in enumerate(patch.steps) if self.kind.field_named(step)), 0)
            name, inner = patch.steps[start], replace(patch, steps=patch.steps[start + 1 :])
            known = self.kind.field_named(name)
            if inner.steps or inner.verb == "remove":
                found.append(Member((name,), self.kind.example(known or name), known, patch=inner))
            else:
                found.append(Member((name,), patch.value, known))
        return found

    def batch(self, sent: Json, address: Address | None = None) -> list[list[Member]]:
        """The members of each entity in what was sent."""
        first = self.members(sent, address)
        for member in first if self.spreads else ():
            if member.name in self.spreads and member.value and isinstance(member.value, list):
                rest = [each for each in first if each is not member]
                return [[Member(member.place, item, self.spreads[member.name]), *rest] for item in member.value]
        places = [member.place for member in first if member.field] or [member.place for member in first]
        if not places or any(0 not in place for place in places):
            return [first]
        at = places[0][: places[0].index(0)]
        return [self.members(planted(sent, at, [item]), address) for item in dig(sent, at)]

    def is_empty_batch(self, sent: Json) -> bool:
        """Whether the array that would list the entities, or a value for each, has no items."""
        if not isinstance(sent, dict):
            return isinstance(sent, list) and not sent
        return [] in sent.values() and any(sent.get(name) == [] for name in (*self.wrappers, *self.spreads))

    def members(self, sent: Json, address: Address | None = None) -> list[Member]:
        if address is None:
            return list(self._within(sent, ()))
        naming = {place for place, _ in address.arguments}
        return [member for member in self._within(sent, ()) if member.place not in naming]

    def _within(self, holder: Json, at: Place) -> Iterator[Member]:
        if isinstance(holder, list) and holder:
            yield from self._within(holder[0], (*at, 0))
        for name, value in holder.items() if isinstance(holder, dict) else ():
            known = self.kind.field_named(name)
            if _is_object(value) and (name in self.wrappers or (not known and self._seems_wrapper(name, value, at))):
                yield from self._within(value, (*at, name))
            else:
                yield Member((*at, name), value, *self.aliases.get(name, (known or self._edited_by(name), ())))
                for part, taker in self.url_parts.get(name, {}).items() if self.url_parts and is_url(value) else ():
                    yield Member((*at, taker), _url_parts(value).get(part), taker)

    def _edited_by(self, name: str) -> str | None:
        """The array that a member such as `add_labels` adds to or takes from."""
        rest = [word for word in words(name) if word not in _EDITS and word != "to"]
        known = self.kind.field_named("_".join(rest)) if rest and len(rest) < len(words(name)) else None
        is_array = known and any(isinstance(each, list) for each in self.kind.examples[known])
        return known if is_array else None

    def _seems_wrapper(self, name: str, value: Json, at: Place) -> bool:
        if name in _WRAPPERS or noun(name) == self.kind.noun:
            return True
        is_generic = not at and isinstance(value, list) and squash(name) in conventions.LIST_MEMBERS
        return is_generic and any(map(self.kind.field_named, value[0]))


def _is_object(value: Json) -> bool:
    return isinstance(value, dict) or (isinstance(value, list) and bool(value) and isinstance(value[0], dict))


def learn_intake(kind: EntityType, acts: Sequence[Act]) -> Intake:
    intake = Intake(kind)
    for act in acts:
        for after in act.after[:1]:
            _find_wrappers(intake, payload(act.event.request), after)
        for member in intake.members(payload(act.event.request)) if act.effect == "create" else ():
            if (
                act.after
                and isinstance(member.value, list)
                and not isinstance(act.after[0].get(member.field or ""), list)
            ):
                taking = (
                    name for name in (*kind.key, *kind.labels) if [each.get(name) for each in act.after] == member.value
                )
                if name := next(taking, None):
                    intake.spreads[member.name] = name
    for act in acts:
        members = intake.sent_by(act.event.request, act.address)
        taken = {member.field for member in members}
        for before, after in zip(act.before[:1], act.after, strict=False):
            changed = {name: value for name, value in after.items() if before.get(name) != value and name not in taken}
            changed = {
                name: value for name, value in changed.items() if name not in kind.key or not text(value).isdigit()
            }
            for member in members:
                if _is_elsewhere(kind, member, after):
                    intake.aliases.setdefault(member.name, _turns_up(member, changed, act.effect) or (None, ()))
                    continue
                if member.field is None and is_url(member.value) and member.value not in after.values():
                    pieces = _url_parts(member.value).items()
                    takers = {
                        part: name
                        for part, piece in pieces
                        for name, held in after.items()
                        if held == piece and name not in taken
                    }
                    if "host" in takers:
                        intake.url_parts[member.name] = takers | intake.url_parts.get(member.name, {})
                found = None if member.field else _turns_up(member, changed, act.effect)
                if found and not (found[1] and _is_element(members, changed[found[0]])):
                    intake.aliases.setdefault(member.name, found)
    return intake


def _url_parts(url: str) -> dict[str, Json]:
    found = _URL.match(url)
    if not found:
        return {}
    port = int(found["port"] or (443 if found["scheme"] == "https" else 80))
    return {name: value for name, value in (found.groupdict() | {"port": port}).items() if value}


def _is_elsewhere(kind: EntityType, member: Member, after: Record) -> bool:
    """Whether the field of the same name holds something else altogether, such as a link to what was sent."""
    held = after.get(member.field or "")
    is_text = isinstance(member.value, str) and bool(member.value) and member.field not in kind.links
    return is_text and isinstance(held, dict) and all(member.value not in text(value) for _, value in leaves(held))


def _is_element(members: list[Member], held: Json) -> bool:
    """Whether the members together are one element of an array."""
    sent = {member.name for member in members if member.field is None}
    return isinstance(held, list) and isinstance(held[0], dict) and len(sent & held[0].keys()) > 1


def _find_wrappers(intake: Intake, holder: Json, after: Record) -> bool:
    """Whether the object's members are fields. An object is a wrapper if its own members are, and it is none."""
    holder = holder[0] if isinstance(holder, list) and holder else holder
    found = False
    for name, value in holder.items() if isinstance(holder, dict) else ():
        known = intake.kind.field_named(name)
        is_operator = isinstance(value, dict) and "__op" in value
        if known and (
            known in intake.kind.links or not _is_object(value) or _is_object(after.get(known)) or is_operator
        ):
            found = True
        elif _is_object(value) and _find_wrappers(intake, value, after):
            intake.wrappers.add(name)
            found = True
    return found


def _turns_up(member: Member, changed: Record, effect: str) -> tuple[str, Place] | None:
    whole = [
        name
        for name, value in changed.items()
        if name[0] != HIDDEN and value == member.value and type(value) is type(member.value)
    ]
    akin = [name for name in whole if squash(name) in squash(member.name) or squash(member.name) in squash(name)]
    if akin or (whole and ((len(text(member.value)) > 2 and not isinstance(member.value, bool)) or effect == "update")):
        return (akin or whole)[0], ()
    if is_key(member.value) and member.name not in ("key", "value"):
        for name, value in changed.items():
            for place, leaf in leaves(value) if not isinstance(value, list) or len(value) == 1 else ():
                if leaf == member.value and place and squash(member.name).endswith(squash(name_at(place)) or "-"):
                    return name, place
    return None
