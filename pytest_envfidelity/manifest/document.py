"""Our own manifest file: plain JSON, for people to review and edit."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.operations import Operation
from pytest_envfidelity.core.schemas import check_document
from pytest_envfidelity.core.text import cut
from pytest_envfidelity.core.urls import join_path, split_path
from pytest_envfidelity.manifest.formats import ANY_VALUE, FORMAT_NAMES, REST_OF_PATH
from pytest_envfidelity.manifest.model import Manifest, Param, Tool, spell_template
from pytest_envfidelity.manifest.names import manifest_name
from pytest_envfidelity.manifest.usage import takes_body

MANIFEST_FORMAT = 1

_RULES = (*FORMAT_NAMES, REST_OF_PATH)
_TEXT = r"(?:[^{}]|\{\{|\}\})*+"
_METHOD = re.compile(r"[A-Z][A-Z0-9_.-]*")
_USUAL_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
_SEGMENT = re.compile(rf"({_TEXT})(?:\{{([A-Za-z0-9_-]{{1,64}})\}}({_TEXT}))?")


def manifest_document(manifest: Manifest) -> Json:
    return {
        "manifest_format": MANIFEST_FORMAT,
        "name": manifest.name,
        "origin": manifest.origin,
        "tools": [_tool_document(tool) for tool in manifest.tools],
    }


def _tool_document(tool: Tool) -> Json:
    template = join_path(
        _escaped(part) if isinstance(part, str) else f"{_escaped(part.prefix)}{{{part.name}}}{_escaped(part.suffix)}"
        for part in tool.segments
    )
    return {
        "name": tool.name,
        "method": tool.method,
        "path_template": template,
        **({"rpc_operation": tool.operation._asdict()} if tool.operation else {}),
        "params": {param.name: param.rule if param.rule in _RULES else ANY_VALUE for param in tool.params},
        "query_parameter_names": list(tool.query_names),
        "body": tool.body_format if tool.takes_body else None,
        "statuses": list(tool.statuses),
    }


def _escaped(literal: str) -> str:
    return literal.replace("{", "{{").replace("}", "}}")


def _unescaped(literal: str) -> str:
    return literal.replace("{{", "{").replace("}}", "}")


def manifest_of(document: dict[str, Json], source: Path, file_id: str) -> Manifest:
    """The manifest in one of our files. Its tools cite no records yet."""
    version = document.get("manifest_format")
    if type(version) is int and version > MANIFEST_FORMAT:
        raise InputError(source, f"manifest_format {version} is newer than this release", "Upgrade pytest-envfidelity.")
    check_document(document, "manifest", source)
    tools = tuple(_tool(item, source) for item in document["tools"])
    if repeated := _repeated(tool.name for tool in tools):
        raise InputError(source, f"two tools are named {repeated}", "Give each tool a name of its own.")
    origin = document.get("origin", "")
    return Manifest(document.get("name") or manifest_name(origin), origin, file_id, tools)


def _tool(item: dict[str, Json], source: Path) -> Tool:
    name, rules = item["name"], item.get("params", {})
    segments: list[str | Param] = []
    for index, segment in enumerate(split_path(item["path_template"])):
        found = _SEGMENT.fullmatch(segment)
        if not found:
            remedy = "Write at most one {name} in a segment, and {{ or }} for a brace itself."
            raise InputError(source, f"tool {name}: the segment {cut(segment, 60)!r} cannot be read", remedy)
        prefix, key, suffix = _unescaped(found[1]), found[2], _unescaped(found[3] or "")
        segments.append(Param(index, key, rules.get(key, ANY_VALUE), prefix, suffix) if key else prefix)
    params = tuple(segment for segment in segments if isinstance(segment, Param))
    if repeated := _repeated(param.name for param in params):
        raise InputError(source, f"tool {name}: two parameters are named {repeated}", "Rename one of them.")
    if unused := sorted(rules.keys() - {param.name for param in params}):
        cause = f"tool {name}: params has {cut(unused[0], 60)!r}, which the path_template lacks"
        raise InputError(source, cause, "Use the same name in both.")
    for param in params:
        if param.rule == REST_OF_PATH and (param is not segments[-1] or param.prefix or param.suffix):
            cause = f"tool {name}: {param.name} takes the rest of the path, but the path_template goes on"
            raise InputError(source, cause, "Make it the whole last segment, or give it the rule any.")
    method = _method(item["method"], name, source)
    body = item.get("body", "json" if takes_body(method, ()) else None)
    return Tool(
        name=name,
        method=method,
        path_template=spell_template(segments),
        params=params,
        query_names=tuple(dict.fromkeys(item.get("query_parameter_names", ()))),
        takes_body=body is not None,
        operation=Operation(**item["rpc_operation"]) if "rpc_operation" in item else None,
        statuses=tuple(map(int, item.get("statuses", ()))),
        body_format=body or "json",
    )


def _method(text: str, tool: str, source: Path) -> str:
    """HTTP lets an application have methods of its own, so only what cannot be one, or is a plain slip, is refused."""
    method = text.strip().upper()
    meant = next((each for each in _USUAL_METHODS if _is_slip(method, each)), None)
    if meant or not _METHOD.fullmatch(method):
        remedy = f"Write {meant}." if meant else "Give one method, such as GET, and another tool for each further one."
        raise InputError(source, f"tool {tool}: {cut(text, 60)!r} is not an HTTP method", remedy)
    return method


def _is_slip(written: str, method: str) -> bool:
    """Letters swapped or doubled, or one left out."""
    shortened = {method[:index] + method[index + 1 :] for index in range(len(method))}
    return written != method and (set(written) == set(method) or written in shortened)


def _repeated(names: Iterable[str]) -> str | None:
    return next((name for name, count in Counter(names).items() if count > 1), None)
