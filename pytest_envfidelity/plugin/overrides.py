"""Whose environment answers: a user's fixture, a user's hook, or the one that the options name."""

from __future__ import annotations

import inspect
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from pytest_envfidelity.core.text import printable
from pytest_envfidelity.run.naming import relative_path

_FIXTURE = "environment"


@dataclass(frozen=True)
class Override:
    file: Path
    label: str
    folder: Path | None = None
    """For a fixture in a conftest.py, the only folder that it reaches."""
    is_hook: bool = False
    has_params: bool = False


def find_overrides(config: pytest.Config) -> list[Override]:
    """Those of the plugins and conftest files loaded so far, the one that would win first."""
    fixtures = []
    for plugin in config.pluginmanager.get_plugins():
        file = _file_of(plugin)
        if file and plugin.__class__ is ModuleType and (marker := _environment_marker(plugin)):
            label = f"the `{_FIXTURE}` fixture in {_shown(file, config)}"
            folder = file.parent if file.name == "conftest.py" else None
            fixtures.append(Override(file, label, folder, has_params=marker.params is not None))
    fixtures.sort(key=lambda found: (-len(found.folder.parts) if found.folder else 0, found.file))
    hooks = []
    for implementation in reversed(config.hook.pytest_envfidelity_environment.get_hookimpls()):
        file = Path(inspect.getsourcefile(implementation.function) or implementation.plugin_name)
        hooks.append(Override(file, f"the pytest_envfidelity_environment hook in {_shown(file, config)}", is_hook=True))
    return [*fixtures, *hooks]


def override_for(place: Path, overrides: list[Override]) -> Override | None:
    return next((found for found in overrides if found.folder is None or place.is_relative_to(found.folder)), None)


def _file_of(plugin: object) -> Path | None:
    name, file = getattr(plugin, "__name__", ""), getattr(plugin, "__file__", None)
    return Path(file) if file and not name.startswith(("_pytest", "pytest_envfidelity.")) else None


def _environment_marker(module: object) -> Any:
    return next((marker for name, marker in _markers(module).items() if (marker.name or name) == _FIXTURE), None)


def fixtures_of(module: object) -> dict[str, str]:
    """The fixture that each attribute of a module defines."""
    return {attribute: marker.name or attribute for attribute, marker in _markers(module).items()}


def _markers(module: object) -> dict[str, Any]:
    """What `pytest.fixture` was told, by attribute. pytest has no public way to ask before collection."""
    found = {}
    for attribute, value in vars(module).items():
        if type(value).__name__ in ("function", "FixtureFunctionDefinition"):
            marker = getattr(value, "_fixture_function_marker", None) or getattr(value, "_pytestfixturefunction", None)
            if marker is not None:
                found[attribute] = marker
    return found


def _shown(file: Path, config: pytest.Config) -> str:
    return printable(relative_path(file, config.rootpath) if file.is_relative_to(config.rootpath) else file.name)
