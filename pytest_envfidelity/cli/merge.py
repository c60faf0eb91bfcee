"""`envfidelity merge`: join the reports of CI shards."""

from __future__ import annotations

import argparse
import glob
from pathlib import Path

from pytest_envfidelity.cli.arguments import add_option, add_output, as_path
from pytest_envfidelity.cli.output import emit_json, progress
from pytest_envfidelity.compare.results import SEVERITIES
from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.files import write_atomically
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.outputs import MARKDOWN, PAGE, REPORT, Output, check_outputs
from pytest_envfidelity.core.text import counted
from pytest_envfidelity.report.gate import gate
from pytest_envfidelity.report.markdown import markdown
from pytest_envfidelity.report.merge import merge_reports
from pytest_envfidelity.report.terminal import summary_lines
from pytest_envfidelity.run.settings import settings_from


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("reports", nargs="+", type=as_path, metavar="REPORT", help="A file that --env-report wrote.")
    add_output(parser, "the merged report")
    add_option(parser, "report", "The same as --output.")
    parser.add_argument("--html", type=as_path, metavar="PATH", help="Also write a page, without the answers' bodies.")
    add_option(parser, "markdown", "Also write a summary as Markdown.")
    add_option(parser, "fail_under", "Exit with 1 if agreement is below RATIO or the report is partial.")


def run(arguments: argparse.Namespace) -> int:
    """The shards' own runs have judged their steps, so only `--env-fail-under` makes a merge fail."""
    settings = settings_from(arguments)
    if arguments.output and settings.report:
        raise InputError("--env-report", "is the same as --output", "Give one of them.")
    output = arguments.output or settings.report
    reports = [report for given in arguments.reports for report in _expanded(given)]
    others = Output(arguments.html, PAGE, "--html"), Output(settings.markdown, MARKDOWN, "--env-markdown")
    check_outputs([Output(output, REPORT), *others], reports, force=settings.force)
    progress(f"merging {counted(len(reports), 'report')}")
    report = merge_reports(reports)
    emit_json(report, output)
    if settings.markdown:
        write_atomically(settings.markdown, markdown(report))
    if arguments.html:
        from pytest_envfidelity.report.html.page import standalone_page

        write_atomically(arguments.html, standalone_page(report))
    progress("\n".join(summary_lines(report)))
    return 0 if settings.fail_under is None else _gate(report, settings.fail_under)


def _expanded(given: Path) -> list[Path]:
    """On Windows the shell leaves `shard-*.json` to the program."""
    found = [] if given.exists() else glob.glob(str(given))  # noqa: PTH207 - Path.glob takes no absolute pattern
    return sorted(map(Path, found)) or [given]


def _gate(report: Json, least: float) -> int:
    if report["partial"]:
        progress("--env-fail-under is not met: a shard is missing or had errors")
        return 1
    is_met, words = gate(report, least)
    if findings := _has_failing_database(report):
        words += ", but the databases differ" * is_met
    progress(words)
    return 0 if is_met and not findings else 1


def _has_failing_database(report: Json) -> bool:
    failing = SEVERITIES[SEVERITIES.index(report["settings"].get("fail_on") or "minor") :]
    return any(
        database["known"]["state"] != "known" if "known" in database else any(map(database["severities"].get, failing))
        for probe in report["probes"]
        if (database := probe.get("database"))
    )
