"""A recorded write, and whether a later read is about it."""

from __future__ import annotations

from dataclasses import dataclass
from http import HTTPStatus

from pytest_envfidelity.compare.polling.states import (
    LENGTH,
    Mark,
    Own,
    Place,
    is_over,
    is_under_way,
    leaves,
    name_of,
    own_states,
)
from pytest_envfidelity.core.forms import form_fields
from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.core.operations import operation_of
from pytest_envfidelity.core.urls import decode_segment
from pytest_envfidelity.core.words import word_set, words_of

_HANDLES = word_set("id uid uuid guid key name token handle arn job task operation ticket ref reference")
_LINK_HEADERS = ("location", "content-location", "asyncoperation")
_SHORTEST_ECHO = 3


@dataclass(eq=False)
class Write:
    ordinal: int
    call: Call
    answer: Answer

    @property
    def is_accepted(self) -> bool:
        """Whether it says itself that it is not finished."""
        return self.answer.status == HTTPStatus.ACCEPTED

    @cached_property
    def sent(self) -> frozenset[Mark]:
        return frozenset(_sent(self.call))

    @cached_property
    def left(self) -> list[Own]:
        """The states that it answered with, as far as they may yet change."""
        return [own for own in own_states(self.answer.body) if not is_over(own.place, own.mark)]

    def moved_in(self, answer: Answer) -> list[Place]:
        """Where the answer shows one of them changed. An unknown word needs the same id beside it."""
        return [
            now.place
            for now in (own_states(answer.body) if self.left else ())
            for then in self.left
            if name_of(now.place) == name_of(then.place) and now.mark != then.mark
            if (now.id == then.id if None not in (now.id, then.id) else is_under_way(then.place, then.mark))
        ]

    def is_named_by(self, read: Call) -> bool:
        """Whether the read follows a link of its answer, or holds an id from there."""
        path = read.path.rstrip("/")
        if path and any(link.endswith(path) for link in self._links):
            return True
        return not self._handles.isdisjoint(_mentions(read))

    def is_beside(self, read: Call) -> bool:
        """Whether one's path lies within the other's, as with `POST /notes` and `GET /notes/7`."""
        ours, theirs = (tuple(filter(None, call.segments)) for call in (self.call, read))
        shared = min(len(ours), len(theirs))
        return shared > 0 and ours[:shared] == theirs[:shared]

    def is_echoed_in(self, answer: Answer) -> bool:
        texts = (value for _, value in leaves(answer.body) if isinstance(value, str))
        return any(len(text) >= _SHORTEST_ECHO and text in self.sent for text in texts)

    @property
    def names_nothing(self) -> bool:
        return not (self._handles or self._links)

    def touches(self, read: Call, origin: Write) -> bool:
        """Whether it may have changed what `origin` left pending, and `read` asks for."""
        if self._is_another(origin):
            return False
        return not origin.is_accepted or self.is_beside(read) or origin.is_named_by(self.call)

    def _is_another(self, origin: Write) -> bool:
        """A second job, made as the first was."""
        ours, theirs = ((each.method, each.path, operation_of(each)) for each in (self.call, origin.call))
        return (
            ours == theirs
            and self.call.method == "POST"
            and bool(self._handles - origin._handles or self._links - origin._links)
        )

    @cached_property
    def _links(self) -> frozenset[str]:
        headers = [value for name, value in self.answer.headers if name.lower().endswith(_LINK_HEADERS)]
        members = [value for _, value in leaves(self.answer.body) if isinstance(value, str) and "/" in value]
        return frozenset(link.partition("?")[0].rstrip("/") for link in (*headers, *members))

    @cached_property
    def _handles(self) -> frozenset[str]:
        return frozenset(
            str(value)
            for place, value in leaves(self.answer.body)
            if type(value) in (str, int) and value != ""
            if not place or not _HANDLES.isdisjoint(words_of(name_of(place))[-1:])
        )


def _sent(call: Call) -> list[Mark]:
    fields = [value for _, value in (*call.query, *(form_fields(call.body) or ()))]
    members = [value for place, value in leaves(call.body) if name_of(place) != LENGTH and type(value) in (str, int)]
    return [*fields, *members]


def _mentions(call: Call) -> set[str]:
    segments = [decode_segment(segment) for segment in call.segments]
    return {*segments, *(segment.partition(".")[0] for segment in segments), *map(str, _sent(call))}
