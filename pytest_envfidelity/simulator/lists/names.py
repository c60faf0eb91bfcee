"""Takes a filter's name apart into a field and the words that spell an operator."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from pytest_envfidelity.core.words import singular
from pytest_envfidelity.simulator import conventions
from pytest_envfidelity.simulator.conventions import OPERATOR_OF
from pytest_envfidelity.simulator.dialect.parameters import Name
from pytest_envfidelity.simulator.lists.fields import FieldPath, resolve
from pytest_envfidelity.simulator.state.schema import EntityType
from pytest_envfidelity.simulator.words import last_word, squash, words

_CUTS = ((0, 0), (0, 1), (0, 2), (0, 3), (0, 4), (0, 5), (1, 0), (2, 0))
"""How many words before and after the field may spell the operator."""
_QUANTIFIERS = frozenset({"some", "elemmatch", "any", "is", "has"})
_TRAILING_NOISE = frozenset({"filter", "value", "query", "keyword", "list", "date", "time", "gmt", "utc"})


class Named(NamedTuple):
    path: FieldPath
    affix: str


def take_apart(kind: EntityType, name: Name) -> Named | None:
    found = next(filter(None, (_cut(kind, parts) for parts in _readings(kind, name))), None)
    is_loose = (
        found and not found.affix and last_word(name[-1]) in ("filter", "query") and not kind.field_named(name[-1])
    )
    return Named(found.path, "like") if found and is_loose and len(name) == 1 else found


def _readings(kind: EntityType, name: Name) -> Iterator[tuple[str, ...]]:
    """The name's words, and then without more and more of those that only wrap a field."""
    kept = [piece for at, piece in enumerate(name) if not (0 < at < len(name) - 1 and squash(piece) in _QUANTIFIERS)]
    parts = tuple(word for piece in kept for word in words(piece))
    wrapper = sum(len(words(piece)) for piece in takewhile(lambda each: _only_wraps(kind, each), kept[:-1]))
    own = {*kind.noun, *map(singular, words(kind.name))}
    for start, word in enumerate(parts):
        yield parts[start:]
        if (
            len(quiet := (word, *(each for each in parts[start + 1 :] if each not in _TRAILING_NOISE)))
            < len(parts) - start
        ):
            yield quiet
        if start >= wrapper and word not in conventions.FILTER_NOISE and singular(word) not in own:
            return


def _only_wraps(kind: EntityType, piece: str) -> bool:
    return squash(piece) in conventions.FILTER_NOISE or squash(piece) in ("must", "range", "match", "term", "search")


def _cut(kind: EntityType, parts: tuple[str, ...]) -> Named | None:
    ends_in_operator = any("".join(parts[-length:]) in OPERATOR_OF for length in (1, 2))
    for before, after in _CUTS:
        affix = "".join(parts[:before] + parts[len(parts) - after :])
        if before + after < len(parts) and (not affix or affix in OPERATOR_OF):
            path = resolve(kind, parts[before : len(parts) - after])
            is_whole = path and (len(path) == 1 or affix or not ends_in_operator)
            if path and is_whole and not (after and len(path) > 1 and _longer_affix(kind, parts, after)):
                return Named(path, affix)
    return None


def _longer_affix(kind: EntityType, parts: tuple[str, ...], after: int) -> bool:
    """`tags_not_in` is not `in` on a member `not`."""
    return "".join(parts[-after - 1 :]) in OPERATOR_OF and resolve(kind, parts[: -after - 1]) is not None


def bound_in(name: Name) -> str | None:
    """The operator of a name that bounds a range and names no field: `since`, `date_to`, `startDate`."""
    rest = "".join(word for word in words(name[-1]) if word not in ("date", "time", "at", "id"))
    operator = {"start": "ge", "begin": "ge", "end": "le"}.get(rest) or OPERATOR_OF.get(rest)
    return operator if operator in ("gt", "ge", "lt", "le") else None
