"""Keeps pytest's assertion rewriting away from the modules that hold no step's assert.

pytest marks a plugin's whole package for rewriting. That ignores the bytecode compiled at installation, and costs
over a second in every run that cannot write its own.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder

import pytest

REWRITTEN = "pytest_envfidelity.plugin.nodes"


class _PlainFinder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        plain = name.startswith("pytest_envfidelity.") and name != REWRITTEN
        return PathFinder.find_spec(name, path) if plain else None


def import_plainly(config: pytest.Config) -> None:
    finder = _PlainFinder()
    sys.meta_path.insert(0, finder)
    config.add_cleanup(lambda: sys.meta_path.remove(finder) if finder in sys.meta_path else None)
    if REWRITTEN not in sys.modules:  # an earlier run in this process loaded it, and pytest would warn
        pytest.register_assert_rewrite(REWRITTEN)
