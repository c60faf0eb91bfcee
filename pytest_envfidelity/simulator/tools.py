"""The manifest's tools in terms of the model's routes."""

from __future__ import annotations

from pytest_envfidelity.core.messages import SAFE_METHODS
from pytest_envfidelity.manifest.model import Manifest, Tool
from pytest_envfidelity.simulator.dialect.messages import Route
from pytest_envfidelity.simulator.model import Model, Verdict
from pytest_envfidelity.simulator.structs import struct


@struct
class Standing:
    """How one tool is served. A tool may cover several routes, and a route several tools."""

    tool: Tool
    routes: tuple[Route, ...]
    is_read: bool
    verdict: Verdict

    @property
    def is_offered(self) -> bool:
        """Whether `confirmed` mode serves it."""
        return self.is_read or self.verdict.confirmed


def standings(model: Model, manifest: Manifest) -> dict[str, Standing]:
    found = {}
    for tool in manifest.tools:
        routes = tuple(
            dict.fromkeys(route for ordinal in tool.record_ordinals for route in model.routes_of.get(ordinal, ()))
        )
        verdicts = sorted((model.verdict(route) for route in routes), key=lambda verdict: not verdict.confirmed)
        is_read = all(route in model.reads for route in routes) if routes else tool.method in SAFE_METHODS
        found[tool.name] = Standing(tool, routes, is_read, verdicts[0] if verdicts else Verdict.untried())
    return found
