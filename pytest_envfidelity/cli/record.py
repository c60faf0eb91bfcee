"""`envfidelity record`: a probe or a capture from a running application."""

from __future__ import annotations

import argparse
import os
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from pytest_envfidelity.cli.arguments import add_option, add_redaction, as_path, as_port, spelled_path
from pytest_envfidelity.cli.output import emit_json, progress, tell_left_out, tell_redacted
from pytest_envfidelity.core.errors import EnvFidelityError, InputError
from pytest_envfidelity.core.outputs import Output, check_outputs
from pytest_envfidelity.core.text import counted, printable
from pytest_envfidelity.credentials.supplied import Supplied
from pytest_envfidelity.live.outline import plan_outline, recording_outline
from pytest_envfidelity.live.plan import Plan, is_plan, read_plan
from pytest_envfidelity.live.recorder.proxy import NEXT_SEQUENCE, Proxy
from pytest_envfidelity.live.recorder.reel import Reel
from pytest_envfidelity.live.recorder.refresh import Refresh
from pytest_envfidelity.live.recorder.sequence import Application, BrokenOff, record_sequence
from pytest_envfidelity.live.recorder.tape import Tape
from pytest_envfidelity.live.signals import stop_signals_handled
from pytest_envfidelity.manifest.infer import infer_manifest
from pytest_envfidelity.recording.folders import find_recordings
from pytest_envfidelity.recording.model import Exchange, Recording
from pytest_envfidelity.recording.names import transcript_names
from pytest_envfidelity.recording.read import read_recording
from pytest_envfidelity.recording.syntax import YAML_SUFFIXES
from pytest_envfidelity.run.inputs import Inputs
from pytest_envfidelity.run.readiness import check_server
from pytest_envfidelity.run.redaction import redactor_for
from pytest_envfidelity.run.settings import Settings, settings_from

_UNAUTHORISED = (401, 403)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources", nargs="*", type=as_path, metavar="SOURCE", help="A plan, a recording, or a folder of them."
    )
    parser.add_argument(
        "-o",
        "--output",
        type=lambda text: None if text == "-" else spelled_path(text),
        metavar="PATH",
        help="A .har file, or a folder for several sequences. Default, or -: standard output.",
    )
    parser.add_argument(
        "--env-http", "--url", dest="env_http", metavar="URL", required=True, help="The application to record."
    )
    add_option(parser, "reset", "How to reset the application before a sequence: a URL to POST to, a command, or none.")
    add_option(parser, "send_header")
    add_option(parser, "secret")
    add_option(parser, "timeout")
    add_option(parser, "force")
    add_option(parser, "probes", "The same as SOURCE.")
    add_option(parser, "evidence", "A capture whose routes help to translate the ids of a recording.")
    add_option(parser, "manifest", "The same, from a manifest.")
    add_option(parser, "origin")
    add_option(parser, "strip_prefix")
    parser.add_argument("--proxy", action="store_true", help="Record what passes through a reverse proxy on loopback.")
    parser.add_argument("--port", type=as_port, metavar="N", help="The proxy's port. Default: any free one.")
    parser.add_argument(
        "--capture", action="store_true", help="Print coverage afterwards. Implied by `capture` in the file's name."
    )
    add_redaction(parser)


def run(arguments: argparse.Namespace) -> int:
    settings = settings_from(arguments)
    sources = [*arguments.sources, *settings.probes]
    application = Application(
        settings.http or "",
        settings.reset,
        settings.send_header,
        settings.timeout,
        partial(redactor_for, settings),
        Supplied(settings.secret),
    )
    application.environment().close()  # it checks the URL, the reset and the headers
    if sources and arguments.proxy:
        raise InputError("--proxy", "takes no plan or recording", "Give one of them.")
    if not sources and not arguments.proxy:
        raise InputError("SOURCE", "is missing", "Name a plan or a recording to send, or add --proxy.")
    if arguments.port is not None and not arguments.proxy:
        raise InputError("--port", "needs --proxy", "Add that, or leave this out.")
    if arguments.capture and not arguments.output:
        raise InputError("--capture", "needs --output", "Name the capture's file.")
    if arguments.proxy:
        _through_proxy(application, arguments)
        return 0
    return _from_sources(sources, application, settings, arguments)


def _from_sources(
    given: list[Path], application: Application, settings: Settings, arguments: argparse.Namespace
) -> int:
    """Everything is read and checked before the first request."""
    paths = list({path.resolve(): path for each in given for path in find_recordings(each, YAML_SUFFIXES)}.values())
    plans = {path: read_plan(path) for path in paths if is_plan(path)}
    inputs = Inputs(settings._replace(probes=tuple(path for path in paths if path not in plans)))
    recordings, manifest = inputs.recordings, inputs.manifest
    tell_left_out(recordings)
    in_order = iter(recordings)
    sources: list[Plan | Recording] = [plans[path] if path in plans else next(in_order) for path in paths]
    outlines = [
        (each.recording(), plan_outline(each, None)[0])
        if isinstance(each, Plan)
        else (each, recording_outline(each, manifest))
        for each in sources
    ]
    check_server(application.environment(), outlines, application.secrets)
    if len(sources) > 1 and settings.reset is None:
        remedy = "Add --env-reset=URL to POST to, or a command, or `none` if they do not depend on one another."
        raise InputError("--env-reset", f"is missing, and {len(sources)} sequences share one server", remedy)
    outputs = _outputs(paths, arguments.output)
    refreshes = [Refresh(source, output) if output else None for source, output in zip(sources, outputs, strict=True)]
    planned = list(zip(sources, outputs, refreshes, strict=True))
    read = [source.path for source, _, refresh in planned if not (refresh and refresh.in_place)]
    wanted = [Output(output, refresh.kind) for _, output, refresh in planned if refresh]
    check_outputs(wanted, [*read, settings.evidence, settings.manifest], force=settings.force)
    status = 0
    for source, output, refresh in planned:
        try:
            tape = record_sequence(source, application, manifest, _tell)
        except BrokenOff as failure:
            # Without its login, a probe stops at the first write to what it could not make.
            if not (output and refresh and _tell_changes(output, refresh, failure.made)):
                raise
            _tell(f"{failure} Kept the old {output}. Check the server and the login.")
            status = 1
            continue
        if not (output and refresh):
            emit_json(tape.document())
        elif _may_replace(output, refresh, tape, settings.force):
            tape.source = refresh.source_name
            tape.write(output)
        else:
            status = 1
            continue
        _conclude(output, tape, arguments.capture)
    return status


def _tell_changes(output: Path, refresh: Refresh, made: Sequence[Exchange]) -> bool:
    """Whether any is for the worse."""
    changes, is_worse = refresh.changes(made)
    for line in [f"Statuses that changed in {output}:", *changes] if changes else ():
        _tell(line)
    return is_worse


def _may_replace(output: Path, refresh: Refresh, tape: Tape, force: bool) -> bool:
    is_worse = _tell_changes(output, refresh, tape.exchanges)
    if is_worse and not force:
        _tell(f"Kept the old {output}. Check the server and the login, or add --force if the new answers are right.")
    return force or not is_worse


def _outputs(sources: list[Path], output: str | None) -> list[Path | None]:
    if len(sources) > 1 and (output is None or not _names_a_folder(output)):
        raise InputError("--output", f"must be a folder for {len(sources)} sequences", "Name one, such as probes/.")
    if output is None:
        return [None]
    if _names_a_folder(output):
        return [Path(output) / name for name in transcript_names(sources)]
    return [Path(output)]


def _names_a_folder(output: str) -> bool:
    path = Path(output)
    return path.is_dir() or output.endswith(("/", os.sep)) or not (path.suffix or path.exists())


def _through_proxy(application: Application, arguments: argparse.Namespace) -> None:
    if not arguments.output:
        raise InputError("--proxy", "needs --output", "Name a .har file, or a folder for several sequences.")
    written, signals = [], []

    def finished(path: Path, tape: Tape) -> None:
        written.append(path)
        _conclude(path, tape, arguments.capture)

    is_folder = _names_a_folder(arguments.output)
    reel = Reel(Path(arguments.output), is_folder, application.new_tape, finished, _tell, force=arguments.env_force)
    with Proxy(application, arguments.port or 0, reel, _tell) as proxy:
        proxy.reset()
        with stop_signals_handled(lambda: signals.append(True)):
            print(f"Recording {proxy.origin} through {proxy.url}", flush=True)
            _tell(
                f"POST to {proxy.url}{NEXT_SEQUENCE}?name=NAME to start the next sequence. " * is_folder
                + "Stop with Ctrl-C."
            )
            proxy.run_until(lambda: bool(signals))
    if not written:
        raise EnvFidelityError("no call passed through the proxy, so nothing was written.")


def _conclude(path: Path | None, tape: Tape, is_capture: bool) -> None:
    _tell(f"Recorded {counted(len(tape), 'call')}{f' in {path}' if path else ''}.")
    tell_redacted(tape.redacted_names)
    if tape.statuses and all(status in _UNAUTHORISED for status in tape.statuses):
        _tell("Every answer was 401 or 403. Add credentials with --env-send-header, and record again.")
    if path and path.is_file() and (is_capture or "capture" in path.name.lower()):
        from pytest_envfidelity.report.coverage import coverage, coverage_text

        capture = read_recording(path)
        print(coverage_text(coverage(capture, infer_manifest([capture]))), flush=True)


def _tell(message: str) -> None:
    with suppress(OSError):  # a log on a full disk must not end a recording
        progress(printable(message))
