"""Learning from one answer, before it is judged."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import filterfalse

from pytest_envfidelity.compare.inferred.claims import Claim, Echoed, Name, Scrap
from pytest_envfidelity.compare.inferred.codes import Code
from pytest_envfidelity.compare.inferred.columns import Number
from pytest_envfidelity.compare.inferred.context import Context
from pytest_envfidelity.compare.inferred.entities import Entity
from pytest_envfidelity.compare.inferred.knowledge import Knowledge
from pytest_envfidelity.compare.inferred.ledger import TOKENS, Sighting
from pytest_envfidelity.compare.inferred.names import field_named
from pytest_envfidelity.compare.inferred.scalars import claims_of, is_about_the_call
from pytest_envfidelity.compare.inferred.verdicts import Verdicts, is_plausible, is_short_token
from pytest_envfidelity.compare.places import Place, Trust
from pytest_envfidelity.compare.walk import Walk

_TEACHING_HEADER = re.compile(r"location|^link$|^etag$|^last-modified$|next|cursor|continuation|page-token|marker")
_ID_HEADER = re.compile(r"(?<!request)(?<!trace)(?<!correlation)-(?:id|generation)$")
"""A store gives the id of an object's new version in a header alone. It is sent back, and proves nothing else."""
_DELETES = re.compile("delete|remove|destroy|purge", re.IGNORECASE)
_RUNS, _CHUNKS = (
    bytes(byte if (chr(byte).isalnum() and byte < 128) or chr(byte) in kept else 32 for byte in range(256))
    for kept in ("", "_~-")
)
"""Translation tables that leave only runs, or only chunks, between spaces."""
_UUID_TAIL = re.compile(r"-[0-9a-fA-F]{4}-[0-9a-fA-F]{12}")


class Lesson:
    """What one step adds to the knowledge."""

    def __init__(self, known: Knowledge, context: Context) -> None:
        self._known, self._ledger, self._context = known, known.ledger, context

    def from_values(self, read: dict[Place, list[Claim] | None], least: Trust) -> None:
        """Two objects that go by different names teach nothing: a wrong pair would ruin later requests."""
        context = self._context
        claims: list[Claim] = []
        holder, teaches = None, True
        for place, found in read.items():
            if found and place.trust >= least:
                if place.parent is not holder:
                    holder, entity = place.parent, context.entity_of(place)
                    teaches = not entity.foreign or context.is_written(entity)
                if teaches:
                    claims += found
        if claims:
            self._record(claims)

    def from_headers(self) -> None:
        scene = self._context.scene
        for spelled, live in scene.live.headers if scene.env.headers else ():
            if not _teaches(spelled) or (env := scene.env.header(spelled)) is None:
                continue
            name = spelled.lower()
            self._known.pair_header(name, live, env)
            if live != env and name not in ("etag", "last-modified") and not _ID_HEADER.search(name):
                self._record(claims_of(self._context, Place.root(live, env, name)) or [])

    def from_equal_stopwatches(self, read: Iterable[Place]) -> None:
        for place in read:
            if place.live == place.env and field_named(place.name).stopwatch:
                self._known.equal_fields.add(place.name)

    def from_equal_texts(self, walk: Walk, verdicts: Callable[[], Verdicts]) -> None:
        """Sorts the texts that are new into those that may be equal, and those that hold an untranslated id."""
        known, context = self._known, self._context
        known.equal_fields.update(walk.equal_texts.values())
        new = [*filterfalse(known.equal_texts.__contains__, walk.equal_texts)]
        if not new:
            return
        names = walk.equal_texts
        known.codes.record_equal((text, names[text]) for text in new if text not in known.sent.texts)
        looks_at_all = context.scene.live.status >= 400 or self._may_hold_a_token(" ".join(new))
        stale = known.id_texts.keys() & new
        for text in (
            new if looks_at_all else [text for text in new if "/" in text or is_about_the_call(context, names[text])]
        ):
            place = Place.root(text, text, walk.equal_texts[text])
            found = claims_of(context, place) or []
            if verdicts().difference(place, found):
                stale.add(text)
            elif text not in stale:
                self._record(found)
        if stale:
            stale = {text for text in stale if not context.was_sent(text)}
            known.stale_texts |= stale
        known.equal_texts.update(set(new) - stale if stale else new)

    def from_write(self) -> None:
        if self._context.changes:
            self._known.codes.record_write()

    def from_deletion(self) -> None:
        """The id of a deleted entity may be given out again."""
        scene = self._context.scene
        deletes = scene.call.method == "DELETE" or (scene.tool and _deletes(scene.tool.name))
        if deletes and scene.live.status // 100 == 2:
            self._ledger.deleted |= self._context.requested

    def _may_hold_a_token(self, text: str) -> bool:
        tokens = self._ledger.tokens.forward.keys()
        if not tokens:
            return False
        data = text.encode("ascii", "replace")
        for pieces in {data.translate(_RUNS), data.translate(_CHUNKS)}:
            if not tokens.isdisjoint(pieces.decode().split()):
                return True
        return bool(_UUID_TAIL.search(text))

    def _record(self, claims: list[Claim]) -> None:
        """Named entities' ids first, then other ids, then numbers: each may be the witness of the next."""
        labelled: list[Sighting] = []
        unlabelled: list[Sighting] = []
        numbers: list[Number] = []
        self._sort(claims, labelled, unlabelled, numbers)
        record, equal_texts = self._ledger.record, self._known.equal_texts
        for seen in labelled + unlabelled:
            if seen.kind != TOKENS or not (
                seen.live == seen.env or seen.live in equal_texts or seen.env in equal_texts
            ):
                record(seen)
            elif seen.live == seen.env and seen.live not in self._ledger.tokens.forward:
                equal_texts.add(seen.live)
        for number in numbers:
            self._known.columns.record(number)

    def _sort(
        self, claims: Iterable[Claim], labelled: list[Sighting], unlabelled: list[Sighting], numbers: list[Number]
    ) -> None:
        for claim in claims:
            if type(claim) is Sighting:
                (labelled if claim.label else unlabelled).append(claim)
            elif type(claim) is Number:
                numbers.append(claim)
            elif type(claim) is Name:
                seen = claim.seen
                was_equal = claim.doubtful and seen.live in self._known.equal_texts
                if seen.live == seen.env or (is_plausible(claim, self._context) and not was_equal):
                    self._sort((seen, *(claim.parts or ())), labelled, unlabelled, numbers)
            elif type(claim) is Code:
                self._known.codes.record(claim)
                self._sort(claim.parts or (), labelled, unlabelled, numbers)
            elif type(claim) is Echoed:
                self._sort(claim.parts or (), labelled, unlabelled, numbers)
            elif type(claim) is Scrap and not self._is_token(claim):
                self._known.codes.record(
                    Code(*claim.pair, claim.field, Entity(""), None, self._context.writes, self._context.ordinal)
                )
            elif type(claim) is Scrap:
                unlabelled.append(Sighting(claim.live, claim.env, TOKENS, self._context.ordinal))

    def _is_token(self, scrap: Scrap) -> bool:
        return len(scrap.live) > 4 and scrap.field.name not in self._known.equal_fields and is_short_token(scrap)


@lru_cache(maxsize=4096)
def _deletes(tool: str) -> bool:
    return bool(_DELETES.search(tool))


@lru_cache(maxsize=1024)
def _teaches(header: str) -> bool:
    return bool(_TEACHING_HEADER.search(header.lower()) or _ID_HEADER.search(header.lower()))
