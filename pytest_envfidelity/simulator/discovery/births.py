"""Which entities a write brought into being."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass

from pytest_envfidelity.core.decimals import NUMBERS
from pytest_envfidelity.core.jsonvalue import Json, texts_in
from pytest_envfidelity.core.messages import find_header
from pytest_envfidelity.simulator.dialect.messages import Event
from pytest_envfidelity.simulator.discovery.bags import route_noun
from pytest_envfidelity.simulator.discovery.catalog import Catalog, Entity
from pytest_envfidelity.simulator.state.schema import Record
from pytest_envfidelity.simulator.values import Place, grouped, is_key, is_token, leaves, name_at, text
from pytest_envfidelity.simulator.words import stem

_WINDOW = 3
"""How many writes may pass before a new entity is first seen."""
_RIVALS = 200


@dataclass(eq=False, slots=True)
class Arrival:
    """The first sighting of an entity, or the first since one with its key was deleted."""

    entity: Entity
    event: Event
    record: Record
    since: int = -1
    """The index of that delete."""

    @property
    def texts(self) -> set[str]:
        return texts_in(self.record)


class Births:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        keyed = (entity for kind, table in catalog.entities.items() if kind.key for entity in table.values())
        self._of = {entity: [Arrival(entity, entity.first_seen, entity.merged)] for entity in keyed}
        self._in_epoch = grouped((first for (first,) in self._of.values()), lambda arrival: arrival.event.epoch)
        self._claimed: set[Arrival] = set()

    def note_delete(self, event: Event, entities: Iterable[Entity]) -> None:
        """Many databases give the key of a deleted entity to the next one. A token that turns up again was restored."""
        for entity in entities:
            at = bisect_right(entity.sightings, event.index, key=lambda sighting: sighting[1].event.index)
            later = (row for bag, row in entity.sightings[at : at + 20] if not bag.holder)
            if entity in self._of and not is_token(entity.key) and (row := next(later, None)):
                arrival = Arrival(entity, row.event, row.record, event.index)
                self._of[entity].append(arrival)
                self._in_epoch.setdefault(row.event.epoch, []).append(arrival)

    def unseen(self, event: Event, entity: Entity) -> Arrival | None:
        """The entity's arrival, if it is still to come at this call and no other call accounts for it."""
        return next((each for each in self._of.get(entity, ()) if self._is_open(event, each)), None)

    def claim(self, arrivals: Iterable[Arrival]) -> list[Entity]:
        listed = list(arrivals)
        self._claimed.update(listed)
        return [arrival.entity for arrival in listed]

    def _is_open(self, event: Event, arrival: Arrival) -> bool:
        return arrival.since < event.index <= arrival.event.index and arrival not in self._claimed

    def made_by(self, event: Event) -> list[Arrival]:
        """The arrival that best shows what the call sent and was told; for a batch, one for each of its items."""
        sent = list(leaves(event.request.body or event.request.options))
        texts = {value for _, value in sent if isinstance(value, str) and len(value) > 1}
        numbers = [(stem(name_at(place)), value) for place, value in sent[:40] if type(value) in NUMBERS]
        location = (find_header(event.reply.headers, "location") or "").rstrip("/").rpartition("/")[2]
        told = {location} | {text(value) for _, value in leaves(event.reply.body) if is_key(value)}
        listed, about = self._catalog.read_at.get(event.route.template), route_noun(event.route)
        replied = set(self._catalog.replied(event))
        scored = []
        for epoch in range(event.epoch, event.epoch + _WINDOW + 1):
            for arrival in self._in_epoch.get(epoch, ()):
                if self._is_open(event, arrival):
                    entity, kind = arrival.entity, arrival.entity.kind
                    at_home = bool(listed and listed.kind is kind) or kind.noun == about
                    is_told = text(arrival.record.get(kind.key[-1])) in told
                    shared = min(len(texts & arrival.texts) + (at_home and _shows_any(arrival, numbers)), 3)
                    score = shared + 2 * at_home + 2 * is_told + 3 * (entity in replied)
                    if score >= 3 and (shared or is_told):
                        scored.append((score - (epoch > event.epoch + 1), arrival))
        ranked = [arrival for _, arrival in sorted(scored, key=lambda pair: -pair[0])]
        peers = [arrival for arrival in ranked if arrival.entity.kind is ranked[0].entity.kind]
        if isinstance(event.request.body, list):
            return peers[: len(event.request.body)]
        return _one_for_each_item(sent, peers[:_RIVALS]) or peers[:1]


def _shows_any(arrival: Arrival, numbers: list[tuple[str, Json]]) -> bool:
    kind = arrival.entity.kind
    return any(arrival.record.get(kind.field_named(name) or "") == value for name, value in numbers)


def _one_for_each_item(sent: list[tuple[Place, Json]], peers: list[Arrival]) -> list[Arrival]:
    """If the call sent an array, and each item has a text of its own that a different arrival shows."""
    items: dict[Place, dict[int, set[str]]] = {}
    for place, value in sent if len(peers) > 1 else ():
        depth = next((depth for depth, step in enumerate(place) if isinstance(step, int)), None)
        if depth is not None and isinstance(value, str):
            items.setdefault(place[:depth], {}).setdefault(int(place[depth]), set()).add(value)
    texts = {peer: peer.texts for peer in peers} if items else {}
    for array in items.values():
        common = set.intersection(*array.values())
        found = [max(peers, key=lambda peer: len(texts[peer] & own - common)) for own in array.values()]
        is_shown = all(texts[peer] & own - common for peer, own in zip(found, array.values(), strict=True))
        if is_shown and len(set(found)) == len(array):
            return found
    return []
