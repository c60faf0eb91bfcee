"""The redactor that the options describe."""

from __future__ import annotations

from pytest_envfidelity.credentials.supplied import Supplied
from pytest_envfidelity.environments.wire.headers import parse_send_headers
from pytest_envfidelity.recording.model import Recording
from pytest_envfidelity.redaction.redactor import Redactor
from pytest_envfidelity.run.settings import Settings

_ADDRESSES = ("url", "http", "reset", "baseline", "baseline_reset", "start", "db", "baseline_db")


def redactor_for(settings: Settings, *recordings: Recording) -> Redactor:
    """It knows every secret that the options hold, and those of `recordings`."""
    redactor = Redactor(settings.keep, settings.redact)
    for secret in Supplied(settings.secret).values:
        redactor.give(secret)
    for name, value in parse_send_headers(settings.send_header):
        redactor.give_header(name, value)
    for option in _ADDRESSES:
        if address := getattr(settings, option):
            redactor.give_address(address)
    for recording in recordings:
        recording.teach(redactor)
    return redactor
