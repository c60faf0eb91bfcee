"""Taking a plan or a recording to a running server, one step at a time. Baselines and `record` both start here."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from pytest_envfidelity.compare.options import CompareOptions
from pytest_envfidelity.compare.results import Step
from pytest_envfidelity.compare.runner import ProbeRun
from pytest_envfidelity.compare.steps import flow_of
from pytest_envfidelity.core.environment import Environment
from pytest_envfidelity.core.errors import EnvironmentFailure, NotServed, Refused
from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.credentials.supplied import Supplied
from pytest_envfidelity.live.plan import Plan, Progress
from pytest_envfidelity.live.planning.step import PlanStep
from pytest_envfidelity.manifest.model import Manifest
from pytest_envfidelity.recording.model import Exchange, Recording


@dataclass(frozen=True)
class Asked:
    step: Step
    """With the call as it was made and the server's answer, if there is one."""
    problem: str | None = None
    """Why the call could not be made."""


class PlanAsker:
    def __init__(self, plan: Plan, server: Environment) -> None:
        self.progress = Progress(plan)
        self._plan, self._server = plan, server
        self._why_unsaved: dict[str, str] = {}

    def ask(self, steps: Sequence[Step]) -> Iterator[Asked]:
        """Raises EnvironmentFailure if the server breaks."""
        for step, planned in zip(steps, self._plan.steps, strict=True):
            try:
                asked, answer = self._ask(step, planned)
            except (Refused, NotServed) as refusal:
                missing = (name for name in planned.needs if name not in self.progress.saved)
                cause = next((self._why_unsaved[name] for name in missing), str(refusal))
                asked, answer = Asked(step, f"line {planned.line}: {cause}"), None
            for name, place in self.progress.save(planned, answer):
                why = (
                    f"was answered {answer.status} with nothing at {place or 'the root'}" if answer else "was not made"
                )
                self._why_unsaved[name] = f"{{{name}}} has no value, since the step on line {planned.line} {why}"
            yield asked

    def _ask(self, step: Step, planned: PlanStep) -> tuple[Asked, Answer]:
        call, started, clock = self.progress.call(planned), datetime.now(UTC), time.perf_counter()
        answer = self._server.answer(replace(call, started=started))
        shown = replace(self.progress.shown_call(planned), started=started)
        return Asked(_answered(step, shown, answer, clock)), answer


def ask_recorded(
    probe: Recording, steps: Sequence[Step], server: Environment, manifest: Manifest | None, secrets: Supplied
) -> Iterator[Asked]:
    """The recorded answers only translate ids and credentials. Raises EnvironmentFailure if the server breaks."""
    flow = flow_of(probe, steps, secrets, server)
    run = ProbeRun(server, manifest, CompareOptions(ids="inferred"), origin=probe.origin, flow=flow)
    for step in steps:
        if step.unobserved or step.exchange.call is None:
            yield Asked(step)
            continue
        started, clock = datetime.now(UTC), time.perf_counter()
        result = run.step(step)
        if result.error:
            raise EnvironmentFailure(result.error)
        if result.call and result.answer:
            yield Asked(_answered(step, replace(result.call, started=started), result.answer, clock))
        else:
            reasons = (each.env or each.note or each.category for each in result.differences)
            yield Asked(step, f"record {step.ordinal}: {next(reasons, 'it was not answered')}")


def _answered(step: Step, call: Call, answer: Answer, since: float) -> Step:
    elapsed = round((time.perf_counter() - since) * 1000, 3)
    origin = answer.facts.origin or step.exchange.origin
    return replace(step, exchange=Exchange(step.ordinal, call, answer, origin, elapsed_ms=elapsed))
