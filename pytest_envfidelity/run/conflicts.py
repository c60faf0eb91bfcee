"""Options that do not go together, caught before any file is read or written."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.outputs import JUNIT, MARKDOWN, PAGE, REPORT, UPDATED, Output, check_outputs
from pytest_envfidelity.options import OPTIONS
from pytest_envfidelity.recording.provenance import TRANSCRIPT
from pytest_envfidelity.run.settings import ENVIRONMENT_OPTIONS, Settings

WORKER = "{worker}"
"""Stands for the xdist worker's number in URLs and reset actions."""

_BASELINES = ("baseline", "baseline_ref")
_NEEDS = {
    "mode": ("evidence",),
    "reset": ("http", "url", "baseline_ref"),
    "send_header": ("http", "url", "app", *_BASELINES),
    "update_known": ("known",),
    "baseline_reset": _BASELINES,
    "baseline_ref": ("start",),
    "start": ("baseline_ref",),
    "db": ("baseline_db",),
    "baseline_db": ("db",),
    "db_include": ("db",),
    "db_exclude": ("db",),
}
_READ_FILES = ("evidence", "manifest", "recording", "rules", "accepted")


def check_options(settings: Settings, *, may_be_mock: bool = False) -> None:
    for exclusive in (ENVIRONMENT_OPTIONS, _BASELINES):
        first, *others = [name for name in exclusive if getattr(settings, name)] or [""]
        if others:
            raise InputError(_flags(first), f"cannot be used with {_flags(others[0])}", "Give one of them.")
    for name, partners in (*_NEEDS.items(), ("db", _BASELINES)):
        if may_be_mock and name == "send_header":
            continue
        if getattr(settings, name) and not any(getattr(settings, partner) for partner in partners):
            raise InputError(_flags(name), f"needs {_flags(*partners)}", "Add that, or leave this out.")


def check_resets(settings: Settings, probes: int, *, own_environment: bool) -> None:
    """Without a reset, each probe would meet what the one before left behind."""
    remedy = "Add {}=URL to POST to, or a command, or `none` if the probes do not depend on one another."
    if probes > 1 and settings.reset is None and (settings.http or settings.baseline_ref) and not own_environment:
        raise InputError(
            "--env-reset", f"is missing, and {probes} probes share one server", remedy.format("--env-reset")
        )
    if probes > 1 and settings.baseline_reset is None and settings.baseline:
        flag = "--env-baseline-reset"
        raise InputError(flag, f"is missing, and {probes} probes share one baseline", remedy.format(flag))


def check_workers(settings: Settings, *, own_environment: bool) -> None:
    """Workers that share a server would reset each other's state."""
    shared = ("baseline", "baseline_db", "db", *(() if own_environment else ("http", "url")))
    for name in shared:
        url = getattr(settings, name)
        if url and WORKER not in url and not (settings.baseline_ref and "{port}" in url):
            raise InputError(
                _flags(name),
                "names one server, which parallel workers would share and reset for each other",
                f"Run without -n, or give each worker its own: put {WORKER} (0, 1, ...) into the URL, "
                "or override the `environment` fixture.",
            )


def check_files(settings: Settings, probes: list[Path], transcripts: list[Path], pages: Mapping[str, Path]) -> None:
    """No output of a run loses a file. `pages` are those of --html and --junitxml."""
    inputs = [*probes, *(getattr(settings, name) for name in _READ_FILES)]
    if settings.recording and settings.recording.is_dir():
        inputs += [settings.recording / path.name for path in transcripts]  # even a new one would pass for a twin
    outputs = [
        Output(settings.known if settings.update_known else None, UPDATED, _flags("known")),
        *(Output(path, TRANSCRIPT, _flags("transcript")) for path in transcripts),
        Output(settings.report, REPORT, _flags("report")),
        Output(settings.markdown, MARKDOWN, _flags("markdown")),
        *(Output(path, PAGE if flag == "--html" else JUNIT, flag) for flag, path in pages.items()),
    ]
    check_outputs(outputs, [*inputs, None if settings.update_known else settings.known], force=settings.force)


def _flags(*names: str) -> str:
    return " or ".join(OPTIONS[name].flag for name in names)
