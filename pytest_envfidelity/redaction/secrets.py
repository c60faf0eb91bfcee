"""The secrets of one file or run, and the placeholder of each."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import count

from pytest_envfidelity.redaction.echoes import Echoes, folded
from pytest_envfidelity.redaction.escapes import layers_of
from pytest_envfidelity.redaction.finds import Find
from pytest_envfidelity.redaction.judging import SHORTEST, Scene, is_distinctive, is_nothing, is_page_token, is_secret
from pytest_envfidelity.redaction.names import Rank
from pytest_envfidelity.redaction.placeholders import REDACTED, Kind, placeholder, placeholders_in
from pytest_envfidelity.redaction.places.credentials import secrets_within

_SHIELDS = (Rank.POSITION, Rank.KEPT)


def identity(value: str) -> str:
    """The same for every spelling of a secret."""
    return folded(layers_of(value)[-1])


class Secrets:
    """It learns from whole messages, where a value's surroundings are known. Then it can judge any piece of them."""

    def __init__(self) -> None:
        self.names: set[str] = set()
        """What the secrets stood under."""
        self._ranks: dict[str, Rank] = {}
        self._spellings: dict[str, str] = {}
        self._given: set[str] = set()
        self._kept: set[str] = set()
        self._harmless: set[str] = set()
        """Values under suspect names that turned out to be data: messages, words and page tokens."""
        self._unnumbered: dict[str, Kind] = {}
        self._placeholders: dict[str, str] = {}
        self._taken: set[str] = set()
        self._numbers = count(1)
        self._echoes: Echoes | None = None

    def give(self, secret: str) -> None:
        """One that the user gave us. Nothing keeps it."""
        if not is_nothing(secret):
            self._given.add(identity(secret))
            self._add(Find(0, 0, secret, Rank.CERTAIN))

    def learn(self, text: str, finds: Iterable[Find], scene: Scene) -> None:
        if REDACTED in text:  # a recording that was redacted before keeps its numbers
            self._taken.update(each.rpartition("-")[2] for each in placeholders_in(text))
        covered = 0
        for find in _outermost_first(finds):
            if find.start < covered or is_nothing(find.value):
                continue
            value = layers_of(find.value)[-1]
            key = folded(value)
            if find.rank is Rank.KEPT:
                self._kept.update([key] * is_distinctive(value))
                self._echoes = None
            elif find.rank is Rank.POSITION or is_page_token(find, scene, text):
                self._harmless.add(key)
            elif is_secret(find, value, scene) and not (key in self._harmless and find.rank is Rank.LIKELY):
                self._add(find)
            else:
                self._harmless.update([key] * (find.rank >= Rank.LIKELY or find.in_link))
                continue
            covered = find.end

    def _add(self, find: Find) -> None:
        layers = layers_of(find.value)
        key = folded(layers[-1])
        if key not in self._placeholders:
            self._unnumbered[key] = self._unnumbered.get(key) or find.kind
        if find.rank is Rank.PRIVATE:
            return
        if find.name and find.rank is not Rank.USED:
            self.names.add(find.name)
        is_new = key not in self._ranks
        self._ranks[key] = max(find.rank, self._ranks.get(key, Rank.PLAIN))
        if is_distinctive(layers[-1]) and folded(find.value) not in self._spellings:
            self._spellings |= {folded(layer): key for layer in layers if len(layer) >= SHORTEST}
            self._echoes = None
        if is_new and find.rank in (Rank.USED, Rank.CERTAIN):
            for inner in secrets_within(layers[-1]):
                self._add(Find(0, 0, inner, Rank.SURE))

    def among(self, finds: Iterable[Find]) -> Iterator[Find]:
        """Those that are to be replaced."""
        covered = 0
        for find in _outermost_first(finds):
            if find.end > covered and (find.rank in _SHIELDS or self._holds_one(find)):
                covered = find.end
                if find.rank not in _SHIELDS:
                    yield find

    def _holds_one(self, find: Find) -> bool:
        value = layers_of(find.value)[-1]
        key = folded(value)
        if is_nothing(find.value) or self._is_kept(key):
            return False
        if key in self._ranks and (find.rank >= Rank.LIKELY or self._ranks[key] is Rank.USED):
            return True
        if key in self._harmless and key not in self._ranks and find.rank <= Rank.CERTAIN:
            return False
        return is_secret(find, value, Scene())

    def _is_kept(self, key: str) -> bool:
        return key in self._kept and key not in self._given

    def __contains__(self, value: str) -> bool:
        """Whether this very value is one, however short."""
        return identity(value) in self._ranks and not self._is_kept(identity(value))

    @property
    def echoes(self) -> Echoes:
        if self._echoes is None:
            self._echoes = Echoes({each: key for each, key in self._spellings.items() if not self._is_kept(key)})
        return self._echoes

    def placeholder(self, value: str, kind: Kind = "") -> str:
        """Numbers follow the order of learning, so they do not depend on which outputs are written."""
        key = identity(value)
        if key not in self._placeholders:
            self._unnumbered.setdefault(key, kind)
            for each, its_kind in self._unnumbered.items():
                number = next(number for number in self._numbers if str(number) not in self._taken)
                self._placeholders[each] = placeholder(number, its_kind)
            self._unnumbered.clear()
        return self._placeholders[key]


def _outermost_first(finds: Iterable[Find]) -> list[Find]:
    return sorted(finds, key=lambda find: (find.start, -find.end, -find.rank))
