"""How an entry finds its step again after the probe was recorded anew or gained steps.

Ordinals, ids and clocks all move, so none of them names a step. Its request with ids and clocks masked does, and
digests of its answer and its neighbours tell steps with equal requests apart.
"""

from __future__ import annotations

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pytest_envfidelity.compare.results import Step
from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.clocks import ISO_TIME
from pytest_envfidelity.core.forms import form_fields
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.patterns import UUID
from pytest_envfidelity.core.text import cut
from pytest_envfidelity.core.urls import decode_segment
from pytest_envfidelity.redaction.names import is_secret_name
from pytest_envfidelity.redaction.placeholders import PLACEHOLDER, REDACTED
from pytest_envfidelity.redaction.redactor import Redactor

ID_NAME = re.compile(r"(?:^|[_-])(?i:id|uid|uuid|guid|pk)s?$|[a-z](?:Id|ID|Uuid)s?$")
_WRITTEN_DATE = r"[A-Z][a-z]{2}, \d\d? [A-Z][a-z]{2} \d{4}"
_WHOLE = re.compile(f"{ISO_TIME.pattern}|{_WRITTEN_DATE}|{UUID.pattern}")
_WORD = re.compile(r"[A-Za-z0-9]+")
_VERSION = re.compile(r"v\d{1,2}")
_PROSE = re.compile(r"[A-Z]?[a-z]+(?:[A-Z][a-z]{2,})*(?:Id|ID|By|At)?|[A-Z]+|[A-Za-z]{1,7}")


class Anchor(NamedTuple):
    """Short digests, written as one dotted string."""

    sent: str
    answer: str
    """Of the recorded answer's words, in any order."""
    order: str
    """Of the same words in their order."""
    before: str
    after: str
    later: str
    """How many later steps make the same request. Steps inserted earlier leave that unchanged."""

    def __str__(self) -> str:
        return ".".join(self)


class Place(NamedTuple):
    request: str
    """The masked request line."""
    anchor: Anchor | None
    """None in an entry that a person wrote."""


def places_of(steps: Sequence[Step]) -> list[Place]:
    """The place of each step of one probe."""
    ids = frozenset(
        value for step in steps if step.exchange.answer for value in _ids_in(step.exchange.answer.body.value)
    )
    lines = [_request_line(step, ids) for step in steps]
    sent = [digest(sorted(_body_words(step.exchange.call.body, ids)) if step.exchange.call else []) for step in steps]
    requests = ["", *(digest([line, body]) for line, body in zip(lines, sent, strict=True)), ""]
    later = Counter(requests)
    places = []
    for index, step in enumerate(steps):
        words = _body_words(step.exchange.answer.body, ids) if step.exchange.answer else []
        before, own, after = requests[index : index + 3]
        later[own] -= 1
        anchor = Anchor(sent[index], digest(sorted(words)), digest(words), before, after, str(later[own]))
        places.append(Place(without_secrets(lines[index]), anchor))
    return places


def pair_places(wanted: Sequence[Place], places: Sequence[Place]) -> dict[int, int]:
    """For each index in `places` that one of `wanted` names, the index of that one. Surer matches go first."""
    pairs: dict[int, int] = {}
    waiting = dict(enumerate(wanted))
    for fields in _MATCHES:
        free: dict[tuple[str, ...] | None, list[int]] = defaultdict(list)
        for index in reversed(range(len(places))):
            if index not in pairs:
                free[_key(places[index], fields)].append(index)
        for number, place in list(waiting.items()):
            key = _key(place, fields)
            if key and (fields or place.anchor is None) and free[key]:
                pairs[free[key].pop()] = number
                del waiting[number]
    return pairs


_MATCHES: tuple[tuple[str, ...], ...] = (
    ("sent", "answer", "before", "after", "later"),
    ("sent", "before", "after", "later"),
    ("sent", "answer", "after", "later"),
    ("sent", "answer", "before", "after"),
    ("sent", "answer", "later"),
    ("sent", "answer", "before"),
    ("sent", "answer"),
    ("sent", "after", "later"),
    ("sent", "before"),
    ("sent", "later"),
    ("sent",),
    ("before", "after"),
    ("answer", "later"),
    (),
)


def _key(place: Place, fields: tuple[str, ...]) -> tuple[str, ...] | None:
    if fields and place.anchor is None:
        return None
    return (place.request, *(getattr(place.anchor, field) for field in fields))


def masked(text: str, ids: frozenset[str] = frozenset()) -> str:
    """`text` with a star for whatever another recording might spell otherwise."""
    if text in ids:
        return "*"
    return _WORD.sub(lambda word: word[0] if _is_stable(word[0], ids) else "*", _WHOLE.sub("*", text))


def _is_stable(word: str, ids: frozenset[str]) -> bool:
    return word not in ids and bool(_PROSE.fullmatch(word) or _VERSION.fullmatch(word))


def _request_line(step: Step, ids: frozenset[str]) -> str:
    call = step.exchange.call
    if call is None:
        return ""
    path = "/".join(masked(decode_segment(segment), ids) for segment in call.segments)
    query = "&".join(f"{name}={REDACTED if is_secret_name(name) else masked(value, ids)}" for name, value in call.query)
    return cut(f"{call.method} /{path}" + (f"?{query}" if query else ""), 200)


def without_secrets(request: str) -> str:
    """For a password that is a word, as in `?pw=swordfish`. An earlier release wrote such a line as it was."""
    return PLACEHOLDER.sub(REDACTED, Redactor().text(request)) if "=" in request else request


def _ids_in(value: Json, named: bool = False) -> Iterator[str]:
    """Random ids that happen to have no digit, and so could pass for words."""
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _ids_in(member, bool(ID_NAME.search(key)))
    elif isinstance(value, list):
        for item in value:
            yield from _ids_in(item, named)
    elif named and isinstance(value, str) and len(value) >= 6 and not value.islower():
        yield value


def _body_words(body: Body, ids: frozenset[str]) -> list[str]:
    fields = form_fields(body)
    return list(_words(body.value if fields is None else dict(fields), ids))


def _words(value: Json, ids: frozenset[str]) -> Iterator[str]:
    if isinstance(value, dict):
        for key, member in value.items():
            yield masked(key, ids)
            if not is_secret_name(key):
                yield from _words(member, ids)
    elif isinstance(value, list):
        for item in value:
            yield from _words(item, ids)
    elif isinstance(value, str):
        yield masked(value, ids)
    elif isinstance(value, bool):
        yield str(value)


def digest(words: list[str]) -> str:
    return hashlib.sha256(jsonvalue.dumps(words)).hexdigest()[:6]
