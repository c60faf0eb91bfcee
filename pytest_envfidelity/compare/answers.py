"""Comparing two answers: status, body and headers."""

from __future__ import annotations

from dataclasses import dataclass, replace

from pytest_envfidelity.compare import differences
from pytest_envfidelity.compare.explain import explain
from pytest_envfidelity.compare.generated import generated_texts
from pytest_envfidelity.compare.headers import header_differences
from pytest_envfidelity.compare.options import CompareOptions
from pytest_envfidelity.compare.reading import Reading, Scene, Tally
from pytest_envfidelity.compare.results import Difference
from pytest_envfidelity.compare.walk import Walk
from pytest_envfidelity.core.body import NO_BODY, Body

LARGE_BODY_BYTES = 262_144
"""Under the default reading, a larger body compares by status only."""

_BODILESS_STATUSES = (204, 205, 304)


@dataclass(frozen=True, slots=True)
class AnswerComparer:
    reading: Reading
    options: CompareOptions

    def answers(self, scene: Scene, tally: Tally, *, learn: bool) -> list[Difference]:
        """Every difference. With `learn`, the answers first teach their ids."""
        live, env = scene.live, scene.env
        found = [] if live.status == env.status else [differences.status(live.status, env.status)]
        found += self.bodies(scene, live.body, env.body, tally, learn=learn)
        if self.options.headers:
            found += header_differences(self.reading, scene, tally)
        return found

    def bodies(self, scene: Scene, live: Body, env: Body, tally: Tally, *, learn: bool) -> list[Difference]:
        if live.kind == "unknown" and (scene.live.status in _BODILESS_STATUSES or scene.call.method == "HEAD"):
            live = NO_BODY
        left_out = self._why_left_out(live)
        if not left_out and live.kind == env.kind and live.kind in ("json", "text"):
            watched = generated_texts(scene.env.facts.generated, env.value)
            walk = self.reading.learn(scene, live.value, env.value, watched) if learn else None
            walk = walk or self.reading.walk(scene, live.value, env.value, watched)
            return _explained(self.reading.judge(scene, walk, tally), walk)
        if learn:
            self.reading.learn(scene, None, None, ())
        if left_out:
            tally.normalised[left_out] += 1
            return []
        if (_is_empty(live) and _is_empty(env)) or (live.kind == "bytes" and live == env):
            return []
        return [differences.other_body(live, env)]

    def _why_left_out(self, live: Body) -> str | None:
        if live.kind == "unknown":
            return "unobserved_bodies"
        limited = self.options.ids == "named" and not self.options.exact
        return "large_bodies" if live.kind == "deep" or (limited and len(live.data) > LARGE_BODY_BYTES) else None


def _is_empty(body: Body) -> bool:
    return body.kind in ("none", "json") and body.value is None


def _explained(found: list[Difference], walk: Walk) -> list[Difference]:
    """Gives the first difference inside a list without a natural key a hint at the nearest item."""
    if not found or not walk.keyless:
        return found
    arrays = {array.pointer: array for array in walk.keyless}
    for index, difference in enumerate(found):
        at = difference.pointer
        while at and at not in arrays:
            at = at.rpartition("/")[0]
        if at in arrays and difference.category != "order":
            hint = explain(arrays[at].live, arrays[at].env)
            if hint:
                found[index] = replace(difference, note="; ".join(filter(None, (difference.note, hint))))
            break
    return found
