"""The environment that the user's own code gives: a fixture, a hook, or the caller of `check`."""

from __future__ import annotations

from pytest_envfidelity.core.environment import Environment
from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.run.conflicts import check_options
from pytest_envfidelity.run.settings import Settings


def own_environment(given: object, settings: Settings, *, is_shared: bool) -> Environment | None:
    """None if `given` is neither an environment nor a mock. `is_shared` if several probes get this very object."""
    if isinstance(given, Environment) and not isinstance(given, type) and not hasattr(type(given), "take_options"):
        check_options(settings)  # it takes no --env-send-header
        return given
    from pytest_envfidelity.environments.mocks.environment import MockEnvironment
    from pytest_envfidelity.environments.mocks.libraries import is_mock

    mocked = MockEnvironment(given) if is_mock(given) else given
    if not isinstance(mocked, MockEnvironment):
        return None
    if is_shared and not mocked.starts_anew:
        raise InputError(
            "environment",
            "one started mock would carry its state from each probe into the next",
            "Give the fixture no scope, or give MockEnvironment a function that starts the mock, such as mock_aws.",
        )
    mocked.take_options(settings.send_header, settings.timeout)
    return mocked
