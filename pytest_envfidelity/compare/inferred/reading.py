"""The `inferred` reading of one probe run: it learns from each answer, and then judges it."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass
from functools import lru_cache

from pytest_envfidelity.compare import differences
from pytest_envfidelity.compare.generated import GeneratedValues, composed_alike
from pytest_envfidelity.compare.inferred.claims import Claim, Clocks
from pytest_envfidelity.compare.inferred.context import Context
from pytest_envfidelity.compare.inferred.knowledge import Knowledge
from pytest_envfidelity.compare.inferred.learning import Lesson
from pytest_envfidelity.compare.inferred.ledger import TOKENS, Sighting
from pytest_envfidelity.compare.inferred.names import field_named
from pytest_envfidelity.compare.inferred.pairing import InferredPairer
from pytest_envfidelity.compare.inferred.scalars import claims_of
from pytest_envfidelity.compare.inferred.translation import Translation
from pytest_envfidelity.compare.inferred.verdicts import Verdicts
from pytest_envfidelity.compare.named.fields import id_text
from pytest_envfidelity.compare.places import GUESS, SURE, KeyPlace, Place
from pytest_envfidelity.compare.reading import Scene, Tally
from pytest_envfidelity.compare.results import Difference
from pytest_envfidelity.compare.walk import Either, Fields, Walk
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import Call
from pytest_envfidelity.manifest.model import Tool


@dataclass(slots=True)
class _Read:
    """A walk's scalars as claims. Learning and judging share them."""

    walk: Walk
    context: Context
    claims: dict[Place, list[Claim] | None]


class InferredReading:
    def __init__(self, *, timings: bool = True) -> None:
        self._known = Knowledge(timings=timings)
        self._ledger = self._known.ledger
        self._pairer = InferredPairer(self._ledger)
        self._fields = Fields(_may_be_an_id_or_a_time, _may_be_more_than_a_number)
        self._last: _Read | None = None
        self._learned: Walk | None = None
        self._unsettled: dict[int, _Read] = {}
        """The steps that will be judged again, where that needs no new pairing."""

    @property
    def ids_mapped(self) -> int:
        return len(self._ledger.unequal)

    @property
    def id_conflicts(self) -> int:
        return len(self._ledger.conflicts)

    def pair(self, live: Json, env: Json) -> None:
        ours, theirs = id_text(live), id_text(env)
        if ours and theirs:
            seen = Sighting(ours, theirs, "saved" if ours.isdigit() else TOKENS, -1)
            seen.scope = ours
            self._ledger.record(seen)

    def is_mapped(self, env_id: str) -> bool:
        return env_id in self._ledger.env_ids or env_id in self._known.translated

    def translate(self, call: Call, tool: Tool | None, tally: Tally) -> Call:
        return Translation(self._known, call, tool, tally).call()

    def learn(self, scene: Scene, live: Json, env: Json, watched: Container[str]) -> Walk | None:
        read = self._read(self.walk(scene, live, env, watched), scene)
        if read.walk.provisional:
            Lesson(self._known, read.context).from_values(read.claims, SURE)
            read = self._read(self.walk(scene, live, env, watched), scene)
        lesson = Lesson(self._known, read.context)
        lesson.from_values(read.claims, GUESS)
        lesson.from_headers()
        lesson.from_equal_stopwatches(read.claims)
        lesson.from_equal_texts(read.walk, lambda: self._verdicts(read.context, Tally()))
        lesson.from_write()
        lesson.from_deletion()
        self._learned = read.walk
        return read.walk

    def walk(self, scene: Scene, live: Json, env: Json, watched: Container[str]) -> Walk:
        kept = self._unsettled.get(scene.ordinal)
        if kept and kept.context.scene is scene and kept.walk.bodies[0] is live and kept.walk.bodies[1] is env:
            self._last = kept
            return kept.walk
        return Walk(self._pairer, self._fields, watched, live, env)

    def judge(self, scene: Scene, walk: Walk, tally: Tally) -> list[Difference]:
        stale, learned = self._known.stale_texts, walk is self._learned
        if stale and not stale.isdisjoint(walk.equal_texts):
            walk = self.walk(scene, *walk.bodies, Either(walk.texts, stale))
        read = self._read(walk, scene)
        verdicts = self._verdicts(read.context, tally)
        failed: dict[Place, Difference] = {}
        for place, claims in read.claims.items():
            if difference := verdicts.difference(place, claims):
                failed[place] = difference
            elif place.live != place.env:
                # The ledger has a value that is one id. Anything else is kept as it is spelled.
                if learned and claims and not (type(id_ := claims[0]) is Sighting and id_.live == f"{place.live}"):
                    self._known.pair_values(place, claims)
            elif claims and type(claims[0]) is Clocks:
                self._known.equal_texts.add(str(place.live))
            elif stale and place.live in stale:
                failed[place] = differences.changed(place, note="it holds an id that has another partner")
        if learned and tally.unsettled and not walk.provisional:
            self._unsettled[scene.ordinal] = read
        return self._in_order(read, failed, tally) if failed else walk.structural

    def same_header(self, scene: Scene, name: str, live: str, env: str, tally: Tally) -> bool:
        context, place = Context(scene, self._known), Place.root(live, env, name)
        return self._verdicts(context, tally).difference(place, claims_of(context, place)) is None

    def _verdicts(self, context: Context, tally: Tally) -> Verdicts:
        return Verdicts(self._known, context, tally)

    def _read(self, walk: Walk, scene: Scene) -> _Read:
        if self._last is not None and self._last.walk is walk:
            return self._last
        context = Context(scene, self._known)
        claims = {place: claims_of(context, place) for place in walk.found if isinstance(place, Place)}
        self._last = read = _Read(walk, context, claims)
        return read

    def _in_order(self, read: _Read, failed: dict[Place, Difference], tally: Tally) -> list[Difference]:
        """The differences in structure and the scalars that failed, as the walk met them."""
        generated = GeneratedValues(read.context.scene.env.facts.generated)
        found: list[Difference] = []
        for place in read.walk.found:
            if not isinstance(place, Place):
                found.append(place)
            elif place not in failed:
                continue
            elif type(place) is KeyPlace and place.parent and place.live != place.env:
                found += [differences.missing(place.parent, place.live), differences.extra(place.parent, place.env)]
            elif self._is_generated(generated, place, read.context):
                tally.normalised["generated"] += 1
            else:
                found.append(failed[place])
        return found

    def _is_generated(self, generated: GeneratedValues, place: Place, context: Context) -> bool:
        rule = generated.rule_at(place)
        if rule is None or place.live == place.env:
            return False
        if rule.kind == "composed":
            verdicts = self._verdicts(context, Tally())
            return composed_alike(rule, place, lambda part: verdicts.difference(part, claims_of(context, part)) is None)
        is_id = str(place.live) in self._ledger.tokens.forward or str(place.env) in self._ledger.env_ids
        return not is_id and generated.admits(rule, place.live, place.env)


@lru_cache(maxsize=8192)
def _may_be_an_id_or_a_time(name: str) -> bool:
    return field_named(name).role == "id" or field_named(name).time


@lru_cache(maxsize=8192)
def _may_be_more_than_a_number(name: str) -> bool:
    return field_named(name).role != "measure" or field_named(name).stopwatch
