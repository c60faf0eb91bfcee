"""`envfidelity coverage`: what the built-in environment learned from a capture."""

from __future__ import annotations

import argparse

from pytest_envfidelity.cli.arguments import add_output
from pytest_envfidelity.cli.output import emit
from pytest_envfidelity.cli.service import add_capture, read_sources, with_capture
from pytest_envfidelity.core.outputs import COVERAGE, Output, check_outputs
from pytest_envfidelity.report.coverage import coverage, coverage_text
from pytest_envfidelity.run.inputs import Inputs
from pytest_envfidelity.run.settings import settings_from


def configure(parser: argparse.ArgumentParser) -> None:
    add_capture(parser)
    add_output(parser, "the coverage")
    parser.add_argument("--json", action="store_true", help="Write JSON. An output named *.json implies it.")


def run(arguments: argparse.Namespace) -> int:
    settings = with_capture(settings_from(arguments), arguments.capture)
    check_outputs([Output(arguments.output, COVERAGE)], [settings.evidence, settings.manifest], force=settings.force)
    emit(coverage(*read_sources(Inputs(settings))), coverage_text, arguments.output, arguments.json)
    return 0
