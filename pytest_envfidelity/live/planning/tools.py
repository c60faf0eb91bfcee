"""A tool for each step of a plan. Its placeholders show which segments are values, so nothing is inferred."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pytest_envfidelity.core.messages import Call
from pytest_envfidelity.core.operations import operation_of
from pytest_envfidelity.core.urls import split_path
from pytest_envfidelity.live.planning.step import PlanStep
from pytest_envfidelity.manifest.formats import ANY_VALUE
from pytest_envfidelity.manifest.model import Manifest, Param, Tool, spell_template
from pytest_envfidelity.manifest.names import UniqueNames, identifier, tool_name

_MARK = "\ud800"  # no quoted path holds it
_LIKELY_VALUES = ("1", "00000000-0000-4000-8000-000000000000", "0123456789abcdef01234567", "2000-01-01")


def tools_of(steps: Sequence[PlanStep], calls: Sequence[Call], manifest: Manifest | None) -> list[Tool]:
    """The manifest's tool where one fits, and otherwise one made from the step. `calls` are the steps' outlines."""
    names = UniqueNames(tool.name for tool in (manifest.tools if manifest else ()))
    made: dict[tuple[str, str, object], Tool] = {}
    tools = []
    for step, call in zip(steps, calls, strict=True):
        path = "/" + step.marked_path(_MARK).removeprefix("/")
        likely = (replace(call, path=path.replace(_MARK, value)) for value in _LIKELY_VALUES)
        tool = next(filter(None, map(manifest.match, likely)), None) if manifest else None
        if tool is None:
            operation = operation_of(call, declared_only=True)
            route = step.method, path, operation
            if route not in made:
                segments = list(_segments(path, [slot.name for slot in step.path.slots]))
                made[route] = Tool(
                    name=names.take(tool_name(step.method, segments, operation)),
                    method=step.method,
                    path_template=spell_template(segments),
                    params=tuple(segment for segment in segments if isinstance(segment, Param)),
                    operation=operation,
                )
            tool = made[route]
        tools.append(tool)
    return tools


def _segments(path: str, placeholders: list[str]) -> Iterator[str | Param]:
    names, used = UniqueNames(), 0
    for index, segment in enumerate(split_path(path)):
        prefix, *rest = segment.split(_MARK)
        if rest:
            yield Param(index, names.take(identifier(placeholders[used], "value")), ANY_VALUE, prefix, rest[-1])
            used += len(rest)
        else:
            yield segment
