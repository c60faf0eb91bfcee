"""Two files in, two lists of steps and their pairs out."""

from __future__ import annotations

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from pytest_envfidelity.compare.alignment.recordings import made_comparable, own_calls, pair_calls
from pytest_envfidelity.core import files
from pytest_envfidelity.core.body import NO_BODY, Body
from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.forms import MULTIPART
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import Call
from pytest_envfidelity.core.schemas import check_document
from pytest_envfidelity.core.urls import origin_of
from pytest_envfidelity.manifest.names import fallback_name
from pytest_envfidelity.manifest.scope import Scope
from pytest_envfidelity.recording.model import Exchange, Recording
from pytest_envfidelity.recording.read import read_recording

UNKNOWN = "unknown"

_SIDES = ("baseline", "candidate")


@dataclass(frozen=True)
class TraceStep:
    id: str
    operation: str | None
    """None in a recording, where only calls of one operation pair."""
    request: Json
    outcome: str
    result: dict[str, Json]
    """Whether there is one, and if so its value, so that an absent result is not null."""


@dataclass(frozen=True)
class Traces:
    baseline: Sequence[TraceStep]
    candidate: Sequence[TraceStep]
    pairs: Sequence[tuple[int, int]]
    """Indexes into both, in the baseline's order."""
    recordings: Sequence[Recording] = ()
    polls: tuple[int, int] = (0, 0)
    """How many more steps each side has, which fold into their outcomes."""


def read_traces(baseline: Path, candidate: Path | None, scope: Scope | None = None) -> Traces:
    """Two recordings, two traces, or one file that holds both traces."""
    first = _read(baseline)
    if candidate is None and not (isinstance(first, dict) and all(side in first for side in _SIDES)):
        remedy = 'Name a second file, or one that holds both "baseline" and "candidate".'
        raise InputError(baseline, "there is nothing to compare it with", remedy)
    second = _read(candidate) if candidate else first
    if isinstance(first, Recording) and isinstance(second, Recording):
        first, second = (scope or Scope()).choose([first, second], led_by_first=True)
        left, right = made_comparable(first, second)
        polls = len(first.own) - len(left.own), len(second.own) - len(right.own)
        return Traces(_recorded_steps(left), _recorded_steps(right), pair_calls(left, right), (first, second), polls)
    if isinstance(first, Recording) or isinstance(second, Recording):
        cause = f"one of this and {baseline} is a recording, and the other a trace"
        raise InputError(candidate or baseline, cause, "Give two of a kind.")
    ours, theirs = _trace_steps(first, baseline, "baseline"), _trace_steps(second, candidate or baseline, "candidate")
    if not ours and not theirs:
        raise InputError(baseline, "neither trace has a step", "Name the traces of a run.")
    indexes = {step.id: index for index, step in enumerate(theirs)}
    return Traces(ours, theirs, [(index, indexes[step.id]) for index, step in enumerate(ours) if step.id in indexes])


def _read(path: Path) -> Recording | Json:
    try:
        return read_recording(path)
    except InputError as not_a_recording:
        try:
            document = files.read_json(path)
        except InputError:
            raise not_a_recording from None
        if isinstance(document, list) or (isinstance(document, dict) and document.keys() & {"steps", *_SIDES}):
            return document
        raise


def _trace_steps(document: Json, path: Path, side: str) -> list[TraceStep]:
    key = "" if isinstance(document, list) else next(key for key in (side, "steps", *_SIDES) if key in document)
    steps = document[key] if key else document

    def locate(keys: Sequence[str | int]) -> str:
        return key + "".join(f"[{each}]" if isinstance(each, int) else f".{each}" for each in keys)

    check_document(steps, "trace", path, locate)
    first_use: dict[str, int] = {}
    for index, step in enumerate(steps):
        if (earlier := first_use.setdefault(step["id"], index)) != index:
            cause = f"{locate([index])}: the id {step['id']!r} is also that of {locate([earlier])}"
            raise InputError(path, cause, "Give each step, and each attempt, its own id.")
    return [TraceStep(step["id"], step["operation"], step["request"], step["outcome"], _result(step)) for step in steps]


def _result(step: dict[str, Json]) -> dict[str, Json]:
    return {"present": True, "value": step["result"]} if "result" in step else {"present": False}


def _recorded_steps(recording: Recording) -> list[TraceStep]:
    steps = [_recorded_step(exchange, call) for exchange, call in own_calls(recording)]
    if not steps:
        raise InputError(recording.path, "the recording holds no usable request", "Record it again.")
    return steps


def _recorded_step(exchange: Exchange, call: Call) -> TraceStep:
    """The origin and the headers are left out: two deployments differ in them whatever they do."""
    query = [list(pair) for pair in sorted(call.query, key=lambda pair: pair[0])]
    body = {"body": call.body.value} if call.body.kind == "json" else {"content": _content(call.body)}
    request = {"method": call.method, "path": call.path, "query": query, **body}
    answer = exchange.answer
    outcome, result = (str(answer.status), answer.body) if answer else (UNKNOWN, NO_BODY)
    content = _content(result) | _redirect(exchange)
    return TraceStep(f"{exchange.ordinal:03}-{fallback_name(call)}", None, request, outcome, content)


def _redirect(exchange: Exchange) -> dict[str, Json]:
    """A redirect's target is its answer."""
    answer = exchange.answer
    target = answer.header("location") if answer and 300 <= answer.status < 400 else None
    if target and origin_of(target) == exchange.origin:
        target = urlsplit(target)._replace(scheme="", netloc="").geturl() or "/"
    return {"location": target} if target else {}


def _content(body: Body) -> dict[str, Json]:
    if body.kind in ("none", "unknown"):
        return {"present": False} if body.kind == "none" else {"present": True, UNKNOWN: True}
    if body.media_type == MULTIPART and body.data.startswith(b"--"):
        boundary = body.data.splitlines()[0]  # random in every client
        return {"present": True, "parts": [base64.b64encode(part).decode() for part in body.data.split(boundary)]}
    if body.kind in ("json", "text"):
        return {"present": True, "value" if body.kind == "json" else "text": body.value}
    return {"present": True, "base64": base64.b64encode(body.data).decode()}
