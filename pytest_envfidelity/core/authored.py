"""A call that the user wrote, as opposed to one that was recorded."""

from __future__ import annotations

from dataclasses import dataclass, field

from pytest_envfidelity.core.messages import Call
from pytest_envfidelity.core.urls import Pairs


@dataclass(frozen=True)
class AuthoredCall(Call):
    """A step of a plan. Its credentials are meant for the server under test, so one sends its query whole."""

    own_headers: Pairs = field(default=(), repr=False)
    """Every header as written, credentials included. They replace all others of the same names."""
