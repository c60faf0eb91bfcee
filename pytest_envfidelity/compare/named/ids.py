"""The application's ids and the environment's: one map for the probe, and one for each collection."""

from __future__ import annotations

from typing import TypeAlias

from pytest_envfidelity.compare.named.fields import id_text
from pytest_envfidelity.core.jsonvalue import Json

Collection: TypeAlias = tuple[str, ...]
"""The decoded segments of a collection's live path."""


class _OneToOne:
    __slots__ = ("backward", "forward")

    def __init__(self) -> None:
        self.forward: dict[str, str] = {}
        self.backward: dict[str, str] = {}


class IdMap:
    """Ids are held as text. In every map, the first pair wins."""

    def __init__(self) -> None:
        self.mapped = 0
        """The probe-wide pairs that are unequal and in use."""
        self.conflicts = 0
        self._probe = _OneToOne()
        self._disabled: set[str] = set()
        self._collections: dict[Collection, _OneToOne] = {}
        self._live_ids: set[str] = set()
        self._env_values: dict[str, Json] = {}

    def record(self, live_value: Json, env_value: Json, collection: Collection | None = None) -> None:
        """Take a pair. An entity's own identity comes with its collection."""
        live, env = id_text(live_value), id_text(env_value)
        if live is None or env is None:
            return
        if collection is not None:
            local = self._collections.get(collection) or self._collections.setdefault(collection, _OneToOne())
            if live in local.forward or env in local.backward:
                self.conflicts += local.forward.get(live) != env
                return
            self._store(local, live, env, env_value)
            if live == env:
                return
        partner, holder = self._probe.forward.get(live), self._probe.backward.get(env)
        if partner is None and holder is None:
            self._store(self._probe, live, env, env_value)
            self.mapped += live != env
        elif partner != env:
            self.conflicts += 1
            if live == env or holder == env:
                self._disable(live if partner is not None and live == env else None)
                self._disable(holder)

    def resolve(self, live: str, collection: Collection | None = None) -> str | None:
        """The environment's id: by the collection if it knows, and else by the probe."""
        local = None if collection is None else self.resolve_in(collection, live)
        return local or (None if live in self._disabled else self._probe.forward.get(live))

    def resolve_in(self, collection: Collection, live: str) -> str | None:
        local = self._collections.get(collection)
        return local.forward.get(live) if local else None

    def env_value(self, env: str) -> Json:
        """The string or number in which the environment gave this id."""
        return self._env_values[env]

    def has_live(self, live: str) -> bool:
        return live in self._live_ids

    def has_env(self, env: str) -> bool:
        return env in self._env_values

    def _store(self, pairs: _OneToOne, live: str, env: str, env_value: Json) -> None:
        pairs.forward[live], pairs.backward[env] = env, live
        self._live_ids.add(live)
        if type(self._env_values.get(env, "")) is str:
            self._env_values[env] = env_value

    def _disable(self, live: str | None) -> None:
        if live is not None and live not in self._disabled:
            self._disabled.add(live)
            self.mapped -= self._probe.forward[live] != live
