"""The files that a proxy fills, one sequence after another."""

from __future__ import annotations

import re
import threading
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path

from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.live.recorder.tape import Tape

_WINDOWS_DEVICE = r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)"
_NAME = re.compile(rf"(?!{_WINDOWS_DEVICE})\w[\w.-]{{0,99}}", re.ASCII | re.IGNORECASE)
_RESTS_PER_SAVE = 10


class Reel:
    """`output` is one file, or a folder for a file per sequence. `finished` hears of each file that is complete."""

    def __init__(
        self, output: Path, is_folder: bool, new_tape: Callable[[], Tape], finished: Callable[[Path, Tape], None]
    ) -> None:
        self._output, self._is_folder, self._new_tape, self._finished = output, is_folder, new_tape, finished
        self._lock = threading.RLock()
        self._taken: set[str] = set()
        self._saved, self._next_save = 0, 0.0
        self.tape = new_tape()
        self.path = self.path_for(None) if is_folder else output

    def path_for(self, name: str | None) -> Path:
        """Where the next sequence would go. A number never replaces an older file."""
        if not self._is_folder:
            raise InputError("--output", "is one file, which holds one sequence", "Start again with a folder.")
        if name is None:
            paths = (self._output / f"{number:03}.har" for number in count(1))
            return next(path for path in paths if not path.exists() and not self._is_taken(path))
        path = self._output / f"{name.removesuffix('.har')}.har"
        if not _NAME.fullmatch(name) or self._is_taken(path):
            raise InputError("name", "is taken, or is no plain file name", "Use letters, digits, _ and -.")
        return path

    def start(self, path: Path) -> None:
        """End the sequence so far, and begin another."""
        with self._lock:
            self.finish()
            self.tape, self.path, self._saved = self._new_tape(), path, 0

    def save_now_and_then(self) -> None:
        """Even a killed proxy then leaves a whole file. Saving takes at most a tenth of the time, however large."""
        if time.monotonic() >= self._next_save:
            started = time.monotonic()
            self._save()
            self._next_save = started + (time.monotonic() - started) * _RESTS_PER_SAVE

    def finish(self) -> None:
        with self._lock:
            self._save()
            if self._saved:
                self._taken.add(self.path.name.lower())
                self._finished(self.path, self.tape)

    def _is_taken(self, path: Path) -> bool:
        return path.name.lower() in self._taken or (len(self.tape) > 0 and path.name.lower() == self.path.name.lower())

    def _save(self) -> None:
        with self._lock:
            if (length := len(self.tape)) > self._saved:
                self.tape.write(self.path)
                self._saved = length
