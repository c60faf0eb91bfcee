"""A recorded error, classed by its cause and reworded for another call."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.jsonvalue import Json, type_name
from pytest_envfidelity.simulator.dialect.messages import Event, Reply, Request
from pytest_envfidelity.simulator.state.schema import EntityType, Record
from pytest_envfidelity.simulator.state.turn import Fault
from pytest_envfidelity.simulator.values import (
    ABSENT,
    dig,
    is_key,
    is_scalar,
    leaves,
    name_at,
    substitute,
    text,
    whole_words,
)
from pytest_envfidelity.simulator.words import spellings, stem, words

# For each cause: how likely it is before reading the message, and the words that speak for it.
_SIGNS = {
    "required": (0, "requir missing blank must.provide not.set not.provided empty null mandatory"),
    "blank": (1, "blank empty requir null"),
    "type": (4, "type expect invalid valid unmarshal represent pars"),
    "format": (4, "date time format pars valid"),
    "duplicate": (2, "already duplicate unique exist taken conflict not.available in.use"),
    "broken": (4, "not.found not.exist no. invalid foreign is.not.a recogni"),
    "choice": (-1, "choice one.of enum included allowed should.be"),
    "range": (-1, "less greater between most least range max min"),
    "pattern": (2, "invalid valid pattern format match"),
    "mismatch": (3, "match"),
    "unknown-member": (1, "unknown unexpected unrecogni additional extra not.allowed not.permitted not.found no.such"),
    "unknown-parameter": (2, "unknown invalid"),
    "no-parameter": (4, "requir missing"),
    "bad-parameter": (5, ""),
    "in-use": (3, "depend referenc in.use protect foreign constraint still"),
    "precondition": (-2, "if-match etag precondition"),
}
_CONVINCING = 4
_QUOTES = ("'", '"', "`")


@dataclass(frozen=True)
class Precedent:
    fault: Fault
    event: Event
    others: bool = False
    """Whether the error lists further faults."""

    @cached_property
    def wording(self) -> str:
        return wording_of(self.event)

    def reworded(self, fault: Fault, request: Request) -> Reply:
        reply, old = self.event.reply, self.fault
        swaps = self._swaps(fault, request)
        sent = self.event.request
        holders = [
            (dig(sent.arguments, old.member[:depth]), dig(request.arguments, fault.member[:depth]))
            for depth in range(len(old.member))
        ]
        trees = [(sent.body, request.body), *holders, (old.value, fault.value)]

        def rewritten(value: Json) -> Json:
            for recorded, current in trees if value is not ABSENT else ():
                if (
                    recorded == value
                    and type(recorded) is type(value)
                    and value != reply.status
                    and current is not ABSENT
                ):
                    return current
            if isinstance(value, dict):
                if old.other and fault.other and old.other_kind and _is_entity(value, old.other, old.other_kind):
                    return {name: each for name, each in fault.other.items() if name[0] not in "^~"}
                named = {old.name: fault.name, name_at(old.member): name_at(fault.member)}
                return {
                    named.get(name, name)
                    if isinstance(each, list | dict)
                    or name
                    not in ("name", "type", "code", "title", "message", "status", "key", "description", "value", "id")
                    else name: rewritten(each)
                    for name, each in value.items()
                }
            if isinstance(value, list):
                return [rewritten(item) for item in value]
            return _in_sentence(value, swaps) if isinstance(value, str) else value

        if reply.raw is not None and reply.raw.kind == "text":
            return replace(reply, raw=Body(_in_sentence(reply.raw.text, swaps), reply.raw.content_type))
        return replace(reply, body=rewritten(reply.body))

    def _respelled(self, old: tuple[str, ...], new: tuple[str, ...]) -> dict[str, str]:
        """A capital that does not open a sentence is taken for a class's name."""
        swaps = dict(reversed(list(zip(spellings(old), spellings(new), strict=True))))
        capital = "".join(old).capitalize()
        if len(old) == 1 and not any(text(each).startswith(capital) for _, each in leaves(self.event.reply.body)):
            swaps[capital] = "".join(word.capitalize() for word in new)
        return swaps

    def _swaps(self, fault: Fault, request: Request) -> dict[str, str]:
        old, sent = self.fault, self.event.request
        swaps: dict[str, str] = {}
        for was, now in ((old.kind, fault.kind), (old.other_kind, fault.other_kind)):
            if was and now and was is not now and was.noun and now.noun:
                swaps |= self._respelled((*was.noun[:-1], was.noun[-1] + "s"), (*now.noun[:-1], now.noun[-1] + "s"))
                swaps |= self._respelled(was.noun, now.noun)
        if old.cause == "type" and old.kind and fault.kind:
            pairs = ((old.kind.example(old.name), fault.kind.example(fault.name)), (old.value, fault.value))
            for expected, given in pairs:
                swaps |= _type_words(expected, given)
        for before, after in ((old.name, fault.name), (name_at(old.member), name_at(fault.member))):
            if before and after and old.cause not in ("missing", "no-parent"):
                swaps |= self._respelled(words(before), words(after))
                swaps |= self._respelled(_without_id(before), _without_id(after))
                swaps[before] = after
        if len(old.member) > 1:
            swaps |= {mark.join(map(str, old.member)): mark.join(map(str, fault.member)) for mark in "/."}
        if len(sent.segments) == len(request.segments):
            swaps |= {a: b for a, b in zip(sent.segments, request.segments, strict=True) if a != b}
        swaps[sent.call.path] = request.call.path
        swaps |= {
            text(a): text(b)
            for at, a in leaves(sent.arguments)
            if is_key(a) and is_key(b := dig(request.arguments, at)) and (len(text(a)) > 2 or old.cause == "missing")
        }
        for depth in range(1, len(old.member)):
            swaps[_inspected(dig(sent.arguments, old.member[:depth]))] = _inspected(
                dig(request.arguments, fault.member[:depth])
            )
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


def _is_entity(value: dict[str, Json], record: Record, kind: EntityType) -> bool:
    return len(value) > 2 and all(value.get(name) == record.get(name) for name in kind.key)


def _without_id(name: str) -> tuple[str, ...]:
    parts = words(name)
    return parts[:-1] if len(parts) > 1 and parts[-1] == "id" else parts


def _type_words(old: Json, new: Json) -> dict[str, str]:
    def names(value: Json) -> tuple[str, ...]:
        name = type_name(value)
        exact = "integer" if type(value) is int else name
        short = {"integer": "int", "boolean": "bool", "number": "float"}.get(exact, name)
        return tuple(spelled for each in (short, exact, name) for spelled in (each, each.capitalize()))

    return dict(zip(names(old), names(new), strict=True)) if new is not None and ABSENT not in (old, new) else {}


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
    for old, new in swaps.items():
        quoted = {f"{mark}{old}{mark}": f"{mark}{new}{mark}" for mark in _QUOTES if f"{mark}{old}{mark}" in sentence}
        narrowed |= quoted if quoted and old.isalpha() else {old: new}
    return substitute(sentence, narrowed)


def wording_of(event: Event) -> str:
    """All the text of an error, without any echo of the request's body."""

    def texts(value: Json) -> Iterable[str]:
        if isinstance(value, dict) and value and value == event.request.body:
            return
        if isinstance(value, dict):
            for name, member in value.items():
                yield name if isinstance(member, list | dict) or name not in ("name", "type", "title", "status") else ""
                yield from texts(member)
        elif isinstance(value, list):
            yield from (each for item in value for each in texts(item))
        else:
            yield text(value)

    return event.reply.raw.text[:2000] if event.reply.raw is not None else " ".join(texts(event.reply.body))


def mentions(wording: str, fault: Fault) -> bool:
    names = {
        spelled
        for name in (fault.name, name_at(fault.member), stem(fault.name))
        for spelled in spellings(_without_id(name))
    }
    return bool(whole_words(wording, names))


def diagnose(
    event: Event, suspects: Sequence[Fault], always_sent: set[str], tolerated: Callable[[Fault], bool]
) -> list[Fault]:
    """The suspects that the recorded error speaks of, the likeliest first."""
    wording = wording_of(event)
    lower = wording.lower()
    named = (each for each in suspects if each.cause in ("type", "duplicate") and mentions(wording, each))
    blames_other = event.reply.status == 409 or any(named)

    def score(fault: Fault) -> int:
        prior, signs = _SIGNS[fault.cause]
        value = text(fault.value) if is_key(fault.value) else ""
        said = 3 * any(re.search(sign, lower) for sign in signs.split()) + 2 * mentions(wording, fault)
        status = {"duplicate": 409, "in-use": 409, "precondition": 412}.get(fault.cause) == event.reply.status
        usual = fault.cause == "required" and fault.name in always_sent
        labelled = (
            fault.cause == "duplicate"
            and fault.kind is not None
            and fault.name in (*fault.kind.key, *fault.kind.labels)
        )
        usual = usual and not blames_other
        return prior + said + 2 * (len(value) > 2 and value in wording) + 3 * status + 3 * usual + 2 * labelled

    ranked = sorted(((score(fault) - 5 * tolerated(fault), fault) for fault in suspects), key=lambda pair: -pair[0])
    if not ranked or ranked[0][0] < _CONVINCING - (ranked[0][1].name in always_sent):
        return []
    first = ranked[0][1]
    also = [
        each
        for _, each in ranked[1:]
        if each.cause == first.cause == "required" and each.name in always_sent and mentions(wording, each)
    ]
    return [first, *also]
