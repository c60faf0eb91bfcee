"""The nearest recorded words for a fault."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.simulator.conventions import VERBS
from pytest_envfidelity.simulator.dialect.messages import Reply, Request, Route
from pytest_envfidelity.simulator.errors.precedents import Precedent
from pytest_envfidelity.simulator.errors.stock import Stock, topics, with_message
from pytest_envfidelity.simulator.likeness import alike
from pytest_envfidelity.simulator.state.schema import EntityType
from pytest_envfidelity.simulator.state.turn import Fault, Turn
from pytest_envfidelity.simulator.structs import Memo
from pytest_envfidelity.simulator.values import grouped, number, text

VALIDATION = ("required", "type", "blank", "format", "choice", "range", "length", "pattern", "broken", "unknown-member")
_STAND_INS = {
    "missing": ("no-parent",),
    "no-parent": ("missing",),
    "blank": ("required",),
    "required": ("omitted", "blank"),
    "pattern": ("format", "type"),
    "format": ("type",),
    "duplicate": ("exists",),
    "unknown-member": ("unknown-parameter",),
}
_VERBS = VERBS | {"write", "save", "upsert"}
_STRANGE_NAMES = ("unknown-parameter", "unknown-field", "bad-sort")
_DETAILS = 4
"""How many of the last measures of closeness count for less than being typical."""
_PEERS = 5
_LEVELS = ("missing", "no-parent")


class _Case(NamedTuple):
    """All about a fault and its call that bears on the choice of a precedent."""

    route: Route
    cause: str
    kind: EntityType | None
    name: str
    was_deleted: bool
    is_malformed: bool
    is_positive: bool
    is_conditional: bool

    @classmethod
    def of(cls, fault: Fault, request: Request, route: Route) -> _Case:
        is_positive, is_conditional = (number(fault.value) or 0) > 0, bool(request.call.header("if-none-match"))
        return cls(
            route,
            fault.cause,
            fault.kind,
            fault.name,
            fault.was_deleted,
            _is_malformed(fault),
            is_positive,
            is_conditional,
        )


class Voice:
    def __init__(self, precedents: list[Precedent]) -> None:
        self._by_cause = grouped(precedents, lambda each: each.fault.cause)
        self._lists_all = any(each.others for each in precedents)
        self._manners = {_manner(each.event.route) for each in self._of(*_LEVELS)}
        self._same_cause = Memo[_Case, Precedent | None](lambda case: self._nearest(self._of(case.cause), case))
        self._stand_in = Memo(self._choose_stand_in)
        self._stock_base = Memo(self._choose_stock_base)
        self._absence = Memo(self._choose_not_found)
        self._typical: dict[int, int] = {}
        self.stock = Stock([each for each in precedents if each.fault.cause not in _LEVELS])

    @cached_property
    def on_strange_names(self) -> list[Precedent]:
        """The errors for a field that does not exist which would read the same in a filter, a sort or a selection."""
        known = self._of(*_STRANGE_NAMES)
        return [
            each for each in known if not each.wording.says("sort order filter includ expand embed select param addit")
        ]

    def reply(self, faults: Sequence[Fault], turn: Turn, route: Route) -> Reply | None:
        """The error for the first fault. None if the capture has no error at all that could stand for it."""
        fault = faults[0]
        reply = self._reply(fault, turn, route)
        if reply and fault.cause in VALIDATION and (self._lists_all or self.stock.lists_all):
            said = {fault.name}
            for other in (each for each in faults[1:] if each.cause in VALIDATION and each.name not in said):
                said.add(other.name)
                more = self._reply(other, turn, route)
                reply = reply.with_body(_merged(reply.body, more.body)) if more else reply
        return reply

    def _reply(self, fault: Fault, turn: Turn, route: Route) -> Reply | None:
        if fault.cause in _LEVELS:
            return self._not_found(fault, turn, route)
        case = _Case.of(fault, turn.request, route)
        precedent = self._same_cause[case]
        is_exact = precedent and precedent.fault.kind is fault.kind and precedent.fault.name == fault.name
        if not is_exact:
            turn.doubt(f"the capture lacks this error ({fault.cause}), so another is reworded", unfamiliar=True)
        elif precedent and precedent.event.route != route:
            turn.doubt(f"this error ({fault.cause}) was recorded on another route")
        if stock := self._from_stock(precedent, fault, turn, case):
            return stock
        if precedent is None and fault.cause == "broken" and fault.other_kind and self._of(*_LEVELS):
            return self._not_found(
                Fault("missing", fault.other_kind, fault.other_kind.key[-1], fault.value), turn, route
            )
        if fault.cause in _STRANGE_NAMES and not (precedent and _is_alike_parameter(precedent.fault, fault)):
            precedent = self._nearest(self.on_strange_names, case) or precedent
            fault = _recast(fault, precedent.fault) if precedent else fault
        precedent = precedent or self._stand_in[case]
        return precedent.reworded(fault, turn.request) if precedent else None

    def _choose_stand_in(self, case: _Case) -> Precedent | None:
        return self._nearest(self._of(*_STAND_INS.get(case.cause, ())), case) or self._nearest(
            self._of(*VALIDATION), case
        )

    def _from_stock(self, precedent: Precedent | None, fault: Fault, turn: Turn, case: _Case) -> Reply | None:
        """Only where no recorded error of this cause says the same thing."""
        if precedent and topics(precedent.fault) == topics(fault) and fault.cause != "type":
            return None
        if fault.cause == "bad-page" and not precedent:
            phrase, missing = self.stock.phrase_for(fault), self._nearest(self._of("missing"), case)
            return with_message(missing.event.reply, phrase.template) if phrase and missing else None
        if precedent and self.stock.phrase_of(precedent):
            return self.stock.restated(precedent, fault, turn.request)
        if precedent and fault.cause not in ("range", "pattern"):
            return None
        base = self._stock_base[case]
        return self.stock.restated(base, fault, turn.request) if base else None

    def _choose_stock_base(self, case: _Case) -> Precedent | None:
        bases = [each for each in self.stock.precedents if self.stock.phrase_of(each)]
        with_value = [each for each in bases if (each.fault.cause == "required") == (case.cause == "required")]
        return self._nearest(with_value or bases, case)

    def _not_found(self, fault: Fault, turn: Turn, route: Route) -> Reply | None:
        precedent = self._absence[_Case.of(fault, turn.request, route)]
        if precedent is None:
            turn.doubt("the capture lacks the error for a missing entity", unfamiliar=True)
            return None
        if _manner(route) not in self._manners:
            turn.doubt("the capture does not show how this kind of call answers for a missing entity")
        if precedent.fault.kind is not fault.kind or precedent.fault.name != fault.name:
            turn.doubt(f"the capture lacks this error ({fault.cause}), so another is reworded", unfamiliar=True)
        elif _is_tombstone(precedent):
            turn.doubt("the answer for a deleted entity is that of another one")
        elif precedent.event.route != route and "no-parent" in (fault.cause, precedent.fault.cause):
            turn.doubt(f"this error ({fault.cause}) was recorded on another route")
        return precedent.reworded(fault, turn.request)

    def _choose_not_found(self, case: _Case) -> Precedent | None:
        known, manner = self._of(*_LEVELS), _manner(case.route)
        own = self._nearest(known, case)
        if own is None or _manner(own.event.route) == manner:
            return own
        peer = self._nearest([each for each in known if _manner(each.event.route) == manner], case)
        return peer if peer and self._goes_by_manner(own, peer) else own

    def _goes_by_manner(self, own: Precedent, peer: Precedent) -> bool:
        """Whether the words depend on what the call does (as `peer`), more than on the type (as `own`)."""
        manner = _manner(own.event.route)
        twins = (each for each in self._of(*_LEVELS) if each.fault.kind is peer.fault.kind)
        twin = next((each for each in twins if _manner(each.event.route) == manner), None)
        if twin is None:
            return own.wording.says("updat delet") or own.event.reply.status != peer.event.reply.status
        return not _says_the_same(twin, peer) and _says_the_same(twin, own)

    def _typicality(self, precedent: Precedent) -> int:
        """For how many other types it gives the recorded words."""
        if id(precedent) not in self._typical:
            peers = {each.fault.kind: each for each in reversed(self._of(precedent.fault.cause))}
            others = [each for kind, each in peers.items() if kind is not precedent.fault.kind][:_PEERS]
            self._typical[id(precedent)] = sum(_says_the_same(precedent, each) for each in others)
        return self._typical[id(precedent)]

    def _of(self, *causes: str) -> list[Precedent]:
        return [each for cause in causes for each in self._by_cause.get(cause, ())]

    def _nearest(self, known: Sequence[Precedent], new: _Case) -> Precedent | None:
        def closeness(precedent: Precedent) -> tuple[object, ...]:
            event = precedent.event
            old = _Case.of(precedent.fault, event.request, event.route)
            types = [type(each.kind.example(each.name)) if each.kind else None for each in (old, new)]
            return (
                not precedent.others,
                old.is_conditional == new.is_conditional,
                (old.route.method == "GET") == (new.route.method == "GET") or not event.request.selection,
                old.cause not in _LEVELS or old.is_malformed == new.is_malformed,
                new.was_deleted or not _is_tombstone(precedent),
                old.kind is new.kind,
                old.cause == new.cause,
                not event.reply.failed,
                old.cause in _LEVELS or (old.name == new.name and old.kind is new.kind),
                old.cause in _LEVELS or old.name == new.name or old.cause == "duplicate",
                old.route == new.route,
                old.was_deleted == new.was_deleted,
                old.cause != "duplicate" or _is_scoped(old.kind) == _is_scoped(new.kind),
                old.name == new.name,
                types[0] is types[1],
                old.is_positive == new.is_positive,
                old.route.method == new.route.method,
            )

        usable = [each for each in known if each.event.reply.failed or each.event.route.method == new.route.method]
        best = sorted(usable, key=closeness, reverse=True)[:_PEERS] if len(usable) > 1 else usable
        if len(best) < 2 or best[0].fault.kind is new.kind:
            return next(iter(best), None)
        # Another type's words must do: of those that fit as well, take the ones that most types share.
        return max(best, key=lambda each: (closeness(each)[:-_DETAILS], self._typicality(each)))


@lru_cache(maxsize=1024)
def _manner(route: Route) -> tuple[str, ...]:
    """What a route does, whatever the type."""
    method = "PUT" if route.method == "PATCH" else route.method
    return (method, *(word for word in route.last_words if word in _VERBS and method == "POST"))


def _says_the_same(left: Precedent, right: Precedent) -> bool:
    made, recorded = left.reworded(right.fault, right.event.request), right.event.reply
    return made.status == recorded.status and alike(made.body, recorded.body)


def _is_alike_parameter(old: Fault, new: Fault) -> bool:
    return old.cause != "unknown-field" or old.name == new.name


def _recast(fault: Fault, like: Fault) -> Fault:
    """A filter has the strange name as its own name, and a sort or selection has it as its value."""
    strange = fault.name if fault.cause == "unknown-parameter" else fault.value
    if like.cause == "unknown-parameter":
        return Fault(like.cause, fault.kind, text(strange), like.value, (text(strange),))
    return Fault(like.cause, fault.kind, like.name, strange, like.member)


def _is_malformed(fault: Fault) -> bool:
    """A malformed id often gets another error than one that is merely unknown."""
    forms = fault.kind.profile(fault.name).key_forms if fault.kind else ()
    return any(not form.fullmatch(text(fault.value)) for form in forms)


def _is_tombstone(precedent: Precedent) -> bool:
    """Whether the answer is one that only a deleted entity gets."""
    fault, reply = precedent.fault, precedent.event.reply
    if not fault.was_deleted or fault.kind is None:
        return False
    return reply.status == 410 or (isinstance(reply.body, dict) and len(reply.body.keys() & fault.kind.examples) > 4)


def _is_scoped(kind: EntityType | None) -> bool:
    return bool(kind and kind.parents)


def _merged(left: Json, right: Json) -> Json:
    if isinstance(left, dict) and isinstance(right, dict):
        return left | {name: _merged(left[name], value) if name in left else value for name, value in right.items()}
    if isinstance(left, list) and isinstance(right, list):
        return [*left, *(item for item in right if item not in left)]
    return left
