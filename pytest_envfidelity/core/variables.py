"""`${NAME}` in an option's value."""

from __future__ import annotations

import os
import re

from pytest_envfidelity.core.errors import InputError

_VARIABLE = re.compile(r"\$\{(\w+)\}")


def filled(template: str, option: str) -> str:
    """With each environment variable's value. One that is unset or empty is a mistake."""

    def read(found: re.Match[str]) -> str:
        if not os.environ.get(found[1]):
            raise InputError(option, f"the environment variable {found[1]} is not set", "Set it before the run.")
        return os.environ[found[1]]

    return _VARIABLE.sub(read, template)
