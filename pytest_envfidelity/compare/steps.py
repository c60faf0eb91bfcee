"""A probe's steps, as they are known before anything runs."""

from __future__ import annotations

from collections.abc import Iterable

from pytest_envfidelity.compare.polling.waits import Wait, waits_in
from pytest_envfidelity.compare.results import Step
from pytest_envfidelity.core.environment import Environment
from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.messages import METHODS_WITH_BODY
from pytest_envfidelity.credentials.flow import Flow
from pytest_envfidelity.credentials.supplied import Supplied
from pytest_envfidelity.manifest.model import Manifest
from pytest_envfidelity.manifest.names import fallback_name
from pytest_envfidelity.recording.model import Exchange, Recording


def outline(probe: Recording, manifest: Manifest | None) -> list[Step]:
    """One step for each record, in run order. Raises InputError for a probe that shows too little."""
    steps = [_step(exchange, probe, manifest) for exchange in probe.exchanges]
    _check_bodies(probe, steps, manifest)
    return steps


def flow_of(probe: Recording, steps: Iterable[Step], secrets: Supplied, environment: Environment) -> Flow:
    return Flow(probe.path, (step.exchange for step in steps if is_sent(step)), secrets, environment)


def exchanges_of(steps: Iterable[Step]) -> list[Exchange]:
    return [step.exchange for step in steps if is_sent(step)]


def waits_of(steps: Iterable[Step]) -> list[Wait]:
    return waits_in(exchanges_of(steps))


def is_sent(step: Step) -> bool:
    """A call without a recorded answer is still made, since it may have changed the application."""
    return step.unobserved in (None, "no-response")


def _step(exchange: Exchange, probe: Recording, manifest: Manifest | None) -> Step:
    call = exchange.call
    if call is None:
        reason = exchange.unusable or "request-unavailable"
        return Step(exchange, None, reason.replace("-", "_"), reason)
    if exchange.origin not in probe.origins:
        return Step(exchange, None, fallback_name(call), "other-origin")
    if exchange.ordinal in probe.assets:
        return Step(exchange, None, fallback_name(call), "static-asset")
    tool = manifest.match(call) if manifest else None
    unobserved = None if exchange.answer else "no-response"
    return (
        Step(exchange, tool.name, tool.name, unobserved)
        if tool
        else Step(exchange, None, fallback_name(call), unobserved)
    )


def _check_bodies(probe: Recording, steps: list[Step], manifest: Manifest | None) -> None:
    if not probe.response_bodies_selected:
        cause = "the probe was captured without response bodies, so only statuses would compare"
        raise InputError(probe.path, cause, "Capture it again with capture.network.response_body set to true.")
    if not probe.request_bodies_selected:
        for step in filter(is_sent, steps):
            call = step.exchange.call
            tool = manifest.tool(step.tool) if manifest and step.tool else None
            if call and (call.method in METHODS_WITH_BODY or (tool and tool.takes_body)):
                cause = f"the probe was captured without request bodies, so its {call.method} calls would be made empty"
                raise InputError(probe.path, cause, "Capture it again with capture.network.request_body set to true.")
    if probe.assets and not probe.answered:
        cause = f"{probe.origin} answers nothing in it but static assets, so there is nothing to compare"
        raise InputError(probe.path, cause, "Record the application's API calls, or name its origin with --env-origin.")
    if not probe.answered:
        cause = "no request to the application has a recorded answer, so there is nothing to compare"
        raise InputError(probe.path, cause, "Record the calls together with their responses.")
    if not probe.is_evidence and _lost_all_bodies(probe):
        cause = "the probe holds no response bodies, so only statuses would compare"
        raise InputError(probe.path, cause, "Export it again with content.")


def _lost_all_bodies(probe: Recording) -> bool:
    bodies = [answer.body for _, _, answer in probe.answered]
    return not any(body.data for body in bodies) and any(body.kind == "unknown" for body in bodies)
