"""Test ids: `<probe path>::<ordinal>-<tool>`."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path

from pytest_envfidelity.compare.results import Step
from pytest_envfidelity.core.names import portable
from pytest_envfidelity.core.text import printable

# pytest-html puts ids into its page unescaped, and `::` parts an id.
_UNSAFE = re.compile(r'[<>"]|::')


def relative_path(path: Path, start: Path) -> str:
    """With forward slashes, and with `..` where needed. On another drive there is only the absolute path."""
    try:
        return Path(os.path.relpath(path, start)).as_posix()
    except ValueError:
        return path.as_posix()


def probe_id(path: Path, root: Path) -> str:
    return _escaped(relative_path(path, root))


def stored_id(path: Path, root: Path) -> str:
    """A probe's id in a report, where it must be the same on every system and in every locale."""
    return _escaped(portable(relative_path(path, root)))


def _escaped(path: str) -> str:
    return _UNSAFE.sub(lambda found: "".join(f"%{ord(char):02X}" for char in found[0]), printable(path))


def step_names(steps: Sequence[Step]) -> list[str]:
    """Ordinals are padded alike, since `--deselect` matches prefixes."""
    width = max(3, len(str(max((step.ordinal for step in steps), default=0))))
    return [f"{step.ordinal:0{width}}-{step.name}" for step in steps]
