"""Settles the templates from left to right. One decision holds for every method and every longer path."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from pytest_envfidelity.core.words import singular, words_of
from pytest_envfidelity.manifest.formats import ANY_VALUE, FORMAT_NAMES, REST_OF_PATH, format_of
from pytest_envfidelity.manifest.model import Param
from pytest_envfidelity.manifest.names import identifier
from pytest_envfidelity.manifest.templates.pieces import Piece, is_opaque_token
from pytest_envfidelity.manifest.templates.siblings import Place, Sibling, values_among
from pytest_envfidelity.manifest.templates.sightings import Sightings, Visit
from pytest_envfidelity.manifest.templates.words import KEY_NAMES, ROOTS, is_version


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
    if place.is_next and _holds_keys_with_slashes(visits, position):
        for visit in visits:
            visit.template.append(Param(position, "path", REST_OF_PATH) if visit.pieces[position].whole else "")
        yield Place(position + 1), [visit for visit in visits if visit.template[-1] == ""]
        return

    families: defaultdict[str, list[Visit]] = defaultdict(list)
    for visit in visits:
        piece = visit.pieces[position]
        if not piece.is_keyed and piece.whole != piece.value and sightings.seen(piece.whole):
            visit.pieces[position] = Piece(piece.whole)  # a file that is called `12.json`
        families[piece.prefix if piece.is_keyed else ""].append(visit)

    groups: defaultdict[str | Param, list[Visit]] = defaultdict(list)
    for key, family in families.items():
        siblings = _siblings(family, position)
        if key:  # the text before the value says what it is: `name=x`, `Books(3)`
            kinds = _parameter_kinds(siblings, Place(position, key.partition("(")[0].rstrip("="), is_next=True))
        else:
            values = [] if _is_api_version(siblings, place) else values_among(siblings, place, sightings)
            kinds = _parameter_kinds(values, place)
        for visit in family:
            visit.template.append(_segment(visit, position, kinds))
            groups[visit.template[-1]].append(visit)
    for segment, group in groups.items():
        yield _place_after(place, segment), group


def _siblings(visits: list[Visit], position: int) -> list[Sibling]:
    users: defaultdict[str, list[Visit]] = defaultdict(list)
    for visit in visits:
        users[visit.pieces[position].value].append(visit)
    return [Sibling(value, group, position) for value, group in users.items()]


def _segment(visit: Visit, position: int, kinds: dict[str, tuple[str, str]]) -> str | Param:
    piece, raw = visit.pieces[position], visit.call.segments[position]
    if piece.value not in kinds:
        return raw
    param = Param(position, *kinds[piece.value], piece.prefix, piece.suffix)
    return param if param.takes(raw) else Param(position, param.name, ANY_VALUE)  # an oddly encoded prefix or suffix


def _holds_keys_with_slashes(visits: list[Visit], position: int) -> bool:
    """Whether answers repeat all the rest of the path as one key, and no such key has routes of its own below it."""
    keys = {visit.call.segments[position:] for visit in visits if position in visit.tail_starts}
    if len(keys) < 2:
        return False
    lengths = {len(key) for key in keys}
    others = (visit.call.segments[position:] for visit in visits if visit.succeeded)
    return not any(rest[:length] in keys for rest in others if rest not in keys for length in lengths)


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
    return dict.fromkeys(formats, ("id" if any(working) else _name_for(values, place), ANY_VALUE))


def _name_for(values: list[Sibling], place: Place) -> str:
    working = [sibling for sibling in values if sibling.succeeded] or values
    if all(is_opaque_token(sibling.value) for sibling in working):
        return "uid"
    if all(sibling.is_owner and not sibling.endings for sibling in working):
        return "owner"
    words = words_of(place.collection)
    if place.is_next and len(words) == 1 and words[0] in KEY_NAMES:
        return words[0]
    if place.is_next and len(words) == 2 and words[0] == "by":
        return words[1]
    return identifier(f"{singular(place.collection.lower())}_id", "id") if place.collection else "id"
