"""Running one probe against an environment."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from pytest_envfidelity.compare.answers import AnswerComparer
from pytest_envfidelity.compare.differences import unanswered
from pytest_envfidelity.compare.options import CompareOptions, Excused, Judged
from pytest_envfidelity.compare.polling.folding import lasting, with_polls_folded
from pytest_envfidelity.compare.polling.poller import Heard, Poller
from pytest_envfidelity.compare.polling.waits import Wait
from pytest_envfidelity.compare.reading import Reading, Scene, Tally
from pytest_envfidelity.compare.results import Difference, Step, StepResult
from pytest_envfidelity.compare.steps import exchanges_of, flow_of, is_sent, outline, waits_of
from pytest_envfidelity.compare.strangers.unmade import Unmade
from pytest_envfidelity.compare.streams import Listener, as_far_as_recorded
from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.authored import unsigned
from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.environment import (
    Environment,
    ProbeName,
    ToolSet,
    accepts_unknown_bodies,
    direct,
    is_ours,
    is_recorded,
    later_answer,
    pass_over,
)
from pytest_envfidelity.core.errors import InputError, NotServed, Refused, described, skip_reason
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import Answer, Call, Facts, Span
from pytest_envfidelity.core.urls import decode_segment
from pytest_envfidelity.credentials.flow import Flow
from pytest_envfidelity.manifest.arguments import admit
from pytest_envfidelity.manifest.model import Manifest, Tool
from pytest_envfidelity.recording.model import Recording

_UNMAPPED_ID = Difference("unmapped-id", severity="major")
_STATUSES_ABOUT_IDS = (400, 404, 410, 422)
_NOTHING_TO_EXCUSE = Excused(())
_TOO_DEEP = f"the body of its answer is nested past the limit of {jsonvalue.MAX_DEPTH} levels"
_UNKNOWN_BODY = "The request had a body that was not recorded, so the call cannot be made as the application got it."


def run_probe(
    probe: Recording,
    environment: Environment,
    manifest: Manifest | None,
    options: CompareOptions,
    steps: Sequence[Step] | None = None,
) -> list[StepResult]:
    """Reset the environment, and give one result for each step. Once it breaks, every later step has its error.

    `steps` is the probe's outline, if the caller has it.
    """
    steps = outline(probe, manifest) if steps is None else steps
    flow = flow_of(probe, steps, options.secrets, environment)
    run = ProbeRun(environment, manifest, options, origins=probe.origins, probe=probe.path.name, flow=flow)
    run.expect(waits_of(steps))
    run.listener.expect(exchanges_of(steps), keep_open=True)
    try:
        environment.reset(ProbeName.of(probe.path))
    except InputError:
        raise
    except Exception as error:
        run.error = f"reset failed: {described(error)}"
    return run.reconsidered([run.step(step) for step in steps])


@dataclass(slots=True)
class _Attempt:
    """How far one step got."""

    step: Step
    position: int
    tally: Tally
    tool: Tool | None
    call: Call | None = None
    ignored_query: tuple[str, ...] = ()
    answer: Answer | None = None
    answered: Span | None = None
    scene: Scene | None = None
    differences: tuple[Difference, ...] = ()


class ProbeRun:
    """One probe's steps, taken one at a time, against an environment that has been reset.

    `origins` are the application's, and `probe` is the file name that accepted changes know.
    """

    def __init__(
        self,
        environment: Environment,
        manifest: Manifest | None,
        options: CompareOptions,
        *,
        origins: Sequence[str] = (),
        probe: str = "",
        flow: Flow | None = None,
    ) -> None:
        self.error: str | None = None
        """How the environment broke."""
        self._environment, self._manifest, self._options = environment, manifest, options
        self._origins, self._probe = origins, probe
        self._tools = environment if hasattr(environment, "offers") and isinstance(environment, ToolSet) else None
        self._reading = _reading(options)
        self._comparer = AnswerComparer(self._reading, options)
        self._flow, self._unmade = flow, None if is_recorded(environment) else Unmade()
        self._poller = Poller(options.timeout, is_recorded=is_recorded(environment))
        self.listener = Listener(environment, options.timeout)
        self.heard: list[Heard] = []
        """The first and the last answer that the latest step asked for. A poll may need none."""
        self._position = 0
        self._id_pairs: set[tuple[str, str]] = set()
        self._unsettled: dict[int, _Attempt] = {}

    def pair(self, live: Json, env: Json) -> None:
        """Take these two values as the same id from now on."""
        self._reading.pair(live, env)

    def expect(self, waits: Iterable[Wait]) -> None:
        """Fold these polls into their outcomes. REA's reading knows none."""
        if self._options.ids != "named":
            self._poller.expect(waits)

    def step(self, step: Step, call: Call | None = None) -> StepResult:
        """Send the step's call in the environment's ids, or else `call` as it is, and judge the answer."""
        tool = self._manifest.tool(step.tool) if self._manifest and step.tool else None
        attempt = _Attempt(step, self._position, Tally(), tool)
        self._position, self.heard = self._position + 1, []
        try:
            if self.error is None and step.exchange.call and is_sent(step):
                if call is None:
                    self._repeat(attempt, step.exchange.call)
                else:
                    self._match(attempt, call)
                    self._hear(attempt, call)
            self._compare(attempt, translated=call is None)
            return self._result(attempt, self._reading.ids_mapped, self._reading.id_conflicts, self.error)
        except RecursionError:
            # Bytes are checked when they are parsed. `Body.of_json` takes any value, and a check would slow every step.
            if not (attempt.answer and jsonvalue.too_deep(attempt.answer.body.value)):
                raise
            attempt.answer, self.error = None, _TOO_DEEP
            self._unsettled.pop(attempt.position, None)
            return self._result(attempt, self._reading.ids_mapped, self._reading.id_conflicts, self.error)

    def reconsidered(self, results: Sequence[StepResult]) -> list[StepResult]:
        """The results once all steps have run: a later step can show that a number was an id, or that it was none."""
        results = [self._finish(result) if result.step.ordinal in self.listener.open else result for result in results]
        results = [self._reconsider(result) if result.position in self._unsettled else result for result in results]
        return with_polls_folded(results, self._poller)

    def _repeat(self, attempt: _Attempt, recorded: Call) -> None:
        """Makes the call with the environment's ids and credentials, unless it could change a stranger's entity."""
        flow, ordinal = self._flow, attempt.step.ordinal
        unmade = None if is_ours(self._environment) else self._unmade  # serving changes no verdict
        sent = self._reading.translate(unsigned(recorded), attempt.tool, attempt.tally)
        sent = flow.sign(ordinal, sent) if flow else sent
        self._match(attempt, sent)
        if objection := unmade and unmade.objection(recorded, sent):
            attempt.call, attempt.differences = sent, (replace(_UNMAPPED_ID, note=objection),)
        else:
            self._hear(attempt, sent)
        if flow and attempt.answer:
            flow.note(ordinal, attempt.step.exchange.answer, attempt.answer)
        if unmade:
            unmade.note(ordinal, recorded, attempt.step.exchange.answer, attempt.answer)

    def _match(self, attempt: _Attempt, sent: Call) -> None:
        recorded = attempt.step.exchange.call
        if self._manifest and recorded and (attempt.tool is None or sent.path != recorded.path):
            attempt.tool = self._manifest.match(sent)

    def _hear(self, attempt: _Attempt, call: Call) -> None:
        """Asks once, or for a poll as often as need be. Only the answer that is kept teaches anything."""

        def ask(again: bool) -> Heard | None:
            attempt.answer = None
            self._ask(attempt, call, again=again)
            if not (attempt.answer and attempt.answered):
                return None
            self.heard[1:] = [Heard(attempt.answer, attempt.answered)]
            return self.heard[-1]

        attempt.call = call
        heard = self._poller.hear(attempt.step.ordinal, attempt.step.exchange.answer, ask)
        if heard and self.error is None:
            attempt.answer, attempt.answered, attempt.differences = *heard, ()

    def _ask(self, attempt: _Attempt, call: Call, *, again: bool) -> None:
        """Gets the answer, or the difference that stands for none."""
        tools, tool, attempt.call = self._tools, attempt.tool, call
        if tools is not None and tool is None:
            pass_over(self._environment, call)
            near = self._manifest.nearest(call) if self._manifest else None
            hint = f"The nearest is {near.method} {near.path_template}." if near else ""
            attempt.differences = (unanswered("no-tool", hint),)
            return
        try:
            if tools is not None and tool and not tools.offers(tool.name):
                raise NotServed
            if call.body.kind == "unknown" and not accepts_unknown_bodies(self._environment):
                raise Refused(_UNKNOWN_BODY)
            if tools is not None and tool:
                attempt.call, attempt.ignored_query = admit(tool, call)
            direct(self._environment, attempt.step.exchange.origin)
            asked = datetime.now(UTC)
            if not (again and is_recorded(self._environment)):
                attempt.answer = _checked(self.listener.answer(attempt.step.exchange, attempt.call))
            elif later := later_answer(self._environment, attempt.call):
                attempt.answer = later
            else:
                return
            attempt.answered = asked, datetime.now(UTC)
            if attempt.ignored_query:
                attempt.answer = _for_part_of_the_query(attempt.answer)
        except (NotServed, Refused) as refusal:
            pass_over(self._environment, call)
            attempt.differences = (
                unanswered("refused" if isinstance(refusal, Refused) else "not-served", str(refusal)),
            )
        except InputError:
            raise
        except Exception as error:
            self.error = described(error)
        except BaseException as error:  # a skip concerns this call, and must not take the other steps with it
            if (why := skip_reason(error)) is None:
                raise
            attempt.step = attempt.step.skipped(why)

    def _compare(self, attempt: _Attempt, *, translated: bool) -> None:
        exchange, env = attempt.step.exchange, attempt.answer
        if not (exchange.call and exchange.answer and attempt.call and env):
            return
        wait = self._poller.folding(exchange.ordinal)
        if wait and wait.goal.admits(env.status) and wait.goal.state(env) != wait.goal.state(exchange.answer):
            return  # the two were caught at different moments
        answered = self._poller.lasted(exchange.ordinal, env.facts.answered or attempt.answered)
        both = as_far_as_recorded(exchange.answer, env, is_opening=exchange.ordinal in self.listener.open)
        sides = *both, exchange.origin or "", exchange.span, answered
        scene = Scene(exchange.ordinal, exchange.call, attempt.call, attempt.tool, *sides, self._origins)
        found = [_UNMAPPED_ID] if translated and self._failed_for_an_unmapped_id(scene) else []
        found += self._comparer.answers(scene, attempt.tally, learn=env.facts.this_call)
        attempt.scene, attempt.differences = scene, tuple(found)
        if attempt.tally.unsettled:
            self._unsettled[attempt.position] = attempt

    def _failed_for_an_unmapped_id(self, scene: Scene) -> bool:
        if scene.tool is None or scene.live.status // 100 != 2 or scene.env.status // 100 == 2:
            return False
        if self._options.ids != "named" and scene.env.status not in _STATUSES_ABOUT_IDS:
            return False
        values = map(decode_segment, scene.tool.path_values(scene.sent).values())
        return any(not self._reading.is_mapped(value) and value not in scene.env.facts.held_ids for value in values)

    def _finish(self, result: StepResult) -> StepResult:
        """Judges a stream that stayed open while the later steps ran."""
        tool = self._manifest.tool(result.tool) if self._manifest and result.tool else None
        attempt, error = _Attempt(result.step, result.position, Tally(), tool, result.call), self.error
        self._unsettled.pop(result.position, None)
        if error or result.call is None:
            self.listener.open.pop(result.step.ordinal).close()
        else:
            try:
                attempt.answer = self.listener.finish(result.step.exchange, result.call)
            except Exception as failure:
                error = described(failure)
        self._compare(attempt, translated=True)
        return self._result(attempt, result.ids_mapped, result.id_conflicts, error)

    def _reconsider(self, result: StepResult) -> StepResult:
        attempt = self._unsettled[result.position]
        assert attempt.scene is not None
        attempt.tally = Tally(id_pairs=attempt.tally.id_pairs)
        found = [_UNMAPPED_ID] if _UNMAPPED_ID in attempt.differences[:1] else []
        attempt.differences = (*found, *self._comparer.answers(attempt.scene, attempt.tally, learn=False))
        return self._result(attempt, result.ids_mapped, result.id_conflicts, None)

    def _result(self, attempt: _Attempt, ids_mapped: int, id_conflicts: int, error: str | None) -> StepResult:
        if (wait := self._poller.folding(attempt.step.ordinal)) and attempt.answer:
            attempt.differences = lasting(attempt.differences, wait.goal)
        if self._flow and attempt.differences:
            explains = self._flow.issued.explains
            attempt.differences = tuple(
                each for each in attempt.differences if not (each.values and explains(*each.values))
            )
        compared = error is None and attempt.step.unobserved is None
        excused = self._excused(attempt) if compared else _NOTHING_TO_EXCUSE
        return StepResult(
            attempt.step,
            attempt.position,
            attempt.tool.name if attempt.tool else None,
            attempt.call,
            attempt.answer,
            attempt.differences if compared else (),
            excused.remaining,
            excused.rules_used,
            excused.accepted_used,
            normalised=attempt.tally.counts,
            ignored_query=attempt.ignored_query,
            id_pairs=tuple(attempt.tally.id_pairs),
            ids_mapped=ids_mapped,
            id_conflicts=id_conflicts,
            clock_gap=attempt.tally.clock_gap,
            agreeing_leaves=attempt.tally.agreeing_leaves,
            error=error,
            trees=attempt.scene.trees if attempt.scene and attempt.differences else None,
        )

    def _excused(self, attempt: _Attempt) -> Excused:
        """What the user's rules and accepted changes leave of the differences."""
        leniency, live, scene = self._options.leniency, attempt.step.exchange.answer, attempt.scene
        if leniency is None or live is None:
            return Excused(attempt.differences) if attempt.differences else _NOTHING_TO_EXCUSE

        def compare_bodies(ours: Body, theirs: Body) -> list[Difference]:
            return self._comparer.bodies(scene, ours, theirs, Tally(), learn=False) if scene else []

        self._id_pairs.update(attempt.tally.id_pairs)
        tool, ordinal = attempt.tool.name if attempt.tool else None, attempt.step.ordinal
        return leniency.excuse(
            Judged(
                self._probe,
                ordinal,
                tool,
                live,
                attempt.answer,
                attempt.differences,
                compare_bodies,
                "named" if self._options.exact else self._options.ids,  # which infers nothing either
                attempt.step.exchange.call,
                self._id_pairs,
            ).with_trees(scene.trees if scene else None)
        )


def _reading(options: CompareOptions) -> Reading:
    """A run imports only the one that it uses."""
    if options.exact:
        from pytest_envfidelity.compare.exact import ExactReading

        return ExactReading(options.clock_window)
    if options.ids == "inferred":
        from pytest_envfidelity.compare.inferred.reading import InferredReading

        return InferredReading(timings=options.timings)
    from pytest_envfidelity.compare.named.reading import NamedReading

    return NamedReading()


def _for_part_of_the_query(answer: Answer) -> Answer:
    """From a state, such an answer is a guess. With no state behind it, it is the recording of another call."""
    facts, reason = answer.facts, "the tool does not take all of the query"
    if facts.source == "confirmed":
        return replace(answer, facts=replace(facts, source="guessed", reason=reason))
    if facts.source == "recorded" and facts.this_call and not facts.held_ids:
        return replace(answer, facts=replace(facts, this_call=False, reason=reason))
    return answer


def _checked(answer: object) -> Answer:
    if not isinstance(answer, Answer):
        raise TypeError(
            f"answer() gave {type(answer).__name__}; it must give an Answer, such as Answer.json(200, {{}})"
        )
    if not isinstance(answer.body, Body):
        raise TypeError(f"an Answer's body is a Body, not {type(answer.body).__name__}; use Answer.json(status, value)")
    for pair in answer.headers:
        if isinstance(pair, str) or not (len(pair) == 2 and isinstance(pair[0], str) and isinstance(pair[1], str)):
            raise TypeError('an Answer\'s headers are pairs of texts, such as [("ETag", "1")]; of a dict, give items()')
    if not isinstance(answer.facts, Facts):
        raise TypeError(f"an Answer's facts are Facts, not {type(answer.facts).__name__}")
    return answer
