"""Text that a shell hands over, and `${NAME}` in it."""

from __future__ import annotations

import os
import re
import sys

from pytest_envfidelity.core.errors import InputError

_VARIABLE = re.compile(r"\$\{(\w+)\}")


def as_typed(text: str) -> str:
    """An argument or a variable. In an ASCII locale, Python holds their other bytes as surrogates."""
    return text.encode("utf-8", sys.getfilesystemencodeerrors()).decode("utf-8", "replace")


def filled(template: str, option: str) -> str:
    """With each environment variable's value. One that is unset or empty is a mistake."""

    def read(found: re.Match[str]) -> str:
        if not os.environ.get(found[1]):
            raise InputError(option, f"the environment variable {found[1]} is not set", "Set it before the run.")
        return os.environ[found[1]]

    return as_typed(_VARIABLE.sub(read, template))
