"""The signals that ask a program to stop."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def stop_signals_handled(action: Callable[[], object]) -> Iterator[None]:
    """Run `action` on Ctrl-C, on `kill`, and when the terminal closes, unless `nohup` has ruled that out."""
    in_main_thread = threading.current_thread() is threading.main_thread()  # no other may handle signals
    earlier = {
        number: signal.signal(number, lambda *_: action())
        for number in _STOP_SIGNALS
        if in_main_thread and not (number.name == "SIGHUP" and signal.getsignal(number) is signal.SIG_IGN)
    }
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler or signal.SIG_DFL)
