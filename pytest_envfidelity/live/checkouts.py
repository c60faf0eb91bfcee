"""Keeping each version to its own checkout. A baseline that ran the working tree's code would agree on everything."""

from __future__ import annotations

import json
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

_STARTUP = Path(__file__).with_name("startup")
_SEARCH_PATHS = ("PATH", "PYTHONPATH", "NODE_PATH", "RUBYLIB", "PERL5LIB", "CLASSPATH")
_PATH_START = re.compile(r"(?<![^\s'\"=:;(])(?:/(?!/)|[A-Za-z]:[\\/])")
_PATH_END = re.compile(r"[\s'\":;&|<>)]|$")


@dataclass(frozen=True)
class Checkouts:
    working_tree: Path
    baseline: Path

    def baseline_command(self, command: str) -> str:
        """`command`, with each absolute path into the working tree led to the baseline's copy, if it has one."""
        result, done = "", 0
        for start in (found.start() for found in _PATH_START.finditer(command)):
            # A path may hold spaces, so it is the longest stretch that names a file.
            ends = reversed([found.start() for found in _PATH_END.finditer(command, start)])
            # Unlike Path.exists, this takes a name that is too long.
            end = next((end for end in ends if os.path.exists(command[start:end])), None)  # noqa: PTH110
            if end and start >= done and (copy := self._copy_of(command[start:end])):
                result, done = result + command[done:start] + copy, end
        return result + command[done:]

    def baseline_variables(self) -> dict[str, str]:
        paths = {name: os.environ[name].split(os.pathsep) for name in _SEARCH_PATHS if name in os.environ}
        copies = {name: [self._copy_of(entry) for entry in entries] for name, entries in paths.items()}
        copies.setdefault("PYTHONPATH", []).extend(map(self._copy_of, sys.path))
        variables = {name: _search_path(*first, *paths.get(name, ())) for name, first in copies.items() if any(first)}
        return variables | _for_python(self.baseline, self.working_tree, variables.get("PYTHONPATH"))

    def current_variables(self) -> dict[str, str]:
        return _for_python(self.working_tree, self.baseline, None)

    def _copy_of(self, text: str) -> str | None:
        path = Path(text).resolve()
        if not text or not path.is_relative_to(self.working_tree):
            return None
        copy = self.baseline / path.relative_to(self.working_tree)
        return str(copy) if copy.exists() else None


def _for_python(own: Path, other: Path, import_path: str | None) -> dict[str, str]:
    """An install may reach the code through a finder of its own, which no search path overrides."""
    return {
        "PYTHONPATH": _search_path(str(_STARTUP), import_path or os.environ.get("PYTHONPATH")),
        "ENVFIDELITY_CHECKOUTS": json.dumps([str(own), str(other)]),
    }


def _search_path(*entries: str | None) -> str:
    return os.pathsep.join(dict.fromkeys(filter(None, entries)))
