"""The start of a pytest run with probes: unusable input ends it here, with one message."""

from __future__ import annotations

import io
import os
import sys
from functools import partial
from pathlib import Path
from typing import Any

import pytest

from pytest_envfidelity.core.environment import Environment
from pytest_envfidelity.core.errors import EnvFidelityError, InputError
from pytest_envfidelity.core.messages import Answer
from pytest_envfidelity.core.text import counted, printable
from pytest_envfidelity.core.urls import public_url
from pytest_envfidelity.plugin import distribution
from pytest_envfidelity.plugin.collection import Collection, fixture_place
from pytest_envfidelity.plugin.garbage import Garbage
from pytest_envfidelity.plugin.nodes import wants_html
from pytest_envfidelity.plugin.overrides import find_overrides, override_for
from pytest_envfidelity.plugin.reporting import Reporting, Sending
from pytest_envfidelity.plugin.settings import read_settings
from pytest_envfidelity.plugin.startup import misled_by_variable
from pytest_envfidelity.run.choose import describe_environment, environment_kind
from pytest_envfidelity.run.conflicts import check_workers
from pytest_envfidelity.run.inputs import probe_paths
from pytest_envfidelity.run.session import Run


def start_session(config: pytest.Config, name: str) -> None:
    config.pluginmanager.register(garbage := Garbage(config))
    if isinstance(console := sys.stdout, io.TextIOWrapper):
        # For one character that the console lacks, pytest would escape a whole failure, line breaks included.
        config.add_cleanup(partial(console.reconfigure, errors=console.errors))
        console.reconfigure(errors="backslashreplace")
    try:
        session = Session(config)
    except EnvFidelityError as error:
        raise pytest.UsageError(printable(str(error)).replace("add --force", "add --env-force")) from None
    run, plugins = session.run, config.pluginmanager
    plugins.register(session, name)
    plugins.register(collection := Collection(config, run))
    plugins.register(Sending(config))
    garbage.releases += run.release, collection.release
    if distribution.is_worker(config):
        return
    reporting = Reporting(config, run)
    plugins.register(reporting)
    garbage.releases.append(reporting.release)
    plugins.register(distribution.ProbeScheduling(run.probe_ids))
    if wants_html(config):
        from pytest_envfidelity.plugin.html import HtmlReport

        plugins.register(HtmlReport(reporting.report, reporting.records, reporting.arguments))


class Session:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        settings = read_settings(config, config.option)
        self._overrides = find_overrides(config)
        self._answering = [override_for(fixture_place(path, config), self._overrides) for path in probe_paths(settings)]
        if several := next((found for found in self._answering if found and found.has_params), None):
            raise InputError(
                several.label,
                "it has params, but a run and its report are about one environment",
                "Run pytest once for each, and let the fixture choose by an option or a variable.",
            )
        own = all(self._answering)
        workers = distribution.worker_count(config)
        if workers > 1:
            check_workers(settings, own_environment=own)
        pages = {
            flag: config.invocation_params.dir / Path(os.path.expandvars(path)).expanduser()  # as their plugins do
            for flag, name in (("--html", "htmlpath"), ("--junitxml", "xmlpath"))
            if (path := config.getoption(name, None))
        }
        worker = distribution.worker_number(config)
        self.run = Run(settings, config.rootpath, own_environment=own, worker=worker, adapt=self._adapt, pages=pages)
        config.add_cleanup(self.run.close)
        self._warnings = self._find_warnings()
        # Start now what may turn out to be unusable, unless it means starting servers that this process will not call.
        self._started = not (settings.baseline_ref and (workers or config.getoption("collectonly")))
        if self._started:
            _ = self.run.baseline, own or self.run.environment

    def _adapt(self, tool: str, arguments: dict[str, Any], result: dict[str, Any]) -> Answer | None:
        answer: Answer | None = self._config.hook.pytest_envfidelity_reply(
            tool=tool, arguments=arguments, result=result
        )
        return answer

    def default_environment(self, probe: Path) -> Environment:
        chosen: Environment | None = self._config.hook.pytest_envfidelity_environment(config=self._config, probe=probe)
        try:
            return self.run.environment if chosen is None else chosen
        except EnvFidelityError as error:
            message = printable(str(error))
        pytest.fail(message, pytrace=False)

    def _find_warnings(self) -> list[str]:
        warnings = []
        if misled_by_variable(self._config):
            warnings.append(
                "pytest took a path in PYTEST_ADDOPTS for a test path when it chose rootdir, so your configuration "
                "and conftest.py may not be in use. Write --probe=PATH, with the equals sign, for every path option."
            )
        if self._overrides and not all(self._answering):
            unused = next((found for found in self._overrides if found not in self._answering), None)
            if unused:
                warnings.append(
                    f"{unused.label} reaches only probes in its own folder, and is not used. "
                    "Move it up, or implement the pytest_envfidelity_environment hook there instead."
                )
        if warnings and not all(self._answering) and self._named_environment() is None:
            raise InputError("--probe", "has no environment to run against", warnings[-1])
        return warnings

    def pytest_sessionstart(self) -> None:
        if not distribution.is_worker(self._config):
            for warning in self._warnings:
                try:
                    self._config.issue_config_time_warning(pytest.PytestConfigWarning(f"envfidelity: {warning}"), 2)
                except pytest.PytestConfigWarning as error:  # the user's filters make warnings errors
                    raise pytest.UsageError(str(error)) from None

    def pytest_report_header(self) -> list[str]:
        run, settings = self.run, self.run.settings
        steps = sum(len(probe.steps) for probe in run.probes)
        origins = ", ".join(
            dict.fromkeys(each for probe in run.probes if probe.origin for each in probe.recording.origins)
        )
        count = len(run.inputs.manifest.tools)
        tools = f"{counted(count, 'tool')}{'' if settings.manifest else ' (inferred)'}, " if count else ""
        lines = [
            f"environment: {'; '.join(self._describe_environments())}",
            f"{counted(len(run.probes), 'probe')}{' of ' * bool(origins)}{origins}, {counted(steps, 'request')}, "
            f"{tools}ids {settings.ids}",
        ]
        if settings.baseline:
            lines.append(f"baseline: {public_url(settings.baseline)}")
        elif self._started and run.baseline:
            lines.append(f"baseline: {run.baseline.revision['ref']} at commit {run.baseline.revision['commit']}")
        return [printable(f"envfidelity: {line}") for line in lines]

    def _named_environment(self) -> str | None:
        settings, manifest = self.run.settings, self.run.inputs.manifest
        return describe_environment(settings, manifest) if environment_kind(settings, manifest) else None

    def _describe_environments(self) -> list[str]:
        named = self._named_environment()
        descriptions = []
        for override in dict.fromkeys(self._answering):
            fallback = f" (where it returns None: {named})" if override and override.is_hook and named else ""
            descriptions.append(override.label + fallback if override else named or "")
        return descriptions
