"""The state of every entity after each recorded write, as far as the capture shows it."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping
from functools import lru_cache, partial

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.contained import attempt, contained
from pytest_envfidelity.simulator.dialect.layout import HIDDEN
from pytest_envfidelity.simulator.discovery.absences import find_absences
from pytest_envfidelity.simulator.discovery.acts import Act
from pytest_envfidelity.simulator.discovery.bags import Bag, Row
from pytest_envfidelity.simulator.discovery.catalog import Catalog, Entity
from pytest_envfidelity.simulator.discovery.events import removes
from pytest_envfidelity.simulator.discovery.sharing import are_twins
from pytest_envfidelity.simulator.state.schema import RETIRED, EntityType, Record
from pytest_envfidelity.simulator.state.store import Store, Table
from pytest_envfidelity.simulator.values import ABSENT, grouped, is_blank, leaves, text

_SNAPSHOT_ROWS = 100_000
"""How many records the snapshots that are kept may hold together."""
_shared = lru_cache(maxsize=16)(tuple[int, ...])  # most entities are there from the start, and never change


class Life:
    """One entity's records, each with the epoch from which it holds. None means that it does not exist."""

    __slots__ = ("epochs", "last_seen", "records")

    def __init__(self, entity: Entity, acts: list[Act], came: int = 0, went: int | None = None) -> None:
        """`came` and `went` are the epochs in which it turns up and is gone, where no act accounts for that."""
        self.last_seen = entity.sightings[-1][1].event.epoch
        versions: list[tuple[int, Record | None]] = []
        births = [act.event.index for act in acts[1:] if act.effect == "create"]
        sightings = grouped(entity.sightings, lambda each: bisect_right(births, each[1].event.index))
        writes = grouped(acts, lambda act: bisect_right(births, act.event.index))
        for incarnation, seen in sightings.items():
            with contained(entity.kind):
                versions += _versions(Entity(entity.kind, entity.key, seen), writes.get(incarnation, []), came)
        if not versions:  # after a defect, it stays as it was first seen
            versions = [(came, entity.merged)]
        if went is not None and went > versions[-1][0] and versions[-1][1]:
            versions.append((went, None))
        self.epochs = _shared(tuple([epoch for epoch, _ in versions]))
        self.records = tuple([record for _, record in versions])

    def at(self, epoch: int) -> Record | None:
        index = bisect_right(self.epochs, epoch)
        return self.records[index - 1] if index else None


def _versions(entity: Entity, acts: list[Act], came: int) -> Iterator[tuple[int, Record | None]]:
    born = next((act.event.epoch + 1 for act in acts[:1] if act.effect in ("create", "spawn")), came)
    changes = _changes(entity, born, acts)
    for act in acts:
        ended = act.event.epoch + 1
        if act.effect != "delete":
            continue
        if any(row.event.epoch >= ended and not bag.holder for bag, row in entity.sightings):
            act.effect = "update"  # it lives on, marked as deleted
            if not changes.get(ended) and not any(_lists_plainly(*each, ended) for each in entity.sightings):
                changes[ended] = {RETIRED: True}
        else:
            changes = {epoch: change for epoch, change in changes.items() if epoch < ended} | {ended: {}}
    shown = {row.event.epoch + (not bag.is_read): row.record for bag, row in reversed(entity.sightings)}
    shown.setdefault(born, entity.sightings[0][1].record)
    record: Record = {}
    taken: set[int] = set()  # learners tell versions apart by identity, so no record may serve two
    for epoch in sorted(changes):
        record = {name: value for name, value in (record | changes[epoch]).items() if value is not ABSENT}
        if epoch in shown and id(shown[epoch]) not in taken and are_twins(record, shown[epoch]):
            record = shown[epoch]
            taken.add(id(record))
        yield epoch, record if changes[epoch] else None


def _lists_plainly(bag: Bag, row: Row, since: int) -> bool:
    """Whether a list that was read before the entity's deletion still shows it, unasked."""
    is_list = bag.is_read and bag.subject.many and not bag.holder and not row.event.request.arguments
    return (
        is_list
        and row.event.epoch >= since
        and any(each.key == row.key and each.event.epoch < since for each in bag.rows[:500])
    )


def _changes(entity: Entity, born: int, acts: list[Act]) -> dict[int, Record]:
    """A field changes when one view shows it differently, or when any does after a write to the entity."""
    touched = [act.event.epoch + 1 for act in acts]
    changes: dict[int, Record] = {born: {}}
    current: dict[str, tuple[Json, int]] = {}
    last_shown: dict[Bag, Record] = {}
    dated = [(row.event.epoch + (not bag.is_read), bag, row) for bag, row in entity.sightings]
    for epoch, bag, row in sorted(dated, key=lambda each: (each[0], bool(each[1].holder), not each[1].is_read)):
        earlier = last_shown.get(bag)
        if earlier == row.record:
            continue
        last_shown[bag] = row.record
        index = bisect_right(touched, epoch)
        written = touched[index - 1] if index else 0
        lacking = {name: ABSENT for name in bag.fields if name not in row.flat.fields}
        for name, value in (row.record | lacking).items():
            held, since = current.get(name, (ABSENT, -1))
            if since < 0 or (held is ABSENT and since == epoch and value is not ABSENT):
                at = born if since < 0 or written < epoch else written
            elif bag.holder and name == bag.name and name.startswith(HIDDEN) and held != value:
                at = epoch
            elif held == value or (since == epoch and not name.startswith(HIDDEN)):
                current[name] = (held, epoch)
                continue
            elif earlier is not None and earlier.get(name, ABSENT) == value:
                continue
            elif since < written and not (earlier is None and is_blank(held) and is_blank(value)):
                at = _author(acts[max(bisect_right(touched, since), index - 8) : index], held, value).event.epoch + 1
            elif earlier is not None or (name in entity.kind.links and not bag.holder and value is not ABSENT):
                at = epoch
            else:
                continue
            changes.setdefault(max(at, born), {})[name] = value
            current[name] = (value, epoch)
    return changes


def _author(unread: list[Act], old: Json, new: Json) -> Act:
    """Of several writes with no read between them, the last that sent what the field gained, or else the last."""
    if len(unread) == 1:
        return unread[0]
    gained = {text(value) for _, value in leaves(new)} - {text(value) for _, value in leaves(old)}
    senders = (act for act in reversed(unread) if any(text(v) in gained for _, v in leaves(act.event.request.body)))
    return next(senders, unread[-1])


class History:
    def __init__(self, catalog: Catalog, acts: list[Act]) -> None:
        ordered = sorted(acts, key=lambda act: act.event.index)
        self.acts = [act for act in ordered if act.effect != "existing"]
        on = grouped(((entity, act) for act in self.acts for entity in act.entities), lambda pair: pair[0])
        came, went = attempt(
            "absences", lambda: _comings_and_goings(catalog, self.acts), (dict[Entity, int](), dict[Entity, int]())
        )
        self.lives: dict[EntityType, dict[str, Life]] = {kind: {} for kind in catalog.kinds}
        for kind, table in catalog.entities.items():
            for entity in _in_order(table):
                own = [act for _, act in on.get(entity, ())]
                self.lives[kind][entity.key] = Life(entity, own, came.get(entity, 0), went.get(entity))
        for act in ordered:
            epoch = act.event.epoch
            act.before = tuple(self._record(each.kind, each.key, epoch) for each in act.entities)
            act.after = tuple(self._record(each.kind, (act.successor or each).key, epoch + 1) for each in act.entities)
        self.deletes = grouped((act for act in self.acts if act.effect == "delete"), lambda act: act.kind)
        self.creates = grouped((act for act in self.acts if act.effect == "create"), lambda act: act.kind)
        kept = _SNAPSHOT_ROWS // (sum(map(len, self.lives.values())) + 1) + 4
        self._snapshot = lru_cache(maxsize=kept)(partial(_Snapshot, self.lives))

    def _record(self, kind: EntityType, key: str, epoch: int) -> Record:
        return self.lives[kind][key].at(epoch) or {}

    def at(self, epoch: int) -> Store:
        """A store of its own, as things stood after that many writes."""
        return Store(self._snapshot(epoch))

    def versions(self, kind: EntityType) -> list[tuple[int, Record]]:
        """Every record that an entity of the type has had, with its first epoch."""
        lives = self.lives[kind].values()
        return [
            (epoch, record) for life in lives for epoch, record in zip(life.epochs, life.records, strict=True) if record
        ]


def _comings_and_goings(catalog: Catalog, acts: list[Act]) -> tuple[dict[Entity, int], dict[Entity, int]]:
    """An entity whose making or end we did not recognise must still not haunt the epochs that lack it."""
    absences = find_absences(catalog)
    first = {entity: act.event for act in reversed(acts) for entity in act.entities}
    came = {
        entity: entity.first_seen.epoch + (not entity.sightings[0][0].is_read)
        for entity in absences.before
        if entity not in first or first[entity].index > entity.first_seen.index
    }
    removals = [event.epoch for event in catalog.timeline.writes if removes(event.route)]
    went = {}
    for entity, event in absences.after.items():
        index = bisect_left(removals, entity.sightings[-1][1].event.epoch)
        if index < len(removals) and removals[index] < event.epoch:
            went[entity] = removals[index] + 1
    for act in acts:
        if act.successor:
            went[act.entities[0]] = came[act.successor] = act.event.epoch + 1
    return came, went


def _in_order(table: dict[str, Entity]) -> list[Entity]:
    """Entities with numbers for keys are stored in that order, and others as they were first listed."""
    entities = list(table.values())
    if all(entity.key.isascii() and entity.key.isdigit() for entity in entities):
        return sorted(entities, key=lambda entity: int(entity.key))
    return entities


class _Snapshot(Mapping[EntityType, Table]):
    """Builds each table when it is first asked for."""

    def __init__(self, lives: dict[EntityType, dict[str, Life]], epoch: int) -> None:
        self._lives, self._epoch = lives, epoch
        self._tables: dict[EntityType, Table] = {}

    def __getitem__(self, kind: EntityType) -> Table:
        if kind not in self._tables:
            records = ((key, life.at(self._epoch)) for key, life in self._lives[kind].items())
            self._tables[kind] = {key: record for key, record in records if record}
        return self._tables[kind]

    def __iter__(self) -> Iterator[EntityType]:
        return iter(self._lives)

    def __len__(self) -> int:
        return len(self._lives)
