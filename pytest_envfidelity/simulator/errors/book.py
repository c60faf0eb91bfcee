"""The rule book: which faults the application refuses."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache

from pytest_envfidelity.core.decimals import NUMBERS
from pytest_envfidelity.simulator.conventions import FILTER_NOISE, USUALLY_UNIQUE
from pytest_envfidelity.simulator.dialect.messages import Request
from pytest_envfidelity.simulator.errors import parameters
from pytest_envfidelity.simulator.errors.evidence import Evidence, same_collection, suspects_of
from pytest_envfidelity.simulator.errors.limits import is_refused_too
from pytest_envfidelity.simulator.errors.precedents import Precedent
from pytest_envfidelity.simulator.errors.voice import VALIDATION, Voice
from pytest_envfidelity.simulator.operations.base import Operation
from pytest_envfidelity.simulator.state.schema import KEY, EntityType
from pytest_envfidelity.simulator.state.store import Store
from pytest_envfidelity.simulator.state.turn import Fault, Turn
from pytest_envfidelity.simulator.values import grouped, is_blank, number, text
from pytest_envfidelity.simulator.words import squash
from pytest_envfidelity.simulator.writes.dependents import is_state
from pytest_envfidelity.simulator.writes.writer import Writer

_JUDGED_APART = ("duplicate", "range", "length", "choice", "in-use")
"""The causes for which one success proves nothing about another value."""


class RuleBook:
    def __init__(self, evidence: Evidence, writers: Mapping[EntityType, Writer], start: Store) -> None:
        self._evidence, self._writers = evidence, writers
        precedents = evidence.precedents
        self.voice = Voice(precedents)
        self._by_cause = grouped(precedents, lambda each: each.fault.cause)
        self._exact = {(each.fault.cause, each.fault.kind, each.fault.name): each for each in precedents}
        self._required = {each.fault.name for each in self._by_cause.get("required", ())}
        self._causes = {*self._by_cause, *self.voice.stock.topics}
        self._validates = any(cause in self._by_cause for cause in VALIDATION)
        self._unique_within = {
            (each.fault.kind, each.fault.name): _scope_of(each, start)
            for each in self._by_cause.get("duplicate", ())
            if each.fault.kind
        }
        self._matters = lru_cache(maxsize=8192)(self._may_matter)

    def knows(self, cause: str) -> bool:
        return cause in self._by_cause

    def upheld(self, operation: Operation, turn: Turn) -> list[Fault]:
        """The faults for which the call is refused, those with a precedent first. Others may cast doubt on it."""
        faults = []
        for fault in suspects_of(operation, turn, self._matters):
            if self._enforces(fault, turn.request):
                faults.append(fault)
            elif self._is_risky(fault):
                turn.doubt(
                    f"the capture does not show whether the application minds this `{fault.name}` ({fault.cause})"
                )
        lessons = self._evidence.lessons.get(operation.route, ())
        if not faults and not lessons:
            return []
        taught = list(filter(None, (lesson(operation, turn) for lesson in lessons)))
        if any(each.cause == "choice" and not self._lists_choices(each) for each in faults):
            turn.doubt("the recorded error does not say which values are valid")
        if taught:
            turn.doubt("the reason for this error is inferred from one recorded call")
        ranked = sorted((*taught, *faults), key=self._rank)
        # That one member is required is a fair guess. That a second is, beside a known fault, is not.
        return ranked[:1] + [each for each in ranked[1:] if not self._rank(each)[1] or each.name in self._required]

    def _may_matter(self, cause: str, kind: EntityType, name: str) -> bool:
        """False for the frequent suspects that, whatever the value, are neither enforced nor risky."""
        if cause == "bad-page":
            return cause in self._causes
        if (cause, kind, name) in self._exact:
            return True
        profile = kind.profile(name)
        match cause:
            case "required":
                return self._seems_required(kind, name) and not self._evidence.tolerations(Fault(cause, kind, name))
            case "choice":
                return profile.is_constant or (self._validates and is_state(kind, name, ""))
            case "length":
                return self._validates and profile.has_one_length
            case "duplicate":
                is_address = name in kind.key or name in kind.aliases
                may_be_unique = profile.are_distinct or name in kind.labels or squash(name) in USUALLY_UNIQUE
                return is_address or (may_be_unique and (self._validates or self.knows(cause)))
        return True

    def _lists_choices(self, fault: Fault) -> bool:
        recorded = self._exact.get(("choice", fault.kind, fault.name))
        return bool(recorded and fault.kind and recorded.wording.lists(fault.kind.example(fault.name)))

    def _rank(self, fault: Fault) -> tuple[bool, bool, bool]:
        is_guess = (fault.cause, fault.kind, fault.name) not in self._exact and fault.cause in (
            *VALIDATION,
            "duplicate",
            "in-use",
        )
        return is_guess, is_guess and fault.cause == "required", fault.cause == "duplicate"

    def _is_risky(self, fault: Fault) -> bool:
        if fault.cause in parameters.CAUSES:
            return fault.cause != "bad-size" and not self._evidence.tolerations(fault)
        if fault.kind is None or not self._validates:
            return False
        if fault.cause == "choice":
            return is_state(fault.kind, fault.name, fault.value)
        if fault.cause == "range":
            return (number(fault.value) or 0) <= 0 or ("range", fault.kind, fault.name) in self._exact
        if fault.cause == "length":
            return fault.kind.profile(fault.name).has_one_length
        if self._evidence.tolerations(fault):
            return False
        if fault.cause == "duplicate":
            return fault.name in fault.kind.labels or fault.kind.profile(fault.name).are_distinct
        if fault.cause == "in-use" and fault.other_kind:
            return not fault.other_kind.links[fault.name].many
        return fault.cause in ("broken", "blank")

    def _enforces(self, fault: Fault, request: Request) -> bool:
        kind, name, cause = fault.kind, fault.name, fault.cause
        recorded = self._exact.get((cause, kind, name))
        if cause in parameters.CAUSES:
            return self._minds_parameter(fault)
        if kind is None:
            return cause in self._by_cause
        if cause not in _JUDGED_APART and self._evidence.tolerations(fault):
            # Refused here and let through there: the rule belongs to one collection.
            refused_here = recorded is not None and same_collection(recorded.event.request, request)
            return refused_here and not self._evidence.tolerates(fault, request)
        match cause:
            case "required":
                return recorded is not None or self._seems_required(kind, name)
            case "blank":
                return recorded is not None or self._enforces(Fault("required", kind, name), request)
            case "type" if type(fault.value) in NUMBERS and isinstance(kind.example(name), str):
                return self._validates and (recorded is not None or not self.voice.stock.coerces)
            case "type" | "format" | "pattern":
                return self._validates
            case "duplicate":
                return self._is_unique(fault, kind)
            case "broken":
                listed = fault.other_kind is not None and "#" not in fault.other_kind.name
                schemaless = self._writers[kind].blueprint.schemaless
                return recorded is not None or (
                    listed and (cause in self._by_cause or (self._validates and not schemaless))
                )
            case "no-parameter":
                return recorded is not None
            case "choice" | "length" | "range":
                if any(each.value == fault.value for each, _ in self._evidence.tolerations(fault)):
                    return False
                return (recorded is not None and is_refused_too(recorded, fault)) or self._is_absurd(fault, kind)
            case "unknown-member":
                is_open = self._writers[kind].blueprint.schemaless and bool(kind.parents)
                is_strict = self.knows("unknown-parameter") or not (is_open or self.voice.stock.is_open)
                return cause in self._by_cause or (is_strict and self.voice.stock.phrase_for(fault) is not None)
            case "in-use" if fault.other_kind and fault.other_kind.links[name].many:
                return recorded is not None
            case "in-use":
                return any(each.fault.kind is kind for each in self._by_cause.get(cause, ())) and not any(
                    each.other_kind is fault.other_kind for each, _ in self._evidence.tolerations(fault)
                )
        return cause in self._by_cause

    def _minds_parameter(self, fault: Fault) -> bool:
        """A read changes nothing, so it is refused only where we have the words."""
        if any(each.value == fault.value for each, _ in self._evidence.tolerations(fault)):
            return False
        same = self._by_cause.get(fault.cause, [])
        match fault.cause:
            case "bad-size":
                return any(is_refused_too(each, fault) for each in same)
            case "bad-parameter" | "bad-page" | "unknown-target":
                return bool(same) or self.voice.stock.phrase_for(fault) is not None
            case "unknown-field":
                return any(each.fault.name == fault.name for each in same) or bool(self.voice.on_strange_names)
            case "unknown-parameter" if _is_option(fault):
                return any(_is_option(each.fault) for each in same)
            case "bad-sort" | "unknown-parameter":
                return bool(same or self.voice.on_strange_names)
        return bool(same)

    def _is_absurd(self, fault: Fault, kind: EntityType) -> bool:
        """Whether a value is below zero where none ever was, or departs from a constant that another type guards."""
        if fault.cause == "range":
            is_negative = (number(fault.value) or 0) < 0 and min(kind.profile(fault.name).numbers, default=0) >= 0
            return is_negative and (self.knows("range") or self.voice.stock.phrase_for(fault) is not None)
        guarded = (each.fault.kind for each in self._by_cause.get("choice", ()) if each.fault.name == fault.name)
        return (
            fault.cause == "choice"
            and kind.profile(fault.name).is_constant
            and any(other and other is not kind and other.profile(fault.name).is_constant for other in guarded)
        )

    def _is_unique(self, fault: Fault, kind: EntityType) -> bool:
        name, shared = fault.name, fault.shared
        if (name,) == kind.key:
            return kind.scope is None or kind.scope in shared or kind.scope not in kind.links
        if (kind, name) in self._unique_within:
            return self._unique_within[kind, name] <= shared
        if not (kind.links.keys() & kind.parents.values()) <= shared:
            return False
        if name in kind.aliases:
            return True
        if not self.knows("duplicate") or any(each.shared >= shared for each, _ in self._evidence.tolerations(fault)):
            return False
        others = [other for each, other in self._unique_within if (other,) != each.key]
        is_habit = sum(squash(name) == squash(other) for other in others) > 1
        is_code = all(" " not in text(each) for each in kind.examples.get(name, ())) and isinstance(fault.value, str)
        is_code = is_code and ("@" in text(fault.value) or (self._is_first_sent(kind, name) and squash(name) != "name"))
        if (is_habit or (is_code and others)) and kind.profile(name).are_distinct:
            return True
        return squash(name) in USUALLY_UNIQUE and not self._writers[kind].blueprint.schemaless

    def _is_first_sent(self, kind: EntityType, name: str) -> bool:
        return name == next(iter(self._writers[kind].places), None)

    def _seems_required(self, kind: EntityType, name: str) -> bool:
        """A wrong refusal also fails every call after it, so only names and the first link are guessed at."""
        writer = self._writers[kind]
        if "required" not in self._by_cause or not writer.births or not all(name in sent for sent in writer.births):
            return False
        if any(map(is_blank, kind.examples.get(name, ()))):
            return False
        if name in self._required and len(kind.examples.get(name, ())) > 2 and not kind.parents:
            return True
        has_minimal = len({frozenset(sent) for sent in writer.births}) > 1
        if name in kind.links:
            return (
                has_minimal
                and name == next((each for each in writer.places if each in kind.links), None)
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


def _scope_of(precedent: Precedent, start: Store) -> frozenset[str]:
    """The links within which a field is unique: the parents, and one more if entities share values without it."""
    fault = precedent.fault
    assert fault.kind is not None
    named = (name for name in fault.shared if precedent.wording.lists(name))
    parents = frozenset((*fault.kind.parents.values(), *named)) & fault.shared
    records = [record for record in start.table(fault.kind).values() if record.get(fault.name)]
    for within in (parents, *(parents | {name} for name in sorted(fault.shared))):
        if len({tuple(text(record.get(name)) for name in (fault.name, *sorted(within))) for record in records}) == len(
            records
        ):
            return within
    return fault.shared


def _is_option(fault: Fault) -> bool:
    """Whether a parameter that we do not know looks more like one of the application's options than like a filter."""
    outer = text(fault.member[0])
    if len(fault.member) > 1:
        return squash(outer) not in FILTER_NOISE
    return not outer[:1].isalpha() or text(fault.value).lower() in ("", "true", "false", "1", "0")
