"""A run: its inputs checked up front, then one probe replayed at a time."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pytest_envfidelity.compare.options import CompareOptions
from pytest_envfidelity.compare.results import DatabaseResult, StepResult
from pytest_envfidelity.compare.runner import run_probe
from pytest_envfidelity.core.environment import Environment, own_headers
from pytest_envfidelity.core.errors import InputError, skip_reason
from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.core.urls import origin_of
from pytest_envfidelity.credentials.supplied import Supplied
from pytest_envfidelity.recording.names import transcript_names
from pytest_envfidelity.redaction.redactor import Redactor
from pytest_envfidelity.report.history import NO_HISTORY, History, histories
from pytest_envfidelity.report.known.file import KnownFile, read_known
from pytest_envfidelity.report.known.ledger import DATABASE, Ledger, Slot
from pytest_envfidelity.report.known.observed import observe
from pytest_envfidelity.report.known.sides import Sides
from pytest_envfidelity.report.records import database_record, step_record
from pytest_envfidelity.report.redacted import teach
from pytest_envfidelity.report.transcript import write_transcript
from pytest_envfidelity.run import conflicts
from pytest_envfidelity.run.choose import choose_environment, describe_environment
from pytest_envfidelity.run.inputs import Inputs, Probe
from pytest_envfidelity.run.logs import redacted_log
from pytest_envfidelity.run.naming import probe_id, step_names
from pytest_envfidelity.run.outcome import Outcome, Result, Ruling, Tested, status_of
from pytest_envfidelity.run.readiness import check_server
from pytest_envfidelity.run.redaction import redactor_for
from pytest_envfidelity.run.settings import Settings

if TYPE_CHECKING:
    from pytest_envfidelity.compare.rules.allowances import Allowances
    from pytest_envfidelity.run.baseline import Baseline

_PER_WORKER = ("url", "http", "reset", "baseline", "baseline_reset", "db", "baseline_db")


class Run:
    """Building one raises InputError for unusable input. `close` stops whatever it started."""

    def __init__(
        self,
        settings: Settings,
        root: Path,
        *,
        own_environment: bool = False,
        worker: int = 0,
        adapt: Callable[..., Any] | None = None,
        pages: Mapping[str, Path] | None = None,
    ) -> None:
        """`pages` are the files that the caller will write, by option."""
        if not settings.probes:
            raise InputError(
                "--probe",
                "is missing, so there is nothing to compare",
                "Add --probe=PATH, a recording or a folder of them.",
            )
        conflicts.check_options(settings, may_be_mock=own_environment)
        self.settings = _for_worker(settings, worker)
        self.inputs = Inputs(self.settings)
        self.capture, self.probes = self.inputs.capture, self.inputs.probes
        self.own_environment = own_environment
        self.root, self._adapt = root, adapt
        self._cleanup = ExitStack()
        self.probe_ids = [probe_id(probe.path, root) for probe in self.probes]
        self.test_names = [[*step_names(probe.steps), *[DATABASE] * bool(settings.db)] for probe in self.probes]
        self._transcripts = self._plan_outputs(pages or {})
        conflicts.check_resets(settings, len(self.probes), own_environment=own_environment)
        self.allowances = _allowances(settings)
        self.options = CompareOptions(
            ids=settings.ids,
            headers=settings.headers,
            exact=settings.exact,
            clock_window=settings.clock_window,
            timeout=settings.timeout,
            leniency=self.allowances,
            secrets=Supplied(settings.secret),
        )
        self.ledger = self._ledger()
        self._checked: set[object] = set()
        self.redactor = redactor_for(self.settings)
        """That of the latest replay."""
        self._of_capture = redactor_for(self.settings, *[self.capture] if self.capture else [])

    def _plan_outputs(self, pages: Mapping[str, Path]) -> list[Path]:
        folder, paths = self.settings.transcript, [probe.path for probe in self.probes]
        transcripts = [folder / name for name in transcript_names(paths)] if folder else []
        conflicts.check_files(self.settings, paths, transcripts, pages)
        return transcripts

    def _ledger(self) -> Ledger | None:
        path = self.settings.known
        if path is None:
            return None
        if not path.exists() and not self.settings.update_known:
            raise InputError(path, "no such file", "Add --env-update-known to write it from this run.")
        is_new = self.settings.update_known and not (path.exists() and path.stat().st_size)
        return Ledger(
            KnownFile() if is_new else read_known(path),
            [(probe.path, probe.steps) for probe in self.probes],
            database=bool(self.settings.db),
            today=date.today(),
        )

    @cached_property
    def baseline(self) -> Baseline | None:
        """The running baseline. First use starts one that comes from git."""
        if not self.settings.has_baseline:
            return None
        from pytest_envfidelity.run.baseline import Baseline

        baseline = Baseline(self.settings, self.allowances, self._cleanup)
        self._check(baseline.server)
        return baseline

    @cached_property
    def environment(self) -> Environment:
        """The one that the options name, built once for all probes."""
        settings = self.baseline.settings if self.baseline else self.settings
        environment = choose_environment(settings, self.inputs, self.root, self._adapt)
        self._cleanup.callback(getattr(environment, "close", lambda: None))
        self._check(environment)
        return environment

    def _check(self, environment: Environment) -> None:
        """Each kind of server is checked against all probes, before it gets the first."""
        kind = type(environment), own_headers(environment)
        if kind not in self._checked:
            check_server(environment, ((probe.recording, probe.steps) for probe in self.probes), self.options.secrets)
            self._checked.add(kind)

    def replay(self, probe: Probe, environment: Environment, *, detail: bool = False) -> list[Tested]:
        """One for each of the probe's `test_names`. `detail` keeps what the HTML report shows of a failure."""
        self._check(environment)
        self.redactor = redactor = redactor_for(self.settings)
        if probe.plan:
            probe.plan.teach(redactor)
        if self.capture:
            redactor.draw_on(self._of_capture)
        with redacted_log(redactor):
            results = self._results(probe, environment)
            steps = [result for result in results if isinstance(result, StepResult)]
            teach(redactor, steps)
            if played := getattr(environment, "played_recording", None):
                redactor.draw_on(redactor_for(self.settings, played))
        if self._transcripts:
            asked = origin_of(self.baseline.settings.baseline or "") if self.baseline else None
            write_transcript(
                self._transcripts[probe.index], steps, probe.origin or asked or probe.recording.origin, redactor
            )
        is_ours = environment is vars(self).get("environment")
        past, sides = [*histories(steps), NO_HISTORY], Sides(steps)
        answered_by = describe_environment(self.settings, self.inputs.manifest, None if is_ours else environment)
        return [
            self._judge((probe.index, position), result, past[position], sides, redactor, answered_by, detail)
            for position, result in enumerate(results)
        ]

    def _results(self, probe: Probe, environment: Environment) -> list[Result]:
        try:
            if self.baseline:
                return self.baseline.compare(probe, environment, self.inputs.manifest, self.options)
            return [*run_probe(probe.recording, environment, self.inputs.manifest, self.options, probe.steps)]
        except BaseException as error:  # a skip in `reset` concerns this probe alone
            if (why := skip_reason(error)) is None:
                raise
            return self._skipped(probe, why)
        finally:
            getattr(environment, "end_probe", lambda: None)()  # a mock must not stay started for other tests

    def _skipped(self, probe: Probe, why: str) -> list[Result]:
        steps = (StepResult(step.skipped(why), position) for position, step in enumerate(probe.steps))
        return [*steps, *[DatabaseResult(error="the environment skipped the probe")] * bool(self.settings.db)]

    def skipping(self, probe: Probe, why: str) -> list[Ruling]:
        """The rulings on a probe for which the user's fixture gave no environment."""
        answered_by = "an `environment` fixture that skipped"
        redactor = redactor_for(self.settings)
        return [
            self._judge(
                (probe.index, position), result, NO_HISTORY, Sides(()), redactor, answered_by, detail=False
            ).ruling()
            for position, result in enumerate(self._skipped(probe, why))
        ]

    def rulings(self, probe: Probe, environment: Environment, *, detail: bool = False) -> list[Ruling]:
        """A replay that keeps no answers, so that a long run stays small."""
        rulings = [tested.ruling() for tested in self.replay(probe, environment, detail=detail)]
        if not (self.capture and probe.recording.exchanges is self.capture.exchanges):
            probe.recording.release()
        return rulings

    def _judge(
        self,
        slot: Slot,
        result: Result,
        history: History,
        sides: Sides,
        redactor: Redactor,
        answered_by: str,
        detail: bool,
    ) -> Tested:
        probe, position = slot
        observed = verdict = None
        was_skipped = isinstance(result, StepResult) and result.step.was_skipped  # its known entry stays as it is
        if self.ledger and result.error is None and not was_skipped:
            observed = observe(result, self.settings.fail_on, sides, redactor)
            ask = self.ledger.verdict_once_updated if self.settings.update_known else self.ledger.verdict
            verdict = ask(slot, observed)
        if isinstance(result, StepResult):
            node_id = self.test_id(slot)
            record = step_record(result, probe, detail=detail, node_id=node_id, history=history)
        else:
            record = database_record(result, probe, redactor)
        if verdict:
            record["known"] = {"state": verdict.state, **verdict.notes}
            if verdict.changes:
                record["known"]["changes"] = list(verdict.changes)
        outcome = Outcome(
            probe=probe,
            position=position,
            status=status_of(result, self.settings.fail_on, verdict),
            record=record,
            observed=observed,
            answered_by=answered_by,
            baseline=self.baseline.revision if self.baseline else {},
        )
        return Tested(result, history, redactor, verdict, outcome)

    def test_id(self, slot: Slot) -> str:
        probe, position = slot
        return f"{self.probe_ids[probe]}::{self.test_names[probe][position]}"

    def release(self) -> None:
        """Let go of the recordings, once nothing is left to replay or report."""
        self.inputs, self.capture, self.probes, self.ledger = Inputs(self.settings), None, (), None
        self.redactor = self._of_capture = redactor_for(self.settings)

    def close(self) -> None:
        self._cleanup.close()


def _for_worker(settings: Settings, worker: int) -> Settings:
    templates = {name: getattr(settings, name) for name in _PER_WORKER if getattr(settings, name)}
    return settings._replace(**{name: text.replace(conflicts.WORKER, str(worker)) for name, text in templates.items()})


def _allowances(settings: Settings) -> Allowances | None:
    if not (settings.rules or settings.accepted):
        return None
    from pytest_envfidelity.compare.rules.load import load_leniency

    return load_leniency(settings.rules, settings.accepted)
