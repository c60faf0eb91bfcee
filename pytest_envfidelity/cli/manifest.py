"""envfidelity manifest: write the inferred tools of a capture."""

from __future__ import annotations

import argparse
from pathlib import Path

from pytest_envfidelity.cli.output import emit_json, progress
from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.text import counted, printable
from pytest_envfidelity.manifest.document import manifest_document
from pytest_envfidelity.manifest.infer import infer_manifest
from pytest_envfidelity.manifest.read import read_manifest
from pytest_envfidelity.recording.read import find_recordings, read_recording
from pytest_envfidelity.run.settings import add_options, settings_from


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("captures", nargs="*", type=Path, metavar="CAPTURE", help="A recording, or a folder of them.")
    add_options(parser, "evidence", "probes")
    parser.add_argument(
        "--env-manifest", type=Path, metavar="PATH", help="Rewrite this manifest in our format instead."
    )
    parser.add_argument("-o", "--output", type=Path, metavar="PATH", help="Default: standard output.")
    parser.add_argument("--json", action="store_true", help="Changes nothing: the manifest is always JSON.")


def run(arguments: argparse.Namespace) -> int:
    settings = settings_from(arguments)
    named = [*arguments.captures, *filter(None, [settings.evidence])] or settings.probes
    paths = [path for name in named for path in find_recordings(name)]
    if not paths and not settings.manifest:
        raise InputError("manifest", "no capture was given", "Name one: envfidelity manifest capture.har")
    if arguments.output and arguments.output.resolve() in map(Path.resolve, paths):
        raise InputError(arguments.output, "the manifest would replace this recording", "Name another file with -o.")
    recordings = [read_recording(path) for path in paths]
    if settings.manifest:
        manifest = read_manifest(settings.manifest, recordings[0] if recordings else None)
    else:
        manifest = infer_manifest(recordings)
    if not manifest.tools:
        cause = "no tools: no request goes to /api/ or has a JSON answer"
        raise InputError(settings.manifest or paths[0], cause, "Record the application's API calls with their answers.")
    emit_json(manifest_document(manifest), arguments.output)
    if arguments.output:
        progress(printable(f"Wrote {counted(len(manifest.tools), 'tool')} of {manifest.origin} to {arguments.output}."))
    return 0
