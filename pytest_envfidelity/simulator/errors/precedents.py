"""A recorded error, classed by its cause and reworded for another call."""

from __future__ import annotations

import json
import re
from dataclasses import replace
from typing import NamedTuple

from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.jsonvalue import Json, type_name
from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.simulator.dialect.layout import MARKS
from pytest_envfidelity.simulator.dialect.messages import Event, Reply, Request
from pytest_envfidelity.simulator.errors.wording import FRAME_MEMBERS, Wording, is_named_after_field, without_id
from pytest_envfidelity.simulator.state.schema import EntityType, Record
from pytest_envfidelity.simulator.state.turn import Fault
from pytest_envfidelity.simulator.structs import Memo, struct
from pytest_envfidelity.simulator.values import (
    ABSENT,
    Place,
    dig,
    is_key,
    is_scalar,
    leaves,
    name_at,
    substitute,
    text,
)
from pytest_envfidelity.simulator.words import spellings, words

_ORIGIN = re.compile(r"(\w+://[^/\s]+)")
_WITH_VERB = ("to {}e", "not {}e", "cannot {}e", "were {}ed", "be {}ed", "while {}ing", "Error {}ing", "error {}ing")
_VERB_OF = {"POST": "create", "PUT": "update", "PATCH": "update", "DELETE": "delete"}
_QUOTES = ("'", '"', "`")


class _Topic(NamedTuple):
    """What a fault is about, apart from its value."""

    kind: EntityType | None
    other_kind: EntityType | None
    name: str
    member_name: str
    given: type
    verb: str | None


@struct
class Precedent:
    fault: Fault
    event: Event
    others: bool = False
    """Whether the error lists further faults."""

    @cached_property
    def wording(self) -> Wording:
        return Wording(self.event)

    @cached_property
    def _said(self) -> str:
        """All the text that can be reworded."""
        reply = self.event.reply
        if reply.raw is not None and reply.raw.kind == "text":
            return reply.raw.text
        return "\0".join(each for _, each in leaves(reply.body) if isinstance(each, str))

    @cached_property
    def _words(self) -> Memo[_Topic, dict[str, str]]:
        return Memo(lambda topic: {old: new for old, new in self._words_for(topic).items() if old in self._said})

    @cached_property
    def _members(self) -> Memo[_Topic, dict[str, str]]:
        return Memo(self._members_for)

    @cached_property
    def _echoed(self) -> list[tuple[Place, str]]:
        """The recorded call's arguments that its error repeats."""
        sent = ((at, text(value)) for at, value in leaves(self.event.request.arguments) if is_key(value))
        return [
            (at, each) for at, each in sent if each in self._said and (len(each) > 2 or self.fault.cause == "missing")
        ]

    @cached_property
    def _printed_holders(self) -> list[tuple[str, ...]]:
        """For each object around the faulty member, its printed forms, if the error has any of them."""
        member, sent = self.fault.member, self.event.request.arguments
        printed = (_printed(dig(sent, member[:depth])) for depth in range(len(member)))
        return [forms if any(each in self._said for each in forms) else () for forms in printed]

    def reworded(self, fault: Fault, request: Request) -> Reply:
        reply, old = self.event.reply, self.fault
        given = type(fault.value) if old.cause == "type" else object
        topic = _Topic(fault.kind, fault.other_kind, fault.name, name_at(fault.member), given, _verb(request))
        sent = self.event.request
        holders = [
            (dig(sent.arguments, old.member[:depth]), dig(request.arguments, fault.member[:depth]))
            for depth in range(len(old.member))
        ]
        swaps = self._words[topic] | self._values(fault, request, holders)
        if reply.raw is not None and reply.raw.kind == "text":
            return replace(reply, raw=Body(_in_sentence(reply.raw.text, swaps), reply.raw.content_type))
        trees = [(sent.body, request.body), *holders, (old.value, fault.value)]
        if old.cause == "duplicate" and old.other and fault.other and old.kind and fault.kind:
            trees.append((old.kind.reference(old.other), fault.kind.reference(fault.other)))

        trees = [pair for pair in trees if pair[0] is not ABSENT and pair[1] is not ABSENT and pair[0] != reply.status]
        named = self._members[topic]
        if sent.selection:
            named = named | {sent.segments[-1]: request.segments[-1]}

        return reply.with_body(_Rewrite(old, fault, trees, named, swaps)(reply.body))

    def _members_for(self, topic: _Topic) -> dict[str, str]:
        """New names for the members of the error."""
        old = self.fault
        named = {old.name: topic.name, name_at(old.member): topic.member_name}
        if not old.kind or not topic.kind:
            return named
        nouns = zip(spellings(old.kind.noun), spellings(topic.kind.noun), strict=True)
        return {was: now for was, now in reversed(list(nouns)) if " " not in now} | named

    def _respelled(self, old: tuple[str, ...], new: tuple[str, ...]) -> dict[str, str]:
        """A capital that does not open a sentence is taken for a class's name."""
        swaps = dict(reversed(list(zip(spellings(old), spellings(new), strict=True))))
        if "".join(old) in FRAME_MEMBERS:
            swaps.pop("".join(old).upper(), None)  # as in INVALID_VALUE
        capital = "".join(old).capitalize()
        if len(old) == 1 and not any(text(each).startswith(capital) for _, each in leaves(self.event.reply.body)):
            swaps[capital] = "".join(word.capitalize() for word in new)
        return swaps

    def _verbs(self, new: str | None) -> dict[str, str]:
        """`Failed to create` becomes `Failed to update`, unless the message names both."""
        old = _verb(self.event.request)
        if old is None or new is None or self.wording.says(new[:-1]):
            return {}
        return {phrase.format(old[:-1]): phrase.format(new[:-1]) for phrase in _WITH_VERB}

    def _words_for(self, topic: _Topic) -> dict[str, str]:
        """New words for types, fields and the verb."""
        old, sent = self.fault, self.event.request
        swaps: dict[str, str] = {}
        for was, now in ((old.other_kind, topic.other_kind), (old.kind, topic.kind)):
            if was and now and was is not now and was.noun and now.noun:
                swaps |= self._respelled((*was.noun[:-1], was.noun[-1] + "s"), (*now.noun[:-1], now.noun[-1] + "s"))
                swaps |= self._respelled(was.noun, now.noun)
        if old.cause == "type" and old.kind and topic.kind:
            was_expected, expected = old.kind.example(old.name), topic.kind.example(topic.name)
            as_python = self.wording.says(r"\bstr\b <class \bdict\b")
            swaps |= _type_words(type(was_expected), type(expected), as_python=as_python)
            swaps |= _type_words(type(old.value), topic.given, as_python=as_python)
            if self.wording.says("unmarshal"):
                swaps |= {f"type {_in_go(was_expected)}": f"type {_in_go(expected)}"}
        nouns = dict(swaps)
        for before, after in ((old.name, topic.name), (name_at(old.member), topic.member_name)):
            if before and after and old.cause not in ("missing", "no-parent"):
                swaps |= self._respelled(words(before), words(after))
                swaps |= self._respelled(without_id(before), without_id(after))
                swaps[before] = after
                swaps[f"this {' '.join(words(before))} already"] = f"this {' '.join(words(after))} already"
        if old.cause == "missing" and old.name and topic.name and "id" not in (old.name.lower(), topic.name.lower()):
            swaps |= {f"with {old.name}": f"with {topic.name}"}
        if old.cause == "required" and old.kind and topic.kind and sent.selection:
            swaps[_in_graphql(old.kind, old.name)] = _in_graphql(topic.kind, topic.name)
        swaps |= self._verbs(topic.verb)
        if old.cause == "broken" and old.other_kind and old.other_kind.noun == without_id(old.name):
            # One word is both the field and the type that it names. After an article it is the type.
            swaps |= {f"{a} {was}": f"{a} {now}" for was, now in nouns.items() for a in ("a", "No", "no", "such")}
        return swaps

    def _values(self, fault: Fault, request: Request, holders: list[tuple[Json, Json]]) -> dict[str, str]:
        """New text for what the error repeats of its call. `holders` are the old and new objects around the member."""
        old, sent = self.fault, self.event.request
        swaps: dict[str, str] = {}
        if len(old.member) > 1:
            swaps |= {mark.join(map(str, old.member)): mark.join(map(str, fault.member)) for mark in "/."}
        if len(sent.segments) == len(request.segments):
            swaps |= {a: b for a, b in zip(sent.segments, request.segments, strict=True) if a != b}
        swaps[sent.call.path] = request.call.path
        swaps[f"{sent.call.method} {sent.call.path}"] = f"{request.call.method} {request.call.path}"
        for at, echo in self._echoed:
            if is_key(value := dig(request.arguments, at)):
                swaps[echo] = text(value)
        for printed, (_, holder) in zip(self._printed_holders, holders, strict=True):
            if printed:
                forms = list(zip(printed, _printed(holder), strict=False))
                swaps |= dict(reversed(forms if sent.selection else forms[1:] + forms[:1]))
        if old.other and fault.other and old.other_kind and fault.other_kind:
            names = zip(
                (*old.other_kind.key, *old.other_kind.labels[:1]),
                (*fault.other_kind.key, *fault.other_kind.labels[:1]),
                strict=False,
            )
            swaps |= {text(old.other.get(a)): text(fault.other.get(b)) for a, b in names}
        if is_scalar(old.value) and old.value is not ABSENT and fault.value is not ABSENT:
            swaps[text(old.value)] = text(fault.value)
        return swaps


class _Rewrite(NamedTuple):
    """Turns the body of the error for one fault into that for another."""

    old: Fault
    new: Fault
    trees: list[tuple[Json, Json]]
    """Parts of the recorded call that the error may repeat whole, each with its counterpart."""
    members: dict[str, str]
    words: dict[str, str]

    def __call__(self, value: Json) -> Json:
        old, new, trees, members, swaps = self
        for recorded, current in trees:
            if recorded == value and type(recorded) is type(value):
                return current
        if isinstance(value, str):
            return _in_sentence(value, swaps)
        if not isinstance(value, dict):
            return [self(item) for item in value] if isinstance(value, list) else value
        if old.other and new.other and old.other_kind and _is_entity(value, old.other, old.other_kind):
            return {name: each for name, each in new.other.items() if name[0] not in MARKS}
        return {
            members[name] if name in members and is_named_after_field(name, each) else name: self(each)
            for name, each in value.items()
        }


def _is_entity(value: dict[str, Json], record: Record, kind: EntityType) -> bool:
    return len(value) > 2 and all(value.get(name) == record.get(name) for name in kind.key)


def _type_words(old: type, new: type, *, as_python: bool) -> dict[str, str]:
    def names(of: type) -> tuple[str, ...]:
        name = type_name(of())
        exact = "integer" if of is int else name
        short = {"integer": "int", "boolean": "bool", "number": "float"}.get(exact, name)
        forms = (short, exact, name, of.__name__) if as_python else (short, exact, name)
        return tuple(spelled for each in forms for spelled in (each, each.capitalize()))

    is_known = new is not type(None) and type(ABSENT) not in (old, new)
    return dict(zip(names(old), names(new), strict=True)) if is_known else {}


def _verb(request: Request) -> str | None:
    said = words(request.segments[-1]) if request.method == "POST" and request.segments else ()
    for verb in ("create", "update", "delete"):
        if verb in said:
            return verb
    return _VERB_OF.get(request.method)


def _in_graphql(kind: EntityType, name: str) -> str:
    scalars = {bool: "Boolean!", int: "Int!", float: "Float!"}
    return scalars.get(type(kind.example(name)), "ID!" if name in kind.links else "String!")


def _in_go(value: Json) -> str:
    if isinstance(value, list):
        return "[]" + _in_go(value[0] if value else "")
    return {bool: "bool", int: "int", float: "float64", str: "string"}.get(type(value), "map[string]interface {}")


def _printed(value: Json) -> tuple[str, ...]:
    """An object or array as JavaScript, Python and JSON libraries put it into a message."""
    if value is ABSENT:
        return ()
    return _inspected(value), repr(value), json.dumps(value), json.dumps(value, separators=(",", ":"))


def _inspected(value: Json) -> str:
    """A value as JavaScript libraries print it inside a message."""
    if isinstance(value, dict):
        return (
            "{ " + ", ".join(f"{name}: {_inspected(member)}" for name, member in value.items()) + " }"
            if value
            else "{}"
        )
    if isinstance(value, list):
        return f"[{', '.join(map(_inspected, value))}]"
    return f'"{value}"' if isinstance(value, str) else text(value)


def _in_sentence(sentence: str, swaps: dict[str, str]) -> str:
    """A word that occurs in quotes is swapped only there: a field called `value` is not the one in "Missing value"."""
    narrowed: dict[str, str] = {}
    for old in filter(sentence.__contains__, swaps):
        new, marks = swaps[old], _QUOTES if old.isalpha() and f"{old}_" not in sentence else ()
        quoted = {mark + old + mark: mark + new + mark for mark in marks if mark + old + mark in sentence}
        narrowed |= quoted or {old: new}
    if not narrowed or "://" not in sentence:
        return substitute(sentence, narrowed)
    pieces = _ORIGIN.split(sentence)
    return "".join(piece if index % 2 else substitute(piece, narrowed) for index, piece in enumerate(pieces))
