"""A run makes many long-lived objects and few cycles: the collector's usual pace would cost a sixth of its time."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_ALLOCATIONS = 100_000


@contextmanager
def collecting_seldom() -> Iterator[None]:
    usual = gc.get_threshold()
    if 0 < usual[0] < _ALLOCATIONS:
        gc.set_threshold(_ALLOCATIONS, *usual[1:])
    try:
        yield
    finally:
        if gc.get_threshold()[0] == _ALLOCATIONS:  # or someone else has chosen since
            gc.set_threshold(*usual)
