"""Answers a call with the recording that is most like it."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain

from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.forms import MULTIPART, form_fields
from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.core.messages import Answer, Call, Facts
from pytest_envfidelity.core.urls import decode_segment
from pytest_envfidelity.manifest.model import Manifest, Tool
from pytest_envfidelity.recording.model import Exchange, Recording

# What a shared trait is worth. Each outweighs any number of the ones after it.
_PATH_VALUE, _PATH_SPELLING, _QUERY_NAME, _WHOLE_QUERY, _BODY = 1 << 96, 1 << 64, 4, 2, 1

_Trait = tuple[int, Hashable, Hashable]
"""Its worth, its place in the call, and its value."""


class Replay:
    def __init__(self, capture: Recording, manifest: Manifest) -> None:
        self._capture, self._manifest = capture, manifest
        self._facts = Facts(clock_span=capture.span, origin=capture.origin, source="recorded")
        self._shelves: dict[str, _Shelf] = {}

    @cached_property
    def _records(self) -> dict[int, Exchange]:
        return {exchange.ordinal: exchange for exchange, _, _ in self._capture.answered}

    def answer(self, call: Call) -> Answer | None:
        """None if no tool matches, or if the capture holds no answer of that tool."""
        tool = self._manifest.match(call)
        if tool is None:
            return None
        if tool.name not in self._shelves:
            cited = filter(None, map(self._records.get, tool.record_ordinals))
            pairs = ((each.call, each.answer) for each in cited if each.call and each.answer)
            records = [pair for pair in pairs if len(pair[0].segments) >= len(tool.segments)]
            self._shelves[tool.name] = _Shelf(tool, records)
        shelf = self._shelves[tool.name]
        if not shelf.records:
            return None
        recorded, answer = shelf.nearest(call)
        this_call = _is_same_call(tool, call, recorded)
        reason = "the recording of this call" if this_call else "the recording of the most similar call"
        answered = (recorded.started, recorded.started) if recorded.started else self._capture.span
        return replace(answer, facts=replace(self._facts, this_call=this_call, answered=answered, reason=reason))


@dataclass
class _Choice:
    """The best record for some traits, and the choices that one more trait leads to."""

    worth: int = 0
    position: int = 0
    refined: dict[_Trait, _Choice] = field(default_factory=dict)


class _Shelf:
    """The records of one tool, indexed by their traits."""

    def __init__(self, tool: Tool, records: list[tuple[Call, Answer]]) -> None:
        self.records = records
        self._tool = tool
        self._query_names = frozenset(tool.query_names)
        self._having: defaultdict[_Trait, list[int]] = defaultdict(list)
        self._matching: dict[_Trait, set[int]] = {}
        self._first = _Choice()
        for position, (call, _) in enumerate(records):
            for trait in self._traits(call):
                for spelling in _spellings(trait):
                    self._having[spelling].append(position)

    def nearest(self, call: Call) -> tuple[Call, Answer]:
        """The record whose shared traits are worth most. Of equals, the first.

        Traits are added from the commonest to the rarest, and each step is remembered. A new call then looks only at
        the few records that share its rare traits, however many share the rest.
        """
        shared = [(trait, records) for trait in self._traits(call) if (records := self._records_with(trait))]
        shared.sort(key=lambda pair: -len(pair[1]))
        choice = self._first
        for count, (trait, records) in enumerate(shared, 1):
            if trait not in choice.refined:
                so_far = shared[:count]
                scores = ((sum(other[0] for other, has in so_far if at in has), -at) for at in records)
                worth, negated = max((choice.worth, -choice.position), *scores)
                choice.refined[trait] = _Choice(worth, -negated)
            choice = choice.refined[trait]
        return self.records[choice.position]

    def _records_with(self, trait: _Trait) -> set[int]:
        """Sets take several times the room of lists, so only the traits that calls have get one."""
        if trait not in self._matching:
            found = set(chain.from_iterable(self._having.get(spelling, ()) for spelling in _spellings(trait)))
            if not found:
                return found
            self._matching[trait] = found
        return self._matching[trait]

    def _traits(self, call: Call) -> Iterator[_Trait]:
        for name, value in self._tool.path_values(call).items():
            yield _PATH_VALUE, name, value
            yield _PATH_SPELLING, name, value
        if call.host:
            yield _PATH_VALUE, None, call.host
        known = tuple(pair for pair in call.query if pair[0] in self._query_names)
        values: defaultdict[str, list[str]] = defaultdict(list)
        for name, value in known:
            values[name].append(value)
        yield from ((_QUERY_NAME, name, tuple(sent)) for name, sent in values.items())
        yield _WHOLE_QUERY, None, known
        if self._tool.takes_body:
            yield _BODY, None, _fingerprint(call.body)


def _spellings(trait: _Trait) -> set[_Trait]:
    """A path value matches as it is written, and decoded once."""
    worth, place, value = trait
    return (
        {trait, (worth, place, decode_segment(value))} if worth == _PATH_VALUE and isinstance(value, str) else {trait}
    )


def _is_same_call(tool: Tool, call: Call, recorded: Call) -> bool:
    pairs = zip(tool.path_values(call).values(), tool.path_values(recorded).values(), strict=True)
    if (call.host, call.query) != (recorded.host, recorded.query) or any(
        {sent, decode_segment(sent)}.isdisjoint((kept, decode_segment(kept))) for sent, kept in pairs
    ):
        return False
    return not tool.takes_body or (
        call.body.kind != "unknown" and _fingerprint(call.body) == _fingerprint(recorded.body)
    )


def _fingerprint(body: Body) -> bytes | None:
    """Equal for bodies that differ only in spacing, in the order of members, or in a multipart boundary."""
    if body.kind == "unknown":
        return None
    content = body.data
    if body.kind == "json":
        content = jsonvalue.dumps(body.value, sort_keys=True)
    elif body.media_type == MULTIPART:
        content = content.replace(content.partition(b"\r\n")[0], b"")
    elif fields := form_fields(body):
        content = jsonvalue.dumps([list(pair) for pair in sorted(fields, key=lambda pair: pair[0])])
    return hashlib.sha256(content).digest()
