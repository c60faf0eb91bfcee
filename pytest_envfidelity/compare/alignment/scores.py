"""How well two calls go together. The alignment is the pairing in order with the highest sum."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from pytest_envfidelity.compare.alignment.partners import Partners
from pytest_envfidelity.compare.alignment.shape import Shape, looks_like_id

SAME_WORDS = 1000
"""Well above twice the score of calls with other words: one true pair outweighs the two that a shift would make."""
_OTHER_WORDS = 150
_WRITE = 20
"""A read may come on either side of a write, so a tie between the two goes to the write."""
_IDS_AGREE = 0.1
_IDS_CLASH = 0.3


class Scorer:
    def __init__(self, left: Sequence[Shape], right: Sequence[Shape], names: Collection[str]) -> None:
        """`names` are the texts in the right side's answers: a word in a path may be an id if it is among them."""
        ours, theirs = ({segment for shape in side for segment in shape.segments} for side in (left, right))
        self._shared = ours & theirs
        self._names = names
        self._id_like = {segment for segment in ours | theirs if looks_like_id(segment)}
        self.partners: Partners | None = None

    def score(self, one: Shape, other: Shape) -> int:
        """0 if the two cannot be the same step."""
        words = self._by_words(one, other)
        if not words or not one.ids or self.partners is None:
            return words
        places = one.ids.keys() & other.ids.keys()
        verdicts = [self.partners.agree(one.ids[place], other.ids[place]) for place in places]
        return _weighted(words, verdicts)

    def score_translated(self, recorded: Shape, sent: Shape, other: Shape) -> int:
        """The score of a call that was sent with some ids translated: these are known, not guessed."""
        assert self.partners is not None
        verdicts = [
            each == other.ids[place] if each != recorded.ids.get(place) else self.partners.agree(each, other.ids[place])
            for place, each in sent.ids.items()
            if place in other.ids
        ]
        words = max(self._by_words(sent, other), self._by_words(recorded, other))
        # Just above what the same words can score without translation, so that it settles a tie.
        return _weighted(words, verdicts) + (words > 0 and sent == other) * 10

    def _by_words(self, one: Shape, other: Shape) -> int:
        if one.route != other.route:
            return 0
        for index, (ours, theirs) in enumerate(zip(one.segments, other.segments, strict=True)):
            if ours != theirs and not self._may_be_ids(ours, theirs, index):
                return 0
        if one.words == other.words:
            return SAME_WORDS if one.route[0] == "GET" else SAME_WORDS + _WRITE
        shared = len(one.words & other.words)
        return _OTHER_WORDS + _OTHER_WORDS * shared // (len(one.words) + len(other.words) - shared)

    def _may_be_ids(self, ours: str, theirs: str, index: int) -> bool:
        if not self._shared.isdisjoint(word for word in (ours, theirs) if word not in self._id_like):
            return False
        if theirs in self._id_like:
            return ours in self._id_like or _alike_in_length(ours, theirs)
        return (index > 0 and theirs in self._names) or (ours in self._id_like and _alike_in_length(ours, theirs))


def _alike_in_length(one: str, other: str) -> bool:
    """One short random id in several happens to look like a word."""
    return len(one) == len(other) >= 5 and one.isalnum() and other.isalnum() and not (one.isdigit() or other.isdigit())


def _weighted(words: int, verdicts: list[bool | None]) -> int:
    if not words or not verdicts:
        return words
    clashes = verdicts.count(False)
    if clashes:
        return round(words * _IDS_CLASH * (1 - clashes / len(verdicts) / 2))
    return round(words * (1 + _IDS_AGREE * verdicts.count(True) / len(verdicts)))
