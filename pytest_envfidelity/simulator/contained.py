"""A defect in one mechanism must cost one route, and not the whole run."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")
log = logging.getLogger("pytest_envfidelity.simulator")


@contextmanager
def contained(what: object) -> Iterator[None]:
    """Logs an unforeseen exception and carries on after the block. Our tests fail on any such log record."""
    try:
        yield
    except Exception:
        log_defect(what)


def log_defect(what: object) -> None:
    log.warning("The simulator could not model %s. This is a defect: please report it.", what, exc_info=True)


def attempt(what: object, work: Callable[[], T], otherwise: T) -> T:
    with contained(what):
        return work()
    return otherwise
