"""A whole run without pytest."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypedDict, Unpack

from pytest_envfidelity.compare.results import Difference, StepResult
from pytest_envfidelity.core.files import write_atomically
from pytest_envfidelity.options import OPTIONS
from pytest_envfidelity.report.redacted import redacted_result
from pytest_envfidelity.run.conclusion import Conclusion
from pytest_envfidelity.run.garbage import collecting_seldom
from pytest_envfidelity.run.outcome import Result, Status
from pytest_envfidelity.run.own import own_environment
from pytest_envfidelity.run.session import Run
from pytest_envfidelity.run.settings import Settings, parse_settings

StrPath: TypeAlias = str | PathLike[str]


class Keywords(TypedDict, total=False):
    """The options, named as their ini keys without `env_`."""

    evidence: StrPath | None
    manifest: StrPath | None
    origin: str | Iterable[str]
    strip_prefix: str | Iterable[str]
    mode: Literal["replay", "confirmed", "predict"] | None
    recording: StrPath | None
    url: str | None
    http: str | None
    app: str | None
    reset: str | None
    send_header: Iterable[str]
    secret: Iterable[str]
    keep: Iterable[str]
    redact: Iterable[str]
    timeout: float
    ids: Literal["named", "inferred"]
    headers: bool
    rules: StrPath | None
    accepted: StrPath | None
    known: StrPath | None
    update_known: bool
    fail_on: Literal["minor", "major", "critical"]
    fail_under: float | None
    report: StrPath | None
    markdown: StrPath | None
    transcript: StrPath | None
    force: bool
    baseline: str | None
    baseline_reset: str | None
    baseline_ref: str | None
    start: str | None
    exact: bool
    clock_window: float
    baseline_db: str | None
    db: str | None
    db_include: Iterable[str]
    db_exclude: Iterable[str]
    db_max_rows: int


@dataclass(frozen=True)
class Comparison:
    """What `check` found."""

    passed: bool
    """Whether `envfidelity compare` would exit with 0."""
    agreement: float | None
    steps: tuple[StepResult, ...] = field(repr=False)
    report: dict[str, Any] = field(repr=False)
    """The document that --env-report writes."""

    @property
    def status_agreement(self) -> float | None:
        """The share of steps with an equal status."""
        share: float | None = self.report["summary"]["status_agreement"]
        return share

    @property
    def field_agreement(self) -> float | None:
        """The mean share of a step's leaves that agree."""
        share: float | None = self.report["summary"]["field_agreement"]
        return share

    @property
    def differences(self) -> tuple[Difference, ...]:
        """Those of all steps, before rules, accepted changes and known disagreements."""
        return tuple(difference for step in self.steps for difference in step.differences)


def check(probes: StrPath | Iterable[StrPath], environment: object = None, **options: Unpack[Keywords]) -> Comparison:
    """Run the probes against `environment`, which may be a mock, or against the one that the options name.

    Raises InputError for unusable input.
    """
    unknown = sorted(options.keys() - OPTIONS.keys())
    if unknown:
        raise TypeError(f"check() got an unexpected keyword argument {unknown[0]!r}")
    conclusion, results = run_all(Settings(**parse_settings({"probes": probes, **options})), environment)
    steps = tuple(redacted_result(result) for result in results if isinstance(result, StepResult))
    return Comparison(conclusion.passed, conclusion.report["summary"]["agreement"], steps, conclusion.report)


def run_all(
    settings: Settings,
    own: object = None,
    *,
    html: Path | None = None,
    on_progress: Callable[[str], None] | None = None,
    on_failure: Callable[[Status, str, list[str]], None] | None = None,
) -> tuple[Conclusion, list[Result]]:
    """Run every probe and write the outputs.

    `on_failure` gets a test's status, its id and the lines that explain it. Of a probe's steps it gets only the first
    error, since all later ones repeat it.
    """
    outcomes, results = [], []
    pages = {"--html": html} if html else {}
    with collecting_seldom(), closing(Run(settings, Path.cwd(), own_environment=own is not None, pages=pages)) as run:
        is_shared = len(run.probes) > 1
        environment = run.environment if own is None else own_environment(own, run.settings, is_shared=is_shared)
        if environment is None:
            raise TypeError(f"an environment has the methods reset and answer, or is a mock; not {type(own).__name__}")
        for probe in run.probes:
            if on_progress:
                on_progress(f"[{probe.index + 1}/{len(run.probes)}] {run.probe_ids[probe.index]}")
            broken = False
            for position, tested in enumerate(run.replay(probe, environment, detail=bool(html))):
                outcomes.append(tested.outcome)
                results.append(tested.result)
                status = tested.outcome["status"]
                if on_failure and (status == "failed" or (status == "error" and not broken)):
                    on_failure(status, run.test_id((probe.index, position)), tested.lines)
                broken |= status == "error"
        conclusion = Conclusion(run, outcomes)
        conclusion.write()
    if html:
        from pytest_envfidelity.report.html.page import standalone_page

        write_atomically(html, standalone_page(conclusion.report, conclusion.records, conclusion.arguments))
    return conclusion, results
