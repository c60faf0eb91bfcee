"""REA's manifest Evidence."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.operations import Operation
from pytest_envfidelity.core.text import cut
from pytest_envfidelity.core.urls import split_path
from pytest_envfidelity.manifest.model import Manifest, Param, Tool
from pytest_envfidelity.manifest.usage import body_format, takes_body
from pytest_envfidelity.recording.members import count_at, items_at, member, objects_at, text_at
from pytest_envfidelity.recording.model import Recording
from pytest_envfidelity.recording.rea.envelope import checked_id, damaged, is_evidence

_TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


def is_rea_manifest(document: Json) -> bool:
    return (
        is_evidence(document)
        and document.get("operation") == "inspect_analysis_view"
        and member(document, "normalized_result", "kind") == "environment-manifest"
    )


def rea_manifest(document: dict[str, Json], source: Path, capture: Recording | None) -> Manifest:
    evidence_id = checked_id(document, source)
    result = document["normalized_result"]
    if not isinstance(result.get("tools"), list):
        raise damaged(source, "the manifest has no list of tools")
    tools = tuple(_tool(item, source) for item in result["tools"])
    if len({tool.name for tool in tools}) < len(tools):
        raise damaged(source, "two tools have the same name")
    if capture:
        _check_parent(result, source, capture)
        tools = _with_recorded_bodies(tools, capture)
    return Manifest(text_at(result, "name"), text_at(result, "origin"), evidence_id, tools, is_from_rea=True)


def _check_parent(result: Json, source: Path, capture: Recording) -> None:
    """The very HAR file that REA inspected may stand in for that inspection: its records are the same."""
    parent = text_at(result, "parent_evidence_id")
    same_file = f"ev_{text_at(result, 'artifact', 'sha256')}"
    if capture.evidence_id != (parent if capture.is_evidence else same_file):
        cause = (
            f"this is the manifest of another capture: its parent is {cut(parent, 70)}, "
            f"but {capture.path} is {capture.evidence_id}"
        )
        raise InputError(source, cause, "Give the capture that it was made from, or leave out --env-manifest.")


def _tool(item: Json, source: Path) -> Tool:
    name, method, template = (text_at(item, key) for key in ("name", "method", "path_template"))
    if not _TOOL_NAME.fullmatch(name) or not method or not template.startswith("/"):
        raise damaged(source, f"the tool {cut(name, 60)!r} lacks a usable name, method or path_template")
    params = []
    for param in objects_at(item, "params"):
        index = count_at(param, "index")
        if index is None or index >= len(split_path(template)):
            raise damaged(source, f"a parameter of {name} lies outside its path")
        params.append(Param(index, text_at(param, "name"), text_at(param, "rule")))
    if len({param.name for param in params}) < len(params) or len({param.index for param in params}) < len(params):
        raise damaged(source, f"two parameters of {name} have the same name or place")
    operation = Operation(text_at(item, "rpc_operation", "kind"), text_at(item, "rpc_operation", "name"))
    return Tool(
        name=name,
        method=method,
        path_template=template,
        params=tuple(sorted(params, key=lambda param: param.index)),
        query_names=_names(item, "query_parameter_names"),
        takes_body=takes_body(method, ()),
        operation=operation if operation.name else None,
        statuses=_counts(item, "statuses"),
        record_ordinals=_counts(item, "record_ordinals"),
    )


def _names(item: Json, name: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(value for value in items_at(item, name) if isinstance(value, str)))


def _counts(item: Json, name: str) -> tuple[int, ...]:
    return tuple(count for count in map(count_at, items_at(item, name)) if count is not None)


def _with_recorded_bodies(tools: tuple[Tool, ...], capture: Recording) -> tuple[Tool, ...]:
    """REA's manifest describes JSON objects only. The capture shows forms, text, and a DELETE with a body."""
    calls = {exchange.ordinal: exchange.call for exchange in capture.exchanges if exchange.call}

    def completed(tool: Tool) -> Tool:
        cited = [calls[ordinal] for ordinal in tool.record_ordinals if ordinal in calls]
        return replace(tool, takes_body=takes_body(tool.method, cited), body_format=body_format(cited))

    return tuple(map(completed, tools))
