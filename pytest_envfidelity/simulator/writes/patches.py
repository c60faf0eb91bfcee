"""JSON Patch, and the lists of edits that are modelled on it."""

from __future__ import annotations

from pytest_envfidelity.core import pointer
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.structs import struct
from pytest_envfidelity.simulator.values import ABSENT, as_list, text, whole

_ADDS = ("add", "replace", "set")


@struct
class Patch:
    """An edit to a part of a field, or the removal of the whole."""

    verb: str
    steps: tuple[str, ...]
    value: Json

    def __call__(self, held: Json) -> Json:
        return self._edited(held, self.steps)

    def _edited(self, held: Json, steps: tuple[str, ...]) -> Json:
        if not steps:
            return ABSENT if self.verb == "remove" else self.value
        step, rest = steps[0], steps[1:]
        if isinstance(held, list) or (step == "-" and not isinstance(held, dict)):
            items, index = as_list(held), whole(step)
            at = len(items) if index is None else index
            item = self._edited(items[at] if 0 <= at < len(items) else ABSENT, rest)
            end = at if self.verb == "add" and not rest else at + 1
            return [*items[:at], *([] if item is ABSENT else [item]), *items[end:]]
        members = held if isinstance(held, dict) else {}
        edited = {**members, step: self._edited(members.get(step, ABSENT), rest)}
        return {name: value for name, value in edited.items() if value is not ABSENT}


def merge_patched(held: Json, patch: Json) -> Json:
    """As a JSON Merge Patch has it: objects are merged at every depth, and null removes a member."""
    if not isinstance(patch, dict):
        return patch
    members = held if isinstance(held, dict) else {}
    merged = members | {name: merge_patched(members.get(name), value) for name, value in patch.items()}
    return {name: value for name, value in merged.items() if patch.get(name, ABSENT) is not None}


def edits_in(body: Json) -> list[dict[str, Json]]:
    """The body's edits, if it is a list of them or holds just one such list."""
    lists = [body] if not isinstance(body, dict) else [each for each in body.values() if isinstance(each, list)]
    for found in (each for each in lists if each and isinstance(each, list)):
        edits = [each for each in found if isinstance(each, dict) and "op" in each and each.keys() & {"path", "value"}]
        if len(edits) == len(found) and all(text(each["op"]).lower() in (*_ADDS, "remove", "test") for each in edits):
            return edits
    return []


def whole_fields(edits: list[dict[str, Json]]) -> dict[str, Json]:
    """The edits that set a field outright, as plain members."""
    members: dict[str, Json] = {}
    for edit in (each for each in edits if text(each["op"]).lower() in _ADDS):
        steps, value = _steps(edit), edit.get("value")
        members |= {steps[0]: value} if len(steps) == 1 else value if not steps and isinstance(value, dict) else {}
    return members


def parts(edits: list[dict[str, Json]]) -> list[Patch]:
    """The other edits. Their steps start at the entity."""
    found = [Patch(text(edit["op"]).lower(), _steps(edit), edit.get("value")) for edit in edits]
    return [each for each in found if each.verb != "test" and len(each.steps) > (each.verb != "remove")]


def _steps(edit: dict[str, Json]) -> tuple[str, ...]:
    return tuple(filter(None, pointer.split("/" + text(edit.get("path") or ""))))
