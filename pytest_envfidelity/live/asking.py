"""Taking a plan or a recording to a running server, one step at a time. Baselines and `record` both start here."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from pytest_envfidelity.compare.options import CompareOptions
from pytest_envfidelity.compare.polling.goal import is_under_way
from pytest_envfidelity.compare.polling.patience import Patience, not_before
from pytest_envfidelity.compare.polling.poller import Heard
from pytest_envfidelity.compare.polling.reads import is_read
from pytest_envfidelity.compare.polling.writes import Write
from pytest_envfidelity.compare.results import Step
from pytest_envfidelity.compare.runner import ProbeRun
from pytest_envfidelity.compare.steps import exchanges_of, flow_of, waits_of
from pytest_envfidelity.compare.streams import Listener
from pytest_envfidelity.core.environment import Environment
from pytest_envfidelity.core.errors import EnvironmentFailure, NotServed, Refused
from pytest_envfidelity.core.messages import Answer, Call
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
    made: Sequence[Exchange] = ()
    """What to record. A read that had to wait gives its first answer too, and a poll that was spared gives none."""


class PlanAsker:
    def __init__(self, plan: Plan, server: Environment, timeout: float) -> None:
        self.progress = Progress(plan)
        self._plan, self._listener = plan, Listener(server, timeout)
        self._why_unsaved: dict[str, str] = {}
        self._timeout = timeout
        self._accepted: list[Write] = []
        """The writes that were answered 202, but for those that have had their time."""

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
        """A plan has no recorded outcome, so a read of what a 202 left pending waits while it says that it is."""
        call, shown = self.progress.call(planned), self.progress.shown_call(planned)
        first = last = self._hear(step, call)
        if not is_read(call):
            write = Write(step.ordinal, call, first.answer)
            self._accepted += [write] if write.is_accepted else []
        elif awaited := [write for write in self._accepted if write.is_named_by(call)]:
            patience = Patience(self._timeout)
            while is_under_way(last.answer):
                if not patience.pause(not_before(last.answer)):
                    self._accepted = [write for write in self._accepted if write not in awaited]
                    break
                last = self._hear(step, call)
        return _asked(step, shown, last, [first] if first is last else [first, last]), last.answer

    def _hear(self, step: Step, call: Call) -> Heard:
        started = datetime.now(UTC)
        answer = self._listener.answer(step.exchange, replace(call, started=started))
        return Heard(answer, (started, datetime.now(UTC)))


def ask_recorded(
    probe: Recording, steps: Sequence[Step], server: Environment, manifest: Manifest | None, options: CompareOptions
) -> Iterator[Asked]:
    """The recorded answers only translate ids and credentials. Raises EnvironmentFailure if the server breaks."""
    flow = flow_of(probe, steps, options.secrets, server)
    run = ProbeRun(server, manifest, CompareOptions(timeout=options.timeout), origins=probe.origins, flow=flow)
    run.expect(waits_of(steps) if options.ids != "named" else ())
    run.listener.expect(exchanges_of(steps), keep_open=False)
    for step in steps:
        if step.unobserved or step.exchange.call is None:
            yield Asked(step)
            continue
        started = datetime.now(UTC)
        result = run.step(step)
        if result.error:
            raise EnvironmentFailure(result.error)
        if result.call and result.answer:
            kept = run.heard[-1] if run.heard else Heard(result.answer, (started, datetime.now(UTC)))
            yield _asked(step, result.call, kept._replace(answer=result.answer), run.heard)
        else:
            reasons = (each.env or each.note or each.category for each in result.differences)
            yield Asked(step, f"record {step.ordinal}: {next(reasons, 'it was not answered')}")


def _asked(step: Step, call: Call, kept: Heard, made: Sequence[Heard]) -> Asked:
    def exchange(heard: Heard) -> Exchange:
        answer, (start, end) = heard
        elapsed = round((end - start).total_seconds() * 1000, 3)
        origin = answer.facts.origin or step.exchange.origin
        return Exchange(step.ordinal, replace(call, started=start), answer, origin, elapsed_ms=elapsed)

    return Asked(replace(step, exchange=exchange(kept)), made=[*map(exchange, made)])
