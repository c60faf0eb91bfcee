"""An environment learned from a few entries, and a short way to call it."""

from datetime import timedelta

from pytest_envfidelity.core.body import NO_BODY, Body
from pytest_envfidelity.core.messages import Call
from pytest_envfidelity.environments.simulated import simulated_environment
from pytest_envfidelity.manifest.infer import infer_manifest
from pytest_envfidelity.recording.read import read_recording
from tests.support import START, write_har

LATER = START + timedelta(days=30)


def call(line, sent=None, headers=()):
    method, target = line.split(" ", 1)
    path, _, query = target.partition("?")
    return Call(method, path, query, NO_BODY if sent is None else Body.of_json(sent), tuple(headers), LATER)


class Client:
    def __init__(self, path, mode="predict"):
        self.capture = read_recording(path)
        self.manifest = infer_manifest([self.capture])
        self.environment = simulated_environment(self.capture, self.manifest, mode)

    @classmethod
    def of(cls, folder, entries, mode="predict"):
        return cls(write_har(folder / "capture.har", entries), mode)

    def answer(self, line, sent=None, headers=()):
        return self.environment.answer(call(line, sent, headers))

    def __call__(self, line, sent=None):
        return self.answer(line, sent).body.value
