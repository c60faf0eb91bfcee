"""The running baseline that the options name, with its database."""

from __future__ import annotations

from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_envfidelity.compare.options import CompareOptions
from pytest_envfidelity.core.environment import Environment
from pytest_envfidelity.environments.http import HttpEnvironment
from pytest_envfidelity.live.baseline import run_live
from pytest_envfidelity.live.revision import started_versions
from pytest_envfidelity.manifest.model import Manifest
from pytest_envfidelity.run.inputs import Probe
from pytest_envfidelity.run.outcome import Result
from pytest_envfidelity.run.settings import Settings

if TYPE_CHECKING:
    from pytest_envfidelity.compare.rules.allowances import Allowances
    from pytest_envfidelity.live.database.check import DatabaseCheck


class Baseline:
    def __init__(self, settings: Settings, allowances: Allowances | None, cleanup: ExitStack) -> None:
        self._settings, self._allowances = settings, allowances
        self.revision: dict[str, str] = {}
        self.candidate_url: str | None = None
        url, reset = settings.baseline or "", settings.baseline_reset
        if settings.baseline_ref and settings.start:
            versions = cleanup.enter_context(
                started_versions(settings.baseline_ref, settings.start, root=Path.cwd(), timeout=settings.timeout)
            )
            self.revision = {"ref": versions.ref, "commit": versions.commit}
            self.candidate_url = versions.url
            url, reset = versions.baseline_url, reset or settings.reset
        flags = ("--env-baseline", "--env-baseline-reset")
        server = HttpEnvironment(
            url, reset=reset, headers=settings.send_header, timeout=settings.timeout, options=flags
        )
        self._server = cleanup.enter_context(closing(server))

    def compare(
        self, probe: Probe, environment: Environment, manifest: Manifest, options: CompareOptions
    ) -> list[Result]:
        database = self._database(options)
        steps = run_live(probe.plan or probe.recording, self._server, environment, manifest, options, database=database)
        return [*steps, database.result()] if database else [*steps]

    def _database(self, options: CompareOptions) -> DatabaseCheck | None:
        settings = self._settings
        if not (settings.baseline_db and settings.db):
            return None
        from pytest_envfidelity.live.database.check import DatabaseCheck

        return DatabaseCheck(
            settings.baseline_db,
            settings.db,
            include=settings.db_include,
            exclude=settings.db_exclude,
            max_rows=settings.db_max_rows,
            leniency=self._allowances,
            options=options,
        )
