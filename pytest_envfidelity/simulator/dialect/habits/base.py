"""What every habit offers."""

from __future__ import annotations

from pytest_envfidelity.simulator.dialect.messages import Reply, Request


class Habit:
    """A translation between an application's own way and the neutral form."""

    def request(self, request: Request) -> Request:
        return request

    def neutral(self, request: Request, reply: Reply) -> Reply:
        """A recorded reply to the translated request, in the neutral form."""
        return reply

    def spoken(self, request: Request, reply: Reply) -> Reply:
        """The inverse of `neutral`."""
        return reply
