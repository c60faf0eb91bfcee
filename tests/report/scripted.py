"""Probes and what an environment answers to them, written side by side."""

from dataclasses import dataclass, replace

from pytest_envfidelity import Answer, Facts, check
from pytest_envfidelity.report.failure import failure_lines
from pytest_envfidelity.report.history import histories
from tests.support import har_entry, write_har

SAME = object()
HOSTILE = "</script><img src=x onerror=window.ran=1> \x1b[31m\x00\u202e\ud800 [a](http://x.test) `|` @me ]]>"


@dataclass
class Pair:
    entry: dict
    answer: Answer | Exception


def pair(line, live=None, env=SAME, *, status=200, env_status=None, sent=None, facts=None):
    """One step. `env` is a JSON value, an Answer, or an exception to raise."""
    if not isinstance(env, Answer | Exception):
        env = Answer.json(env_status or status, live if env is SAME else env)
    return Pair(har_entry(line, live, status, sent=sent), replace(env, facts=Facts(**facts)) if facts else env)


class Scripted:
    def __init__(self, probes):
        self._probes = probes

    def reset(self, probe):
        self._answers = iter(self._probes[probe])

    def answer(self, call):
        answer = next(self._answers).answer
        if isinstance(answer, Exception):
            raise answer
        return answer


def compare(folder, *pairs, probes=None, **options):
    """Run one probe of `pairs`, or several by file name."""
    probes = probes or {"probe.har": pairs}
    paths = [write_har(folder / name, [step.entry for step in steps]) for name, steps in probes.items()]
    return check(paths, Scripted(probes), **options)


def results(comparison):
    return [result for probe in comparison.report["probes"] for result in probe["results"]]


def failure_text(comparison, position=0):
    return "\n".join(failure_lines(comparison.steps[position], histories(comparison.steps)[position]))


def write_twins(folder, probes):
    """`probes/` and `twins/`, for a run with --env-recording."""
    for name, steps in probes.items():
        write_har(folder / "probes" / name, [step.entry for step in steps])
        write_har(folder / "twins" / name, [_twin(step) for step in steps])
    return ["--probe=probes", "--env-recording=twins"]


def _twin(step):
    content = {"mimeType": "application/json", "text": step.answer.body.text}
    return {**step.entry, "response": {"status": step.answer.status, "headers": [], "content": content}}
