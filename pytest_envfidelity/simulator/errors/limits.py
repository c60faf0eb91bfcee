"""How far one recorded refusal of a value reaches: which other values of that field are refused too."""

from __future__ import annotations

import re
from collections.abc import Sequence

from pytest_envfidelity.simulator.errors.precedents import Precedent
from pytest_envfidelity.simulator.state.profile import NO_VALUES
from pytest_envfidelity.simulator.state.turn import Fault
from pytest_envfidelity.simulator.values import number, text

_INTERVAL = re.compile(r"(?:between|from|range|\[)\D{0,3}?(-?\d{1,18})\D{1,18}?(\d{1,18})|(\d{1,9})-(\d{1,9}) char")
_USUAL_STATES = frozenset(
    {"open", "closed", "active", "inactive", "draft", "published", "archived", "cancelled", "canceled", "completed"}
)
"""Where an error does not list the valid values, these are more likely valid than not."""
_PUNCTUATION = re.compile(r"[^\w.-]")


def is_beyond(recorded: Precedent, refused: float, value: float, valid: Sequence[float]) -> bool:
    """The bounds are those that the message gives, or else its number between the valid values and the refused one."""
    said = recorded.wording.gist
    if found := _INTERVAL.search(said):
        low, high = (int(each) for each in found.groups() if each)
        if low < high and not low <= refused <= high:
            return not low <= value <= high
    numbers = [int(each) for each in re.findall(r"-?\d{1,18}", said) if int(each) != recorded.event.reply.status]
    valid = valid or [1]
    if refused > max(valid):
        return value > min((each for each in numbers if max(valid) <= each < refused), default=refused - 1)
    return value < max((each for each in numbers if refused < each <= min(valid)), default=refused + 1)


def is_refused_too(recorded: Precedent, fault: Fault) -> bool:
    """For a fault of the same cause and field as the recorded one."""
    profile = fault.kind.profile(fault.name) if fault.kind else NO_VALUES
    old, new = recorded.fault.value, fault.value
    if fault.cause == "length":
        return is_beyond(recorded, len(text(old)), len(text(new)), profile.lengths)
    if fault.cause == "range":
        return is_beyond(recorded, number(old) or 0, number(new) or 0, profile.numbers)
    if fault.cause == "bad-size":
        return is_beyond(recorded, number(old) or 0, number(new) or 0, [1])
    if new != old and recorded.wording.lists(new):
        return False
    spelled = [text(each) for each in profile.values if each]
    if new == old or any(map(recorded.wording.lists, spelled)):
        return True
    if text(old).isupper() and len(text(old)) == len(text(new)) <= 3:
        return False  # a country or currency: most codes are valid
    if profile.are_distinct:
        # No two entities share a value, so there is no set to choose from: the fault was in the spelling.
        odd = set(_PUNCTUATION.findall(text(old))) - set("".join(spelled))
        return bool(odd.intersection(text(new)))
    return text(new).lower() not in _USUAL_STATES
