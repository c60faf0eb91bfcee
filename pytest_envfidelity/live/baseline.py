"""A probe against two running versions: each request goes to the baseline, and at once to the environment."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING

from pytest_envfidelity.compare.options import CompareOptions
from pytest_envfidelity.compare.polling.waits import wait_ending
from pytest_envfidelity.compare.results import Difference, Step, StepResult
from pytest_envfidelity.compare.runner import ProbeRun
from pytest_envfidelity.compare.steps import flow_of, waits_of
from pytest_envfidelity.core.environment import Environment, ToolSet
from pytest_envfidelity.core.errors import EnvFidelityError, EnvironmentFailure, InputError, Refused
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.live.asking import Asked, PlanAsker, ask_recorded
from pytest_envfidelity.live.outline import NOT_SENT, plan_outline, recording_outline
from pytest_envfidelity.live.plan import Plan, Progress
from pytest_envfidelity.live.planning.step import PlanStep
from pytest_envfidelity.manifest.model import Manifest
from pytest_envfidelity.recording.model import Exchange, Recording

if TYPE_CHECKING:
    from pytest_envfidelity.live.database.check import DatabaseCheck
    from pytest_envfidelity.live.database.origins import History

_RECENT_STEPS = 40


def outline_live(probe: Recording | Plan, manifest: Manifest | None) -> list[Step]:
    """One step for each request, as it is known before anything runs."""
    return plan_outline(probe, manifest)[0] if isinstance(probe, Plan) else recording_outline(probe, manifest)


def run_live(
    probe: Recording | Plan,
    baseline: Environment,
    environment: Environment,
    manifest: Manifest | None,
    options: CompareOptions,
    database: DatabaseCheck | None = None,
) -> list[StepResult]:
    """Reset both sides, and give one result for each step. Once either breaks, nothing more is sent to the other."""
    follower: _Follower
    flow = None
    if isinstance(probe, Plan):
        steps, with_own_tools = plan_outline(probe, manifest)
        manifest = manifest if isinstance(environment, ToolSet) else with_own_tools
        asker = PlanAsker(probe, baseline, options.timeout)
        answers, follower = asker.ask(steps), _PlanFollower(environment, probe, asker.progress, options)
    else:
        steps = recording_outline(probe, manifest)
        answers, follower = ask_recorded(probe, steps, baseline, manifest, options), _Follower(environment)
        flow = flow_of(probe, steps, options.secrets, environment)
    if database:
        database.forget()
    error = _reset(baseline, probe.path.name, "the baseline's") or _reset(
        environment, probe.path.name, "the environment's"
    )
    if error:
        return [StepResult(step, position, step.tool, error=error) for position, step in enumerate(steps)]
    if database:
        database.before_requests()
    histories = database.histories if database else None
    if histories:
        answers = _noted(answers, histories[0])

    results: list[StepResult] = []
    try:
        origin, answers = _with_origin(answers)
        run = ProbeRun(follower.environment, manifest, options, origins=[origin], probe=probe.path.name, flow=flow)
        run.expect(waits_of(steps))
        for asked in answers:
            since = time.time()
            results.append(result := follower.follow(run, asked))
            if histories:
                histories[1].note(result.call, result.answer, since)
            if error := run.error:
                break
    except EnvironmentFailure as failure:
        error = f"the baseline failed: {failure}"
    results = run.reconsidered(results) if results else []
    if error:
        rest = list(enumerate(steps))[len(results) :]
        return results + [StepResult(step, position, step.tool, error=error) for position, step in rest]
    if database:
        database.after_requests(chain(*(result.id_pairs for result in results), follower.pairs))
    return results


def _reset(side: Environment, probe: str, whose: str) -> str | None:
    try:
        side.reset(probe)
    except InputError:
        raise
    except Exception as error:  # a user's own environment may raise anything
        return (
            f"{whose} reset failed: {'' if isinstance(error, EnvFidelityError) else f'{type(error).__name__}: '}{error}"
        )
    return None


def _noted(answers: Iterator[Asked], history: History) -> Iterator[Asked]:
    since = time.time()
    for asked in answers:
        exchange, was_asked = asked.step.exchange, not (asked.problem or asked.step.unobserved)
        history.note(exchange.call if was_asked else None, exchange.answer if was_asked else None, since)
        yield asked
        since = time.time()


def _with_origin(answers: Iterator[Asked]) -> tuple[str, Iterator[Asked]]:
    """The baseline's origin, which its first answer gives, and all the answers again."""
    head = []
    for asked in answers:
        head.append(asked)
        if not (asked.problem or asked.step.unobserved):
            return asked.step.exchange.origin or "", chain(head, answers)
    return "", iter(head)


class _Follower:
    """Makes the baseline's call on the environment, in the environment's ids."""

    def __init__(self, environment: Environment) -> None:
        self.environment = environment
        self.pairs: list[tuple[str, str]] = []

    def follow(self, run: ProbeRun, asked: Asked) -> StepResult:
        if asked.problem:
            return replace(_passed_over(run, asked.step), error=f"the baseline was not asked: {asked.problem}")
        return run.step(asked.step)


class _PlanFollower(_Follower):
    """Each side fills the plan's placeholders from its own answers."""

    def __init__(self, environment: Environment, plan: Plan, leader: Progress, options: CompareOptions) -> None:
        super().__init__(environment)
        self._steps: Sequence[PlanStep] = plan.steps
        self._leader, self._progress, self._is_exact = leader, Progress(plan), options.exact
        self._unpaired: dict[str, tuple[Json, Json]] = {}
        self._recent: deque[Exchange] = deque(maxlen=_RECENT_STEPS)

    def follow(self, run: ProbeRun, asked: Asked) -> StepResult:
        planned = self._steps[asked.step.ordinal]
        if asked.made:  # only now is it known what the read waits for
            self._recent.append(asked.step.exchange)
            run.expect(wait_ending(self._recent))
        result = super().follow(run, asked) if asked.problem else self._send(run, asked.step, planned)
        self._progress.save(planned, result.answer)
        self._unpaired |= {
            name: (self._leader.saved.get(name), self._progress.saved.get(name)) for name, _ in planned.save
        }
        return result

    def _send(self, run: ProbeRun, step: Step, planned: PlanStep) -> StepResult:
        try:
            call, shown = self._progress.call(planned), self._progress.shown_call(planned)
        except Refused as refusal:
            unmapped = (Difference("unmapped-id", severity="major", note=f"Not sent to the environment: {refusal}."),)
            return replace(_passed_over(run, step), differences=unmapped, remaining=unmapped)
        self._pair_ids(run, planned)
        started = step.exchange.call.started if step.exchange.call else None
        result = run.step(step, replace(call, started=started))
        return replace(result, call=replace(shown, started=started))

    def _pair_ids(self, run: ProbeRun, planned: PlanStep) -> None:
        """A saved value that goes into a path is an id, whatever its name. Any other may be a sum or a state."""
        for slot in () if planned.path.only_slot else planned.path.slots:
            live, env = self._unpaired.pop(slot.name, (None, None))
            is_id = type(live) is type(env) and type(live) in (str, int) and live != env
            if is_id and not (self._is_exact and str(live).isdecimal()):
                run.pair(live, env)
                self.pairs.append((str(live), str(env)))


def _passed_over(run: ProbeRun, step: Step) -> StepResult:
    """The step takes its place in the run without being sent."""
    return replace(run.step(replace(step, unobserved=NOT_SENT)), step=step)
