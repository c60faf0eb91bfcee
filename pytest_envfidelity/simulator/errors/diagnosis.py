"""Which of a failed call's suspects its error speaks of."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from pytest_envfidelity.simulator.dialect.messages import Event
from pytest_envfidelity.simulator.errors.wording import Wording
from pytest_envfidelity.simulator.state.turn import Fault
from pytest_envfidelity.simulator.values import is_key, leaves, name_at, number, text
from pytest_envfidelity.simulator.writes.dependents import is_state

UNKNOWN = "unknown unexpected unrecogni not.found not.exist no.such no.matching invalid not.valid not.a.valid"
REQUIRED = "requir missing blank must.(provide|specify) not.set not.provided empty null mandatory"
CHOICE = "choice one.of enum included allowed should.be must.be.(set.to.)?['\"`] not.supported unsupported"
TAKEN = "already duplicate unique exists taken conflict not.available in.use"

# For each cause: how likely it is before reading the message, and the words that speak for it.
_SIGNS = {
    "required": (0, REQUIRED),
    "blank": (1, "blank empty requir null"),
    "type": (4, "type expect invalid valid unmarshal represent pars"),
    "format": (4, "date time format pars valid"),
    "duplicate": (2, TAKEN),
    "broken": (4, "not.found not.exist no. invalid foreign is.not.a recogni"),
    "choice": (-1, CHOICE),
    "range": (-1, "less greater between most least range max min [<>]= positive negative"),
    "length": (-1, "characters length too.short too.long too.small too.big"),
    "pattern": (2, "invalid valid pattern format match"),
    "mismatch": (3, "match"),
    "unknown-member": (1, f"{UNKNOWN} additional extra not.allowed not.permitted not.defined not.find"),
    "unknown-parameter": (2, f"{UNKNOWN} additional"),
    "unknown-field": (3, UNKNOWN),
    "no-parameter": (0, REQUIRED),
    "bad-parameter": (6, ""),
    "bad-sort": (5, "sort order"),
    "bad-operator": (5, ""),
    "unknown-target": (2, f"{UNKNOWN} no. choice"),
    "bad-syntax": (6, ""),
    "bad-size": (1, "limit size between less greater positive max min"),
    "bad-page": (3, "page range"),
    "in-use": (3, "depend referenc in.use protect foreign constraint still child cascade not.empty"),
    "precondition": (-2, "if-match etag precondition"),
}
_STATUS = {"duplicate": 409, "in-use": 409, "precondition": 412}
_CONVINCING = 4
_TERSE = 60


def diagnose(
    event: Event, suspects: Sequence[Fault], always_sent: set[str], tolerated: Callable[[Fault], bool]
) -> list[Fault]:
    """The likeliest cause, and any further missing members that the error lists."""
    wording = Wording(event)

    def is_named(fault: Fault) -> bool:
        return wording.names(fault.name, name_at(fault.member))

    sent = list(leaves(event.request.arguments))
    blames_sent = any(wording.shows(each.value) or is_named(each) for each in suspects if is_key(each.value))

    def score(fault: Fault) -> int:
        prior, signs = _SIGNS.get(fault.cause, (0, ""))
        said, named = wording.says(signs), is_named(fault)
        points = prior + 3 * said + 2 * named + 2 * wording.shows(fault.value) - 5 * tolerated(fault)
        points += 3 * (_STATUS.get(fault.cause) == event.reply.status)
        if fault.cause == "required" and event.reply.status in (404, 409, 412):
            return 0
        if fault.cause == "required" and fault.name in always_sent:
            return points + 4 * (not blames_sent or (said and named))
        if fault.cause == "in-use" and fault.other_kind:
            return points + wording.names("_".join(fault.other_kind.noun)) - fault.other_kind.links[fault.name].many
        if fault.cause == "no-parameter":
            return points + 4 * (not sent)
        if fault.cause == "duplicate" and fault.kind:
            return points + 2 * (fault.name in (*fault.kind.key, *fault.kind.labels)) - 2 * (not said and named)
        if fault.cause == "choice" and fault.kind:
            return points + named * (1 + is_state(fault.kind, fault.name, fault.value))
        return points

    ranked = sorted(((score(fault), fault) for fault in suspects), key=lambda pair: -pair[0])
    if not ranked or ranked[0][0] < _CONVINCING:
        odd = [each for each in suspects if _is_odd(each) and not tolerated(each)]
        return odd if len(odd) == 1 and event.reply.status in (400, 422) and len(wording.gist) < _TERSE else []
    first = ranked[0][1]
    also = (each for _, each in ranked[1:] if each.cause == first.cause == "required" and each.name in always_sent)
    return [first, *filter(is_named, also)]


def _is_odd(fault: Fault) -> bool:
    """Whether a value stands out enough to be blamed for an error that says nothing."""
    if fault.cause == "choice" and fault.kind:
        return is_state(fault.kind, fault.name, fault.value)
    return fault.cause == "unknown-member" or (fault.cause == "range" and (number(fault.value) or 0) < 0)


def is_about_absence(event: Event, fault: Fault) -> bool:
    """Whether an error can be the answer for an entity that we do not hold. If not, it is our state that lacks it."""
    wording = Wording(event)
    if fault.cause not in ("missing", "no-parent") or event.reply.status in (200, 401, 403, 404, 410):
        return True
    is_echoed = wording.lists(fault.value) or text(fault.value) in wording.gist
    return is_echoed or not event.request.body or wording.says("not.?found exist no.such unknown not.find")
