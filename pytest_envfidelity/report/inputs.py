"""The classes of input that a step exercises, and those that a whole run leaves unproven."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.core.operations import is_write
from pytest_envfidelity.report.info import ToolInfo

INPUT_CLASSES = ("success", "not-found", "rejected", "read-after-write")

_READING_WORDS = frozenset(("search", "filter", "query", "count", "list", "get", "find", "lookup", "paginate"))


def seems_to_change(call: Call) -> bool:
    """A write, but for a posted search. That is a guess, good enough for a report and not for sending a call again."""
    is_search = call.path.rstrip("/").rpartition("/")[2].lstrip("_").lower() in _READING_WORDS
    return is_write(call) and not (call.method == "POST" and is_search)


def rejects(answer: Answer) -> bool:
    """An error status, or errors without data as GraphQL gives them with status 200."""
    if answer.status >= 400:
        return True
    body = answer.body.value
    if not isinstance(body, dict) or not body.get("errors") or "data" not in body:
        return False
    return not (any(body["data"].values()) if isinstance(body["data"], dict) else body["data"])


def classes_of(live: Answer, after_write: bool) -> list[str]:
    """What the application made of a call."""
    outcome = "not-found" if live.status in (404, 410) else "rejected" if rejects(live) else "success"
    return [outcome, "read-after-write"] if after_write else [outcome]


def not_proven(tools: Sequence[ToolInfo], results: Iterable[Json]) -> Json:
    """The tools and classes that no step exercised, and for each other tool the classes that it still lacks."""
    seen: dict[str | None, set[str]] = {}
    writers = set()
    for result in results:
        seen.setdefault(result["tool"], set()).update(result["input_classes"])
        if result["write"]:
            writers.add(result["tool"])
    exercised = set().union(*seen.values())
    ordered = sorted(tools, key=lambda tool: tool.name)
    gaps = {
        tool.name: [name for name in _applicable(tool, tool.name in writers) if name not in seen[tool.name]]
        for tool in ordered
        if tool.name in seen
    }
    return {
        "tools": [tool.name for tool in ordered if tool.name not in seen],
        "input_classes": [name for name in INPUT_CLASSES if name not in exercised],
        "by_tool": [{"tool": name, "input_classes": missing} for name, missing in gaps.items() if missing],
    }


def _applicable(tool: ToolInfo, writes: bool) -> list[str]:
    """Only a path with a parameter can miss, and only a call with a body is expected to be rejected."""
    applies = (True, "{" in tool.path_template, writes and tool.method != "DELETE", not writes)
    return [name for name, wanted in zip(INPUT_CLASSES, applies, strict=True) if wanted]
