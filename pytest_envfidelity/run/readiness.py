"""What must hold before the first request goes to a server."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from pytest_envfidelity.compare.results import Step
from pytest_envfidelity.compare.steps import flow_of, is_sent
from pytest_envfidelity.core.environment import Environment, own_headers
from pytest_envfidelity.credentials.supplied import Supplied
from pytest_envfidelity.recording.model import Recording


def check_server(server: Environment, probes: Iterable[tuple[Recording, Sequence[Step]]], secrets: Supplied) -> None:
    """Raises InputError for writes that the user has not agreed to, and for a login whose secret is missing."""
    if own_headers(server) is None:
        return
    for probe, steps in probes:
        if check_calls := getattr(server, "check_calls", None):
            check_calls(step.exchange.call for step in steps if is_sent(step) and step.exchange.call)
        if any(exchange.answer for exchange in probe.exchanges):  # a plan has its own secrets
            flow_of(probe, steps, secrets, server).check()
