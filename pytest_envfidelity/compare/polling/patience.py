"""The pauses between polls."""

from __future__ import annotations

import time
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from pytest_envfidelity.core.messages import Answer

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.004, 1.0
_PAUSE_SHARE = 1 / 6
"""Of the time waited so far, and so the most by which an outcome is noticed late."""


class Patience:
    """It lasts `timeout` seconds from when it is made."""

    def __init__(self, timeout: float) -> None:
        self._timeout, self._since = timeout, time.monotonic()

    def pause(self, until: float) -> bool:
        """Sleeps, if possible `until` that monotonic time or longer. False once there is no time left."""
        now = time.monotonic()
        waited = now - self._since
        if waited >= self._timeout:
            return False
        backoff = min(max(waited * _PAUSE_SHARE, _SHORTEST_PAUSE), _LONGEST_PAUSE)
        time.sleep(min(max(backoff, until - now), self._timeout - waited))
        return True


def not_before(answer: Answer) -> float:
    """The monotonic time from which an answer that has just come lets us ask again."""
    text, seconds = (answer.header("retry-after") or "").strip(), 0.0
    with suppress(ValueError, TypeError, OverflowError):
        is_number = text.replace(".", "", 1).isdecimal()
        seconds = float(text) if is_number else (parsedate_to_datetime(text) - datetime.now(UTC)).total_seconds()
    return time.monotonic() + seconds
