"""Recording a sequence again, over its older recording."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path

from pytest_envfidelity.compare.polling.waits import waits_in, without_polls
from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.core.names import portable
from pytest_envfidelity.core.outputs import UPDATED, Kind, identity
from pytest_envfidelity.credentials.logins import tells_of_failure
from pytest_envfidelity.live.plan import Plan
from pytest_envfidelity.manifest.names import fallback_name
from pytest_envfidelity.recording.model import Exchange, Recording
from pytest_envfidelity.recording.provenance import source_of
from pytest_envfidelity.recording.read import read_recording
from pytest_envfidelity.recording.source import open_source

_WORD = re.compile(r"[A-Za-z_.-]*")
_SHUT_OUT = {403: 1, 401: 2, 407: 2, 429: 2}
"""Worse than another 4xx: the application did not look at the call."""


class Refresh:
    """`source` is about to be recorded to `output`, where a file may be."""

    def __init__(self, source: Plan | Recording, output: Path) -> None:
        self._output = output
        self._calls = (source.recording() if isinstance(source, Plan) else source).exchanges
        self.in_place = isinstance(source, Recording) and identity(source.path) == identity(output)
        self.source_name = (self.in_place and source_of(open_source(output).text)) or portable(source.path.name)
        """A probe that is refreshed in place still belongs to its plan."""

    @property
    def kind(self) -> Kind:
        """What may be at `output`."""
        return UPDATED if self.in_place else Kind(f"an earlier recording of {self.source_name}", self._is_earlier)

    def changes(self, new: Sequence[Exchange]) -> tuple[list[str], bool]:
        """A line for each status that changed, and whether any got worse."""
        lines, is_worse = [], False
        numbered = [replace(each, ordinal=ordinal) for ordinal, each in enumerate(new) if each.call]
        outcomes = (without_polls(side, waits_in(side)) for side in (self._old(), numbered))
        for old, fresh in _pairs(*outcomes):
            if not (old.call and old.answer and fresh.answer):
                continue
            before, after = _outcome(old.answer), _outcome(fresh.answer)
            if before != after:
                worse = _badness(fresh.answer) > _badness(old.answer)
                call = f"{old.ordinal:03}-{fallback_name(old.call)}"
                lines.append(f"  {call}: {before} -> {after}{' (worse)' * worse}")
                is_worse |= worse
        return lines, is_worse

    def _old(self) -> list[Exchange]:
        with suppress(InputError):
            if self._output.resolve().is_file():
                return [each for each in read_recording(self._output.resolve()).exchanges if each.call]
        return []

    def _is_earlier(self, text: bytes) -> bool:
        """A file that does not name its source counts if all of its calls are made again."""
        if (source := source_of(text)) != "":
            return source == self.source_name
        coming = iter([each.call for each in self._calls if each.call])
        return all(each.call and any(_may_be(call, each.call) for call in coming) for each in self._old())


def _fails_under_success(answer: Answer) -> bool:
    return answer.status < 300 and tells_of_failure(answer)


def _outcome(answer: Answer) -> str:
    return f"{answer.status}{' with an error or a login form' * _fails_under_success(answer)}"


def _badness(answer: Answer) -> tuple[int, int]:
    """A redirect where there was a success mostly leads to a login page."""
    status = 400 if _fails_under_success(answer) else answer.status
    return 2 if status == 304 else status // 100, _SHUT_OUT.get(status, 0)


def _route(call: Call | None) -> tuple[str, ...]:
    """What stays when ids and the base URL's path change."""
    assert call is not None
    return call.method, *(word if _WORD.fullmatch(word) else "*" for word in call.path.split("/")[-2:])


def _may_be(planned: Call, recorded: Call) -> bool:
    """A plan's call has the name of a saved value where the recorded one has an id."""
    ends = zip(reversed(planned.path.split("/")[1:]), reversed(recorded.path.split("/")), strict=False)
    return planned.method == recorded.method and all(
        ours == theirs or not _WORD.fullmatch(theirs) for ours, theirs in ends
    )


def _pairs(old: Sequence[Exchange], new: Sequence[Exchange]) -> Iterator[tuple[Exchange, Exchange]]:
    """Records that were left out, and steps that a plan gained or lost, have no partner."""
    ours, theirs = ([_route(each.call) for each in side] for side in (old, new))
    for _, old_from, old_to, new_from, new_to in SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes():
        for one, other in zip(range(old_from, old_to), range(new_from, new_to), strict=False):
            if ours[one][0] == theirs[other][0]:
                yield old[one], new[other]
