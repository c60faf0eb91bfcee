"""Names taken apart into words, so that `createdAt`, `created_at` and `CREATED-AT` are one name."""

from __future__ import annotations

import re
from functools import lru_cache

from pytest_envfidelity.core.words import singular, words_of

_GLUED_ID = re.compile(r"(?!invalid|hybrid|android|liquid|pyramid|forbid)([a-z]{3,}[b-np-tv-ze])(ids?)")
"""`hostid`, but not `unpaid`."""
_GAP = re.compile(r"[\W_]+")


@lru_cache(maxsize=8192)
def words(name: str) -> tuple[str, ...]:
    parts = words_of(name)
    glued = _GLUED_ID.fullmatch(parts[-1]) if parts else None
    return (*parts[:-1], *glued.groups()) if glued else parts


@lru_cache(maxsize=8192)
def squash(name: str) -> str:
    """The name's words run together."""
    return "".join(words(name))


def last_word(name: str) -> str:
    return (words(name) or ("",))[-1]


@lru_cache(maxsize=8192)
def noun(name: str) -> tuple[str, ...]:
    """The words of a name with the last one in the singular."""
    parts = words(name)
    return (*parts[:-1], singular(parts[-1])) if parts else ()


@lru_cache(maxsize=8192)
def stem(name: str) -> str:
    """What a name is about: `tagIds`, `tags` and `tag_id` give `tag`, and `is_paused` gives `paused`."""
    parts = noun(name)
    if len(parts) > 1 and parts[-1] in ("id", "uuid", "uid", "pk", "at", "on"):
        parts = (*parts[:-2], singular(parts[-2]))
    return "".join(parts[1:] if len(parts) > 1 and parts[0] == "is" else parts)


def slug(text: str, separator: str = "-") -> str:
    return _GAP.sub(separator, text.lower()).strip(separator)


def spellings(parts: tuple[str, ...]) -> tuple[str, ...]:
    """The ways in which a message may spell a name. Two names are spelled alike at the same index."""
    titled = [part.capitalize() for part in parts]
    spaced = " ".join(parts)
    return (
        spaced,
        spaced.capitalize(),
        "".join(titled),
        " ".join(titled),
        "_".join(parts),
        "".join([*parts[:1], *titled[1:]]),
        "-".join(parts),
        "".join(parts),
        "_".join(parts).upper(),
    )
