"""Which items and keys belong together, by the specification's rules."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

from pytest_envfidelity.compare.named.entities import OwnEntities
from pytest_envfidelity.compare.named.fields import ID_LISTS, IDENTITY_FIELDS, id_text, is_identifier
from pytest_envfidelity.compare.named.ids import Collection, IdMap
from pytest_envfidelity.compare.natural_key import all_objects, keyed_pairings
from pytest_envfidelity.compare.places import Place, Trust
from pytest_envfidelity.compare.walk import ItemPairs, KeyPairs, Walk, by_position
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.patterns import UUID


@dataclass(frozen=True, slots=True)
class NamedPairer:
    reads_markup = False

    ids: IdMap
    own: OwnEntities
    references: set[tuple[str, str]]
    """The field and the live value of each string that the environment's state held as an id."""
    learning: bool
    """Learning pairs by content alone. Comparing also uses the ids learned."""

    def items(self, array: Place, walk: Walk) -> ItemPairs:
        live, env = array.live, array.env
        kinds = {*map(type, live), *map(type, env)}
        equally_long = Trust.SURE if len(live) == len(env) else Trust.NONE
        if kinds == {dict}:
            pairs = _by_natural_key(live, env)
            if pairs:
                return [(index, env_index, Trust.SURE) for index, env_index in pairs]
            walk.keyless.append(array)
            return by_position(array, equally_long if pairs is None else Trust.NONE)
        if dict in kinds or list in kinds:
            return by_position(array, equally_long)
        if array.name in ID_LISTS or (self.references and any((array.name, item) in self.references for item in live)):
            if not self.learning:
                return self._id_list(live, env, self.own.collection_of_list(array))
            walk.provisional = True
        if len(live) == len(env):
            if live == env and bool not in kinds:
                return by_position(array, Trust.SURE)
            same = _by_value(live, env, _typed)
            if len(same) == len(live):
                return [(index, env_index, Trust.SURE) for index, env_index in same.items()]
        walk.provisional |= self.learning
        return by_position(array, equally_long)

    def keys(self, holder: Place, walk: Walk) -> KeyPairs | None:
        live, env = holder.live, holder.env
        first = next(iter(live), None)
        if first is None or (first in env and not _is_id_key(first, live[first])):  # nearly every object ends here
            return None
        if self.learning:
            walk.provisional = True
            if live.keys() != env.keys() and (pairs := _entries_keyed_by_ids(live, env)):
                return {key: (env_key, Trust.SURE) for key, env_key in pairs}
        if not any(map(self.ids.has_live, live)) or not _may_be_keyed_by_ids(live, env):
            return None
        collection = self.own.collection_of_keys(holder)
        # By the environment's key, which two keys can lead to: one by the collection's map and one by the probe's.
        mapped = {self.ids.resolve(key, collection): key for key in reversed(live)}
        return {key: (env_key, Trust.SURE) for env_key, key in mapped.items() if env_key and env_key in env}

    def _id_list(self, live: list[Json], env: list[Json], collection: Collection | None) -> ItemPairs:
        """Items pair by mapped or equal value, and what is left pairs in order."""
        mapped = [self.ids.resolve(id_text(item) or "", collection) for item in live]
        fitting = [
            (partner is not None and partner == id_text(theirs))
            or (_typed(ours) == _typed(theirs) and (partner is None or collection is None))
            for ours, partner, theirs in zip(live, mapped, env, strict=False)
        ]
        if all(fitting):
            return [(index, index, Trust.NONE) for index in range(len(fitting))]
        pairs = _by_value([partner or object() for partner in mapped], list(map(id_text, env)), lambda text: text)
        for key in (_typed, lambda _: None):
            taken = set(pairs.values())
            ours = [index for index in range(len(live)) if index not in pairs]
            theirs = [index for index in range(len(env)) if index not in taken]
            rest = _by_value([live[index] for index in ours], [env[index] for index in theirs], key)
            pairs.update({ours[one]: theirs[other] for one, other in rest.items()})
        return [(index, pairs[index], Trust.NONE) for index in sorted(pairs)]


def _by_natural_key(live: Sequence[Json], env: Sequence[Json]) -> list[tuple[int, int]] | None:
    """The pairs of the key that pairs the most. None if the two sides share no key."""
    best = None
    for pairs in keyed_pairings(live, env, lambda name, _: not is_identifier(name)):
        if best is None or len(pairs) > len(best):
            best = pairs
        if len(best) == min(len(live), len(env)):
            break
    return best


def _entries_keyed_by_ids(live: dict[str, Json], env: dict[str, Json]) -> list[tuple[str, str]]:
    ours, theirs = list(live.values()), list(env.values())
    pairs = _by_natural_key(ours, theirs) if all_objects(ours, theirs) else None
    if not pairs:
        return []
    if not live.keys().isdisjoint(env):
        every_key_an_id = all(_is_id_key(key, entry) for side in (live, env) for key, entry in side.items())
        if len(pairs) < len(live) or not every_key_an_id:
            return []
    keys, env_keys = list(live), list(env)
    return [(keys[index], env_keys[env_index]) for index, env_index in pairs]


def _may_be_keyed_by_ids(live: dict[str, Json], env: dict[str, Json]) -> bool:
    """Ordinary fields overlap too, so keys that both sides have must evidently be ids."""
    if live.keys().isdisjoint(env) and all(type(entry) is dict for entry in live.values()):
        return True
    return all(_is_id_key(key, entry) for key, entry in live.items())


def _is_id_key(key: str, entry: Json) -> bool:
    if (key.isdigit() and key.isascii()) or ("-" in key and UUID.fullmatch(key)):
        return True
    return type(entry) is dict and any(id_text(entry.get(name)) == key for name in IDENTITY_FIELDS)


def _by_value(live: Sequence[Json], env: Sequence[Json], key: Callable[[Json], Hashable]) -> dict[int, int]:
    """Pairs of indexes whose items have the same key. Repeated items pair in order."""
    waiting: defaultdict[Hashable, deque[int]] = defaultdict(deque)
    for index, item in enumerate(env):
        waiting[key(item)].append(index)
    return {index: waiting[key(item)].popleft() for index, item in enumerate(live) if waiting[key(item)]}


def _typed(scalar: Json) -> Hashable:
    """Equal for equal JSON scalars: true is not 1, and NaN is NaN."""
    return (type(scalar) is bool, scalar) if scalar == scalar else "NaN"
