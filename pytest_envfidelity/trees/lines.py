"""Any other text as a list of its lines, and which lines of two texts belong together."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import TypeAlias

_Pair: TypeAlias = tuple[int, int]

_WITH_A_DIGIT = re.compile(r"(?<![\w-])[\w-]*?[0-9][\w-]*+|[\w-]{16,}")
_WORD = re.compile(r"[\w-]+")
_MOST_COMPARISONS = 40_000
"""For a stretch in which no line is unique. A longer one pairs by position."""


class Lines(list[str]):
    """Its items keep their order, so one that is missing has a place.

    Item 0 is a mark that no line can equal. So each line's index is its number, in pointers and rules as in an editor.
    """

    @classmethod
    def of(cls, text: str) -> Lines:
        return cls(["\n", *text.split("\n")])


def paired_lines(live: Sequence[str], env: Sequence[str]) -> list[_Pair]:
    """Ascending on both sides. Lines pair by what is left of them without ids and numbers, or else by their place."""
    if live == env:
        return [(at, at) for at in range(len(live))]
    outlines = [[_WITH_A_DIGIT.sub("0", line) for line in side] for side in (live, env)]
    if outlines[0] == outlines[1]:  # an equal line elsewhere is chance: `id: 2` may be the partner of `id: 1`
        return [(at, at) for at in range(len(live))]
    ways: list[Callable[[range, range], list[_Pair]]] = [
        lambda ours, theirs: _unique(outlines[0], outlines[1], ours, theirs),
        lambda ours, theirs: _in_place(outlines[0], outlines[1], ours, theirs),
        lambda ours, theirs: _unique(live, env, ours, theirs),
        lambda ours, theirs: _by_rare_words(live, env, ours, theirs),
        lambda ours, theirs: _common(live, env, ours, theirs),
        lambda ours, theirs: _common(outlines[0], outlines[1], ours, theirs),
        lambda ours, theirs: _nearest(live, env, ours, theirs),
    ]
    pairs: list[_Pair] = []
    for way in ways:
        pairs = sorted(pairs + [pair for gap in _gaps(pairs, len(live), len(env)) for pair in way(*gap)])
    return pairs


def _gaps(pairs: Sequence[_Pair], length: int, env_length: int) -> Iterator[tuple[range, range]]:
    """The lines of both sides between each two pairs, where both have some."""
    start = env_start = 0
    for end, env_end in (*pairs, (length, env_length)):
        if start < end and env_start < env_end:
            yield range(start, end), range(env_start, env_end)
        start, env_start = end + 1, env_end + 1


def _in_place(live: Sequence[str], env: Sequence[str], ours: range, theirs: range) -> list[_Pair]:
    is_alike = live[ours.start : ours.stop] == env[theirs.start : theirs.stop]
    return list(zip(ours, theirs, strict=True)) if is_alike else []


def _unique(live: Sequence[str], env: Sequence[str], ours: range, theirs: range) -> list[_Pair]:
    """The lines that each side has once, as in a patience diff."""
    counts, env_counts = Counter(live[at] for at in ours), Counter(env[at] for at in theirs)
    places = {env[at]: at for at in theirs if env_counts[env[at]] == 1 == counts[env[at]]}
    return _ascending({places[live[at]]: at for at in ours if live[at] in places})


def _by_rare_words(live: Sequence[str], env: Sequence[str], ours: range, theirs: range) -> list[_Pair]:
    """A log's lines have one outline and their own ids, but a word such as `order-17` stands once on each side."""
    if len(ours) == len(theirs) == 1:
        return []
    words, env_words = _rare_words(live, ours), _rare_words(env, theirs)
    votes = Counter((at, env_words[word]) for word, at in words.items() if word in env_words)
    best = dict(pair for pair, _ in reversed(votes.most_common()))
    return _ascending({best[at]: at for at in ours if at in best})


def _rare_words(lines: Sequence[str], stretch: range) -> dict[str, int]:
    """The line of each word that only one line has."""
    places: dict[str, int] = {}
    for at in stretch:
        for word in _WORD.findall(lines[at]):
            places[word] = at if places.get(word, at) == at else -1
    return {word: at for word, at in places.items() if at >= 0}


def _ascending(partners: dict[int, int]) -> list[_Pair]:
    """The longest run of pairs that do not cross. `partners` has the environment's lines as keys, in our order."""
    ends: list[int] = []
    before: dict[int, int | None] = {}
    for place in partners:
        length = bisect_left(ends, place)
        before[place] = ends[length - 1] if length else None
        ends[length : length + 1] = [place]
    run, last = [], ends[-1] if ends else None
    while last is not None:
        run.append((partners[last], last))
        last = before[last]
    return run


def _common(live: Sequence[str], env: Sequence[str], ours: range, theirs: range) -> list[_Pair]:
    """The equal lines at both ends, and those between them if they are few."""
    pairs = []
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        while ours and theirs and live[ours[end]] == env[theirs[end]]:
            pairs.append((ours[end], theirs[end]))
            ours, theirs = ours[rest], theirs[rest]
    if 1 < len(ours) * len(theirs) <= _MOST_COMPARISONS:
        matcher = SequenceMatcher(None, [live[at] for at in ours], [env[at] for at in theirs], autojunk=False)
        pairs += [(ours[a + n], theirs[b + n]) for a, b, size in matcher.get_matching_blocks() for n in range(size)]
    return pairs


def _nearest(live: Sequence[str], env: Sequence[str], ours: range, theirs: range) -> list[_Pair]:
    """Every line of the shorter side gets a partner. The other side's spare lines lie where the most words agree."""

    def shared(one: int, other: int) -> int:
        return len({*_WORD.findall(live[one])} & {*_WORD.findall(env[other])})

    from_start = list(zip(ours, theirs, strict=False))
    if len(ours) == len(theirs):
        return from_start
    from_end = list(zip(reversed(ours), reversed(theirs), strict=False))[::-1]
    best = gain = cut = 0
    for at, (early, late) in enumerate(zip(from_start, from_end, strict=True), 1):
        gain += shared(*early) - shared(*late)
        if gain >= best:
            best, cut = gain, at
    return from_start[:cut] + from_end[cut:]
