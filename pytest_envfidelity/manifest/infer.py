"""A manifest from recordings alone."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.core.operations import SELECTED, Operation, operation_of, selected_operation
from pytest_envfidelity.core.urls import parse_query, split_path
from pytest_envfidelity.manifest.formats import ANY_VALUE
from pytest_envfidelity.manifest.model import Manifest, Param, Tool, spell_template
from pytest_envfidelity.manifest.names import UniqueNames, manifest_name, tool_name
from pytest_envfidelity.manifest.templates.pieces import without_id
from pytest_envfidelity.manifest.templates.sightings import Visit
from pytest_envfidelity.manifest.templates.tree import settle_templates
from pytest_envfidelity.manifest.usage import body_format, takes_body
from pytest_envfidelity.recording.model import Recording
from pytest_envfidelity.recording.origin import is_json_like
from pytest_envfidelity.redaction.placeholders import REDACTED
from pytest_envfidelity.redaction.redactor import Redactor

_Route = tuple[str, tuple[str | Param, ...]]
"""A method and a template."""

_WRITES = ("POST", "PUT", "PATCH", "DELETE")
_UNLIKE_A_WORD = re.compile(r"^(?=.{8})(?!v[0-9])(?:[^0-9]*+[0-9]|(?:[^A-Z]*+[A-Z]){3})")
_MOST_ALIKE = 1000
"""How many calls that differ only in their ids are studied. The others take the template of the last of these."""


class _Use(NamedTuple):
    call: Call
    answer: Answer | None
    ordinal: int | None
    """Its place in the first recording."""


def infer_manifest(recordings: Sequence[Recording]) -> Manifest:
    """One tool for each method, template and operation of the application's API. Tools cite the first recording."""
    uses = [
        _Use(exchange.call, exchange.answer, exchange.ordinal if recording is recordings[0] else None)
        for recording in recordings
        for exchange in recording.own
        if exchange.call
    ]
    visits = _visits(uses)
    settle_templates(list(dict.fromkeys(visits)))

    routes: defaultdict[_Route, list[_Use]] = defaultdict(list)
    redactor = Redactor()
    for recording in recordings:
        recording.teach(redactor)
    templates = {visit: _without_secrets(visit, redactor) for visit in dict.fromkeys(visits)}
    for use, visit in zip(uses, visits, strict=True):
        routes[use.call.method, templates[visit]].append(use)
    tools = [
        _tool(route, operation, group)
        for route, users in routes.items()
        if _is_api(users)
        for operation, group in _by_operation(users).items()
    ]
    origins = Counter(recording.origin for recording in recordings if recording.origin)
    origin = max(origins, key=origins.__getitem__, default="")
    return Manifest(manifest_name(origin), origin, None, _with_unique_names(tools))


def _visits(uses: list[_Use]) -> list[Visit]:
    """For each use, the visit that is studied for it."""
    if len(uses) <= _MOST_ALIKE:
        return [Visit(call, answer) for call, answer, _ in uses]
    studied: defaultdict[Hashable, list[Visit]] = defaultdict(list)
    visits = []
    for call, answer, _ in uses:
        alike = studied[call.method, answer and answer.status, *map(without_id, split_path(call.path))]
        if len(alike) < _MOST_ALIKE:
            alike.append(Visit(call, answer))
        visits.append(alike[-1])
    return visits


def _without_secrets(visit: Visit, redactor: Redactor) -> tuple[str | Param, ...]:
    """A secret in a path is a parameter even if it never varies, or it would stand in names and manifests."""
    template = list(visit.template)
    for index, part in enumerate(template):
        if isinstance(part, str) and _UNLIKE_A_WORD.search(part) and ";" not in part:
            redacted = redactor.text(visit.call.path)
            if part not in redacted or f"{REDACTED}-" in part:
                template[index] = Param(index, "token", ANY_VALUE)
    return tuple(template)


def _is_api(uses: list[_Use]) -> bool:
    """Pages and assets get no tool."""
    call = uses[0].call
    answers = [use.answer for use in uses if use.answer]
    if call.path.startswith(("/api/", "/apis/")) or any(is_json_like(answer.body) for answer in answers):
        return True
    if call.host or any(selected_operation(use.call) for use in uses):
        return True
    return call.method in _WRITES and any(200 <= answer.status < 300 and not answer.body.data for answer in answers)


def _by_operation(uses: list[_Use]) -> dict[Operation | None, list[_Use]]:
    """A route with only one operation of the kinds that REA knows stays one plain tool, as in REA."""
    groups: defaultdict[Operation | None, list[_Use]] = defaultdict(list)
    for use in uses:
        groups[operation_of(use.call)].append(use)
    return groups if len(groups) > 1 or any(each and each.kind in SELECTED for each in groups) else {None: uses}


def _tool(route: _Route, operation: Operation | None, uses: list[_Use]) -> Tool:
    method, template = route
    names = UniqueNames()
    segments = [part if isinstance(part, str) else replace(part, name=names.take(part.name)) for part in template]
    calls = [use.call for use in uses]
    return Tool(
        name=tool_name(method, segments, operation),
        method=method,
        path_template=spell_template(segments),
        params=tuple(segment for segment in segments if isinstance(segment, Param)),
        query_names=tuple(sorted({name for call in calls for name, _ in parse_query(call.query_string)})),
        takes_body=takes_body(method, calls),
        operation=operation,
        statuses=tuple(sorted({use.answer.status for use in uses if use.answer})),
        record_ordinals=tuple(sorted(use.ordinal for use in uses if use.ordinal is not None)),
        body_format=body_format(calls),
    )


def _with_unique_names(tools: list[Tool]) -> tuple[Tool, ...]:
    tools.sort(key=lambda tool: (tool.path_template, tool.method, tool.operation or ()))
    names = UniqueNames()
    return tuple(replace(tool, name=names.take(tool.name)) for tool in tools)
