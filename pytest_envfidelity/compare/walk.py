"""One walk over two JSON values. It reports what differs in structure, and leaves the scalars to a reading."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Generic, Protocol, TypeAlias, TypeVar

from pytest_envfidelity.compare import differences
from pytest_envfidelity.compare.places import KeyPlace, Place, Trust
from pytest_envfidelity.compare.results import Difference
from pytest_envfidelity.core.jsonvalue import Json

ItemPairs: TypeAlias = Sequence[tuple[int, int, Trust]]
"""The application's index, the environment's, and the trust in that pair; in the application's order."""
KeyPairs: TypeAlias = Mapping[str, tuple[str, Trust]]
"""The environment's key for each of the application's keys that is an id."""

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


class Memo(dict[_Key, _Value], Generic[_Key, _Value]):
    """A function's results, looked up at the speed of a dict."""

    def __init__(self, function: Callable[[_Key], _Value]) -> None:
        self._function = function

    def __missing__(self, key: _Key) -> _Value:
        self[key] = value = self._function(key)
        return value


@dataclass(frozen=True, slots=True)
class Either:
    first: Container[str]
    second: Container[str]

    def __contains__(self, text: object) -> bool:
        return text in self.first or text in self.second


class Pairer(Protocol):
    """Decides which items and which members belong together."""

    def items(self, array: Place, walk: Walk) -> ItemPairs: ...

    def keys(self, holder: Place, walk: Walk) -> KeyPairs | None:
        """None for an object that compares field by field."""


@dataclass(slots=True)
class Walk:
    """Equal scalars are passed over, unless the reading asks for them by their field or by their text."""

    pairer: Pairer
    text_fields: Mapping[str, bool]
    number_fields: Mapping[str, bool]
    texts: Container[str]

    bodies: tuple[Json, Json] = (None, None)
    found: list[Place | Difference] = field(default_factory=list)
    """Depth first: the differences in structure, and the scalars to judge."""
    equal_texts: dict[str, str] = field(default_factory=dict)
    """Each string that was passed over, and a field that held it."""
    keyless: list[Place] = field(default_factory=list)
    """The arrays of objects that had no natural key. The pairer fills it."""
    provisional: bool = False
    """Set by the pairer if it may pair otherwise once this answer's ids are known."""

    @property
    def places(self) -> list[Place]:
        return [place for place in self.found if isinstance(place, Place)]

    @property
    def structural(self) -> list[Difference]:
        return [difference for difference in self.found if type(difference) is Difference]

    def over(self, live: Json, env: Json) -> Walk:
        self.bodies = live, env
        self._value(Place.root(live, env))
        return self

    def _value(self, place: Place) -> None:
        kind = type(place.live)
        if kind is dict and type(place.env) is dict:
            self._object(place)
        elif kind is list and type(place.env) is list:
            self._array(place)
        else:
            self.found.append(place)

    def _object(self, holder: Place) -> None:
        live, env, trust = holder.live, holder.env, holder.trust
        keys = self.pairer.keys(holder, self)
        if keys is not None:
            self._keyed_object(holder, keys)
            return
        if live and min(live) < ":":  # only then can a key be an array index
            live = {key: live[key] for key in differences.member_order(live)}
        found, equal_texts, texts = self.found, self.equal_texts, self.texts
        text_fields, number_fields, shared = self.text_fields, self.number_fields, len(live)
        # Nearly all of a comparison's time is spent in this loop, so it makes no call for an equal scalar.
        for key, ours in live.items():
            try:
                theirs = env[key]
            except KeyError:
                found.append(differences.missing(holder, key))
                shared -= 1
                continue
            kind = type(ours)
            if kind is type(theirs):
                if kind is str:
                    if ours == theirs and not (text_fields[key] or ours.isdigit() or (texts and ours in texts)):
                        equal_texts[ours] = key
                        continue
                elif kind is dict:
                    self._object(Place(holder, key, key, key, ours, theirs, trust))
                    continue
                elif kind is list:
                    if ours or theirs:
                        self._array(Place(holder, key, key, key, ours, theirs, trust))
                    continue
                elif ours == theirs and (ours is None or kind is bool or not number_fields[key]):
                    continue
            found.append(Place(holder, key, key, key, ours, theirs, trust))
        if shared < len(env):
            found += [differences.extra(holder, key) for key in differences.member_order(env) if key not in live]

    def _keyed_object(self, holder: Place, keys: KeyPairs) -> None:
        live, env = holder.live, holder.env
        taken = {env_key for env_key, _ in keys.values()}
        for key in differences.member_order(live):
            if key in keys:
                env_key, trust = keys[key][0], min(keys[key][1], holder.trust)
                self.found.append(KeyPlace(holder, key, env_key, holder.name, key, env_key, trust))
                self._value(Place(holder, key, env_key, holder.name, live[key], env[env_key], trust))
            elif key in env and key not in taken:
                taken.add(key)
                self._value(Place(holder, key, key, key, live[key], env[key], holder.trust))
            else:
                self.found.append(differences.missing(holder, key))
        self.found += [differences.extra(holder, key) for key in differences.member_order(env) if key not in taken]

    def _array(self, array: Place) -> None:
        live, env, name = array.live, array.env, array.name
        pairs = self.pairer.items(array, self)
        if not len(live) == len(env) == len(pairs):
            self.found.append(differences.length(array, len(pairs)))
        if len(pairs) > 1 and any(before[1] > after[1] for before, after in pairwise(pairs)):
            self.found.append(differences.order(array))
        for index, env_index, trust in pairs:
            ours, theirs = live[index], env[env_index]
            if type(ours) is type(theirs) is dict:
                self._object(Place(array, index, env_index, name, ours, theirs, min(trust, array.trust)))
            elif type(ours) is str and ours == theirs and not self._wants_text(name, ours):
                self.equal_texts[ours] = name
            else:
                self._value(Place(array, index, env_index, name, ours, theirs, min(trust, array.trust)))

    def _wants_text(self, name: str, text: str) -> bool:
        return self.text_fields[name] or text in self.texts or text.isdigit()


def by_position(array: Place, trust: Trust) -> ItemPairs:
    return [(index, index, trust) for index in range(min(len(array.live), len(array.env)))]
