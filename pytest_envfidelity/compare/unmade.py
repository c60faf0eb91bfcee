"""Entities that the application made and the environment did not. There, their recorded ids may be a stranger's."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from pytest_envfidelity.core.forms import form_fields
from pytest_envfidelity.core.jsonvalue import CONTAINERS, Json
from pytest_envfidelity.core.messages import Answer, Call, is_write
from pytest_envfidelity.core.urls import decode_segment
from pytest_envfidelity.core.words import word_set

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_PLURAL = re.compile(r"(?:ies|(?<=[xh])es|(?<=ss)es|(?<!s)s)$")
_IDS = word_set("id uuid guid pk uid gid oid")
_NAMES = word_set("key slug name number iid index code")
_RELATIONS = word_set("parent child target source from to related include")
_VAGUE = word_set("""
    api v rest json data item result object record attribute variable input param filter where in eq query mutation
    create add new insert make update edit patch put set delete remove destroy bulk batch rpc graphql by
""")
_PIECE = re.compile(r"[^\s,;|()\[\]{}'\":=/.]+")
_NAMED_IN_TEXT = re.compile(r"""(?<!\w)(\w++)(?:\\?"?\s*+[:=]\s*+\[?\\?["']?|>)([\w-]++)""")
_UNIQUE = re.compile(r"(?=.*\d)[\w=-]{12,}")


@dataclass(frozen=True)
class _Entity:
    kinds: frozenset[str]
    """The words by which requests may call it: `note` for `POST /notes` and for `createNote`."""
    ordinal: int
    made_as: str | None
    """Its id, if the environment did make it."""


class Unmade:
    """Give it every step in turn: `objection` before the call, and `note` after it."""

    def __init__(self) -> None:
        self._entities: dict[str, list[_Entity]] = {}
        self._unread: list[tuple[Call, Answer]] = []
        self._shown: dict[str, set[str]] = {}

    def objection(self, recorded: Call, sent: Call) -> str | None:
        """Why this write must not be sent. `sent` has the environment's ids, as far as they are known."""
        if not self._entities or not is_write(recorded):
            return None
        for value, kinds, is_address in _mentions(recorded):
            for entity in self._entities.get(value, ()):
                if not (kinds & entity.kinds or kinds & _RELATIONS or _UNIQUE.fullmatch(value)):
                    continue
                if entity.made_as is None:
                    return f"Not sent: record {entity.ordinal} did not make the entity {value} that this write names."
                own = [each for each, words, _ in _mentions(sent) if words == kinds]
                if is_address and kinds & entity.kinds and value in own and entity.made_as not in own:
                    return f"Not sent: record {entity.ordinal} made {value} as {entity.made_as}, which was not mapped."
        return None

    def note(self, ordinal: int, call: Call, live: Answer | None, env: Answer | None) -> None:
        if live is None or live.status >= 400:
            return
        if is_write(call) and call.method != "DELETE":
            failed = env is None or env.status >= 400 or env.status // 100 > live.status // 100
            theirs = {} if failed or env is None else {place: value for place, value, _ in _identities(call, env)}
            for place, value, kinds in (*_identities(call, live), *(_chosen(call, live) if failed else ())):
                made_as = theirs.get(place)
                is_same = made_as == value or (made_as is None and bool(theirs) and live.status < 300)
                if (not is_same or value in self._entities) and self._is_new(call, live, value, kinds):
                    others = [each for each in self._entities.get(value, ()) if not each.kinds & kinds]
                    self._entities[value] = others if is_same else [*others, _Entity(kinds, ordinal, made_as)]
        self._unread.append((call, live))

    def _is_new(self, call: Call, live: Answer, value: str, kinds: frozenset[str]) -> bool:
        """An update answers with its entity too."""
        if live.status == 201:
            return True
        if call.method == "PATCH" or value in map(decode_segment, call.segments):
            return False
        for earlier_call, answer in self._unread:
            for _, shown, words in _identities(earlier_call, answer):
                self._shown.setdefault(shown, set()).update(words)
        self._unread.clear()
        return kinds.isdisjoint(self._shown.get(value, ()))


def _identities(call: Call, answer: Answer) -> Iterator[tuple[str, str, frozenset[str]]]:
    """The place, value and kinds of each id that the answer gives an entity of its own."""
    kinds = _collection(call.segments) | (_operation(call) if "jsonrpc" in _members(call) else frozenset())
    segments = [part for part in (answer.header("location") or "").partition("?")[0].split("/") if part]
    at = next((at for at in reversed(range(1, len(segments))) if not segments[at].isalpha()), len(segments) - 1)
    if at > 0 and (answer.status == 201 or any(map(str.isdigit, segments[at]))):
        yield "location", decode_segment(segments[at]), kinds | _words(segments[at - 1])
    value = answer.body.value
    if answer.body.kind == "json":
        yield from _own_ids(value if isinstance(value, CONTAINERS) else {"id": value}, "", kinds)


def _own_ids(value: Json, place: str, kinds: frozenset[str]) -> Iterator[tuple[str, str, frozenset[str]]]:
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _own_ids(item, f"{place}/{index}", kinds)
    elif isinstance(value, dict):
        ids = [
            (f"{place}/{key}", str(member), kinds)
            for key, member in value.items()
            if type(member) in (str, int) and member != "" and _is_own_id(key, kinds)
            if not (key == "id" and "jsonrpc" in value)
        ]
        yield from ids
        for key, member in value.items():
            if isinstance(member, list) and ids:  # an order's lines are made with it, and its customer is not
                yield from _own_ids(member, f"{place}/{key}", _words(key))
            elif isinstance(member, CONTAINERS) and not ids:
                yield from _own_ids(member, f"{place}/{key}", kinds | _words(key))
            elif key == "result" and "jsonrpc" in value and type(member) in (str, int):
                yield f"{place}/{key}", str(member), kinds


@lru_cache(maxsize=4096)
def _is_own_id(key: str, kinds: frozenset[str]) -> bool:
    """`id` or `slug`, also as `note_id` in a note."""
    *owner, last = _all_words(key) or ("",)
    return (last in _IDS or last in _NAMES) and (not owner or owner[-1] in (*kinds, "object", "document"))


def _chosen(call: Call, live: Answer) -> Iterator[tuple[str, str, frozenset[str]]]:
    """The name that the caller gave it, as in `PUT /buckets/photos`."""
    if live.status != 201:
        return
    segments = [decode_segment(segment) for segment in call.segments if segment]
    if call.method != "POST" and segments:
        yield "", segments[-1], _collection(tuple(segments[:-1]))
    else:
        sent = call.body.value if call.body.kind == "json" else dict(form_fields(call.body) or ())
        yield from _own_ids(sent, "sent", _collection(call.segments))


def _mentions(call: Call) -> Iterator[tuple[str, frozenset[str], bool]]:
    """Each value that may name an entity, the kinds that it may be of, and whether it is in the path."""
    segments = tuple(map(decode_segment, call.segments))
    for at, segment in enumerate(segments):
        pieces = _PIECE.findall(segment)  # 5.json, 4,5 and Notes(5)
        kinds = _collection(segments[:at]) | (_words(pieces[0]) if "(" in segment and pieces else frozenset())
        for value in {segment, *pieces, *re.findall(r"^\d+(?=-[A-Za-z]{2})", segment)}:
            yield value, kinds, True
    own = _collection(segments)
    for name, text in (*call.query, *(form_fields(call.body) or ())):
        yield from _in_value(name, text, own)
    if call.body.kind == "json":
        yield from _in_value("id", call.body.value, own | _operation(call))
    elif call.body.kind == "text" and form_fields(call.body) is None:
        yield from _in_value("query", call.body.value, own)


def _in_value(name: str, value: Json, owner: frozenset[str]) -> Iterator[tuple[str, frozenset[str], bool]]:
    if isinstance(value, dict):
        owner |= _words(name) | _words(str(value.get("type", "")))
        for key, member in value.items():
            yield from _in_value(key, member, owner)
    elif isinstance(value, list):
        for item in value:
            yield from _in_value(name, item, owner)
    elif name == "query" and isinstance(value, str):
        for key, text in _NAMED_IN_TEXT.findall(value):
            yield from _in_value(key if key != "query" else "", text, owner | _words(value))
    elif type(value) in (str, int):
        text, kinds = str(value), _words(name)
        if text.startswith(("/", "http")):
            yield from _mentions(Call("GET", text))
        is_id = not _IDS.isdisjoint(_all_words(name))
        for piece in {text, *(_PIECE.findall(text) if is_id else ())}:
            yield piece, kinds or owner, False


def _operation(call: Call) -> frozenset[str]:
    """What a GraphQL or JSON-RPC request says that it acts on."""
    sent = _members(call)
    return _words(str(sent.get("method" if "jsonrpc" in sent else "query", "")))


def _members(call: Call) -> dict[str, Json]:
    return call.body.value if isinstance(call.body.value, dict) else {}


@lru_cache(maxsize=1024)
def _collection(segments: tuple[str, ...]) -> frozenset[str]:
    """The words of the last segment that names a kind: `note` for `/projects/1/notes/new`."""
    return next(filter(None, (_words(segment) for segment in reversed(segments))), frozenset())


@lru_cache(maxsize=4096)
def _words(text: str) -> frozenset[str]:
    return frozenset(_all_words(text)) - _VAGUE - _IDS - _NAMES


@lru_cache(maxsize=4096)
def _all_words(text: str) -> tuple[str, ...]:
    """In the singular, more or less."""
    return tuple(_PLURAL.sub(lambda end: "y" * (end[0] == "ies"), word.lower()) for word in _WORD.findall(text))
