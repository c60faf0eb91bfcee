"""The pairs of ids that a probe has shown: one-to-one within each kind of entity, and the first pair wins."""

from __future__ import annotations

from collections.abc import Hashable
from itertools import islice
from typing import final

TOKENS = "*"
"""The kind of all random tokens, which no two entities share."""

_MOST_KINDS_COMPARED, _MOST_HOLDERS = 32, 64
"""Of the kinds that have one id, only the latest count, which keeps the work linear."""
_STEADY = 3


@final
class Sighting:
    """Two ids in the same place of two answers."""

    __slots__ = (
        "created", "env", "guess", "is_own", "kind", "label", "live", "ordinal", "pair", "refers_to", "scope",
        "subtype", "vouched",
    )  # fmt: skip

    def __init__(
        self, live: str, env: str, kind: str, ordinal: int, guess: bool = False, created: bool = False
    ) -> None:
        self.live, self.env, self.pair = live, env, (live, env)
        self.kind, self.ordinal, self.created = kind, ordinal, created
        self.guess = guess
        """Nothing told the entity from its neighbours in a list."""
        self.is_own = False
        """It is the id of the entity that holds it."""
        self.label: str | None = None
        """The name or title of the entity that has this id."""
        self.scope: Hashable = None
        """The parents under which the route shows the entity. Ids may start again under each."""
        self.subtype: str | None = None
        self.vouched = False
        """The request's path has the same pair, so the answer may show that entity, whatever the route's kind."""
        self.refers_to: tuple[str, ...] | None = None
        """For a reference: the kinds that its name points to, besides its own."""


class _Run:
    def __init__(self, first: int) -> None:
        self.least = self.greatest = first
        self.length = 1


class Kind:
    def __init__(self) -> None:
        self.forward: dict[str, Sighting] = {}
        self.backward: dict[str, Sighting] = {}
        self.pairs: set[tuple[str, str]] = set()
        """Those that were accepted. They can be more than `forward` has, since a deleted entity's id may return."""
        self.partner: dict[str, str] = {}
        """For requests: the pair with the best evidence, which need not be the first."""
        self.offsets: dict[int | None, _Run] = {}
        """The pairs by how far apart their two numbers are."""
        self.unequal = 0
        self.agrees: dict[str, int] = {}
        """For each other kind, how many unequal pairs the two share."""
        self.contradicts: set[str] = set()


_NO_KIND = Kind()


def offset_of(live: str, env: str) -> int | None:
    return int(env) - int(live) if live.isdecimal() and env.isdecimal() and len(live) + len(env) < 100 else None


def _column(seen: Sighting) -> str:
    return seen.kind.partition(":")[2]


class Ledger:
    def __init__(self) -> None:
        self.kinds: dict[str, Kind] = {TOKENS: Kind()}
        self.tokens = self.kinds[TOKENS]
        self.nouns: set[str] = set()
        """The last word of each kind's name."""
        self.pairs: set[tuple[str, str]] = set()
        """Of any kind."""
        self.unequal: set[tuple[str, str]] = set()
        self.own_ids: set[tuple[str, str]] = set()
        """The pairs that some entity had as its own id."""
        self.token_lengths: set[int] = set()
        """How long the random ones among them are."""
        self.sighted: set[str] = set()
        """The application's side of every sighting, accepted or not."""
        self.env_ids: set[str] = set()
        self.offsets: set[int | None] = set()
        self.conflicts: set[tuple[str, str, str]] = set()
        self.deleted: set[str] = set()
        self._kinds_holding: dict[str, dict[str, Kind]] = {}
        self._by_label: dict[tuple[str, str], Sighting] = {}
        self._scoped: dict[tuple[str, Hashable, str], str] = {}
        self._by_ends: dict[str, list[tuple[str, str]]] = {}
        self._not_by_ends: list[tuple[str, str]] = []

    def record(self, seen: Sighting) -> None:
        kind = self.kinds.get(seen.kind) or self._new_kind(seen.kind)
        live, env = seen.live, seen.env
        if seen.is_own:
            self.own_ids.add(seen.pair)
            if seen.kind == TOKENS:
                self.token_lengths.add(len(live))
        ours = kind.forward.get(live)
        if ours and ours.env == env:
            ours.guess = ours.guess and seen.guess
            if seen.label and seen.label != ours.label:
                ours.label = seen.label
                self._note_label(seen)
            return
        self.sighted.add(live)
        theirs = kind.backward.get(env)
        if seen.pair in kind.pairs:
            return
        if not (ours or theirs or seen.refers_to is not None or (seen.label, live) in self._by_label):
            self._store(kind, seen)
        elif self.rival(seen):
            self.conflicts.add((seen.kind, live, env))
            if seen.created or (seen.label and not (ours and ours.label)):
                kind.partner[live] = env
        elif ours and theirs and ours.guess and theirs.guess:
            self._forget(kind, ours, theirs)
            self._store(kind, Sighting(theirs.live, ours.env, seen.kind, ours.ordinal, guess=True))
            self._store(kind, seen)
        elif (ours or theirs) and not seen.created:
            self._accept(kind, seen)
            self._scoped[seen.kind, seen.scope, live] = env
        else:
            self._store(kind, seen)

    def is_settled(self, seen: Sighting) -> bool:
        """The quick test for the usual case: a pair that was accepted, in a kind that no pair breaks."""
        kind = self.kinds.get(seen.kind, _NO_KIND)
        return seen.pair in kind.pairs and len(kind.offsets) != 2 and not seen.guess

    def rival(self, seen: Sighting) -> Sighting | None:
        """The earlier sighting that this one contradicts."""
        kind = self.kinds.get(seen.kind, _NO_KIND)
        if seen.vouched or seen.pair in kind.pairs:
            return None
        ours, theirs = kind.forward.get(seen.live), kind.backward.get(seen.env)
        if ours and theirs and ours.guess and theirs.guess:
            return None
        for holder in (ours, theirs):
            if holder and not self._is_another_entity(holder, seen):
                return holder
        if seen.label and not (seen.created and self.deleted):
            namesake = self._by_label.get((seen.label, seen.live))
            if namesake and namesake.env != seen.env and _column(namesake) == _column(seen):
                return namesake
        return None if seen.refers_to is None else self._rival_of_reference(kind, seen)

    def breaks_sequence(self, seen: Sighting) -> bool:
        """Whether this pair alone is out of order, in a kind whose other ids are all equally far apart.

        That is how a wrong id shows where nothing has shown its entity before.
        """
        runs = self.kinds[seen.kind].offsets if seen.kind in self.kinds else {}
        offset = offset_of(*seen.pair) if len(runs) == 2 else None
        if offset is None or offset not in runs or runs[offset].length > 1 or seen.created:
            return False
        steady, run = next(item for item in runs.items() if item[0] != offset)
        if not steady or run.length < _STEADY:
            return False
        live, env = int(seen.live), int(seen.env)
        return (live > run.least and env < run.greatest + steady) or (live < run.greatest and env > run.least + steady)

    def partner(self, live: str, kinds: tuple[str, ...], scope: Hashable = None) -> str | None:
        """The environment's id by the first of these kinds that holds `live`."""
        for name in kinds:
            if name in self.kinds:
                env = self._scoped.get((name, scope, live)) or self.kinds[name].partner.get(live)
                if env is not None:
                    return env
        return None

    def holders(self, live: str) -> list[str]:
        """The kinds that have this id, the latest first."""
        return [*islice(reversed(self._kinds_holding.get(live, {})), _MOST_HOLDERS)]

    def aliases(self, name: str) -> list[str]:
        """The kinds whose pairs suggest that they are this kind under another name, the likeliest first."""
        kind = self.kinds.get(name, _NO_KIND)
        ranked = sorted(kind.agrees, key=kind.agrees.__getitem__, reverse=True)
        return [other for other in ranked if other not in kind.contradicts]

    def has_ends(self, live: str, env: str) -> bool:
        """Whether these are the same end of two paired tokens, as in a slug or a short hash."""
        while self._not_by_ends:
            one, other = pair = self._not_by_ends.pop()
            for end in (one[:4] + other[:4], one[-4:] + other[-4:]):
                self._by_ends.setdefault(end, []).append(pair)
        starting, ending = (self._by_ends.get(end, ()) for end in (live[:4] + env[:4], live[-4:] + env[-4:]))
        return any(one.startswith(live) and other.startswith(env) for one, other in starting) or any(
            one.endswith(live) and other.endswith(env) for one, other in ending
        )

    def _new_kind(self, name: str) -> Kind:
        if name:
            self.nouns.add(name.rpartition(" ")[2])
        return self.kinds.setdefault(name, Kind())

    def _is_another_entity(self, holder: Sighting, seen: Sighting) -> bool:
        if seen.created and holder.live in self.deleted:
            return True
        if seen.kind == TOKENS or (holder.label and holder.label == seen.label):
            return False
        if holder.subtype and seen.subtype and holder.subtype != seen.subtype:
            return True
        if holder.scope == seen.scope:
            return False
        return bool(holder.label and seen.label) or bool(holder.scope and seen.scope)

    def _rival_of_reference(self, kind: Kind, seen: Sighting) -> Sighting | None:
        """A reference under a new name must agree with the entities that it most likely refers to."""
        if offset_of(*seen.pair) in kind.offsets or seen.pair in self.unequal:
            return None
        likely = [
            self.kinds[name] for name in (*(seen.refers_to or ()), *self.aliases(seen.kind)) if name in self.kinds
        ]
        if any(seen.pair in other.pairs for other in likely):
            return None
        return next((other.forward[seen.live] for other in likely if seen.live in other.forward), None)

    def _store(self, kind: Kind, seen: Sighting) -> None:
        live, env = seen.live, seen.env
        kind.forward[live] = kind.backward[env] = seen
        kind.partner[live] = env
        self._accept(kind, seen)
        if seen.kind == TOKENS:
            self._not_by_ends.append(seen.pair)
            return
        holding = self._kinds_holding.get(live)
        if holding is None:
            self._kinds_holding[live] = {seen.kind: kind}
            return
        own, agrees, is_unequal = seen.kind, kind.agrees, live != env
        for name, other in [*islice(reversed(holding.items()), _MOST_KINDS_COMPARED)][::-1]:
            if other.partner[live] != env:
                kind.contradicts.add(name)
                other.contradicts.add(own)
            elif is_unequal and other is not kind:
                agrees[name] = agrees.get(name, 0) + 1
                other.agrees[own] = other.agrees.get(own, 0) + 1
        holding[own] = kind

    def _accept(self, kind: Kind, seen: Sighting) -> None:
        live, env = pair = seen.pair
        kind.pairs.add(pair)
        self.pairs.add(pair)
        self.env_ids.add(env)
        if live != env:
            kind.unequal += 1
            self.unequal.add(pair)
        if seen.kind == TOKENS:
            return
        offset = offset_of(live, env)
        number = 0 if offset is None else int(live)
        run = kind.offsets.get(offset)
        if run is None:
            kind.offsets[offset] = _Run(number)
            self.offsets.add(offset)
        elif number > run.greatest:
            run.greatest, run.length = number, run.length + 1
        else:
            run.least, run.length = min(run.least, number), run.length + 1
        if seen.label:
            self._note_label(seen)

    def _note_label(self, seen: Sighting) -> None:
        if seen.label and seen.kind != TOKENS:
            self._by_label.setdefault((seen.label, seen.live), seen)

    def _forget(self, kind: Kind, *guesses: Sighting) -> None:
        for pairs in (kind.pairs, self.pairs, self.unequal):
            pairs.difference_update(guess.pair for guess in guesses)
