"""Values that nothing explains. One was made up only if it behaves so: it names one entity, or serves as a key."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, final

from pytest_envfidelity.compare.inferred.entities import Entity
from pytest_envfidelity.compare.inferred.ledger import TOKENS, Ledger, Sighting
from pytest_envfidelity.compare.inferred.names import Field
from pytest_envfidelity.compare.inferred.sent import Leaf, subject_of
from pytest_envfidelity.compare.inferred.tokens import is_words, looks_drawn

if TYPE_CHECKING:
    from pytest_envfidelity.compare.inferred.claims import Claim

_SHORTEST_KEY, _SHORTEST_WORDLIKE_KEY = 3, 5


@final
@dataclass(slots=True)
class Code:
    """Two values without spaces, in a field that is named neither as an id nor as a reference."""

    live: str
    env: str
    field: Field
    holder: Entity
    parts: list[Claim] | None
    """What else could make them agree."""
    is_new: bool
    """This call made or changed its holder."""
    ordinal: int

    @property
    def pair(self) -> tuple[str, str]:
        return self.live, self.env


class Codes:
    """How the codes of one probe run have behaved."""

    def __init__(self, ledger: Ledger) -> None:
        self.keys: set[tuple[str, str]] = set()
        """The pairs by which a request has named something."""
        self._ledger = ledger
        self._candidates: dict[str, Code] = {}
        self._holders: dict[tuple[str, str, str], Hashable] = {}
        self._shared: set[tuple[str, str]] = set()
        self._stored: set[str] = set()
        self._has_written = False
        self._seeded: set[str] = set()

    def record(self, code: Code) -> None:
        holder, name = code.holder, code.field.name
        if code.live not in self._candidates and not (self._has_written or code.is_new):
            self._seeded.add(code.live)
        self._candidates.setdefault(code.live, code)
        if holder.identity is not None:
            first = self._holders.setdefault((holder.kind, name, code.live), holder.identity)
            if first != holder.identity:
                self._shared.add((name, code.live))

    def record_equal(self, texts: Iterable[tuple[str, str]]) -> None:
        """A field in which both sides hold the same random-looking text stores data, such as an account number."""
        self._stored.update(name for text, name in texts if name not in self._stored and looks_drawn(text))

    def record_write(self) -> None:
        self._has_written = True

    def objection(self, code: Code) -> str | None:
        """Why values that look random were not made up after all."""
        name = code.field.name
        if self._may_refer(code):
            return None
        if (name, code.live) in self._shared:
            return "several entities share it, and none is named by it"
        if name in self._stored and code.live in self._seeded:
            return "this field is equal on both sides for other entities"
        return None

    def notice(self, leaves: Iterable[Leaf], rewrites: str | None) -> None:
        """Takes the codes by which a request names something as ids. `rewrites` is the kind that it edits."""
        for subject, text, in_path in leaves:
            code = self._candidates.get(text)
            if code is None or code.pair in self.keys or not self._may_be_a_key(code, in_path=in_path):
                continue
            is_named = subject in (subject_of(code.field.name, code.holder.kind), code.holder.kind, code.field.column)
            if in_path or ((is_named or code.field.opaque) and rewrites != code.holder.kind):
                self.keys.add(code.pair)
                self._ledger.record(Sighting(code.live, code.env, TOKENS, code.ordinal))

    @property
    def are_waiting(self) -> bool:
        return bool(self._candidates)

    def _may_refer(self, code: Code) -> bool:
        """Whether it may be the id of another entity: its field is named after a kind, or ids are drawn like it."""
        ledger, pairs = self._ledger, (code.pair, *(part.pair for part in code.parts or () if part.pair))
        lengths = () if code.field.opaque else ledger.token_lengths
        return code.field.kind.rpartition(" ")[2] in ledger.nouns or any(
            pair in ledger.own_ids or len(pair[0]) in lengths for pair in pairs if pair[0] != pair[1]
        )

    def _may_be_a_key(self, code: Code, *, in_path: bool) -> bool:
        live, env = code.pair
        if min(len(live), len(env)) < _SHORTEST_KEY or (code.field.name, live) in self._shared:
            return False
        if live.lower() in env.lower() or env.lower() in live.lower() or sum(map(str.__ne__, live, env)) < 2:
            return False
        if not (is_words(live) or is_words(env)):
            return True
        # A few random letters often read like a word.
        alike = len(live) == len(env) and (live + env).isalnum()
        by_chance = code.is_new and in_path and code.field.opaque and len(live) >= _SHORTEST_WORDLIKE_KEY
        return alike and (by_chance or (is_words(live) != is_words(env) and (code.is_new or code.field.opaque)))
