"""Settles the templates from left to right. One decision holds for every method and every longer path."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from pytest_envfidelity.manifest.formats import ANY_VALUE, FORMAT_NAMES, format_of
from pytest_envfidelity.manifest.model import Param
from pytest_envfidelity.manifest.names import identifier
from pytest_envfidelity.manifest.templates.pieces import Piece, is_opaque_token
from pytest_envfidelity.manifest.templates.siblings import Place, Sibling, values_among
from pytest_envfidelity.manifest.templates.sightings import Sightings, Visit
from pytest_envfidelity.manifest.templates.words import KEY_NAMES, ROOTS, is_version, singular, words_of


def settle_templates(visits: Sequence[Visit]) -> None:
    """Fill in each visit's `template`. A parameter's name may still repeat within one."""
    sightings = Sightings(visits)
    pending = [(Place(), list(visits))]
    while pending:
        place, here = pending.pop()
        pending += _settle(place, [visit for visit in here if place.position < len(visit.pieces)], sightings)


def _settle(place: Place, visits: list[Visit], sightings: Sightings) -> Iterator[tuple[Place, list[Visit]]]:
    """Settle one segment, and give each group of visits that goes on together."""
    position = place.position
    spellings: defaultdict[str, list[Visit]] = defaultdict(list)
    for visit in visits:
        piece = visit.pieces[position]
        if piece.whole != piece.value and sightings.seen(piece.whole):  # a file called `12.json`
            piece = visit.pieces[position] = Piece(piece.whole)
        spellings[piece.value].append(visit)
    siblings = [Sibling(value, users, position) for value, users in spellings.items()]
    values = [] if _is_api_version(siblings, place) else values_among(siblings, place, sightings)
    kinds = _parameter_kinds(values, place)

    groups: defaultdict[str | Param, list[Visit]] = defaultdict(list)
    for visit in visits:
        piece = visit.pieces[position]
        kind = kinds.get(piece.value)
        segment = Param(position, *kind, piece.prefix, piece.suffix) if kind else visit.call.segments[position]
        if isinstance(segment, Param) and not segment.takes(visit.call.segments[position]):
            segment = Param(position, segment.name, ANY_VALUE)  # its prefix or suffix is oddly encoded
        visit.template.append(segment)
        groups[segment].append(visit)
    for segment, group in groups.items():
        yield _place_after(place, segment), group


def _place_after(place: Place, segment: str | Param) -> Place:
    if isinstance(segment, Param):
        return Place(place.position + 1, place.collection, is_next=False)
    if not segment or segment in ROOTS or is_version(segment) or segment.isdigit():
        return Place(place.position + 1)
    return Place(place.position + 1, segment, is_next=True)


def _is_api_version(siblings: list[Sibling], place: Place) -> bool:
    """The 2 of /api/2/notes: a small number before any collection, which never varies and never ends a path."""
    only = siblings[0] if len(siblings) == 1 else None
    return bool(only and not place.collection and len(only.value) == 1 and not only.endings)


def _parameter_kinds(values: list[Sibling], place: Place) -> dict[str, tuple[str, str]]:
    """The parameter's name and rule for each value. Formats stay apart, as in REA, unless other values join them."""
    formats = {sibling.value: format_of(sibling.value) for sibling in values}
    working = {formats[sibling.value] for sibling in values if sibling.succeeded}
    used = set(formats.values())
    if None not in used and (working == used or len(used) == 1):
        return {value: (FORMAT_NAMES[rule], rule) for value, rule in formats.items() if rule}
    name = next((name for rule, name in FORMAT_NAMES.items() if rule in working), None)
    return dict.fromkeys(formats, (name or _name_for(values, place), ANY_VALUE))


def _name_for(values: list[Sibling], place: Place) -> str:
    if all(is_opaque_token(sibling.value) for sibling in values if sibling.succeeded or len(values) == 1):
        return "uid"
    words = words_of(place.collection)
    if place.is_next and words in ([key] for key in KEY_NAMES):
        return words[0]
    if place.is_next and len(words) == 2 and words[0] == "by":
        return words[1]
    return identifier(f"{singular(place.collection)}_id", "id") if place.collection else "id"
