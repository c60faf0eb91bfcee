"""`envfidelity coverage`: what the built-in environment learned from a capture."""

from __future__ import annotations

import argparse
from pathlib import Path

from pytest_envfidelity.cli.output import emit_json
from pytest_envfidelity.cli.service import read_sources, with_capture
from pytest_envfidelity.core.files import write_atomically
from pytest_envfidelity.report.coverage import coverage, coverage_text
from pytest_envfidelity.run.inputs import Inputs
from pytest_envfidelity.run.settings import add_options, settings_from


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("capture", nargs="?", type=Path, metavar="CAPTURE", help="The recording to learn from.")
    add_options(parser, "evidence", "manifest")
    parser.add_argument("--json", action="store_true", help="Write JSON. So does an --output that ends in .json.")
    parser.add_argument("-o", "--output", type=Path, metavar="PATH", help="Write here, and not to standard output.")


def run(args: argparse.Namespace) -> int:
    document = coverage(*read_sources(Inputs(with_capture(settings_from(args), args.capture))))
    if args.json or (args.output and args.output.suffix.lower() == ".json"):
        emit_json(document, args.output)
    elif args.output:
        write_atomically(args.output, f"{coverage_text(document)}\n".encode())
    else:
        print(coverage_text(document))
    return 0
