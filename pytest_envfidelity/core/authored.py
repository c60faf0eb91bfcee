"""A call whose credentials are meant for the environment, as opposed to one that was recorded."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from pytest_envfidelity.core.messages import Call
from pytest_envfidelity.core.urls import Pairs


@dataclass(frozen=True)
class AuthoredCall(Call):
    """A step of a plan, or a recorded call that has been given the environment's own credentials."""

    own_headers: Pairs = field(default=(), repr=False)
    """Headers to send as they are, credentials included. They replace all others of the same names."""
    left_out: frozenset[str] = frozenset()
    """The lower-case names of the user's headers that this call goes without."""
    jar: int = 0
    """Calls with one number share their cookies."""
    unsent_cookies: frozenset[str] = frozenset()
    secrets: tuple[str, ...] = field(default=(), repr=False)
    """The values in it that must reach no output."""
    unsigned: Call | None = field(default=None, repr=False, compare=False)
    """The same call before it got them."""


def unsigned(call: Call) -> Call:
    """What one server was sent, without that server's credentials."""
    return replace(call.unsigned, started=call.started) if isinstance(call, AuthoredCall) and call.unsigned else call
