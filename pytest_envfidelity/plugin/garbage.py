"""Keeps the garbage collector's share of a long run small."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack

import pytest

from pytest_envfidelity.plugin.nodes import StepItem
from pytest_envfidelity.run.garbage import collecting_seldom


class Garbage:
    def __init__(self, config: pytest.Config) -> None:
        self.releases: list[Callable[[], None]] = []
        self._pace = ExitStack()
        self._pace.enter_context(collecting_seldom())
        config.add_cleanup(self._pace.close)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """Other tests get the usual pace, since their cycles may hold sockets or large arrays."""
        if not all(isinstance(item, StepItem) for item in session.items):
            self._pace.close()

    @pytest.hookimpl(tryfirst=True)
    def pytest_unconfigure(self) -> None:
        """pytest holds its plugins and nodes to the last, and all that they reach is then searched several times."""
        for release in self.releases:
            release()
