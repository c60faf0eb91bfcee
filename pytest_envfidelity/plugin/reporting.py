"""Outcomes on their way from a test to the summary, the files and the exit status."""

from __future__ import annotations

import json
from collections.abc import Generator
from typing import TYPE_CHECKING, cast

import pytest

from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import printable
from pytest_envfidelity.plugin.distribution import is_worker
from pytest_envfidelity.plugin.nodes import StepItem, wants_html
from pytest_envfidelity.plugin.settings import restored_defaults
from pytest_envfidelity.report.junit import properties, suite_properties
from pytest_envfidelity.report.terminal import summary_lines
from pytest_envfidelity.run.conclusion import Conclusion
from pytest_envfidelity.run.outcome import Outcome
from pytest_envfidelity.run.session import Run

if TYPE_CHECKING:
    from _pytest.junitxml import LogXML
    from _pytest.terminal import TerminalReporter

_RAN_TO_THE_END = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
_NOTABLE_SECONDS = 0.05
"""A slower setup, such as the one that replays a probe, stays for plugins that add up the terminal's reports."""


class Sending:
    """Puts each outcome on its test report. A worker sends ASCII JSON, which is all that xdist carries safely."""

    def __init__(self, config: pytest.Config) -> None:
        self._junit = bool(config.getoption("xmlpath", None))
        self._html = wants_html(config)
        self._travels = is_worker(config)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if not isinstance(item, StepItem):
            return report
        if item.tested is None:
            vars(report)["envfidelity_unusable"] = item.parent.unusable
            return report
        if report.when == "call" or (report.when == "setup" and not report.passed):
            outcome = item.tested.outcome
            vars(report)["envfidelity_outcome"] = json.dumps(outcome) if self._travels else outcome
            if self._html:
                vars(report)["envfidelity"] = json.dumps(outcome["record"])
            if self._junit:
                item.user_properties += properties(outcome["record"])
            if isinstance(report.longrepr, tuple):  # a skip, which would point into our source
                report.longrepr = (str(item.path), 1, report.longrepr[2])
        return report


class Reporting:
    """Lives in the controller alone, which adds up all outcomes and writes the files."""

    def __init__(self, config: pytest.Config, run: Run) -> None:
        self._config, self._run = config, run
        self._probe_ids = frozenset(run.probe_ids)
        self._outcomes: dict[str, Outcome] = {}
        self._others_passed = self._others_failed = self._cut_short = self._steps_skipped = False
        self._unusable: str | None = None
        self._concluded: Conclusion | None = None
        self._terminal_stats: dict[str, list[pytest.TestReport]] = {}
        """The terminal's reports by category, unless it needs them all to show times."""

    def pytest_sessionstart(self) -> None:
        config = self._config
        terminal = config.pluginmanager.get_plugin("terminalreporter")
        if (
            terminal
            and config.getoption("durations", None) is None
            and config.getini("console_output_style") != "times"
        ):
            self._terminal_stats = terminal.stats

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._others_failed |= report.failed

    @pytest.hookimpl(trylast=True)  # after the terminal
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        sent = vars(report).pop("envfidelity_outcome", None)
        if sent is not None:
            outcome: Outcome = json.loads(sent) if isinstance(sent, str) else sent
            self._outcomes[report.nodeid] = outcome
            self._others_failed |= report.failed and outcome["status"] == "passed"  # a user's strict xfail
        elif report.failed:
            self._others_failed = True
            self._cut_short |= self._is_step(report)
            self._unusable = self._unusable or getattr(report, "envfidelity_unusable", None)
        elif report.skipped and self._is_step(report):  # by a mark
            self._steps_skipped = True
        elif report.when == "call":
            self._others_passed = True
        elif not report.sections and report.duration < _NOTABLE_SECONDS and self._is_step(report):
            # pytest would keep each silent setup and teardown, and scan them all once for each failure.
            kept = self._terminal_stats.get("", [])
            if kept and kept[-1] is report:
                kept.pop()

    def _is_step(self, report: pytest.TestReport) -> bool:
        return report.nodeid.partition("::")[0] in self._probe_ids

    def _conclusion(self) -> Conclusion:
        """No property: pytest 8.2 reads every attribute of a plugin when it looks for fixtures."""
        if self._concluded is None:
            self._concluded = Conclusion(self._run, self._outcomes.values(), finished=not self._cut_short)
        return self._concluded

    def report(self) -> Json:
        return self._conclusion().report

    def release(self) -> None:
        self._outcomes, self._concluded = {}, None

    def records(self) -> list[Json]:
        return self._conclusion().records

    def arguments(self) -> tuple[str, ...]:
        return (*self._conclusion().arguments, *restored_defaults(self._config, self._run.settings))

    @pytest.hookimpl(wrapper=True, tryfirst=True)  # outermost, to have the last line
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, None, None]:
        option = self._config.option
        if option.collectonly or option.setuponly or option.showfixtures or option.show_fixtures_per_test:
            return (yield)
        self._cut_short |= session.exitstatus not in _RAN_TO_THE_END or bool(session.shouldfail or session.shouldstop)
        last_line = self._conclude(session)
        yield
        terminal = self._config.pluginmanager.get_plugin("terminalreporter")
        if last_line and terminal:
            terminal.write_line(last_line, bold=True, green=not session.exitstatus, red=bool(session.exitstatus))
        return None

    def _ran_only_other_tests(self) -> bool:
        """A gate in the ini file is for runs that select a step. One on the command line is for this run."""
        is_gated = self._steps_skipped or self._config.option.env_fail_under is not None
        is_asked = self._run.settings.report or (is_gated and self._run.settings.fail_under is not None)
        return self._others_passed and not (self._outcomes or self._cut_short or is_asked)

    def _add_to_junit(self, report: Json) -> None:
        """pytest offers suite properties only as a fixture, and the figures come after the last test."""
        for plugin in self._config.pluginmanager.get_plugins():
            if hasattr(type(plugin), "add_global_property"):
                for name, value in suite_properties(report):
                    cast("LogXML", plugin).add_global_property(name, value)

    def _conclude(self, session: pytest.Session) -> str | None:
        """Write the files, settle the exit status, and return the line that explains it."""
        if self._unusable and session.exitstatus != pytest.ExitCode.USAGE_ERROR:  # a worker cannot end the run
            session.exitstatus = pytest.ExitCode.USAGE_ERROR
            return f"ERROR: {self._unusable}"
        if session.exitstatus == pytest.ExitCode.USAGE_ERROR:
            return None
        if self._ran_only_other_tests():
            return None
        conclusion = self._conclusion()
        self._add_to_junit(conclusion.report)
        try:
            conclusion.write()
        except InputError as error:
            session.exitstatus = pytest.ExitCode.USAGE_ERROR
            return f"ERROR: {printable(str(error))}"
        if session.exitstatus not in _RAN_TO_THE_END:
            return None
        if self._run.settings.fail_under is not None:
            passed = conclusion.passed and not self._others_failed
            session.exitstatus = pytest.ExitCode.OK if passed else pytest.ExitCode.TESTS_FAILED
            return conclusion.gate_line(int(session.exitstatus))
        if conclusion.has_errors and not session.exitstatus:  # hidden by a user's xfail mark
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
            return "a server or the environment broke, so this run proves nothing: exit status 1"
        if not (session.exitstatus or self._others_passed or conclusion.compared_anything):
            session.exitstatus = pytest.ExitCode.NO_TESTS_COLLECTED
            return "no step was compared: exit status 5"
        return None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: TerminalReporter) -> Generator[None, None, None]:
        yield
        if self._outcomes:
            terminalreporter.write_sep("=", "environment fidelity")
            for line in (*self._conclusion().closing_lines, *summary_lines(self.report(), self.arguments())):
                terminalreporter.write_line(line)
