"""`envfidelity merge`: join the reports of CI shards."""

from __future__ import annotations

import argparse
from pathlib import Path

from pytest_envfidelity.cli.output import emit_json, progress
from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.files import write_atomically
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import counted
from pytest_envfidelity.report.markdown import markdown
from pytest_envfidelity.report.merge import merge_reports
from pytest_envfidelity.report.terminal import summary_lines
from pytest_envfidelity.run.settings import add_options, settings_from


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("reports", nargs="+", type=Path, metavar="REPORT", help="A file that --env-report wrote.")
    parser.add_argument("-o", "--output", type=Path, metavar="PATH", help="Default: standard output.")
    parser.add_argument("--html", type=Path, metavar="PATH", help="Also write a page, without the answers' bodies.")
    add_options(parser, "report", "markdown", "fail_under")


def run(args: argparse.Namespace) -> int:
    """The shards' own runs have judged their steps, so only `--env-fail-under` makes a merge fail."""
    settings = settings_from(args)
    output = args.output or settings.report
    for target in (output, args.html, settings.markdown):
        if target and any(target.resolve() == path.resolve() for path in args.reports):
            raise InputError(target, "is also one of the reports to merge", "Write to another file.")
    progress(f"merging {counted(len(args.reports), 'report')}")
    report = merge_reports(args.reports)
    emit_json(report, output)
    if settings.markdown:
        write_atomically(settings.markdown, markdown(report))
    if args.html:
        from pytest_envfidelity.report.html.page import standalone_page

        write_atomically(args.html, standalone_page(report))
    progress("\n".join(summary_lines(report)))
    return 0 if settings.fail_under is None else _gate(report, settings.fail_under)


def _gate(report: Json, least: float) -> int:
    agreement = report["summary"]["agreement"]
    if report["partial"] or agreement is None:
        progress("--env-fail-under is not met: a shard is missing or had errors")
        return 1
    met = agreement >= least
    progress(f"agreement {agreement} {'meets' if met else 'is below'} --env-fail-under={least:g}")
    return 0 if met else 1
