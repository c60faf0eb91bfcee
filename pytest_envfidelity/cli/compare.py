"""`envfidelity compare`: the run of the pytest plugin, without pytest."""

from __future__ import annotations

import argparse
from pathlib import Path

from pytest_envfidelity.cli.output import emit_json, progress
from pytest_envfidelity.options import OPTIONS
from pytest_envfidelity.report.terminal import summary_lines
from pytest_envfidelity.run.api import run_all
from pytest_envfidelity.run.settings import add_options, settings_from


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("probes", nargs="*", metavar="PROBE", help="The same as --probe.")
    add_options(parser, *OPTIONS)
    parser.add_argument("--html", type=Path, metavar="PATH", help="Write the report as one HTML page.")
    parser.add_argument("--json", action="store_true", help="Print the report as JSON, and nothing else.")
    parser.add_argument("-q", "--quiet", action="store_true", help="Print the summary alone: no progress, no failures.")


def run(arguments: argparse.Namespace) -> int:
    arguments.env_probes = [*(arguments.env_probes or ()), *arguments.probes]
    conclusion, _ = run_all(
        settings_from(arguments),
        html=arguments.html,
        on_progress=None if arguments.quiet else progress,
        on_failure=None if arguments.quiet or arguments.json else _print_failure,
    )
    status = 0 if conclusion.passed else 1
    gate = filter(None, [conclusion.gate_line(status)])
    if arguments.json:
        emit_json(conclusion.report)
        for line in (*conclusion.closing_lines, *gate):
            progress(line)
    else:
        summary = summary_lines(conclusion.report, conclusion.arguments, with_pytest=False)
        print(*conclusion.closing_lines, *summary, *gate, sep="\n")
    return status


def _print_failure(test_id: str, lines: list[str]) -> None:
    print(f"FAILED {test_id}", *(f"  {line}" for line in lines), "", sep="\n")
