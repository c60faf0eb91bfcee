"""Entries that cover differences by tool, category and pointer."""

from __future__ import annotations

from fnmatch import fnmatchcase

from pytest_envfidelity.core import pointer
from pytest_envfidelity.report.known.file import Entry
from pytest_envfidelity.report.known.marks import WHOLE_BODY, Mark, without_indexes


def covers(pattern: Entry, tool: str, mark: Mark) -> bool:
    """Whether the difference fits each member that the pattern has."""
    forms = [mark]
    if mark.get("in") == "xml":
        forms.append(mark | {"pointer": without_indexes(mark["pointer"])})
    if "in" in mark and (pattern.get("pointer") == "" or pattern.get("as_text")):
        forms.append(WHOLE_BODY)
    return any(_covers(pattern, tool, form) for form in forms)


def _covers(pattern: Entry, tool: str, mark: Mark) -> bool:
    return (
        pattern.get("category", mark["category"]) == mark["category"]
        and fnmatchcase(tool, pattern.get("tool", "*"))
        and ("pointer" not in pattern or ("header" not in mark and _fits(pattern["pointer"], mark["pointer"])))
    )


def _fits(wanted: str, place: str) -> bool:
    keys = pointer.split(place)
    reached = {0}  # how many keys the pattern so far can have consumed
    for part in pointer.split(wanted):
        if part == "**":
            reached = set(range(min(reached), len(keys) + 1))
        else:
            reached = {count + 1 for count in reached if count < len(keys) and part in ("*", keys[count])}
        if not reached:
            return False
    return len(keys) in reached
