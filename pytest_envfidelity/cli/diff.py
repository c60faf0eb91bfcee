"""envfidelity diff"""

from __future__ import annotations

import argparse
from pathlib import Path

from pytest_envfidelity.cli.output import emit_json
from pytest_envfidelity.compare.diff.divergence import divergence
from pytest_envfidelity.compare.diff.text import divergence_text
from pytest_envfidelity.compare.diff.traces import read_traces
from pytest_envfidelity.core import files


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exit status: 0 if the two are equivalent, 1 if they diverge, 4 for unusable input."
    parser.add_argument("baseline", type=Path, metavar="A", help="The baseline: a recording or a trace.")
    parser.add_argument("candidate", type=Path, metavar="B", nargs="?", help="The candidate, unless A holds both.")
    parser.add_argument("--json", action="store_true", help="Write JSON. An output named *.json implies it.")
    parser.add_argument("-o", "--output", type=Path, metavar="PATH", help="Default: standard output.")


def run(args: argparse.Namespace) -> int:
    document = divergence(read_traces(args.baseline, args.candidate))
    if args.json or (args.output and args.output.suffix.lower() == ".json"):
        emit_json(document, args.output)
    elif args.output:
        files.write_atomically(args.output, divergence_text(document))
    else:
        print(divergence_text(document), end="")
    return 0 if document["equivalent"] else 1
