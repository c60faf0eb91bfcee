"""The state that an answer shows, in terms that both sides share: words, flags and lengths, but no ids or times."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.jsonvalue import CONTAINERS, Json
from pytest_envfidelity.core.words import word_set, words_of
from pytest_envfidelity.trees.formats import tree_of

Place: TypeAlias = tuple[str, ...]
"""The keys that lead to a value, with ITEM for every index."""
Mark: TypeAlias = str | int | float | bool | None
State: TypeAlias = dict[Place, Counter[Mark]]

ITEM, LENGTH, MADE_UP = "[*]", "[length]", "[made up]"

_STATE_NAMES = word_set("status state phase stage")
_PROGRESS_NAMES = word_set("progress percent percentage pct remaining processed")
_ID_NAMES = word_set("id ids pk uid")
_UNDER_WAY = word_set("""
    pending queued enqueued waiting scheduled submitted accepted received started starting running processing progress
    working busy creating updating deleting provisioning initializing building preparing uploading indexing executing
""")
_OVER = word_set("""
    done complete completed finished succeeded success successful ok ready available failed failure error errored
    cancelled canceled aborted rejected expired terminated deleted
""")
_WORDS = re.compile(r"(?:[A-Z]?[a-z]{2,}|[A-Z]{2,}|[ _.-])++")
_LONGEST_WORDS = 40
_EARLIEST_EPOCH = 1e9
_DEEPEST_SUBJECT = 6


def leaves(body: Body) -> Iterator[tuple[Place, Json]]:
    """Each scalar, and the length of each list."""
    stack: list[tuple[Place, Json]] = [((), tree_of(body))]
    while stack:
        place, value = stack.pop()
        if isinstance(value, dict):
            stack += [((*place, key), member) for key, member in value.items()]
        elif isinstance(value, list):
            yield (*place, LENGTH), len(value)
            stack += [((*place, ITEM), item) for item in value]
        else:
            yield place, value


def state_of(body: Body, sent: Collection[Mark] = ()) -> State:
    """`sent` are values that the caller chose, and which are thus the same on both sides."""
    state: State = defaultdict(Counter)
    for place, value in leaves(body):
        state[place][_mark(place, value, sent)] += 1
    return dict(state)


class Own(NamedTuple):
    """A state member, and the id beside it."""

    place: Place
    mark: Mark
    id: Json


def own_states(body: Body) -> list[Own]:
    """The state members of what the answer is about, and not of the entities in it or of a list of many."""
    level: list[tuple[Place, Json]] = [((), tree_of(body))]
    found: list[Own] = []
    for _ in range(_DEEPEST_SUBJECT):
        below: list[tuple[Place, Json]] = []
        for place, value in level:
            if isinstance(value, list) and len(value) == 1:
                below.append(((*place, ITEM), value[0]))
            elif isinstance(value, dict):
                for key, member in value.items():
                    if isinstance(member, CONTAINERS):
                        if "id" not in value or _is_state_name(key):
                            below.append(((*place, key), member))
                    elif tells_state(at := (*place, key), (member,)):
                        found.append(Own(at, _mark(at, member, ()), value.get("id")))
        level = below
    return found


def changes(one: State, other: State) -> list[Place]:
    return [place for place in {**one, **other} if one.get(place) != other.get(place)]


def outermost(places: Collection[Place]) -> list[Place]:
    """Those in the fewest lists. When a list grows, all that is in it changes too."""
    depth = min((place.count(ITEM) for place in places), default=0)
    return [place for place in places if place.count(ITEM) == depth]


def name_of(place: Place) -> str:
    return place[-1] if place else ""


def tells_state(place: Place, marks: Iterable[Mark]) -> bool:
    """As `status`, `State/Name` and `done: false` do."""
    name = name_of(place)
    if _is_state_name(name) or (name.lower() in ("name", "code", "value") and _is_state_name(name_of(place[:-1]))):
        return True
    return _is_flag_name(name) and any(isinstance(mark, bool) for mark in marks)


@lru_cache(maxsize=8192)
def _is_state_name(name: str) -> bool:
    return not _STATE_NAMES.isdisjoint(words_of(name)[-1:])


@lru_cache(maxsize=8192)
def _is_flag_name(name: str) -> bool:
    return not (_OVER | _UNDER_WAY).isdisjoint(words_of(name)[-1:])


def tells_progress(place: Place) -> bool:
    return not _PROGRESS_NAMES.isdisjoint(words_of(name_of(place)))


def is_under_way(place: Place, mark: Mark) -> bool:
    if isinstance(mark, bool):
        return _says(name_of(place), _UNDER_WAY if mark else _OVER)
    return isinstance(mark, str) and _says(mark, _UNDER_WAY)


def is_over(place: Place, mark: Mark) -> bool:
    if isinstance(mark, bool):
        return mark and _says(name_of(place), _OVER)
    return isinstance(mark, str) and _says(mark, _OVER) and not is_under_way(place, mark)


@lru_cache(maxsize=1024)
def _says(text: str, vocabulary: frozenset[str]) -> bool:
    words = words_of(text) if len(text) <= _LONGEST_WORDS else ()
    if "not" in words:  # `NotStarted`, `not ready`
        return vocabulary is _UNDER_WAY and not (_OVER | _UNDER_WAY).isdisjoint(words)
    return not vocabulary.isdisjoint(words)


def _mark(place: Place, value: Json, sent: Collection[Mark]) -> Mark:
    if value is None or isinstance(value, bool):
        return value
    if not _ID_NAMES.isdisjoint(words_of(name_of(place))[-1:]):
        return MADE_UP
    if isinstance(value, str):
        text = value.strip()
        is_plain = len(text) <= _LONGEST_WORDS and (not text or _WORDS.fullmatch(text) or not text.isascii())
        return text if is_plain or value in sent else MADE_UP
    return value if isinstance(value, (int, float)) and abs(value) < _EARLIEST_EPOCH else MADE_UP
