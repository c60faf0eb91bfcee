"""What a report says of a run, apart from its steps."""

from __future__ import annotations

from dataclasses import dataclass, field

from pytest_envfidelity.core.jsonvalue import Json


@dataclass(frozen=True)
class ProbeInfo:
    label: str
    """The file's name."""
    path: str
    """As in test ids: relative, with forward slashes."""
    evidence_id: str
    origin: str
    records: int
    """How many steps a full run has, unobserved ones included. With fewer, the report is partial."""
    other_origins: tuple[str, ...] = ()


@dataclass(frozen=True)
class ToolInfo:
    name: str
    method: str
    path_template: str


@dataclass(frozen=True)
class RunInfo:
    name: str
    """The manifest's name."""
    description: str
    """Which environment answered, for people."""
    manifest_evidence_id: str | None
    evidence_id: str | None
    """The capture's."""
    state: str
    """`served` or `replay-only`."""
    settings: dict[str, Json]
    """What decides verdicts, by option name without `env_`. Shards of one run have the same."""
    probes: tuple[ProbeInfo, ...]
    """A record's `probe` is an index into these."""
    tools: tuple[ToolInfo, ...] = ()
    rules: tuple[str, ...] = ()
    """The label of every rule, to tell which matched nothing."""
    accepted: tuple[str, ...] = ()
    stale_known: tuple[str, ...] = ()
    """Known disagreements that name no step or match nothing any more."""
    baseline: dict[str, str] = field(default_factory=dict)
    """The `ref` and `commit` of a baseline from git."""
    arguments: tuple[str, ...] = ()
    """The pytest arguments that repeat this run, without outputs or credentials. A test id may follow them."""
    headers_not_compared: tuple[str, ...] = ()
    """The response headers that `--env-headers` leaves out. Empty without that option."""
