"""The built-in environment as one service that every client shares."""

from __future__ import annotations

import logging
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol, runtime_checkable

from pytest_envfidelity.core.environment import Environment, ToolSet, accepts_unknown_bodies
from pytest_envfidelity.core.errors import EnvFidelityError, EnvironmentFailure, NotServed, Refused
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import SAFE_METHODS, Answer, Call
from pytest_envfidelity.environments.agent import CARD_PATH
from pytest_envfidelity.manifest.arguments import admit
from pytest_envfidelity.manifest.model import Manifest, Tool
from pytest_envfidelity.recording.model import Recording
from pytest_envfidelity.redaction.redactor import Redactor


class NoTool(NotServed):
    """No tool of the manifest fits the call."""


@runtime_checkable
class Simulated(Protocol):
    has_state: bool

    def export_state(self) -> Json: ...
    def load_state(self, document: Json, /) -> None: ...
    def is_read(self, tool: str, /) -> bool: ...


@dataclass(frozen=True)
class Service:
    """No method waits for anything, so on one event loop each call is applied whole, and needs no lock."""

    name: str
    mode: str
    capture: Recording
    manifest: Manifest
    environment: Environment
    redactor: Redactor = field(default_factory=Redactor)
    """For what describes the tools. Answers are served as they were recorded."""

    @cached_property
    def tools(self) -> dict[str, Tool]:
        """Those on offer, by name."""
        offered = self._tool_set.offers if self._tool_set else lambda _: True
        return {tool.name: tool for tool in self.manifest.tools if offered(tool.name)}

    @cached_property
    def state(self) -> Simulated | None:
        """None if the environment only replays."""
        simulated = self.environment
        return simulated if isinstance(simulated, Simulated) and simulated.has_state else None

    @cached_property
    def _tool_set(self) -> ToolSet | None:
        return self.environment if isinstance(self.environment, ToolSet) else None

    def is_read(self, tool: Tool) -> bool:
        if isinstance(self.environment, Simulated):
            return self.environment.is_read(tool.name)
        return tool.method in SAFE_METHODS

    def reset(self) -> None:
        self.environment.reset("")

    def answer(self, call: Call) -> Answer:
        """As in a test run: a set of tools gets only the calls that it offers and that pass the argument check."""
        if call.body.kind == "unknown" and not accepts_unknown_bodies(self.environment):
            raise Refused("the request's body was not recorded")
        try:
            return self.environment.answer(self._admitted(call) if self._tool_set else call)
        except EnvFidelityError:
            raise
        except Exception as error:
            logging.getLogger("pytest_envfidelity").exception("No answer for %s %r", call.method, call.path)
            raise EnvironmentFailure(f"the environment raised {type(error).__name__}; see the server's log") from None

    def _admitted(self, call: Call) -> Call:
        tool = self.manifest.match(call)
        if tool is None:
            nearest = self.manifest.nearest(call)
            hint = f"the nearest is {nearest.method} {nearest.path_template}" if nearest else f"{CARD_PATH} lists them"
            raise NoTool(f"no recorded route fits {call.method} {call.path}; {hint}")
        if tool.name not in self.tools:
            raise NotServed(f"the capture does not confirm what {tool.name} does; --env-mode=predict serves a guess")
        return admit(tool, call)[0]
