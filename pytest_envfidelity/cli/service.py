"""What `coverage`, `serve` and `build` share: from the options to the capture, and to a service made of it."""

from __future__ import annotations

import argparse
from pathlib import Path

from pytest_envfidelity.cli.arguments import add_option, as_path
from pytest_envfidelity.cli.output import tell_left_out
from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.text import printable
from pytest_envfidelity.manifest.model import Manifest
from pytest_envfidelity.recording.model import Recording
from pytest_envfidelity.run.choose import built_in_mode, choose_environment
from pytest_envfidelity.run.inputs import Inputs
from pytest_envfidelity.run.redaction import redactor_for
from pytest_envfidelity.run.settings import Settings
from pytest_envfidelity.serving.service import Service


def add_capture(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("capture", nargs="?", type=as_path, metavar="CAPTURE", help="The recording to learn from.")
    add_option(parser, "evidence", "The same as CAPTURE.")
    add_option(parser, "manifest")
    add_option(parser, "origin")
    add_option(parser, "strip_prefix")


def with_capture(settings: Settings, capture: Path | None) -> Settings:
    if capture and settings.evidence:
        raise InputError("CAPTURE", "is given twice", "Name it first or with --env-evidence, not both.")
    return settings._replace(evidence=capture or settings.evidence)


def read_sources(inputs: Inputs) -> tuple[Recording, Manifest]:
    if inputs.capture is None:
        raise InputError("CAPTURE", "is missing", "Name the recording to learn from, such as capture.har.")
    if not inputs.manifest.tools or not inputs.capture.answered:
        remedy = "Record the application's API calls together with their answers."
        raise InputError(inputs.capture.path, "there is nothing in it to serve", remedy)
    tell_left_out([inputs.capture])
    return inputs.capture, inputs.manifest


def start_service(settings: Settings, name: str | None = None) -> Service:
    inputs = Inputs(settings)
    capture, manifest = read_sources(inputs)
    environment = choose_environment(settings, inputs)
    mode = built_in_mode(settings, manifest)
    service = Service(printable(name or manifest.name), mode, capture, manifest, environment, redactor_for(settings))
    service.reset()
    return service
