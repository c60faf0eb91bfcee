"""A probe as a collector, and each of its steps as a test."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import pluggy
import pytest

from pytest_envfidelity.core.errors import InputError, skip_reason
from pytest_envfidelity.core.text import printable
from pytest_envfidelity.plugin.asserts import Side
from pytest_envfidelity.plugin.distribution import is_worker
from pytest_envfidelity.run.outcome import Ruling, known_reason
from pytest_envfidelity.run.own import own_environment
from pytest_envfidelity.run.session import Run


class ProbeFile(pytest.Module):
    """A Module, not a File, so that `scope="module"` means once per probe and shuffling keeps probes apart."""

    def __init__(self, *, run: Run, index: int, fixtures: dict[str, object] | None = None, **node: Any) -> None:
        super().__init__(**node)
        self.run, self.index = run, index
        self.obj = ModuleType(self.nodeid)
        vars(self.obj).update(fixtures or {})
        self._tested: list[Ruling] | BaseException | None = None
        self.unusable: str | None = None
        """The message, if the replay met unusable input."""
        self.hooks: pluggy.HookRelay | None = None

    def collect(self) -> Iterator[pytest.Item]:
        super().collect()  # registers the fixtures of `obj`
        # All steps have the same fixtures and file, and working those out costs more than running a step.
        shared, file = None, ""
        for position, name in enumerate(self.run.test_names[self.index]):
            item = StepItem.from_parent(self, name=name, callobj=step, position=position, fixtureinfo=shared)
            shared, file = item._fixtureinfo, file or item.location[0]
            item.location = (file, *item.reportinfo()[1:])
            yield item

    def tested(self, request: pytest.FixtureRequest) -> list[Ruling]:
        """The first step to run replays the whole probe, so a verdict never depends on which steps were selected."""
        if self._tested is None:
            try:
                environment = request.getfixturevalue("environment")
            except (pytest.skip.Exception, pytest.xfail.Exception) as skip:  # the report and the gate must hear of it
                self._tested = self.run.skipping(self.run.probes[self.index], skip_reason(skip) or "")
                return self._tested
            # pytest would work out what a step inherits anew in each phase. The fixtures have had their say by now.
            self.hooks, self.keywords = self.ihook, dict(self.keywords)
            try:
                self._tested = self._replay(environment, request._fixture_defs["environment"].scope)
            except (Exception, SystemExit, pytest.fail.Exception) as error:
                self._tested = error  # or every step would replay the probe again
                raise
        if isinstance(self._tested, BaseException):
            raise self._tested.with_traceback(None)
        return self._tested

    def release(self) -> None:
        self._tested = None

    def _replay(self, given: object, scope: str) -> list[Ruling]:
        is_shared = scope in ("session", "package") and len(self.run.probes) > 1
        try:
            if (environment := own_environment(given, self.run.settings, is_shared=is_shared)) is None:
                pytest.fail(
                    f"The `environment` fixture gave a {printable(type(given).__name__)}. "
                    "Return an object with the methods reset(probe) and answer(call), a started mock, "
                    "or MockEnvironment() for the mocks that other fixtures have started.",
                    pytrace=False,
                )
            return self.run.rulings(self.run.probes[self.index], environment, detail=wants_html(self.config))
        except InputError as error:
            self.unusable = message = printable(str(error))
        if not is_worker(self.config):
            pytest.exit(message, pytest.ExitCode.USAGE_ERROR)
        pytest.fail(message, pytrace=False)


class StepItem(pytest.Function):
    parent: ProbeFile

    def __init__(self, *, position: int, **node: Any) -> None:
        super().__init__(**node)
        self.position = position
        self.tested: Ruling | None = None

    @property
    def ihook(self) -> pluggy.HookRelay:
        return self.parent.hooks or super().ihook

    def setup(self) -> None:
        """The replay is part of the setup, so a broken environment is an error and not a failure."""
        super().setup()
        if self.config.option.setuponly:
            return
        self.tested = tested = self.parent.tested(self._request)[self.position]
        if tested.outcome["status"] == "error":
            pytest.fail("\n".join(tested.lines), pytrace=False)
        if tested.verdict and tested.verdict.state == "known":
            self.add_marker(pytest.mark.xfail(reason=known_reason(tested.verdict), raises=AssertionError, strict=True))

    def add_report_section(self, when: str, key: str, content: str) -> None:
        """What a fake or an application printed or logged during the replay goes into pytest's reports."""
        super().add_report_section(when, key, content and self.parent.run.redactor.text(content))

    def runtest(self) -> None:
        tested = self.tested
        assert tested is not None
        if tested.outcome["status"] == "skipped":
            pytest.skip(printable(f"not compared: {tested.outcome['record']['reason']}"))
        environment, application = Side("environment", tested), Side("application", tested)
        assert environment == application
        if environment != application:  # Python dropped the assert: it runs with -O, and pytest with --assert=plain
            raise AssertionError

    def teardown(self) -> None:
        self.tested = None

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException]) -> Any:  # type: ignore[override]
        """The assert's explanation, whole. pytest would cut it short, and its traceback costs ten times the step."""
        if isinstance(excinfo.value, AssertionError) and self.tested:
            return "\n".join(self.tested.lines)
        return super().repr_failure(excinfo)

    def reportinfo(self) -> tuple[Path, int, str]:
        """The heading must not be the end of the test id, or `-v` would print its dots as `::`."""
        return self.path, 0, f"{self.parent.nodeid.rpartition('/')[2]}: {self.name}"


@pytest.mark.envfidelity
def step() -> None:
    """Carries the mark of every step. StepItem does the work."""


def wants_html(config: pytest.Config) -> bool:
    return bool(config.getoption("htmlpath", None))
