"""A manifest from recordings alone."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from pytest_envfidelity.manifest.model import Manifest, Param, Tool, spell_template
from pytest_envfidelity.manifest.names import UniqueNames, manifest_name, tool_name
from pytest_envfidelity.manifest.operations import Operation, operation_of
from pytest_envfidelity.manifest.templates.sightings import Visit
from pytest_envfidelity.manifest.templates.tree import settle_templates
from pytest_envfidelity.manifest.usage import body_format, takes_body
from pytest_envfidelity.recording.model import Recording
from pytest_envfidelity.recording.origin import is_json_like

_Route = tuple[str, tuple[str | Param, ...]]
"""A method and a template."""

_WRITES = ("POST", "PUT", "PATCH", "DELETE")


def infer_manifest(recordings: Sequence[Recording]) -> Manifest:
    """One tool for each method, template and operation of the application's API. Tools cite the first recording."""
    visits: list[Visit] = []
    ordinals: dict[Visit, int] = {}
    for recording in recordings:
        for exchange in recording.exchanges:
            if exchange.call and exchange.origin == recording.origin:
                visits.append(Visit(exchange.call, exchange.answer))
                if recording is recordings[0]:
                    ordinals[visits[-1]] = exchange.ordinal
    settle_templates(visits)

    routes: defaultdict[_Route, list[Visit]] = defaultdict(list)
    for visit in visits:
        routes[visit.call.method, tuple(visit.template)].append(visit)
    tools = [
        _tool(route, operation, group, ordinals)
        for route, users in routes.items()
        if _is_api(users)
        for operation, group in _by_operation(users).items()
    ]
    origins = Counter(recording.origin for recording in recordings if recording.origin)
    origin = max(origins, key=origins.__getitem__, default="")
    return Manifest(manifest_name(origin), origin, None, _with_unique_names(tools))


def _is_api(visits: list[Visit]) -> bool:
    """Pages and assets get no tool."""
    call = visits[0].call
    answers = [visit.answer for visit in visits if visit.answer]
    if call.path.startswith(("/api/", "/apis/")) or any(is_json_like(answer.body) for answer in answers):
        return True
    return call.method in _WRITES and any(200 <= answer.status < 300 and not answer.body.data for answer in answers)


def _by_operation(visits: list[Visit]) -> dict[Operation | None, list[Visit]]:
    """A route with only one operation stays one plain tool, as in REA."""
    groups: defaultdict[Operation | None, list[Visit]] = defaultdict(list)
    for visit in visits:
        groups[operation_of(visit.call)].append(visit)
    return groups if len(groups) > 1 else {None: visits}


def _tool(route: _Route, operation: Operation | None, visits: list[Visit], ordinals: dict[Visit, int]) -> Tool:
    method, template = route
    names = UniqueNames()
    segments = [part if isinstance(part, str) else replace(part, name=names.take(part.name)) for part in template]
    calls = [visit.call for visit in visits]
    return Tool(
        name=tool_name(method, segments, operation),
        method=method,
        path_template=spell_template(segments),
        params=tuple(segment for segment in segments if isinstance(segment, Param)),
        query_names=tuple(sorted({name for call in calls for name, _ in call.query})),
        takes_body=takes_body(method, calls),
        operation=operation,
        statuses=tuple(sorted({visit.answer.status for visit in visits if visit.answer})),
        record_ordinals=tuple(sorted(ordinals[visit] for visit in visits if visit in ordinals)),
        body_format=body_format(calls),
    )


def _with_unique_names(tools: list[Tool]) -> tuple[Tool, ...]:
    tools.sort(key=lambda tool: (tool.path_template, tool.method, tool.operation or ()))
    names = UniqueNames()
    return tuple(replace(tool, name=names.take(tool.name)) for tool in tools)
