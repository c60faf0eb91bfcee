"""Which types a bag may hold. To compare each bag with every type would be quadratic."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence

from pytest_envfidelity.core.jsonvalue import Json, texts_in
from pytest_envfidelity.simulator.dialect.messages import Template
from pytest_envfidelity.simulator.discovery.bags import Bag, Row
from pytest_envfidelity.simulator.discovery.clusters import SAMPLED_ROWS, Cluster, collection_of
from pytest_envfidelity.simulator.values import spread

_FEW = 50
"""So many types are all compared. Among more, a clue that so many share says nothing."""
_TOKENS_FROM = 10**11


class Candidates:
    """The clusters that have a key. Among many, they are found by clues: paths, nouns, sets of fields and values."""

    def __init__(self) -> None:
        self._places: dict[Cluster, int] = {}
        self._with_clue: dict[Hashable, tuple[Cluster, ...]] = {}
        self._unindexed: list[tuple[Cluster, Bag]] = []

    def note(self, cluster: Cluster, bag: Bag) -> None:
        """The cluster has absorbed the bag."""
        if cluster.kind.key:
            self._places.setdefault(cluster, len(self._places))
            self._unindexed.append((cluster, bag))

    def at(self, collection: Template) -> Cluster | None:
        return next((each for each in self._sharing([("path", collection)]) if collection in each.collections), None)

    def named(self, noun: tuple[str, ...]) -> list[Cluster]:
        return [each for each in self._sharing([("noun", noun)]) if each.kind.noun == noun]

    def near(self, bag: Bag) -> Sequence[Cluster]:
        """Those that have anything in common with the bag, oldest first."""
        return self._sharing(_sought(bag))

    def _sharing(self, clues: Iterable[Hashable]) -> list[Cluster]:
        if len(self._places) <= _FEW:
            return list(self._places)
        self._index()
        holders = (self._with_clue.get(clue, ()) for clue in clues)
        return sorted({each for same in holders if len(same) <= _FEW for each in same}, key=self._places.__getitem__)

    def _index(self) -> None:
        for cluster, bag in self._unindexed:
            alone = (cluster,)  # one object for all the clues that nothing else has
            for clue in _clues(bag, cluster.kind.noun, bag.rows):
                same = self._with_clue.get(clue, ())
                if len(same) <= _FEW and cluster not in same:
                    self._with_clue[clue] = same + alone if same else alone
        self._unindexed.clear()


def _clues(bag: Bag, noun: tuple[str, ...], rows: Iterable[Row]) -> Iterator[Hashable]:
    yield from (("path", collection_of(bag.route)), ("noun", noun), frozenset(bag.own_fields))
    for row in rows:
        yield from filter(_is_telling, row.flat.fields.values())


def _is_telling(value: Json) -> bool:
    """Small numbers are keys of every type."""
    return bool(value) if type(value) is str else type(value) is int and value >= _TOKENS_FROM


def _sought(bag: Bag) -> Iterator[Hashable]:
    """A `parent` may be of its holder's type, and a write may show its type only by what it sends."""
    yield from _clues(bag, bag.noun, spread(bag.rows, SAMPLED_ROWS))
    if bag.holder and bag.holder.kind:
        yield "noun", bag.holder.kind.noun
    if not bag.is_read:
        yield from texts_in(bag.rows[0].event.request.body)
