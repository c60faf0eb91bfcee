"""A member of a GraphQL selection that no recorded answer has, read as a link by its name."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from pytest_envfidelity.core.words import singular
from pytest_envfidelity.simulator.state.schema import EntityType
from pytest_envfidelity.simulator.words import noun, stem, words


class Relative(NamedTuple):
    kind: EntityType
    link: str
    is_backward: bool
    """Whether the link is a field of the relatives, and not of the entity at hand."""


def relative_named(name: str, kind: EntityType, kinds: Iterable[EntityType]) -> Relative | None:
    """`author` or `userByAuthorId` for the field `authorId`; `books` or `booksByAuthorId` for those that have it."""
    head, _, tail = "_".join(words(name)).partition("_by_")
    for field, link in kind.links.items():
        if stem(field) == stem(tail or head) and (not tail or noun(head) == link.target.noun):
            return Relative(link.target, field, False)
    said = {singular(word) for word in words(head)} - {"all", "set", "list", "connection", "collection"}
    for child in kinds:
        back = [field for field, link in child.links.items() if link.target is kind and not link.via]
        if back and said == set(child.noun):
            back.sort(key=lambda field: (stem(field) != stem(tail), child.links[field].embedded))
            return Relative(child, back[0], True)
    return None
