"""The specification's rules for ids, clocks and generated values."""

from __future__ import annotations

import re
from collections.abc import Container

from pytest_envfidelity.compare.differences import changed
from pytest_envfidelity.compare.generated import GeneratedValues, composed_alike
from pytest_envfidelity.compare.headers import URL_HEADERS
from pytest_envfidelity.compare.named.clocks import clock_format
from pytest_envfidelity.compare.named.entities import OwnEntities
from pytest_envfidelity.compare.named.fields import ID_LISTS, id_text, is_identifier
from pytest_envfidelity.compare.named.ids import Collection, IdMap
from pytest_envfidelity.compare.named.pairing import NamedPairer
from pytest_envfidelity.compare.named.translation import Translation, collection_of
from pytest_envfidelity.compare.places import KeyPlace, Place
from pytest_envfidelity.compare.reading import Scene, Tally
from pytest_envfidelity.compare.requests import PAGING_NAMES
from pytest_envfidelity.compare.results import Difference
from pytest_envfidelity.compare.walk import Either, Fields, Walk
from pytest_envfidelity.core import jsonvalue, pointer
from pytest_envfidelity.core.decimals import as_double
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import Call
from pytest_envfidelity.core.urls import decode_segment
from pytest_envfidelity.manifest.model import Tool

_URL_PUNCTUATION = re.compile(r"([/?&=#<>;,.\s])")


class NamedReading:
    def __init__(self) -> None:
        self.ids = IdMap()
        self.references: set[tuple[str, str]] = set()
        """The field and the live value of each string that the environment's state held as an id."""
        self._fields = Fields(_holds_ids, is_identifier)

    @property
    def ids_mapped(self) -> int:
        return self.ids.mapped

    @property
    def id_conflicts(self) -> int:
        return self.ids.conflicts

    def pair(self, live: Json, env: Json) -> None:
        self.ids.record(live, env)

    def is_mapped(self, env_id: str) -> bool:
        return self.ids.has_env(env_id)

    def translate(self, call: Call, tool: Tool | None, tally: Tally) -> Call:
        return Translation(self.ids, call, tool, tally).call()

    def learn(self, scene: Scene, live: Json, env: Json, watched: Container[str]) -> Walk | None:
        held = scene.env.facts.held_ids
        walk = self._walk(scene, live, env, Either(held, watched) if watched else held, learning=True)
        own = OwnEntities(scene)
        may_be_any = bool(held) or scene.env.facts.identity_at is not None
        for place in walk.found:
            if not isinstance(place, Place) or not place.trust:
                continue
            if not (may_be_any or place.name in self._fields.of_texts or type(place) is KeyPlace):
                continue
            if own.is_identity(place):
                self.ids.record(place.live, place.env, own.collection)
            elif type(place) is KeyPlace:
                if self.ids.resolve_in(own.collection, place.live) != place.env:  # or that mapping paired the keys
                    self.ids.record(place.live, place.env)
            elif _in_identifier_field(place):
                self.ids.record(place.live, place.env)
            elif type(place.live) is type(place.env) is str and place.env in held:
                self.references.add((place.name, place.live))
                self.ids.record(place.live, place.env)
        return None if walk.provisional else walk

    def walk(self, scene: Scene, live: Json, env: Json, watched: Container[str]) -> Walk:
        return self._walk(scene, live, env, watched, learning=False)

    def judge(self, scene: Scene, walk: Walk, tally: Tally) -> list[Difference]:
        judge = _Judge(self, scene, tally)
        verdicts = [judge.difference(found) if isinstance(found, Place) else found for found in walk.found]
        return [*filter(None, verdicts)]

    def same_header(self, scene: Scene, name: str, live: str, env: str, tally: Tally) -> bool:
        """A URL in a header is read like a request: each side under its own origin, and ids by their collection."""
        if name not in URL_HEADERS:
            return False
        origins = scene.origin, scene.env.facts.origin or scene.origin
        ours, theirs = (
            _URL_PUNCTUATION.split(url.replace(origin, "\0") if origin and live != env else url)
            for url, origin in zip((live, env), origins, strict=True)
        )
        if len(ours) != len(theirs):
            return False
        collection = collection_of(scene.call, scene.tool)
        for index, (one, other) in enumerate(zip(map(decode_segment, ours), map(decode_segment, theirs), strict=True)):
            if one == other:
                is_own_id = name == "location" and index == len(ours) - 1
                if is_own_id and self.ids.resolve_in(collection, one) not in (None, one):
                    return False
            elif index > 1 and ours[index - 1] == "=" and ours[index - 2].lower() in PAGING_NAMES:
                return False
            elif other in (self.ids.resolve(one, collection), self.ids.resolve(one)):
                tally.mapped(one, other)
            else:
                return False
        return True

    def _walk(self, scene: Scene, live: Json, env: Json, texts: Container[str], *, learning: bool) -> Walk:
        pairer = NamedPairer(self.ids, OwnEntities(scene), self.references, learning)
        fields = self._fields
        if identity_at := scene.env.facts.identity_at:  # a create's bare id counts under any name, also when equal
            fields = Fields(_holds_ids, is_identifier, always=pointer.split(identity_at)[-1:])
        return Walk(pairer, fields, texts, live, env)


def _holds_ids(name: str) -> bool:
    return is_identifier(name) or name in ID_LISTS


def _in_identifier_field(place: Place) -> bool:
    """The items of an array are in none, and nor are the entries of an object that is keyed by ids."""
    return place.key == place.name and is_identifier(place.name)


class _Judge:
    """The scalars of one answer."""

    def __init__(self, reading: NamedReading, scene: Scene, tally: Tally) -> None:
        facts = scene.env.facts
        self._own = OwnEntities(scene)
        self._reading, self._ids, self._tally = reading, reading.ids, tally
        self._generated = GeneratedValues(facts.generated) if facts.generated else None

    def difference(self, place: Place) -> Difference | None:
        live, env = place.live, place.env
        rule = self._generated.rule_at(place) if self._generated else None
        if rule and rule.kind == "composed" and type(live) is type(env) is str:
            if not composed_alike(rule, place, self._agrees):
                return changed(place, note="it is not spelled from the answer's own fields")
            self._tally.normalised["generated"] += live != env
            return None
        live, env = as_double(live), as_double(env)  # as REA reads them
        kind, env_kind = type(live), type(env)
        if jsonvalue.same(live, env) if kind is float or env_kind is float else kind is env_kind and live == env:
            if rule and self._generated:
                self._generated.admits(rule, live, env)
            return changed(place) if self._is_sent_elsewhere(place) else None
        if self._is_mapped(place):
            return None
        ours = clock_format(place.name, live)
        theirs = ours and clock_format(place.name, env)
        if ours and theirs:
            if ours != theirs and not (rule and rule.kind == "trimmed-clock" and ours[:2] == theirs[:2]):
                return changed(place, "clock-format")
            self._tally.normalised["clocks"] += 1
            return None
        if rule and self._generated and not self._is_in_a_map(place) and self._generated.admits(rule, live, env):
            self._tally.normalised["generated"] += 1
            return None
        return changed(place)

    def _agrees(self, source: Place) -> bool:
        """Whether a part of a composed value agrees. It is counted where it stands, not here."""
        tally, self._tally = self._tally, Tally()
        rule = self._generated.rule_at(source) if self._generated else None
        agrees = source.live == source.env if rule and rule.kind == "composed" else self.difference(source) is None
        self._tally = tally
        return bool(agrees)

    def _is_sent_elsewhere(self, place: Place) -> bool:
        """Whether an id that both sides hold is one of the answer's own, and has another partner."""
        text = id_text(place.live)
        if text is None or not self._ids.has_live(text):
            return False
        if self._own.is_identity(place):
            return self._ids.resolve_in(self._own.collection, text) not in (None, text)
        collection = self._own.collection_of_list(place.parent) if place.is_item else None
        return collection is not None and self._ids.resolve(text, collection) not in (None, text)

    def _is_mapped(self, place: Place) -> bool:
        collection: Collection | None = None
        if self._own.is_identity(place):
            collection = self._own.collection
        elif type(place) is KeyPlace:
            collection = self._own.collection_of_keys(place.parent)
        elif place.is_item and place.name in ID_LISTS:
            collection = self._own.collection_of_list(place.parent)
        elif not (
            _in_identifier_field(place)
            or (type(place.live) is str and (place.name, place.live) in self._reading.references)
        ):
            return False
        live, env = id_text(place.live), id_text(place.env)
        if live is None or env is None or self._ids.resolve(live, collection) != env:
            return False
        self._tally.mapped(live, env)
        return True

    def _is_in_a_map(self, place: Place) -> bool:
        return self._ids.has_live(id_text(place.live) or "") or self._ids.has_env(id_text(place.env) or "")
