"""Every exception that we raise on purpose.

EnvFidelityError
├── InputError           a file or option cannot be used; the run does not start
├── Refused              the environment turns one call down; the step differs as `refused`
├── NotServed            the environment does not offer this call; the step differs as `not-served`
└── EnvironmentFailure   the environment broke; the step is an error, not a verdict
"""

from __future__ import annotations

import sys
import traceback
from os import PathLike
from pathlib import Path


class EnvFidelityError(Exception):
    """The base of all our exceptions."""


class InputError(EnvFidelityError):
    """Unusable input: the file or option, the cause, and what to do about it."""

    def __init__(self, source: str | PathLike[str], cause: str, remedy: str = "") -> None:
        super().__init__(source, cause, remedy)
        self.source, self.cause, self.remedy = str(source), cause, remedy

    def __str__(self) -> str:
        return f"{self.source}: {self.cause.rstrip('.')}. {self.remedy}".rstrip()


class Refused(EnvFidelityError):
    """The environment turns this call down and changes nothing. The message says why."""


class NotServed(EnvFidelityError):
    """The environment does not offer this call. The message may say why."""


class EnvironmentFailure(EnvFidelityError):
    """The environment could not be reached or reset, so no verdict is possible."""


def skip_reason(error: BaseException) -> str | None:
    """What a fake said with `pytest.skip`, `importorskip` or `xfail`. None for any other exception."""
    pytest = sys.modules.get("pytest")  # only a fake that has imported it can have called it
    if pytest and isinstance(error, pytest.skip.Exception | pytest.xfail.Exception):
        return str(error.msg or "").partition("\n")[0]
    return None


def described(error: Exception) -> str:
    """One line on why an environment broke, with the last place outside this package that the error came through."""
    if isinstance(error, EnvFidelityError):
        return str(error)
    package = Path(__file__).parent.parent
    frames = traceback.extract_tb(error.__traceback__)
    places = [
        f" ({Path(frame.filename).name}:{frame.lineno}, in {frame.name})"
        for frame in frames
        if not (Path(frame.filename).is_relative_to(package) or frame.filename.startswith("<"))
    ]
    first_line = str(error).partition("\n")[0]
    return f"{type(error).__name__}: {first_line}{''.join(places[-1:])}"
