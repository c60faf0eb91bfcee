"""The module that pytest loads in every run. It declares the options, and imports the rest only if there are probes."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import pytest

from pytest_envfidelity.plugin import hooks, options
from pytest_envfidelity.plugin.record import record_probe

if TYPE_CHECKING:
    from pytest_envfidelity.core.environment import Environment

__all__ = ["environment", "record_probe"]

_SESSION = "envfidelity-session"


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hooks)


def pytest_addoption(parser: pytest.Parser) -> None:
    options.declare(parser)


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    if options.wants_probes(early_config, early_config.known_args_namespace):
        from pytest_envfidelity.plugin.imports import import_plainly

        import_plainly(early_config)
        from pytest_envfidelity.plugin.startup import load_probe_conftests_early

        load_probe_conftests_early(early_config)


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    if not options.wants_probes(config, config.option):
        return None
    from pytest_envfidelity.plugin.startup import restart_if_misled

    return restart_if_misled(config)


@pytest.hookimpl(trylast=True)  # after xdist has settled whether the run is distributed
def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "envfidelity: a step of a probe, run against the environment")
    if options.wants_probes(config, config.option):
        from pytest_envfidelity.plugin.session import start_session

        start_session(config, _SESSION)


def pytest_assertrepr_compare(op: str, left: object, right: object) -> list[str] | None:
    if op != "==" or not (_is_ours(left) or _is_ours(right)):
        return None
    from pytest_envfidelity.plugin.asserts import explain

    return explain(left, right)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> None:
    if call.excinfo and "pytest_envfidelity.run.api" in sys.modules and not item.get_closest_marker("envfidelity"):
        from pytest_envfidelity.plugin.asserts import annotate

        annotate(call.excinfo)


def _is_ours(value: object) -> bool:
    item = value[0] if type(value) in (tuple, list) and value else value  # type: ignore[index]
    return type(item).__module__.startswith("pytest_envfidelity.")


@pytest.fixture(scope="module")
def environment(request: pytest.FixtureRequest) -> Environment:
    """The stand-in that a probe runs against; the plugin resets it once per probe. Override it to check your own."""
    session = request.config.pluginmanager.get_plugin(_SESSION)
    if session is None:
        pytest.fail("The `environment` fixture serves probes. Add --probe=PATH.", pytrace=False)
    chosen: Environment = session.default_environment(request.path)
    return chosen
