"""Where the values in paths also turn up in bodies."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.forms import form_fields
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.core.words import words_of
from pytest_envfidelity.manifest.model import Param
from pytest_envfidelity.manifest.templates.pieces import Piece, looks_made_up, piece_of
from pytest_envfidelity.manifest.templates.words import (
    PATH_FIELDS,
    RESERVED,
    WRAPPERS,
    is_classifier,
    noun_of,
)

_DEEPEST = 6
_ENVELOPE_DEPTH = 3
_LONGEST_TAIL = 12


@dataclass(eq=False, slots=True)
class Visit:
    """One recorded call, what its answer showed, and as much of its template as is settled."""

    call: Call
    answer: Answer | None
    pieces: list[Piece] = field(init=False)
    last: int = field(init=False)
    """The index of the last segment, not counting a trailing slash."""
    succeeded: bool = field(init=False)
    template: list[str | Param] = field(default_factory=list)
    echoes: tuple[str, ...] = ()
    """The fields of the answer's own entity that hold the path's last value."""
    mentions: tuple[tuple[str, str], ...] = ()
    """Each of the path's values that the answer holds anywhere, with the field that holds it."""
    tail_starts: tuple[int, ...] = ()
    """From where on the answer repeats the path as one key, slashes included."""
    shape: int = 0
    """Equal for answers with the same members."""
    length: int | None = None
    """Of an answer that is an array."""

    def __post_init__(self) -> None:
        self.pieces = list(map(piece_of, self.call.segments))
        self.last = len(self.pieces) - (2 if len(self.pieces) > 1 and not self.call.segments[-1] else 1)
        self.succeeded = self.answer is not None and self.answer.status < 400

    def tails(self) -> dict[str, int]:
        """Each ending of the path that has several segments, and where it starts."""
        texts = [piece.whole for piece in self.pieces]
        return {"/".join(texts[start:]): start for start in range(max(1, len(texts) - _LONGEST_TAIL), self.last)}


class _Place(NamedTuple):
    """Where a string stands in a body."""

    holder: str
    """The member that holds its object."""
    field: str
    is_own: bool
    """Whether that object is what the call is about, rather than something embedded in it."""
    among_many: bool


class Sightings:
    """Reads every successful exchange once, and notes on each visit what its own answer showed."""

    def __init__(self, visits: Sequence[Visit]) -> None:
        pieces = {piece for visit in visits for piece in visit.pieces}
        self._wanted = {
            text for piece in pieces for spelling in (piece.value, piece.whole) for text in _texts(spelling)
        }
        for visit in {visit.call.path: visit for visit in visits}.values():
            self._wanted.update(visit.tails())
        self._wanted.discard("")
        self._seen: set[str] = set()
        self._fields: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        self._references: set[tuple[str, str]] = set()
        self._repeating: set[tuple[str, str]] = set()
        self._shapes: dict[Hashable, int] = {}
        for visit in visits:
            if visit.succeeded and visit.answer:
                self._read(visit, visit.answer)

    def seen(self, value: str) -> bool:
        return any(text in self._seen for text in _texts(value))

    def identifies(self, value: str, noun: str) -> bool:
        """Whether it tells one `noun` from the others: in a list of them, as one is written, or in a reference."""
        return any(
            (noun, text) in self._references
            or any((noun, name) not in self._repeating for name in self._fields.get((noun, text), ()))
            for text in _texts(value)
        )

    def _read(self, visit: Visit, answer: Answer) -> None:
        noun = _subject(visit)
        received = Body(answer.body.data).value  # a copy, so that a large capture is not held parsed
        visit.shape = self._shapes.setdefault(_shape(received), len(self._shapes) + 1)
        visit.length = len(received) if isinstance(received, list) else None
        found = list(self._find(received))
        self._note(found, noun)
        if visit.call.method != "GET":
            fields = form_fields(visit.call.body)
            self._note(list(self._find(dict(fields) if fields else Body(visit.call.body.data).value)), noun)
            created = piece_of((answer.header("location") or "").rstrip("/").rpartition("/")[2])
            if answer.status == 201 and created.value:
                self._fields[noun, created.value].add("location")
        last = visit.pieces[visit.last]
        own = {*_texts(last.value), *_texts(last.whole)}
        echoes = {place.field for text, place in found if text in own and place.is_own and not place.among_many}
        visit.echoes = tuple(echoes)
        in_path = {text: piece.value for piece in visit.pieces for text in _texts(piece.value)}
        visit.mentions = tuple({(in_path[text], place.field) for text, place in found if text in in_path})
        keys = {text for text, place in found if "/" in text and not PATH_FIELDS.isdisjoint(words_of(place.field)[-1:])}
        visit.tail_starts = tuple(start for tail, start in visit.tails().items() if tail in keys) if keys else ()

    def _note(self, found: list[tuple[str, _Place]], subject: str) -> None:
        once = set()
        for text, place in found:
            self._seen.add(text)
            self._references.add((noun_of(place.field), text))
            if not place.is_own:
                self._fields[noun_of(place.holder), text].add(f"{place.holder}/{place.field}")
                continue
            for noun in (subject, noun_of(place.holder)):
                self._fields[noun, text].add(place.field)
                if (text, place) in once:
                    self._repeating.add((noun, place.field))
            once.add((text, place))

    def _find(self, body: Json) -> Iterator[tuple[str, _Place]]:
        """The strings of a body that some path has too."""
        wanted = self._wanted
        pending: list[tuple[Json, str, int, bool, bool, bool]] = [(body, "", 0, True, False, False)]
        while pending:
            value, holder, depth, is_own, is_item, among_many = pending.pop()
            if isinstance(value, list):
                among_many = among_many or len(value) > 1
                for item in value:
                    if isinstance(item, str) and item in wanted:
                        yield item, _Place(holder, holder, is_own, True)
                    elif isinstance(item, dict):
                        pending.append((item, holder, depth, is_own, True, among_many))
            elif isinstance(value, dict):
                is_envelope = not is_item and "id" not in value and depth < _ENVELOPE_DEPTH
                for name, member in value.items():
                    kind = type(member)
                    if kind is str:
                        if member in wanted and not is_classifier(name):
                            yield member, _Place(holder, name, is_own, among_many)
                    elif (kind is dict or kind is list) and member and depth < _DEEPEST and name.lstrip("_") != "links":
                        wraps = name.lstrip("_") in WRAPPERS
                        inner = (holder or name) if wraps else name
                        pending.append(
                            (member, inner, depth + 1, is_own and (is_envelope or wraps), is_item, among_many)
                        )


def _texts(value: str) -> tuple[str, ...]:
    """Some servers read a plus in a path as a space."""
    return (value, value.replace("+", " ")) if "+" in value else (value,)


def _subject(visit: Visit) -> str:
    """The noun that a call is about: `note` for /notes, /notes/7 and /notes/search."""
    for piece in reversed(visit.pieces):
        if piece.value and piece.value not in RESERVED and not looks_made_up(piece.value):
            return noun_of(piece.value)
    return ""


def _shape(body: Json) -> Hashable:
    if isinstance(body, dict):
        inner = next(iter(body.values())) if len(body) == 1 else None
        return frozenset(body), _shape(inner)
    return ("list", _shape(body[0]) if body else None) if isinstance(body, list) else None
