"""A second recording as the environment: staging against production, or last release against this one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pytest_envfidelity.compare.alignment.aligner import Aligner
from pytest_envfidelity.compare.alignment.recordings import aligner_for, own_calls
from pytest_envfidelity.compare.alignment.shape import Shape, shape_of
from pytest_envfidelity.core.errors import EnvironmentFailure, InputError, NotServed
from pytest_envfidelity.core.messages import Answer, Call, Facts
from pytest_envfidelity.manifest.scope import Scope
from pytest_envfidelity.recording.folders import find_recordings
from pytest_envfidelity.recording.model import Recording
from pytest_envfidelity.recording.names import stems_of
from pytest_envfidelity.recording.read import read_recording


class RecordedEnvironment:
    """Answers each call of a probe as the recording answered that call's partner.

    Of a probe it keeps the requests alone: knowing those still to come is what lets it tell a missing step from an
    extra one.
    """

    accepts_unknown_bodies = True
    is_recorded = True

    def __init__(self, path: Path, probes: Sequence[Path | Recording], scope: Scope | None = None) -> None:
        """`path` is one recording for all probes, or a folder that holds one under each probe's file name."""
        read = [read_recording(probe) if isinstance(probe, Path) else probe for probe in probes]
        scripts = {probe.path: [call for _, call in own_calls(probe)] for probe in read}
        files = _files_by_probe(path, list(scripts))
        choose = (scope or Scope()).choose_like
        recordings = {file: _usable(choose(read_recording(file), read)) for file in dict.fromkeys(files.values())}
        playbacks = {probe: _Playback(scripts[probe], recordings[file]) for probe, file in files.items()}
        self._playbacks: dict[Path | str, _Playback] = {probe.name: each for probe, each in playbacks.items()}
        self._playbacks.update(playbacks.items())
        self._playback: _Playback | None = None

    def reset(self, probe: str, /) -> None:
        self._playback = self._playbacks.get(getattr(probe, "path", probe)) or self._playbacks.get(probe)
        if self._playback is None:
            raise EnvironmentFailure(f"no recording was paired with the probe {probe}")
        self._playback.rewind()

    def answer(self, call: Call, /) -> Answer:
        if self._playback is None:
            raise EnvironmentFailure("the recording was not reset for a probe")
        return self._playback.answer(call)


class _Playback:
    """One recording, played against one probe's requests."""

    def __init__(self, script: Sequence[Call], recording: Recording) -> None:
        self._recording = recording
        self._shapes = [shape_of(call) for call in script]
        self._recorded = own_calls(recording)
        self._aligner: Aligner | None = None
        self._position = 0

    def rewind(self) -> None:
        self._position = 0
        if self._aligner:
            self._aligner.rewind()
        else:
            self._aligner = aligner_for(self._shapes, self._recording)

    def answer(self, call: Call) -> Answer:
        assert self._aligner is not None
        sent = shape_of(call)
        index = self._place_in_script(sent)
        partner = None if index is None else self._aligner.partner(index, sent)
        name = self._recording.path.name
        if partner is None:
            raise NotServed(f"{name} has no such call at this point; `envfidelity diff` shows how the two line up")
        exchange = self._recorded[partner][0]
        if exchange.answer is None:
            raise NotServed(f"{name} holds no answer to this call (entry {exchange.ordinal})")
        facts = Facts(
            asked=exchange.call,
            answered=exchange.span,
            origin=exchange.origin,
            source="recorded",
            reason=f"entry {exchange.ordinal} of {name}",
        )
        return replace(exchange.answer, facts=facts)

    def _place_in_script(self, sent: Shape) -> int | None:
        """The next request, unless the caller left some out."""
        for index in range(self._position, len(self._shapes)):
            if self._shapes[index].route == sent.route:
                self._position = index + 1
                return index
        return None


def _files_by_probe(path: Path, probes: Sequence[Path]) -> dict[Path, Path]:
    if not path.is_dir():
        files = dict.fromkeys(probes, find_recordings(path)[0])
    else:
        by_stem = defaultdict(list)
        for candidate in find_recordings(path):
            *_, stem = stems_of(candidate.relative_to(path))
            by_stem[stem.casefold()].append(candidate)
        files = {probe: _file_for(probe, path, by_stem) for probe in probes}
    takers: dict[tuple[Path, str], Path] = {}
    for probe, file in files.items():
        if (other := takers.setdefault((file, probe.name), probe)).resolve() != probe.resolve():
            cause = f"{other} has the same file name, and --env-recording has only {file.name} for both"
            raise InputError(probe, cause, "Rename one, or run them apart.")
    return files


def _file_for(probe: Path, folder: Path, by_stem: Mapping[str, list[Path]]) -> Path:
    """The file of that stem which shares the most folders with it: a transcript is .har whatever its probe was."""
    stems = [stem.casefold() for stem in stems_of(probe.absolute())]
    named = next((by_stem[stem] for stem in reversed(stems) if stem in by_stem), [])
    if not named:
        remedy = "Record it there under that name, or leave the probe out."
        raise InputError(folder, f"the folder holds no recording named {probe.name}", remedy)
    named = [each for each in named if each.name == probe.name] or named
    if len(named) > 1:
        one, other = (each.relative_to(folder).as_posix() for each in named[:2])
        raise InputError(folder, f"both {one} and {other} could be {probe.name}", "Remove one.")
    return named[0]


def _usable(recording: Recording) -> Recording:
    if not recording.answered:
        raise InputError(recording.path, "the recording holds no answered call", "Record it again.")
    bodies = {answer.body.kind for _, _, answer in recording.answered}
    if not recording.response_bodies_selected or bodies - {"none"} == {"unknown"}:
        cause = "the recording holds no response bodies, so only statuses would compare"
        raise InputError(recording.path, cause, "Record it again with content.")
    return recording
