"""A call, its answer, and the facts that an environment may state about that answer."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import lru_cache
from typing import Literal, TypeAlias

from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.body import NO_BODY, Body
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import shared
from pytest_envfidelity.core.urls import Pairs, encode_query, parse_query, split_path

Span: TypeAlias = tuple[datetime, datetime]
"""A first and a last instant, both with a time zone."""

SAFE_METHODS = ("GET", "HEAD", "OPTIONS", "TRACE")
METHODS_WITH_BODY = ("POST", "PUT", "PATCH")

Source: TypeAlias = Literal["recorded", "confirmed", "guessed"]


def find_header(headers: Pairs, name: str) -> str | None:
    """The first header of that name, in any case."""
    name = name.lower()
    for key, value in headers:
        if key.lower() == name:
            return value
    return None


@lru_cache(maxsize=1024)
def _segments_of(path: str) -> tuple[str, ...]:
    """Each layer asks for a call's segments in turn. Kept on the call, they would add to a large capture's memory."""
    return tuple(map(shared, split_path(path)))


_query_of = lru_cache(maxsize=256)(parse_query)


@dataclass(frozen=True, slots=True)
class Call:
    """One request, without origin or recorded credentials. `path` and `query_string` are as sent, not decoded."""

    method: str
    path: str
    query_string: str = ""
    body: Body = NO_BODY
    headers: Pairs = ()
    started: datetime | None = None
    caller: str | None = None
    """Who calls, as `caller-1`, `caller-2` and so on within one probe. None for a call without a login."""
    host: str = ""
    """The recorded host, only where it is part of what the call asks: it names a bucket, or the call is signed."""

    @property
    def segments(self) -> tuple[str, ...]:
        """The path's segments, not decoded."""
        return _segments_of(self.path)

    @property
    def query(self) -> Pairs:
        """Decoded names and values in order, repeats kept."""
        return _query_of(self.query_string)

    @property
    def target(self) -> str:
        """Path and query, as in a request line."""
        return f"{self.path}?{self.query_string}" if self.query_string else self.path

    def header(self, name: str) -> str | None:
        return find_header(self.headers, name)

    def with_query(self, pairs: Iterable[tuple[str, str]]) -> Call:
        """This call with another query. An unchanged query keeps its spelling."""
        query = tuple(pairs)
        return self if query == self.query else replace(self, query_string=encode_query(query))


@dataclass(frozen=True)
class Generated:
    """A place in an answer whose value the environment made up, as the application does."""

    pointer: str
    """From the root of the body. A `*` stands for every item of an array."""
    kind: Literal["uuid", "token", "integer", "trimmed-clock", "composed"]
    parts: tuple[str, ...] = ()
    """For `composed`: literal text and the pointers of the fields that it is spelled from, in turns, text first."""


@dataclass(frozen=True, slots=True)
class Facts:
    """What the comparer and the reports may know about an answer. The defaults suit a real server."""

    this_call: bool = True
    """False if this is the recording of another call, whose ids must not be learned."""
    entities_at: str = ""
    """The pointer of the answer's own entity, or of its array of entities."""
    identity_at: str | None = None
    """The pointer of the new id, where a create answers with no more than that."""
    held_ids: Collection[str] = ()
    """The ids in the environment's state, as text. It may be a live view, valid until the next call."""
    generated: tuple[Generated, ...] = ()
    asked: Call | None = None
    """For the recording of a call: the request as it was made then."""
    answered: Span | None = None
    """When it was answered, on the environment's own clock. Without it, that is now or the call's own start."""
    clock_span: Span | None = None
    """The time that the environment's starting state comes from."""
    origin: str | None = None
    """The origin under which the environment names itself inside its answers."""
    sent: Pairs = field(default=(), repr=False, compare=False)
    """The credential headers that went out with the call, cookies included. The user's own are `REDACTED`."""
    source: Source | None = None
    reason: str = ""
    """Why the answer has that source, for people."""
    prefix: str = ""
    """The path, such as `/staging`, that this side puts before the application's paths."""
    origins: tuple[str, ...] = ()
    """All of the environment's, if it has several."""
    unfinished: bool = False
    """Whether the answer had not ended when its recording did. The body then holds a stream's first records."""


@dataclass(frozen=True, slots=True)
class Answer:
    """One response."""

    status: int
    body: Body = NO_BODY
    headers: Pairs = ()
    facts: Facts = Facts()

    def __post_init__(self) -> None:
        if not isinstance(self.status, int):
            raise TypeError(f"an Answer's status is a number such as 200, not {type(self.status).__name__}")

    @classmethod
    def json(cls, status: int, value: Json, headers: Iterable[tuple[str, str]] = ()) -> Answer:
        """An answer with `value` as its JSON body. The value is copied, so the caller may go on changing it."""
        return cls(status, Body(jsonvalue.dumps(value), "application/json"), tuple(headers))

    def header(self, name: str) -> str | None:
        return find_header(self.headers, name)
