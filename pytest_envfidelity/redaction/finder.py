"""Every place in a text that may hold a secret, at any depth. Nothing here decides whether it does."""

from __future__ import annotations

import binascii
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from pytest_envfidelity.core.patterns import JSON_STRING
from pytest_envfidelity.redaction.escapes import BACKSLASH, DEEPEST, Unescaped, ways_to_unescape
from pytest_envfidelity.redaction.finds import Find
from pytest_envfidelity.redaction.names import Names, Rank, is_credential_header
from pytest_envfidelity.redaction.places.assignments import assignments_in
from pytest_envfidelity.redaction.places.credentials import narrowed
from pytest_envfidelity.redaction.places.documents import SECRET_MARK, documents_in
from pytest_envfidelity.redaction.places.markup import markup_in
from pytest_envfidelity.redaction.places.tables import columns_in
from pytest_envfidelity.redaction.shapes import cards_in, emails_in, shapes_in

_PERSONAL = {"email": emails_in, "emails": emails_in, "card": cards_in, "cards": cards_in}
_BASE64 = re.compile(r"(?<![\w+/-])[\w+/-]{12,}+={0,2}", re.ASCII)
_URL_SAFE = str.maketrans("-_", "+/")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f]")
_NAMES_LIST = re.compile(r"[:=]\s*$")
# Most strings are words, numbers, times or UUIDs, none of which holds a secret by its own spelling.
_DULL = re.compile(r"[\w ,.-]{0,12}|[0-9a-f-]{32,40}|[0-9]{4}-[0-9T:.Z+ -]{6,28}")
_MOST_LAYERS = 40
_REMEMBERED = 400
"""The longest text whose finds are kept for its next appearance."""


class Finder:
    def __init__(self, keep: frozenset[str], redact: frozenset[str]) -> None:
        self._personal = list(dict.fromkeys(_PERSONAL[name] for name in sorted(redact) if name in _PERSONAL))
        self.names = Names(keep, redact.difference(_PERSONAL))
        self._in_short = lru_cache(maxsize=1 << 14)(self._in_text)
        self._is_quiet = lru_cache(maxsize=1 << 14)(self._is_quiet_string)
        self.in_header = lru_cache(maxsize=4096)(self._in_header)

    def in_text(self, text: str) -> Sequence[Find]:
        if len(text) > _REMEMBERED:
            return self._in_text(text)
        return () if _DULL.fullmatch(text) and not self._personal else self._in_short(text)

    def in_json(self, text: str) -> Sequence[Find]:
        """The same for text that is known to be JSON, most of which need not be taken apart."""
        strings = set(JSON_STRING.findall(text))
        if (
            not self._personal
            and max(map(len, strings), default=0) <= _REMEMBERED
            and all(map(self._is_quiet, strings))
        ):
            return ()
        return [find.moved(-1) for find in self._in_text(f"[{text}]")]  # also if it is one string

    def _is_quiet_string(self, string: str) -> bool:
        text = Unescaped(string[1:-1], BACKSLASH).text if "\\" in string else string[1:-1]
        may_name = len(text) < 100 and not text[:1].isdigit() and "/" not in text
        return not (
            may_name and (self.names.rank(text) or SECRET_MARK.fullmatch(text) or text == "kty")
        ) and not self.in_text(text)

    def _in_header(self, name: str, value: str) -> Sequence[Find]:
        rank = Rank.PLAIN if name.lower().startswith("access-control-") else self.names.rank(name)
        if rank < Rank.USED and is_credential_header(name):
            rank = Rank.USED if rank else Rank.PRIVATE
        whole = Find(len(value) - len(value.lstrip()), len(value.rstrip()), value.strip(), rank, name, in_link=True)
        if rank is Rank.USED:
            return list(narrowed(whole, self.names))
        inner = [find._replace(holder=name) for find in self.in_text(value)]
        return [*inner, *narrowed(whole, self.names)] if rank else inner

    def _in_text(self, text: str, depth: int = 0, seen: set[str] | None = None) -> Sequence[Find]:
        finds: list[Find] = []
        pieces, position = [], 0
        for start, end, inside in documents_in(text, self.names, self.in_text) if '"' in text else ():
            finds += inside
            # Its strings have been searched. A list may still be the value of a name before it, as in GraphQL.
            if text[start] == "{" or not _NAMES_LIST.search(text, max(0, start - 4), start):
                pieces += [text[position:start], "{" + " " * (end - start - 1)]
                position = end
        rest = "".join([*pieces, text[position:]])
        finds += self._in_plain_text(rest)
        for layer in ways_to_unescape(rest) if depth < DEEPEST else ():
            seen = set() if seen is None else seen
            if layer.text not in seen and len(seen) < _MOST_LAYERS:
                seen.add(layer.text)
                finds += (find.lifted(layer) for find in self._in_text(layer.text, depth + 1, seen))
        if pieces:  # a value that holds JSON is all of it
            return [find._replace(value=text[find.start : find.end]) if "{  " in find.value else find for find in finds]
        return finds

    def _in_plain_text(self, text: str) -> Iterator[Find]:
        yield from shapes_in(text)
        if ":" in text or "=" in text or " is" in text or "--" in text:
            yield from assignments_in(text, self.names)
        if "\n" in text:
            yield from columns_in(text, self.names)
        if "<" in text:
            yield from markup_in(text, self.names)
        for search in self._personal:
            yield from search(text)
        for run, decoded in base64_in(text):
            if any(Rank.SURE <= find.rank <= Rank.CERTAIN and len(find.value) > 5 for find in self.in_text(decoded)):
                yield Find(*run.span(), run[0], Rank.CERTAIN)


def base64_in(text: str) -> Iterator[tuple[re.Match[str], str]]:
    """Each run of base64 that holds text, with that text."""
    for run in _BASE64.finditer(text):
        if run[0].islower() or run[0].isdigit():  # a slug, a path or hex
            continue
        try:
            decoded = binascii.a2b_base64(run[0].translate(_URL_SAFE) + "==").decode()
        except ValueError:
            continue
        if not _CONTROL.search(decoded):
            yield run, decoded


finder_for = lru_cache(maxsize=4)(Finder)
"""Redactors with the same options share what a finder remembers."""
