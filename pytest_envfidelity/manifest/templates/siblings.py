"""Decides, for the segments that stand at one place in the paths, which are values and which name routes."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.manifest.formats import format_of
from pytest_envfidelity.manifest.templates.pieces import is_opaque_token, looks_made_up
from pytest_envfidelity.manifest.templates.sightings import Sightings, Visit
from pytest_envfidelity.manifest.templates.words import OWNER_FIELDS, RESERVED, is_plural, is_version, noun_of

_NOT_FOUND = (404, 410)


class Place(NamedTuple):
    """A position in the paths that agree up to there."""

    position: int = 0
    collection: str = ""
    """The nearest literal before it that could name a collection."""
    is_next: bool = False
    """Whether that literal stands right before it."""


class Sibling:
    """One spelling at a place, and the calls that used it."""

    def __init__(self, value: str, visits: list[Visit], position: int) -> None:
        self.value, self.visits, self._position = value, visits, position
        self.endings = [visit for visit in visits if visit.last == position]
        self.succeeded = any(visit.succeeded for visit in visits)

    @cached_property
    def echoes(self) -> set[str]:
        """The fields in which its own answers repeat it. A collection's name may be repeated too, and is no value."""
        is_collection = is_plural(self.value) and (
            any(visit.call.method == "POST" for visit in self.endings) or any(map(looks_made_up, self._following))
        )
        return set() if is_collection else {field for visit in self.endings for field in visit.echoes}

    @cached_property
    def mentions(self) -> set[str]:
        """The fields that hold it in any answer at or below it."""
        return {field for visit in self.visits for value, field in visit.mentions if value == self.value}

    @cached_property
    def subroutes(self) -> set[str]:
        """The names that follow it."""
        return {value for value in self._following if not looks_made_up(value)}

    @cached_property
    def methods(self) -> set[str]:
        return {visit.call.method for visit in self.endings}

    @cached_property
    def shapes(self) -> set[tuple[str, int]]:
        return {(visit.call.method, visit.shape) for visit in self.endings if visit.succeeded}

    @cached_property
    def was_missing(self) -> bool:
        return any(visit.answer and visit.answer.status in _NOT_FOUND for visit in self.visits)

    @property
    def came_and_went(self) -> bool:
        """Whether it was written, and read both while it was there and while it was not."""
        reads = {visit.answer.status for visit in self.endings if visit.call.method == "GET" and visit.answer}
        return 200 in reads and not reads.isdisjoint(_NOT_FOUND) and not self.methods.isdisjoint(("PUT", "DELETE"))

    @property
    def may_be_value(self) -> bool:
        """False for `search`, `v2`, and a wildcard such as `-`."""
        return self.value not in RESERVED and not is_version(self.value) and any(map(str.isalnum, self.value))

    @property
    def has_digit(self) -> bool:
        return any(map(str.isdigit, self.value))

    @property
    def is_owner(self) -> bool:
        return any(field.lower() in OWNER_FIELDS for field in self.mentions)

    @cached_property
    def _following(self) -> set[str]:
        return {visit.pieces[self._position + 1].value for visit in self.visits if visit.last > self._position}


def values_among(siblings: list[Sibling], place: Place, sightings: Sightings) -> list[Sibling]:
    """Those that the recording shows to be values, and those that behave like them."""
    siblings = [sibling for sibling in siblings if sibling.value]
    echoing = Counter(field for sibling in siblings for field in sibling.echoes)
    shown = [sibling for sibling in siblings if _is_shown(sibling, place, sightings, echoing)]
    if not any(looks_made_up(sibling.value) for sibling in shown):
        shown += _scopes([sibling for sibling in siblings if sibling.may_be_value])
    shown = shown or _varying([sibling for sibling in siblings if sibling.may_be_value], place)
    if not shown:
        return []
    values = _Values(shown)
    return [sibling for sibling in siblings if sibling in values or values.behave_like(sibling, place, sightings)]


def _is_shown(sibling: Sibling, place: Place, sightings: Sightings, echoing: Counter[str]) -> bool:
    value = sibling.value
    if format_of(value) or is_opaque_token(value):
        return True
    is_listed = bool(place.collection) and sightings.identifies(value, noun_of(place.collection))
    if value in RESERVED or is_version(value):
        return is_listed and bool(sibling.echoes)
    if place.is_next:
        by_convention = is_plural(place.collection) and (sibling.is_owner or sibling.came_and_went)
        by_spelling = looks_made_up(value) or place.collection == "uid"
        return is_listed or bool(sibling.echoes) or by_spelling or by_convention
    # Here most segments name collections or parts of an entity, so one sign is not enough.
    if looks_made_up(value) and (place.collection or sightings.seen(value)):
        return True
    return any(is_listed or echoing[field] > 1 or sibling.came_and_went for field in sibling.echoes)


def _scopes(siblings: list[Sibling]) -> list[Sibling]:
    """Values that one field of the answers follows: all under /queues/a has `"host": "a"`, and so with `b`."""
    following = Counter(field for sibling in siblings for field in sibling.mentions)
    return [sibling for sibling in siblings if any(following[field] > 1 for field in sibling.mentions)]


def _varying(siblings: list[Sibling], place: Place) -> list[Sibling]:
    """Values that no body repeats, but that vary as only values do while the rest stays the same."""
    alike: defaultdict[tuple[int, Hashable], list[Sibling]] = defaultdict(list)
    for sibling in siblings if place.is_next else ():
        signs: list[tuple[int, Hashable]] = []  # how many siblings must share a sign, and the sign
        if sibling.has_digit or ":" in sibling.value:
            signs += [(2, sign) for sign in (*sibling.shapes, *sibling.subroutes)]
        elif is_plural(place.collection) and not is_plural(sibling.value):
            signs += [(2, name) for name in sibling.subroutes if is_plural(name)]
            signs += [(3, shape) for shape in sibling.shapes if shape[0] == "GET" and "-" in sibling.value]
        for sign in signs:
            alike[sign].append(sibling)
    return [sibling for (least, _), group in alike.items() if len(group) >= least for sibling in group]


class _Values:
    """The siblings that are known to be values, taken together."""

    def __init__(self, siblings: list[Sibling]) -> None:
        self._siblings = set(siblings)
        self._subroutes = {name for sibling in siblings for name in sibling.subroutes}
        self._methods = {method for sibling in siblings for method in sibling.methods}
        self._shapes = {shape for sibling in siblings for shape in sibling.shapes}
        self._give_lists = any(visit.length for sibling in siblings for visit in sibling.endings)
        self._are_names = not any(format_of(sibling.value) for sibling in siblings)
        self._are_plain = self._are_names and not any(sibling.echoes for sibling in siblings)

    def __contains__(self, sibling: Sibling) -> bool:
        return sibling in self._siblings

    def behave_like(self, sibling: Sibling, place: Place, sightings: Sightings) -> bool:
        if not sibling.may_be_value:
            return False
        shares_subroute = not sibling.subroutes.isdisjoint(self._subroutes)
        shares_method = not sibling.methods.isdisjoint(self._methods)
        if not place.collection:
            return shares_subroute or (shares_method and sibling.was_missing)
        finds_nothing = self._give_lists and all(visit.length == 0 for visit in sibling.visits)
        if not sibling.succeeded or finds_nothing:
            return shares_subroute or shares_method or (sibling.was_missing and bool(sibling.endings))
        # Where values are repeated by their answers, one that is not is an alias such as `featured`.
        answers_alike = self._are_plain and not sibling.shapes.isdisjoint(self._shapes)
        is_given = bool(sibling.echoes) or (
            self._are_names and sightings.identifies(sibling.value, noun_of(place.collection))
        )
        return shares_subroute or answers_alike or (shares_method and (sibling.has_digit or is_given))
