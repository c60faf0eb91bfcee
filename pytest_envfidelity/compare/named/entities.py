"""Where an answer's own entities are. Their ids compare within the collection that the call names."""

from __future__ import annotations

from pytest_envfidelity.compare.named.fields import ID_LISTS, IDENTITY_FIELDS
from pytest_envfidelity.compare.named.ids import Collection
from pytest_envfidelity.compare.named.translation import collection_of
from pytest_envfidelity.compare.places import KeyPlace, Place
from pytest_envfidelity.compare.reading import Scene
from pytest_envfidelity.core import pointer


class OwnEntities:
    def __init__(self, scene: Scene) -> None:
        self.collection = collection_of(scene.call, scene.tool)
        self._entities_at = pointer.split(scene.env.facts.entities_at)[::-1]
        self._identity_at = scene.env.facts.identity_at

    def is_identity(self, place: Place) -> bool:
        if place.key in IDENTITY_FIELDS and type(place) is not KeyPlace and self._is_entity(place.parent):
            return True
        return self._identity_at is not None and place.env_pointer == self._identity_at

    def collection_of_keys(self, holder: Place | None) -> Collection | None:
        return self.collection if self._is_entity(holder) else None

    def collection_of_list(self, array: Place | None) -> Collection | None:
        """The collection, for `ids` that are the answer's own: in one of its entities, or in their place."""
        if array is None or array.key not in ID_LISTS:
            return None
        return self.collection if self._is_entity(array.parent) or self._holds_entities(array) else None

    def _is_entity(self, place: Place | None) -> bool:
        # The items of an array, and the entries of an object keyed by ids, go by the name of what holds them.
        is_entry = place is not None and place.key != place.name and self._holds_entities(place.parent)
        return is_entry or self._holds_entities(place)

    def _holds_entities(self, place: Place | None) -> bool:
        for key in self._entities_at:
            if place is None or str(place.env_key) != key:
                return False
            place = place.parent
        return place is not None and place.parent is None
