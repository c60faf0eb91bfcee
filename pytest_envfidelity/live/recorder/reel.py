"""The files that a proxy fills, one sequence after another."""

from __future__ import annotations

import os
import re
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.errors import EnvFidelityError, InputError
from pytest_envfidelity.core.outputs import Kind, Output, check_outputs, is_replaceable
from pytest_envfidelity.live.recorder.tape import Tape

_WINDOWS_DEVICE = r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)"
_NAME = re.compile(rf"(?!{_WINDOWS_DEVICE})\w[\w.-]{{0,99}}", re.ASCII | re.IGNORECASE)
_RESTS_PER_SAVE = 10
_NEW = Kind("empty", lambda _: False)  # what a person did through the proxy cannot be made again


@dataclass(eq=False)
class _Take:
    """One sequence, and how many of its changes are in its file."""

    path: Path
    tape: Tape
    saved: int = 0
    is_written: bool = False


class Reel:
    """`output` is one file, or a folder for a file per sequence. `finished` hears of each file that is complete.

    A sequence that cannot be saved stays in memory, and is tried again until the end.
    """

    def __init__(
        self,
        output: Path,
        is_folder: bool,
        new_tape: Callable[[], Tape],
        finished: Callable[[Path, Tape], None],
        warn: Callable[[str], None],
        *,
        force: bool = False,
    ) -> None:
        self._output, self._is_folder, self._new_tape, self._finished = output, is_folder, new_tape, finished
        self._warn, self._force = warn, force
        self._lock = threading.RLock()
        self._taken: set[str] = set()
        self._takes: list[_Take] = []
        """Those that are not complete on disk. The last is being recorded."""
        self._next_save, self._is_failing = 0.0, False
        self.start(self._checked(self.path_for(None) if is_folder else output))

    @property
    def path(self) -> Path:
        return self._current.path

    @property
    def tape(self) -> Tape:
        return self._current.tape

    def path_for(self, name: str | None) -> Path:
        """Where the next sequence would go. A number never replaces an older file."""
        if not self._is_folder:
            raise InputError("--output", "is one file, which holds one sequence", "Start again with a folder.")
        if name is None:
            return self._free(self._output / f"{number:03}.har" for number in count(1))
        path = self._output / f"{name.removesuffix('.har')}.har"
        if not _NAME.fullmatch(name) or self._is_taken(path):
            raise InputError("name", "is taken, or is no plain file name", "Use letters, digits, _ and -.")
        return self._checked(path)

    def start(self, path: Path) -> None:
        """End the sequence so far, and begin another."""
        with self._lock:
            self._current = _Take(path, self._new_tape())
            self._current.tape.source = "proxy"
            self._takes.append(self._current)
            self._save()

    def save_now_and_then(self) -> None:
        """Even a killed proxy then leaves a whole file. Saving takes at most a tenth of the time, however large."""
        if time.monotonic() >= self._next_save:
            started = time.monotonic()
            self._save()
            self._next_save = started + (time.monotonic() - started) * _RESTS_PER_SAVE

    def finish(self) -> None:
        """Raises EnvFidelityError if a sequence had to go elsewhere."""
        with self._lock:
            self._save(is_over=True)
            if self._takes:
                raise EnvFidelityError(" ".join([_rescue(take) for take in self._takes]))

    def _checked(self, path: Path) -> Path:
        check_outputs([Output(path, _NEW)], force=self._force)
        return path

    def _free(self, paths: Iterable[Path]) -> Path:
        return next(path for path in paths if not os.path.lexists(path) and not self._is_taken(path))

    def _is_taken(self, path: Path) -> bool:
        return path.name.lower() in self._taken | {take.path.name.lower() for take in self._takes if len(take.tape)}

    def _save(self, *, is_over: bool = False) -> None:
        with self._lock:
            failure = None
            for take in list(self._takes):
                is_last = is_over or take is not self._current
                try:
                    if take.tape.changes > take.saved or (is_last and take.tape.is_under_way):
                        self._write(take)
                except InputError as error:
                    failure = error
                    continue
                if is_last:
                    self._takes.remove(take)
                    if take.is_written:
                        self._taken.add(take.path.name.lower())
                        self._finished(take.path, take.tape)
            if failure and not self._is_failing:
                self._warn(f"{failure} The calls are kept, and saving is tried again.")
            elif self._is_failing and not failure:
                self._warn("Saving works again.")
            self._is_failing = failure is not None

    def _write(self, take: _Take) -> None:
        changes = take.tape.changes
        if not (take.is_written or self._force or is_replaceable(take.path)):  # as when two proxies share a folder
            wanted = take.path
            take.path = self._free(wanted.with_name(f"{number}-{wanted.name}") for number in count(2))
            self._warn(f"{wanted} has appeared meanwhile, so this sequence goes to {take.path}.")
        take.tape.write(take.path)
        take.saved, take.is_written = changes, True


def _rescue(take: _Take) -> str:
    """Put a sequence wherever there is room, and say where."""
    try:
        spare = Path(tempfile.mkdtemp(prefix="envfidelity-")) / take.path.name
        take.tape.write(spare)
    except (OSError, InputError):
        sys.stdout.buffer.write(jsonvalue.dumps(take.tape.document()) + b"\n")
        return f"{take.path} cannot be written, so its calls went to standard output, as one line of HAR."
    return f"{take.path} cannot be written, so its calls are in {spare}."
