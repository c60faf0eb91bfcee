"""The parts in which two long texts differ, such as the wrong elements of a page or the wrong cells of an export."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby, pairwise, takewhile

from pytest_envfidelity.core.excerpts import common_start
from pytest_envfidelity.core.text import counted
from pytest_envfidelity.report.known.anchors import digest
from pytest_envfidelity.report.known.sketches import Word, written

_MOST_PARTS = 100
_WORDS_BEFORE = 10
_MARGIN = 1000
_SEGMENT_ENDS = ("\n", ">", ".")
_MOST_SEGMENTS_ALIGNED = 5000
"""Aligning takes quadratic time. Longer stretches count as one part."""

_Part = tuple[range, range]


def without_equal_lines(live: str, env: str) -> tuple[str, str]:
    """Reading words is slow, and most of a large export is right. A margin stays, for the words before a part."""
    start = live.rfind("\n", 0, max(0, common_start(live, env) - _MARGIN)) + 1
    live, env = live[start:], env[start:]
    shared = common_start(live[::-1], env[::-1])
    end = live.find("\n", len(live) - shared + 2 * _MARGIN)
    return (live, env) if end < 0 else (live[:end], env[: len(env) - (len(live) - end)])


def differing_parts(live: Sequence[Word], env: Sequence[Word]) -> list[dict[str, str]]:
    """Each with the application's words before it, and both sides' words."""
    found = list(_parts(live, env, _trimmed(live, env, (range(len(live)), range(len(env))))))
    parts = [
        {
            "after": written(live[max(0, ours.start - _WORDS_BEFORE) : ours.start]),
            "live": written(live[ours.start : ours.stop]),
            "env": written(env[theirs.start : theirs.stop]),
        }
        for ours, theirs in found[:_MOST_PARTS]
    ]
    if rest := found[_MOST_PARTS:]:
        outlines = digest([env[index].outline for _, theirs in rest for index in theirs])
        parts.append({"after": "", "live": "", "env": f"{counted(len(rest), 'more part')}, digest {outlines}"})
    return parts


def _parts(live: Sequence[Word], env: Sequence[Word], part: _Part) -> Iterator[_Part]:
    for ours, theirs in (_trimmed(live, env, each) for each in _aligned(live, env, part)):
        if len(ours) != len(theirs):
            yield ours, theirs
            continue
        pairs = zip(ours, theirs, strict=True)
        for same, group in groupby(pairs, lambda pair: live[pair[0]].fits(env[pair[1]])):
            if not same:
                run = list(group)
                yield range(run[0][0], run[-1][0] + 1), range(run[0][1], run[-1][1] + 1)


def _trimmed(live: Sequence[Word], env: Sequence[Word], part: _Part) -> _Part:
    """Without the words that both sides start and end with."""
    ours, theirs = part

    def alike(ones: Iterable[int], others: Iterable[int]) -> int:
        return sum(takewhile(bool, (live[one].fits(env[other]) for one, other in zip(ones, others, strict=False))))

    start = alike(ours, theirs)
    end = alike(reversed(ours[start:]), reversed(theirs[start:]))
    return range(ours.start + start, ours.stop - end), range(theirs.start + start, theirs.stop - end)


def _aligned(live: Sequence[Word], env: Sequence[Word], part: _Part) -> Iterator[_Part]:
    """Lines, elements and sentences that belong together."""
    ours, theirs = _cuts(live, part[0]), _cuts(env, part[1])
    if len(ours) == len(theirs) or max(len(ours), len(theirs)) > _MOST_SEGMENTS_ALIGNED:
        changes = [("", 0, len(ours) - 1, 0, len(theirs) - 1)]
    else:
        changes = [*SequenceMatcher(None, _segments(live, ours), _segments(env, theirs)).get_opcodes()]
    for _, start, end, env_start, env_end in changes:
        if end - start == env_end - env_start:
            for one, other in zip(range(start, end), range(env_start, env_end), strict=True):
                yield range(ours[one], ours[one + 1]), range(theirs[other], theirs[other + 1])
        else:
            yield range(ours[start], ours[end]), range(theirs[env_start], theirs[env_end])


def _cuts(row: Sequence[Word], span: range) -> list[int]:
    return [span.start, *(index + 1 for index in span if row[index].text in _SEGMENT_ENDS), span.stop]


def _segments(row: Sequence[Word], cuts: list[int]) -> list[tuple[str, ...]]:
    return [tuple(word.outline for word in row[start:end]) for start, end in pairwise(cuts)]
