"""The rule book: which faults the application refuses, and the nearest recorded words for each."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.conventions import USUALLY_UNIQUE
from pytest_envfidelity.simulator.dialect.messages import Reply, Route
from pytest_envfidelity.simulator.errors.precedents import Precedent
from pytest_envfidelity.simulator.errors.stock import restated
from pytest_envfidelity.simulator.state.schema import EntityType
from pytest_envfidelity.simulator.state.store import Store
from pytest_envfidelity.simulator.state.turn import Fault, Turn
from pytest_envfidelity.simulator.values import grouped, is_blank, number, text
from pytest_envfidelity.simulator.words import squash
from pytest_envfidelity.simulator.writes.writer import Writer

_VALIDATION = ("required", "type", "blank", "format", "choice", "range", "broken", "unknown-member")
_STAND_INS = {
    "missing": ("no-parent",),
    "no-parent": ("missing",),
    "blank": ("required",),
    "format": ("type", *_VALIDATION),
}
_LEVELS = ("missing", "no-parent")


class RuleBook:
    def __init__(self, precedents: Sequence[Precedent], writers: Mapping[EntityType, Writer], start: Store) -> None:
        self._writers = writers
        self._by_cause = grouped(precedents, lambda each: each.fault.cause)
        self._exact = {(each.fault.cause, each.fault.kind, each.fault.name): each for each in precedents}
        self._validates = any(cause in self._by_cause for cause in _VALIDATION)
        self._unique_within = {
            (each.fault.kind, each.fault.name): _scope_of(each.fault, start) for each in self._by_cause.get("duplicate", ())
        }
        self._lists_all = any(each.others for each in self._by_cause.get("required", ()))

    def enforces(self, fault: Fault) -> bool:
        kind, name, cause = fault.kind, fault.name, fault.cause
        recorded = self._exact.get((cause, kind, name))
        if kind is None:
            return True
        match cause:
            case "required":
                return recorded is not None or self._seems_required(kind, name)
            case "blank":
                return recorded is not None or self.enforces(Fault("required", kind, name))
            case "type" | "format" | "bad-parameter":
                return self._validates
            case "duplicate":
                usual = name in kind.aliases or (squash(name) in USUALLY_UNIQUE and cause in self._by_cause)
                within = self._unique_within.get((kind, name), frozenset(kind.parents.values()))
                return ((name,) == kind.key or usual or recorded is not None) and within <= fault.shared
            case "broken":
                listed = fault.other_kind is not None and "#" not in fault.other_kind.name
                schemaless = self._writers[kind].blueprint.schemaless
                return recorded is not None or (listed and (cause in self._by_cause or (self._validates and not schemaless)))
            case "choice":
                return recorded is not None and text(fault.value) not in recorded.wording.replace(text(recorded.fault.value), "") or (recorded is not None and fault.value == recorded.fault.value)
            case "range":
                return recorded is not None and _is_beyond(recorded, fault)
            case "in-use":
                return any(each.fault.kind is kind for each in self._by_cause.get(cause, ()))
        return cause in self._by_cause

    def _seems_required(self, kind: EntityType, name: str) -> bool:
        """Every recorded create sent it, no entity is without it, and the application does insist on some members."""
        writer = self._writers[kind]
        if "required" not in self._by_cause or not writer.births or not all(name in sent for sent in writer.births):
            return False
        if any(map(is_blank, kind.examples.get(name, ()))) or isinstance(kind.example(name), bool):
            return False
        has_minimal = len({frozenset(sent) for sent in writer.births}) > 1
        return (has_minimal and not (writer.blueprint.schemaless and kind.parents)) or name in kind.labels[:1] and not writer.blueprint.schemaless

    def reply(self, faults: Sequence[Fault], turn: Turn, route: Route) -> Reply | None:
        """The error for the first fault. None if the capture has no error at all that could stand for it."""
        fault = faults[0]
        reply = self._reply(fault, turn, route)
        if reply and self._lists_all and fault.cause in _VALIDATION:
            for other in faults[1:]:
                more = self._reply(other, turn, route) if other.cause in _VALIDATION else None
                reply = replace(reply, body=_merged(reply.body, more.body)) if more else reply
        return reply

    def _reply(self, fault: Fault, turn: Turn, route: Route) -> Reply | None:
        causes = (fault.cause, *_STAND_INS.get(fault.cause, ()))
        precedent = self._nearest(causes if fault.cause in _LEVELS else causes[:1], fault, turn, route)
        if precedent is None or precedent.fault.kind is not fault.kind or precedent.fault.name != fault.name:
            turn.doubt(f"the capture has no such error ({fault.cause}) for this type and field, so another is reworded")
        elif precedent.event.route != route and fault.cause != "missing":
            turn.doubt(f"this error ({fault.cause}) was recorded on another route")
        if precedent is None and (missing := self._nearest(("required",), fault, turn, route)):
            stock = restated(missing.reworded(fault, turn.request), fault)
            if stock:
                return stock
        if precedent is None and fault.cause not in _LEVELS:
            precedent = self._nearest(causes, fault, turn, route) or self._nearest(_VALIDATION, fault, turn, route)
        return precedent.reworded(fault, turn.request) if precedent else None

    def _nearest(self, causes: Sequence[str], fault: Fault, turn: Turn, route: Route) -> Precedent | None:
        def closeness(precedent: Precedent) -> tuple[object, ...]:
            old, event = precedent.fault, precedent.event
            conditional = [bool(each.call.header("if-none-match")) for each in (event.request, turn.request)]
            types = [type(each.kind.example(each.name)) if each.kind else None for each in (old, fault)]
            return (
                not precedent.others,
                conditional[0] == conditional[1],
                (event.route.method == "GET") == (route.method == "GET") or not event.request.selection,
                old.kind is fault.kind,
                old.cause == fault.cause,
                event.route == route,
                old.name == fault.name,
                types[0] is types[1],
                event.route.method == route.method,
            )

        return max((each for cause in causes for each in self._by_cause.get(cause, ())), key=closeness, default=None)


def _scope_of(fault: Fault, start: Store) -> frozenset[str]:
    """The links within which a field is unique: the parents, and one more if entities share values without it."""
    assert fault.kind is not None
    parents = frozenset(fault.kind.parents.values()) & fault.shared
    records = [record for record in start.table(fault.kind).values() if record.get(fault.name)]
    for within in (parents, *(parents | {name} for name in sorted(fault.shared))):
        if len({tuple(text(record.get(name)) for name in (fault.name, *sorted(within))) for record in records}) == len(records):
            return within
    return fault.shared


def _is_beyond(recorded: Precedent, fault: Fault) -> bool:
    """The bound is the number in the message that lies between the valid values and the refused one."""
    assert fault.kind is not None
    refused, value = number(recorded.fault.value) or 0, number(fault.value) or 0
    valid = [found for each in fault.kind.examples.get(fault.name, ()) if (found := number(each)) is not None] or [0]
    said = [int(each) for each in re.findall(r"-?\d{1,18}", recorded.wording) if int(each) != recorded.event.reply.status]
    if refused > max(valid):
        return value > min((each for each in said if max(valid) <= each < refused), default=refused - 1)
    return value < max((each for each in said if refused < each <= min(valid)), default=refused + 1)


def _merged(left: Json, right: Json) -> Json:
    if isinstance(left, dict) and isinstance(right, dict):
        return left | {name: _merged(left[name], value) if name in left else value for name, value in right.items()}
    return [*left, *(item for item in right if item not in left)] if isinstance(left, list) and isinstance(right, list) else left
