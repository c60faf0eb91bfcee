"""Entity types and the links between them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeAlias

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.simulator.conventions import LABELS
from pytest_envfidelity.simulator.dialect.layout import HIDDEN, MARKS
from pytest_envfidelity.simulator.state.profile import NO_VALUES, Profile
from pytest_envfidelity.simulator.structs import struct
from pytest_envfidelity.simulator.values import is_key, text
from pytest_envfidelity.simulator.words import squash, stem

if TYPE_CHECKING:
    from pytest_envfidelity.simulator.state.store import Store

Record: TypeAlias = dict[str, Json]
"""An entity's fields. A record in a store is never changed in place."""

KEY = "^key"
"""The field that holds a record's key in its table."""
RETIRED = "^retired"
"""Set on an entity that lists no longer show, though it can still be read."""


Paths: TypeAlias = tuple[tuple[str, ...], ...]


class Formula:
    """How a field follows from an entity's other fields."""

    @cached_property
    def paths(self) -> Paths:
        """What it reads: a field, and then the members or the linked entities' fields below it."""
        raise NotImplementedError

    @cached_property
    def sources(self) -> frozenset[str]:
        return frozenset(path[0] for path in self.paths)

    def __call__(self, record: Record, store: Store) -> Json:
        """The field's value, or ABSENT if the record lacks what it takes."""
        raise NotImplementedError


@struct
class Link:
    """A field that names other entities: by their key, or by the value of their field `via`."""

    target: EntityType
    many: bool = False
    embedded: bool = False
    via: str | None = None
    back: str | None = None
    """The target's link that is known to mirror this one."""


@dataclass(eq=False, repr=False)
class EntityType:
    name: str
    """Unique among the types."""
    noun: tuple[str, ...]
    key: tuple[str, ...]
    """The fields that identify an entity. A document has none."""
    scope: str | None = None
    """The field that names the parent, if keys are unique only under one parent."""
    examples: dict[str, list[Json]] = field(default_factory=dict)
    """Some of the values that each field has had."""
    links: dict[str, Link] = field(default_factory=dict)
    parents: dict[str, str] = field(default_factory=dict)
    """For each kind of parent that paths put above this type, the field that names it."""
    aliases: list[str] = field(default_factory=list)
    """Other fields by which calls address an entity."""
    formulas: dict[str, Formula] = field(default_factory=dict)
    """The fields that follow from others."""
    likenesses: dict[str, Formula] = field(default_factory=dict)
    """How fields that callers set tend to resemble others. Good only for a value that the capture never shows."""
    optional: frozenset[str] = frozenset()
    """The fields that an entity has only if they were sent."""
    _by_name: dict[str, str] = field(default_factory=dict)
    _profiles: dict[str, Profile] = field(default_factory=dict)

    def __repr__(self) -> str:
        return self.name

    def key_of(self, record: Record) -> str | None:
        if len(self.key) == 1 and not self.scope:
            return text(value) if is_key(value := record.get(self.key[0])) else None
        parts = [record.get(name) for name in ((self.scope, *self.key) if self.scope else self.key)]
        return "/".join(map(text, parts)) if all(map(is_key, parts)) else None

    def reference(self, record: Record) -> Json:
        """What a link to this entity holds."""
        return record.get(self.key[0]) if len(self.key) == 1 and not self.scope else record[KEY]

    def field_named(self, name: str) -> str | None:
        """The field that a caller means by a name, whatever its case, number or id suffix."""
        if name in self.examples:
            return name
        if not self._by_name:
            plain = [known for known in self.examples if known[:1] not in MARKS]
            self._by_name = {"~" + stem(known): known for known in reversed(plain)}
            self._by_name.update((squash(known), known) for known in reversed(plain))
        return self._by_name.get(squash(name)) or self._by_name.get("~" + stem(name)) or self._link_to(stem(name))

    def _link_to(self, about: str) -> str | None:
        """A link that answers show under another name, or not at all."""
        found = [
            name
            for name, link in self.links.items()
            if not link.many
            and (link.via or name[0] == HIDDEN)
            and "".join(link.target.noun) == about
            and name in self.examples
        ]
        return found[0] if len(found) == 1 and found[0] != self.scope else None

    def profile(self, name: str) -> Profile:
        """Not to be asked for until the catalogue has gathered the field's examples."""
        if name not in self._profiles:
            if name not in self.examples:
                return NO_VALUES
            self._profiles[name] = Profile(self.examples[name])
        return self._profiles[name]

    def example(self, name: str) -> Json:
        """A value of the field that is not blank, if it ever had one."""
        return (self._profiles.get(name) or self.profile(name)).example

    @cached_property
    def reckoning(self) -> list[tuple[str, Formula]]:
        """The formulas in the order of working them out: all, and then again those that read another's field."""
        chained = [(name, each) for name, each in self.formulas.items() if not each.sources.isdisjoint(self.formulas)]
        return [*self.formulas.items(), *chained]

    @property
    def labels(self) -> list[str]:
        """The fields by which people know an entity."""
        named = self._named_like_labels
        return self.aliases + (
            named if self.links.keys().isdisjoint(named) else [n for n in named if n not in self.links]
        )

    @cached_property
    def _named_like_labels(self) -> list[str]:
        return list(filter(None, map(self.field_named, LABELS)))
