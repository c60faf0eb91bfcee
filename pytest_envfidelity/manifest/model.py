"""An application's tools, and which of them a call belongs to."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Literal, TypeAlias

from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.core.messages import Call
from pytest_envfidelity.core.operations import Operation, operation_of
from pytest_envfidelity.core.urls import decode_segment, join_path, split_path
from pytest_envfidelity.manifest.formats import REST_OF_PATH, fits

BodyFormat: TypeAlias = Literal["json", "form", "multipart", "text"]

_PATHS_REMEMBERED = 1024
_MOST_SHARING = 200
_MOST_SPELLINGS = 50
_SPELLED_CHARACTERS = 80


@dataclass(frozen=True)
class Param:
    """A value in the path: a whole segment, or what lies between a literal prefix and suffix (`{id}.json`)."""

    index: int
    name: str
    rule: str
    """A format (numeric, uuid, hex, iso-date). Under any other, every non-empty value fits. `path` spans segments."""
    prefix: str = ""
    suffix: str = ""

    def value_in(self, segment: str) -> str | None:
        """The raw value in a raw segment, unless the segment lacks the prefix or suffix."""
        if not self.prefix and not self.suffix:
            return segment
        start = _spelled_length(segment, self.prefix, at_end=False)
        end = _spelled_length(segment, self.suffix, at_end=True)
        if start is None or end is None or start + end > len(segment):
            return None
        return segment[start : len(segment) - end]

    def value_of(self, call: Call) -> str:
        """The raw value in a call that fits the parameter's tool."""
        if self.rule == REST_OF_PATH:
            return "/".join(call.segments[self.index :])
        return self.value_in(call.segments[self.index]) or ""

    def takes(self, segment: str) -> bool:
        value = self.value_in(segment)
        return value is not None and fits(self.rule, decode_segment(value))


def spell_template(segments: Iterable[str | Param]) -> str:
    """Such as `/notes/{id}.json`."""
    return join_path(
        segment if isinstance(segment, str) else f"{segment.prefix}{{{segment.name}}}{segment.suffix}"
        for segment in segments
    )


def _spelled_length(segment: str, affix: str, *, at_end: bool) -> int | None:
    """How many characters at one end of `segment` spell `affix`, whose punctuation may be percent-encoded."""
    for length in range(len(affix), min(3 * len(affix), len(segment)) + 1):
        part = segment[len(segment) - length :] if at_end else segment[:length]
        if affix in (part, decode_segment(part)):
            return length
    return None


@dataclass(frozen=True)
class Tool:
    """One method on one path template, and for RPC one operation."""

    name: str
    method: str
    path_template: str
    params: tuple[Param, ...] = ()
    query_names: tuple[str, ...] = field(default=(), hash=False)  # long, where a client busts caches
    takes_body: bool = False
    operation: Operation | None = None
    statuses: tuple[int, ...] = ()
    record_ordinals: tuple[int, ...] = field(default=(), hash=False)
    """The capture's records of this tool, in the capture's order."""
    body_format: BodyFormat = "json"
    """How the capture sent the body."""

    @cached_property
    def segments(self) -> tuple[str | Param, ...]:
        """The template's segments: literal text, or a parameter."""
        params = {param.index: param for param in self.params}
        return tuple(params.get(index, segment) for index, segment in enumerate(split_path(self.path_template)))

    @cached_property
    def param_indexes(self) -> tuple[int, ...]:
        return tuple(param.index for param in self.params)

    def path_values(self, call: Call) -> dict[str, str]:
        """Each parameter's value in a call of this tool, by name and in path order. The values are not decoded."""
        return {param.name: param.value_of(call) for param in self.params}


@dataclass
class _Route:
    """A node in the tree of templates."""

    literals: dict[str, _Route] = field(default_factory=dict)
    params: dict[str, dict[Param, _Route]] = field(default_factory=dict)
    """By prefix, since OData has one for each collection."""
    prefix_lengths: set[int] = field(default_factory=set)
    tools: dict[Operation | None, int] = field(default_factory=dict)
    """For each operation, the position in the manifest of the first tool that ends here."""
    is_open: bool = False
    """Whether it takes every further segment."""

    def child(self, segment: str | Param) -> _Route:
        if isinstance(segment, str):
            return self.literals.get(segment) or self.literals.setdefault(segment, _Route())
        kind = Param(0, "", segment.rule, segment.prefix, segment.suffix)
        self.prefix_lengths.add(len(kind.prefix))
        return self.params.setdefault(kind.prefix, {}).setdefault(kind, _Route(is_open=segment.rule == REST_OF_PATH))

    def following(self, segment: str) -> list[_Route]:
        """The nodes that a raw segment leads to."""
        routes = [self] if self.is_open else []
        spellings = {segment, decode_segment(segment)} if "%" in segment else (segment,)
        for spelling in spellings:
            if spelling in self.literals:
                routes.append(self.literals[spelling])
        if self.params:
            for prefix in {spelling[:length] for spelling in spellings for length in self.prefix_lengths}:
                for param, route in self.params.get(prefix, {}).items():
                    if param.takes(segment):
                        routes.append(route)
        return routes


@dataclass(frozen=True)
class Manifest:
    name: str
    origin: str
    evidence_id: str | None
    """None if it was inferred."""
    tools: tuple[Tool, ...]
    is_from_rea: bool = False

    def tool(self, name: str) -> Tool | None:
        return self._by_name.get(name)

    def match(self, call: Call) -> Tool | None:
        """The tool that fits the call with the most literal text. Of equals, the first."""
        positions = self._positions_of(call.method, call.path)
        if len(positions) == (None in positions):
            position = positions.get(None)
        else:
            position = positions.get(operation_of(call))
            if position is None:  # REA's manifests keep the calls that declare no operation under one tool
                position = positions.get(operation_of(call, declared_only=True))
        return None if position is None else self.tools[position]

    def nearest(self, call: Call) -> Tool | None:
        """The tool that the caller most likely meant, if any is alike at all."""
        sharing = {position for literal in enumerate(call.segments) for position in self._sharing.get(literal, ())}
        tools = [self.tools[position] for position in sorted(sharing)]
        scores = [(_agreement(tool, call), tool.method == call.method) for tool in tools]
        best = max(scores, default=(0.0, False))
        if best[0] <= 0:
            return None
        tied = [tool for tool, score in zip(tools, scores, strict=True) if score == best][:_MOST_SPELLINGS]
        return tied[0] if len(tied) == 1 else _spelled_most_like(call, tied)

    @cached_property
    def _positions_of(self) -> Callable[[str, str], dict[Operation | None, int]]:
        """By method and path. A call is matched when it is outlined, when it is sent and when it is answered."""
        return lru_cache(maxsize=_PATHS_REMEMBERED)(self._follow)

    def _follow(self, method: str, path: str) -> dict[Operation | None, int]:
        """For each operation, the position of the tool that fits the path best."""
        routes = [self._routes[method]] if method in self._routes else []
        for segment in split_path(path):
            if len(routes) == 1:
                routes = routes[0].following(segment)
            else:
                routes = [following for route in routes for following in route.following(segment)]
        if len(routes) == 1:
            return routes[0].tools
        positions = [position for route in routes for position in route.tools.values()]
        positions.sort(key=lambda position: (_precedence(self.tools[position]), position), reverse=True)
        return {self.tools[position].operation: position for position in positions}

    @cached_property
    def _sharing(self) -> dict[tuple[int, str], list[int]]:
        """The positions of the first tools with each literal in each place. A literal that many share says little."""
        sharing: dict[tuple[int, str], list[int]] = {}
        for position, tool in enumerate(self.tools):
            for index, segment in enumerate(tool.segments):
                if isinstance(segment, str) and len(sharing.setdefault((index, segment), [])) < _MOST_SHARING:
                    sharing[index, segment].append(position)
        return sharing

    @cached_property
    def _by_name(self) -> dict[str, Tool]:
        return {tool.name: tool for tool in self.tools}

    @cached_property
    def _routes(self) -> dict[str, _Route]:
        roots: dict[str, _Route] = {}
        for position, tool in enumerate(self.tools):
            route = roots.setdefault(tool.method, _Route())
            for segment in tool.segments:
                route = route.child(segment)
            route.tools.setdefault(tool.operation, position)
        return roots


def _precedence(tool: Tool) -> tuple[int, int, bool]:
    literals = len(tool.segments) - len(tool.params)
    affixes = sum(len(param.prefix + param.suffix) for param in tool.params)
    return -literals, -affixes, any(param.rule == REST_OF_PATH for param in tool.params)


def _agreement(tool: Tool, call: Call) -> float:
    """The share of segments that agree. A parameter counts for less than a literal, and for nothing on its own."""
    pairs = list(zip(tool.segments, call.segments, strict=False))
    literals = sum(own == segment for own, segment in pairs)
    values = sum(0.9 if own.takes(segment) else 0.5 for own, segment in pairs if isinstance(own, Param))
    return (literals + values) / max(len(tool.segments), len(call.segments)) if literals else 0.0


def _spelled_most_like(call: Call, tools: list[Tool]) -> Tool:
    matcher = SequenceMatcher(None, b=_spelling(call.path, operation_of(call)))
    best, best_ratio = tools[0], 0.0
    for tool in tools:
        matcher.set_seq1(_spelling(tool.path_template, tool.operation))
        if matcher.quick_ratio() > best_ratio and (ratio := matcher.ratio()) > best_ratio:
            best, best_ratio = tool, ratio
    return best


def _spelling(path: str, operation: Operation | None) -> str:
    return (path + (operation.name if operation else ""))[-_SPELLED_CHARACTERS:]
