"""A plan: a probe's requests, written by hand in YAML or JSON."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pytest_envfidelity.core import files, jsonvalue
from pytest_envfidelity.core.authored import AuthoredCall
from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.core.schemas import check_document
from pytest_envfidelity.live.planning.document import parse_document
from pytest_envfidelity.live.planning.reader import StepReader
from pytest_envfidelity.live.planning.step import PlanStep
from pytest_envfidelity.recording.cassettes.formats import format_of
from pytest_envfidelity.recording.model import Exchange, Recording
from pytest_envfidelity.recording.source import file_id, open_source
from pytest_envfidelity.recording.syntax import YAML_SUFFIXES, is_yaml_cassette
from pytest_envfidelity.redaction.judging import is_distinctive
from pytest_envfidelity.redaction.placeholders import REDACTED, placeholder
from pytest_envfidelity.redaction.redactor import Redactor

MAX_PLAN_BYTES = 8 << 20
NO_ORIGIN = "http://plan.invalid"
"""A plan names no server, but a recording needs an origin."""

_STEPS_MEMBER = re.compile(r"""^steps\s*:|\A[^\[]{0,2000}?["']steps["']\s*:""", re.MULTILINE)
_OTHER_YAML = re.compile(r"^(?:openapi|swagger|responses|services|jobs|apiVersion):|^\{interactions:", re.MULTILINE)


@dataclass(frozen=True)
class Plan:
    path: Path
    evidence_id: str
    steps: tuple[PlanStep, ...]
    variables: Mapping[str, str] = field(repr=False)
    """The environment variables that it uses, by `$NAME`. All count as secrets."""

    def recording(self) -> Recording:
        """The requests without answers, and with each saved value's name in its place."""
        progress = Progress(self)
        exchanges = []
        for ordinal, step in enumerate(self.steps):
            exchanges.append(
                Exchange(ordinal, progress.shown_call(step, dict.fromkeys(self.variables, REDACTED)), None, NO_ORIGIN)
            )
            progress.saved |= {name: name for name, _ in step.save}
        return Recording(self.path, self.evidence_id, NO_ORIGIN, tuple(exchanges))

    def teach(self, redactor: Redactor) -> None:
        for name, value in self.variables.items():
            redactor.give(value, name)


class Progress:
    """What one server has answered to a plan so far."""

    def __init__(self, plan: Plan) -> None:
        self.saved: dict[str, Json] = {}
        self._variables = plan.variables
        values = list(dict.fromkeys(plan.variables.values()))
        self._shown = {
            name: value if is_distinctive(value) else placeholder(values.index(value) + 1)
            for name, value in plan.variables.items()
        }

    def call(self, step: PlanStep) -> AuthoredCall:
        """The call to send. Raises Refused if a value that it needs was not saved."""
        return step.call({**self._needed(step), **self._variables})

    def shown_call(self, step: PlanStep, variables: Mapping[str, str] | None = None) -> Call:
        """The same call to report or record. A variable that is too short to be found again has a placeholder."""
        call = step.call({**self._needed(step), **(variables or self._shown)})
        return Call(call.method, call.path, call.query_string, call.body, call.own_headers)

    def save(self, step: PlanStep, answer: Answer | None) -> list[tuple[str, str]]:
        """Keep the step's values. Gives the name and place of each that the answer lacks."""
        found = step.saved_from(answer) if answer else {}
        for name, _ in step.save:
            self.saved.pop(name, None)  # an older value of that name belongs to another entity
        self.saved |= found
        return [(name, place) for name, place in step.save if name not in found]

    def _needed(self, step: PlanStep) -> dict[str, Json]:
        return {name: self.saved[name] for name in step.needs if name in self.saved}


def is_plan(path: Path, *, is_expected: bool = True) -> bool:
    """Whether the file is meant as a plan, be it a valid one or not.

    Where a plan `is_expected`, YAML needs no `steps` to be one, unless it is plainly something else.
    """
    is_yaml = files.plain_name(path).endswith(YAML_SUFFIXES)
    try:
        text = files.read_text(path, MAX_PLAN_BYTES)
    except InputError:
        return is_yaml and is_expected and not _is_cassette(path)
    try:
        document = jsonvalue.loads(text)
    except (ValueError, RecursionError):
        if is_yaml_cassette(text.encode("utf-8", "surrogatepass")):
            return False
        return _STEPS_MEMBER.search(text) is not None or (is_yaml and is_expected and not _OTHER_YAML.search(text))
    if isinstance(document, dict) and "steps" in document:
        return "log" not in document
    return is_yaml and is_expected and not format_of(document)


def _is_cassette(path: Path) -> bool:
    try:
        return is_yaml_cassette(open_source(path).text)
    except InputError:
        return False


def read_plan(path: Path) -> Plan:
    """Raises InputError, with the line, for the first mistake."""
    root = parse_document(files.read_text(path, MAX_PLAN_BYTES), path)
    if root.members is None:
        raise InputError(path, f"line {root.line}: this is not a plan", "Write a list of requests under `steps:`.")
    check_document(root.plain(), "plan", path, lambda keys: f"line {root.line_of(keys)}")
    reader = StepReader(path, root.members.get("headers"))
    steps = tuple(map(reader.read, root.members["steps"].items or ()))
    return Plan(path, file_id(files.read_bytes(path, MAX_PLAN_BYTES)), steps, reader.variables)
