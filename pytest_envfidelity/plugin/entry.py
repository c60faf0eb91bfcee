"""The module that pytest loads in every run. It declares the options, and imports the rest only if there are probes."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pytest

from pytest_envfidelity.options import OPTIONS
from pytest_envfidelity.plugin import hooks

if TYPE_CHECKING:
    from pytest_envfidelity.core.environment import Environment
    from pytest_envfidelity.plugin.record import RecordProbe

SELECT = "--env-select"
"""Holds a test id in place of an argument, where pytest must not see it when it chooses rootdir."""

_FLAGS = {option.flag for option in OPTIONS.values()}
_ALSO_FOR_RECORDING = {"--env-force", "--env-keep", "--env-redact"}
"""The `record_probe` fixture takes these in a run without probes."""
_SESSION = "envfidelity-session"


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hooks)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("envfidelity", "environment fidelity: run probes against a stand-in")
    for option in OPTIONS.values():
        group.addoption(option.flag, **option.argparse_keywords())
        kind: Any = "linelist" if option.repeats else "string" if option.metavar else "bool"
        parser.addini(option.key, f"The default for {option.flag}.", type=kind, default=None)
    group.addoption(SELECT, action="append", default=[], help=argparse.SUPPRESS)


def typed_flags(config: pytest.Config) -> set[str]:
    """Our flags among those that the user typed, as opposed to `addopts`."""
    return {str(word).partition("=")[0] for word in config.invocation_params.args} & _FLAGS


def _wants_probes(config: pytest.Config, arguments: argparse.Namespace) -> bool:
    """Whether this run concerns us at all."""
    if any(getattr(arguments, name, None) for name in ("help", "version", "markers")):
        return False
    try:
        return bool(arguments.env_probes or config.getini("env_probes") or typed_flags(config) - _ALSO_FOR_RECORDING)
    except (TypeError, ValueError):
        return True  # reading the settings says what is wrong with the key


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    if _wants_probes(early_config, early_config.known_args_namespace):
        from pytest_envfidelity.plugin.imports import import_plainly

        import_plainly(early_config)
        from pytest_envfidelity.plugin.startup import load_probe_conftests_early

        load_probe_conftests_early(early_config)


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    if not _wants_probes(config, config.option):
        return None
    from pytest_envfidelity.plugin.startup import restart_if_misled

    return restart_if_misled(config)


@pytest.hookimpl(trylast=True)  # after xdist has settled whether the run is distributed
def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "envfidelity: a step of a probe, run against the environment")
    if _wants_probes(config, config.option):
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


@pytest.fixture
def record_probe(request: pytest.FixtureRequest) -> Iterator[RecordProbe]:
    """`record_probe(url)` gives an httpx client whose calls become a probe in probes/, unless the test fails."""
    from pytest_envfidelity.plugin.record import recording

    yield from recording(request)
