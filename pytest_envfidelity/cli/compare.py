"""`envfidelity compare`: the run of the pytest plugin, without pytest."""

from __future__ import annotations

import argparse

from pytest_envfidelity.cli.arguments import add_option, as_path
from pytest_envfidelity.cli.output import emit_json, progress
from pytest_envfidelity.options import OPTIONS
from pytest_envfidelity.report.terminal import summary_lines
from pytest_envfidelity.run.api import run_all
from pytest_envfidelity.run.settings import settings_from

_HEADINGS = {  # by the first option under each
    "probes": "inputs",
    "mode": "the environment (give at most one of the first five)",
    "ids": "comparing and failing",
    "report": "outputs",
    "baseline": "two live versions",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "It reads no ini file and no conftest.py. Exit status: 0 if every step agrees or is tolerated, or "
        "--env-fail-under is met; 1 otherwise; 4 for unusable input."
    )
    parser.add_argument("probes", nargs="*", metavar="PROBE", help="The same as --probe.")
    groups = {name: parser.add_argument_group(heading) for name, heading in _HEADINGS.items()}
    group, outputs = groups["probes"], groups["report"]
    for name in OPTIONS:
        group = groups.get(name, group)
        add_option(group, name)
    outputs.add_argument("--html", type=as_path, metavar="PATH", help="Write the report as one HTML page.")
    outputs.add_argument("--json", action="store_true", help="Print the report as JSON, and nothing else.")
    outputs.add_argument("-q", "--quiet", action="store_true", help="Print only the summary: no progress or failures.")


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


def _print_failure(status: str, test_id: str, lines: list[str]) -> None:
    print(f"{status.upper()} {test_id}", *(f"  {line}" for line in lines), "", sep="\n")
