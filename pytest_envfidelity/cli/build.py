"""`envfidelity build`: a bundle that the agentenv framework runs."""

from __future__ import annotations

import argparse
from pathlib import Path

from pytest_envfidelity.cli.arguments import add_option, add_redaction, as_path
from pytest_envfidelity.cli.output import emit_json, tell_redacted
from pytest_envfidelity.cli.service import add_capture, read_sources, start_service, with_capture
from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import counted, printable
from pytest_envfidelity.report.advice import command_line
from pytest_envfidelity.run.inputs import Inputs
from pytest_envfidelity.run.redaction import redactor_for
from pytest_envfidelity.run.settings import Settings, settings_from
from pytest_envfidelity.serving.bundle.folder import check_vacant, write_folder
from pytest_envfidelity.serving.bundle.names import bundle_name
from pytest_envfidelity.serving.bundle.plan import Bundle, plan_bundle


def configure(parser: argparse.ArgumentParser) -> None:
    add_capture(parser)
    add_option(parser, "mode")
    add_redaction(parser)
    parser.add_argument("folder", nargs="?", type=as_path, metavar="DIR", help="A new or empty folder for the bundle.")
    parser.add_argument("-o", "--output", type=as_path, metavar="DIR", help="The same as DIR.")
    parser.add_argument("--name", help="The environment's name. Default: from the origin, or the capture's file name.")
    parser.add_argument("--dry-run", action="store_true", help="Say what would be written, and write nothing.")
    parser.add_argument("--json", action="store_true", help="Print the result as JSON.")


def run(arguments: argparse.Namespace) -> int:
    settings, capture, folder = settings_from(arguments), arguments.capture, arguments.folder
    if arguments.output and folder:
        raise InputError("--output", "names a second folder", "Give DIR once.")
    folder = folder or arguments.output
    if settings.evidence and folder is None:
        capture, folder = None, capture
    if folder is not None:
        check_vacant(folder)
    elif not arguments.dry_run:
        raise InputError("DIR", "is missing", "Name the capture and a folder: envfidelity build capture.har bundle")
    bundle = _plan(with_capture(settings, capture), arguments.name)
    if not arguments.dry_run:
        write_folder(folder, bundle.files)
    tell_redacted(bundle.credential_places)
    if arguments.json:
        emit_json(_document(bundle, folder, arguments.dry_run))
    else:
        print("\n".join(map(printable, _lines(bundle, folder, arguments.dry_run))))
    return 0


def _plan(settings: Settings, given_name: str | None) -> Bundle:
    capture, manifest = read_sources(Inputs(settings))
    return plan_bundle(
        bundle_name(given_name, manifest, capture.path),
        capture,
        manifest,
        redactor_for(settings),
        lambda evidence, tools: start_service(settings._replace(evidence=evidence, manifest=tools)),
    )


def _lines(bundle: Bundle, folder: Path | None, dry_run: bool) -> list[str]:
    service = bundle.service
    what = f"{service.name} ({service.mode} mode, {counted(len(service.tools), 'tool')})"
    next_command = command_line(["agent-env", "run", str(folder and folder.absolute())])
    return [
        f"{'Would write' if dry_run else 'Wrote'} {what}{f' to {folder}' if folder else ''}:",
        *(f"{len(content):>11,}  {name}" for name, content in bundle.files.items()),
        "Nothing was written." if dry_run else f"Next: {next_command}",
    ]


def _document(bundle: Bundle, folder: Path | None, dry_run: bool) -> Json:
    return {
        "build_format": 1,
        "status": "planned" if dry_run else "built",
        "directory": folder and str(folder),
        "name": bundle.service.name,
        "mode": bundle.service.mode,
        "tool_count": len(bundle.service.tools),
        "state": {"served": bundle.service.state is not None},
        "files": [{"path": name, "bytes": len(content)} for name, content in bundle.files.items()],
        "credential_places": bundle.credential_places,
    }
