"""The rule book: which faults the application refuses, and the nearest recorded words for each."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.conventions import USUALLY_UNIQUE
from pytest_envfidelity.simulator.dialect.messages import Reply, Request, Route
from pytest_envfidelity.simulator.errors.evidence import Evidence, same_collection
from pytest_envfidelity.simulator.errors.precedents import Precedent
from pytest_envfidelity.simulator.errors.stock import restated
from pytest_envfidelity.simulator.state.schema import KEY, EntityType
from pytest_envfidelity.simulator.state.store import Store
from pytest_envfidelity.simulator.state.turn import Fault, Turn
from pytest_envfidelity.simulator.values import UUID, grouped, is_blank, number, text, whole_words
from pytest_envfidelity.simulator.words import squash
from pytest_envfidelity.simulator.writes.dependents import is_state
from pytest_envfidelity.simulator.writes.writer import Writer

_VALIDATION = ("required", "type", "blank", "format", "choice", "range", "pattern", "broken", "unknown-member")
_STAND_INS = {
    "missing": ("no-parent",),
    "no-parent": ("missing",),
    "blank": ("required",),
    "pattern": ("format", "type"),
    "format": ("type", *_VALIDATION),
}
_LEVELS = ("missing", "no-parent")


class RuleBook:
    def __init__(self, evidence: Evidence, writers: Mapping[EntityType, Writer], start: Store) -> None:
        self._evidence, self._writers = evidence, writers
        precedents = evidence.precedents
        self._by_cause = grouped(precedents, lambda each: each.fault.cause)
        self._exact = {(each.fault.cause, each.fault.kind, each.fault.name): each for each in precedents}
        self._validates = any(cause in self._by_cause for cause in _VALIDATION)
        self._unique_within = {
            (each.fault.kind, each.fault.name): _scope_of(each, start)
            for each in self._by_cause.get("duplicate", ())
            if each.fault.kind
        }
        self._lists_all = any(each.others for each in precedents)

    def knows(self, cause: str) -> bool:
        return cause in self._by_cause

    def upheld(self, suspects: Iterable[Fault], turn: Turn) -> list[Fault]:
        """The faults for which the call is refused, those with a precedent first. Others may cast doubt on it."""
        faults = []
        for fault in suspects:
            if self._enforces(fault, turn.request):
                faults.append(fault)
            elif self._is_risky(fault):
                turn.doubt(
                    f"the capture does not show whether the application minds this `{fault.name}` ({fault.cause})"
                )
        return sorted(faults, key=self._rank)

    def _rank(self, fault: Fault) -> tuple[bool, bool, bool]:
        is_guess = (fault.cause, fault.kind, fault.name) not in self._exact
        return is_guess, is_guess and fault.cause == "required", fault.cause == "duplicate"

    def _is_risky(self, fault: Fault) -> bool:
        if fault.kind is None or not self._validates or self._evidence.tolerations(fault):
            return False
        if fault.cause == "choice":
            return is_state(fault.kind, fault.name, fault.value)
        if fault.cause == "duplicate":
            return fault.name in fault.kind.labels
        return fault.cause in ("in-use", "broken", "blank") or (
            fault.cause == "range" and (number(fault.value) or 0) < 0
        )

    def _enforces(self, fault: Fault, request: Request) -> bool:
        kind, name, cause = fault.kind, fault.name, fault.cause
        recorded = self._exact.get((cause, kind, name))
        if kind is None:
            return cause in self._by_cause
        if cause not in ("duplicate", "range", "choice", "in-use") and self._evidence.tolerations(fault):
            # Refused here and let through there: the rule belongs to one collection.
            refused_here = recorded is not None and same_collection(recorded.event.request, request)
            return refused_here and not self._evidence.tolerates(fault, request)
        match cause:
            case "required":
                return recorded is not None or self._seems_required(kind, name)
            case "blank":
                return recorded is not None or self._enforces(Fault("required", kind, name), request)
            case "type" | "format" | "pattern" | "bad-parameter":
                return self._validates
            case "duplicate":
                return self._is_unique(kind, name, fault.shared)
            case "broken":
                listed = fault.other_kind is not None and "#" not in fault.other_kind.name
                schemaless = self._writers[kind].blueprint.schemaless
                return recorded is not None or (
                    listed and (cause in self._by_cause or (self._validates and not schemaless))
                )
            case "no-parameter":
                return recorded is not None
            case "choice":
                return recorded is not None and not _is_offered(recorded, fault)
            case "range":
                return recorded is not None and _is_beyond(recorded, fault)
            case "in-use":
                return any(each.fault.kind is kind for each in self._by_cause.get(cause, ())) and not any(
                    each.other_kind is fault.other_kind for each, _ in self._evidence.tolerations(fault)
                )
        return cause in self._by_cause

    def _is_unique(self, kind: EntityType, name: str, shared: frozenset[str]) -> bool:
        if (name,) == kind.key:
            return kind.scope is None or kind.scope in shared or kind.scope not in kind.links
        if (kind, name) in self._unique_within:
            return self._unique_within[kind, name] <= shared
        usual = (
            squash(name) in USUALLY_UNIQUE
            and "duplicate" in self._by_cause
            and not self._writers[kind].blueprint.schemaless
        )
        return (usual or name in kind.aliases) and (kind.links.keys() & kind.parents.values()) <= shared

    def _seems_required(self, kind: EntityType, name: str) -> bool:
        """A wrong refusal also fails every call after it, so only names and the first link are guessed at."""
        writer = self._writers[kind]
        if "required" not in self._by_cause or not writer.births or not all(name in sent for sent in writer.births):
            return False
        if any(map(is_blank, kind.examples.get(name, ()))):
            return False
        has_minimal = len({frozenset(sent) for sent in writer.births}) > 1
        if name in kind.links:
            return (
                has_minimal
                and name == next(each for each in writer.places if each in kind.links)
                and len(kind.examples[name]) == len(kind.examples[KEY])
            )
        names_it = name in (*kind.key, *kind.labels[:1]) or (kind, name) in self._unique_within
        example = kind.example(name)
        alone = (
            has_minimal
            and isinstance(example, str)
            and not is_state(kind, name, example)
            and not writer.blueprint.schemaless
        )
        return (names_it or alone) and not (writer.blueprint.schemaless and kind.parents)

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
            turn.doubt(f"the capture lacks this error ({fault.cause}), so another is reworded", unfamiliar=True)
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
                not event.reply.failed,
                old.cause not in _LEVELS or _form(old.value) == _form(fault.value),
                event.route == route,
                old.was_deleted == fault.was_deleted,
                old.name == fault.name,
                types[0] is types[1],
                event.route.method == route.method,
            )

        known = (each for cause in causes for each in self._by_cause.get(cause, ()))
        usable = (each for each in known if each.event.reply.failed or each.event.route.method == route.method)
        return max(usable, key=closeness, default=None)


def _form(value: Json) -> tuple[bool, bool]:
    """A malformed id often gets another error than one that is merely unknown."""
    return text(value).isdigit(), bool(UUID.fullmatch(text(value)))


def _is_offered(recorded: Precedent, fault: Fault) -> bool:
    """Whether the recorded message lists the value among the valid ones."""
    return fault.value != recorded.fault.value and bool(whole_words(recorded.wording, [text(fault.value)]))


def _scope_of(precedent: Precedent, start: Store) -> frozenset[str]:
    """The links within which a field is unique: the parents, and one more if entities share values without it."""
    fault = precedent.fault
    assert fault.kind is not None
    named = (name for name in fault.shared if whole_words(precedent.wording, [name]))
    parents = frozenset((*fault.kind.parents.values(), *named)) & fault.shared
    records = [record for record in start.table(fault.kind).values() if record.get(fault.name)]
    for within in (parents, *(parents | {name} for name in sorted(fault.shared))):
        if len({tuple(text(record.get(name)) for name in (fault.name, *sorted(within))) for record in records}) == len(
            records
        ):
            return within
    return fault.shared


def _is_beyond(recorded: Precedent, fault: Fault) -> bool:
    """The bound is the number in the message that lies between the valid values and the refused one."""
    assert fault.kind is not None
    refused, value = number(recorded.fault.value) or 0, number(fault.value) or 0
    valid = [found for each in fault.kind.examples.get(fault.name, ()) if (found := number(each)) is not None] or [0]
    said = [
        int(each) for each in re.findall(r"-?\d{1,18}", recorded.wording) if int(each) != recorded.event.reply.status
    ]
    if refused > max(valid):
        return value > min((each for each in said if max(valid) <= each < refused), default=refused - 1)
    return value < max((each for each in said if refused < each <= min(valid)), default=refused + 1)


def _merged(left: Json, right: Json) -> Json:
    if isinstance(left, dict) and isinstance(right, dict):
        return left | {name: _merged(left[name], value) if name in left else value for name, value in right.items()}
    return (
        [*left, *(item for item in right if item not in left)]
        if isinstance(left, list) and isinstance(right, list)
        else left
    )
