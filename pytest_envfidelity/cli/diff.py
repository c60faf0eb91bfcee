"""`envfidelity diff`: where two recordings or traces part."""

from __future__ import annotations

import argparse

from pytest_envfidelity.cli.arguments import add_output, as_path
from pytest_envfidelity.cli.output import emit
from pytest_envfidelity.compare.diff.divergence import divergence
from pytest_envfidelity.compare.diff.text import divergence_text
from pytest_envfidelity.compare.diff.traces import read_traces
from pytest_envfidelity.core.outputs import DIVERGENCE, Output, check_outputs


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "The comparison is exact. To map ids and clocks, use `envfidelity compare A --env-recording=B`. "
        "Exit status: 0 if the two are equivalent, 1 if they diverge, 4 for unusable input."
    )
    parser.add_argument("baseline", type=as_path, metavar="A", help="The baseline: a recording or a trace.")
    parser.add_argument("candidate", type=as_path, metavar="B", nargs="?", help="The candidate, unless A holds both.")
    add_output(parser, "the result")
    parser.add_argument("--json", action="store_true", help="Write JSON. An output named *.json implies it.")


def run(arguments: argparse.Namespace) -> int:
    check_outputs(
        [Output(arguments.output, DIVERGENCE)], [arguments.baseline, arguments.candidate], force=arguments.env_force
    )
    document = divergence(read_traces(arguments.baseline, arguments.candidate))
    emit(document, divergence_text, arguments.output, arguments.json)
    return 0 if document["equivalent"] else 1
