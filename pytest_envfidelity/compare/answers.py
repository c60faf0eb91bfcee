"""Comparing two answers: status, body and headers."""

from __future__ import annotations

from dataclasses import replace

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
_LEFT_OUT = {"unknown": "unobserved_bodies", "deep": "large_bodies"}


class AnswerComparer:
    def __init__(self, reading: Reading, options: CompareOptions) -> None:
        self.reading, self.options = reading, options
        self._limited = options.ids == "named" and not options.exact

    def answers(self, scene: Scene, tally: Tally, *, learn: bool) -> list[Difference]:
        """Every difference. With `learn`, the answers first teach their ids."""
        live, env = scene.live, scene.env
        found = [] if live.status == env.status else [differences.status(live.status, env.status)]
        found += self.bodies(scene, live.body, env.body, tally, learn=learn)
        if self.options.headers:
            found += header_differences(self.reading, scene, tally)
        return found

    def bodies(self, scene: Scene, live: Body, env: Body, tally: Tally, *, learn: bool) -> list[Difference]:
        kind = live.kind
        if kind == "unknown" and (scene.live.status in _BODILESS_STATUSES or scene.call.method == "HEAD"):
            live, kind = NO_BODY, "none"
        left_out = "large_bodies" if self._limited and len(live.data) > LARGE_BODY_BYTES else _LEFT_OUT.get(kind)
        if not left_out and kind in ("json", "text") and kind == env.kind:
            ours, theirs, generated = live.value, env.value, scene.env.facts.generated
            watched = generated_texts(generated, theirs) if generated else ()
            walk = self.reading.learn(scene, ours, theirs, watched) if learn else None
            walk = walk or self.reading.walk(scene, ours, theirs, watched)
            found = self.reading.judge(scene, walk, tally)
            is_final = not (learn and tally.unsettled)  # or the step is judged again, and explained then
            return _explained(found, walk) if found and walk.keyless and is_final else found
        if learn:
            self.reading.learn(scene, None, None, ())
        if left_out:
            tally.normalised[left_out] += 1
            return []
        if (_is_empty(live) and _is_empty(env)) or (kind == "bytes" and live == env):
            return []
        return [differences.other_body(live, env)]


def _is_empty(body: Body) -> bool:
    return body.kind in ("none", "json") and body.value is None


def _explained(found: list[Difference], walk: Walk) -> list[Difference]:
    """Gives the first difference inside a list without a natural key a hint at the nearest item."""
    found = list(found)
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
