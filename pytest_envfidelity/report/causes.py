"""Differences grouped by tool, category and pointer pattern, and ranked by the steps that a fix would win."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from pytest_envfidelity.compare.results import SEVERITIES, Difference, StepResult
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.report.hints import HINTS, hint_for

MAX_CAUSES_PER_STEP = 40

_VARYING_KEY = re.compile(r"(?<=/)(?:\d++|[0-9a-fA-F]{8}[0-9a-fA-F-]{8,}+)(?=/|$)")


def pointer_pattern(pointer: str) -> str:
    """The pointer with `*` for each index, and for each key that is a number or a UUID."""
    return _VARYING_KEY.sub("*", pointer)


def step_causes(result: StepResult) -> list[Json]:
    """What must be fixed for one step to agree. Bodies that come with different statuses are no cause of their own."""
    differences = result.remaining
    if differences[0].category in ("unmapped-id", "status"):
        differences = differences[:1]
    groups: dict[tuple[str, str, str | None], list[Difference]] = {}
    for difference in differences:
        key = (difference.category, pointer_pattern(difference.pointer), difference.header)
        if key in groups or len(groups) < MAX_CAUSES_PER_STEP:
            groups.setdefault(key, []).append(difference)
    causes = []
    for (category, pattern, header), members in groups.items():
        severity = max((member.severity for member in members), key=SEVERITIES.index)
        cause = {"category": category, "pointer": pattern, "severity": severity, "differences": len(members)}
        if header:
            cause["header"] = header
        if hint := hint_for(result, members[0]):
            cause["hint"] = hint
        causes.append(cause)
    return causes


@dataclass
class _Group:
    tool: str
    first: Json
    example: Json
    steps: list[Json] = field(default_factory=list)
    severity: int = 0
    differences: int = 0
    follow_on: int = 0
    known: int = 0
    wins: int = 0
    share: float = 0.0
    """The steps won if each step's credit is split among its causes. It ranks those that win none alone."""
    hints: Counter[str] = field(default_factory=Counter)

    def add(self, place: Json, result: Json, cause: Json, followers: int) -> None:
        self.steps.append(place)
        self.severity = max(self.severity, SEVERITIES.index(cause["severity"]))
        self.differences += cause["differences"]
        self.follow_on += followers
        self.known += result.get("known", {}).get("state") == "known"
        self.wins += (1 + followers) * (len(result["causes"]) == 1)
        self.share += (1 + followers) / len(result["causes"])
        if "hint" in cause:
            self.hints[cause["hint"]] += 1

    def document(self) -> Json:
        document = {
            "tool": self.tool,
            **{name: self.first[name] for name in ("category", "pointer", "header") if name in self.first},
            "severity": SEVERITIES[self.severity],
            "wins": self.wins,
            "steps": len(self.steps),
            "follow_on": self.follow_on,
            "known": self.known,
            "differences": self.differences,
            "where": self.steps,
        }
        if self.example:
            document["example"] = self.example
        for kind, count in self.hints.most_common(1):
            if 2 * count > len(self.steps):
                document["hint"] = {"kind": kind, "text": HINTS.get(kind, kind)}
        return document


def rank_causes(probes: Sequence[Json]) -> list[Json]:
    """The causes of a report's probes, the most rewarding first. A follow-on step counts for the write it follows."""
    groups: dict[tuple[str, str, str, str], _Group] = {}
    for index, probe in enumerate(probes):
        differing = {result["ordinal"]: result for result in probe["results"] if "causes" in result}
        followers = Counter(result.get("follows") for result in differing.values())
        for ordinal, result in differing.items():
            if result.get("follows") in differing:
                continue
            tool = result["tool"] or result["name"]
            for cause in result["causes"]:
                key = (tool, cause["category"], cause["pointer"], cause.get("header", ""))
                if key not in groups:
                    groups[key] = _Group(tool, cause, _example(result, cause))
                groups[key].add({"probe": index, "ordinal": ordinal}, result, cause, followers[ordinal])
    ranked = sorted(groups.items(), key=lambda item: (-item[1].wins, -item[1].share, -item[1].severity, item[0]))
    return [group.document() for _, group in ranked]


def _example(result: Json, cause: Json) -> Json:
    for difference in result.get("remaining", result["differences"]):
        alike = difference["category"] == cause["category"] and difference.get("header") == cause.get("header")
        if alike and pointer_pattern(difference["pointer"]) == cause["pointer"]:
            return {name: difference[name] for name in ("pointer", "live", "env", "note") if name in difference}
    return None
