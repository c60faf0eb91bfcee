"""The running baseline that the options name, with its database."""

from __future__ import annotations

from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_envfidelity.compare.options import CompareOptions
from pytest_envfidelity.core.environment import Environment
from pytest_envfidelity.environments.http import HttpEnvironment
from pytest_envfidelity.live.baseline import run_live
from pytest_envfidelity.live.revision import Versions, started_versions
from pytest_envfidelity.manifest.model import Manifest
from pytest_envfidelity.run.inputs import Probe
from pytest_envfidelity.run.outcome import Result
from pytest_envfidelity.run.settings import Settings

if TYPE_CHECKING:
    from pytest_envfidelity.compare.rules.allowances import Allowances
    from pytest_envfidelity.live.database.check import DatabaseCheck


class _BaselineServer(HttpEnvironment):
    _FLAGS = ("--env-baseline", "--env-baseline-reset")


class Baseline:
    def __init__(self, settings: Settings, allowances: Allowances | None, cleanup: ExitStack) -> None:
        self.revision: dict[str, str] = {}
        if settings.baseline_ref and settings.start:
            versions = cleanup.enter_context(
                started_versions(settings.baseline_ref, settings.start, root=Path.cwd(), timeout=settings.timeout)
            )
            self.revision = {"ref": versions.ref, "commit": versions.commit}
            settings = _for_versions(settings, versions)
        self.settings = settings
        """The run's settings, with the addresses of the versions that were started here."""
        server = _BaselineServer(
            settings.baseline or "",
            reset=settings.baseline_reset,
            headers=settings.send_header,
            timeout=settings.timeout,
        )
        self.server = cleanup.enter_context(closing(server))
        self._database = _database_check(settings, allowances)

    def compare(
        self, probe: Probe, environment: Environment, manifest: Manifest, options: CompareOptions
    ) -> list[Result]:
        database = self._database
        steps = run_live(probe.plan or probe.recording, self.server, environment, manifest, options, database=database)
        return [*steps, database.result()] if database else [*steps]


def _for_versions(settings: Settings, versions: Versions) -> Settings:
    baseline_reset = settings.baseline_reset or settings.reset
    return settings._replace(
        baseline=versions.baseline.url,
        baseline_reset=baseline_reset and versions.baseline.fill(baseline_reset),
        baseline_db=settings.baseline_db and versions.baseline.fill(settings.baseline_db),
        http=versions.current.url,
        reset=settings.reset and versions.current.fill(settings.reset),
        db=settings.db and versions.current.fill(settings.db),
    )


def _database_check(settings: Settings, allowances: Allowances | None) -> DatabaseCheck | None:
    if not (settings.baseline_db and settings.db):
        return None
    from pytest_envfidelity.live.database.check import DatabaseCheck

    return DatabaseCheck(
        settings.baseline_db,
        settings.db,
        include=settings.db_include,
        exclude=settings.db_exclude,
        max_rows=settings.db_max_rows,
        leniency=allowances,
        options=CompareOptions(exact=settings.exact, clock_window=settings.clock_window),
        timeout=settings.timeout,
    )
