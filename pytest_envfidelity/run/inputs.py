"""The files of a run, each read once and on first use."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_envfidelity.compare.results import Step
from pytest_envfidelity.compare.steps import outline
from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.manifest.infer import infer_manifest
from pytest_envfidelity.manifest.model import Manifest
from pytest_envfidelity.manifest.read import read_manifest
from pytest_envfidelity.recording.folders import find_recordings
from pytest_envfidelity.recording.model import Recording
from pytest_envfidelity.recording.read import read_recording
from pytest_envfidelity.recording.syntax import YAML_SUFFIXES
from pytest_envfidelity.run.settings import Settings

if TYPE_CHECKING:
    from pytest_envfidelity.live.plan import Plan


@dataclass(frozen=True)
class Probe:
    index: int
    recording: Recording
    steps: tuple[Step, ...]
    plan: Plan | None = None
    """If the file is a plan, `recording` holds just its requests."""

    @property
    def path(self) -> Path:
        return self.recording.path

    @property
    def origin(self) -> str:
        """Where it was recorded. Empty for a plan."""
        return "" if self.plan else self.recording.origin


def probe_paths(settings: Settings) -> list[Path]:
    """Every probe file once, in the order given. The run's other JSON files may lie in a folder of probes."""
    others = (settings.manifest, settings.rules, settings.accepted, settings.known, settings.report)
    no_probes = {path.resolve() for path in others if path}
    also = YAML_SUFFIXES if settings.has_baseline else ()
    found: dict[Path, Path] = {}
    for given in settings.probes:
        for path in find_recordings(given, also):
            if (real := path.resolve()) not in no_probes or path == given:
                found.setdefault(real, Path(os.path.normpath(path)))
    if settings.probes and not found:
        raise InputError(settings.probes[0], "the folder holds no recording", "Name one that does.")
    return list(found.values())


def choose_applications(recordings: list[Recording], settings: Settings, *, led_by_first: bool) -> list[Recording]:
    """The manifest is read here only if there is a choice to make. It is checked against the capture afterwards."""
    has_choice = settings.origin or any(recording.other_origins for recording in recordings)
    manifest = (
        read_manifest(settings.manifest, None, settings.strip_prefix) if settings.manifest and has_choice else None
    )
    return settings.scope.choose(recordings, manifest, led_by_first=led_by_first)


def _is_same_file(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:  # reading the file says what is wrong
        return False


class Inputs:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    @cached_property
    def capture(self) -> Recording | None:
        return self._chosen[0] if self._settings.evidence else None

    @cached_property
    def manifest(self) -> Manifest:
        if self._settings.manifest:
            return read_manifest(self._settings.manifest, self.capture, self._settings.strip_prefix)
        if self.capture:
            return infer_manifest([self.capture])
        manifest = infer_manifest(self.recordings)
        of_plans = any(plan and recording.origin == manifest.origin for recording, plan in self._sources)
        return replace(manifest, name="plans") if of_plans else manifest

    @cached_property
    def probes(self) -> tuple[Probe, ...]:
        probes = []
        for index, (whole, plan) in enumerate(self._sources):
            recording = whole if plan else self._settings.scope.without_assets(whole, self.manifest)
            probes.append(Probe(index, recording, tuple(self._outline(recording, plan)), plan))
        return tuple(probes)

    @property
    def recordings(self) -> list[Recording]:
        """The probes with their assets, for a command that compares nothing."""
        return [recording for recording, _ in self._sources]

    @cached_property
    def _sources(self) -> list[tuple[Recording, Plan | None]]:
        chosen = iter(self._chosen[bool(self._settings.evidence) :])
        return [(recording if plan else next(chosen), plan) for recording, plan in self._read_probes]

    @cached_property
    def _chosen(self) -> list[Recording]:
        """The capture and the recorded probes, each with its application."""
        captures = [self._read_capture] if self._read_capture else []
        probes = [recording for recording, plan in self._read_probes if not plan]
        return choose_applications([*captures, *probes], self._settings, led_by_first=bool(captures))

    @cached_property
    def _read_capture(self) -> Recording | None:
        return read_recording(self._settings.evidence) if self._settings.evidence else None

    @cached_property
    def _read_probes(self) -> list[tuple[Recording, Plan | None]]:
        return [self._read_probe(path) for path in probe_paths(self._settings)]

    def _read_probe(self, path: Path) -> tuple[Recording, Plan | None]:
        if self._read_capture and _is_same_file(path, self._read_capture.path):
            return replace(self._read_capture, path=path), None  # a link has a name of its own
        try:
            return read_recording(path), None
        except InputError:
            from pytest_envfidelity.live.plan import is_plan, read_plan

            if not is_plan(path, is_expected=self._settings.has_baseline):
                raise
        if not self._settings.has_baseline:
            raise InputError(
                path,
                "this is a plan, which holds no answers to compare with",
                "Add --env-baseline=URL, or make a probe of it with `envfidelity record`.",
            )
        plan = read_plan(path)
        return plan.recording(), plan

    def _outline(self, recording: Recording, plan: Plan | None) -> list[Step]:
        if self._settings.has_baseline:
            from pytest_envfidelity.live.baseline import outline_live

            return outline_live(plan or recording, self.manifest)
        steps = outline(recording, self.manifest)
        if all(step.unobserved for step in steps):
            reasons = ", ".join(sorted({step.unobserved or "" for step in steps}))
            raise InputError(
                recording.path,
                f"nothing in it can be compared ({reasons or 'no records'})",
                "Record the application's requests together with their answers.",
            )
        return steps
