"""Intended changes."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from pytest_envfidelity.compare.options import Judged
from pytest_envfidelity.compare.results import Difference
from pytest_envfidelity.compare.rules.paths import RulePath
from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.names import portable

_STEP = re.compile(r"(?P<ordinal>[0-9]{1,9})(?:-(?P<name>.+))?")
_ABSENT_SIDE = {"missing-field": "to", "extra-field": "from"}
_FOLDER_END = re.compile(r"[/\\]")


@dataclass(frozen=True, eq=False, kw_only=True)
class AcceptedChange:
    label: str
    path: RulePath
    cases: tuple[str, ...] = ()
    """Test ids, or the probe or step part of one, or tool names. Empty for every step."""
    tools: frozenset[str] = frozenset()
    category: str | None = None
    values: Mapping[str, Json] = field(default_factory=dict)
    """What the change was `from` and what it is `to`, as far as the entry says."""
    types: tuple[str, ...] = ()
    """The JSON types that the new value may have. Empty for any."""

    def accepts(self, difference: Difference) -> bool:
        """Whether this is the change that was meant, and not another fault at its place."""
        if self.category not in (None, difference.category):
            return False
        if difference.values is None:
            return not (self.values or self.types)
        old, new = difference.values
        if difference.category == "status" and new >= 500 > old and "to" not in self.values:
            return False  # nobody approves a crash by approving a new status
        found = {"from": old, "to": new}
        found.pop(_ABSENT_SIDE.get(difference.category, ""), None)
        has_type = not self.types or ("to" in found and jsonvalue.type_name(new) in self.types)
        return has_type and all(
            key in found and jsonvalue.same(found[key], value) for key, value in self.values.items()
        )

    def covers(self, step: Judged) -> bool:
        if self.tools and step.tool not in self.tools:
            return False
        return not self.cases or any(_names(case, step) for case in self.cases)


def _names(case: str, step: Judged) -> bool:
    probe, separator, rest = case.rpartition("::")
    if separator:
        return _names_probe(probe, step) and _names_step(rest, step)
    return _names_probe(case, step) or _names_step(case, step)


def _names_probe(text: str, step: Judged) -> bool:
    name, probe = portable(_FOLDER_END.split(text)[-1]), portable(step.probe)
    return name in (probe, probe.rpartition(".")[0])


def _names_step(text: str, step: Judged) -> bool:
    """The name must fit too: in a probe recorded anew, another call may have that ordinal."""
    found = _STEP.fullmatch(text)
    if not found:
        return text == step.tool
    name = found["name"]
    return int(found["ordinal"]) == step.ordinal and not (name and step.tool and _letters(name) != _letters(step.tool))


def _letters(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "", name)
