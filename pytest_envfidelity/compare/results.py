"""What a comparison finds."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias, get_args

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.recording.model import Exchange
from pytest_envfidelity.redaction.redactor import Redactor
from pytest_envfidelity.trees.formats import Trees

Category: TypeAlias = Literal[
    "status",
    "missing-field",
    "extra-field",
    "value",
    "length",
    "order",
    "clock-format",
    "refused",
    "not-served",
    "no-tool",
    "unmapped-id",
]
Severity: TypeAlias = Literal["minor", "major", "critical"]

CATEGORIES: tuple[Category, ...] = get_args(Category)
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
NORMALISED = ("ids", "clocks", "generated", "large_bodies", "unobserved_bodies")
SKIPPED = "skipped by the environment"
"""How `Step.unobserved` starts where a fake called `pytest.skip`, `importorskip` or `xfail`."""


def at_least(severity: Severity, threshold: Severity) -> bool:
    return SEVERITIES.index(severity) >= SEVERITIES.index(threshold)


@dataclass(frozen=True, slots=True)
class Difference:
    """One place where the environment's answer departs from the application's."""

    category: Category
    pointer: str = ""
    """Into the application's body, by its keys and indexes."""
    live: str | None = None
    """The application's value for people, cut short. Reports and `check` give it redacted."""
    env: str | None = None
    severity: Severity = "minor"
    header: str | None = None
    """The lower-case name of the response header, if the difference is in one."""
    note: str = ""
    """More for people, such as the nearest item or the step that taught an id pair."""
    env_pointer: str | None = None
    """The same place in the environment's body, where pairing makes it another pointer."""
    values: tuple[Json, Json] | None = field(default=None, compare=False, repr=False)
    """Both values whole and unmasked, for rules and hints. A missing member is None. Never written out."""
    whole: tuple[str, str] | None = field(default=None, compare=False, repr=False)
    """The texts of which `live` and `env` are excerpts, so that a report can mask them before it cuts."""
    pairs: tuple[tuple[int, int], ...] = field(default=(), compare=False, repr=False)
    """For `length` and `order`, the indexes of the items that pair."""

    @property
    def unpaired(self) -> list[list[int]]:
        """For `length`, the indexes of each side's items that have no partner."""
        paired = [{pair[side] for pair in self.pairs} for side in (0, 1)]
        return [sorted(set(range(len(items))) - taken) for items, taken in zip(self.values or (), paired, strict=False)]


@dataclass(slots=True)
class Step:
    """One record of a probe, as it is known before anything runs."""

    exchange: Exchange
    tool: str | None
    """The manifest's tool, if one matches."""
    name: str
    """The tool, or a name made from method and path. Safe in a test id."""
    unobserved: str | None = None
    """Why the record is not compared. Of these, only a `no-response` is still sent."""

    @property
    def ordinal(self) -> int:
        return self.exchange.ordinal

    @property
    def was_skipped(self) -> bool:
        return self.unobserved is not None and self.unobserved.startswith(SKIPPED)

    def skipped(self, why: str) -> Step:
        return replace(self, unobserved=self.unobserved or f"{SKIPPED}: {why}".removesuffix(": "))


@dataclass(slots=True)  # not frozen, which would cost each step a call for each field
class StepResult:
    """The verdict on one step."""

    step: Step
    position: int
    """The step's place in the probe's run order."""
    tool: str | None = None
    """The tool that the step counts under, matched after translation. None for `no-tool`."""
    call: Call | None = None
    """The call with ids translated, as the environment got it or would have."""
    answer: Answer | None = None
    """The environment's answer."""
    differences: tuple[Difference, ...] = ()
    """All of them, before rules and accepted changes."""
    remaining: tuple[Difference, ...] = ()
    """Those that no rule and no accepted change excuses."""
    rules_used: tuple[str, ...] = ()
    """The labels of the rules that matched something here."""
    accepted_used: tuple[str, ...] = ()
    normalised: dict[str, int] = field(default_factory=dict)
    """Counts by the names in NORMALISED. A name that is absent counts 0."""
    ignored_query: tuple[str, ...] = ()
    id_pairs: tuple[tuple[str, str], ...] = ()
    """The unequal (application, environment) ids that this step translated or let through."""
    ids_mapped: int = 0
    """The probe's total once this step is done."""
    id_conflicts: int = 0
    """The probe's total once this step is done."""
    clock_gap: float | None = None
    """In the exact reading, the widest gap in seconds between two clocks that were let through."""
    agreeing_leaves: float | None = None
    """The share of them, if two bodies were compared."""
    error: str | None = None
    """How the environment broke. Such a step has no verdict."""
    trees: Trees | None = field(default=None, repr=False)
    """What the pointers of the differences lead into, where the bodies are no JSON and have parts."""
    redactor: Redactor | None = field(default=None, compare=False, repr=False)
    """For showing the step. It knows the secrets of the whole probe."""

    @property
    def compared(self) -> bool:
        return self.error is None and self.step.unobserved is None

    @property
    def equal(self) -> bool:
        return self.compared and not self.differences

    @property
    def equal_ignoring_order(self) -> bool:
        return self.compared and all(difference.category == "order" for difference in self.differences)

    @property
    def equal_with_rules(self) -> bool:
        return self.compared and not self.remaining

    @property
    def field_agreement(self) -> float | None:
        """The share of the bodies' leaves that agree, before rules. None if there were none to compare."""
        live = self.step.exchange.answer
        if not (self.compared and live):
            return None
        if self.answer is None:
            return None if live.body.kind in ("none", "unknown") else 0.0
        return self.agreeing_leaves

    def failing(self, fail_on: Severity = "minor") -> tuple[Difference, ...]:
        """The remaining differences of at least that severity."""
        return tuple(difference for difference in self.remaining if at_least(difference.severity, fail_on))


@dataclass(frozen=True, slots=True)
class Finding:
    """One difference between the two databases."""

    kind: str
    """Such as `row-lost`, `row-added`, `row-changed`, `column-lost` or `table-added`."""
    table: str
    severity: Severity
    preexisting: bool
    """Whether it was there before the first request."""
    key: str | None = None
    column: str | None = None
    live: str | None = None
    """The baseline's value for people, cut short. Reports give it redacted."""
    env: str | None = None
    values: tuple[Json, Json] | None = field(default=None, compare=False, repr=False)
    """Both cells, or the row on its side, whole and unmasked. Never written out."""


@dataclass(frozen=True, slots=True)
class DatabaseResult:
    """The verdict on both databases after one probe."""

    findings: tuple[Finding, ...] = ()
    tables_compared: tuple[str, ...] = ()
    not_compared: tuple[tuple[str, str], ...] = ()
    """Each table that was left out, and why."""
    rules_used: tuple[str, ...] = ()
    clock_gap: float | None = None
    error: str | None = None

    def failing(self, fail_on: Severity = "minor") -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if at_least(finding.severity, fail_on))
