"""Where a command's result goes."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from pytest_envfidelity.core import files, jsonvalue
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import printable
from pytest_envfidelity.recording.model import Recording


def emit(document: Json, as_text: Callable[[Json], str], path: Path | None, as_json: bool) -> None:
    """As text, unless JSON is asked for or the file is named so."""
    if as_json or (path and path.suffix.lower() == ".json"):
        return emit_json(document, path)
    text = as_text(document).removesuffix("\n")
    return files.write_atomically(path, f"{text}\n") if path else print(text)


def emit_json(document: Json, path: Path | None = None) -> None:
    """Write to `path`, or to standard output as UTF-8 whatever the locale."""
    if path:
        files.write_json(path, document)
    else:
        sys.stdout.flush()
        sys.stdout.buffer.write(jsonvalue.dumps(document, indent=True) + b"\n")


def tell_left_out(recordings: Iterable[Recording]) -> None:
    """For a command that has no summary to say it in."""
    if others := sorted({origin for recording in recordings for origin in recording.other_origins}):
        progress(printable(f"Origins left out: {', '.join(others)}"))


def progress(message: str) -> None:
    """Tell a waiting user what is going on, apart from the result."""
    print(message, file=sys.stderr, flush=True)


def tell_redacted(names: list[str]) -> None:
    if names:
        with suppress(OSError):  # a log on a full disk must not end a recording
            progress(printable(f"Redacted the values of: {', '.join(names)}. If one is no secret, add --keep=NAME."))
