"""Running one probe against an environment."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from pytest_envfidelity.compare.answers import AnswerComparer
from pytest_envfidelity.compare.differences import unanswered
from pytest_envfidelity.compare.exact import ExactReading
from pytest_envfidelity.compare.inferred.reading import InferredReading
from pytest_envfidelity.compare.named.reading import NamedReading
from pytest_envfidelity.compare.options import CompareOptions, Judged
from pytest_envfidelity.compare.reading import Reading, Scene, Tally
from pytest_envfidelity.compare.results import Difference, Step, StepResult
from pytest_envfidelity.compare.steps import is_sent, outline
from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.environment import Environment, ToolSet, accepts_unknown_bodies
from pytest_envfidelity.core.errors import EnvFidelityError, InputError, NotServed, Refused
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import Answer, Call, Span
from pytest_envfidelity.core.secrets import without_credentials
from pytest_envfidelity.core.urls import decode_segment
from pytest_envfidelity.manifest.arguments import admit
from pytest_envfidelity.manifest.model import Manifest, Tool
from pytest_envfidelity.recording.model import Recording

_UNKNOWN_BODY = "The request had a body that was not recorded, so the call cannot be made as the application got it."


def run_probe(
    probe: Recording, environment: Environment, manifest: Manifest | None, options: CompareOptions
) -> list[StepResult]:
    """Reset the environment, and give one result for each step. Once it breaks, every later step has its error."""
    steps = outline(probe, manifest)
    run = ProbeRun(environment, manifest, options, origin=probe.origin, span=probe.span, probe=probe.path.name)
    try:
        environment.reset(probe.path.name)
    except InputError:
        raise
    except Exception as error:
        run.error = f"reset failed: {_described(error)}"
    return run.reconsidered([run.step(step) for step in steps])


class ProbeRun:
    """One probe's steps, taken one at a time, against an environment that has been reset.

    `origin` and `span` are the application's, and `probe` is the file name that accepted changes know.
    Without a span, the application's time is each call's start.
    """

    def __init__(
        self,
        environment: Environment,
        manifest: Manifest | None,
        options: CompareOptions,
        *,
        origin: str = "",
        span: Span | None = None,
        probe: str = "",
    ) -> None:
        self.error: str | None = None
        """How the environment broke."""
        self._environment, self._manifest, self._options = environment, manifest, options
        self._origin, self._span, self._probe = origin, span, probe
        self._tools = environment if isinstance(environment, ToolSet) else None
        self._reading = _reading(options)
        self._comparer = AnswerComparer(self._reading, options)
        self._position = 0
        self._unsettled: dict[int, Scene] = {}

    def pair(self, live: Json, env: Json) -> None:
        """Take these two values as the same id from now on."""
        self._reading.pair(live, env)

    def step(self, step: Step, call: Call | None = None) -> StepResult:
        """Send the step's call in the environment's ids, or else `call` as it is, and judge the answer."""
        result = StepResult(step, self._position, step.tool, error=self.error)
        self._position += 1
        tally = Tally()
        if self.error is None and step.exchange.call and is_sent(step):
            result = self._run(result, step.exchange.call, call, tally)
        return replace(
            result,
            normalised=tally.counts,
            id_pairs=tuple(tally.id_pairs),
            clock_gap=tally.clock_gap,
            ids_mapped=self._reading.ids_mapped,
            id_conflicts=self._reading.id_conflicts,
        )

    def reconsidered(self, results: Sequence[StepResult]) -> list[StepResult]:
        """The results once all steps have run: a later step can show that a number was an id, or that it was none."""
        return [self._reconsider(result) if result.position in self._unsettled else result for result in results]

    def _run(self, result: StepResult, live_call: Call, given: Call | None, tally: Tally) -> StepResult:
        tool, call = self._translate(result.step, live_call, given, tally)
        result = replace(result, tool=tool.name if tool else None, call=call)
        if self._tools and tool is None:
            return self._unanswered(result, unanswered("no-tool"))
        ignored: tuple[str, ...] = ()
        try:
            if self._tools and tool and not self._tools.offers(tool.name):
                raise NotServed
            if call.body.kind == "unknown" and not accepts_unknown_bodies(self._environment):
                raise Refused(_UNKNOWN_BODY)
            if self._tools and tool:
                call, ignored = admit(tool, call)
            answer = _checked(self._environment.answer(call))
        except (NotServed, Refused) as refusal:
            difference = unanswered("refused" if isinstance(refusal, Refused) else "not-served", str(refusal))
            return self._unanswered(replace(result, call=call, ignored_query=ignored), difference)
        except InputError:
            raise
        except Exception as error:
            self.error = _described(error)
            return replace(result, error=self.error)
        result = replace(result, call=call, answer=answer, ignored_query=ignored)
        live = result.step.exchange.answer
        if live is None:
            return result
        span = self._span or ((live_call.started, live_call.started) if live_call.started else None)
        scene = Scene(result.step.ordinal, live_call, call, tool, live, answer, self._origin, span)
        unmapped = given is None and self._failed_for_an_unmapped_id(scene)
        found = [Difference("unmapped-id", severity="major")] if unmapped else []
        found += self._comparer.answers(scene, tally, learn=answer.facts.this_call)
        if tally.unsettled:
            self._unsettled[result.position] = scene
        return self._judged(result, found, scene)

    def _translate(self, step: Step, live: Call, given: Call | None, tally: Tally) -> tuple[Tool | None, Call]:
        manifest = self._manifest
        tool = manifest.tool(step.tool) if manifest and step.tool else None
        call = given
        if call is None:
            path = self._reading.translate_path(live, tool, tally)
            call = self._reading.translate_arguments(live, tool, tally)
            call = call if path == call.path else replace(call, path=path)
        headers = without_credentials(call.headers)
        if given is None and headers != call.headers:
            call = replace(call, headers=headers)
        return manifest.match(call) if manifest and (call.path != live.path or tool is None) else tool, call

    def _failed_for_an_unmapped_id(self, scene: Scene) -> bool:
        if scene.tool is None or scene.live.status // 100 != 2 or scene.env.status // 100 == 2:
            return False
        values = map(decode_segment, scene.tool.path_values(scene.sent).values())
        return any(not self._reading.is_mapped(value) and value not in scene.env.facts.held_ids for value in values)

    def _reconsider(self, result: StepResult) -> StepResult:
        scene, tally = self._unsettled[result.position], Tally()
        found = [difference for difference in result.differences if difference.category == "unmapped-id"]
        found += self._comparer.answers(scene, tally, learn=False)
        pairs = tuple(dict.fromkeys((*result.id_pairs, *tally.id_pairs)))
        return self._judged(replace(result, normalised=tally.counts, id_pairs=pairs), found, scene)

    def _unanswered(self, result: StepResult, difference: Difference) -> StepResult:
        return result if result.step.unobserved else self._judged(result, [difference], None)

    def _judged(self, result: StepResult, found: Sequence[Difference], scene: Scene | None) -> StepResult:
        """`result` with its differences, and with those that the user's rules leave."""
        differences, leniency, live = tuple(found), self._options.leniency, result.step.exchange.answer
        if leniency is None or live is None:
            return replace(result, differences=differences, remaining=differences)

        def compare_bodies(ours: Body, theirs: Body) -> list[Difference]:
            return self._comparer.bodies(scene, ours, theirs, Tally(), learn=False) if scene else []

        step = Judged(
            self._probe,
            result.step.ordinal,
            result.tool,
            live,
            result.answer,
            differences,
            compare_bodies,
            self._options.ids,
        )
        excused = leniency.excuse(step)
        return replace(
            result,
            differences=differences,
            remaining=excused.remaining,
            rules_used=excused.rules_used,
            accepted_used=excused.accepted_used,
        )


def _reading(options: CompareOptions) -> Reading:
    if options.exact:
        return ExactReading(options.clock_window)
    return InferredReading() if options.ids == "inferred" else NamedReading()


def _checked(answer: object) -> Answer:
    if not isinstance(answer, Answer):
        raise TypeError(
            f"answer() gave {type(answer).__name__}; it must give an Answer, such as Answer.json(200, {{}})"
        )
    if not isinstance(answer.body, Body):
        raise TypeError(f"an Answer's body is a Body, not {type(answer.body).__name__}; use Answer.json(status, value)")
    return answer


def _described(error: Exception) -> str:
    return str(error) if isinstance(error, EnvFidelityError) else f"{type(error).__name__}: {error}"
