"""The `inferred` reading of one probe run: it learns from each answer, and then judges it."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable

from pytest_envfidelity.compare import differences
from pytest_envfidelity.compare.generated import GeneratedValues, composed_alike
from pytest_envfidelity.compare.inferred.claims import Claim, Name, Scrap
from pytest_envfidelity.compare.inferred.columns import Number
from pytest_envfidelity.compare.inferred.context import Context
from pytest_envfidelity.compare.inferred.knowledge import Knowledge
from pytest_envfidelity.compare.inferred.ledger import TOKENS, Sighting
from pytest_envfidelity.compare.inferred.names import field_named
from pytest_envfidelity.compare.inferred.pairing import InferredPairer
from pytest_envfidelity.compare.inferred.scalars import claims_of
from pytest_envfidelity.compare.inferred.spots import CHUNK, RUN
from pytest_envfidelity.compare.inferred.translation import Translation
from pytest_envfidelity.compare.inferred.verdicts import Verdicts, is_plausible, is_short_token
from pytest_envfidelity.compare.named.fields import id_text
from pytest_envfidelity.compare.places import KeyPlace, Place, Trust
from pytest_envfidelity.compare.reading import Scene, Tally
from pytest_envfidelity.compare.results import Difference
from pytest_envfidelity.compare.walk import Either, Memo, Walk
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import Call
from pytest_envfidelity.manifest.model import Tool

_TEACHING_HEADER = re.compile(r"location|^link$|^etag$|^last-modified$|next|cursor|continuation|page-token|marker")
_DELETES = re.compile("delete|remove|destroy|purge", re.IGNORECASE)


class InferredReading:
    def __init__(self) -> None:
        self._known = Knowledge()
        self._ledger = self._known.ledger
        self._pairer = InferredPairer(self._ledger)
        self._id_fields = Memo[str, bool](lambda name: field_named(name).role == "id")
        self._number_fields = Memo[str, bool](
            lambda name: field_named(name).role != "measure" or field_named(name).stopwatch
        )
        self._learned: Walk | None = None
        self._last: tuple[Walk, Context, dict[Place, list[Claim] | None]] | None = None

    @property
    def ids_mapped(self) -> int:
        return len(self._ledger.unequal)

    @property
    def id_conflicts(self) -> int:
        return len(self._ledger.conflicts)

    def pair(self, live: Json, env: Json) -> None:
        ours, theirs = id_text(live), id_text(env)
        if ours and theirs:
            self._ledger.record(Sighting(ours, theirs, "saved" if ours.isdigit() else TOKENS, -1, scope=ours))

    def is_mapped(self, env_id: str) -> bool:
        return env_id in self._ledger.env_ids or env_id in self._known.translated

    def translate_path(self, call: Call, tool: Tool | None, tally: Tally) -> str:
        return Translation(self._known, call, tool, tally).path()

    def translate_arguments(self, call: Call, tool: Tool | None, tally: Tally) -> Call:
        return Translation(self._known, call, tool, tally).arguments()

    def learn(self, scene: Scene, live: Json, env: Json, watched: Container[str]) -> Walk | None:
        walk = self.walk(scene, live, env, watched)
        if walk.provisional:
            self._learn(walk, scene, Trust.SURE)
            walk = self.walk(scene, live, env, watched)
        context = self._learn(walk, scene, Trust.GUESS)
        self._learn_headers(context)
        self._learn_equal_texts(walk, context)
        if scene.live.status // 100 == 2 and (
            scene.call.method == "DELETE" or (scene.tool and _DELETES.search(scene.tool.name))
        ):
            self._ledger.deleted |= context.requested
        self._learned = walk
        return walk

    def walk(self, scene: Scene, live: Json, env: Json, watched: Container[str]) -> Walk:
        return Walk(self._pairer, self._id_fields, self._number_fields, watched).over(live, env)

    def judge(self, scene: Scene, walk: Walk, tally: Tally) -> list[Difference]:
        stale, learned = self._known.stale_texts, walk is self._learned
        if stale and not stale.isdisjoint(text for _, text in walk.equal_texts):
            walk = self.walk(scene, *walk.bodies, Either(walk.texts, stale))
        context, read = self._read(walk, scene)
        verdicts = self._verdicts(context, tally)
        generated = GeneratedValues(scene.env.facts.generated)
        found: list[Difference] = []
        for place in walk.found:
            if not isinstance(place, Place):
                found.append(place)
                continue
            difference = verdicts.difference(place, read[place])
            if difference is None and place.live == place.env and place.live in stale:
                difference = differences.changed(
                    place, note="it holds an id of the application that has another partner"
                )
            if difference is None:
                if learned and place.live != place.env:
                    self._known.pair_texts(str(place.live), str(place.env), read[place] or [])
                continue
            if type(place) is KeyPlace and place.parent and place.live != place.env:
                found += [differences.missing(place.parent, place.live), differences.extra(place.parent, place.env)]
            elif self._is_generated(generated, place, context):
                tally.normalised["generated"] += 1
            else:
                found.append(difference)
        return found

    def same_header(self, scene: Scene, name: str, live: str, env: str, tally: Tally) -> bool:
        context, place = Context(scene), Place.root(live, env, name)
        return self._verdicts(context, tally).difference(place, claims_of(context, place)) is None

    def _verdicts(self, context: Context, tally: Tally) -> Verdicts:
        return Verdicts(self._known, context, tally)

    def _read(self, walk: Walk, scene: Scene) -> tuple[Context, dict[Place, list[Claim] | None]]:
        """The claims of a walk. Learning and judging share them."""
        if self._last is None or self._last[0] is not walk:
            context = Context(scene)
            self._last = walk, context, {place: claims_of(context, place) for place in walk.places}
        return self._last[1], self._last[2]

    def _learn(self, walk: Walk, scene: Scene, least: Trust) -> Context:
        context, read = self._read(walk, scene)
        lessons = [
            found
            for place, found in read.items()
            if found
            and place.trust >= least
            and (not context.entity_of(place).foreign or context.is_written(context.entity_of(place)))
        ]
        self._record(lessons, context)
        return context

    def _record(self, lessons: list[list[Claim]], context: Context) -> None:
        """Entities' own ids first, then references, then numbers: each may be the witness of the next."""
        references: list[Sighting] = []
        numbers: list[Number] = []
        for found in lessons:
            for claim in self._flattened(found, context):
                if isinstance(claim, Number):
                    numbers.append(claim)
                elif isinstance(claim, Sighting) and claim.label:
                    self._record_id(claim)
                elif isinstance(claim, Sighting):
                    references.append(claim)
        for reference in references:
            self._record_id(reference)
        for number in numbers:
            self._known.columns.record(number)

    def _flattened(self, found: Iterable[Claim], context: Context) -> Iterable[Claim]:
        for claim in found:
            if isinstance(claim, Name):
                was_equal = claim.doubtful and claim.seen.live in self._known.equal_texts
                if claim.seen.live == claim.seen.env or (is_plausible(claim, context) and not was_equal):
                    yield claim.seen
                    yield from self._flattened(claim.parts or (), context)
            elif not isinstance(claim, Scrap):
                yield claim
            elif is_short_token(claim) and claim.field.name not in self._known.equal_fields and len(claim.live) > 4:
                yield Sighting(claim.live, claim.env, TOKENS, context.scene.ordinal)

    def _record_id(self, seen: Sighting) -> None:
        if seen.kind != TOKENS or (seen.live != seen.env and self._known.equal_texts.isdisjoint(seen.pair)):
            self._ledger.record(seen)
        elif seen.live == seen.env and seen.live not in self._ledger.tokens.forward:
            self._known.equal_texts.add(seen.live)

    def _learn_headers(self, context: Context) -> None:
        scene = context.scene
        for spelled, live in scene.live.headers:
            name = spelled.lower()
            env = scene.env.header(name) if _TEACHING_HEADER.search(name) else None
            if env is None:
                continue
            self._known.pair_header(name, live, env)
            place = Place.root(live, env, name)
            if name not in ("etag", "last-modified") and live != env:
                self._record([claims_of(context, place) or []], context)

    def _learn_equal_texts(self, walk: Walk, context: Context) -> None:
        """Sorts the texts that are new into those that may be equal, and those that hold an untranslated id."""
        known = self._known
        known.equal_fields.update([name for name, _ in walk.equal_texts])
        known.equal_fields.update(
            place.name for place in walk.places if place.live == place.env and field_named(place.name).stopwatch
        )
        new = {text: name for name, text in walk.equal_texts if text not in known.equal_texts}
        tokens = self._ledger.tokens.forward.keys()
        joined = " ".join(new) if tokens else ""
        has_token = not (tokens.isdisjoint(RUN.findall(joined)) and tokens.isdisjoint(CHUNK.findall(joined)))
        verdicts = self._verdicts(context, Tally())
        for text, name in new.items():
            stale = text in known.id_texts
            if not stale and (has_token or "/" in text or context.scene.live.status >= 400):
                place = Place.root(text, text, name)
                found = claims_of(context, place) or []
                stale = verdicts.difference(place, found) is not None
                if not stale:
                    self._record([found], context)
            (known.stale_texts if stale and not context.was_sent(text) else known.equal_texts).add(text)

    def _is_generated(self, generated: GeneratedValues, place: Place, context: Context) -> bool:
        rule = generated.rule_at(place)
        if rule is None or place.live == place.env:
            return False
        if rule.kind == "composed":
            verdicts = self._verdicts(context, Tally())
            return composed_alike(rule, place, lambda part: verdicts.difference(part, claims_of(context, part)) is None)
        is_id = str(place.live) in self._ledger.tokens.forward or str(place.env) in self._ledger.env_ids
        return not is_id and generated.admits(rule, place.live, place.env)
