"""Does this stand-in behave like the real application?

The names in `__all__` are the public API. The modules that hold them are not.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pytest_envfidelity.compare.results import Difference, StepResult
    from pytest_envfidelity.core.body import Body
    from pytest_envfidelity.core.environment import Environment
    from pytest_envfidelity.core.errors import EnvFidelityError, EnvironmentFailure, InputError, NotServed, Refused
    from pytest_envfidelity.core.messages import Answer, Call, Facts
    from pytest_envfidelity.core.version import __version__ as __version__
    from pytest_envfidelity.environments.http import HttpEnvironment
    from pytest_envfidelity.environments.mocks.environment import MockEnvironment
    from pytest_envfidelity.run.api import Comparison, check

__all__ = [
    "Answer",
    "Body",
    "Call",
    "Comparison",
    "Difference",
    "EnvFidelityError",
    "Environment",
    "EnvironmentFailure",
    "Facts",
    "HttpEnvironment",
    "InputError",
    "MockEnvironment",
    "NotServed",
    "Refused",
    "StepResult",
    "check",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Import on first use, since pytest loads this package in every run."""
        if name in __all__ or name == "__version__":
            for home in (
                "core.version",
                "core.errors",
                "core.messages",
                "core.environment",
                "compare.results",
                "run.api",
                "environments.http",
                "environments.mocks.environment",
            ):
                module = import_module(f"{__name__}.{home}")
                if hasattr(module, name):
                    return getattr(module, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
