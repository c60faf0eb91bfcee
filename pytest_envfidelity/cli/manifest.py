"""`envfidelity manifest`: the inferred tools of a capture."""

from __future__ import annotations

import argparse

from pytest_envfidelity.cli.arguments import add_option, add_output, as_path
from pytest_envfidelity.cli.output import emit_json, progress, tell_left_out
from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.files import parse_json
from pytest_envfidelity.core.outputs import Kind, Output, check_outputs, identity, is_unedited, sealed
from pytest_envfidelity.core.text import counted, printable
from pytest_envfidelity.manifest.document import manifest_document
from pytest_envfidelity.manifest.infer import infer_manifest
from pytest_envfidelity.manifest.read import read_manifest
from pytest_envfidelity.recording.folders import find_recordings
from pytest_envfidelity.recording.read import read_recording
from pytest_envfidelity.run.inputs import choose_applications
from pytest_envfidelity.run.settings import settings_from

_NOTE = "description"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "captures", nargs="*", type=as_path, metavar="CAPTURE", help="A recording, or a folder of them."
    )
    add_option(parser, "evidence", "The same as CAPTURE.")
    add_option(parser, "probes", "Without a capture, infer the tools from these, as a test run does. Repeatable.")
    add_option(parser, "manifest", "Infer nothing, and rewrite this manifest in our format.")
    add_option(parser, "origin")
    add_option(parser, "strip_prefix")
    add_output(parser, "the manifest")
    parser.add_argument("--json", action="store_true", help="Changes nothing: the manifest is always JSON.")


def run(arguments: argparse.Namespace) -> int:
    settings = settings_from(arguments)
    named = [*arguments.captures, *filter(None, [settings.evidence])] or settings.probes
    paths = [path for name in named for path in find_recordings(name)]
    if not paths and not settings.manifest:
        raise InputError("CAPTURE", "is missing", "Name the recording to infer tools from, such as capture.har.")
    recordings = choose_applications([read_recording(path) for path in paths], settings, led_by_first=False)
    tell_left_out(recordings)
    if settings.manifest:
        manifest = read_manifest(settings.manifest, recordings[0] if recordings else None, settings.strip_prefix)
    else:
        manifest = infer_manifest(recordings)
    if not manifest.tools:
        cause = "no tools: no request goes to /api/ or has a JSON answer"
        raise InputError(settings.manifest or paths[0], cause, "Record the application's API calls with their answers.")
    document = manifest_document(manifest)
    kind = Kind("an unedited manifest", lambda text: is_unedited(text, _NOTE) or parse_json(text, "") == document)
    check_outputs([Output(arguments.output, kind)], [*paths, settings.manifest], force=settings.force)
    in_place = settings.manifest and arguments.output and identity(settings.manifest) == identity(arguments.output)
    emit_json(document if in_place else sealed(document, _NOTE), arguments.output)  # in place, it is the only copy
    if arguments.output:
        progress(printable(f"Wrote {counted(len(manifest.tools), 'tool')} of {manifest.origin} to {arguments.output}."))
    return 0
