"""`envfidelity diff`: where two recordings or traces part."""

from __future__ import annotations

import argparse
import base64
from contextlib import suppress
from functools import partial

from pytest_envfidelity.cli.arguments import add_option, add_output, add_redaction, as_path
from pytest_envfidelity.cli.output import emit, tell_left_out
from pytest_envfidelity.compare.diff.divergence import divergence
from pytest_envfidelity.compare.diff.text import divergence_text
from pytest_envfidelity.compare.diff.traces import read_traces
from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.outputs import DIVERGENCE, Output, check_outputs
from pytest_envfidelity.redaction.redactor import Redactor
from pytest_envfidelity.run.redaction import redactor_for
from pytest_envfidelity.run.settings import settings_from


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "The comparison is exact. To map ids and clocks, use `envfidelity compare A --env-recording=B`. "
        "Exit status: 0 if the two are equivalent, 1 if they diverge, 4 for unusable input."
    )
    parser.add_argument("baseline", type=as_path, metavar="A", help="The baseline: a recording or a trace.")
    parser.add_argument("candidate", type=as_path, metavar="B", nargs="?", help="The candidate, unless A holds both.")
    add_option(parser, "origin")
    add_option(parser, "strip_prefix")
    add_redaction(parser)
    add_output(parser, "the result")
    parser.add_argument("--json", action="store_true", help="Write JSON. An output named *.json implies it.")


def run(arguments: argparse.Namespace) -> int:
    check_outputs(
        [Output(arguments.output, DIVERGENCE)], [arguments.baseline, arguments.candidate], force=arguments.env_force
    )
    traces = read_traces(arguments.baseline, arguments.candidate, settings_from(arguments).scope)
    tell_left_out(traces.recordings)
    redactor = redactor_for(settings_from(arguments), *traces.recordings)
    for step in () if traces.recordings else (*traces.baseline, *traces.candidate):
        redactor.learn_value([step.request, step.result])
    document = divergence(traces, partial(_redacted, redactor))
    for finding in document["findings"]:  # an object may be keyed by tokens
        finding["message"] = redactor.text(finding["message"])
    emit(
        document,
        partial(divergence_text, traces=traces, mask=partial(_shown, redactor)),
        arguments.output,
        arguments.json,
    )
    return 0 if document["equivalent"] else 1


def _redacted(redactor: Redactor, value: Json) -> Json:
    """A recorded request has its query as pairs, whose names say what is a credential."""
    masked = jsonvalue.clone(redactor.value(value))
    match value:
        case {"method": _, "query": [*pairs]} if all(isinstance(pair, list) and len(pair) == 2 for pair in pairs):
            masked["query"] = [[name, redactor.value({str(name): text})[str(name)]] for name, text in pairs]
    match value:
        case {"content": dict(content)}:
            masked["content"] = _with_redacted_bytes(redactor, content, masked["content"])
        case {"present": True}:
            masked = _with_redacted_bytes(redactor, value, masked)
    return masked


def _with_redacted_bytes(redactor: Redactor, content: Json, masked: Json) -> Json:
    def redacted(encoded: str, boundary: bytes = b"") -> str:
        data = redactor.body(Body(boundary + base64.b64decode(encoded) + boundary, None)).data
        return base64.b64encode(data.removeprefix(boundary).removesuffix(boundary)).decode()

    with suppress(ValueError, TypeError):  # in a trace, members of these names may hold anything
        match content:
            case {"parts": [*parts]}:
                return {**masked, "parts": [redacted(part, b"--part") for part in parts]}
            case {"base64": encoded}:
                return {**masked, "base64": redacted(encoded)}
    return masked


def _shown(redactor: Redactor, value: Json) -> Json:
    masked = _redacted(redactor, value)
    match value:
        case {"content": {"parts": _} | {"base64": _}}:
            masked["content"] = "(bytes)"  # base64 would show a credential that no mask can find
    return masked
