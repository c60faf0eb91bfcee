"""Entries that cover differences by tool, category and pointer."""

from __future__ import annotations

from fnmatch import fnmatchcase

from pytest_envfidelity.core import pointer
from pytest_envfidelity.report.known.file import Entry
from pytest_envfidelity.report.known.marks import Mark


def covers(pattern: Entry, tool: str, mark: Mark) -> bool:
    """Whether the difference fits each member that the pattern has."""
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
