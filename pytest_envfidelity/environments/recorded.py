"""A second recording as the environment: staging against production, or last release against this one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from pytest_envfidelity.core.errors import EnvironmentFailure, InputError
from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.environments.playback import Playback, Script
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
        scripts = {probe.path: Script.of(probe) for probe in read}
        files = _files_by_probe(path, list(scripts))
        choose = (scope or Scope()).choose_like
        recordings = {file: _usable(choose(read_recording(file), read)) for file in dict.fromkeys(files.values())}
        playbacks = {probe: Playback(scripts[probe], recordings[file]) for probe, file in files.items()}
        self._playbacks: dict[Path | str, Playback] = {probe.name: each for probe, each in playbacks.items()}
        self._playbacks.update(playbacks.items())
        self._playback: Playback | None = None

    @property
    def played_recording(self) -> Recording | None:
        """The one that answers the current probe."""
        return self._playback.recording if self._playback else None

    def reset(self, probe: str, /) -> None:
        self._playback = self._playbacks.get(getattr(probe, "path", probe)) or self._playbacks.get(probe)
        if self._playback is None:
            raise EnvironmentFailure(f"no recording was paired with the probe {probe}")
        self._playback.rewind()

    def answer(self, call: Call, /) -> Answer:
        if self._playback is None:
            raise EnvironmentFailure("the recording was not reset for a probe")
        return self._playback.answer(call)

    def answer_again(self, call: Call, /) -> Answer | None:
        return self._playback.answer_again() if self._playback else None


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
