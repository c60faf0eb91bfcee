"""A probe and an environment's answers, written side by side."""

from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from pytest_envfidelity.compare.options import CompareOptions
from pytest_envfidelity.compare.runner import run_probe
from pytest_envfidelity.core.body import NO_BODY, Body
from pytest_envfidelity.core.messages import Answer, Call, Facts
from pytest_envfidelity.manifest.model import Manifest, Param, Tool
from pytest_envfidelity.recording.model import Exchange, Recording
from tests.support import ORIGIN, START


@dataclass
class Pair:
    """A request line and both answers. An answer is a JSON value, a Body, an Answer, or an exception to raise."""

    line: str
    live: object = None
    env: object = None
    sent: object = None
    status: int = 200
    headers: dict = field(default_factory=dict)
    facts: dict = field(default_factory=dict)


class Scripted:
    def __init__(self, answers):
        self.answers, self.calls, self.resets = answers, [], []

    def reset(self, probe):
        self.resets.append(probe)
        self.left = iter(self.answers)

    def answer(self, call):
        self.calls.append(call)
        answer = next(self.left)
        if isinstance(answer, Exception):
            raise answer
        return answer


class ScriptedTools(Scripted):
    withheld = ()

    def offers(self, tool):
        return tool not in self.withheld


def body(value):
    return value if isinstance(value, Body) else NO_BODY if value is None else Body.of_json(value)


def answer(value, status=200, headers=None, **facts):
    if isinstance(value, Answer | Exception):
        return value
    return Answer(status, body(value), tuple((headers or {}).items()), Facts(**facts))


def exchange(ordinal, pair):
    method, target = pair.line.split(" ", 1)
    path, _, query = target.partition("?")
    call = Call(method, path, query, body(pair.sent), tuple(pair.headers.items()), START + timedelta(seconds=ordinal))
    return Exchange(ordinal, call, answer(pair.live, pair.status), ORIGIN)


def probe_of(*pairs, **fields):
    exchanges = (pair if isinstance(pair, Exchange) else exchange(at, pair) for at, pair in enumerate(pairs))
    return Recording(Path("probe.har"), "ev_0", ORIGIN, tuple(exchanges), **fields)


def scripted(*pairs, kind=Scripted):
    return kind([answer(pair.env, pair.status, **pair.facts) for pair in pairs])


def manifest_of(*lines):
    """Tools from lines such as "GET /notes/{numeric}?lang". Each is named after its method and literal segments."""
    tools = []
    for line in lines:
        method, target = line.split(" ")
        template, _, query = target.partition("?")
        segments = template.split("/")[1:]
        params = tuple(Param(at, f"id{at}", part[1:-1]) for at, part in enumerate(segments) if part.startswith("{"))
        name = "_".join([method.lower(), *(part.strip("{}") for part in segments)])
        names = tuple(query.split("&")) if query else ()
        tools.append(Tool(name, method, template, params, names, takes_body=method in ("POST", "PUT", "PATCH")))
    return Manifest("app", ORIGIN, None, tuple(tools))


def run(*pairs, manifest=None, **options):
    return run_probe(probe_of(*pairs), scripted(*pairs), manifest, CompareOptions(**{"ids": "named", **options}))


def found(result):
    return [f"{each.category} {each.header or each.pointer}".strip() for each in result.differences]


def verdicts(*pairs, **options):
    return [found(result) for result in run(*pairs, **options)]


def compare(live, env, *, before=(), facts=None, **options):
    """The differences between two answers to one GET, after the steps in `before`."""
    return verdicts(*before, Pair("GET /things", live, env, facts=facts or {}), **options)[-1]


def sent(*pairs, **options):
    """The last call as the environment got it."""
    return run(*pairs, **options)[-1].call
