"""The neutral form of a call and its answer, the same for REST, RPC and GraphQL."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.core.messages import Call
from pytest_envfidelity.core.urls import Pairs
from pytest_envfidelity.simulator.conventions import READ_VERBS
from pytest_envfidelity.simulator.dialect.parameters import Name, Variant, flattened, role_of
from pytest_envfidelity.simulator.dialect.rison import from_rison
from pytest_envfidelity.simulator.values import ABSENT, as_list, frozen, grouped
from pytest_envfidelity.simulator.words import words

Selection: TypeAlias = tuple[tuple[str, "Selection"], ...]
"""The members that a caller asked for, each with those asked of it in turn."""

Template: TypeAlias = tuple[str | None, ...]
"""A path's segments, with None where a value goes."""

Frame: TypeAlias = tuple[tuple[str, Json], ...]
"""The members of an answer that stand beside the result of a tunnelled operation."""

_BRACKETED = re.compile(r"[^\[\]]+")
_DEEPEST_NAME = 8
_NO_ARGUMENTS: dict[str, Json] = {}
_NO_PARAMETERS: dict[Name, Json] = {}
_VERBS_BEFORE_IDS = ("get", "show", "edit", "update", "delete", "remove", "destroy")


class Route(NamedTuple):
    method: str
    template: Template

    def __str__(self) -> str:
        return f"{self.method} /{'/'.join(segment or '{}' for segment in self.template)}"

    @property
    def ends_in_value(self) -> bool:
        return self.template[-1:] == (None,)

    @property
    def tail(self) -> tuple[str, ...]:
        """The literal segments after the last value."""
        start = max((index + 1 for index, segment in enumerate(self.template) if segment is None), default=0)
        return tuple(segment or "" for segment in self.template[start:])

    @property
    def last_words(self) -> tuple[str, ...]:
        """The words of the last segment, which is where a verb would be, unless it comes before an id."""
        if self.ends_in_value and self.template[-2:-1] and self.template[-2] in _VERBS_BEFORE_IDS:
            return words(self.template[-2] or "")
        return words(self.template[-1] or "") if self.template else ()


@dataclass(eq=False, repr=False, slots=True)
class Request:
    """One operation. The name of an RPC or GraphQL operation is its last segment, and its arguments are the body."""

    call: Call
    method: str
    segments: tuple[str, ...]
    body: Json = ABSENT
    query: Pairs = ()
    selection: Selection = ()
    renamed: Pairs = ()
    """The parameters that go by another name among the options, each with that name."""
    options: dict[str, Json] = field(init=False)
    """The query as a tree."""
    arguments: dict[str, Json] = field(init=False)
    """The query and the body together."""
    _parameters: dict[Name, Json] | None = field(init=False, default=None)
    _variant: Variant | None = field(init=False, default=None)

    def __post_init__(self) -> None:
        tree = nested(self.query) if self.query else _NO_ARGUMENTS
        if self.renamed:
            tree = {dict(self.renamed).get(name, name): value for name, value in tree.items()}
        self.options = tree
        sent = {str(index): item for index, item in enumerate(self.body)} if isinstance(self.body, list) else self.body
        self.arguments = self.options if not isinstance(sent, dict) else self.options | sent if tree else sent

    @property
    def signature(self) -> object:
        """The same for two requests that ask the same."""
        return (
            self.method,
            self.segments,
            frozen(self.options) if self.options else (),
            frozen(self.body),
            self.selection,
        )

    @property
    def parameters(self) -> dict[Name, Json]:
        """The arguments by their paths."""
        if self._parameters is None:
            self._parameters = dict(flattened(self.arguments, ())) if self.arguments else _NO_PARAMETERS
        return self._parameters

    @property
    def variant(self) -> Variant:
        """In the body of a write, `fields`, `format` or `details` is data."""
        if self._variant is None:
            may_vary = self.query or self.selection or (self.arguments and self._may_read)
            self._variant = self._shaping() if may_vary else ()
        return self._variant

    def _shaping(self) -> Variant:
        sent = self.parameters.items() if self._may_read else flattened(self.options, ())
        shaping = [(name, frozen(value)) for name, value in sent if role_of(name) in ("fields", "expand", "detail")]
        return (*sorted(shaping, key=lambda pair: pair[0]), *[((name,), below) for name, below in self.selection])

    @property
    def _may_read(self) -> bool:
        if self.method == "POST" and self.segments:
            return not READ_VERBS.isdisjoint(words(self.segments[-1]))
        return self.method == "GET"


@dataclass(slots=True)
class Reply:
    """The outcome of one operation. The body of a failure is the whole message; `raw` is a body that is not JSON."""

    status: int
    body: Json = ABSENT
    headers: Pairs = ()
    raw: Body | None = None
    failed: bool = False
    frame: Frame = ()
    recorded: Body | None = None
    """The JSON as the application spelled it. It holds for as long as `body` is its very value."""

    def with_body(self, body: Json) -> Reply:
        return Reply(self.status, body, self.headers, self.raw, self.failed, self.frame, self.recorded)


@dataclass(eq=False, slots=True)
class Event:
    """One operation of the capture."""

    index: int
    ordinal: int
    request: Request
    reply: Reply
    route: Route
    epoch: int = 0
    """How many writes had succeeded before it."""


class Recollection:
    """Recorded operations, to be found by a request that asks the same. Of several, the last counts."""

    def __init__(self, events: Iterable[Event]) -> None:
        self.events = list(events)
        self._by_signature: dict[tuple[str, ...], dict[object, Event]] = {}

    @cached_property
    def _at_path(self) -> dict[tuple[str, ...], list[Event]]:
        """Not made while learning, when memory is at its peak."""
        return grouped(self.events, lambda event: event.request.segments)

    def find(self, request: Request) -> Event | None:
        path = request.segments
        if path not in self._at_path:
            return None
        if path not in self._by_signature:
            self._by_signature[path] = {event.request.signature: event for event in self._at_path[path]}
        return self._by_signature[path].get(request.signature)


def nested(pairs: Pairs) -> dict[str, Json]:
    """`a[b]=1` as `{"a": {"b": "1"}}`. Repeats give an array, and JSON inside a value is opened."""
    tree: dict[str, Json] = {}
    for name, raw in pairs:
        *outer, last = _BRACKETED.findall(name)[:_DEEPEST_NAME] or [name]
        node = tree
        for step in outer:
            if not isinstance(node.get(step), dict):
                node[step] = {}
            node = node[step]
        value = _opened(raw)
        node[last] = [*as_list(node.get(last)), value] if last in node or name.endswith("[]") else value
    return {name: _with_arrays(value) for name, value in tree.items()}


def _opened(raw: str) -> Json:
    if raw[:1] in ("{", "[") and raw.count("{") + raw.count("[") < jsonvalue.MAX_DEPTH:
        try:
            return jsonvalue.loads(raw)
        except ValueError:
            pass
    if raw[:1] == "(" and raw[-1:] == ")" and ":" in raw:
        return from_rison(raw) or raw
    return raw


def _with_arrays(value: Json) -> Json:
    if not isinstance(value, dict):
        return value
    members = {name: _with_arrays(member) for name, member in value.items()}
    return list(members.values()) if members and all(map(str.isdigit, members)) else members
