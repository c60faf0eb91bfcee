"""A user's regular expression, kept from hanging a run or filling the memory."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import regex

from pytest_envfidelity.core.errors import InputError

TIME_LIMIT = 2.0
"""Seconds of processor time that a pattern may take beyond what its values earn it, on one value or over many."""
_SECONDS_PER_VALUE = 1e-3
_SECONDS_PER_CHARACTER = 1e-6
MAX_UNROLLED = 100_000

_PIECE = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\{\s*(?P<count>[\d\s]+)(?:,[\d\s]*)?\}|.", re.DOTALL)


class Substitution:
    """A pattern and its replacement. A fault in either is an InputError that names the entry."""

    def __init__(self, pattern: str, replacement: str, source: Path, entry: str) -> None:
        self._replacement, self._source, self._entry = replacement, source, entry
        self._seconds_left = TIME_LIMIT
        if _unrolled_size(pattern) > MAX_UNROLLED:
            raise self._error("the pattern's counted repeats are too large", "Use + or * in their place.")
        try:
            self._pattern = regex.compile(pattern)
        except Exception as error:  # the library's parser also raises KeyError, ValueError and others
            raise self._error(f"the pattern is no regular expression ({error})", "Correct it.") from None
        self._check_replacement()
        self.captures_ids = "id" in self._pattern.groupindex

    def finds(self, text: str) -> bool:
        return self.apply(text)[1]

    def apply(self, text: str) -> tuple[str, bool]:
        """The text with every match replaced, and whether there was one."""
        with self._time_limit(text) as seconds:
            replaced, count = self._pattern.subn(self._replacement, text, timeout=seconds)
        return replaced, count > 0

    def matches_in(self, text: str) -> list[str]:
        with self._time_limit(text) as seconds:
            return [found[0] for found in self._pattern.finditer(text, timeout=seconds)]

    def ids_in(self, text: str) -> list[str]:
        """What the group named `id` captures."""
        if not self.captures_ids:
            return []
        with self._time_limit(text) as seconds:
            return [each for found in self._pattern.finditer(text, timeout=seconds) for each in found.captures("id")]

    @contextmanager
    def _time_limit(self, text: str) -> Iterator[float]:
        seconds = self._seconds_left + _SECONDS_PER_VALUE + _SECONDS_PER_CHARACTER * len(text)
        start = time.thread_time()
        try:
            yield seconds
        except (TimeoutError, MemoryError):
            cause = f"the pattern takes too long on a value of {len(text)} characters"
            raise self._error(cause, "Rewrite it without a repeat inside a repeat, such as (a|aa)+.") from None
        self._seconds_left = min(max(seconds - (time.thread_time() - start), 0), TIME_LIMIT)

    def _check_replacement(self) -> None:
        """The library reads a replacement only on a match, so try it on empty groups of the same names."""
        names = {number: name for name, number in self._pattern.groupindex.items()}
        groups = (f"(?P<{names[n]}>)" if n in names else "()" for n in range(1, self._pattern.groups + 1))
        try:
            regex.sub("".join(groups), self._replacement, "")
        except Exception as error:  # as for the pattern
            remedy = r"Refer to a group as \1 or \g<name>, and double any other backslash."
            raise self._error(f"'replace' does not fit the pattern ({error})", remedy) from None

    def _error(self, cause: str, remedy: str) -> InputError:
        return InputError(self._source, f"{self._entry}: {cause}", remedy)


def _unrolled_size(pattern: str) -> int:
    """About how many pieces the pattern compiles to: the library writes out the least count of each repeat."""
    groups, last = [0], 0
    for piece in _PIECE.finditer(pattern):
        if count := "".join((piece["count"] or "").split()):
            times = max(int(count[:12]), 1)
            groups[-1] += last * (times - 1)
            last *= times
        elif piece[0] == "(":
            groups.append(0)
        elif not piece[0].isspace():
            last = groups.pop() if piece[0] == ")" and len(groups) > 1 else 1
            groups[-1] += last
        if groups[-1] > MAX_UNROLLED:
            break
    return sum(groups)
