"""One walk over two JSON values. It reports what differs in structure, and leaves the scalars to a reading."""

from __future__ import annotations

from collections.abc import Callable, Collection, Container, Mapping, Sequence
from typing import Protocol, TypeAlias

from pytest_envfidelity.compare import differences
from pytest_envfidelity.compare.places import SURE, KeyPlace, Place, TextPlace, Trust
from pytest_envfidelity.compare.results import Difference
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.trees.leaves import TEXT
from pytest_envfidelity.trees.lines import Lines, paired_lines

ItemPairs: TypeAlias = Sequence[tuple[int, int, Trust]]
"""The application's index, the environment's, and the trust in that pair; in the application's order."""
KeyPairs: TypeAlias = Mapping[str, tuple[str, Trust]]
"""The environment's key for each of the application's keys that is an id."""


class Either:
    def __init__(self, first: Container[str], second: Container[str]) -> None:
        self.first, self.second = first, second

    def __contains__(self, text: object) -> bool:
        return text in self.first or text in self.second


class Pairer(Protocol):
    """Decides which items and which members belong together."""

    reads_markup: bool
    """Whether a `#text` member is the value of the object that holds it."""

    def items(self, array: Place, walk: Walk) -> ItemPairs: ...

    def keys(self, holder: Place, walk: Walk) -> KeyPairs | None:
        """None for an object that compares field by field."""


class Fields:
    """The fields whose texts, and those whose numbers, a reading judges even where both sides are equal."""

    def __init__(
        self, wants_texts: Callable[[str], bool], wants_numbers: Callable[[str], bool], always: Collection[str] = ()
    ) -> None:
        self._wants_texts, self._wants_numbers = wants_texts, wants_numbers
        self.of_texts, self.of_numbers = set(always), set(always)
        self.met: set[str] = set()
        """The names that were asked about, but for numbers: an object with those is walked in another order."""
        self.meet([""])

    def meet(self, names: Collection[str]) -> None:
        for name in names:
            if name not in self.met:
                if self._wants_texts(name):
                    self.of_texts.add(name)
                if self._wants_numbers(name):
                    self.of_numbers.add(name)
                if not name.isdigit():
                    self.met.add(name)


class Walk:
    """Equal scalars are passed over, unless the reading asks for them by their field or by their text."""

    __slots__ = (
        "_fields",
        "_pairer",
        "bodies",
        "equal_texts",
        "found",
        "keyless",
        "provisional",
        "structural",
        "texts",
    )

    def __init__(self, pairer: Pairer, fields: Fields, texts: Container[str], live: Json, env: Json) -> None:
        self._pairer, self._fields, self.texts, self.bodies = pairer, fields, texts, (live, env)
        self.found: list[Place | Difference] = []
        """Depth first: the differences in structure, and the scalars to judge."""
        self.structural: list[Difference] = []
        self.equal_texts: dict[str, str] = {}
        """Each string that was passed over, and a field that held it."""
        self.keyless: list[Place] = []
        """The arrays of objects that had no natural key. The pairer fills it."""
        self.provisional = False
        """Set by the pairer if it may pair otherwise once this answer's ids are known."""
        self._value(Place.root(live, env))

    def _differs(self, *found: Difference) -> None:
        self.found += found
        self.structural += found

    def _value(self, place: Place) -> None:
        kind = type(place.live)
        if kind is dict and type(place.env) is dict:
            self._object(place)
        elif kind is list and type(place.env) is list:
            self._array(place)
        elif kind is Lines and type(place.env) is Lines:
            self._lines(place)
        else:
            self.found.append(place)

    def _object(self, holder: Place) -> None:
        live, env, trust, fields = holder.live, holder.env, holder.trust, self._fields
        if not fields.met.issuperset(live):
            fields.meet(live)
            if not fields.met.issuperset(live):
                live = {key: live[key] for key in differences.member_order(live)}
        keys = self._pairer.keys(holder, self)
        if keys is not None:
            self._keyed_object(holder, keys)
            return
        found, equal_texts, texts = self.found, self.equal_texts, self.texts
        text_fields, number_fields, shared = fields.of_texts, fields.of_numbers, len(live)
        # Every member passes through this loop, so it makes no call for an equal scalar.
        for key, ours in live.items():
            try:
                theirs = env[key]
            except KeyError:
                self._differs(differences.missing(holder, key))
                shared -= 1
                continue
            kind = type(ours)
            if kind is str:
                if key == TEXT and self._pairer.reads_markup:
                    found.append(TextPlace(holder.parent, holder.key, holder.env_key, holder.name, ours, theirs, trust))
                    continue
                if ours == theirs and not (key in text_fields or ours.isdigit() or (texts and ours in texts)):
                    equal_texts[ours] = key
                    continue
            elif kind is type(theirs):
                if kind is dict:
                    self._object(Place(holder, key, key, key, ours, theirs, trust))
                    continue
                if kind is list:
                    if ours or theirs:
                        self._array(Place(holder, key, key, key, ours, theirs, trust))
                    continue
                if ours is None or (ours == theirs and (key not in number_fields or kind is bool)):
                    continue
            found.append(Place(holder, key, key, key, ours, theirs, trust))
        if shared < len(env):
            self._extra_members(holder, live)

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
                self._differs(differences.missing(holder, key))
        self._extra_members(holder, taken)

    def _extra_members(self, holder: Place, paired: Container[str]) -> None:
        keys = differences.member_order(holder.env)
        self._differs(*[differences.extra(holder, key) for key in keys if key not in paired])

    def _array(self, array: Place) -> None:
        live, env, name, most = array.live, array.env, array.name, array.trust
        pairs = self._pairer.items(array, self)
        if not len(live) == len(env) == len(pairs):
            self._differs(differences.length(array, pairs))
        if len(pairs) > 1 and (order := [pair[1] for pair in pairs]) != sorted(order):
            self._differs(differences.order(array, pairs))
        for index, env_index, trust in pairs:
            ours, theirs = live[index], env[env_index]
            if type(ours) is str and ours == theirs and not self._wants_text(name, ours):
                self.equal_texts[ours] = name
            else:
                self._value(Place(array, index, env_index, name, ours, theirs, trust if trust < most else most))

    def _lines(self, text: Place) -> None:
        """Each run of lines that one side lacks is one difference."""
        live, env = text.live, text.env
        start = env_start = 0
        for index, env_index in (*paired_lines(live, env), (len(live), len(env))):
            if start < index:
                self._differs(differences.missing_lines(live, start, index))
            if env_start < env_index:
                self._differs(differences.extra_lines(env, env_start, env_index))
            start, env_start = index + 1, env_index + 1
            if index == len(live):
                break
            if live[index] == env[env_index] and not self._wants_text("", live[index]):
                self.equal_texts[live[index]] = ""
            else:
                self.found.append(Place(text, index, env_index, "", live[index], env[env_index], SURE))

    def _wants_text(self, name: str, text: str) -> bool:
        return name in self._fields.of_texts or text in self.texts or text.isdigit()


def by_position(array: Place, trust: Trust) -> ItemPairs:
    return [(index, index, trust) for index in range(min(len(array.live), len(array.env)))]
