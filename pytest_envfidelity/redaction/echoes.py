"""Known secrets, wherever a text repeats them and however it spells them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from itertools import groupby

from pytest_envfidelity.redaction.escapes import DEEPEST, unescaped
from pytest_envfidelity.redaction.finder import base64_in
from pytest_envfidelity.redaction.finds import Find
from pytest_envfidelity.redaction.judging import SHORTEST
from pytest_envfidelity.redaction.names import Rank

CUT = "…"

_NAME_END = re.compile(r'\\*"\s*:')
_BROKEN_ESCAPE = re.compile(r"(?:\\u?[0-9a-fA-F]{0,3}|%[0-9a-fA-F]?|&#?\w{0,6})$")
_SHORTEST_PIECE = 4


def folded(text: str) -> str:
    """A form spells a space as a plus, and a careless client leaves a plus as it is."""
    return text.replace(" ", "+")


class Echoes:
    """A secret is looked up by its first characters, so the search does not slow down with their number."""

    def __init__(self, secrets: Mapping[str, str]) -> None:
        """`secrets` has the secret of each folded spelling."""
        self._secrets = secrets
        lengths: dict[str, set[int]] = {}
        for spelling in secrets:
            lengths.setdefault(spelling[:SHORTEST], set()).add(len(spelling))
        self._lengths = {start: sorted(each, reverse=True) for start, each in lengths.items()}
        self._all = "\n".join(secrets)
        self._starts = re.compile(_any_of(sorted(lengths))) if lengths else None

    def in_text(self, text: str, depth: int = 0) -> list[Find]:
        if not self._starts:
            return []
        finds = list(self._spelled_in(text, self._starts))
        if depth < DEEPEST:
            holding = (run for run, decoded in base64_in(text) if self.in_text(decoded, depth + 1))
            finds += (Find(*run.span(), run[0], Rank.CERTAIN) for run in holding)
            if layer := unescaped(text):
                finds += (find.lifted(layer) for find in self.in_text(layer.text, depth + 1))
        return finds

    def _spelled_in(self, text: str, starts: re.Pattern[str]) -> Iterator[Find]:
        searched, position = folded(text), 0
        while found := starts.search(searched, position):
            start, position = found.start(), found.start() + 1
            for length in self._lengths[found[0]]:
                secret = self._secrets.get(searched[start : start + length])
                if secret and start + length <= len(text) and _stands_alone(secret, text, start, start + length):
                    position = start + length
                    yield Find(start, position, secret, Rank.CERTAIN)
                    break

    def holding(self, piece: str) -> str | None:
        """The secret that it is a telling part of."""
        piece = folded(piece)
        if len(piece) < SHORTEST or piece not in self._all:
            return None
        return next((secret for spelling, secret in self._secrets.items() if piece in spelling), None)

    def at_cuts(self, text: str, depth: int = 0) -> list[Find]:
        """The ends of secrets that an excerpt has left beside its `…`."""
        finds = []
        for cut in re.finditer(CUT, text):
            before, after = folded(text[: cut.start()]), folded(text[cut.end() :])
            whole = _BROKEN_ESCAPE.sub("", before)
            edges = before[-_SHORTEST_PIECE:], whole[-_SHORTEST_PIECE:], after[:_SHORTEST_PIECE]
            if not any(len(edge) == _SHORTEST_PIECE and edge in self._all for edge in edges):
                continue
            for spelling, secret in self._secrets.items():
                for head in (before, whole):
                    if length := _overlap(head, spelling):
                        finds.append(Find(len(head) - length, cut.start(), secret, Rank.CERTAIN))
                middle = after.partition(CUT)[0]
                is_inside = len(middle) >= _SHORTEST_PIECE and middle in spelling
                if length := len(middle) if is_inside else _overlap(spelling, after):
                    finds.append(Find(cut.end(), cut.end() + length, secret, Rank.CERTAIN))
        if CUT in text and depth < DEEPEST and (layer := unescaped(text)):
            finds += (find.lifted(layer) for find in self.at_cuts(layer.text, depth + 1))
        return finds


def _stands_alone(secret: str, text: str, start: int, end: int) -> bool:
    """A word or a number is no secret inside a longer one, and a word is none as a member's name."""
    if secret.isdigit() or secret.isalpha():
        before, after = text[start - 1 : start], text[end : end + 1]
        if len(secret) < 16 and (before.isalnum() or after.isalnum() or (secret.isdigit() and before == ".")):
            return False
    return any(map(str.isdigit, secret)) or len(secret) >= 16 or not _NAME_END.match(text, end)


def _overlap(left: str, right: str) -> int:
    """The length of the longest end of `left` with which `right` starts."""
    seed = right[:_SHORTEST_PIECE]
    start = left.find(seed, max(0, len(left) - len(right))) if len(seed) == _SHORTEST_PIECE else -1
    while start >= 0 and not right.startswith(left[start:]):
        start = left.find(seed, start + 1)
    return len(left) - start if start >= 0 else 0


def _any_of(words: list[str]) -> str:
    """A pattern for sorted words of one length, as a tree of their characters."""
    branches = (
        re.escape(first) + _any_of([word[1:] for word in group])
        for first, group in groupby(words, lambda word: word[:1])
    )
    return f"(?:{'|'.join(branches)})" if words[0] else ""
