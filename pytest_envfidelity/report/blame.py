"""Whether failed writes explain a later step's differences, judged from the values that the messages share."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from pytest_envfidelity.compare.results import Difference, StepResult
from pytest_envfidelity.core import pointer
from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.core.urls import decode_segment
from pytest_envfidelity.report.inputs import rejects
from pytest_envfidelity.trees.formats import tree_of

_ID_NAME = re.compile(r"(?i:^(?:_?id|uuid|guid|uid|pk|key|number|slug)$|_(?:id|uuid)$)|[a-z](?:Id|ID)$")
_HAS_DIGIT = re.compile(r"\d")
_VERSION = re.compile(r"v\d+|\d+\.\d+")
_LIST_ITEM = re.compile(r".*?/\d+(?=/)")
_TOKEN = re.compile(r"[\w-]+")


def resources_of(call: Call) -> list[str]:
    """The words of a path, without ids and versions, and without what every route of an API starts with."""
    return list(filter(None, map(_resource, call.segments)))


@lru_cache(maxsize=1024)
def _resource(segment: str) -> str:
    word = segment.partition(".")[0].removesuffix("s")
    return "" if word in ("api", "rest") or _HAS_DIGIT.search(word) else word


def _leaves(value: Json, name: str = "") -> Iterator[tuple[str, str]]:
    """Each scalar as text, with the name of the member that holds it."""
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _leaves(member, key)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, name)
    else:
        yield name, str(value)


def _member_names(value: Json) -> Iterator[str]:
    """Those of the top two levels, without a lone wrapper's own."""
    while isinstance(value, dict) and len(value) == 1 and isinstance(inner := next(iter(value.values())), dict):
        value = inner
    for key, member in value.items() if isinstance(value, dict) else ():
        yield key
        yield from member if isinstance(member, dict) else ()


def _own_ids(value: Json) -> list[tuple[str, str]]:
    """The id members of the outermost object that has any, or a bare id."""
    if isinstance(value, str | int):
        return [("id", str(value))]
    queue = deque([value])
    while queue:
        item = queue.popleft()
        if isinstance(item, dict):
            scalars = ((key, member) for key, member in item.items() if type(member) in (str, int))
            if ids := [(key, str(member)) for key, member in scalars if _ID_NAME.search(key)]:
                return ids
            queue.extend(item.values())
        elif isinstance(item, list):
            queue.extend(item[:1])
    return []


def _body_leaves(body: Body) -> list[tuple[str, str]]:
    tree = tree_of(body)
    return list(_leaves(tree)) if body.kind == "json" or isinstance(tree, dict | list) else []


def _telling(text: str) -> bool:
    """Whether two steps are unlikely to hold this value by chance."""
    return len(text) >= 5 and text != "False"


@dataclass
class DifferingStep:
    """A step that differs."""

    result: StepResult
    call: Call
    live: Answer

    @cached_property
    def env_declined(self) -> bool:
        return self.result.answer is None or rejects(self.result.answer)

    @cached_property
    def outcome_differs(self) -> bool:
        """Whether one side did what was asked and the other did not."""
        return rejects(self.live) != self.env_declined

    @cached_property
    def sent(self) -> list[tuple[str, str]]:
        return [*self.call.query, *_body_leaves(self.call.body)]

    @cached_property
    def path_values(self) -> set[str]:
        segments = [decode_segment(segment) for segment in self.call.segments if not _VERSION.fullmatch(segment)]
        return {*segments, *(segment.partition(".")[0] for segment in segments)} - {""}

    @cached_property
    def named(self) -> set[str]:
        """The values by which the call may name an entity."""
        in_query = {token for _, value in self.call.query for token in _TOKEN.findall(value) if _telling(token)}
        return (
            self.path_values | in_query | {text for name, text in self.sent if _ID_NAME.search(name) or _telling(text)}
        )

    @cached_property
    def resources(self) -> list[str]:
        return resources_of(self.call)

    def values(self, difference: Difference) -> tuple[Json, Json]:
        env = self.result.answer.body.value if self.result.answer else None
        at = difference.pointer
        return difference.values or (
            pointer.resolve(self.live.body.value, at),
            pointer.resolve(env, difference.env_pointer or at),
        )


@dataclass
class FailedWrite:
    """A write that the environment refused, withheld or answered otherwise."""

    step: DifferingStep
    root: int
    """Its ordinal, or that of the write which it follows from in turn."""

    @cached_property
    def _effect(self) -> Body:
        """What the side that carried out the write says of it."""
        step = self.step
        return (step.result.answer if rejects(step.live) and step.result.answer else step.live).body

    @cached_property
    def _fields(self) -> set[tuple[str, str]]:
        return {*self.step.sent, *_body_leaves(self._effect)}

    @cached_property
    def _new_ids(self) -> set[str]:
        """The ids that the answer gives its entity, without those by which the call referred to others."""
        referred = {text for name, text in self.step.sent if name.lower() != "id"}
        ids = _own_ids(self._effect.value)
        if rejects(self.step.live):  # the environment's own short id says nothing of the application's later calls
            ids = [(name, text) for name, text in ids if _telling(text)]
        return {text for name, text in ids if name.lower() == "id" or text not in referred}

    @cached_property
    def _texts(self) -> set[str]:
        return {text for _, text in self.step.sent if _telling(text)}

    @cached_property
    def _entity(self) -> set[str]:
        """The values that name what was written."""
        step = self.step
        last = [] if step.call.method == "POST" else [decode_segment(step.call.segments[-1])]
        names = {*self._new_ids, *last, *self._texts}
        if not (self._creates and self._new_ids):  # the ids in a create's call are those of other entities
            names.update(text for name, text in step.sent if _ID_NAME.search(name))
            names.update(filter(_HAS_DIGIT.search, step.path_values))
        return names - {"", "None"}

    @cached_property
    def _sent_names(self) -> set[str]:
        return {*(name for name, _ in self.step.sent), *_member_names(tree_of(self.step.call.body))}

    @cached_property
    def _creates(self) -> bool:
        step = self.step
        return step.call.method in ("POST", "PUT") and (step.live.status == 201 or bool(self._new_ids - step.named))

    def _near(self, step: DifferingStep, at: str = "") -> bool:
        """Whether the step, or the place `at` in its answer, is about the written resource."""
        same_route = self.step.call.path == step.call.path
        return same_route or not set(self.step.resources[-2:]).isdisjoint(step.resources) or self._is_named_in(at)

    def _is_named_in(self, text: str) -> bool:
        return any(len(word) > 2 and word.lower() in text.lower() for word in self.step.resources[-1:])

    def _concerns(self, step: DifferingStep) -> bool:
        """Whether the step names the written entity. A short id counts only beside the name of its resource."""
        shared = self._entity & step.named
        if any(map(_telling, shared)) or (shared and self._near(step)):
            return True
        return any(text in self._entity and self._is_named_in(name) for name, text in step.sent)

    def explains_outcome(self, step: DifferingStep) -> bool:
        """A lost create or delete can turn any call on its entity. A lost update leaves the entity there."""
        if not (self.step.outcome_differs and self._concerns(step)):
            return False
        if step.result.answer is None:  # it was refused: for want of the entity, or for its own arguments?
            is_held_back = step.result.remaining[0].category == "unmapped-id"
            return self._creates and (is_held_back or not self._entity.isdisjoint(step.path_values))
        method = self.step.call.method
        statuses = {answer.status for answer in (step.live, step.result.answer) if answer}
        gone = method != "PATCH" and not statuses.isdisjoint((404, 410))
        return self._creates or method == "DELETE" or gone or not statuses.isdisjoint((409, 412))

    def explains(self, step: DifferingStep, difference: Difference) -> bool:
        live, env = step.values(difference)
        if not self.step.outcome_differs:
            return self._answered_otherwise(difference, live, env)
        if difference.category not in ("value", "missing-field", "extra-field", "length", "order"):
            return False
        names = [key for key in pointer.split(difference.pointer) if not key.isdigit()] or [""]
        near = self._near(step, difference.pointer)
        replaced = self.step.call.method == "PUT" and difference.category == "extra-field"
        if near and (replaced or not self._sent_names.isdisjoint(names[-2:])) and self._holds_entity(step, difference):
            return True
        if difference.category == "order":
            return near and self._is_in(live, near)
        if difference.category == "length":
            return self._is_unpaired(live, env, step, near)
        leaves = {*_leaves(env if rejects(self.step.live) else live, names[-1])}
        if any(text in self._texts for _, text in leaves):
            return True
        if near and not leaves.isdisjoint(self._fields) and (names[-1] in self._sent_names or self._concerns(step)):
            return True
        is_counter = type(live) is int and type(env) is int and not _ID_NAME.search(names[-1])
        return is_counter and near and 0 < abs(live - env) <= 3

    def _holds_entity(self, step: DifferingStep, difference: Difference) -> bool:
        """Whether the difference lies in the written entity: in its own read, or in its item of a list."""
        item = _LIST_ITEM.match(difference.pointer)
        if not item:
            return self._concerns(step)
        body = step.result.trees.live if step.result.trees else step.live.body.value
        return self._is_in(pointer.resolve(body, item[0]), near=True)

    def _answered_otherwise(self, difference: Difference, live: Json, env: Json) -> bool:
        """The write's own wrong value, read back."""
        return difference.category == "value" and (repr(live), repr(env)) in self._wrong_values

    @cached_property
    def _wrong_values(self) -> set[tuple[str, str]]:
        pairs = (self.step.values(found) for found in self.step.result.remaining if found.category == "value")
        return {(repr(live), repr(env)) for live, env in pairs}

    def _is_unpaired(self, live: Json, env: Json, step: DifferingStep, near: bool) -> bool:
        """Whether the written entity is what one list has and the other lacks."""
        if not (isinstance(live, list) and isinstance(env, list)):
            return False
        in_live = self._is_in(live, near)
        if in_live != self._is_in(env, near):
            return True
        # The environment's ids are other ids, so its list may hold the entity unseen, or only seem to.
        filtered = any(name in step.call.query_string for name in self._sent_names if len(name) > 3)
        if len(live) > len(env):
            return in_live and near and (self._creates or filtered)
        return len(live) < len(env) and near and (self.step.call.method == "DELETE" or filtered)

    def _is_in(self, items: Json, near: bool) -> bool:
        return any(
            text in self._entity and (_telling(text) or (near and bool(_ID_NAME.search(name))))
            for name, text in _leaves(items)
        )


def root_of(step: DifferingStep, failed: deque[FailedWrite]) -> int | None:
    """The write that a step follows from: the earliest of those that together explain all its differences."""
    differences = step.result.remaining
    first = differences[0]
    if first.category in ("no-tool", "not-served") or (first.env or "").startswith("Invalid arguments"):
        return None  # it would be so after any write
    if step.outcome_differs:
        return next((write.root for write in failed if write.explains_outcome(step)), None)
    blamed = set()
    for difference in differences:
        index = next((index for index, write in enumerate(failed) if write.explains(step, difference)), None)
        if index is None:
            return None
        blamed.add(index)
    return failed[max(blamed)].root
