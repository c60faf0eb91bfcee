"""The tokens that both sides handed out at one place. However they look, two such values are one credential."""

from __future__ import annotations

import re

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import Answer
from pytest_envfidelity.core.operations import is_write
from pytest_envfidelity.credentials import kinds
from pytest_envfidelity.credentials.counterparts import counterpart
from pytest_envfidelity.credentials.uses import Turn


class Issued:
    def __init__(self) -> None:
        self._pairs: set[tuple[str, str]] = set()
        self._holders: dict[str, str] = {}

    def note(self, turn: Turn, live: Answer, env: Answer) -> None:
        """A key that a read lists is data, and one token in the place of two is a fault."""
        for value, use in turn.gives.items():
            is_csrf = kinds.is_csrf(use.name)
            if turn.answer and use.is_sure and (is_csrf or turn.logs_in or is_write(turn.call)):
                ours, theirs = counterpart(turn.answer, live, value), counterpart(turn.answer, env, value)
                if ours and theirs and (is_csrf or self._holders.setdefault(theirs, ours) == ours):
                    self._pairs.add((ours, theirs))

    def explains(self, live: Json, env: Json) -> bool:
        """Whether two texts differ in nothing but such tokens."""
        if not (self._pairs and isinstance(live, str) and isinstance(env, str)):
            return False
        if (live, env) in self._pairs:
            return True
        partners = {ours: theirs for ours, theirs in sorted(self._pairs) if ours in live and theirs in env}
        longest_first = "|".join(map(re.escape, sorted(partners, key=len, reverse=True)))
        return bool(partners) and re.sub(longest_first, lambda found: partners[found[0]], live) == env
