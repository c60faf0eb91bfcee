"""Recording what a running server answers to a plan, or to the requests of an older recording."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

from pytest_envfidelity.compare.options import CompareOptions
from pytest_envfidelity.compare.polling.goal import is_under_way
from pytest_envfidelity.compare.polling.waits import waits_in
from pytest_envfidelity.core.errors import EnvironmentFailure
from pytest_envfidelity.core.messages import Call
from pytest_envfidelity.core.urls import Pairs
from pytest_envfidelity.credentials.supplied import Supplied
from pytest_envfidelity.environments.http import HttpEnvironment
from pytest_envfidelity.environments.wire.headers import overridden, parse_send_headers
from pytest_envfidelity.environments.wire.target import parse_url
from pytest_envfidelity.live.asking import Asked, PlanAsker, ask_recorded
from pytest_envfidelity.live.outline import plan_outline, recording_outline
from pytest_envfidelity.live.plan import Plan
from pytest_envfidelity.live.recorder.tape import Tape
from pytest_envfidelity.manifest.model import Manifest
from pytest_envfidelity.recording.model import Exchange, Recording
from pytest_envfidelity.redaction.redactor import Redactor

# What an older recording says of its own server and connection.
_STALE_HEADERS = ("host", ":authority", ":scheme", ":method", ":path", "connection", "cookie")


@dataclass(frozen=True)
class Application:
    """The server to record, as the options name it."""

    url: str
    reset: str | None
    headers: Collection[str]
    timeout: float
    new_redactor: Callable[[], Redactor]
    secrets: Supplied = field(default_factory=Supplied)

    @property
    def own_headers(self) -> Pairs:
        return parse_send_headers(self.headers)

    def environment(self) -> HttpEnvironment:
        return HttpEnvironment(self.url, reset=self.reset, headers=tuple(self.headers), timeout=self.timeout)

    def new_tape(self) -> Tape:
        return Tape(self.new_redactor)


class BrokenOff(EnvironmentFailure):
    """A sequence that could not be finished."""

    def __init__(self, message: str, made: Sequence[Exchange]) -> None:
        super().__init__(message)
        self.made = made


def record_sequence(
    source: Plan | Recording, application: Application, manifest: Manifest | None, warn: Callable[[str], None]
) -> Tape:
    """Reset the application and make every call. Raises BrokenOff if one cannot be made."""

    def new_redactor() -> Redactor:
        redactor = application.new_redactor()
        if isinstance(source, Plan):
            source.teach(redactor)
        return redactor

    tape, server = Tape(new_redactor), application.environment()
    prefix = parse_url(application.url, "--env-http").raw_path.partition(b"?")[0].decode().rstrip("/")
    waits = waits_in(source.own) if isinstance(source, Recording) else ()
    outcomes = {wait.outcome for wait in waits if not is_under_way(wait.goal.outcome)}
    try:
        answers: Iterator[Asked]
        if isinstance(source, Plan):
            answers = PlanAsker(source, server, application.timeout).ask(plan_outline(source, None)[0])
        else:
            options = CompareOptions(timeout=application.timeout, secrets=application.secrets)
            answers = ask_recorded(source, recording_outline(source, manifest), server, manifest, options)
        server.reset(source.path.name)
        for asked in answers:
            exchange = asked.step.exchange
            if asked.problem:
                raise EnvironmentFailure(asked.problem)
            if exchange.ordinal in outcomes and exchange.answer and is_under_way(exchange.answer):
                raise EnvironmentFailure(
                    f"record {exchange.ordinal} never reached its outcome: it was still pending after "
                    f"{application.timeout:g} s. Raise --env-timeout if it is just slow."
                )
            if exchange.call and not asked.step.unobserved:
                for made in asked.made:
                    added = made.answer.facts.sent if made.answer else ()
                    tape.add(replace(made, call=made.call and _as_sent(made.call, prefix, added)))
            elif asked.step.unobserved != "other-origin":
                warn(f"{source.path.name}: record {exchange.ordinal} is left out ({asked.step.unobserved}).")
    except EnvironmentFailure as failure:
        redactor = new_redactor()
        for exchange in (*(source.exchanges if isinstance(source, Recording) else ()), *tape.exchanges):
            redactor.learn(exchange.call, exchange.answer, exchange.credentials)
        raise BrokenOff(f"{source.path} was not recorded: {redactor.excerpt(str(failure))}", tape.exchanges) from None
    finally:
        server.close()
    return tape


def _as_sent(call: Call, prefix: str, added: Pairs) -> Call:
    headers = [header for header in call.headers if header[0].lower() not in _STALE_HEADERS]
    if call.body.content_type and call.body.data and call.header("content-type") is None:
        headers.append(("Content-Type", call.body.content_type))
    path = call.path if f"{call.path}/".startswith(f"{prefix}/") else prefix + call.path
    return replace(call, path=path, headers=overridden(headers, added))
