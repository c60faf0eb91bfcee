"""`envfidelity learn-rules`: rules for the noise between probes and their twins."""

from __future__ import annotations

import argparse
from dataclasses import replace
from pathlib import Path

from pytest_envfidelity.cli.arguments import add_option, add_output, add_redaction, as_path
from pytest_envfidelity.cli.output import emit_json, progress
from pytest_envfidelity.compare.options import CompareOptions
from pytest_envfidelity.compare.results import StepResult
from pytest_envfidelity.compare.rules.learn import allowances_of, learn_rules
from pytest_envfidelity.compare.runner import run_probe
from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.files import parse_json
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.outputs import Kind, Output, check_outputs, is_unedited, sealed
from pytest_envfidelity.core.text import counted, printable
from pytest_envfidelity.environments.recorded import RecordedEnvironment
from pytest_envfidelity.recording.folders import find_recordings
from pytest_envfidelity.report.redacted import redacted_pointer, redactor_of, teach
from pytest_envfidelity.run.inputs import Inputs
from pytest_envfidelity.run.redaction import redactor_for
from pytest_envfidelity.run.settings import Settings, settings_from

_STEPS_SHOWN = 10
_LEARNED = Kind(
    "one of learned rules that nobody has edited",
    lambda text: is_unedited(text, "comment") or parse_json(text, "") == {"rules": []},
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "A twin is the same sequence, recorded on another instance of the application."
    parser.add_argument(
        "paths", nargs="*", type=as_path, metavar="PROBES TWINS", help="Short for --probe and --env-recording."
    )
    add_option(parser, "probes")
    add_option(parser, "recording", "The twins: a file, or a folder with the probes' file names.")
    add_option(parser, "evidence", "The capture that you test with, so that tools get the same names.")
    for name in ("manifest", "origin", "strip_prefix", "ids", "headers"):
        add_option(parser, name)
    add_redaction(parser)
    add_output(parser, "the rules")


def run(arguments: argparse.Namespace) -> int:
    settings = _with_paths(settings_from(arguments), arguments.paths)
    if not settings.probes or not settings.recording:
        option = "--env-recording" if settings.probes else "--probe"
        raise InputError(option, "is missing", "Give the probes with --probe and their twins with --env-recording.")
    inputs = Inputs(settings)
    probes = [probe.recording for probe in inputs.probes]
    recordings = [*(probe.path for probe in probes), *find_recordings(settings.recording)]
    check_outputs(
        [Output(arguments.output, _LEARNED)], [*recordings, settings.evidence, settings.manifest], force=settings.force
    )
    twins = RecordedEnvironment(settings.recording, probes, settings.scope)
    options = CompareOptions(ids=settings.ids, headers=settings.headers)

    def compared(chosen: CompareOptions) -> list[tuple[str, StepResult]]:
        runs = ((probe.path.name, run_probe(probe, twins, inputs.manifest, chosen)) for probe in probes)
        return [(name, result) for name, results in runs for result in results if result.compared]

    steps = compared(options)
    if not any(result.answer for _, result in steps):
        raise InputError(settings.recording, "it has none of the probes' calls", "Name twins of these probes.")
    redactor = redactor_for(settings)
    teach(redactor, (result for _, result in steps))
    document = learn_rules(probes, twins, inputs.manifest, options, redactor)
    for example in (each for rule in document["rules"] for each in rule["evidence"]["examples"]):
        example |= {name: redactor.excerpt(example[name]) for name in ("pointer", "probe", "twin") if example[name]}
    steps = compared(replace(options, leniency=allowances_of(document)))
    emit_json(sealed(document, "comment"), arguments.output)
    _summarise(document["rules"], steps)
    return 0


def _with_paths(settings: Settings, paths: list[Path]) -> Settings:
    probes = (*settings.probes, *paths)
    if paths and len(probes) > 1 and not settings.recording:
        return settings._replace(probes=probes[:-1], recording=probes[-1])
    return settings._replace(probes=probes)


def _summarise(rules: list[Json], steps: list[tuple[str, StepResult]]) -> None:
    left = [(probe, result) for probe, result in steps if result.remaining]
    progress(
        f"Learned {counted(len(rules), 'rule')}. Of {counted(len(steps), 'step')}, "
        f"{sum(result.equal for _, result in steps)} agree without rules and {len(steps) - len(left)} with them."
    )
    for probe, result in left[:_STEPS_SHOWN]:
        first = result.remaining[0]
        what = f"{first.category} {first.header or redacted_pointer(first.pointer, redactor_of(result))}".rstrip()
        progress(printable(f"  not explained: {probe}::{result.step.ordinal:03}-{result.step.name}: {what}"))
    if len(left) > _STEPS_SHOWN:
        progress(f"  and {counted(len(left) - _STEPS_SHOWN, 'more step')}")
    if needless := sum(rule.get("ids") == "named" for rule in rules):
        progress(
            f"Leaving out --env-ids=named spares {needless} of the rules, and still tells a wrong id from a right one."
        )
    if rules:
        progress("Review each rule before you use the file with --env-rules: a rule also hides real changes.")
