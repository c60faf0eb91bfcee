"""Finding the function that `--env-app MODULE:FACTORY` names."""

from __future__ import annotations

import importlib
import inspect
import sys
from collections.abc import Callable
from operator import attrgetter
from pathlib import Path
from typing import Any

from pytest_envfidelity.core.errors import InputError

_OPTION = "--env-app"


def import_factory(spec: str, folder: Path) -> Callable[[], Any]:
    """Like an application server, look for the module in the working folder first; then in `folder`."""
    module_name, _, name = spec.strip().removesuffix("()").partition(":")
    if module_name.endswith(".py") and Path(module_name).is_file():
        module_name = ".".join(Path(module_name).with_suffix("").parts)
    if not all(part.isidentifier() for part in (*module_name.split("."), *name.split("."))):
        raise InputError(_OPTION, f"{spec!r} is not MODULE:FACTORY", "Give one such as shop.app:create_app.")
    sys.path[:0] = [place for place in dict.fromkeys(map(str, (Path.cwd(), folder.resolve()))) if place not in sys.path]
    importlib.invalidate_caches()
    try:
        module = importlib.import_module(module_name)
    except (Exception, SystemExit) as error:
        cause = f"importing {module_name} failed ({type(error).__name__}: {error})"
        raise InputError(_OPTION, cause, "Run from the folder that holds the module, or install it.") from None
    try:
        factory: Callable[[], Any] = attrgetter(name)(module)
    except AttributeError:
        raise InputError(_OPTION, f"{module_name} has no {name}", "Name the function that makes the app.") from None
    if not takes_arguments(factory, 0):
        remedy = "Name a function without arguments that returns a new application, so that each probe starts afresh."
        raise InputError(_OPTION, f"{spec} is not a factory", remedy)
    return factory


def takes_arguments(function: Any, count: int) -> bool:
    """Whether `function` can be called with that many positional arguments."""
    try:
        inspect.signature(function).bind(*[None] * count)
    except TypeError:
        return False
    except ValueError:  # native code need not have a signature
        return True
    return True
