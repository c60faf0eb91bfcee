"""An application's probes and twins, and what the comparer says about them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pytest_envfidelity.compare.options import CompareOptions
from pytest_envfidelity.compare.results import StepResult
from pytest_envfidelity.compare.runner import run_probe
from pytest_envfidelity.core.environment import Environment
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.environments.recorded import RecordedEnvironment
from pytest_envfidelity.manifest.infer import infer_manifest
from pytest_envfidelity.manifest.model import Manifest
from pytest_envfidelity.recording.model import Recording
from pytest_envfidelity.recording.read import read_recording

Keys = tuple[str | int, ...]


@dataclass(frozen=True)
class Share:
    part: int = 0
    whole: int = 0

    def __add__(self, other: Share) -> Share:
        return Share(self.part + other.part, self.whole + other.whole)

    def __str__(self) -> str:
        return f"{self.part / self.whole:7.2%} ({self.part}/{self.whole})" if self.whole else "      -"


@dataclass(frozen=True)
class Application:
    """A folder with `probes/` and `twins/`."""

    folder: Path

    @cached_property
    def paths(self) -> list[Path]:
        return sorted((self.folder / "probes").glob("*.har"))

    @cached_property
    def probes(self) -> list[Recording]:
        return list(map(read_recording, self.paths))

    @cached_property
    def twins(self) -> RecordedEnvironment:
        return RecordedEnvironment(self.folder / "twins", self.paths)

    @cached_property
    def manifest(self) -> Manifest:
        return infer_manifest(self.probes)

    def run(self, probe: Recording, options: CompareOptions, twin: Environment | None = None) -> list[StepResult]:
        return run_probe(probe, twin or self.twins, self.manifest, options)

    def agreement(self, options: CompareOptions, agrees: Callable[[StepResult], bool]) -> Share:
        return share([result for probe in self.probes for result in self.run(probe, options)], agrees)


def applications_in(folder: Path) -> list[Application]:
    folders = [folder] if (folder / "twins").is_dir() else sorted(folder.iterdir())
    return [Application(each) for each in folders if any((each / "twins").glob("*.har"))]


def share(results: Sequence[StepResult], agrees: Callable[[StepResult], bool]) -> Share:
    compared = [result for result in results if result.step.unobserved is None]
    return Share(sum(map(agrees, compared)), len(compared))


def partners(live: Json, twin: Json, keys: Keys = ()) -> Iterator[tuple[Keys, Json, Json]]:
    """Each place of the twin's body with both values, found without the comparer."""
    yield keys, live, twin
    if isinstance(live, dict) and isinstance(twin, dict):
        same_keys = live.keys() == twin.keys() or len(live) != len(twin)
        for key, twin_key in zip(live, live if same_keys else twin, strict=True):
            if twin_key in twin:
                yield from partners(live[key], twin[twin_key], (*keys, twin_key))
    elif isinstance(live, list) and isinstance(twin, list) and len(live) == len(twin):
        for index, twin_index in _aligned(live, twin):
            yield from partners(live[index], twin[twin_index], (*keys, twin_index))


def _aligned(live: list[Json], twin: list[Json]) -> Iterator[tuple[int, int]]:
    """By position, unless the texts that both lists have show another order."""
    texts = [[{text for text in _texts(item) if "/" not in text} for item in side] for side in (live, twin)]
    stable = {text for text in set().union(*texts[0]) & set().union(*texts[1]) if not text.isdigit()}
    ours, theirs = ([sorted(item & stable) for item in side] for side in texts)
    if sorted(ours) != sorted(theirs):
        return zip(range(len(live)), range(len(twin)), strict=True)
    return zip(*(sorted(range(len(side)), key=side.__getitem__) for side in (ours, theirs)), strict=True)


def _texts(value: Json) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _texts(member)


def put(body: Json, keys: Keys, value: Json) -> Json:
    """A copy of `body` with `value` at `keys`."""
    if not keys:
        return value
    copy = body.copy()
    copy[keys[0]] = put(body[keys[0]], keys[1:], value)
    return copy
