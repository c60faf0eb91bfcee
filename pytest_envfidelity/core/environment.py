"""What a stand-in must offer to be checked."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Protocol, runtime_checkable

from pytest_envfidelity.core.messages import Answer, Call


class ProbeName(str):
    """A probe's file name. Cassettes in different folders may share one, so it knows its `path` too."""

    path: Path

    @classmethod
    def of(cls, path: Path) -> ProbeName:
        name = cls(path.name)
        name.path = path
        return name


@runtime_checkable
class Environment(Protocol):
    """A stand-in for the application. It never sees what the application answered."""

    def reset(self, probe: str, /) -> None:
        """Return to the starting state. Called once before each probe, with that probe's file name."""

    def answer(self, call: Call, /) -> Answer:
        """Answer one call, or raise `Refused` or `NotServed`."""


@runtime_checkable
class ToolSet(Environment, Protocol):
    """An environment that is a set of the manifest's tools.

    It gets only calls that match a tool on offer and pass its argument check, without the query names that the
    tool lacks. Every other environment gets every call whole.
    """

    def offers(self, tool: str, /) -> bool: ...


class Stream(Protocol):
    """An answer that has begun."""

    data: bytearray
    """The body so far."""
    has_ended: bool

    def read(self, seconds: float, /) -> None:
        """Wait at most so long for more of the body, or for its end."""

    def answer(self, length: int | None = None, /) -> Answer:
        """With the body so far, or with so many bytes of it."""

    def close(self) -> None: ...


def streaming_answer(environment: Environment) -> Callable[[Call], Answer | Stream] | None:
    """Its method `answer_as_stream`, unless that would get round the `answer` of a subclass or a wrapper."""
    owner = next((vars(each) for each in type(environment).__mro__ if "answer" in vars(each)), ())
    return getattr(environment, "answer_as_stream", None) if "answer_as_stream" in owner else None


def accepts_unknown_bodies(environment: Environment) -> bool:
    """Whether it can answer a write whose body was not recorded. It says so with an attribute of this name."""
    return getattr(environment, "accepts_unknown_bodies", False) is True


def is_recorded(environment: Environment) -> bool:
    """Whether it answers from recordings, and so has no logins and no data to lose. An attribute says so."""
    return getattr(environment, "is_recorded", False) is True


def is_ours(environment: Environment) -> bool:
    """Whether it is the built-in one behind `envfidelity serve`, which shows once it has been reached."""
    return getattr(environment, "is_ours", False) is True


def own_headers(environment: Environment) -> frozenset[str] | None:
    """For a server, the lower-case names of the headers that the user adds to its calls. None for all others."""
    names = getattr(environment, "own_headers", None)
    return names if isinstance(names, frozenset) else None


def later_answer(environment: Environment, call: Call) -> Answer | None:
    """Asks one that `is_recorded` what its last call was answered when it was repeated, if it has `answer_again`."""
    ask = getattr(environment, "answer_again", None)
    answer: Answer | None = ask(call) if ask else None
    return answer


def direct(environment: Environment, origin: str | None) -> None:
    """Tells an environment with a method `move_to` at which origin the next call was recorded."""
    if origin and (move_to := getattr(environment, "move_to", None)):
        move_to(origin)


def pass_over(environment: Environment, call: Call) -> None:
    """Tells an environment with a method `passed_over` of a call that the application answered and it did not."""
    if hear := getattr(environment, "passed_over", None):
        hear(call)
