"""The environment that only repeats what the capture recorded."""

from __future__ import annotations

from pytest_envfidelity.core.errors import NotServed
from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.manifest.model import Manifest
from pytest_envfidelity.recording.model import Recording
from pytest_envfidelity.simulator.replay import Replay


class ReplayEnvironment:
    """Offers every tool, and answers each call with the most similar recording. No call changes a later answer."""

    is_recorded = True

    def __init__(self, capture: Recording, manifest: Manifest) -> None:
        self._manifest = manifest
        self._replay = Replay(capture, manifest)

    def reset(self, probe: str, /) -> None:
        """There is no state to reset."""

    def offers(self, tool: str, /) -> bool:
        return self._manifest.tool(tool) is not None

    def answer(self, call: Call, /) -> Answer:
        answer = self._replay.answer(call)
        if answer is None:
            raise NotServed("The capture holds no answer to a call like this.")
        return answer
