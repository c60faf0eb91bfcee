"""Places in two answers that belong together."""

from __future__ import annotations

from collections.abc import Iterator
from enum import IntEnum

from pytest_envfidelity.core import pointer
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.trees.leaves import TEXT


class Trust(IntEnum):
    """How sure it is that two items are the same entity, and so what their ids may teach."""

    NONE = 0
    GUESS = 1
    SURE = 2


GUESS, SURE = Trust.GUESS, Trust.SURE  # looking up a member of an enum is slow


class Place:
    """One value of the application's body and its partner in the environment's."""

    __slots__ = ("env", "env_key", "key", "live", "name", "parent", "trust")

    def __init__(
        self, parent: Place | None, key: str | int, env_key: str | int, name: str, live: Json, env: Json, trust: Trust
    ) -> None:
        self.parent = parent
        self.key = key
        self.env_key = env_key
        self.name = name
        """The field that holds the value. An array's items inherit it."""
        self.live = live
        self.env = env
        self.trust = trust

    @classmethod
    def root(cls, live: Json, env: Json, name: str = "") -> Place:
        return cls(None, "", "", name, live, env, SURE)

    @property
    def is_item(self) -> bool:
        return type(self.key) is int

    @property
    def pointer(self) -> str:
        return pointer.join(reversed([place.key for place in self.lineage() if place.parent]))

    @property
    def env_pointer(self) -> str:
        return pointer.join(reversed([place.env_key for place in self.lineage() if place.parent]))

    def lineage(self) -> Iterator[Place]:
        """This place, then each one that holds it, up to the root."""
        place: Place | None = self
        while place is not None:
            yield place
            place = place.parent


class TextPlace(Place):
    """The text of an element that has attributes too. It stands for the element: `<id type="int">5</id>` is an id."""

    __slots__ = ()

    @property
    def pointer(self) -> str:
        return pointer.child(super().pointer, TEXT)

    @property
    def env_pointer(self) -> str:
        return pointer.child(super().env_pointer, TEXT)


class KeyPlace(Place):
    """Two keys of an object that is keyed by ids. Its `live` and `env` are the keys themselves."""

    __slots__ = ()
