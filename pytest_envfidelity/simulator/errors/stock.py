"""An error that the capture lacks, in the stock words of the framework that its other errors show."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial

from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.jsonvalue import Json, type_name
from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.simulator.dialect.messages import Reply, Request
from pytest_envfidelity.simulator.errors.frameworks import COERCING, FRAMEWORKS, OPEN, THOROUGH
from pytest_envfidelity.simulator.errors.precedents import Precedent
from pytest_envfidelity.simulator.state.turn import Fault
from pytest_envfidelity.simulator.structs import struct
from pytest_envfidelity.simulator.values import ABSENT, is_url, map_scalars, name_at, number, text

_BLANK = re.compile(r"\{(name|value|repr|json|type|given|\*)\}")
_SPELLINGS: dict[str, Callable[[Json], str]] = {"value": text, "repr": repr, "json": json.dumps}
_TYPES = "integer|number|float|boolean|string|array|list|object|dict|str|int"


@struct
class Phrase:
    topic: str
    template: str
    code: str = ""

    @cached_property
    def _pieces(self) -> list[str]:
        """Fixed parts and blanks, in turns."""
        return _BLANK.split(self.template)

    @cached_property
    def core(self) -> str:
        """Its longest fixed part."""
        return max(self._pieces[::2], key=len)

    def pattern(self, fault: Fault) -> str:
        return "".join([_matching(each, fault) if at % 2 else re.escape(each) for at, each in enumerate(self._pieces)])

    def filled(self, fault: Fault) -> str:
        return "".join([self._filling(each, fault) if at % 2 else each for at, each in enumerate(self._pieces)])

    def _filling(self, blank: str, fault: Fault) -> str:
        value = None if fault.value is ABSENT else fault.value
        if blank == "given":
            return type(value).__name__ if "list of items" in self.template else type_name(value)
        if blank in _SPELLINGS:
            return _SPELLINGS[blank](value)
        return _name(fault) if blank == "name" else _expected(fault)


def _matching(blank: str, fault: Fault) -> str:
    if blank in _SPELLINGS:
        value = re.escape(text(fault.value))
        return value if blank == "value" else f"['\"]?{value}['\"]?"
    return re.escape(_name(fault)) if blank == "name" else f"(?:{_TYPES})" if blank == "type" else r"\w+"


@cache
def _phrases(framework: str) -> list[Phrase]:
    return [Phrase(*line.strip().split(" | ")) for line in FRAMEWORKS[framework].strip().splitlines()]


def _name(fault: Fault) -> str:
    return name_at(fault.member) or fault.name


def _expected(fault: Fault) -> str:
    example = fault.kind.example(fault.name) if fault.kind and fault.cause != "bad-parameter" else 0
    return "integer" if type(example) is int else type_name(example)


def topics(fault: Fault) -> tuple[str, ...]:
    """The topics that cover a fault, the most exact first."""
    example = text(fault.kind.example(fault.name)) if fault.kind else ""
    match fault.cause:
        case "type":
            return (
                "number" if number(example) is not None and _expected(fault) == "string" else _expected(fault),
                "type",
            )
        case "required" if _expected(fault) != "string" or number(example) is not None:
            return ("valueless", "required")
        case "blank":
            return ("null" if fault.value is None else "blank", "required")
        case "format":
            return ("date" if len(example) == len("2020-01-01") else "datetime",)
        case "pattern":
            return ("email" if "@" in example else "url" if is_url(example) else "identifier",)
        case "range":
            return ("negative",) if (number(fault.value) or 0) < 0 else ()
        case "unknown-parameter":
            return ("unknown-member",)
    return (fault.cause,)


@struct
class Stock:
    precedents: list[Precedent]

    @cached_property
    def _spoken(self) -> tuple[str, dict[int, Phrase]]:
        """The framework that accounts for most recorded words, and the phrase of each precedent that has one."""
        heard = {framework: dict(self._heard(framework)) for framework in FRAMEWORKS}
        best = max(heard, key=lambda each: sum(len(phrase.core) for phrase in set(heard[each].values())))
        return best, heard[best]

    def _heard(self, framework: str) -> Iterator[tuple[int, Phrase]]:
        for precedent in self.precedents:
            said = precedent.wording.gist
            likely = (each for each in _phrases(framework) if each.core in said and _fits(each, precedent.fault))
            if phrase := next((each for each in likely if re.search(each.pattern(precedent.fault), said)), None):
                yield id(precedent), phrase

    @cached_property
    def _framework(self) -> str | None:
        return self._spoken[0] if self._spoken[1] else None

    @property
    def lists_all(self) -> bool:
        return self._framework in THOROUGH

    @property
    def coerces(self) -> bool:
        return self._framework in COERCING

    @property
    def is_open(self) -> bool:
        return self._framework in OPEN

    @property
    def topics(self) -> list[str]:
        return [each.topic for each in _phrases(self._framework)] if self._framework else []

    def phrase_of(self, precedent: Precedent) -> Phrase | None:
        return self._spoken[1].get(id(precedent))

    def phrase_for(self, fault: Fault) -> Phrase | None:
        framework, heard = self._spoken
        if fault.cause == "bad-parameter" and heard and framework.startswith("pydantic"):
            return next(each for each in _phrases(framework) if each.topic == "integer")
        return next(filter(None, map(self._by_topic.get, topics(fault))), None) if heard else None

    @cached_property
    def _by_topic(self) -> dict[str, Phrase]:
        """Of two phrases on a topic, one that was heard counts."""
        framework, heard = self._spoken
        return {each.topic: each for each in reversed((*heard.values(), *_phrases(framework)))}

    def restated(self, base: Precedent, fault: Fault, request: Request) -> Reply | None:
        """The recorded error `base`, turned into the same framework's error for this fault."""
        old, new = self.phrase_of(base), self.phrase_for(fault)
        if old is None or new is None:
            return None
        reply, pattern = base.reworded(fault, request), re.compile(old.pattern(fault))
        swapped = partial(_swapped, pattern, old, new, fault)
        if reply.raw is not None and reply.raw.kind == "text":
            return replace(reply, raw=Body(swapped(reply.raw.text), reply.raw.content_type))
        return reply.with_body(swapped(reply.body))


def _swapped(pattern: re.Pattern[str], old: Phrase, new: Phrase, fault: Fault, value: Json) -> Json:
    """With the new phrase wherever the pattern finds the old one."""
    if isinstance(value, dict):
        members = {name: _swapped(pattern, old, new, fault, member) for name, member in value.items()}
        is_complaint = any(isinstance(each, str) and pattern.search(each) for each in value.values())
        return _detailed(members, new, fault) if is_complaint else members
    if isinstance(value, list):
        return [_swapped(pattern, old, new, fault, item) for item in value]
    if old.code and value == old.code:
        return new.code
    return pattern.sub(lambda _: new.filled(fault), value) if isinstance(value, str) else value


def with_message(reply: Reply, message: str) -> Reply:
    """An error with another sentence in place of its own."""
    return reply.with_body(map_scalars(reply.body, lambda each: message if " " in text(each) else each))


def _fits(phrase: Phrase, fault: Fault) -> bool:
    is_absence = fault.cause in ("required", "blank") and phrase.topic in ("required", "blank", "null")
    return is_absence or phrase.topic in topics(fault) or (fault.cause == "type" and phrase.topic in _TYPES)


def _detailed(complaint: dict[str, Json], phrase: Phrase, fault: Fault) -> dict[str, Json]:
    """With the members that a framework puts beside its message."""
    if "loc" in complaint:
        return _as_pydantic(complaint, phrase, fault)
    details = next((name for name in ("params", "info") if isinstance(complaint.get(name), dict)), None)
    where = next((name for name in ("instancePath", "dataPath", "path") if isinstance(complaint.get(name), str)), None)
    return _as_ajv(complaint, phrase, fault, details, where) if details and where and phrase.code else complaint


def _as_pydantic(complaint: dict[str, Json], phrase: Phrase, fault: Fault) -> dict[str, Json]:
    complaint = {name: member for name, member in complaint.items() if name != "ctx"}
    if fault.cause == "bad-parameter" and isinstance(fault.value, str) and len(fault.member) == 1:
        complaint["loc"] = ["query", fault.name]
    if "input" not in complaint or fault.value is ABSENT:
        return complaint
    contexts: dict[str, Json] = {"negative": {"ge": 0}, "blank": {"min_length": 1}}
    contexts |= {topic: {"error": "input is too short"} for topic in ("date", "datetime")}
    return complaint | {"input": fault.value} | ({"ctx": contexts[phrase.topic]} if phrase.topic in contexts else {})


def _as_ajv(complaint: dict[str, Json], phrase: Phrase, fault: Fault, details: str, where: str) -> dict[str, Json]:
    name = _name(fault)
    about: dict[str, Json] = {
        "required": {"missingProperty": name},
        "additionalProperties": {"additionalProperty": name},
        "type": {"type": _expected(fault)},
        "minimum": {"comparison": ">=", "limit": 0},
        "format": {"format": phrase.template.partition('"')[2].rstrip('"')},
    }
    of_object = phrase.code in ("required", "additionalProperties")
    complaint = complaint | {details: about.get(phrase.code, {}), where: "" if of_object else f"/{name}"}
    rule = f"#/{phrase.code}" if of_object else f"#/properties/{name}/{phrase.code}"
    return complaint | {"schemaPath": rule} if "schemaPath" in complaint else complaint
