"""Comparing two answers: status, body and headers."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from pytest_envfidelity.compare import differences
from pytest_envfidelity.compare.deep import folded, unfolded
from pytest_envfidelity.compare.explain import explain
from pytest_envfidelity.compare.generated import generated_texts
from pytest_envfidelity.compare.headers import header_differences
from pytest_envfidelity.compare.leaves import agreeing_share
from pytest_envfidelity.compare.location import location_difference, with_plain_locations
from pytest_envfidelity.compare.media import media_type_difference
from pytest_envfidelity.compare.options import CompareOptions
from pytest_envfidelity.compare.reading import Reading, Scene, Tally
from pytest_envfidelity.compare.results import Difference
from pytest_envfidelity.compare.walk import Walk
from pytest_envfidelity.core.body import NO_BODY, Body
from pytest_envfidelity.core.jsonvalue import CONTAINERS, Json
from pytest_envfidelity.trees.formats import format_of, trees_of
from pytest_envfidelity.trees.lines import Lines

LARGE_BODY_BYTES = 262_144
"""Under `named`, a larger body compares by status only."""

_BODILESS_STATUSES = (204, 205, 304)


class AnswerComparer:
    def __init__(self, reading: Reading, options: CompareOptions) -> None:
        self.reading, self.options = reading, options
        self._limited = options.ids == "named" and not options.exact
        """Whether to look at no more of an answer than REA does."""

    def answers(self, scene: Scene, tally: Tally, *, learn: bool) -> list[Difference]:
        """Every difference. With `learn`, the answers first teach their ids."""
        live, env = scene.live, scene.env
        if not self._limited and scene.trees is None:
            scene.trees = trees_of(live.body, env.body)
        plain = scene if self._limited else with_plain_locations(scene)
        found = [] if live.status == env.status else [differences.status(live.status, env.status)]
        found += self.bodies(plain, live.body, env.body, tally, learn=learn)
        if not self._limited:
            found += filter(
                None, (media_type_difference(scene), location_difference(self.reading, scene, plain, tally))
            )
        if self.options.headers:
            settled = {difference.header for difference in found}
            if not self._limited and None not in (live.header("location"), env.header("location")):
                settled.add("location")
            found += header_differences(self.reading, scene, tally, settled)
        return found

    def bodies(self, scene: Scene, live: Body, env: Body, tally: Tally, *, learn: bool) -> list[Difference]:
        if live.kind == "unknown" and (scene.live.status in _BODILESS_STATUSES or scene.call.method == "HEAD"):
            live = NO_BODY
        left_out = self._left_out(live)
        if not left_out and (values := self._values(scene, live, env)):
            found = self._walked(scene, *values, tally, learn=learn)
            tally.agreeing_leaves = agreeing_share(values[0], found)
            if (
                found
                and live.kind == "text"
                and values[0] is live.value
                and not self._limited
                and (lost := format_of(live))
            ):
                found = [replace(each, severity="major", note=f"it cannot be read as {lost}") for each in found]
            if isinstance(values[0], Lines):
                return [*map(differences.numbered, found)]
            return [*map(unfolded, found)] if "deep" in (live.kind, env.kind) else found
        if learn:
            self.reading.learn(scene, None, None, ())
        if left_out:
            tally.normalised[left_out] += 1
            return []
        if env.kind != "unknown" and ((_is_empty(live) and _is_empty(env)) or live.data == env.data):
            tally.agreeing_leaves = None if _is_empty(live) else 1.0
            return []
        tally.agreeing_leaves = 0.0
        return [differences.other_body(live, env)]

    def _left_out(self, live: Body) -> str | None:
        """The count under which a body that compares by status only is reported."""
        if live.kind == "unknown":
            return "unobserved_bodies"
        is_too_much = self._limited and (live.kind == "deep" or len(live.data) > LARGE_BODY_BYTES)
        return "large_bodies" if is_too_much else None

    def _values(self, scene: Scene, live: Body, env: Body) -> tuple[Json, Json] | None:
        """What to walk, if the bodies are of one kind that has parts."""
        is_answered = live is scene.live.body and env is scene.env.body  # and not rewritten by a rule
        if trees := scene.trees if is_answered or self._limited else trees_of(live, env):
            return trees.live, trees.env
        kinds = {live.kind, env.kind}
        if not self._limited and kinds <= {"json", "none"} and _is_padded_otherwise(live, env):
            return live.text, env.text
        if kinds in ({"json"}, {"text"}):
            return live.value, env.value
        if kinds <= {"json", "deep"} and not self._limited:
            with suppress(ValueError):  # it broke off after it had gone too deep
                return folded(live.text), folded(env.text)
        return None

    def _walked(self, scene: Scene, live: Json, env: Json, tally: Tally, *, learn: bool) -> list[Difference]:
        generated = scene.env.facts.generated
        watched = generated_texts(generated, env) if generated else ()
        walk = self.reading.learn(scene, live, env, watched) if learn else None
        walk = walk or self.reading.walk(scene, live, env, watched)
        found = self.reading.judge(scene, walk, tally)
        is_final = not (learn and tally.unsettled)  # or the step is judged again, and explained then
        return _explained(found, walk) if found and walk.keyless and is_final else found


def _is_empty(body: Body) -> bool:
    return body.kind in ("none", "json") and body.value is None


def _is_padded_otherwise(live: Body, env: Body) -> bool:
    """Plain text such as `17` is read as JSON, since it may be an id. The white space around it still counts."""
    if not all(body.is_labelled_text and not isinstance(body.value, CONTAINERS) for body in (live, env)):
        return False
    ours, theirs = (text and text.partition(text.strip())[::2] for text in (live.text, env.text))
    return ours != theirs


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
