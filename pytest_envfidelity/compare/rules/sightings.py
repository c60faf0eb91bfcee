"""The differences between probes and their twins, as evidence for rules."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from pytest_envfidelity.compare.options import Excused, Judged
from pytest_envfidelity.compare.results import Difference
from pytest_envfidelity.compare.rules.allowances import Allowances, same_id
from pytest_envfidelity.compare.rules.kinds import as_text
from pytest_envfidelity.compare.rules.noise import Noise, noise_between
from pytest_envfidelity.compare.rules.paths import Selector, Wildcard, keys_along
from pytest_envfidelity.compare.rules.times import Clocks, clocks_of
from pytest_envfidelity.core import jsonvalue, pointer
from pytest_envfidelity.core.jsonvalue import Json


@dataclass(frozen=True, eq=False)
class Sighting:
    probe: str
    ordinal: int
    tool: str | None
    difference: Difference
    values: tuple[Json, Json]
    selectors: tuple[Selector, ...]
    """Its place in the body, with wildcards for indexes and for keys that are ids."""
    noise: tuple[Noise, ...] | None
    """None if the difference is not made of known kinds."""
    id_pairs: frozenset[Noise]
    """The pieces that the comparer knew as a pair of ids."""
    in_unsure_pair: bool
    """Whether it lies in a list whose items may have been paired wrongly."""
    clocks: Clocks

    @property
    def place(self) -> tuple[str, int, str, str | None]:
        return self.probe, self.ordinal, self.difference.pointer, self.difference.header


class Witness:
    """A `Leniency` that notes what the rules so far leave over."""

    def __init__(self, allowances: Allowances, origin: str) -> None:
        self._allowances, self._origin = allowances, origin
        self._by_step: dict[int, list[Sighting]] = {}
        self.steps: dict[int, Judged] = {}
        """Those in which the two did the same thing. In another, nothing is noise and nothing is steady."""

    @property
    def sightings(self) -> list[Sighting]:
        return [sighting for of_step in self._by_step.values() for sighting in of_step]

    def excuse(self, step: Judged, /) -> Excused:
        excused = self._allowances.excuse(step)
        if step.env and step.env.status == step.live.status:
            # A step may be judged again at the end of its probe; the last verdict stands.
            self.steps[step.ordinal] = step
            self._by_step[step.ordinal] = list(self._sightings(step, step.env.facts.origin, excused.remaining))
        return excused

    def _sightings(self, step: Judged, origin: str | None, remaining: tuple[Difference, ...]) -> Iterator[Sighting]:
        origins = (self._origin, origin or "")
        unsure = tuple(f"{each.pointer}/" for each in remaining if each.category in ("length", "order"))
        for difference in remaining:
            if difference.values is None or difference.category not in ("value", "clock-format", "order"):
                continue
            noise = _noise(*difference.values, origins)
            yield Sighting(
                step.probe,
                step.ordinal,
                step.tool,
                difference,
                difference.values,
                _selectors(difference, step.live.body.value),
                noise,
                frozenset(each for each in noise or () if same_id(step, each.live, each.env)),
                difference.pointer.startswith(unsure),
                clocks_of(step),
            )


def _noise(live: Json, env: Json, origins: tuple[str, str]) -> tuple[Noise, ...] | None:
    ours, theirs = as_text(live), as_text(env)
    if ours is None or theirs is None or jsonvalue.type_name(live) != jsonvalue.type_name(env):
        return None
    return tuple(noise_between(ours, theirs, origins) or ()) or None


def _selectors(difference: Difference, body: Json) -> tuple[Selector, ...]:
    keys = keys_along(difference.pointer, body)
    env_keys = pointer.split(difference.env_pointer or difference.pointer)
    return tuple(
        Wildcard.ITEMS if isinstance(key, int) else Wildcard.ANY if key != env_key or key.isdigit() else key
        for key, env_key in zip(keys, env_keys, strict=False)
    )
