"""The built-in environment with a state, in its two modes."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

from pytest_envfidelity.core.errors import NotServed, Refused
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import SAFE_METHODS, Answer, Call
from pytest_envfidelity.manifest.model import Manifest
from pytest_envfidelity.recording.model import Recording
from pytest_envfidelity.simulator.document import StateDocuments
from pytest_envfidelity.simulator.learn import learn
from pytest_envfidelity.simulator.replay import Replay
from pytest_envfidelity.simulator.simulation import draft, reach_of
from pytest_envfidelity.simulator.state.store import Store
from pytest_envfidelity.simulator.tools import standings


class PredictingEnvironment:
    """Gives its best guess for every call, and says how well founded each answer is."""

    accepts_unknown_bodies = True
    is_recorded = True

    def __init__(self, capture: Recording, manifest: Manifest) -> None:
        self._model = learn(capture, manifest)
        self._replay = Replay(capture, manifest)
        self._tools = standings(self._model, manifest)
        self._documents = StateDocuments(self._model, capture.evidence_id)
        self._store = Store(self._model.start)
        self.has_state = bool(self._model.kinds)

    def reset(self, probe: str = "", /) -> None:
        self._store = Store(self._model.start)

    def answer(self, call: Call, /) -> Answer:
        try:
            drafted = draft(self._model, self._store, call)
        except NotServed:
            self.passed_over(call)
            if (answer := self._replay.answer(call)) is None:
                raise
            return answer if answer.facts.this_call else replace(answer, facts=replace(answer.facts, source="guessed"))
        self._store = drafted.store
        return drafted.answer

    def passed_over(self, call: Call, /) -> None:
        """The application got this call and we did not carry it out, so what it may have changed is in doubt."""
        self._store.doubted |= reach_of(self._model, self._store, call)

    def is_read(self, tool: str) -> bool:
        return tool in self._tools and self._tools[tool].is_read

    def export_state(self) -> Json:
        """The live state as a `rea-state/v1` document."""
        return self._documents.export(self._store)

    def load_state(self, document: Json) -> None:
        """Replace the whole state until the next reset, or raise `Refused` and change nothing."""
        self._store = self._documents.load(document)


class ConfirmedEnvironment(PredictingEnvironment):
    """Serves only what the capture bears out. Other reads are replayed, and other writes refused."""

    accepts_unknown_bodies = False

    def offers(self, tool: str, /) -> bool:
        return tool in self._tools and self._tools[tool].is_offered

    def answer(self, call: Call, /) -> Answer:
        try:
            drafted = draft(self._model, self._store, call)
        except NotServed:
            if call.method not in SAFE_METHODS:
                self.passed_over(call)
            elif answer := self._replay.answer(call):
                return answer
            raise
        if drafted.doubts and not drafted.is_borne_out:
            reasons = "; ".join(drafted.doubts)
            if drafted.is_read:
                if answer := self._replay.answer(call):
                    return answer
                raise Refused(reasons)
            self.passed_over(call)
            raise Refused(reasons) if drafted.route_is_confirmed else NotServed(f"this write is withheld: {reasons}")
        self._store = drafted.store
        return drafted.answer


def simulated_environment(
    capture: Recording, manifest: Manifest, mode: Literal["confirmed", "predict"]
) -> PredictingEnvironment:
    return (ConfirmedEnvironment if mode == "confirmed" else PredictingEnvironment)(capture, manifest)
