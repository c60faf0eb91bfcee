"""The steps of a probe whose answers are yet to come from a running server."""

from __future__ import annotations

from dataclasses import replace

from pytest_envfidelity.compare.results import Step
from pytest_envfidelity.compare.steps import is_sent, outline
from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.messages import Answer
from pytest_envfidelity.live.plan import Plan
from pytest_envfidelity.live.planning.tools import tools_of
from pytest_envfidelity.manifest.model import Manifest
from pytest_envfidelity.manifest.names import identifier
from pytest_envfidelity.recording.model import Exchange, Recording

NOT_SENT = "request-unavailable"


def plan_outline(plan: Plan, manifest: Manifest | None) -> tuple[list[Step], Manifest]:
    """The steps, and the manifest with a tool for each of them."""
    exchanges = plan.recording().exchanges
    tools = tools_of(plan.steps, [exchange.call for exchange in exchanges if exchange.call], manifest)
    steps = [
        Step(exchange, tool.name, "-".join(filter(None, (tool.name, identifier(planned.name or "", "")))))
        for exchange, tool, planned in zip(exchanges, tools, plan.steps, strict=True)
    ]
    manifest = manifest or Manifest(plan.path.stem, "", None, ())
    return steps, replace(manifest, tools=tuple({tool.name: tool for tool in (*manifest.tools, *tools)}.values()))


def recording_outline(probe: Recording, manifest: Manifest | None) -> list[Step]:
    """Recorded answers are not needed here, but a write whose body was lost cannot be made."""
    calls = [exchange.call for exchange in probe.own if exchange.call]
    if all(call.body.kind == "unknown" for call in calls):
        raise InputError(probe.path, "it holds no request that can be sent", "Record it again, with request bodies.")
    answered = tuple(replace(exchange, answer=Answer(204)) for exchange in probe.exchanges)
    steps = outline(replace(probe, exchanges=answered, response_bodies_selected=True), manifest)
    return [_with_own_record(step, exchange) for step, exchange in zip(steps, probe.exchanges, strict=True)]


def _with_own_record(step: Step, exchange: Exchange) -> Step:
    is_lost = is_sent(step) and exchange.call is not None and exchange.call.body.kind == "unknown"
    return replace(step, exchange=exchange, unobserved=NOT_SENT if is_lost else step.unobserved)
