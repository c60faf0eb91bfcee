"""The hooks that a conftest.py or another plugin may implement."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from pytest_envfidelity.core.environment import Environment
    from pytest_envfidelity.core.messages import Answer


@pytest.hookspec(firstresult=True)
def pytest_envfidelity_environment(config: pytest.Config, probe: Path) -> Environment | None:
    """Return the environment for this probe, or None for the one that the options name.

    Unlike an `environment` fixture, this reaches probes outside the folder of the conftest.py.
    """


@pytest.hookspec(firstresult=True)
def pytest_envfidelity_reply(tool: str, arguments: dict[str, Any], result: dict[str, Any]) -> Answer | None:
    """Turn the MCP result of an agent environment into an answer, or return None if it has REA's shape."""
