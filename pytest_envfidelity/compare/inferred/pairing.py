"""Which items and keys belong together: by what they hold, never by an id that is not known yet."""

from __future__ import annotations

import re

from pytest_envfidelity.compare.inferred.ledger import TOKENS, Ledger
from pytest_envfidelity.compare.inferred.likeness import Likeness
from pytest_envfidelity.compare.inferred.names import ATTRIBUTE_HOLDERS, field_named, is_label
from pytest_envfidelity.compare.inferred.time.clocks import clock_in_parts
from pytest_envfidelity.compare.inferred.tokens import is_words
from pytest_envfidelity.compare.natural_key import all_objects, keyed_pairings
from pytest_envfidelity.compare.places import SURE, Place
from pytest_envfidelity.compare.walk import ItemPairs, KeyPairs, Walk, by_position
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.patterns import UUID

_DIGITS = re.compile(r"[0-9]+")
_DIGITS_OR_ORIGIN = re.compile(r"[0-9]|://")
_NUMBERED = re.compile(r"[/#][0-9]")
_WRAPPED = ("node", *ATTRIBUTE_HOLDERS)
"""Members that hold an item's own fields."""


class InferredPairer:
    reads_markup = True

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._tokens, self._likeness = ledger, ledger.tokens.partner, Likeness(ledger)

    def items(self, array: Place, walk: Walk) -> ItemPairs:
        live, env = array.live, array.env
        if not live or not env:
            return ()
        if len(live) == len(env) == 1:
            return ((0, 0, SURE),)
        if all_objects(live, env):
            keyed = _by_natural_key(live, env)
            if not keyed:
                walk.keyless.append(array)
            return self._completed(keyed, live, env, array.name, walk)
        if len(live) == len(env) and (self._are_equal_names(live, env) or _stand_in_place(array)):
            return by_position(array, SURE)
        return self._completed([], live, env, array.name, walk)

    def keys(self, holder: Place, walk: Walk) -> KeyPairs | None:
        live, env = holder.live, holder.env
        if live.keys() != env.keys() and (mapped := self._mapped(live, env)):
            return mapped
        if live.keys() == env.keys():
            first = next(iter(live), "")
            if not (first.isdigit() or first in self._tokens):
                return None
            if mapped := self._mapped(live, env):
                return mapped
            if not any(self._has_partner_in(key, env) for key in live):
                return {key: (key, SURE) for key in live if key.isdigit() or key in self._tokens}
        ours, theirs = _id_keys(live, env), _id_keys(env, live)
        if not ours or not theirs:
            return None
        values, env_values = [live[key] for key in ours], [env[key] for key in theirs]
        keyed = _by_natural_key(values, env_values) if all_objects(values, env_values) else []
        entries = [{"": key, holder.name or "value": live[key]} for key in ours]
        env_entries = [{"": key, holder.name or "value": env[key]} for key in theirs]
        return {
            ours[index]: (theirs[env_index], trust)
            for index, env_index, trust in self._completed(keyed, entries, env_entries, holder.name, walk)
        }

    def _are_equal_names(self, live: list[Json], env: list[Json]) -> bool:
        """Likeness would leave them in place too, at a higher cost."""
        if live != env or {*map(type, live)} != {str} or _DIGITS_OR_ORIGIN.search(" ".join(live)):
            return False
        return len(set(live)) == len(live) and self._tokens.keys().isdisjoint(live)

    def _mapped(self, live: dict[str, Json], env: dict[str, Json]) -> KeyPairs | None:
        """Keys that all are known ids of one kind pair by those, whatever their values suggest."""
        first = next(iter(live), "")
        for name in self._ledger.holders(first) or [TOKENS] * (first in self._tokens):
            partners = {key: self._ledger.kinds[name].partner.get(key, "") for key in live}
            if set(partners.values()) == env.keys() and len(live) == len(env) and [*partners] != [*partners.values()]:
                return {key: (partner, SURE) for key, partner in partners.items()}
        return None

    def _has_partner_in(self, key: str, env: dict[str, Json]) -> bool:
        partners = (self._ledger.kinds[name].partner[key] for name in self._ledger.holders(key))
        return any(partner != key and partner in env for partner in partners) and isinstance(env[key], dict)

    def _completed(
        self, keyed: list[tuple[int, int]], live: list[Json], env: list[Json], name: str, walk: Walk
    ) -> ItemPairs:
        """The pairs of a natural key, and the likeliest pairs among the rest."""
        pairs = [(index, env_index, SURE) for index, env_index in keyed]
        if len(pairs) == min(len(live), len(env)):
            return pairs
        if not keyed:
            rest = self._likeness.pairs(live, env, name)
        else:
            ours = sorted(set(range(len(live))).difference(index for index, _ in keyed))
            theirs = sorted(set(range(len(env))).difference(env_index for _, env_index in keyed))
            found = self._likeness.pairs([live[index] for index in ours], [env[index] for index in theirs], name)
            rest = [(ours[one], theirs[other], trust) for one, other, trust in found]
        walk.provisional |= any(trust is not SURE for _, _, trust in rest)
        return sorted(pairs + rest)


def _by_natural_key(live: list[Json], env: list[Json]) -> list[tuple[int, int]]:
    """Any key will do if it pairs every item. Short of that, only a name is safe: other text may hold ids."""
    best: list[tuple[int, int]] = []
    for name in _WRAPPED:
        if name in live[0]:
            inner, env_inner = ([item.get(name) for item in side] for side in (live, env))
            if all_objects(inner, env_inner) and (best := _by_natural_key(inner, env_inner)):
                return best
    for eligible in (_is_label, _is_plain_text):
        for pairs in keyed_pairings(live, env, eligible):
            if len(pairs) == len(live) == len(env):
                return pairs
            if eligible is _is_label and len(pairs) > len(best):
                best = pairs
        if best:
            break
    return best


def _is_label(name: str, value: str) -> bool:
    return is_label(name) and not value.isdigit() and not _NUMBERED.search(value)


def _is_plain_text(name: str, value: str) -> bool:
    field = field_named(name)
    return not (field.role == "id" or field.cursor or "/" in value or value[:1].isdigit() or _is_label(name, value))


def _stand_in_place(array: Place) -> bool:
    """Equal lists of words, and the cells of a row, which are no set of items."""
    live, env = array.live, array.env
    if not {dict, list}.isdisjoint(map(type, live + env)):
        return False
    if live == env:
        return not any(type(item) is int or (type(item) is str and not item.isalpha()) for item in live)
    if clock_in_parts(live, 0) and clock_in_parts(env, 0):
        return True
    is_row = array.is_item and len(set(map(type, live))) > 1
    return is_row and list(map(type, live)) == list(map(type, env))


def _id_keys(members: dict[str, Json], others: dict[str, Json]) -> list[str]:
    """The keys that may be ids: numbers, and those with a digit or no word in them that the other side lacks."""
    patterns = {_DIGITS.sub("0", key) for key in members}
    alike = len(members) > 1 and len(patterns) == 1 and members.keys() != others.keys()
    return [
        key
        for key in members
        if key.isdigit()
        or alike
        or (key not in others and (_DIGITS.search(key) or (len(key) >= 8 and not is_words(key))))
        or UUID.fullmatch(key)
    ]
