"""What each side was sent. A value that the caller chose comes back as that side was sent it, and so does its hash."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterator
from functools import lru_cache
from typing import NamedTuple

from pytest_envfidelity.compare.inferred.digests import Digests
from pytest_envfidelity.compare.inferred.entities import Route, is_rpc_call, segment_kind
from pytest_envfidelity.compare.inferred.names import field_named, kind_named, without_operators
from pytest_envfidelity.compare.inferred.spots import CHUNK
from pytest_envfidelity.compare.inferred.time.clocks import CLOCK, MAY_HOLD_CLOCK, read_clock
from pytest_envfidelity.compare.reading import Scene
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import SAFE_METHODS, Call
from pytest_envfidelity.core.urls import decode_segment
from pytest_envfidelity.trees.formats import tree_of
from pytest_envfidelity.trees.leaves import TEXT

_PUNCTUATION = re.compile(r"[\W_]+")
SHORTEST_CODE, _SHORTEST_NUMBER, _LONGEST_CODE = 6, 7, 256
"""Nothing shorter tells by itself that it is the value which was sent."""
_SCANNED = 65536
_LARGEST_NUMBER = 10**40


class Leaf(NamedTuple):
    """One value of a request."""

    subject: str
    """What it is said to be, in the same words for `user_id`, `user`, `user.id` and `/users/…`."""
    text: str
    in_path: bool = False


class Echo(NamedTuple):
    """A value of the application's request, and what the environment got in its place."""

    live: str
    env: str
    ordinal: int
    is_own: bool = False
    """The environment is a recording, whose caller chose another value."""

    @property
    def objection(self) -> str:
        return f"step {self.ordinal} sent this value, and it must come back as that side was sent it"


def subject_of(name: str, owner: str) -> str:
    """`owner` is the kind of the object that holds the field."""
    field = _field_of(name)
    return field[0] or owner if field[1] else field[0]


@lru_cache(maxsize=8192)
def _field_of(name: str) -> tuple[str, bool]:
    field = field_named(without_operators(name) or name, True)
    is_id = field.role == "id" and not field.column
    return field.kind if is_id else f"{field.kind} {field.column}".strip(), is_id


def leaves_of(call: Call, route: Route) -> dict[Hashable, Leaf]:
    """By their places in the request."""
    leaves: dict[Hashable, Leaf] = {}
    kind = ""
    for at, segment in enumerate(map(decode_segment, call.segments) if route.values else ()):
        if segment in route.values:
            leaves[at] = Leaf(kind, segment, in_path=True)
        else:
            kind = segment_kind(segment) or kind
    for at, (name, value) in enumerate(call.query):
        leaves[name, at] = Leaf(subject_of(name, route.kind), value)
    leaves.update(_json_leaves(tree_of(call.body), ("",), "", route.kind))
    return leaves


def _json_leaves(value: Json, place: tuple[Hashable, ...], name: str, owner: str) -> Iterator[tuple[Hashable, Leaf]]:
    kind = type(value)
    if kind is dict:
        if TEXT in value:
            yield from _json_leaves(value[TEXT], (*place, TEXT), name, owner)
        owner = kind_named(name) or owner
        for key, member in value.items():
            if key != TEXT and not (key == "id" and is_rpc_call(value)):
                yield from _json_leaves(member, (*place, key), key, owner)
    elif kind is list:
        for index, item in enumerate(value):
            yield from _json_leaves(item, (*place, index), name, owner)
    elif (text := text_of(value)) is not None:
        yield place, Leaf(subject_of(name, owner), text)


def text_of(value: Json) -> str | None:
    kind = type(value)
    if kind is str:
        return str(value)
    return str(value) if isinstance(value, float) or (kind is int and abs(value) < _LARGEST_NUMBER) else None


class Sent:
    """The requests of one probe run."""

    def __init__(self) -> None:
        self.digests = Digests()
        self._by_step: dict[int, dict[tuple[str, str], list[Echo]]] = {}
        self._stored: dict[tuple[str, str, str], Echo] = {}
        self._codes: dict[str, Echo] = {}
        self._instants: dict[float, Echo] = {}
        self.texts: set[str] = set()
        """Every value of the application's requests, and the codes in them."""

    def add(self, scene: Scene, route: Route, was_given: Callable[[str], bool]) -> None:
        """`was_given` says whether an earlier answer had the value, which then is not the caller's."""
        if scene.ordinal in self._by_step:
            return
        by_subject = self._by_step[scene.ordinal] = {}
        call, asked = scene.call, scene.env.facts.asked or scene.sent
        ours = leaves_of(call, route)
        sent = ours if scene.sent is call else _as_sent(scene.sent, call, route)
        theirs = sent if asked is scene.sent else _as_sent(asked, call, route)
        is_stored = call.method not in SAFE_METHODS and scene.live.status < 400
        self.digests.add(call.body.data, asked.body.data)
        for place, (subject, live, in_path) in ours.items():
            translated = sent[place].text if place in sent else None
            env = theirs[place].text if place in theirs else translated
            if env is None:
                continue
            echo, is_callers = Echo(live, env, scene.ordinal, translated == live != env), not was_given(live)
            if is_callers or not read_clock(live):
                by_subject.setdefault((subject, live), []).append(echo)
                self.texts.add(live)
            if is_callers and translated == live:
                self._remember(echo, was_given)
                if is_stored and not in_path and subject != route.kind:
                    self._stored[route.kind, subject, live] = echo

    def under(self, subject: str, live: str, ordinal: int, kind: str) -> list[Echo]:
        """The value as this step sent it under that name, or else as an earlier write of this kind did."""
        stored = self._stored.get((kind, subject, live))
        earlier = [stored] if stored and stored.ordinal <= ordinal else []
        return self._by_step.get(ordinal, {}).get((subject, live), earlier)

    def code(self, live: str, ordinal: int) -> Echo | None:
        """A value that is too particular to be there by chance, in any case and with any punctuation."""
        echo = self._codes.get(folded(live)) if self._codes and len(live) <= _LONGEST_CODE else None
        return echo if echo and echo.ordinal <= ordinal else None

    def instant(self, live: float, ordinal: int) -> Echo | None:
        echo = self._instants.get(live)
        return echo if echo and echo.ordinal <= ordinal else None

    def _remember(self, echo: Echo, was_given: Callable[[str], bool]) -> None:
        self.digests.add(echo.live, echo.env)
        ours, theirs = _pieces(echo.live), _pieces(echo.env) if echo.is_own else None
        for live, env in zip(ours, theirs or ours, strict=True) if theirs is None or len(ours) == len(theirs) else ():
            piece = Echo(live, env, echo.ordinal, live != env)
            if was_given(live):
                continue
            if clock := read_clock(live):
                self._instants.update(dict.fromkeys(clock.instants, piece))
            elif _is_particular(live):
                self._codes.setdefault(folded(live), piece)


def folded(text: str) -> str:
    return (text if text.isalnum() else _PUNCTUATION.sub("", text)).lower()


def _as_sent(sent: Call, recorded: Call, route: Route) -> dict[Hashable, Leaf]:
    """Its path has other values in the same places."""
    pairs = zip(recorded.segments, sent.segments, strict=False)
    values = tuple(decode_segment(env) for live, env in pairs if decode_segment(live) in route.values)
    return leaves_of(sent, route._replace(values=values))


def _pieces(text: str) -> list[str]:
    """The value, and the times and codes inside it: a link, a query language or a document holds several."""
    if text.isalnum() or read_clock(text):
        return [text]
    scanned = text[:_SCANNED]
    clocks = CLOCK.findall(scanned) if MAY_HOLD_CLOCK.search(scanned) else []
    return [text, *clocks, *(chunk for chunk in CHUNK.findall(scanned) if not chunk.isalpha() and chunk != text)]


def _is_particular(text: str) -> bool:
    plain = folded(text) if len(text) <= _LONGEST_CODE else ""
    return len(plain) >= (_SHORTEST_NUMBER if plain.isdigit() else SHORTEST_CODE)
