"""The environment that the options name."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from pytest_envfidelity.compare.polling.waits import settled
from pytest_envfidelity.core.environment import Environment
from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.urls import public_url
from pytest_envfidelity.manifest.model import Manifest
from pytest_envfidelity.manifest.scope import has_api_calls
from pytest_envfidelity.run.inputs import Inputs
from pytest_envfidelity.run.settings import Mode, Settings

NO_ENVIRONMENT = InputError(
    "--env-evidence",
    "is missing, so there is no environment to check",
    "Give a capture to learn one from, or your own with --env-recording, --env-http, --env-app or --env-url. "
    "Under pytest, an `environment` fixture in a conftest.py above the probes also does.",
)


def built_in_mode(settings: Settings, manifest: Manifest) -> Mode:
    """REA's manifest describes REA's environment, which serves only what the capture confirms."""
    return settings.mode or ("confirmed" if manifest.is_from_rea else "predict")


def environment_kind(settings: Settings, manifest: Manifest) -> str | None:
    """The option that names the environment, or the built-in one's mode. None if the options name none."""
    for name in ("recording", "url", "http", "app"):
        if getattr(settings, name):
            return name
    if settings.baseline_ref:
        return "http"
    return built_in_mode(settings, manifest) if settings.evidence else None


def describe_environment(settings: Settings, manifest: Manifest, own: Environment | None = None) -> str:
    if own is not None:
        return f"your own {type(own).__name__}"
    if settings.recording:
        return f"the recording {settings.recording.name}"
    if settings.url:
        return f"the agent environment at {public_url(settings.url)}"
    if settings.baseline_ref:
        return "the working tree, started by --env-start"
    if settings.http:
        return f"the HTTP server at {public_url(settings.http)}"
    if settings.app:
        return f"the application {settings.app}"
    if settings.evidence:
        return f"built-in, {built_in_mode(settings, manifest)} mode, from {settings.evidence.name}"
    raise NO_ENVIRONMENT


def choose_environment(
    settings: Settings, inputs: Inputs, root: Path = Path(), adapt: Callable[..., Any] | None = None
) -> Environment:
    """Each kind is imported only when chosen, since most bring a heavy library."""
    if settings.recording:
        from pytest_envfidelity.environments.recorded import RecordedEnvironment

        return RecordedEnvironment(settings.recording, [probe.recording for probe in inputs.probes], settings.scope)
    if settings.url:
        from pytest_envfidelity.environments.agent import AgentEnvironment

        return AgentEnvironment(
            settings.url,
            inputs.manifest,
            headers=settings.send_header,
            timeout=settings.timeout,
            adapt=adapt,
            reset=settings.reset,
        )
    if settings.http:
        from pytest_envfidelity.environments.http import HttpEnvironment

        return HttpEnvironment(
            settings.http, reset=settings.reset, headers=settings.send_header, timeout=settings.timeout
        )
    if settings.app:
        from pytest_envfidelity.environments.app import AppEnvironment

        return AppEnvironment(settings.app, headers=settings.send_header, timeout=settings.timeout, folder=root)
    if inputs.capture is None:
        raise NO_ENVIRONMENT
    mode = built_in_mode(settings, inputs.manifest)
    # Predicting needs no tools, but pages alone would only be replayed, and agree with themselves.
    if not (
        inputs.manifest.tools or settings.mode == "predict" or (mode == "predict" and has_api_calls(inputs.capture))
    ):
        raise InputError(
            settings.manifest or inputs.capture.path,
            "gives no tools, since no request in the capture has a JSON answer or goes to /api/",
            "Record the application's API calls with their answers.",
        )
    # No time passes in a simulation, so what the capture waited for is there at once.
    capture = inputs.capture if settings.ids == "named" else settled(inputs.capture)
    if mode == "replay":
        from pytest_envfidelity.environments.replay import ReplayEnvironment

        return ReplayEnvironment(capture, inputs.manifest)
    from pytest_envfidelity.environments.simulated import simulated_environment

    return simulated_environment(capture, inputs.manifest, mode)
